//! An exploration: using an app with no script, and leaving a failing flow for each bug.
//!
//! The `frontier` holds what is left to try. A `worker` takes from it, uses a control on a `walk`, and has what went wrong
//! judged by `suspects` and `own_checks`. `confirm` replays each suspect before it counts.

mod confirm;
mod frontier;
mod moves;
mod notes;
mod own_checks;
mod sight;
mod suspects;
mod values;
mod walk;
mod worker;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Coverage, Pool};
use tapline_findings::is_command;
use tapline_model::{Code, Error, Event, Resource, Result, Unseen, UnseenKind, address_bar, is_default, split_origin};

use self::confirm::Replay;
use self::notes::Notes;
use self::sight::Bounds;
use self::suspects::Suspect;
use self::walk::{News, Walk};
use self::worker::Worker;
use crate::flow::{Flow, Options, Script, VERSION};
use crate::prove::{Change, Lines};
use crate::step::{Step, template};
use crate::{Operations, Verdict};

pub struct Exploring {
    pub url: Option<String>,
    /// A file of cookies and storage.
    pub state: Option<PathBuf>,
    /// Its steps come before any other.
    pub flow: Option<(Flow, PathBuf)>,
    pub options: Options,
    pub writes: bool,
    pub avoid: Vec<String>,
    pub change: Option<Change>,
    pub budget: Duration,
    pub seed: u64,
    pub jobs: Option<usize>,
    pub random: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Exploration {
    /// Failed if it found a bug.
    pub verdict: Verdict,
    pub bugs: Vec<Bug>,
    /// What went wrong once, and not in its replay.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unconfirmed: Vec<String>,
    pub covered: Covered,
    /// The states, in the order in which it found them.
    #[serde(default)]
    pub map: Vec<MapState>,
    /// For `changed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// The controls whose writes were held back, each with those writes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub withheld: Vec<(String, Vec<String>)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub avoided: Vec<String>,
    /// The pages that asked for a password.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sign_ins: Vec<String>,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Vec<Unseen>,
    /// Why there was one context at a time in spite of `jobs`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_at_a_time: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Covered {
    pub pages: usize,
    pub states: usize,
    /// How many kinds of control it saw, and used.
    pub controls: usize,
    pub controls_used: usize,
    /// With those of its replays.
    pub actions: usize,
    /// What it had yet to try when its time was up.
    pub left: usize,
    pub took_ms: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MapState {
    pub route: String,
    /// The index of the state that it was first reached from. Absent if an address led to it.
    pub from: Option<usize>,
    /// The step that did so.
    pub by: String,
    /// How many controls it has.
    pub controls: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Bug {
    /// The index in the map of the state in which its last control was used.
    pub state: Option<usize>,
    pub text: String,
    pub fingerprint: String,
    /// What else went wrong with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub also: Vec<String>,
    /// After those of the start.
    pub steps: Vec<Step>,
    /// There was no time to cut its steps down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uncut: bool,
    /// When it had been replayed.
    pub after_ms: u64,
    /// Its flow's file.
    #[serde(default)]
    pub path: PathBuf,
    #[serde(skip)]
    pub flow: Flow,
}

struct Found {
    suspect: Suspect,
    steps: Vec<Step>,
    /// Where it showed.
    state: u64,
    after: Duration,
    /// A worker has begun to cut it down.
    is_claimed: bool,
    is_shortest: bool,
}

struct Explorer<'a> {
    /// The steps that sign in.
    script: Script<'a>,
    /// The step that opens the page that was named.
    opening: Option<Step>,
    /// Known once the first page has shown where the app is.
    bounds: OnceLock<Bounds>,
    /// The first page makes writes of its own, which the guard of a used context would hold back.
    loads_by_writing: OnceLock<bool>,
    pool: Pool,
    coverage: Coverage,
    changed: Vec<String>,
    is_random: bool,
    began: Instant,
    budget: Duration,
    notes: Mutex<Notes>,
}

impl Exploring {
    pub async fn run(self, operations: &dyn Operations) -> Result<Exploration> {
        let (began, namespace) = (Instant::now(), operations.namespace());
        let (start, opening) = self.start(operations)?;
        let changed = self.change.as_ref().map(Change::paths).unwrap_or_default();
        let coverage = match &self.change {
            Some(change) => Coverage::of_all(namespace, &changed, change.checked_lines()).await.with_throws(),
            None => Coverage::of_pages(),
        };
        let options =
            Options { base_url: start.base_url.clone(), coverage: Some(coverage.clone()), ..self.options.clone() };
        let script = Script::new(operations, start, self.flow.as_ref().map(|(_, path)| &**path), options)?;
        let explorer = Explorer {
            pool: script.pool(self.jobs, usize::MAX).await?,
            script,
            opening,
            bounds: OnceLock::new(),
            loads_by_writing: OnceLock::new(),
            coverage,
            changed,
            is_random: self.random,
            began,
            budget: self.budget,
            notes: Mutex::new(Notes::new(self.seed)),
        };
        let ended = tokio::time::timeout(self.budget.saturating_sub(began.elapsed()), explorer.explore(&self)).await;
        let Explorer { pool, notes, script, coverage, bounds, .. } = explorer;
        let one_at_a_time = pool.held_back.map(str::to_owned);
        pool.close().await;
        let mut notes = notes.into_inner();
        match ended {
            Ok(Err(error)) if notes.frontier.states.is_empty() => return Err(error),
            Ok(Err(error)) => {
                notes.miss([Unseen::new(UnseenKind::Unreachable, format!("it ended early: {}", error.message))])
            }
            _ => {}
        }
        notes.counted.merge(&coverage.take());
        let lines = self.change.as_ref().map(|change| Lines::of(&change.files, &notes.counted));
        let start = Flow { base_url: bounds.into_inner().map(|bounds| bounds.origin), ..script.flow };
        Ok(Exploration { lines, one_at_a_time, ..conclude(notes, &start, began) })
    }

    /// The steps that sign in, and the one that opens the first page.
    fn start(&self, operations: &dyn Operations) -> Result<(Flow, Option<Step>)> {
        let mut start = self.flow.as_ref().map(|(flow, _)| flow.clone()).unwrap_or_default();
        if let Some(path) = &self.state {
            start.lines.clear();
            start.steps.insert(0, Step::new("state_load", json!(path)));
        }
        let base = operations.client().settings.base_url.clone().or(start.base_url.take());
        let Some(url) = self.url.clone().or(base.clone().filter(|_| self.flow.is_none())) else {
            return match self.flow {
                Some(_) => Ok((Flow { base_url: base, ..start }, None)),
                None => Err(Error::invalid("explore needs a url, or a flow to start from")),
            };
        };
        let base = base.and_then(|base| address_bar::resolve(&base, None).ok());
        let url = address_bar::resolve(&url, base.as_ref().map(|base| base.as_str()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::invalid("explore needs an http or https address"));
        }
        start.base_url = Some(split_origin(url.as_str()).0.to_owned());
        Ok((start, Some(moves::navigate(url.as_str()))))
    }

    fn bounds(&self, origin: &str) -> Bounds {
        let is_target = |text: &&String| text.contains(['"', '=']);
        let targets = self.avoid.iter().filter(is_target).filter_map(|text| text.parse().ok()).collect();
        let words = self.avoid.iter().map(|text| text.trim().to_lowercase()).collect();
        Bounds { origin: origin.to_owned(), writes: self.writes, words, targets }
    }
}

impl<'a> Explorer<'a> {
    async fn explore(&'a self, exploring: &Exploring) -> Result<()> {
        let mut walk = Walk::begin(self).await?;
        if let Some(opening) = &self.opening
            && let Some(error) = walk.take(opening).await.error
        {
            return Err(error);
        }
        let (url, news) = (walk.tab.state().url, walk.news().await?);
        let origin = self.script.base_url.as_deref().unwrap_or(&url);
        let bounds = self.bounds.get_or_init(|| exploring.bounds(split_origin(origin).0));
        check_first_page(&url, bounds, &news)?;
        let mut calls = news.log.events.iter().filter_map(Event::exchange);
        self.loads_by_writing.get_or_init(|| calls.any(|call| is_command(call) || call.method == "POST"));
        walk.answer_dialogs().await;

        let mut first = Worker::new(self, Some(walk));
        if first.begin(news).await.is_some_and(|sight| sight.is_sign_in) {
            return Err(sign_in_wall(format!("{} asks for a password", split_origin(&url).1)));
        }
        let others = (1..self.pool.jobs).map(|_| Worker::new(self, None));
        try_join_all([first].into_iter().chain(others).map(Worker::work).collect::<Vec<_>>()).await.map(drop)
    }

    /// Finding comes first, and the last fifth of the time goes to cutting down what was found.
    fn is_late(&self) -> bool {
        self.began.elapsed() > self.budget.mul_f32(0.8)
    }

    fn needs_fresh_contexts(&self) -> bool {
        self.loads_by_writing.get() == Some(&true) && self.bounds.get().is_some_and(|bounds| !bounds.writes)
    }

    /// Whether it may go into a flow as an address.
    fn may_open(&self, url: &str) -> bool {
        let is_plain = self.script.operations.namespace().redactor().text(url) == url;
        is_plain && self.bounds.get().is_some_and(|bounds| bounds.holds(url) && !bounds.forbids(split_origin(url).1))
    }

    fn count_action(&self) {
        let mut notes = self.notes.lock();
        notes.actions += 1;
        let message =
            format!("{} states, {} actions, {} found", notes.frontier.states.len(), notes.actions, notes.found.len());
        self.script.operations.report(self.began.elapsed().as_secs(), self.budget.as_secs(), message);
    }
}

fn sign_in_wall(what: String) -> Error {
    let hint = "sign in and save that, then give it as state; or give a flow that signs in";
    let error = Error::new(Code::Inconclusive, format!("nothing was explored, behind a sign-in: {what}"));
    error.next(hint, "state_save", json!({ "path": "tapline/signed-in.json" }))
}

fn check_first_page(url: &str, bounds: &Bounds, news: &News) -> Result<()> {
    if let Some(down) = crate::flow::app_down(&news.log.events) {
        return Err(Error::new(Code::Unreachable, down.text).hint("start the app"));
    }
    let mut pages =
        news.log.events.iter().filter_map(Event::exchange).filter(|call| call.resource == Resource::Document);
    match pages.rfind(|page| Some(&*page.url) == url.split('#').next()).and_then(|page| page.status()) {
        Some(status @ (401 | 403)) => Err(sign_in_wall(format!("the page is a {status}"))),
        Some(404) => {
            Err(Error::new(Code::NotFound, "nothing was explored: the page is a 404").hint("give a page of the app"))
        }
        _ if !bounds.holds(url) => {
            let wall =
                sign_in_wall(format!("it leads to {}; if that is the app, give that address", split_origin(url).0));
            Err(wall)
        }
        _ => Ok(()),
    }
}

fn conclude(mut notes: Notes, start: &Flow, began: Instant) -> Exploration {
    // A control that has worked since is not dead.
    let is_cleared = |suspect: &Suspect| {
        suspect.is_dead_control() && notes.working.iter().any(|control| suspect.fingerprint.ends_with(control))
    };
    let bugs: Vec<_> =
        notes.found.iter().filter(|found| !is_cleared(&found.suspect)).map(|found| found.bug(start, &notes)).collect();
    let open: Vec<_> = notes.unconfirmed.values().filter(|known| !is_cleared(&known.suspect)).collect();
    let doubts: Vec<_> = open.iter().filter_map(|known| known.doubt()).collect();
    let replayed = open.iter().filter(|known| matches!(known.best, Replay::Unfinished | Replay::Passed));
    let unconfirmed = replayed.map(|known| known.suspect.text.clone()).collect();
    notes.miss(doubts);
    if notes.frontier.used_kinds.is_empty() {
        notes.miss([Unseen::new(UnseenKind::Untested, "it got to use no control")]);
    }
    let covered = Covered {
        pages: notes.routes.len(),
        states: notes.frontier.states.len(),
        controls: notes.frontier.kinds.union(&notes.frontier.used_kinds).count(),
        controls_used: notes.frontier.used_kinds.len(),
        actions: notes.actions,
        left: notes.frontier.left(),
        took_ms: began.elapsed().as_millis() as u64,
    };
    Exploration {
        verdict: Verdict::of(!bugs.is_empty(), &notes.unseen),
        bugs,
        unconfirmed,
        covered,
        map: notes.map,
        withheld: notes.withheld.into_iter().map(|(control, writes)| (control, Vec::from_iter(writes))).collect(),
        avoided: Vec::from_iter(notes.avoided),
        sign_ins: Vec::from_iter(notes.sign_ins),
        unseen: notes.unseen,
        ..Exploration::default()
    }
}

impl Found {
    fn bug(&self, start: &Flow, notes: &Notes) -> Bug {
        let Suspect { fingerprint, text, check, also, .. } = self.suspect.clone();
        let steps: Vec<_> = self.steps.iter().cloned().chain(check).collect();
        // What a page said must not be read as a variable.
        let mut own = steps.clone();
        for text in own.iter_mut().flat_map(|step| template::texts_in(&mut step.args)) {
            *text = template::literal(text);
        }
        let name = format!("no {}", fingerprint.trim());
        let flow = Flow {
            version: Some(VERSION),
            name,
            steps: start.steps.iter().cloned().chain(own).collect(),
            ..start.clone()
        };
        let also = also.into_iter().map(|(_, text)| text).collect();
        let uncut = !self.is_shortest && self.steps.len() > 2;
        Bug {
            state: notes.places.get(&self.state).copied(),
            text,
            fingerprint,
            also,
            steps,
            uncut,
            after_ms: self.after.as_millis() as u64,
            path: PathBuf::new(),
            flow,
        }
    }
}
