//! Spans and log records as the same reports that a preload gives. Attributes go by their current names in
//! OpenTelemetry's semantic conventions, and then by those that SDKs still send.

use serde_json::Value;
use tapline_model::{
    Body, ConsoleEntry, Entry, Exchange, Frame, Level, LogOrigin, Millis, ProcessName, Resource, Response, Source,
    Statement, Trace,
};

use super::wire::{self, CLIENT, ERROR, Logs, SERVER, Span, Traces, object};
use crate::printed::{is_access_log, trace_in};
use crate::{Report, Tie};

pub(super) fn of_traces(traces: Traces) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in traces.resource_spans {
        let process = process(group.resource);
        for span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
            add_span(span, &process, &mut reports);
        }
    }
    // A batch is in no order, and this says that all of its trace has come.
    reports.sort_by_key(|report| matches!(report, Report::ServerSpan { .. }));
    reports
}

pub(super) fn of_logs(logs: Logs) -> Vec<Report> {
    let mut reports = Vec::new();
    for group in logs.resource_logs {
        let process = process(group.resource);
        for record in group.scope_logs.into_iter().flat_map(|scope| scope.log_records) {
            let level = match record.severity_number {
                17.. => Level::Error,
                13..17 => Level::Warn,
                9..13 => Level::Info,
                1..9 => Level::Debug,
                _ => Level::Log,
            };
            let line = || {
                let body = Value::from(record.body);
                let text = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
                ConsoleEntry {
                    origin: LogOrigin::Output,
                    about_request: is_access_log(&text),
                    text,
                    ..Default::default()
                }
            };
            let entry = ConsoleEntry { level, ..exception(&object(record.attributes)).unwrap_or_else(line) };
            let tie = trace(&record.trace_id, &record.span_id).map_or(Tie::Time, Tie::Trace);
            reports.push(console(entry, &process, millis(record.time_unix_nano), tie));
        }
    }
    reports
}

fn add_span(span: Span, process: &ProcessName, reports: &mut Vec<Report>) {
    let Some(traceparent) = trace(&span.trace_id, &span.span_id) else { return };
    let (tie, attributes) = (Tie::Trace(traceparent.clone()), object(span.attributes));
    let (started, ended) = (millis(span.start_time_unix_nano), millis(span.end_time_unix_nano));
    let ms = span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano) as f64 / 1e6;
    let mut error = span.status.filter(|status| status.code == ERROR).map(|status| status.message);
    let mut has_exception = false;
    for event in span.events.into_iter().filter(|event| event.name == "exception") {
        let Some(entry) = exception(&object(event.attributes)) else { continue };
        error = error.map(|message| if message.is_empty() { entry.text.clone() } else { message });
        has_exception = true;
        reports.push(console(entry, process, millis(event.time_unix_nano), tie.clone()));
    }
    let system = text(&attributes, &["db.system.name", "db.system"]).filter(|system| is_sql(system));
    let url = text(&attributes, &["url.full", "http.url"]).filter(|_| span.kind == CLIENT);
    if let Some((system, sql)) = system.zip(text(&attributes, &["db.query.text", "db.statement"])) {
        let statement = Statement {
            process: process.clone(),
            system: system.to_owned(),
            text: sql.to_owned(),
            values: parameters(&attributes),
            rows: number(&attributes, &["db.response.returned_rows"]),
            ms: Some(ms),
            error,
            stack: place(&attributes).into_iter().collect(),
            ..Statement::default()
        };
        reports.push(Report::Statement { at: ended, tie, statement: statement.into(), connection: None, open: None });
    } else if let Some(url) = url {
        let status = number(&attributes, &["http.response.status_code", "http.status_code"]);
        let response = |status| Response {
            status: status as u16,
            at: ended,
            body: Body::missing("only a span told of it"),
            ..Default::default()
        };
        let failure = |text| tapline_model::Failure { cause: tapline_model::Cause::Network, text };
        let exchange = Exchange {
            source: Source::Process,
            resource: Resource::Fetch,
            method: text(&attributes, &["http.request.method", "http.method"]).unwrap_or("GET").to_owned(),
            url: url.to_owned(),
            response: status.map(response),
            failure: error.filter(|_| status.is_none()).map(failure),
            started,
            ended: Some(ended),
            program: Some(process.name.clone()),
            ..Exchange::default()
        };
        reports.push(Report::ClientSpan { tie, exchange: exchange.into() });
    } else {
        // A server's span fails with its status, which the request's row has.
        let error = error.filter(|message| !has_exception && (span.kind != SERVER || !message.is_empty()));
        let failed = error.as_ref().map(|message| format!(", failed: {message}")).unwrap_or_default();
        let entry = ConsoleEntry {
            level: if error.is_some() { Level::Error } else { Level::Debug },
            origin: LogOrigin::Span,
            text: format!("{}, {ms:.1} ms{}", span.name, failed.trim_end_matches([':', ' '])),
            stack: place(&attributes).into_iter().collect(),
            ..ConsoleEntry::default()
        };
        reports.push(console(entry, process, started, tie));
    }
    if span.kind == SERVER {
        reports.push(Report::ServerSpan { traceparent });
    }
}

/// These have a `db.statement` too, which is a command in a language of their own.
fn is_sql(system: &str) -> bool {
    !["redis", "memcached", "mongodb", "elasticsearch", "opensearch", "couchdb", "dynamodb"]
        .iter()
        .any(|other| system.contains(other))
}

fn exception(attributes: &Value) -> Option<ConsoleEntry> {
    let named: Vec<_> =
        ["exception.type", "exception.message"].iter().filter_map(|key| text(attributes, &[key])).collect();
    let printed = text(attributes, &["exception.stacktrace"]).and_then(trace_in);
    if named.is_empty() && printed.is_none() {
        return None;
    }
    let printed = printed.unwrap_or_default();
    Some(ConsoleEntry {
        level: Level::Error,
        origin: LogOrigin::Caught,
        text: if named.is_empty() { printed.text } else { named.join(": ") },
        stack: printed.stack,
        causes: printed.causes,
        ..ConsoleEntry::default()
    })
}

fn console(entry: ConsoleEntry, process: &ProcessName, at: Millis, tie: Tie) -> Report {
    Report::Entry { at, tie, entry: Entry::Console(ConsoleEntry { process: Some(process.clone()), ..entry }) }
}

/// `db.query.parameter.KEY`, where the key is a name or an index from 0.
fn parameters(attributes: &Value) -> Value {
    let all = attributes.as_object().into_iter().flatten();
    let named: serde_json::Map<_, _> = all
        .filter_map(|(key, value)| Some((key.strip_prefix("db.query.parameter.")?.to_owned(), value.clone())))
        .collect();
    let listed: Option<Vec<_>> = (0..named.len()).map(|index| named.get(&index.to_string()).cloned()).collect();
    match listed {
        _ if named.is_empty() => Value::Null,
        Some(listed) => listed.into(),
        None => named.into(),
    }
}

fn place(attributes: &Value) -> Option<Frame> {
    let url = text(attributes, &["code.file.path", "code.filepath"])?.to_owned();
    Some(Frame { url, line: number(attributes, &["code.line.number", "code.lineno"])? as u32, ..Frame::default() })
}

fn process(resource: Option<wire::Resource>) -> ProcessName {
    let attributes = object(resource.unwrap_or_default().attributes);
    let name = text(&attributes, &["service.name"]).unwrap_or("service").trim_start_matches("unknown_service:");
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name).to_owned();
    ProcessName { name, pid: number(&attributes, &["process.pid"]).map(|pid| pid as u32) }
}

fn trace(id: &[u8], span: &[u8]) -> Option<String> {
    let trace = Trace { id: u128::from_be_bytes(id.try_into().ok()?), span: u64::from_be_bytes(span.try_into().ok()?) };
    (trace.id != 0).then(|| trace.to_string())
}

fn millis(nanos: u64) -> Millis {
    if nanos == 0 { tapline_net::now() } else { (nanos / 1_000_000) as Millis }
}

fn text<'a>(attributes: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| attributes[key].as_str().filter(|text| !text.is_empty()))
}

fn number(attributes: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter().find_map(|key| attributes[key].as_u64())
}
