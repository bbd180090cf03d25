//! The lines of one `*.trace` file: calls, and what the pages did.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use tapline_model::{Action, Code, ConsoleEntry, Error, Frame, Level, Millis, Navigation, Result};
use tapline_rules::Named;
use tapline_rules::json::{rounded, text};

use super::entries::{MOST_FRAMES, console, dialog, plain, thrown};
use super::{Happening, OLDEST_VERSION, Trace, TraceEvent, calls};
use crate::Input;

#[derive(Default)]
pub(super) struct Reader {
    /// The runner's file tells the errors that failed the test. Without it, any call's error may have.
    has_runner: bool,
    is_runner: bool,
    /// What turns the trace's own clock into the time of day.
    offset_ms: Option<f64>,
    latest_ms: f64,
    calls: Named<Call>,
    /// The page that was opened or shown last.
    page: Option<String>,
    /// The address of each page.
    urls: HashMap<String, String>,
    /// With the trace's own times.
    events: Vec<(f64, Option<String>, Happening)>,
}

struct Call {
    before: Value,
    page: Option<String>,
    error: Option<String>,
    has_ended: bool,
    /// What Playwright was waiting for last.
    last_log: String,
    is_password: bool,
}

/// Most of a trace is these lines, whose HTML is not read.
#[derive(Deserialize)]
struct SnapshotLine {
    snapshot: Snapshot,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Snapshot {
    call_id: String,
    page_id: String,
    frame_url: String,
    timestamp: f64,
    is_main_frame: bool,
}

impl Reader {
    pub fn new(has_runner: bool) -> Self {
        Self { has_runner, ..Self::default() }
    }

    pub fn take(&mut self, line: &str, input: &Input, trace: &mut Trace) -> Result<()> {
        if line.starts_with(r#"{"type":"frame-snapshot""#) {
            let read = serde_json::from_str::<SnapshotLine>(line).map_err(|error| Error::invalid(error.to_string()))?;
            self.take_snapshot(read.snapshot);
            return Ok(());
        }
        let line = rounded(input.parse(line)?);
        let time = ["time", "startTime", "endTime"].into_iter().find_map(|key| line[key].as_f64());
        self.latest_ms = time.unwrap_or(self.latest_ms);
        if let Some((wall, own)) = line["wallTime"].as_f64().zip(line["monotonicTime"].as_f64().or(time)) {
            self.offset_ms.get_or_insert(wall - own);
        }
        let call = self.calls.get_mut(&text(&line["callId"]));
        match (line["type"].as_str().unwrap_or_default(), call) {
            ("context-options", _) => {
                if line["version"].as_u64() < Some(OLDEST_VERSION) {
                    return Err(
                        Error::invalid("the trace is from a Playwright before 1.32").hint("record it with a later one")
                    );
                }
                self.is_runner = line["origin"] == "testRunner";
                trace.title = trace.title.take().or(line["title"].as_str().map(str::to_owned));
            }
            ("before", _) if line["class"] == "Dialog" => self.answer_dialog(line["method"] == "accept"),
            ("before", _) if !self.is_runner && line["class"] != "Test" => {
                let page = line["pageId"].as_str().map(str::to_owned).or(self.page.clone());
                let call = Call {
                    before: line,
                    page,
                    error: None,
                    has_ended: false,
                    last_log: String::new(),
                    is_password: false,
                };
                self.calls.insert(text(&call.before["callId"]), call);
            }
            ("log", Some(call)) => call.take_log(&line["message"]),
            ("after", Some(call)) => {
                line["log"].as_array().into_iter().flatten().for_each(|message| call.take_log(message));
                call.error = line["error"].get("error").unwrap_or(&line["error"])["message"].as_str().map(plain);
                call.has_ended = true;
            }
            ("error", _) => self.fail(plain(&text(&line["message"])), &line["stack"], trace),
            ("console", _) => self.add(&line["pageId"], Happening::Console(console(&line))),
            ("event", _) => self.take_event(&line),
            _ => {}
        }
        Ok(())
    }

    fn take_snapshot(&mut self, snapshot: Snapshot) {
        let Snapshot { call_id, page_id, frame_url: url, timestamp, is_main_frame } = snapshot;
        if let Some(call) = self.calls.get_mut(&call_id) {
            call.page = Some(page_id.clone());
        }
        if is_main_frame
            && url != "about:blank"
            && self.urls.insert(page_id.clone(), url.clone()).as_ref() != Some(&url)
        {
            self.events.push((
                timestamp,
                Some(page_id.clone()),
                Happening::Navigation(Navigation { url, ..Navigation::default() }),
            ));
        }
        self.page = Some(page_id);
    }

    fn take_event(&mut self, line: &Value) {
        let details = &line["params"];
        let page = details.get("pageId").unwrap_or(&line["pageId"]);
        match line["method"].as_str().unwrap_or_default() {
            "page" => self.page = page.as_str().map(str::to_owned),
            "pageError" => self.add(page, Happening::Console(thrown(&details["error"]))),
            "dialog" if details["type"].is_string() => self.add(page, dialog(details)),
            // As earlier versions tell it.
            "__create__" if details["type"] == "Dialog" => self.add(page, dialog(&details["initializer"])),
            _ => {}
        }
    }

    fn answer_dialog(&mut self, accepts: bool) {
        let latest = self.events.iter_mut().rfind(|(.., happening)| matches!(happening, Happening::Dialog(_)));
        if let Some((.., Happening::Dialog(dialog))) = latest {
            dialog.accepted = Some(accepts);
        }
    }

    fn add(&mut self, page: &Value, happening: Happening) {
        self.events.push((self.latest_ms, page.as_str().map(str::to_owned).or(self.page.clone()), happening));
    }

    fn fail(&mut self, message: String, stack: &Value, trace: &mut Trace) {
        let frame = |frame: &Value| Frame {
            url: text(&frame["file"]),
            line: frame["line"].as_u64().unwrap_or(0) as u32,
            column: frame["column"].as_u64().unwrap_or(0) as u32,
            ..Frame::default()
        };
        let stack: Vec<Frame> = stack.as_array().into_iter().flatten().take(MOST_FRAMES).map(frame).collect();
        let place = stack.first().map(|first| format!("{}: ", first.place(""))).unwrap_or_default();
        let entry = ConsoleEntry {
            level: Level::Error,
            text: format!("Playwright: {message}"),
            stack,
            ..ConsoleEntry::default()
        };
        self.events.push((self.latest_ms, None, Happening::Console(entry)));
        trace.errors.push(place + &message);
    }

    pub fn finish(mut self, trace: &mut Trace) {
        for call in std::mem::take(&mut self.calls).into_values() {
            let at = call.before["startTime"].as_f64().unwrap_or_default();
            let method = text(&call.before["method"]);
            let message = call.error.clone().or((!call.has_ended).then(|| "it had not ended".to_owned()));
            let message =
                message.map(
                    |message| if call.last_log.is_empty() { message } else { format!("{message} ({})", call.last_log) },
                );
            if let Some(message) = message.as_ref().filter(|_| !self.has_runner) {
                self.latest_ms = at;
                self.fail(format!("{method}: {message}"), &Value::Null, trace);
            }
            let Some(action) = calls::action(&method, &call.before["params"]) else {
                *trace.other_calls.entry(method).or_default() += 1;
                continue;
            };
            let opened = if let Action::Navigate(to) = &action { Some(to.url.clone()) } else { None };
            let code = |message: &str| {
                if message.contains("imeout") || !call.has_ended { Code::Timeout } else { Code::Browser }
            };
            let error = message.map(|message| Error::new(code(&message), message));
            // A trace with no snapshots tells a page's address only here.
            let url = opened.filter(|url| self.urls.is_empty() && error.is_none() && url.contains(':'));
            self.events.push((
                at,
                call.page.clone(),
                Happening::Action { action, error, is_password: call.is_password },
            ));
            self.events.extend(
                url.map(|url| (at, call.page, Happening::Navigation(Navigation { url, ..Navigation::default() }))),
            );
        }
        for (time, page, happening) in self.events {
            trace.events.push(TraceEvent { at: (time + self.offset_ms.unwrap_or(0.0)) as Millis, page, happening });
        }
    }
}

impl Call {
    fn take_log(&mut self, message: &Value) {
        let message = plain(&text(message));
        self.is_password |= message.contains("type=\"password\"");
        let is_obstacle = ["waiting for", "intercepts", "element is not"].iter().any(|words| message.contains(words));
        if is_obstacle && !self.last_log.contains("intercepts") {
            self.last_log = message;
        }
    }
}
