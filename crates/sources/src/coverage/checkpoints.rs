//! V8 counts a block as run even if an exception ended it halfway. So the lines that matter also get breakpoints, each of
//! which tells that it was reached.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tapline_model::text::indent_of;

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

/// A source's index in the script's map, and a line of it. With no index, it is a line of the script itself.
pub(super) type SourceLine = (Option<u32>, u32);

/// A checkpoint at a place that V8 counts as run.
pub(super) struct Located {
    pub offset: u32,
    pub line: SourceLine,
    pub is_reached: bool,
}

/// What checkpoints say of a place that V8 counts as run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    /// One on its own line was reached.
    Reached,
    /// One further on was, or its function has none further on.
    Passed,
    /// The function was left between the checkpoints on either side of it.
    Doubtful,
    Missed,
}

/// The checkpoints of one function.
pub(super) struct Trail {
    /// In the script's order, from the first that was reached.
    checkpoints: Vec<Located>,
    /// For each line with one, whether any was reached.
    lines: BTreeMap<SourceLine, bool>,
}

/// Those of `changed` that are code, the code on either side of each of `removed_before`, and the lines that may have to
/// speak for them: their neighbours, since V8 cannot break at `size: 2,`, and the first of each block that holds them.
pub fn lines_to_check(text: &str, changed: &BTreeSet<u32>, removed_before: &[u32]) -> BTreeSet<u32> {
    let code: BTreeSet<u32> = javascript::code_lines(text).iter().map(|line| line.number).collect();
    let beside_removals =
        removed_before.iter().flat_map(|line| [code.range(..line).next_back(), code.range(line..).next()]);
    let lines = code.intersection(changed).chain(beside_removals.flatten()).copied();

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
        let indent = indent_of(line);
        open.truncate(open.partition_point(|(outer, _)| *outer < indent));
        parents.extend(open.last().map(|(_, parent)| (number, *parent)));
        open.push((indent, number));
    }
    parents
}

impl Trail {
    /// Those before the first that was reached say nothing. They are in default values, or else the function was under way
    /// when they were set.
    pub(super) fn of(mut checkpoints: Vec<Located>) -> Self {
        checkpoints.sort_by_key(|checkpoint| checkpoint.offset);
        checkpoints.drain(..checkpoints.iter().take_while(|checkpoint| !checkpoint.is_reached).count());
        let mut lines = BTreeMap::new();
        for checkpoint in &checkpoints {
            *lines.entry(checkpoint.line).or_default() |= checkpoint.is_reached;
        }
        Self { checkpoints, lines }
    }

    pub(super) fn evidence(&self, offset: u32, line: SourceLine) -> Evidence {
        if let Some(is_reached) = self.lines.get(&line) {
            return if *is_reached { Evidence::Reached } else { Evidence::Missed };
        }
        let (before, after) = self.checkpoints.split_at(self.checkpoints.partition_point(|it| it.offset <= offset));
        let next_line = after.chunk_by(|a, b| a.line == b.line).next();
        if before.last().is_some_and(|previous| !self.lines[&previous.line]) {
            Evidence::Missed
        } else if self.checkpoints.is_empty() || next_line.is_some_and(|all| all.iter().all(|it| !it.is_reached)) {
            Evidence::Doubtful
        } else {
            Evidence::Passed
        }
    }
}
