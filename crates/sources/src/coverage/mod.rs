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

pub use self::checkpoints::{CheckedLines, Checkpoint, lines_to_check};
pub use self::counts::{Function, Range};
pub use self::script::ScriptRuns;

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
        for python::Statement { code, lines, .. } in python::statements(text) {
            let (first, last) = (lines[0], lines[lines.len() - 1]);
            let has_uncalled = python::has_inline_function(&code)
                && !(first..=last).any(|line| self.marks.contains_key(&(line, INLINE_FUNCTION)));
            for line in lines {
                let state = match self.python_state(line, first, last) {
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

    /// A line that has no code of its own, such as one of constants, goes by those on either side of it in its statement.
    fn python_state(&self, line: u32, first: u32, last: u32) -> LineState {
        // Python comes to the line of `return {` only after those inside the braces.
        if line == first && self.marks_in(first, last).any(|mark| mark == Mark::Ran) {
            return LineState::Ran;
        }
        let (before, after) = (self.marks_in(first, line).next_back(), self.marks_in(line, last).next());
        match (before.or(after), after) {
            (Some(Mark::Ran), Some(Mark::Ran) | None) => LineState::Ran,
            (Some(Mark::Ran), _) => LineState::Doubtful,
            _ => LineState::NotRun,
        }
    }

    fn javascript_lines(&self, text: &str) -> BTreeMap<u32, LineState> {
        let (mut states, texts) = (BTreeMap::new(), text.lines().collect::<Vec<_>>());
        let dropped = self.dropped_lines(text);
        for block in javascript::code_lines(text).chunk_by(|_, next| !next.is_outermost) {
            // A bundler drops a declaration that nothing uses, and a compiler an import that only types use.
            let is_absent = self.marks_in(block[0].number, block[block.len() - 1].number).next().is_none();
            let never_ran = self.marks.is_empty() || (is_absent && block[0].is_declaration);
            for line in block {
                let state = match self.state_of(line.number) {
                    _ if never_ran => Some(LineState::NotRun),
                    None if dropped.contains(&line.number) => Some(LineState::Doubtful),
                    None if line.is_in_template => self.state_in_template(line.number, &texts),
                    state => state,
                };
                states.extend(state.map(|state| (line.number, state)));
            }
        }
        states
    }

    /// Those of the statements that are in no script, in a file that is. A minifier may have moved them into others.
    fn dropped_lines(&self, text: &str) -> BTreeSet<u32> {
        if self.marks.is_empty() {
            return BTreeSet::new();
        }
        let statements = statements::lines_of_each(text).into_iter();
        statements.filter(|lines| self.marks_in(*lines.start(), *lines.end()).next().is_none()).flatten().collect()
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
