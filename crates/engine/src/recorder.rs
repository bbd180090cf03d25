//! Where everything that a namespace's tabs do arrives: it numbers, records, learns secrets and notes what must not
//! go unnoticed.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use tapline_browser::{PageProbe, TabHost};
use tapline_model::{
    Body, CallKey, Category, CodeEvent, ConsoleId, Entry, Event, EventOrigin, Exchange, Level, Message, Millis,
    ProcessChange, Redactor, RequestId, Resource, Result, Seq, Source, TabEvent, TabId,
};
use tapline_net::hold::Holds;
use tapline_net::proxy::Host;
use tapline_net::{Flowing, Log, Relay};
use tapline_process::Probe;
use tapline_rules::{Answer, Plan, Request, RuleSet};
use tapline_sources::Project;
use tapline_sources::coverage::CheckedLines;
use tapline_store::{Secret, Timeline};

use crate::join::{Caller, Calls, Join};
use crate::person::{Attended, without_query};
use crate::processes::Runs;
use crate::rulebook::Rulebook;
use crate::streams::Streams;
use crate::trial::Stages;
use crate::{Artifacts, Files};

const NOTICES_KEPT: usize = 200;

pub struct Recorder {
    pub(crate) timeline: Timeline,
    pub(crate) redactor: Redactor,
    pub(crate) rules: Arc<Rulebook>,
    pub(crate) artifacts: Arc<Artifacts>,
    pub(crate) stages: Stages,
    pub(crate) attended: RwLock<Attended>,
    pub(crate) capture_off: RwLock<BTreeSet<Category>>,
    /// Tabs that an agent took to a `file:` URL, with the files that their pages may load.
    pub(crate) confined: RwLock<HashMap<TabId, Files>>,
    /// The list that the namespace's browser is held to.
    pub(crate) hosts: RwLock<tapline_model::Hosts>,
    pub(crate) notices: Mutex<VecDeque<Notice>>,
    pub(crate) join: Mutex<Join>,
    /// Held while a proxied request is recorded, so that a later state never gives way to an earlier one.
    calls: Mutex<Calls>,
    pub(crate) runs: Runs,
    pub(crate) project: Arc<Project>,
    pub(crate) probes: Mutex<Vec<Probe>>,
    /// Those in the project, in the form that a tab takes.
    pub(crate) page_probes: Mutex<Arc<[PageProbe]>>,
    /// A proxy is running.
    pub(crate) tracing: AtomicBool,
    pub(crate) holds: Holds,
    pub(crate) streams: Streams,
    /// Started by the first rule that needs it.
    pub(crate) relay: OnceLock<Result<Relay>>,
}

/// An event that a client should hear of even if it happens between calls.
#[derive(Clone, Copy)]
pub(crate) struct Notice {
    /// Counts notices. A request is noticed when it fails, which is not in the order of the timeline.
    pub serial: u64,
    pub seq: Seq,
    /// The tab whose users it concerns; with `None`, those of any.
    pub tab: Option<TabId>,
    /// It concerns a client that has used no tab too, as one that only runs flows.
    pub is_for_all: bool,
}

pub(crate) fn next(counter: &AtomicU64) -> u64 {
    counter.fetch_add(1, Relaxed) + 1
}

impl Recorder {
    pub(crate) fn new(
        timeline: Timeline,
        redactor: Redactor,
        rules: Arc<Rulebook>,
        artifacts: Arc<Artifacts>,
        project: &Path,
    ) -> Self {
        Self {
            timeline,
            redactor,
            rules,
            artifacts,
            stages: Stages::default(),
            attended: RwLock::default(),
            capture_off: RwLock::default(),
            confined: RwLock::default(),
            hosts: RwLock::default(),
            notices: Mutex::default(),
            join: Mutex::default(),
            calls: Mutex::default(),
            runs: Runs::default(),
            project: Project::new(project),
            probes: Mutex::default(),
            page_probes: Mutex::default(),
            tracing: false.into(),
            holds: Holds::default(),
            streams: Streams::default(),
            relay: OnceLock::new(),
        }
    }

    pub(crate) fn capture_off(&self) -> BTreeSet<Category> {
        self.capture_off.read().clone()
    }

    /// For a listener's request.
    pub fn plan(&self, request: &Request) -> Option<Plan> {
        self.plan_for(request, None)
    }

    fn plan_for(&self, request: &Request, program: Option<&str>) -> Option<Plan> {
        let (was_in_tab, spent) = {
            let join = self.join.lock();
            (join.is_from_tab(request, program), join.spent(request))
        };
        TabHost::plan(self, None, &Request { was_in_tab, spent, ..*request })
    }

    /// The namespace's rules, and those of the flows that are running.
    pub(crate) fn sets(&self) -> impl Iterator<Item = Arc<RuleSet>> + use<> {
        [self.rules.set()].into_iter().chain(self.stages.sets())
    }

    /// Masks this text wherever it shows from now on.
    pub(crate) fn remember(&self, secret: &str) {
        if self.redactor.remember(secret) {
            self.timeline.keep_secret(Secret { value: secret.to_owned(), told: true });
        }
    }

    /// A listener sees bodies whether they are wanted or not.
    pub(crate) fn entry(&self, mut exchange: Exchange) -> Entry {
        exchange.note_rpc();
        if !self.captures(Category::Bodies) {
            for body in exchange.bodies_mut().filter(|body| body.size > 0) {
                *body = Body::missing("capture of bodies is off");
            }
        }
        Entry::Request(Box::new(exchange))
    }

    /// Gives the event its place, unless capture of its category is off, or the person has taken over.
    pub(crate) fn add(&self, mut event: Event) -> Option<Seq> {
        self.scrub(&mut event);
        let Event { at, tab, origin, cause, mut entry, .. } = event;
        let may_hold_typing = entry.category().is_some() || matches!(entry, Entry::Probe(_));
        if entry.category().is_some_and(|category| !self.captures(category))
            || (may_hold_typing && self.attended.read().withholds(tab))
        {
            return None;
        }
        self.learn(&entry, tab);
        if let (Entry::Tab(TabEvent::Opened { opener: Some(opener), url }), Some(popup)) = (&mut entry, tab) {
            self.stages.follow_popup(*opener, popup);
            let mut attended = self.attended.write();
            attended.follow_popup(*opener, popup);
            if attended.withholds(tab) {
                url.truncate(without_query(url).len());
            }
        }
        let concerns = match &entry {
            _ if entry.is_dev_servers() || origin == EventOrigin::Import => None,
            Entry::Tab(TabEvent::Opened { opener, .. }) => opener.map(Some),
            Entry::Tab(_) | Entry::Dialog(_) => Some(tab),
            Entry::Console(entry) if entry.level == Level::Error && !entry.about_request => Some(tab),
            Entry::Process(event) if event.change != ProcessChange::Started => Some(tab),
            Entry::Probe(_) | Entry::Code(_) => Some(tab),
            _ => None,
        };
        let is_update = matches!(entry, Entry::Code(CodeEvent::Updated { .. }));
        let is_effect =
            matches!(&entry, Entry::Change(_)) || matches!(&entry, Entry::Request(it) if it.resource.is_api());
        let add = |entry| self.timeline.add(Event { seq: 0, at, tab, origin, cause, entry });
        let seq = match entry {
            // An imported one has its number, and is kept.
            Entry::Message(message) if message.number == 0 => {
                let (seq, surplus) = self.streams.add(message, |message| add(Entry::Message(message)));
                surplus.into_iter().for_each(|surplus| self.timeline.forget(surplus));
                seq
            }
            entry => add(entry),
        };
        if let Some(tab) = tab.filter(|_| is_effect) {
            self.note_effect(tab, seq);
        }
        if let Some(tab) = concerns {
            self.notice(seq, tab, is_update);
        }
        Some(seq)
    }

    /// A preload has told where a proxied request was made.
    pub(crate) fn place_call(&self, key: CallKey, caller: Caller) {
        let mut calls = self.calls.lock();
        if let Some((seq, exchange)) = calls.tell(key, caller) {
            TabHost::revise(self, Event::new(seq, exchange.started, None, self.entry(exchange)));
        }
    }

    fn learn(&self, entry: &Entry, tab: Option<TabId>) {
        if let Entry::Request(exchange) = entry {
            let mut join = self.join.lock();
            if exchange.source == Source::Tab {
                join.follow(exchange);
            }
            if matches!(exchange.source, Source::Tab | Source::Proxy | Source::Replay) && !exchange.passed_on {
                join.recent.follow(exchange, tab);
            }
            let adopted = if exchange.source == Source::Tab { join.take_adopted() } else { Vec::new() };
            drop(join);
            for (seq, orphan) in adopted {
                Log::revise(self, seq, orphan);
            }
        }
        for value in self.redactor.learn(entry) {
            self.timeline.keep_secret(Secret { value, told: false });
        }
    }

    fn notice(&self, seq: Seq, tab: Option<TabId>, is_for_all: bool) {
        let mut notices = self.notices.lock();
        if notices.iter().rev().all(|notice| notice.seq != seq) {
            let serial = notices.back().map_or(0, |notice| notice.serial) + 1;
            notices.push_back(Notice { serial, seq, tab, is_for_all });
        }
        if notices.len() > NOTICES_KEPT {
            notices.pop_front();
        }
    }
}

impl TabHost for Recorder {
    fn next_tab(&self) -> TabId {
        TabId(next(&self.timeline.counters().tabs))
    }

    fn next_request(&self) -> RequestId {
        RequestId(next(&self.timeline.counters().requests))
    }

    fn next_console(&self) -> ConsoleId {
        ConsoleId(next(&self.timeline.counters().console))
    }

    fn refs(&self) -> Arc<AtomicU64> {
        self.timeline.counters().refs.clone()
    }

    fn now(&self) -> Millis {
        tapline_store::now()
    }

    fn captures(&self, category: Category) -> bool {
        !self.capture_off.read().contains(&category)
    }

    fn record(&self, tab: Option<TabId>, at: Millis, entry: Entry) -> Option<Seq> {
        self.add(Event::new(0, at, tab, entry))
    }

    fn revise(&self, mut event: Event) {
        self.scrub(&mut event);
        if let Entry::Request(exchange) = &mut event.entry {
            exchange.note_rpc();
            self.explain_refusal(exchange);
            if exchange.stream.is_some() && !exchange.is_open() {
                self.streams.end(exchange.id);
            }
        }
        self.learn(&event.entry, event.tab);
        let failed = event.exchange().is_some_and(|exchange| {
            let matters =
                exchange.resource.is_api() || matches!(exchange.resource, Resource::Document | Resource::Tunnel);
            exchange.held.is_some()
                || (exchange.is_failed()
                    && matters
                    && !exchange.is_dev_servers()
                    && !tapline_findings::is_hop(exchange))
        });
        let (seq, tab) = (event.seq, event.tab);
        self.timeline.revise(event);
        if failed {
            self.notice(seq, tab, false);
        }
    }

    fn keep_download(&self, file: &Path, name: &str) -> Result<PathBuf> {
        Ok(self.artifacts.keep_download(file, name)?.path)
    }

    fn project(&self) -> Arc<Project> {
        self.project.clone()
    }

    fn probes(&self) -> Arc<[PageProbe]> {
        self.page_probes.lock().clone()
    }

    fn covers(&self, tab: TabId) -> bool {
        self.stages.coverage_of(tab).is_some()
    }

    fn checked_lines(&self, tab: TabId) -> Arc<CheckedLines> {
        self.stages.coverage_of(tab).map(|coverage| coverage.checked).unwrap_or_default()
    }

    fn needs_throws_at_checkpoints(&self, tab: TabId) -> bool {
        self.stages.coverage_of(tab).is_some_and(|coverage| coverage.needs_throws)
    }

    fn globs(&self) -> Vec<String> {
        let mut globs: Vec<_> = self.sets().flat_map(|set| set.globs(false)).collect();
        globs.extend((!self.confined.read().is_empty()).then(|| "file:*".to_owned()));
        globs.extend(tapline_net::dashboard::globs());
        globs
    }

    fn socket_globs(&self) -> Vec<String> {
        self.sets().flat_map(|set| set.globs(true)).collect()
    }

    fn admits(&self, tab: Option<TabId>, url: &str) -> bool {
        if tapline_net::dashboard::is_at(url) {
            return false;
        }
        let confined = self.confined.read();
        // A popup or a worker is held to what every confined tab may read, since any of them may have opened it.
        let own = tab.and_then(|tab| confined.get(&tab));
        let allows = |files: &Files| files.check_url(url).is_ok();
        own.map_or_else(|| confined.values().all(allows), allows)
    }

    fn plan(&self, tab: Option<TabId>, request: &Request) -> Option<Plan> {
        self.stages.plan(tab, request).or_else(|| self.rules.plan(request))
    }

    fn passed_over(&self, tab: Option<TabId>, request: &Request, started: Millis) -> Option<tapline_model::RuleId> {
        self.stages.passed_over(tab, request, started).or_else(|| self.rules.set().passed_over(request, started))
    }

    fn traces(&self) -> bool {
        self.tracing.load(Relaxed)
    }

    fn holds(&self) -> &Holds {
        &self.holds
    }

    fn relay(&self, answer: Answer) -> Result<String> {
        self.relay.get_or_init(Relay::start).as_ref().map_err(Clone::clone)?.offer(answer)
    }
}

impl Log for Recorder {
    fn begin(&self, exchange: &mut Exchange) -> Option<Seq> {
        if exchange.source != Source::Replay {
            let join = self.join.lock();
            let is_ruled = exchange.rule.or(exchange.delayed_by).is_some();
            if !is_ruled && join.is_from_tab(&Request::of(exchange), exchange.program.as_deref()) {
                return None;
            }
            let passed_on = join.is_passed_on(&Request::of(exchange));
            exchange.passed_on = passed_on;
            exchange.set_cause(join.cause_at_start(exchange));
        }
        exchange.id = self.next_request();
        if !self.captures(Category::Requests) || self.attended.read().withholds(None) {
            return None;
        }
        let mut calls = exchange.call.is_some().then(|| self.calls.lock());
        calls.iter_mut().for_each(|calls| calls.see(exchange, None));
        // Its secrets are learned once, from a later state.
        let seq = self.timeline.record(None, exchange.started, self.entry(exchange.clone()));
        calls.iter_mut().for_each(|calls| calls.see(exchange, Some(seq)));
        if exchange.source != Source::Server && !exchange.passed_on {
            self.join.lock().recent.follow(exchange, None);
        }
        Some(seq)
    }

    fn revise(&self, seq: Seq, mut exchange: Exchange) {
        self.join.lock().place(seq, &mut exchange);
        let mut calls = exchange.call.is_some().then(|| self.calls.lock());
        calls.iter_mut().for_each(|calls| calls.see(&mut exchange, Some(seq)));
        TabHost::revise(self, Event::new(seq, exchange.started, None, self.entry(exchange)));
    }

    fn message(&self, message: Message) {
        self.add(Event { origin: EventOrigin::Listener, ..Event::new(0, crate::now(), None, Entry::Message(message)) });
    }

    fn follow(&self, id: RequestId, flowing: Flowing) {
        self.streams.follow(id, flowing);
    }
}

impl Host for Recorder {
    fn wants_body(&self, request: &Request) -> bool {
        self.sets().any(|set| set.wants_body(request, crate::now()))
    }

    fn plan(&self, request: &Request, program: Option<&str>) -> Option<Plan> {
        self.plan_for(request, program)
    }

    fn holds(&self) -> &Holds {
        &self.holds
    }
}
