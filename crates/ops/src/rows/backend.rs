//! What backends did in a stretch, cut down to what a reply shows under each request: errors, warnings, writes,
//! failures and probes. Reads and other output are counted.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::count;
use tapline_model::{
    ConsoleEntry, Entry, Event, Level, LogOrigin, Millis, ProcessChange, ProcessEvent, RequestId, Seq, Statement,
    StatementKind, is_default,
};

use super::{LogRow, ProbeRow, StatementRow, describe_process};
use crate::text::Text;

const MOST_ERRORS: usize = 6;
const MOST_WARNINGS: usize = 4;
const LAST_WORDS: usize = 2;
const MOST_STATEMENTS: usize = 10;
/// For one request, and for one probe.
const MOST_WRITES: usize = 5;
const MOST_HITS: usize = 5;
const MOST_PROCESS_EVENTS: usize = 6;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Counted {
    request: RequestId,
    #[serde(skip_serializing_if = "is_default")]
    reads: usize,
    /// Those that have no row.
    #[serde(skip_serializing_if = "is_default")]
    writes: usize,
    /// Statements past the limit, of either kind.
    #[serde(skip_serializing_if = "is_default")]
    statements: usize,
    #[serde(skip_serializing_if = "is_default")]
    lines: usize,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Backend {
    /// Errors and warnings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<LogRow>,
    /// Errors and warnings that have no row.
    #[serde(skip_serializing_if = "is_default")]
    pub more_logs: usize,
    /// Writes and failures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    statements: Vec<StatementRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    probes: Vec<ProbeRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counted: Vec<Counted>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    processes: Vec<ProcessEvent>,
    /// For each row of `logs`, `statements` and `probes`, in the order in which they happened: which of those it is in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    order: Vec<List>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum List {
    Logs,
    Statements,
    Probes,
}

/// One line under a request, with those that belong under it in turn.
pub(crate) struct Item {
    pub at: Millis,
    /// It decides among those of one millisecond.
    pub turn: usize,
    pub is_problem: bool,
    pub text: String,
    pub details: Vec<String>,
}

impl Item {
    pub(crate) fn rank(&self) -> (Millis, usize) {
        (self.at, self.turn)
    }
}

impl Backend {
    pub(crate) fn of(events: &[Event]) -> Self {
        let mut backend = Self::default();
        let thrown: Vec<_> = events.iter().filter(|event| event.console().is_some_and(is_thrown)).collect();
        let clues = last_words(events);
        // The row that a statement of each shape is folded into.
        let mut shapes = HashMap::new();
        for event in events {
            let mut beside =
                thrown.iter().filter(|other| other.cause == event.cause).filter_map(|other| other.console());
            match &event.entry {
                Entry::Console(entry) if entry.process.is_some() => {
                    let is_told = if is_thrown(entry) {
                        // It was logged as a warning, and then failed its request.
                        beside.any(|thrown| thrown.level > entry.level && thrown.text == entry.text)
                    } else {
                        beside.any(|thrown| repeats(&entry.text, &thrown.text))
                    };
                    backend.take_log(event, entry, is_told, clues.contains(&event.seq));
                }
                Entry::Statement(statement) => {
                    let error = statement.error.as_deref().and_then(|error| error.lines().next());
                    let mut errors = beside.filter(|thrown| thrown.level == Level::Error);
                    let is_told = error.is_some_and(|error| errors.any(|thrown| thrown.text.contains(error)));
                    backend.take_statement(event, statement, is_told, &mut shapes);
                }
                Entry::Probe(hit) => backend.take_hit(ProbeRow::of(event, hit)),
                Entry::Process(news) => backend.take_process(news),
                _ => {}
            }
        }
        backend
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.logs.is_empty()
            && self.statements.is_empty()
            && self.probes.is_empty()
            && self.counted.is_empty()
            && self.processes.is_empty()
    }

    fn counted_for(&mut self, event: &Event) -> Option<&mut Counted> {
        let request = event.parent()?;
        if self.counted.iter().all(|counted| counted.request != request) {
            self.counted.push(Counted { request, ..Counted::default() });
        }
        self.counted.iter_mut().find(|counted| counted.request == request)
    }

    fn take_log(&mut self, event: &Event, entry: &ConsoleEntry, is_told: bool, is_clue: bool) {
        if entry.about_request || (entry.origin == LogOrigin::Span && entry.level < Level::Warn) {
            return;
        }
        if (entry.level < Level::Warn && !is_clue) || is_told {
            if let Some(counted) = self.counted_for(event) {
                counted.lines += 1;
            }
            return;
        }
        let row = LogRow::of(event, entry);
        let room = if row.level == Level::Error { MOST_ERRORS } else { MOST_WARNINGS };
        if let Some(same) = self.logs.iter_mut().find(|kept| kept.is_like(&row)) {
            same.repeats += 1;
        } else if self.logs.iter().filter(|kept| kept.level == row.level).count() < room {
            self.logs.push(row);
            self.order.push(List::Logs);
        } else {
            self.more_logs += 1;
        }
    }

    fn take_statement(
        &mut self,
        event: &Event,
        statement: &Statement,
        is_told: bool,
        shapes: &mut HashMap<(Option<RequestId>, String, bool), usize>,
    ) {
        let (kind, has_failed) = (statement.kind(), statement.error.is_some());
        let mut is_shown = false;
        if has_failed || kind == StatementKind::Write {
            let shape = (event.parent(), statement.shape(), has_failed);
            let beside = self.statements.iter().filter(|row| row.under.parent() == event.parent()).count();
            let has_room = self.statements.len() < MOST_STATEMENTS && beside < MOST_WRITES;
            is_shown = true;
            if let Some(index) = shapes.get(&shape) {
                self.statements[*index].repeats += 1;
            } else if has_room || (has_failed && self.statements.len() < 2 * MOST_STATEMENTS) {
                shapes.insert(shape, self.statements.len());
                self.order.push(List::Statements);
                let row = StatementRow::of(event, statement);
                self.statements
                    .push(StatementRow { error: if is_told { Some(String::new()) } else { row.error.clone() }, ..row });
            } else {
                is_shown = false;
            }
        }
        if (!is_shown && statement.count() > 0 || statement.more > 0)
            && let Some(counted) = self.counted_for(event)
        {
            counted.statements += statement.more as usize;
            counted.reads += usize::from(!is_shown && kind == StatementKind::Read);
            counted.writes += usize::from(!is_shown && kind == StatementKind::Write);
        }
    }

    fn take_hit(&mut self, row: ProbeRow) {
        let hits = self.probes.iter().filter(|kept| kept.probe == row.probe).count();
        match self.probes.iter_mut().rfind(|kept| kept.probe == row.probe) {
            Some(last) if (last.under, &last.values) == (row.under, &row.values) => {
                last.repeats += 1;
                last.more += row.more;
            }
            Some(last) if hits >= MOST_HITS || row.values.is_empty() && row.more > 0 => {
                last.more += row.more + u64::from(!row.values.is_empty())
            }
            _ => {
                self.probes.push(row);
                self.order.push(List::Probes);
            }
        }
    }

    /// A restart says that the old process has ended.
    fn take_process(&mut self, news: &ProcessEvent) {
        if news.change == ProcessChange::Restarted {
            self.processes.retain(|earlier| earlier.is_crash() || !matches!(earlier.change, ProcessChange::Exited(_)));
        }
        if self.processes.len() < MOST_PROCESS_EVENTS {
            self.processes.push(news.clone());
        }
    }

    /// More than counts.
    pub(crate) fn has_rows_under(&self, request: RequestId) -> bool {
        let logs = self.logs.iter().map(|row| row.under);
        let mut rows =
            logs.chain(self.statements.iter().map(|row| row.under)).chain(self.probes.iter().map(|row| row.under));
        rows.any(|under| under.parent() == Some(request))
    }

    pub(crate) fn has_exception_under(&self, request: RequestId) -> bool {
        self.logs.iter().any(|row| row.under.parent() == Some(request) && row.is_thrown())
    }

    /// For each row of that list, its place among the rows of all three.
    fn turns(&self, list: List) -> impl Iterator<Item = usize> {
        let known = self.order.iter().enumerate().filter(move |(_, other)| **other == list);
        known.map(|(turn, _)| turn).chain(std::iter::repeat(0))
    }

    pub(crate) fn items_under(&self, request: RequestId, has_failed: bool) -> Vec<Item> {
        let is_under = |under: super::Under| under.parent() == Some(request);
        let mut items = Vec::new();
        for (row, turn) in
            self.statements.iter().zip(self.turns(List::Statements)).filter(|(row, _)| is_under(row.under))
        {
            let text = format!("{}{}", row.under.lead(), row.words(false));
            // Trying to insert is the usual way to learn that a row is there already.
            let is_conflict =
                |error: &String| ["unique", "duplicate"].iter().any(|word| error.to_lowercase().contains(word));
            let is_problem = row.error.as_ref().is_some_and(|error| has_failed || !is_conflict(error));
            items.push(Item { at: row.at, turn, is_problem, text, details: Vec::new() });
        }
        let counted = self.counted.iter().find(|counted| counted.request == request).map(Counted::words);
        let mut counted =
            counted.map(|text| Item { at: Millis::MAX, turn: 0, is_problem: false, text, details: Vec::new() });
        if let Some(last) = items.last_mut().filter(|last| !last.is_problem)
            && let Some(counted) = counted.take()
        {
            last.text += &format!("; {}", counted.text);
        }
        for (row, turn) in self.probes.iter().zip(self.turns(List::Probes)).filter(|(row, _)| is_under(row.under)) {
            items.push(Item { at: row.at, turn, is_problem: false, text: row.words(), details: Vec::new() });
        }
        for (row, turn) in self.logs.iter().zip(self.turns(List::Logs)).filter(|(row, _)| is_under(row.under)) {
            let text = format!("{}{}", row.under.lead(), row.words(""));
            items.push(Item { at: row.at, turn, is_problem: row.level == Level::Error, text, details: row.details() });
        }
        items.extend(counted);
        items
    }

    /// What stands under no row of the reply.
    pub(crate) fn render_rest(&self, out: &mut Text, is_shown: impl Fn(RequestId) -> bool) {
        let is_loose = |under: super::Under| !under.parent().is_some_and(&is_shown);
        for row in self.statements.iter().filter(|row| is_loose(row.under)) {
            say!(out, "{}{}{}", if row.error.is_some() { "! " } else { "" }, row.words(false), row.under.link());
        }
        for row in self.probes.iter().filter(|row| is_loose(row.under)) {
            say!(out, "{}{}", row.words(), row.under.link());
        }
        for row in self.logs.iter().filter(|row| is_loose(row.under)) {
            out.line(row.line(""));
            row.render_details(out);
        }
        self.processes.iter().for_each(|news| out.line(describe_process(news)));
    }
}

impl Counted {
    fn words(&self) -> String {
        let counts = [
            (self.writes, "more write"),
            (self.reads, "read"),
            (self.statements, "more statement"),
            (self.lines, "log line"),
        ];
        counts.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)).collect::<Vec<_>>().join(", ")
    }
}

/// For each server error that no error entry explains, the last lines that were printed for it. Go's `log`, for one, has
/// no levels.
fn last_words(events: &[Event]) -> Vec<Seq> {
    let mut clues = Vec::new();
    for failed in
        events.iter().filter_map(Event::exchange).filter(|exchange| exchange.status() >= Some(500)).take(MOST_ERRORS)
    {
        let under = events.iter().filter(|event| event.parent() == Some(failed.id));
        let lines = under.filter_map(|event| Some((event.seq, event.console().filter(|entry| !entry.about_request)?)));
        if lines.clone().all(|(_, entry)| entry.level < Level::Error) {
            clues.extend(
                lines.rev().filter(|(_, entry)| entry.origin != LogOrigin::Span).take(LAST_WORDS).map(|(seq, _)| seq),
            );
        }
    }
    clues
}

fn is_thrown(entry: &ConsoleEntry) -> bool {
    entry.process.is_some() && matches!(entry.origin, LogOrigin::Caught | LogOrigin::Exception)
}

/// A log line that quotes an exception's message.
fn repeats(line: &str, thrown: &str) -> bool {
    let first = thrown.lines().next().unwrap_or_default();
    let message = first.split_once(": ").map_or(first, |(_, message)| message);
    message.len() > 3 && line.contains(message)
}

#[cfg(test)]
mod tests {
    use tapline_model::{EventCause, EventId};

    use super::*;

    #[test]
    fn rows_of_one_millisecond_keep_their_order() {
        let request: RequestId = "r1".parse().unwrap();
        let write = |text: &str| Entry::Statement(Box::new(Statement { text: text.into(), ..Statement::default() }));
        let entries = [write("DELETE FROM a"), Entry::Probe(Box::default()), write("DELETE FROM b")];
        let under_it = |(entry, seq)| Event {
            cause: Some(EventCause::Trace(EventId::Request(request))),
            ..Event::new(seq, 5, None, entry)
        };
        let events: Vec<_> = entries.into_iter().zip(1..).map(under_it).collect();
        let mut items = Backend::of(&events).items_under(request, false);
        items.sort_by_key(Item::rank);
        assert_eq!(items.iter().map(|item| item.text.contains("DELETE")).collect::<Vec<_>>(), [true, false, true]);
    }
}
