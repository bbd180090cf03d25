//! Console calls, uncaught errors, and the browser's own log and issues.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use futures_util::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::text::head;
use tapline_model::{ConsoleEntry, Entry, Event, Level, LogOrigin, Millis, split_origin};
use tapline_sources::{framework, is_in_dependency};

use super::Feed;
use super::preview::{RemoteObject, join};
use super::protocol::{CallFrame, StackTrace};

/// The most characters that are kept of one entry.
const TEXT_LIMIT: usize = 32_000;
/// With this many chores running, the page is logging in a loop, and previews have to do.
const BUSY: usize = 200;
/// The browser keeps every logged object alive until told otherwise.
const RELEASE_EVERY: usize = 1000;
const REJECTIONS_KEPT: usize = 100;

/// The latest unhandled rejections by the browser's id, since the page may yet handle them.
pub(super) type Rejections = VecDeque<(u64, Recorded)>;
/// An entry on the timeline, shared by those who may revise it.
type Recorded = Arc<Mutex<Event>>;

static DESCRIBE: LazyLock<String> = LazyLock::new(|| crate::exported(include_str!("../../js/describe.js")));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ConsoleCalled {
    #[serde(rename = "type")]
    method: String,
    args: Vec<RemoteObject>,
    timestamp: f64,
    stack_trace: StackTrace,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExceptionThrown {
    timestamp: f64,
    exception_details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    exception_id: u64,
    text: String,
    exception: Option<RemoteObject>,
    stack_trace: StackTrace,
    #[serde(flatten)]
    place: CallFrame,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExceptionRevoked {
    exception_id: u64,
}

#[derive(Deserialize)]
pub(super) struct Logged {
    entry: LogEntry,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LogEntry {
    source: String,
    level: String,
    category: String,
    text: String,
    timestamp: f64,
    stack_trace: StackTrace,
    #[serde(flatten)]
    place: CallFrame,
}

#[derive(Deserialize)]
pub(super) struct IssueAdded {
    issue: Issue,
}

#[derive(Deserialize)]
struct Issue {
    code: String,
    details: Value,
}

fn level(name: &str) -> Level {
    match name {
        "debug" | "verbose" => Level::Debug,
        "info" => Level::Info,
        "warning" => Level::Warn,
        "error" | "assert" => Level::Error,
        _ => Level::Log,
    }
}

impl Feed {
    pub(super) fn console_called(self: &Arc<Self>, call: ConsoleCalled) {
        if matches!(call.method.as_str(), "endGroup" | "clear" | "profile" | "profileEnd") {
            return;
        }
        let stack = call.args.iter().find_map(RemoteObject::error_stack);
        let stack = stack.unwrap_or_else(|| call.stack_trace.or(CallFrame::default()));
        let text = if call.method == "assert" { "Assertion failed: ".into() } else { String::new() };
        let entry = ConsoleEntry { level: level(&call.method), text, stack, ..ConsoleEntry::default() };
        self.log(entry, call.timestamp as Millis, &call.args);
        if self.logged.fetch_add(1, Relaxed) % RELEASE_EVERY == RELEASE_EVERY - 1 {
            self.session.send("Runtime.releaseObjectGroup", json!({ "objectGroup": "console" }));
        }
    }

    pub(super) fn exception_thrown(self: &Arc<Self>, thrown: ExceptionThrown) {
        let Details { exception_id, text, exception, stack_trace, place } = thrown.exception_details;
        // The protocol marks a rejection in no other way.
        let origin =
            if text.starts_with("Uncaught (in promise)") { LogOrigin::Rejection } else { LogOrigin::Exception };
        let thrown_at = stack_trace.or(place);
        let mut stack = exception.as_ref().and_then(RemoteObject::error_stack).unwrap_or_else(|| thrown_at.clone());
        // An error's own stack is text, which names no script.
        for frame in &mut stack {
            let same =
                thrown_at.iter().find(|at| (&at.url, at.line, at.column) == (&frame.url, frame.line, frame.column));
            frame.script = same.map(|at| at.script.clone()).unwrap_or_default();
        }
        let text = if exception.is_some() {
            String::new()
        } else {
            text.trim_start_matches("Uncaught ").trim_start_matches("(in promise) ").to_owned()
        };
        let entry = ConsoleEntry { level: Level::Error, origin, text, stack, ..ConsoleEntry::default() };
        let recorded = self.log(entry, thrown.timestamp as Millis, exception.as_slice());
        let mut rejections = self.rejections.lock();
        rejections.extend(recorded.filter(|_| origin == LogOrigin::Rejection).map(|event| (exception_id, event)));
        if rejections.len() > REJECTIONS_KEPT {
            rejections.pop_front();
        }
    }

    /// The page has handled a rejection after all, as when it starts two promises and awaits them in turn.
    pub(super) fn exception_revoked(self: &Arc<Self>, ExceptionRevoked { exception_id }: ExceptionRevoked) {
        if let Some((_, recorded)) = self.rejections.lock().iter().rfind(|(id, _)| *id == exception_id) {
            self.revise_entry(recorded, |entry| entry.level = Level::Debug);
        }
    }

    fn revise_entry(&self, recorded: &Recorded, revise: impl FnOnce(&mut ConsoleEntry)) {
        let mut event = recorded.lock();
        if let Entry::Console(entry) = &mut event.entry {
            revise(entry);
        }
        self.capture.owner.revise(event.clone());
    }

    pub(super) fn browser_logged(self: &Arc<Self>, Logged { entry }: Logged) {
        // A worker's entries come through the worker's own session.
        if entry.source == "worker" {
            return;
        }
        let about_request = entry.source == "network" || entry.category == "cors";
        let mut stack = entry.stack_trace.or(entry.place);
        // The browser asks every site for an icon, and having none is not the page's error.
        if about_request && stack.first().is_some_and(|place| split_origin(&place.url).1 == "/favicon.ico") {
            return;
        }
        let text = match stack.first().filter(|_| entry.source == "network" && entry.text.starts_with("Failed to load"))
        {
            // Its place is the resource itself.
            Some(_) => format!("{} {}", entry.text, stack.remove(0).url),
            None => entry.text,
        };
        let (level, origin) = (level(&entry.level), LogOrigin::Browser);
        let logged = ConsoleEntry { level, origin, text, stack, about_request, ..ConsoleEntry::default() };
        self.log(logged, entry.timestamp as Millis, &[]);
    }

    pub(super) fn issue_added(self: &Arc<Self>, IssueAdded { issue }: IssueAdded) {
        if self.cookie_excluded(&issue.details["cookieIssueDetails"]) {
            return;
        }
        let mut facts = Vec::new();
        gather_facts("", &issue.details, &mut facts);
        let entry = ConsoleEntry {
            level: Level::Info,
            origin: LogOrigin::Issue,
            text: format!("{}: {}", issue.code, facts.join(", ")),
            about_request: issue.code == "CorsIssue",
            ..ConsoleEntry::default()
        };
        self.log(entry, self.capture.owner.now(), &[]);
    }

    /// Records the entry at once, to hold its place, with `arguments` after its text. A chore then fills in nested
    /// objects and original source positions.
    pub(super) fn log(
        self: &Arc<Self>,
        mut entry: ConsoleEntry,
        at: Millis,
        arguments: &[RemoteObject],
    ) -> Option<Recorded> {
        let owner = &self.capture.owner;
        let (prefix, formats) =
            (std::mem::take(&mut entry.text), arguments.first().is_some_and(RemoteObject::is_string));
        let compose =
            move |printed: &[String]| head(&(prefix.clone() + &join(printed, formats)), TEXT_LIMIT).to_owned();
        let mut printed: Vec<String> = arguments.iter().map(RemoteObject::print).collect();
        (entry.id, entry.worker, entry.text) = (owner.next_console(), self.worker, compose(&printed));
        self.mark(&mut entry.stack);
        if entry.level >= Level::Warn && !entry.about_request {
            entry.alarm |= entry.level == Level::Warn && framework::is_bug_warning(&entry.text);
            self.add_variables(&entry.text, &mut entry.stack);
        }
        let seq = owner.record(self.tab, at, Entry::Console(entry.clone()))?;

        let is_error = entry.level == Level::Error && !entry.is_dev_servers();
        let component = framework::component(&entry.text).filter(|_| entry.level >= Level::Warn).map(str::to_owned);
        let abridged = arguments.iter().enumerate().filter_map(|(index, argument)| Some((index, argument.abridged()?)));
        let calm = *self.capture.chores.borrow() < BUSY;
        let descriptions: Vec<_> =
            abridged.filter(|_| calm).map(|(index, object)| self.describe(index, object)).collect();
        let mapping = self.map_stack(entry.stack.clone(), is_error);
        let recorded = Arc::new(Mutex::new(Event::new(seq, at, self.tab, Entry::Console(entry))));
        if descriptions.is_empty() && mapping.is_none() && component.is_none() {
            return Some(recorded);
        }
        let (feed, unfinished) = (self.clone(), recorded.clone());
        self.capture.chore(async move {
            let (descriptions, stack) = tokio::join!(join_all(descriptions), OptionFuture::from(mapping));
            descriptions.into_iter().flatten().for_each(|(index, description)| printed[index] = description);
            let is_placed = stack.iter().flatten().any(|frame| !is_in_dependency(frame));
            let declared =
                OptionFuture::from(component.as_deref().filter(|_| !is_placed).map(|name| feed.declaration(name)))
                    .await;
            feed.revise_entry(&unfinished, |entry| {
                entry.component = declared.flatten().map(Box::new);
                entry.text = compose(&printed);
                stack.into_iter().for_each(|stack| entry.stack = stack);
            });
        });
        Some(recorded)
    }

    fn describe(&self, index: usize, object: &str) -> impl Future<Output = Option<(usize, String)>> + use<> {
        let params =
            json!({ "objectId": object, "functionDeclaration": *DESCRIBE, "returnByValue": true, "silent": true });
        let answer = self.session.call::<Value>("Runtime.callFunctionOn", params);
        async move { Some((index, answer.await.ok()?.pointer("/result/value")?.as_str()?.to_owned())) }
    }
}

/// An issue's details differ for each of some thirty codes. Their strings say what matters; ids and flags do not.
fn gather_facts(name: &str, value: &Value, facts: &mut Vec<String>) {
    match value {
        Value::String(text) if !name.ends_with("Id") && !text.is_empty() => facts.push(format!("{name} {text}")),
        Value::Array(items) => items.iter().for_each(|item| gather_facts(name, item, facts)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| gather_facts(name, field, facts)),
        _ => {}
    }
}
