//! A program's output as console entries: what `exec` copied, and what a preload told with its request.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use tapline_model::{ConsoleEntry, Entry, Level, LogOrigin, Millis, ProcessName};

use super::budget::Reports;
use super::lines::{Line, Lines, Message, plain};
use super::tree::Tree;
use crate::places::Places;
use crate::printed::{Printed, is_access_log};
use crate::{Report, Tie};

/// Python holds its output back while it goes to a pipe, so a line may be copied long after it was told.
const MOST_CLAIMS: usize = 20_000;
/// How long after an exception's record its printed stack is known for the same.
const SAME_WITHIN: Duration = Duration::from_secs(5);
const MOST_TOLD: usize = 200;
/// PHP prints an error on both streams.
const ECHO_MS: Millis = 100;
const PROMPT_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Stream {
    Copied(usize),
    Told { pid: u32, request: Option<String>, is_printed: bool },
}

/// An exception that a record has told.
struct Told {
    when: Instant,
    name: String,
    /// Its first line.
    message: String,
    line: Option<u32>,
}

impl Told {
    /// A preload calls none of the app's code, so a class that words its own message prints another than was told.
    fn is_printed_as(&self, trace: &Printed) -> bool {
        let printed = trace.text.strip_prefix(&format!("{}: ", self.name)).filter(|printed| !printed.is_empty());
        let has_message = (!self.message.is_empty() && trace.text.contains(&self.message))
            || printed.is_some_and(|printed| self.message.starts_with(printed));
        let is_there = self.line.is_some() && self.line == trace.stack.first().map(|frame| frame.line);
        self.when.elapsed() < SAME_WITHIN
            && (has_message || (trace.text.contains(&self.name) && (is_there || self.message.is_empty())))
    }
}

#[derive(Default)]
pub(super) struct Output {
    streams: HashMap<Stream, Lines>,
    /// The lines that a preload has told and that have not been copied yet: how many of each, and in order.
    claims: HashMap<String, usize>,
    claimed: VecDeque<String>,
    told: VecDeque<Told>,
    last_trace: Option<(Stream, Millis, String)>,
}

impl Output {
    pub(super) fn copied(&mut self, stream: usize, bytes: &[u8], at: Millis, reports: &mut Reports) {
        let lines = self.streams.entry(Stream::Copied(stream)).or_default().split(bytes);
        for line in lines.iter().filter(|line| reports.may_read(line)) {
            self.add(Stream::Copied(stream), plain(line), at, None, false);
        }
    }

    pub(super) fn told(&mut self, stream: Stream, text: &str, at: Millis, level: Option<Level>) {
        let lines = self.streams.entry(stream.clone()).or_default().split(text.as_bytes());
        for (index, line) in lines.iter().enumerate() {
            self.add(stream.clone(), plain(line), at, level, index > 0);
        }
    }

    /// An exception has been told by its record, and may yet be printed.
    pub(super) fn expect_trace(&mut self, name: &str, message: &str, line: Option<u32>) {
        let message = plain(message.trim().lines().next().unwrap_or_default().as_bytes());
        self.told.push_back(Told { when: Instant::now(), name: name.to_owned(), message, line });
        if self.told.len() > MOST_TOLD {
            self.told.pop_front();
        }
    }

    fn add(&mut self, stream: Stream, text: String, at: Millis, level: Option<Level>, is_later_line: bool) {
        match stream {
            _ if text.is_empty() => {}
            Stream::Told { is_printed: true, .. } => self.claim(&text),
            Stream::Copied(_) if self.take_claim(&text) => return,
            _ => {}
        }
        let continues = is_later_line || text.starts_with("  ") || text.starts_with('\t');
        self.streams.entry(stream).or_default().push(Line { text, at, level, continues });
    }

    fn claim(&mut self, line: &str) {
        *self.claims.entry(line.to_owned()).or_default() += 1;
        self.claimed.push_back(line.to_owned());
        if self.claimed.len() > MOST_CLAIMS {
            // Half are forgotten at a time, and the counts of the rest cannot exceed what the list still has.
            self.claimed.drain(..MOST_CLAIMS / 2);
            let mut kept = HashMap::<String, usize>::new();
            for line in &self.claimed {
                let (count, open) = (kept.entry(line.clone()).or_default(), self.claims.get(line).copied());
                *count = (*count + 1).min(open.unwrap_or(0));
            }
            self.claims = kept;
        }
    }

    /// A runner of several programs puts a name before each line, as in `[api] ready` and `api | ready`.
    fn take_claim(&mut self, line: &str) -> bool {
        let after_name = line.match_indices(' ').take(4).map(|(at, _)| (&line[..at], &line[at + 1..]));
        let bare = after_name.filter(|(name, _)| name.ends_with([']', '|', ':'])).map(|(_, rest)| rest);
        for candidate in [line].into_iter().chain(bare) {
            if let Some(count) = self.claims.get_mut(candidate).filter(|count| **count > 0) {
                *count -= 1;
                return true;
            }
        }
        false
    }

    pub(super) fn flush(&mut self, wholly: bool, places: &Places, tree: &mut Tree, reports: &mut Reports) {
        let mut messages = Vec::new();
        let streams: Vec<_> = self.streams.keys().cloned().collect();
        // A preload's lines claim the copied ones, so they come first.
        let (copied, told): (Vec<_>, Vec<_>) = streams.into_iter().partition(|it| matches!(it, Stream::Copied(_)));
        for stream in told.into_iter().chain(copied) {
            let patience = if wholly { Duration::ZERO } else { PROMPT_AFTER };
            if let Some(partial) = self.streams.get_mut(&stream).and_then(|lines| lines.take_partial(patience)) {
                self.add(stream.clone(), plain(&partial), tapline_net::now(), None, false);
            }
            let taken = self.streams.get_mut(&stream).map(|lines| lines.take(wholly)).unwrap_or_default();
            messages.extend(taken.into_iter().map(|message| (stream.clone(), message)));
        }
        self.streams.retain(|_, lines| !lines.is_empty());
        messages.sort_by_key(|(_, message)| message.at);
        for (stream, message) in messages {
            let (process, tie) = match &stream {
                Stream::Copied(_) => (tree.root_name(), Tie::Time),
                Stream::Told { pid, request, .. } => (tree.name(*pid), request.clone().map_or(Tie::None, Tie::Request)),
            };
            let at = message.at;
            for mut printed in self.entries(&stream, message) {
                if printed.uncaught {
                    tree.note_uncaught(None);
                }
                let tie = printed.trace.take().filter(|_| tie == Tie::Time).map_or_else(|| tie.clone(), Tie::Trace);
                reports.push(Report::Entry { at, tie, entry: Entry::Console(entry(printed, &process, places)) });
            }
        }
    }

    /// The message's traces that are news, and the rest of it as one entry.
    fn entries(&mut self, stream: &Stream, Message { at, level, parts }: Message) -> Vec<Printed> {
        let (mut traces, lines): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.thrown);
        let has_trace = !traces.is_empty();
        traces.retain(|trace| !self.is_told(stream, trace, at));
        for trace in &mut traces {
            trace.level = level.filter(|level| *level >= Level::Warn).or(trace.level);
        }
        let text = lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
        let Some(first) = lines.into_iter().find(|line| !line.text.is_empty()) else { return traces };
        // `console.log` tells nothing of how serious a line is, and the line itself may.
        let level = level.filter(|level| *level != Level::Info).or(first.level).or(level);
        // What a logger puts before a trace is no second error.
        let level = if has_trace { level.min(Some(Level::Info)) } else { level };
        let is_heading = has_trace && traces.is_empty();
        traces.insert(0, Printed { text: text.trim_matches('\n').to_owned(), level, is_heading, ..first });
        traces
    }

    fn is_told(&mut self, stream: &Stream, trace: &Printed, at: Millis) -> bool {
        let is_echo = |(other, when, text): &(Stream, Millis, String)| {
            let are_copied = matches!((other, stream), (Stream::Copied(_), Stream::Copied(_)));
            are_copied && other != stream && (at - when).abs() < ECHO_MS && *text == trace.text
        };
        let was_printed =
            self.last_trace.replace((stream.clone(), at, trace.text.clone())).as_ref().is_some_and(is_echo);
        was_printed || self.told.iter().any(|told| told.is_printed_as(trace))
    }
}

fn entry(printed: Printed, process: &ProcessName, places: &Places) -> ConsoleEntry {
    let Printed { text, level, mut stack, mut causes, uncaught, thrown, is_heading, .. } = printed;
    places.resolve(&mut stack);
    causes.iter_mut().for_each(|cause| places.resolve(&mut cause.stack));
    ConsoleEntry {
        level: level.unwrap_or(Level::Log),
        origin: match (uncaught, thrown) {
            (true, _) => LogOrigin::Exception,
            (false, true) => LogOrigin::Caught,
            (false, false) => LogOrigin::Output,
        },
        about_request: is_heading || (!thrown && is_access_log(&text)),
        text,
        stack,
        causes,
        process: Some(process.clone()),
        ..ConsoleEntry::default()
    }
}
