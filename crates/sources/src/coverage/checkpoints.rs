//! V8 counts a block as run even if an exception ended it halfway. So the lines that matter also get breakpoints, each of
//! which tells that it was reached.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::javascript;

/// How many lines are enough for one of them to have a place that V8 can break at.
const ENOUGH_LINES: usize = 3;
const BREAKABLE: [&str; 6] = ["(", "=", ";", "}", "return", "throw"];

/// By file, the lines that are to have checkpoints.
pub type CheckedLines = BTreeMap<String, BTreeSet<u32>>;

/// A place in a script, counted from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub line: u32,
    pub column: u32,
    pub reached: bool,
}

/// A checkpoint, with what the counts and the source say of its place.
pub(super) struct Located {
    pub offset: u32,
    /// In the original file.
    pub line: u32,
    pub is_reached: bool,
    /// V8 counts its place as run.
    pub is_counted: bool,
    /// A call ends on its line, and may have thrown.
    pub has_call: bool,
}

/// What checkpoints say of a place that V8 counts as run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    Reached,
    Missed,
    /// The function was left between the checkpoints on either side of it.
    Doubtful,
}

/// The checkpoints of one function.
pub(super) struct Trail {
    /// In the script's order.
    checkpoints: Vec<Located>,
    /// For each line with one that V8 counts, whether any was reached.
    lines: BTreeMap<u32, bool>,
}

/// These, and the lines that may have to speak for them: those on either side, since V8 cannot break at `size: 2,`, and
/// the first of each block that holds them, which show that its function's checkpoints work.
pub fn lines_to_check(text: &str, lines: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
    let tokens = javascript::tokens(text);
    let is_breakable = |line: &&[javascript::Token]| {
        line[0].text != "import" && line.iter().any(|token| BREAKABLE.contains(&token.text))
    };
    let breakable: BTreeSet<u32> =
        tokens.chunk_by(|a, b| a.line == b.line).filter(is_breakable).map(|line| line[0].line).collect();
    let (parents, mut checked) = (parents(text), BTreeSet::new());
    for line in lines {
        checked.extend(breakable.range(..line).rev().take(ENOUGH_LINES));
        for outer in std::iter::successors(Some(line), |line| parents.get(line).copied()).chain([0]) {
            checked.extend(breakable.range(outer + 1..).take(ENOUGH_LINES).chain((outer > 0).then_some(&outer)));
        }
    }
    checked
}

/// For each line that is indented, the nearest above it that is less so.
fn parents(text: &str) -> BTreeMap<u32, u32> {
    let (mut parents, mut open) = (BTreeMap::new(), Vec::<(usize, u32)>::new());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let indent = line.len() - line.trim_start().len();
        open.truncate(open.partition_point(|(outer, _)| *outer < indent));
        parents.extend(open.last().map(|(_, parent)| (number, *parent)));
        open.push((indent, number));
    }
    parents
}

impl Trail {
    /// Those before the first that was reached say nothing. They are in default values, or else the function ran before
    /// they were set, or is a class's static part, where the browser does not break.
    pub(super) fn of(mut checkpoints: Vec<Located>) -> Self {
        checkpoints.sort_by_key(|checkpoint| checkpoint.offset);
        checkpoints.drain(..checkpoints.iter().take_while(|checkpoint| !checkpoint.is_reached).count());
        let mut lines = BTreeMap::new();
        for checkpoint in checkpoints.iter().filter(|checkpoint| checkpoint.is_counted) {
            *lines.entry(checkpoint.line).or_default() |= checkpoint.is_reached;
        }
        Self { checkpoints, lines }
    }

    pub(super) fn evidence(&self, offset: u32, line: u32) -> Option<Evidence> {
        if let Some(is_reached) = self.lines.get(&line) {
            return Some(if *is_reached { Evidence::Reached } else { Evidence::Missed });
        }
        let is_missed = |checkpoint: &Located| self.lines.get(&checkpoint.line) == Some(&false);
        let (before, after) = self.checkpoints.split_at(self.checkpoints.partition_point(|it| it.offset <= offset));
        let previous = before.last()?;
        if is_missed(previous) {
            Some(Evidence::Missed)
        } else if previous.has_call && after.first().is_some_and(is_missed) {
            Some(Evidence::Doubtful)
        } else {
            Some(Evidence::Reached)
        }
    }
}
