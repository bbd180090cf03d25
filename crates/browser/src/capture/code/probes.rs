//! Probes in a page. Each is a breakpoint whose condition reports and is false, so the page never stops at it.
//!
//! A script's first run must not outrun its probes. So while there are any, the browser holds each script that has a
//! source map until they are placed, and one without has them from its last load.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::join_all;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::{Entry, Frame, ProbeHit, ProbeId, TabId, Variable};
use tapline_page::{CodeAt, VARIABLES};

use super::script::{LocalSource, Script};
use crate::capture::{Capture, Feed};

pub(in crate::capture) const BINDING: &str = "__taplineProbe";
/// How long a probe whose line runs in a loop stays lifted.
const LIFTED_FOR: Duration = Duration::from_secs(1);
const RESERVED: &str = "await break case catch class const continue debugger default delete do else enum export extends \
    finally for function if import in instanceof let new return static super switch throw try typeof var void while with yield";
const COUNTED_FOR: Duration = Duration::from_millis(20);

/// A function on such a line runs for each item, as part of the line itself.
static LOOPS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.(?:map|flatMap|filter|reduce|find\w*|some|every|forEach|sort|toSorted)\(").expect("a valid regex")
});

#[derive(Clone, Debug, PartialEq)]
pub struct PageProbe {
    pub id: ProbeId,
    /// From the project's root.
    pub file: String,
    pub line: u32,
    /// Each as it was written, with its variable's name and then attributes and indexes.
    pub values: Vec<(String, Vec<Value>)>,
}

/// What a page that has loaded a probe's file finds on its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProbeSight {
    NoCode,
    Set,
}

#[derive(Default)]
pub(in crate::capture) struct Probes {
    /// The breakpoint that holds scripts back.
    holding: Option<Value>,
    is_active: Option<bool>,
    /// By probe and script.
    placed: HashMap<(ProbeId, String), ProbeSight>,
    breakpoints: Vec<Breakpoint>,
    lifted: HashSet<ProbeId>,
    /// Hits that came too fast to be told, and are yet to be counted.
    untold: HashMap<ProbeId, u64>,
}

struct Breakpoint {
    probe: ProbeId,
    id: Value,
    /// It goes by this, and so outlasts its script until the next at that URL has its own.
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reported {
    id: u64,
    values: Option<Vec<Value>>,
    #[serde(default)]
    is_flood: bool,
}

#[derive(Deserialize)]
pub(super) struct Possible {
    pub locations: Vec<CodeAt>,
}

impl Probes {
    pub(super) fn forget_scripts(&mut self) {
        self.placed.clear();
    }
}

impl Feed {
    /// Takes up the owner's probes as they are now.
    pub(super) fn apply_probes(self: &Arc<Self>) {
        let wanted = self.capture.owner.probes();
        self.lift(|id| wanted.iter().all(|probe| probe.id != id));
        let (is_active, is_covered, mut probes) = (!wanted.is_empty(), self.is_covered(), self.probes.lock());
        if probes.is_active.replace(is_active) == Some(is_active) && !is_covered {
            return;
        }
        // While breakpoints are off, a `debugger` statement costs nothing.
        self.session.send("Debugger.setBreakpointsActive", json!({ "active": is_active || is_covered }));
        if let Some(id) = probes.holding.take() {
            self.session.send("Debugger.removeBreakpoint", json!({ "breakpointId": id }));
        }
        drop(probes);
        self.skip_pauses_unless_needed();
        let has_checkpoints = !self.checked_lines().is_empty();
        if is_active {
            self.session.send("Runtime.addBinding", json!({ "name": BINDING }));
        }
        if has_checkpoints {
            self.session.send("Runtime.addBinding", json!({ "name": super::CHECKPOINT_BINDING }));
        }
        if is_active || has_checkpoints {
            let held = if has_checkpoints { "beforeScriptExecution" } else { "beforeScriptWithSourceMapExecution" };
            let hold = json!({ "instrumentation": held });
            let (holding, feed) =
                (self.session.call::<Value>("Debugger.setInstrumentationBreakpoint", hold), self.clone());
            tokio::spawn(async move {
                if let Ok(mut set) = holding.await {
                    feed.probes.lock().holding = Some(set["breakpointId"].take());
                }
            });
        }
    }

    fn lift(&self, is_lifted: impl Fn(ProbeId) -> bool) {
        self.probes.lock().placed.retain(|(id, _), _| !is_lifted(*id));
        self.remove_breakpoints(|breakpoint| is_lifted(breakpoint.probe));
    }

    fn remove_breakpoints(&self, is_removed: impl Fn(&Breakpoint) -> bool) {
        for breakpoint in self.probes.lock().breakpoints.extract_if(.., |breakpoint| is_removed(breakpoint)) {
            self.session.send("Debugger.removeBreakpoint", json!({ "breakpointId": breakpoint.id }));
        }
    }

    pub(super) async fn place_all_probes(&self) {
        let scripts = self.scripts.lock().local.clone();
        join_all(scripts.iter().map(|script| self.place_probes(script)).collect::<Vec<_>>()).await;
    }

    pub(super) async fn place_probes(&self, script: &Script) {
        for probe in self.capture.owner.probes().iter() {
            let Some(source) = script.sources(self).await.files.iter().find(|it| it.file == probe.file) else {
                continue;
            };
            let _placing = self.placing.lock().await;
            let key = (probe.id, script.script_id.clone());
            let is_due = {
                let probes = self.probes.lock();
                !probes.placed.contains_key(&key) && !probes.lifted.contains(&probe.id)
            };
            let is_latest = self
                .scripts
                .lock()
                .by_url
                .get(&script.url)
                .is_some_and(|all| all.iter().any(|it| it.script_id == script.script_id));
            if is_due && is_latest {
                let earlier = |it: &&Breakpoint| it.probe == probe.id && it.url == script.url;
                let earlier: Vec<_> =
                    self.probes.lock().breakpoints.iter().filter(earlier).map(|it| it.id.clone()).collect();
                let sight = self.place(probe, script, source, &earlier).await.unwrap_or(ProbeSight::NoCode);
                self.remove_breakpoints(|breakpoint| earlier.contains(&breakpoint.id));
                self.probes.lock().placed.insert(key, sight);
            }
        }
    }

    async fn place(
        &self,
        probe: &PageProbe,
        script: &Script,
        source: &LocalSource,
        earlier: &[Value],
    ) -> Option<ProbeSight> {
        let (text, map) =
            (script.text_of(source, self).await, script.map(self).await.filter(|_| source.index.is_some()));
        let line = source.line_in(text, probe.line, &self.capture.owner.project())?;
        let is_on_line = |mapped: &tapline_sources::map::Mapped| {
            (Some(mapped.source_index()), mapped.line()) == (source.index, line)
        };
        let (start, last_line) = match map {
            Some(map) => {
                let mut places = map.mappings().filter(is_on_line).map(|mapped| mapped.in_script());
                let first = places.next()?;
                (first, places.last().unwrap_or(first).0)
            }
            None => ((line - 1, 0), line - 1),
        };
        let possible = async |(line, column): (u32, u32), in_one_function: bool| {
            let at = |line, column| json!({ "scriptId": script.script_id, "lineNumber": line, "columnNumber": column });
            let range = json!({ "start": at(line, column), "end": at(last_line + 1, 0), "restrictToFunction": in_one_function });
            let found = self.session.call::<Possible>("Debugger.getPossibleBreakpoints", range).await.ok()?.locations;
            let places = found.into_iter().map(|at| (at.line_number, at.column_number));
            let fits = |(line, column): &(u32, u32)| {
                map.is_none_or(|map| map.lookup(line + 1, column + 1).is_some_and(|mapped| is_on_line(&mapped)))
            };
            Some(places.filter(fits).collect::<Vec<_>>())
        };
        let all = possible(start, false).await?;
        let mut places = vec![*all.first()?];
        // `const total = (items) => sum(items)` is asked about for when it is called.
        let code = text.and_then(|text| text.lines().nth(line as usize - 1)).unwrap_or_default();
        if (code.contains("=>") || code.contains("function")) && !LOOPS.is_match(code) {
            // The first place may be where the inner function starts, and is then asked about as part of it.
            let (first, together) = (places[0], possible(places[0], true).await?);
            places.extend(all.iter().find(|place| together.contains(place) != together.contains(&first)));
        }

        let mut wanted = Vec::new();
        for (_, path) in &probe.values {
            let name = path[0].as_str().unwrap_or_default();
            let running = match source.index {
                Some(index) => script.running_name(name, (index, line), self).await,
                None => name.to_owned(),
            };
            // The name was checked to be a word, but not every word is a variable's name here.
            let is_name = !running.starts_with('#') && !RESERVED.split(' ').any(|word| word == running);
            let running = if is_name { &running } else { "{ throw 0; }" };
            wanted.push(format!("[() => {running}, {}]", json!(path[1..])));
        }
        self.remove_breakpoints(|breakpoint| earlier.contains(&breakpoint.id));
        for (index, (line, column)) in places.iter().enumerate() {
            let (is_optional, wanted) = (index + 1 < places.len(), wanted.join(", "));
            let reporter = format!("({BINDING}.report ??= {}.probeReporter({BINDING}))", *VARIABLES);
            let condition = format!("{reporter}({}, {is_optional}, [{wanted}]), false", probe.id.0);
            self.set_breakpoint(probe.id, script, (*line, *column), condition).await;
        }
        Some(ProbeSight::Set)
    }

    /// The browser takes one breakpoint at a place for each way of naming its script, so each probe has a pattern of its own.
    async fn set_breakpoint(&self, probe: ProbeId, script: &Script, (line, column): (u32, u32), condition: String) {
        let pattern = format!("^{}$|^{probe} {}$", regex::escape(&script.url), script.script_id);
        let params = json!({ "urlRegex": pattern, "lineNumber": line, "columnNumber": column, "condition": condition });
        if let Ok(mut set) = self.session.call::<Value>("Debugger.setBreakpointByUrl", params).await {
            let (id, url) = (set["breakpointId"].take(), script.url.clone());
            self.probes.lock().breakpoints.push(Breakpoint { probe, id, url });
        }
    }

    pub(in crate::capture) fn probe_reported(self: &Arc<Self>, payload: &str) {
        let Ok(Reported { id, values, is_flood }) = serde_json::from_str(payload) else { return };
        let Some(probe) = self.capture.owner.probes().iter().find(|probe| probe.id.0 == id).cloned() else { return };
        if let Some(values) = values {
            let named =
                probe.values.iter().zip(values).map(|((name, _), value)| Variable { name: name.clone(), value });
            return self.record_hit(&probe, named.collect(), 0);
        }
        let (id, feed) = (probe.id, self.clone());
        if is_flood && self.probes.lock().lifted.insert(id) {
            self.lift(|other| other == id);
            let feed = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(LIFTED_FOR).await;
                feed.probes.lock().lifted.remove(&id);
                feed.place_all_probes().await;
            });
        }
        if *self.probes.lock().untold.entry(id).and_modify(|count| *count += 1).or_insert(1) == 1 {
            self.capture.chore(async move {
                tokio::time::sleep(COUNTED_FOR).await;
                let more = feed.probes.lock().untold.remove(&id);
                feed.record_hit(&probe, Vec::new(), more.unwrap_or_default());
            });
        }
    }

    fn record_hit(&self, probe: &PageProbe, variables: Vec<Variable>, more: u64) {
        let frame = Frame { url: probe.file.clone(), line: probe.line, variables, ..Frame::default() };
        let hit = ProbeHit { probe: probe.id, frame, process: None, more };
        self.capture.owner.record(self.tab, self.capture.owner.now(), Entry::Probe(hit.into()));
    }
}

impl Capture {
    /// Returns once the owner's probes are in every script that has their files.
    pub(crate) async fn apply_probes(&self, tab: TabId) {
        for feed in self.feeds_of(tab) {
            feed.apply_probes();
            feed.place_all_probes().await;
        }
    }

    /// `None` if the tab has not loaded the probe's file.
    pub(crate) fn probe_sight(&self, tab: TabId, id: ProbeId) -> Option<ProbeSight> {
        let sight = |feed: &Arc<Feed>| {
            let (scripts, probes) = (feed.scripts.lock().local.clone(), feed.probes.lock());
            let latest = scripts.iter().rev().find_map(|script| probes.placed.get(&(id, script.script_id.clone())));
            probes.lifted.contains(&id).then_some(ProbeSight::Set).or(latest.copied())
        };
        self.feeds_of(tab).iter().filter_map(sight).max()
    }
}
