//! Reading what a program printed: which lines are a stack trace, and how serious the others are.
//!
//! Each format is one function in [`FORMATS`], which is asked whether a trace starts at the first of some lines.

mod frame_lines;
mod go;
mod json;
mod level;
mod php;
mod python;
mod rust;
#[cfg(test)]
mod tests;

use std::ops::Range;

use tapline_model::{Frame, Level, Thrown};

pub(crate) use self::level::is_access_log;

const MOST_FRAMES: usize = 50;

/// A trace, and how many lines it takes.
type Found = Option<(Printed, usize)>;

/// The first that finds one has it.
const FORMATS: [fn(&[&str]) -> Found; 6] =
    [json::read, python::read, go::read, php::read, rust::read, frame_lines::read];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Printed {
    /// For a trace, its type and its message.
    pub text: String,
    /// Absent if nothing in it tells.
    pub level: Option<Level>,
    /// Innermost frame first.
    pub stack: Vec<Frame>,
    pub causes: Vec<Thrown>,
    /// It is an exception, whether it has frames or not.
    pub thrown: bool,
    /// The runtime printed it, because nothing had caught it.
    pub uncaught: bool,
    /// It only led up to a trace that has been told already.
    pub is_heading: bool,
    /// The `traceparent` that a JSON line gives.
    pub trace: Option<String>,
}

impl Printed {
    /// The first is the one that was thrown last.
    fn of_chain(chain: Vec<Thrown>) -> Self {
        let mut chain = chain.into_iter().map(|mut thrown| {
            thrown.stack.truncate(MOST_FRAMES);
            thrown
        });
        let Thrown { text, stack } = chain.next().unwrap_or_default();
        let is_warning = text.split(':').take(2).any(|part| part.ends_with("Warning")) || text.starts_with("Trace");
        let level = Some(if is_warning { Level::Warn } else { Level::Error });
        Self { text, level, stack, causes: chain.collect(), thrown: true, ..Self::default() }
    }
}

/// Every line is in one of them.
pub(crate) fn read(lines: &[&str]) -> Vec<(Printed, Range<usize>)> {
    let (mut all, mut start) = (Vec::new(), 0);
    while let Some(line) = lines.get(start) {
        let plain = || (Printed { text: (*line).to_owned(), level: level::of(line), ..Printed::default() }, 1);
        let (printed, length) = FORMATS.iter().find_map(|read| read(&lines[start..])).unwrap_or_else(plain);
        all.push((printed, start..start + length));
        start += length;
    }
    all
}

/// The first trace in a text, such as a span's `exception.stacktrace`.
pub(crate) fn trace_in(text: &str) -> Option<Printed> {
    let lines: Vec<_> = text.lines().collect();
    let whole = read(&lines).into_iter().map(|(printed, _)| printed).find(|printed| printed.thrown);
    whole.or_else(|| {
        // Go's loggers and SDK give the frames alone.
        let (stack, _) = go::frames(&lines[usize::from(text.starts_with("goroutine "))..]);
        (!stack.is_empty()).then(|| Printed::of_chain(vec![Thrown { text: String::new(), stack }]))
    })
}

fn frame(function: &str, file: &str, line: &str) -> Frame {
    Frame { function: function.to_owned(), url: file.to_owned(), line: line.parse().unwrap_or(0), ..Frame::default() }
}
