//! A reply's text, and keeping it to a size that a model can afford.

use std::fmt::{Display, Write};

use serde_json::Value;
use tapline_engine::Front;
use tapline_model::text::inline;
use tapline_model::{Call, Error, Millis, name_of};

pub(crate) const MOST_BYTES: usize = 8192;
pub(crate) const MOST_LINES: usize = 250;
/// Room for the line that says what was left out.
const REMARK_BYTES: usize = 300;

/// Adds one line to a [`Text`].
macro_rules! say {
    ($out:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $out.line(line)
    }};
}

pub(crate) struct Text<'a> {
    front: &'a Front,
    written: String,
}

impl<'a> Text<'a> {
    pub(crate) fn new(front: &'a Front) -> Self {
        Self { front, written: String::new() }
    }

    pub(crate) fn line(&mut self, line: impl Display) {
        writeln!(self.written, "{line}").expect("a String takes any write");
    }

    /// Other people's text over several lines, set in so that none of them can pose as ours.
    pub(crate) fn block(&mut self, text: &str) {
        text.lines().for_each(|line| say!(self, "  {}", inline(&line.replace('\t', "  "), usize::MAX)));
    }

    pub(crate) fn error(&mut self, error: &Error) {
        let (first, rest) = error.message.split_once('\n').unwrap_or((&error.message, ""));
        say!(self, "! {}: {}", name_of(&error.code), inline(first, usize::MAX));
        self.block(rest);
        error.hint.iter().for_each(|hint| self.line(hint));
    }

    /// A call, as this client would make it.
    pub(crate) fn call(&self, tool: &str, args: Value) -> String {
        crate::spell(self.front, &Call { tool: tool.to_owned(), args })
    }

    pub(crate) fn front(&self) -> &'a Front {
        self.front
    }

    pub(crate) fn finish(mut self) -> String {
        self.written.truncate(self.written.trim_end().len());
        self.written
    }
}

/// The start and the end of a text that is too long to send whole, in `bytes`. A failure's evidence is at the end.
pub(crate) fn ends(text: &str, bytes: usize, lines: usize) -> Option<(&str, &str)> {
    if text.len() <= bytes && text.lines().count() <= lines {
        return None;
    }
    let (bytes, lines) = (bytes.saturating_sub(REMARK_BYTES), lines.saturating_sub(2));
    let breaks = || text.match_indices('\n').map(|(at, _)| at);
    let tail =
        breaks().rev().take(lines / 3).take_while(|at| text.len() - at <= bytes / 3).last().unwrap_or(text.len());
    let (bytes, lines) = (bytes - (text.len() - tail), lines - text[tail..].matches('\n').count());
    let head = match breaks().chain([text.len()]).take(lines).find(|at| *at > bytes) {
        Some(_) => {
            let cut = text.floor_char_boundary(bytes);
            // One long line, such as a script's result, is worth showing in part.
            text[..cut].rfind('\n').filter(|at| *at > bytes / 2).unwrap_or(cut)
        }
        None => breaks().take(lines).last().unwrap_or(0),
    };
    Some((&text[..head], text[tail..].trim_start_matches('\n')))
}

/// `3 min ago`; nothing for the last minute.
pub(crate) fn ago(at: Millis, now: Millis) -> Option<String> {
    Some(match (now - at) / 60_000 {
        ..1 => return None,
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes => format!("{} h ago", minutes / 60),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_whole_lines_from_both_ends() {
        let text = (1..=1000).map(|n| format!("line {n}")).collect::<Vec<_>>().join("\n");
        let (head, tail) = ends(&text, MOST_BYTES, MOST_LINES).unwrap();
        assert!(head.ends_with("line 166") && tail.starts_with("line 919"), "{head} {tail}");
        assert_eq!(ends(head, MOST_BYTES, MOST_LINES), None);
    }

    #[test]
    fn one_long_line_is_cut_at_a_character() {
        let text = "日".repeat(9000);
        assert_eq!(ends(&text, 1000, 10), Some((&text[..699], "")));
    }
}
