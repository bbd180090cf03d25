//! An ordered set of rules, of which the first that matches wins.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tapline_model::{Headers, Millis, RuleId, Source};
use tapline_template::Template;

use crate::collection::Items;
use crate::index::Index;
use crate::plan::{Filler, finish};
use crate::{
    Answer, Asked, Collection, Content, Fault, Forward, Outcome, Plan, Request, Response, Rule, Scenario, Script,
    World, batch, cors, files,
};

/// How long a request that is to time out is held, unless its rule has a delay.
const TIMEOUT_MS: u64 = 30_000;
/// Trying more rules than this for one request costs more than handing it to another thread.
const MOST_QUICK_RULES: usize = 200;
/// A regex can take quadratic time.
const LONGEST_QUICK_HEAD: usize = 4096;

/// Its rules never change. Their hits and its scenarios and collections do, and are shared with the sets made from it.
#[derive(Debug, Default)]
pub struct RuleSet {
    rules: Vec<Arc<Live>>,
    /// No rule applies.
    pub off: bool,
    index: OnceLock<Index>,
    is_always_quick: OnceLock<bool>,
    scenarios: Arc<Mutex<BTreeMap<String, String>>>,
    collections: Arc<Mutex<Collections>>,
}

#[derive(Debug, Default)]
struct Collections {
    items: HashMap<String, Items>,
    is_changed: bool,
}

/// A rule in use.
#[derive(Debug)]
pub struct Live {
    pub rule: Rule,
    /// When it came into force. It is not blamed for missing an earlier request.
    pub since: Millis,
    hits: AtomicU64,
    /// Made on first use: the response of a rule that has only one, and each template by its text.
    fixed: OnceLock<Box<Result<Response, String>>>,
    templates: Mutex<BTreeMap<String, Arc<Template>>>,
}

type States<'a> = Option<MutexGuard<'a, BTreeMap<String, String>>>;

impl RuleSet {
    /// Other rules, with the same scenarios and collections.
    #[must_use]
    pub fn replaced(&self, rules: Vec<Arc<Live>>, off: bool) -> Self {
        let (scenarios, collections) = (self.scenarios.clone(), self.collections.clone());
        Self { rules, off, index: OnceLock::new(), is_always_quick: OnceLock::new(), scenarios, collections }
    }

    /// In the order they are tried.
    pub fn rules(&self) -> &[Arc<Live>] {
        &self.rules
    }

    /// The scenarios that are past their start.
    pub fn states(&self) -> BTreeMap<String, String> {
        self.scenarios.lock().clone()
    }

    pub fn state(&self, scenario: &str) -> String {
        self.scenarios.lock().get(scenario).map_or(Scenario::START, String::as_str).to_owned()
    }

    pub fn set_state(&self, scenario: &str, state: &str) {
        self.scenarios.lock().insert(scenario.to_owned(), state.to_owned());
    }

    /// Forgets the scenarios that no rule takes part in any more.
    pub fn prune_states(&self) {
        let used: HashSet<_> = self.rules.iter().filter_map(|live| Some(&live.rule.scenario.as_ref()?.name)).collect();
        self.scenarios.lock().retain(|name, _| used.contains(name));
    }

    /// Takes every scenario and collection back to its start.
    pub fn restart(&self) {
        self.scenarios.lock().clear();
        *self.collections.lock() = Collections { items: HashMap::new(), is_changed: true };
    }

    pub fn restore_collections(&self, items: HashMap<String, Items>) {
        self.collections.lock().items = items;
    }

    /// The items of each, unless nothing has changed them since the last call.
    pub fn take_changed_collections(&self) -> Option<HashMap<String, Items>> {
        let mut collections = self.collections.lock();
        std::mem::take(&mut collections.is_changed).then(|| collections.items.clone())
    }

    /// The patterns that a browser must pause requests for, or with `sockets` ask about WebSockets for.
    pub fn globs(&self, sockets: bool) -> Vec<String> {
        let wanted =
            |rule: &Rule| !self.off && rule.enabled && rule.is_for(Source::Tab) && rule.is_for_sockets() == sockets;
        let rules = self.rules.iter().filter(|live| wanted(&live.rule) && !live.is_used_up());
        let mut globs: Vec<_> = rules.map(|live| live.rule.when.glob()).collect();
        globs.sort();
        globs.dedup();
        globs
    }

    fn candidates<'a>(&'a self, asked: &Asked) -> impl Iterator<Item = &'a Arc<Live>> + use<'a> {
        let index = self.index.get_or_init(|| {
            let rules = self.rules.iter().map(|live| &live.rule).enumerate();
            Index::new(rules.filter(|(_, rule)| rule.enabled && !self.off).map(|(place, rule)| (place, &*rule.when)))
        });
        let (places, is_socket, was_in_tab) =
            (index.candidates(asked), asked.request.is_socket(), asked.request.was_in_tab);
        let spent = asked.request.spent;
        (0..places.len())
            .map(move |at| &self.rules[places[at]])
            .filter(move |live| live.rule.takes_kind(is_socket) && !(was_in_tab && live.rule.is_for(Source::Tab)))
            // A flow's rules share one id.
            .filter(move |live| !(Some(live.rule.id) == spent && live.rule.is_for(Source::Tab)))
    }

    /// Whether the request's body must be at hand before [`Self::plan`] is asked.
    pub fn wants_body(&self, request: &Request, now: Millis) -> bool {
        let asked = Asked::new(*request);
        self.candidates(&asked).any(|live| {
            let Rule { when, then, .. } = &live.rule;
            let uses_body = |step: &Outcome| step.is_templated() || matches!(step, Outcome::Collection(_));
            (when.reads_body() || then.steps().iter().any(uses_body))
                && when.takes_method(request.method)
                && when.is_place_of(&asked, now)
        })
    }

    /// Whether the request's head is short, few rules can be meant for it, and none of them parses a body or computes one.
    pub fn is_quick(&self, request: &Request) -> bool {
        let head = request.url.len() + request.headers.iter().map(|header| header.value.len()).sum::<usize>();
        let all_are = || self.rules.len() <= MOST_QUICK_RULES && self.rules.iter().all(|live| live.rule.is_quick());
        let is_quick = |(tried, live): (usize, &Arc<Live>)| {
            tried < MOST_QUICK_RULES && (live.rule.is_quick() || !live.rule.when.takes_method(request.method))
        };
        head <= LONGEST_QUICK_HEAD
            && (*self.is_always_quick.get_or_init(all_are)
                || self.candidates(&Asked::new(*request)).enumerate().all(is_quick))
    }

    /// Finds the rule for a request, counts the hit and moves its scenario on, as one step.
    pub fn plan(&self, request: &Request, world: &dyn World) -> Option<Plan> {
        let asked = Asked::new(*request);
        let Some(method) = cors::asked_method(request) else { return self.plan_itself(&asked, world) };
        // A rule for any method is not meant for the browser's question about it.
        self.first(&asked, world, |rule| rule.exact || !rule.when.method.is_empty()).or_else(|| {
            let will_get_it = |live: &&Arc<Live>| {
                live.rule.when.takes_method(method)
                    && !live.is_used_up()
                    && live.rule.when.is_place_of(&asked, world.now())
            };
            // The rule that will get the real request decides, so that a preflight and its request go the same way.
            let rule = &self.candidates(&asked).find(will_get_it)?.rule;
            (rule.cors && !matches!(rule.then, Outcome::Forward(Forward { to: None, .. }) | Outcome::Hold(_))).then(
                || Plan {
                    rule: rule.id,
                    delay: Duration::ZERO,
                    answer: cors::preflight(request, &rule.then),
                    hits: None,
                },
            )
        })
    }

    fn plan_itself(&self, asked: &Asked, world: &dyn World) -> Option<Plan> {
        let is_by_operation = |_: &Vec<_>| {
            self.matching(asked, world.now()).next().is_some_and(|live| batch::is_for_one_operation(&live.rule))
        };
        match batch::operations(asked).filter(is_by_operation) {
            Some(all) => batch::plan(&asked.request, &all, |one| self.first(one, world, batch::is_for_one_operation)),
            None => self.first(asked, world, |_| true),
        }
    }

    /// The rules whose conditions the request meets, in order, whatever their scenarios' states. It counts no hit.
    pub fn matching<'a>(&'a self, asked: &'a Asked, now: Millis) -> impl Iterator<Item = &'a Arc<Live>> {
        self.candidates(asked)
            .filter(move |live| !live.is_used_up() && live.rule.when.matches(asked, live.rule.exact, now))
    }

    /// The rule that was sure to act on a request that began at `started`, or that needed the body that is not at hand.
    pub fn passed_over(&self, request: &Request, started: Millis) -> Option<RuleId> {
        let asked = Asked::new(*request);
        let is_meant = |live: &&Arc<Live>| {
            let Rule { when, exact, .. } = &live.rule;
            let is_unread = request.body.is_none() && when.reads_body() && when.takes_method(request.method);
            !live.is_used_up()
                && (when.matches(&asked, *exact, started) || (is_unread && when.is_place_of(&asked, started)))
        };
        let live = self.candidates(&asked).find(is_meant).filter(|_| cors::asked_method(request).is_none())?;
        let Rule { probability, scenario, then, .. } = &live.rule;
        let is_sure = probability.is_none() && scenario.is_none() && !matches!(then, Outcome::File(_));
        (is_sure && live.since <= started).then_some(live.rule.id)
    }

    fn first(&self, asked: &Asked, world: &dyn World, eligible: impl Fn(&Rule) -> bool) -> Option<Plan> {
        // Once taken, the lock is held to the end of the search. Otherwise a request could pass a rule for the next
        // state, find the state moved on by the time it reached the rule for this one, and match neither.
        let (mut states, now): (States, _) = (None, world.now());
        for live in self.candidates(asked) {
            let rule = &live.rule;
            if !eligible(rule) || live.is_used_up() || !rule.when.matches(asked, rule.exact, now) {
                continue;
            }
            if let Some(scenario) = &rule.scenario {
                let state = states.get_or_insert_with(|| self.scenarios.lock()).get(&scenario.name);
                if scenario.state.as_ref().is_some_and(|wanted| wanted != state.map_or(Scenario::START, |state| state))
                {
                    continue;
                }
            }
            if rule.probability.is_some_and(|probability| world.chance() >= probability)
                || live.lacks_file(asked, world)
            {
                continue;
            }
            let next = |hits: u64| (!rule.is_used_up(hits)).then(|| hits.saturating_add(1));
            let Ok(before) = live.hits.fetch_update(Relaxed, Relaxed, next) else { continue };
            if let (Some(Scenario { name, next: Some(next), .. }), Some(mut states)) =
                (rule.scenario.as_deref(), states.take())
            {
                states.insert(name.clone(), next.clone());
            }
            let answer = self.answer(live, live.step(before), asked, world);
            let delay = match rule.delay_ms + rule.jitter.map_or(0, |jitter| jitter.draw(world)) {
                0 if matches!(answer, Answer::Fail(Fault::Timeout)) => TIMEOUT_MS,
                delay => delay,
            };
            return Some(Plan { rule: rule.id, delay: Duration::from_millis(delay), answer, hits: next(before) });
        }
        None
    }

    fn answer(&self, live: &Arc<Live>, step: usize, asked: &Asked, world: &dyn World) -> Answer {
        let (rule, filler) = (&live.rule, Filler::new(live, step, asked, world));
        let response = match filler.outcome {
            Outcome::Respond(respond) if respond.is_fixed() && rule.then.steps().len() == 1 => {
                (**live.fixed.get_or_init(|| Box::new(respond.respond(&filler)))).clone()
            }
            Outcome::Respond(respond) => respond.respond(&filler),
            Outcome::Stream(stream) => stream.respond(&filler),
            Outcome::Collection(collection) => Ok(self.change(collection, &rule.when.captured(asked), asked)),
            Outcome::File(path) => {
                files::served(path, &rule.when, asked, world).ok_or("the file has gone".into()).map(|file| {
                    let headers = Headers::from_iter([("content-type", files::media_type(&file))]);
                    Response { status: 200, reason: None, headers, content: Content::File(file) }
                })
            }
            Outcome::Forward(forward) => match forward.edits(&filler) {
                Ok(edits) => return Answer::Forward(Box::new(edits)),
                Err(problem) => Err(problem),
            },
            Outcome::Hold(_) if asked.request.source == Source::Server => return Answer::Forward(Box::default()),
            Outcome::Hold(hold) => return Answer::Hold(*hold),
            Outcome::Fail(fault) => return Answer::Fail(*fault),
            Outcome::Socket(_) => return Answer::Socket(Box::new(Script::new(live.clone(), step, &asked.request))),
            Outcome::Sequence(_) => Err("a sequence cannot hold another".into()),
        };
        finish(rule, asked, response.unwrap_or_else(|problem| Response::text(500, problem)))
    }

    fn change(&self, collection: &Collection, captured: &[(String, String)], asked: &Asked) -> Response {
        let mut collections = self.collections.lock();
        collections.is_changed |= !["GET", "HEAD"].iter().any(|read| asked.request.method.eq_ignore_ascii_case(read));
        let items = collections.items.entry(collection.name.clone()).or_insert_with(|| {
            let seeded = self.rules.iter().flat_map(|live| live.rule.then.steps()).find_map(|step| match step {
                Outcome::Collection(other) if other.name == collection.name && !other.items.is_empty() => {
                    Some(&**other)
                }
                _ => None,
            });
            Items::new(seeded.unwrap_or(collection).items.clone(), collection.key())
        });
        collection.respond(items, asked, captured)
    }

    /// Lets the collections that this rule serves begin again from their rules' items.
    pub fn forget_items(&self, rule: &Rule) {
        for step in rule.then.steps() {
            if let Outcome::Collection(collection) = step {
                let mut collections = self.collections.lock();
                collections.is_changed |= collections.items.remove(&collection.name).is_some();
            }
        }
    }
}

impl Live {
    pub fn new(rule: Rule, since: Millis, hits: u64) -> Arc<Self> {
        Arc::new(Self { rule, since, hits: hits.into(), fixed: OnceLock::new(), templates: Mutex::default() })
    }

    pub fn hits(&self) -> u64 {
        self.hits.load(Relaxed)
    }

    /// Also takes its sequence and its use count back to the start.
    pub fn clear_hits(&self) {
        self.hits.store(0, Relaxed);
    }

    pub fn is_used_up(&self) -> bool {
        self.rule.is_used_up(self.hits())
    }

    fn step(&self, hits: u64) -> usize {
        (hits as usize).min(self.rule.then.steps().len().saturating_sub(1))
    }

    pub(crate) fn lacks_file(&self, asked: &Asked, world: &dyn World) -> bool {
        let next = self.rule.then.steps().get(self.step(self.hits()));
        matches!(next, Some(Outcome::File(path)) if files::served(path, &self.rule.when, asked, world).is_none())
    }

    pub(crate) fn template(&self, text: &str) -> Arc<Template> {
        let mut templates = self.templates.lock();
        let known = templates.get(text).cloned();
        known.unwrap_or_else(|| templates.entry(text.to_owned()).or_insert(Arc::new(Template::new(text))).clone())
    }
}

impl Rule {
    /// A rule such as `/api/*` leaves WebSockets alone: it takes a script, or a URL that says `ws:`, to mean them.
    pub fn is_for_sockets(&self) -> bool {
        self.then.steps().iter().any(|step| matches!(step, Outcome::Socket(_)))
            || self.when.url.as_ref().is_some_and(|url| url.is_socket())
    }

    pub fn is_for(&self, source: Source) -> bool {
        self.when.source.is_empty() || self.when.source.contains(&source)
    }

    fn is_quick(&self) -> bool {
        !self.when.reads_body() && !self.then.steps().iter().any(Outcome::is_computed)
    }

    pub(crate) fn takes_kind(&self, is_socket: bool) -> bool {
        self.is_for_sockets() == is_socket || (is_socket && self.exact)
    }
}
