//! V8 counts a block as run even if an exception ended it halfway. So the lines that matter also get breakpoints, each of
//! which tells that it was reached.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tapline_model::text::indent_of;

use super::counts::Counts;
use super::javascript;
use super::outline::Outline;
use super::stretches::Stretches;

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

/// A checkpoint in its script.
pub(super) struct Located {
    pub offset: u32,
    /// Where V8 counts the code that it belongs to. It is `None` if that did not run.
    pub counted_at: Option<u32>,
    pub line: SourceLine,
    pub is_reached: bool,
}

/// What checkpoints say of a place that V8 counts as run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    /// One on its own line was reached, or that of a call whose argument it is.
    Reached,
    /// One further on was reached by a run that came this way, or its function has none further on.
    Passed,
    /// The function may have been left between the checkpoints on either side of it.
    Doubtful,
    Missed,
}

/// The checkpoints of one function.
pub(super) struct Trail<'a> {
    counts: &'a Counts,
    outline: &'a Outline<'a>,
    /// Those that V8 counts as run, in the script's order, from the first that was reached.
    checkpoints: Vec<Located>,
    /// The offset of the function's last one, whether it is counted or not.
    end: u32,
    /// Those of each call, with whether it was reached.
    arguments: Stretches<bool>,
    /// For each line with one, whether any was reached.
    lines: BTreeMap<SourceLine, bool>,
}

/// Those of `changed` that are code, the code on either side of each of `removed_before`, and the lines that may have to
/// speak for them: their neighbours, since V8 cannot break at `size: 2,`, and both ends of each block that holds them.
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
    let (blocks, mut checked) = (Blocks::of(text), BTreeSet::new());
    for line in lines {
        checked.extend(breakable.range(..line).rev().take(ENOUGH_LINES));
        for outer in std::iter::successors(Some(line), |line| blocks.parents.get(line).copied()).chain([0]) {
            checked.extend(breakable.range(outer + 1..).take(ENOUGH_LINES).chain((outer > 0).then_some(&outer)));
            for end in std::iter::successors(blocks.ends.get(&outer), |end| blocks.ends.get(end)) {
                checked.extend(breakable.range(end..).take(2));
            }
        }
    }
    checked
}

/// A file's blocks, by its indentation.
#[derive(Default)]
struct Blocks {
    /// For each line that is indented, the nearest above it that is less so.
    parents: BTreeMap<u32, u32>,
    /// For each line that opens a block, the one that closes it. That may open another, as `} else {` does.
    ends: BTreeMap<u32, u32>,
}

impl Blocks {
    fn of(text: &str) -> Self {
        let (mut blocks, mut open) = (Self::default(), Vec::<(usize, u32)>::new());
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let indent = indent_of(line);
            let closed = open.split_off(open.partition_point(|(outer, _)| *outer < indent));
            let goes_on =
                ["}", ")", "]", "else", "catch", "finally"].iter().any(|it| line.trim_start().starts_with(it));
            if goes_on {
                blocks.ends.extend(closed.first().map(|(_, opener)| (*opener, number)));
            }
            blocks.parents.extend(open.last().map(|(_, parent)| (number, *parent)));
            open.push((indent, number));
        }
        blocks
    }
}

impl<'a> Trail<'a> {
    /// Those before the first that was reached say nothing. They are in default values, or else the function was under way
    /// when they were set.
    pub(super) fn of(mut checkpoints: Vec<Located>, counts: &'a Counts, outline: &'a Outline) -> Option<Self> {
        checkpoints.sort_by_key(|checkpoint| checkpoint.offset);
        let end = checkpoints.last()?.offset;
        checkpoints.retain(|checkpoint| checkpoint.counted_at.is_some());
        if checkpoints.is_empty() {
            return None;
        }
        checkpoints.drain(..checkpoints.iter().take_while(|checkpoint| !checkpoint.is_reached).count());
        let mut lines = BTreeMap::new();
        for checkpoint in &checkpoints {
            *lines.entry(checkpoint.line).or_default() |= checkpoint.is_reached;
        }
        let arguments_of = |call: &Located| Some((outline.arguments_of_call(call.offset)?, call.is_reached));
        let arguments = checkpoints.iter().filter_map(arguments_of).collect();
        Some(Self { counts, outline, checkpoints, end, arguments: Stretches::of(arguments), lines })
    }

    pub(super) fn evidence(&self, offset: u32, line: SourceLine) -> Evidence {
        if let Some(is_reached) = self.lines.get(&line) {
            return if *is_reached { Evidence::Reached } else { Evidence::Missed };
        }
        let call = self.arguments.at(offset);
        if call == Some(true) {
            return Evidence::Reached;
        }
        let (before, after) = self.checkpoints.split_at(self.checkpoints.partition_point(|it| it.offset <= offset));
        let next_line = after.chunk_by(|a, b| a.line == b.line).next();
        if before.last().is_some_and(|previous| !self.lines[&previous.line]) {
            Evidence::Missed
        } else if self.checkpoints.is_empty() || next_line.is_some_and(|all| all.iter().all(|it| !it.is_reached)) {
            Evidence::Doubtful
        } else if (self.end <= offset && call.is_none()) || after.iter().any(|later| self.shows_passed(later, offset)) {
            Evidence::Passed
        } else {
            Evidence::Doubtful
        }
    }

    /// It is not enough that `later` was reached, which may have been by another branch. But if more runs came to the two
    /// places than began the statement that holds the first, then one came to both.
    fn shows_passed(&self, later: &Located, offset: u32) -> bool {
        let Some(counted_at) = later.counted_at.filter(|_| later.is_reached) else { return false };
        let Some(starts) = self.outline.statements_of([offset, later.offset]) else { return false };
        // A parameter's statement begins outside the function.
        let [statement, next] = starts.map(|start| start.max(self.counts.body_at(offset).unwrap_or_default().0));
        self.counts.each_at([statement, offset, next.min(counted_at), counted_at]).any(|[begun, here, next, there]| {
            // A loop on the way there counts one run many times.
            let went_on = next.min(there);
            here > 0 && went_on > 0 && here + went_on > begun
        })
    }
}
