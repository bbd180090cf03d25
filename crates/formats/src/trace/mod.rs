//! A Playwright trace as events. The archive has two files of JSON lines for each browser context, `*.trace` and
//! `*.network`, and `test.trace` if the test runner made it.

mod calls;
mod context;
mod entries;
mod target;

use std::collections::BTreeMap;

use serde_json::Value;
use tapline_model::{Action, Code, ConsoleEntry, Dialog, Error, Millis, Navigation, RequestId, Result};
use tapline_rules::json::rounded;

use crate::{Captured, Input, Note, har};

/// The format of Playwright 1.32.
const OLDEST_VERSION: u64 = 4;

#[derive(Default)]
pub struct Trace {
    pub title: Option<String>,
    /// In the order that they happened.
    pub events: Vec<TraceEvent>,
    /// Why the test failed.
    pub errors: Vec<String>,
    /// How often each call was made that is no action, such as `expect`.
    pub other_calls: BTreeMap<String, usize>,
    pub warnings: Vec<Note>,
}

pub struct TraceEvent {
    pub at: Millis,
    /// Playwright's id. A request of the test's own has none.
    pub page: Option<String>,
    pub happening: Happening,
}

pub enum Happening {
    Action {
        action: Action,
        error: Option<Error>,
        /// The page showed that it typed into a password field.
        is_password: bool,
    },
    Request(Box<Captured>),
    Console(ConsoleEntry),
    Navigation(Navigation),
    Dialog(Dialog),
}

pub fn read(input: &Input) -> Result<Trace> {
    if !input.is_trace() {
        return Err(Error::invalid("it is not a Playwright trace").hint("give the trace.zip that a test run saved"));
    }
    let mut trace = Trace::default();
    let mut names = input.archived(".trace");
    names.sort();
    let has_runner = names.iter().any(|name| name == "test.trace");
    for name in names {
        let mut reader = context::Reader::new(has_runner);
        each_line(input, &name, &mut trace, |line, trace| reader.take(line, input, trace))?;
        reader.finish(&mut trace);
    }
    let mut requests = Vec::new();
    for name in input.archived(".network") {
        each_line(input, &name, &mut trace, |line, _| {
            let entry = rounded(input.parse(line)?).get_mut("snapshot").map(Value::take).unwrap_or_default();
            let captured = har::entry(&entry, RequestId(requests.len() as u64 + 1), 0, input)?;
            requests.push((captured, entry["pageref"].as_str().map(str::to_owned)));
            Ok(())
        })?;
    }
    requests.sort_by_key(|(captured, _)| captured.exchange.started);
    har::link_redirects(requests.iter_mut().map(|(captured, _)| captured));
    for (captured, page) in requests {
        trace.events.push(TraceEvent {
            at: captured.exchange.started,
            page,
            happening: Happening::Request(captured.into()),
        });
    }
    trace.events.sort_by_key(|event| (event.at, !matches!(event.happening, Happening::Action { .. })));
    trace.warnings.extend(input.changes());
    Ok(trace)
}

/// A run that was killed leaves its last line unfinished, so a broken line costs only itself. An error that says what
/// to do is about the whole trace.
fn each_line(
    input: &Input,
    name: &str,
    trace: &mut Trace,
    mut take: impl FnMut(&str, &mut Trace) -> Result<()>,
) -> Result<()> {
    let bytes = input.attachment(name)?;
    for (index, line) in String::from_utf8_lossy(&bytes).lines().enumerate().filter(|(_, line)| !line.trim().is_empty())
    {
        match take(line, trace) {
            Ok(()) => {}
            Err(error) if error.code == Code::InvalidArgument && error.hint.is_none() => {
                trace.warnings.push(Note::new(format!("{name}:{}", index + 1), format!("left out: {}", error.message)));
            }
            Err(error) => return Err(error.within(name)),
        }
    }
    Ok(())
}

impl Trace {
    pub fn into_requests(self) -> Vec<Captured> {
        let request =
            |event: TraceEvent| if let Happening::Request(captured) = event.happening { Some(*captured) } else { None };
        self.events.into_iter().filter_map(request).collect()
    }
}
