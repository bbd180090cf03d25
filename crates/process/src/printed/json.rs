//! A structured logger's line: pino, bunyan, winston, zap, slog, Serilog, Logstash's encoder and the like.

use serde_json::Value;
use tapline_model::Level;

use super::{Found, Printed, level, trace_in};

const LEVELS: [&str; 7] = ["level", "severity", "levelname", "log.level", "level_name", "LogLevel", "@l"];
const MESSAGES: [&str; 6] = ["msg", "message", "event", "Message", "@m", "@mt"];
const ERRORS: [&str; 5] = ["err", "error", "exception", "Exception", "@x"];
const STACKS: [&str; 6] = ["stack", "stacktrace", "stack_trace", "exc_info", "traceback", "error.stack_trace"];

pub(super) fn read(lines: &[&str]) -> Found {
    let line = lines[0];
    let record: Value = serde_json::from_str(line).ok().filter(Value::is_object)?;
    let level = match field(&record, &LEVELS) {
        Some(Value::String(name)) => level::named(name),
        Some(Value::Number(number)) => number.as_u64().map(by_number),
        _ => None,
    };
    let error = field(&record, &ERRORS);
    let texts = [error.and_then(|error| field(error, &STACKS)), field(&record, &STACKS), error];
    let trace = texts.into_iter().find_map(|text| trace_in(text?.as_str()?));
    let named = error.and_then(|error| match error {
        Value::String(text) => Some(text.clone()),
        _ => Some(format!("{}: {}", text(error, &["type", "name", "class", "kind"])?, text(error, &MESSAGES)?)),
    });
    let message = text(&record, &MESSAGES).map(str::to_owned);
    let printed = match (trace, named) {
        (Some(trace), named) if trace.text.is_empty() => {
            Printed { text: [message, named].into_iter().flatten().collect::<Vec<_>>().join(": "), ..trace }
        }
        (Some(trace), _) => trace,
        (None, Some(named)) if error.is_some_and(Value::is_object) => {
            Printed { text: named, thrown: true, level: Some(Level::Error), ..Printed::default() }
        }
        // Its other fields are often the point of the line.
        _ => Printed { text: line.to_owned(), ..Printed::default() },
    };
    let ids = text(&record, &["trace_id", "traceId"]).zip(text(&record, &["span_id", "spanId"]));
    let trace = ids.map(|(trace, span)| format!("00-{trace}-{span}-01"));
    Some((Printed { level: level.or(printed.level), trace, uncaught: false, ..printed }, 1))
}

fn field<'a>(record: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| record.get(name).filter(|value| !value.is_null()))
}

fn text<'a>(record: &'a Value, names: &[&str]) -> Option<&'a str> {
    field(record, names)?.as_str()
}

/// As pino and bunyan count them. Monolog's go from 100 to 600.
fn by_number(number: u64) -> Level {
    match number {
        50..100 | 400.. => Level::Error,
        40..50 | 300..400 => Level::Warn,
        30..40 | 200..300 => Level::Info,
        _ => Level::Debug,
    }
}
