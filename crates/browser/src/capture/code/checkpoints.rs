//! Checkpoints in a page. Each is a breakpoint whose condition reports and is false, so that no input is lost to a pause.
//! They are set while the browser holds a script back before its first run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tapline_sources::SourceMap;
use tapline_sources::coverage::{CheckedLines, Checkpoint};

use super::probes::Possible;
use super::script::{LocalSource, Script};
use crate::capture::Feed;

pub(in crate::capture) const BINDING: &str = "__taplineReached";
/// The first place on a line is not always reached with it: that of a `for … of` is its variable.
const MOST_IN_A_STRETCH: usize = 3;
/// Conditions are slow, so after this many hits one pauses, and all that were reached are removed. To remove them from
/// running code can crash V8.
const MOST_HITS: u32 = 10;

/// A line and a column, counted from 0.
type Position = (u32, u32);
type Stretch = (Position, Position);

/// Those of one script.
#[derive(Default)]
pub(super) struct Checkpoints {
    are_set: bool,
    reached: HashSet<Position>,
    /// Each has its breakpoint's id, until that is removed.
    all: HashMap<Position, Option<Value>>,
}

impl Checkpoints {
    pub(super) fn list(&self) -> Option<Vec<Checkpoint>> {
        let describe =
            |place: &Position| Checkpoint { line: place.0, column: place.1, reached: self.reached.contains(place) };
        self.are_set.then(|| self.all.keys().map(describe).collect())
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
        for (line, column) in places {
            let key = json!(json!([id, line, column]).to_string());
            let count = format!("{BINDING}[{key}] = ({BINDING}[{key}] ?? 0) + 1");
            let condition = format!("({count}) === 1 ? {BINDING}({key}) : {BINDING}[{key}] > {MOST_HITS}");
            let breakpoint = json!({ "location": at((line, column)), "condition": condition });
            if let Ok(mut set) = self.session.call::<Value>("Debugger.setBreakpoint", breakpoint).await {
                script.checkpoints.lock().all.insert((line, column), Some(set["breakpointId"].take()));
            }
        }
    }

    async fn breakable(&self, range: Value) -> Vec<Position> {
        let possible = self.session.call::<Possible>("Debugger.getPossibleBreakpoints", range).await;
        let first = possible.iter().flat_map(|possible| &possible.locations).take(MOST_IN_A_STRETCH);
        first.map(|place| (place.line_number, place.column_number)).collect()
    }

    /// The page must be paused.
    pub(super) fn remove_reached_checkpoints(&self) {
        for script in &self.scripts.lock().local {
            let Checkpoints { reached, all, .. } = &mut *script.checkpoints.lock();
            for id in reached.iter().filter_map(|place| all.get_mut(place)?.take()) {
                self.session.send("Debugger.removeBreakpoint", json!({ "breakpointId": id }));
            }
        }
    }

    pub(in crate::capture) fn checkpoint_reached(&self, payload: &str) {
        let Ok((script_id, line, column)) = serde_json::from_str::<(String, u32, u32)>(payload) else { return };
        if let Some(script) = self.scripts.lock().by_id.get(&script_id) {
            script.checkpoints.lock().reached.insert((line, column));
        }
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
