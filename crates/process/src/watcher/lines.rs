//! One stream's bytes as lines, held until it is clear whether they are part of a stack trace.

use std::time::{Duration, Instant};

use tapline_model::{Level, Millis};

use crate::printed::{self, Printed};

/// A trace is printed at once, so after this long with no byte it is whole.
const QUIET: Duration = Duration::from_millis(20);
const HEADING_WITHIN: Millis = 5;
const MOST_LINE_BYTES: usize = 32 << 10;
/// Of a stream that is never quiet, this many of the latest lines wait for the next ones.
const HELD_LINES: usize = 60;
const MOST_HELD_LINES: usize = 2000;
const LONGEST_HOLD: Millis = 500;

pub(super) struct Lines {
    partial: Vec<u8>,
    lines: Vec<Line>,
    last_heard: Instant,
}

pub(super) struct Line {
    pub text: String,
    pub at: Millis,
    /// As its logger told it.
    pub level: Option<Level>,
    /// It was written together with the line before, or is indented under it.
    pub continues: bool,
}

/// What was printed in one go: lines of text, and any traces among them.
pub(super) struct Message {
    pub at: Millis,
    pub level: Option<Level>,
    pub parts: Vec<Printed>,
}

impl Default for Lines {
    fn default() -> Self {
        Self { partial: Vec::new(), lines: Vec::new(), last_heard: Instant::now() }
    }
}

/// As it reads on a terminal: with no colours, and of a line that was drawn over, the last state.
pub(super) fn plain(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    let last = text.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    anstream::adapter::strip_str(last).to_string().trim_end().to_owned()
}

impl Lines {
    /// The lines that these bytes complete.
    pub(super) fn split(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.last_heard = Instant::now();
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = piece.strip_suffix(b"\n").unwrap_or(piece);
            self.partial.extend(&text[..text.len().min(MOST_LINE_BYTES.saturating_sub(self.partial.len()))]);
            if text.len() < piece.len() {
                if self.partial.len() == MOST_LINE_BYTES {
                    self.partial.extend("…".bytes());
                }
                lines.push(std::mem::take(&mut self.partial));
            }
        }
        lines
    }

    /// A last line with no end, such as a prompt, once nothing more has come for `patience`.
    pub(super) fn take_partial(&mut self, patience: Duration) -> Option<Vec<u8>> {
        (!self.partial.is_empty() && self.last_heard.elapsed() >= patience).then(|| std::mem::take(&mut self.partial))
    }

    pub(super) fn push(&mut self, line: Line) {
        self.lines.push(line);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.partial.is_empty()
    }

    /// The messages that are whole, or with `wholly` all of them.
    pub(super) fn take(&mut self, wholly: bool) -> Vec<Message> {
        let texts: Vec<_> = self.lines.iter().map(|line| line.text.as_str()).collect();
        let is_over = wholly || self.last_heard.elapsed() >= QUIET;
        let (now, total) = (tapline_net::now(), texts.len());
        let (mut messages, mut taken, mut last_start) = (Vec::<Message>::new(), 0, 0);
        for (printed, range) in printed::read(&texts) {
            let Line { at, level, continues, .. } = self.lines[range.start];
            // A logger's line, and then the trace that it was given. A JSON line has both in one.
            let is_heading = |message: &Message| {
                let is_alarm = matches!(&message.parts[..], [line] if !line.thrown && line.level == Some(Level::Error));
                is_alarm && printed.thrown && !texts[range.start].starts_with('{') && at - message.at <= HEADING_WITHIN
            };
            let has_heading = messages.last().is_some_and(is_heading);
            let may_grow = range.end + HELD_LINES > total && range.len() < MOST_HELD_LINES && now - at < LONGEST_HOLD;
            if may_grow && !is_over {
                if has_heading {
                    messages.pop();
                    taken = last_start;
                }
                break;
            }
            taken = range.end;
            match messages.last_mut().filter(|_| continues || has_heading) {
                Some(message) => message.parts.push(printed),
                None => {
                    last_start = range.start;
                    messages.push(Message { at, level, parts: vec![printed] });
                }
            }
        }
        self.lines.drain(..taken);
        messages
    }
}
