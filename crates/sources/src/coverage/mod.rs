//! Which lines of a file ran.
//!
//! V8 counts by ranges of the script that it runs. `flow` infers from those counts and from `checkpoints` how far each run
//! got, and `script` turns that into marks at places of the original files.
//! Python tells of lines. A file's text says which of its lines are code at all, also if nothing ever loaded it.

mod checkpoints;
mod counts;
mod flow;
mod javascript;
mod parse;
mod python;
mod script;
mod statements;
mod stretches;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub use self::checkpoints::{CheckedLines, Checkpoint, lines_to_check};
pub use self::counts::{Function, Range};
pub use self::script::ScriptRuns;
use self::statements::Statements;

/// The column that stands for a function within a line of Python, which tells of no columns.
const INLINE_FUNCTION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// With TypeScript, and the components of Vue and Svelte.
    JavaScript,
    Python,
}

/// What is known of one file, from any number of scripts and runs.
#[derive(Clone, Debug, Default)]
pub struct FileRuns {
    /// By line and column.
    marks: BTreeMap<(u32, u32), Mark>,
    /// More of it ran than loading it takes.
    pub was_called: bool,
}

/// The greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    /// In a function that nothing called.
    Uncalled,
    /// In a branch that was not taken.
    Skipped,
    /// Nothing shows whether it ran.
    Doubtful,
    /// The same, for a time when it had no checkpoints.
    Unchecked,
    Ran,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineState {
    Ran,
    /// It has a branch that was not taken.
    Partly,
    /// It ran, but for a function on it that nothing called.
    HasUncalled,
    /// Nothing shows whether it ran: an exception may have cut it off, or it is in a branch that V8 does not count.
    Doubtful,
    /// The same, where a server came to it before it had checkpoints.
    Unchecked,
    NotRun,
}

impl Language {
    pub fn of(file: &str) -> Option<Self> {
        match file.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" => Some(Self::JavaScript),
            "py" => Some(Self::Python),
            _ => None,
        }
    }
}

impl FileRuns {
    pub fn of_lines(lines: impl IntoIterator<Item = u32>, was_called: bool) -> Self {
        Self { marks: lines.into_iter().map(|line| ((line, 0), Mark::Ran)).collect(), was_called }
    }

    /// Python's: on these lines a `lambda` or a one-line `def` was called.
    pub fn with_inline_calls(mut self, lines: impl IntoIterator<Item = u32>) -> Self {
        for line in lines {
            self.mark((line, INLINE_FUNCTION), Mark::Ran);
        }
        self
    }

    /// Python's: it would have told of these lines if they had run.
    pub fn with_compiled(mut self, lines: impl IntoIterator<Item = u32>) -> Self {
        for line in lines {
            self.mark((line, 0), Mark::Skipped);
        }
        self
    }

    pub fn merge(&mut self, other: &Self) {
        for (place, mark) in &other.marks {
            self.mark(*place, *mark);
        }
        self.was_called |= other.was_called;
    }

    fn mark(&mut self, place: (u32, u32), mark: Mark) {
        let known = self.marks.entry(place).or_insert(mark);
        *known = mark.max(*known);
    }

    fn marks_in(&self, first_line: u32, last_line: u32) -> impl DoubleEndedIterator<Item = Mark> + Clone {
        self.marks.range((first_line, 0)..=(last_line, u32::MAX)).map(|(_, mark)| *mark)
    }

    /// For each line of `text` that is code. Comments, types and lone brackets have none.
    pub fn lines(&self, language: Language, text: &str) -> BTreeMap<u32, LineState> {
        let text = text.trim_start_matches('\u{feff}');
        match language {
            Language::JavaScript => self.javascript_lines(text),
            Language::Python => self.python_lines(text),
        }
    }

    fn python_lines(&self, text: &str) -> BTreeMap<u32, LineState> {
        let (mut states, texts) = (BTreeMap::new(), text.lines().collect::<Vec<_>>());
        let text_of = |line: u32| texts.get(line as usize - 1).copied().unwrap_or_default();
        for statement in python::statements(text) {
            let (first, last) = statement.extent();
            let has_uncalled = python::has_inline_function(&statement.code)
                && !(first..=last).any(|line| self.marks.contains_key(&(line, INLINE_FUNCTION)));
            for &line in &statement.lines {
                let state = match self.python_state(line, &statement) {
                    LineState::Ran if has_uncalled && python::has_inline_function(text_of(line)) => {
                        LineState::HasUncalled
                    }
                    state => state,
                };
                states.insert(line, state);
            }
        }
        states
    }

    fn python_state(&self, line: u32, statement: &python::Statement) -> LineState {
        let (first, last) = statement.extent();
        // Python comes to the line of `return {` only after those inside the braces.
        let own = self.marks_in(line, if line == first { last } else { line }).max();
        if let Some(mark) = own {
            return LineState::of(mark, mark);
        }
        // Constants have been moved to an earlier line. They ran with it, unless it branches or threw before them.
        let Some((&(host, _), Mark::Ran)) = self.marks.range((first, 0)..(line, 0)).next_back() else {
            return self.marks_in(first, last).min().map_or(LineState::NotRun, |mark| LineState::of(mark, mark));
        };
        let went_on = self.marks_in(line, last).next().is_none_or(|mark| mark == Mark::Ran);
        if went_on && !statement.may_skip_end_of(host) { LineState::Ran } else { LineState::Doubtful }
    }

    fn javascript_lines(&self, text: &str) -> BTreeMap<u32, LineState> {
        let code_lines = javascript::code_lines(text);
        if self.marks.is_empty() {
            return code_lines.iter().map(|line| (line.number, LineState::NotRun)).collect();
        }
        let Statements { working, signatures } = Statements::of(text);
        let (dropped, signatures) = (self.absent_lines(working), self.absent_lines(signatures));
        let (mut states, texts) = (BTreeMap::new(), text.lines().collect::<Vec<_>>());
        for block in code_lines.chunk_by(|_, next| !next.is_outermost) {
            // A bundler drops a function or a class that nothing uses, and a compiler an import that only types use.
            let is_absent = self.marks_in(block[0].number, block[block.len() - 1].number).next().is_none();
            let is_unused = is_absent && block[0].is_declaration && !dropped.contains(&block[0].number);
            for line in block.iter().filter(|line| !signatures.contains(&line.number)) {
                let state = match self.state_of(line.number) {
                    _ if is_unused => Some(LineState::NotRun),
                    // It may as well have been moved into another statement, as a constant is.
                    None if dropped.contains(&line.number) => Some(LineState::Doubtful),
                    None if line.is_in_template => self.state_in_template(line.number, &texts),
                    state => state,
                };
                states.extend(state.map(|state| (line.number, state)));
            }
        }
        states
    }

    /// The lines of those statements that no script has.
    fn absent_lines(&self, statements: Vec<RangeInclusive<u32>>) -> BTreeSet<u32> {
        let is_absent = |lines: &RangeInclusive<u32>| self.marks_in(*lines.start(), *lines.end()).next().is_none();
        statements.into_iter().filter(is_absent).flatten().collect()
    }

    /// For text that a compiler has put on one line. It goes by the code before it, unless that is a value, which may throw.
    fn state_in_template(&self, line: u32, texts: &[&str]) -> Option<LineState> {
        let ((earlier, _), mark) = self.marks.range(..(line, 0)).next_back()?;
        let follows_value = texts[*earlier as usize - 1..line as usize - 1].iter().any(|text| text.contains("${"));
        let mark = if follows_value { Mark::Doubtful.min(*mark) } else { *mark };
        Some(LineState::of(mark, mark))
    }

    fn state_of(&self, line: u32) -> Option<LineState> {
        let marks = self.marks_in(line, line);
        Some(LineState::of(marks.clone().min()?, marks.max()?))
    }
}

impl LineState {
    /// From the least and the greatest mark on the line.
    fn of(least: Mark, greatest: Mark) -> Self {
        match (least, greatest) {
            (_, Mark::Uncalled | Mark::Skipped) => Self::NotRun,
            (_, Mark::Doubtful) => Self::Doubtful,
            (Mark::Uncalled, _) => Self::HasUncalled,
            (_, Mark::Unchecked) => Self::Unchecked,
            (Mark::Skipped, _) => Self::Partly,
            _ => Self::Ran,
        }
    }
}
