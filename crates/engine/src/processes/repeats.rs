//! One fact is one entry, however many ways a process told it: printed, by its preload, in a span and in a log record.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};

use tapline_model::{ConsoleEntry, Entry, Event, EventCause, LogOrigin, Millis};
use tapline_process::Tie;

const KEPT: usize = 256;
const SAME_WITHIN: Millis = 2000;

/// The latest entries, each with the ways by which it has been told. Each way has its own kind of tie.
#[derive(Default)]
pub(super) struct Repeats(VecDeque<(Event, Vec<Discriminant<Tie>>)>);

impl Repeats {
    pub(super) fn keep(&mut self, event: Event, tie: &Tie) {
        if event.console().is_some() {
            self.0.push_back((event, vec![discriminant(tie)]));
        }
        if self.0.len() > KEPT {
            self.0.pop_front();
        }
    }

    /// The earlier event with what `new` adds to it, if they tell the same.
    pub(super) fn merge(&mut self, new: &Event, tie: &Tie) -> Option<Event> {
        let entry = new.console().filter(|entry| is_thrown(entry) || matches!(tie, Tie::Trace(_)))?;
        let traced = |event: &Event| event.cause.and_then(EventCause::traced_request);
        let (old, ways) = self.0.iter_mut().rev().find(|(old, ways)| {
            let is_new_way = !ways.contains(&discriminant(tie));
            let may_be = match (traced(old), traced(new)) {
                (Some(one), Some(other)) => one == other && (is_new_way || is_thrown(entry)),
                _ => is_new_way,
            };
            may_be
                && (old.at - new.at).abs() < SAME_WITHIN
                && old.console().is_some_and(|old| tell_the_same(old, entry))
        })?;
        ways.push(discriminant(tie));
        if traced(old).is_none() && new.cause.is_some() {
            (old.cause, old.tab) = (new.cause, new.tab);
        }
        if let Entry::Console(kept) = &mut old.entry {
            let worth = |entry: &ConsoleEntry| {
                (entry.stack.iter().any(|frame| !frame.variables.is_empty()), !entry.stack.is_empty())
            };
            let level = kept.level.max(entry.level);
            if worth(entry) > worth(kept) {
                *kept = ConsoleEntry { id: kept.id, ..entry.clone() };
            }
            kept.level = level;
        }
        Some(old.clone())
    }
}

fn is_thrown(entry: &ConsoleEntry) -> bool {
    matches!(entry.origin, LogOrigin::Caught | LogOrigin::Exception)
}

fn tell_the_same(old: &ConsoleEntry, new: &ConsoleEntry) -> bool {
    // One way may give a class with its package, or with a code in its place.
    let message = |entry: &ConsoleEntry| {
        let first = entry.text.lines().next().unwrap_or_default();
        first.split_once(": ").map_or(first, |(_, message)| message).to_owned()
    };
    let place = |entry: &ConsoleEntry| tapline_sources::main_frame(&entry.stack).map(|frame| frame.line);
    match (is_thrown(old), is_thrown(new)) {
        (true, true) => {
            let is_there = place(old).zip(place(new)).is_none_or(|(one, other)| one == other);
            is_there && (old.text.contains(&message(new)) || new.text.contains(&message(old)))
        }
        (false, false) => new.origin == LogOrigin::Output && !new.text.is_empty() && old.text.contains(&new.text),
        _ => false,
    }
}
