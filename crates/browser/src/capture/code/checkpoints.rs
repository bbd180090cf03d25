//! Checkpoints in a page. They are set while the browser holds a script back before its first run.
//!
//! Each is a breakpoint whose condition reports and is false, since a pause is slow and may lose input. But V8 then does not
//! pause for an exception in that statement either. Where those matter, a checkpoint pauses at its first hit and is removed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_page::CodeAt;
use tapline_sources::SourceMap;
use tapline_sources::coverage::{CheckedLines, Checkpoint};

use super::probes::Possible;
use super::script::{LocalSource, Script};
use crate::capture::Feed;

pub(in crate::capture) const BINDING: &str = "__taplineReached";
/// The first place on a line is not always reached with it: that of a `for … of` is its variable.
const MOST_IN_A_STRETCH: usize = 3;
/// The page pauses after each this many hits, to have its busiest checkpoints removed. To remove them from running code
/// can crash V8.
const HITS_BETWEEN_PAUSES: u64 = 1000;
/// Those with this many hits are removed then, and all that were reached if their script has had `MOST_HITS_IN_SCRIPT`.
const MOST_HITS: u64 = 100;
const MOST_HITS_IN_SCRIPT: u64 = 5000;

/// A line and a column, counted from 0.
type Position = (u32, u32);
type Stretch = (Position, Position);

/// Those of one script.
#[derive(Default)]
pub(super) struct Checkpoints {
    are_set: bool,
    /// By the position that was asked for.
    all: HashMap<Position, Placed>,
}

struct Placed {
    /// Where V8 put it.
    checkpoint: Checkpoint,
    /// Until it is removed.
    breakpoint_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BreakpointSet {
    breakpoint_id: String,
    actual_location: CodeAt,
}

impl Checkpoints {
    fn list(&self) -> Vec<Checkpoint> {
        self.all.values().map(|placed| placed.checkpoint).collect()
    }
}

impl Feed {
    pub(super) fn checked_lines(&self) -> Arc<CheckedLines> {
        self.tab.map(|tab| self.capture.owner.checked_lines(tab)).unwrap_or_default()
    }

    /// In each script that lacks them. In a cycle of imports, a module's function can run before the module is held back.
    pub(super) async fn set_checkpoints(&self) {
        let wanted = self.checked_lines();
        if wanted.is_empty() {
            return;
        }
        let lacks_them = |script: &&Arc<Script>| !script.checkpoints.lock().are_set;
        let scripts: Vec<_> = self.scripts.lock().local.iter().filter(lacks_them).cloned().collect();
        for script in scripts {
            for source in &script.sources(self).await.files {
                let Some(lines) = wanted.get(&source.file) else { continue };
                let stretches = self.stretches_of(&script, source, lines).await;
                join_all(stretches.into_iter().map(|stretch| self.check(&script, stretch)).collect::<Vec<_>>()).await;
            }
            script.checkpoints.lock().are_set = true;
        }
    }

    async fn stretches_of(&self, script: &Script, source: &LocalSource, lines: &BTreeSet<u32>) -> Vec<Stretch> {
        let text = script.text_of(source, self).await;
        let project = self.capture.owner.project();
        let lines = lines.iter().filter_map(|line| source.line_in(text, *line, &project));
        match script.map(self).await.zip(source.index) {
            Some((map, index)) => mapped_stretches(map, index, &lines.collect()),
            None => lines.map(|line| ((line - 1, 0), (line, 0))).collect(),
        }
    }

    async fn check(&self, script: &Script, (start, end): Stretch) {
        let id = &script.script_id;
        let at = |(line, column): Position| json!({ "scriptId": id, "lineNumber": line, "columnNumber": column });
        let mut places = self.breakable(json!({ "start": at(start), "end": at(end) })).await;
        if places.is_empty() {
            // The next place in its function then tells whether it was passed.
            places = self.breakable(json!({ "start": at(start), "restrictToFunction": true })).await;
        }
        let pauses = match self.needs_throws() {
            true => "true".to_owned(),
            false => format!("({BINDING}.hits = ({BINDING}.hits ?? 0) + 1) % {HITS_BETWEEN_PAUSES} === 0"),
        };
        for (line, column) in places {
            let key = json!(json!([id, line, column]).to_string());
            let breakpoint =
                json!({ "location": at((line, column)), "condition": format!("{BINDING}({key}), {pauses}") });
            if let Ok(set) = self.session.call::<BreakpointSet>("Debugger.setBreakpoint", breakpoint).await {
                let CodeAt { line_number, column_number, .. } = set.actual_location;
                let checkpoint = Checkpoint { line: line_number, column: column_number, hits: 0 };
                let placed = Placed { checkpoint, breakpoint_id: Some(set.breakpoint_id) };
                script.checkpoints.lock().all.insert((line, column), placed);
            }
        }
    }

    fn needs_throws(&self) -> bool {
        self.tab.is_some_and(|tab| self.capture.owner.needs_throws_at_checkpoints(tab))
    }

    async fn breakable(&self, range: Value) -> Vec<Position> {
        let possible = self.session.call::<Possible>("Debugger.getPossibleBreakpoints", range).await;
        let first = possible.iter().flat_map(|possible| &possible.locations).take(MOST_IN_A_STRETCH);
        first.map(|place| (place.line_number, place.column_number)).collect()
    }

    /// The page must be paused.
    pub(super) fn remove_spent_checkpoints(&self) {
        let needs_throws = self.needs_throws();
        for script in &self.scripts.lock().local {
            let all = &mut script.checkpoints.lock().all;
            let all_hits: u64 = all.values().map(|placed| placed.checkpoint.hits).sum();
            let most_hits = if needs_throws || all_hits >= MOST_HITS_IN_SCRIPT { 1 } else { MOST_HITS };
            let spent = all.values_mut().filter(|placed| placed.checkpoint.hits >= most_hits);
            for id in spent.filter_map(|placed| placed.breakpoint_id.take()) {
                self.session.send("Debugger.removeBreakpoint", json!({ "breakpointId": id }));
            }
        }
    }

    pub(in crate::capture) fn checkpoint_reached(&self, payload: &str) {
        let Ok((script_id, line, column)) = serde_json::from_str::<(String, u32, u32)>(payload) else { return };
        let Some(script) = self.scripts.lock().by_id.get(&script_id).cloned() else { return };
        if let Some(placed) = script.checkpoints.lock().all.get_mut(&(line, column)) {
            placed.checkpoint.hits += 1;
        }
    }

    /// By the id of their script.
    pub(super) fn checkpoints(&self) -> HashMap<String, Vec<Checkpoint>> {
        let scripts = self.scripts.lock();
        scripts.by_id.iter().map(|(id, script)| (id.clone(), script.checkpoints.lock().list())).collect()
    }
}

/// The parts of a script that come from these lines of one source.
fn mapped_stretches(map: &SourceMap, source: u32, lines: &BTreeSet<u32>) -> Vec<Stretch> {
    let (mut stretches, mut open) = (Vec::new(), None::<(u32, Position)>);
    for mapped in map.mappings() {
        let line = Some(mapped.line()).filter(|line| mapped.source_index() == source && lines.contains(line));
        if line != open.map(|(line, _)| line) {
            stretches.extend(open.map(|(_, start)| (start, mapped.in_script())));
            open = line.map(|line| (line, mapped.in_script()));
        }
    }
    stretches.extend(open.map(|(_, start)| (start, (start.0 + 1, 0))));
    stretches
}
