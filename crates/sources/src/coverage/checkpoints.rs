//! V8 counts a block as run even if an exception ended it halfway. So the lines that matter also get breakpoints, each of
//! which tells how often it was reached.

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
    /// How often it was reached while the counts were taken, or until it was removed.
    pub hits: u64,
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
