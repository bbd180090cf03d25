//! V8 counts a block as run even if an exception ended it halfway. So the lines that matter also get breakpoints, each of
//! which tells once that it was reached.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// How many lines of a body are enough for one to have a place to break at.
const FIRST_OF_A_BODY: usize = 4;

/// By file, the lines that are to have checkpoints.
pub type CheckedLines = BTreeMap<String, BTreeSet<u32>>;

/// A place in a script, counted from 0.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub line: u32,
    pub column: u32,
    pub reached: bool,
}

/// For each line that is indented, the nearest above it that is less so.
struct Parents(BTreeMap<u32, u32>);

/// What checkpoints say of a file's lines.
pub(super) struct Reached {
    parents: Parents,
    lines: BTreeMap<u32, bool>,
}

impl Parents {
    fn of(text: &str) -> Self {
        let (mut parents, mut open) = (BTreeMap::new(), Vec::<(usize, u32)>::new());
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            open.truncate(open.partition_point(|(outer, _)| *outer < indent));
            parents.extend(open.last().map(|(_, parent)| (number, *parent)));
            open.push((indent, number));
        }
        Self(parents)
    }

    /// The line, its parent, and so on.
    fn lineage(&self, line: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(line), |line| self.0.get(line).copied())
    }

    fn descendants(&self, line: u32) -> impl Iterator<Item = u32> {
        self.0.range(line + 1..).take_while(move |(_, parent)| **parent >= line).map(|(child, _)| *child)
    }
}

/// These, and the lines that may have to speak for them. V8 cannot break at `size: 2,`, which goes by the line that it is
/// set in under. A function's first line may break only for a default value, and then goes by its body.
pub fn lines_to_check(text: &str, lines: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
    let parents = Parents::of(text);
    let outer: BTreeSet<u32> = lines.into_iter().flat_map(|line| parents.lineage(line)).collect();
    outer.iter().flat_map(|line| parents.descendants(*line).take(FIRST_OF_A_BODY).chain([*line])).collect()
}

impl Reached {
    /// `checkpoints` has each one's line in `text`, and whether it was reached.
    pub(super) fn of(text: &str, checkpoints: impl IntoIterator<Item = (u32, bool)>) -> Self {
        let (parents, mut lines) = (Parents::of(text), BTreeMap::new());
        for (line, was_reached) in checkpoints {
            lines.entry(line).or_insert(false);
            if was_reached {
                lines.extend(parents.lineage(line).map(|line| (line, true)));
            }
        }
        Self { parents, lines }
    }

    /// `None` if no checkpoint speaks for it.
    pub(super) fn at(&self, line: u32) -> Option<bool> {
        self.parents.lineage(line).find_map(|line| self.lines.get(&line).copied())
    }
}
