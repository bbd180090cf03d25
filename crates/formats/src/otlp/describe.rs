//! What a span says of its event, in OpenTelemetry's semantic conventions. No header, body, typed value or value of
//! a variable is in it.

use tapline_model::{
    Action, ActionRecord, Cause, ConsoleEntry, Entry, Event, EventCause, Exchange, Frame, Level, LogOrigin, Millis,
    Source, Statement, name_of,
};
use url::Url;

use super::wire::{Attribute, CLIENT, INTERNAL, SERVER, Span, SpanEvent, Status, nanos};

/// The conventions keep a span's name to these, so that a backend can group by it.
const METHODS: [&str; 9] = ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];

fn span(event: &Event, name: String, end: Millis) -> Span {
    let (start, end) = (nanos(event.at), nanos(end.max(event.at)));
    let mut span = Span { name, kind: INTERNAL, start, end, ..Span::default() };
    span.set("tapline.id", event.entry.id());
    span.set("tapline.tab", event.tab);
    span
}

impl Span {
    pub(super) fn set(&mut self, key: &str, value: Option<impl ToString>) {
        self.attributes.extend(value.map(|value| Attribute::text(key, value)));
    }

    fn fail(&mut self, kind: &str, message: &str) {
        if self.status.is_none() {
            self.set("error.type", Some(kind));
            self.status = Some(Status::error(message));
        }
    }

    /// Takes in an error, a line of a backend's output, or a probe's hit.
    pub(super) fn note(&mut self, event: &Event) {
        let (name, attributes) = match &event.entry {
            Entry::Console(entry) if entry.level == Level::Error || entry.origin == LogOrigin::Caught => {
                return self.note_error(event.at, entry);
            }
            Entry::Console(entry) => {
                let level = Attribute::text("log.severity", name_of(&entry.level));
                (
                    "log",
                    vec![Attribute::text("tapline.id", entry.id), level, Attribute::text("log.message", &entry.text)],
                )
            }
            Entry::Probe(hit) => (
                "probe",
                [Attribute::text("tapline.id", hit.probe)].into_iter().chain(code_place(&hit.frame)).collect(),
            ),
            _ => return,
        };
        self.events.push(SpanEvent { time: nanos(event.at), name: name.into(), attributes });
    }

    /// One that was only logged is no failure.
    fn note_error(&mut self, at: Millis, entry: &ConsoleEntry) {
        let is_class = |name: &str| name.ends_with("Error") && name.chars().all(char::is_alphanumeric);
        let (kind, message) = entry
            .text
            .split_once(": ")
            .filter(|(name, _)| is_class(name))
            .map_or((None, &*entry.text), |(kind, rest)| (Some(kind), rest));
        let mut attributes =
            vec![Attribute::text("tapline.id", entry.id), Attribute::text("exception.message", message)];
        attributes.extend(kind.map(|kind| Attribute::text("exception.type", kind)));
        if !entry.stack.is_empty() {
            let frames: String = entry.stack.iter().map(frame).collect();
            attributes.push(Attribute::text("exception.stacktrace", format!("{}{frames}", entry.text)));
        }
        self.events.push(SpanEvent { time: nanos(at), name: "exception".into(), attributes });
        self.end = self.end.max(nanos(at));
        if entry.is_uncaught() {
            self.fail(kind.unwrap_or("_OTHER"), message);
        }
    }
}

fn frame(Frame { function, url, line, column, original, .. }: &Frame) -> String {
    let place = match original {
        Some(original) => format!("{}:{}:{}", original.file, original.line, original.column),
        None => format!("{url}:{line}:{column}"),
    };
    if function.is_empty() { format!("\n    at {place}") } else { format!("\n    at {function} ({place})") }
}

/// It has no length until its effects give it one.
pub(super) fn action(event: &Event, record: &ActionRecord) -> Span {
    let verb = serde_json::to_value(&record.action).ok().and_then(|action| Some(action["do"].as_str()?.to_owned()));
    let verb = verb.unwrap_or_default();
    let name = match record.touched.first().and_then(|touched| touched.element.as_ref()) {
        Some(element) if element.name.is_empty() => format!("{verb} {}", element.role),
        Some(element) => format!("{verb} {} \"{}\"", element.role, element.name),
        None => verb.clone(),
    };
    let mut span = span(event, name, event.at);
    span.set("tapline.action", Some(verb));
    span.set("tapline.by", record.by_person.then_some("person"));
    span.set("tapline.target", record.action.target(0));
    if let Action::Navigate(navigate) = &record.action {
        span.set("url.full", web_url(&navigate.url));
    }
    record.error.iter().for_each(|error| span.fail(&name_of(&error.code), &error.message));
    span
}

fn code_place(frame: &Frame) -> [Attribute; 2] {
    let (file, line) = frame.original.as_ref().map_or((&frame.url, frame.line), |it| (&it.file, it.line));
    [Attribute::text("code.file.path", file), Attribute::number("code.line.number", line)]
}

/// For what [`Span::note`] takes, when it belongs to no action and no request.
pub(super) fn alone(event: &Event) -> Span {
    let name = match event.console() {
        Some(entry) if entry.is_uncaught() => "uncaught error",
        Some(entry) if entry.level == Level::Error => "console error",
        Some(_) => "output",
        None => "probe",
    };
    let mut span = span(event, name.into(), event.at);
    span.note(event);
    span
}

/// Its shape stands for its text, since a driver may have been given the values within that.
pub(super) fn statement(event: &Event, statement: &Statement) -> Span {
    let shape = statement.shape();
    let verb = shape.split_whitespace().next().unwrap_or("SQL").to_uppercase();
    let mut span = span(event, verb.clone(), event.at);
    (span.kind, span.end) = (CLIENT, span.start + (statement.ms.unwrap_or_default() * 1e6) as u64);
    span.set("db.system.name", Some(&statement.system));
    span.set("db.operation.name", Some(verb));
    span.set("db.query.text", Some(shape));
    span.set("tapline.rows", statement.rows);
    span.set("tapline.program", Some(&statement.process.name));
    span.set("tapline.caused_by", event.cause.and_then(EventCause::traced_request));
    span.set("tapline.during", event.cause.and_then(EventCause::coinciding_request));
    span.attributes.extend(statement.stack.first().into_iter().flat_map(code_place));
    statement.error.iter().for_each(|error| span.fail("_OTHER", error));
    span
}

/// Without its credentials. A `data:` or `blob:` URL crossed no network.
pub(super) fn web_url(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"))?;
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url)
}

pub(super) fn request(event: &Event, exchange: &Exchange, url: &Url, end: Millis) -> Span {
    let method = METHODS.into_iter().find(|known| *known == exchange.method);
    let mut span = span(event, method.unwrap_or("HTTP").into(), end);
    span.set("http.request.method", method.or(Some("_OTHER")));
    span.set("http.request.method_original", method.is_none().then_some(&exchange.method));
    let is_served = exchange.source == Source::Server;
    span.kind = if is_served { SERVER } else { CLIENT };
    if is_served {
        span.set("url.scheme", Some(url.scheme()));
        span.set("url.path", Some(url.path()));
        span.set("url.query", url.query());
    } else {
        span.set("url.full", Some(url));
    }
    span.set("server.address", url.host_str().map(|host| host.trim_matches(['[', ']'])));
    span.attributes.extend(url.port_or_known_default().map(|port| Attribute::number("server.port", port)));
    span.attributes.extend(exchange.status().map(|status| Attribute::number("http.response.status_code", status)));
    let protocol = exchange.protocol.as_ref().or(exchange.response.as_ref().and_then(|it| it.protocol.as_ref()));
    let version = protocol.and_then(|name| name.strip_prefix("http/").or(name.strip_prefix('h')));
    span.set("network.protocol.version", version.filter(|version| version.parse::<f32>().is_ok()));
    span.set("tapline.source", Some(name_of(&exchange.source)));
    span.set("tapline.type", Some(name_of(&exchange.resource)));
    span.set("tapline.program", exchange.program.as_ref());
    span.set("tapline.rule", exchange.rule);

    // A 4xx is the client's failure, and not the server's.
    if let Some(status) = exchange.status().filter(|status| *status >= if is_served { 500 } else { 400 }) {
        span.fail(&status.to_string(), "");
    }
    if let Some(rpc) = exchange.rpc.as_ref().filter(|rpc| !rpc.is_ok()) {
        span.fail(&rpc.code, &rpc.message);
    }
    if let Some(failure) = &exchange.failure {
        match &failure.cause {
            Cause::Cancelled | Cause::Interrupted => {}
            Cause::Network => span.fail("network", &failure.text),
            Cause::Blocked => span.fail("blocked", &failure.text),
            Cause::Cors { .. } => span.fail("cors", &failure.text),
            Cause::Broke { phase } => span.fail(&name_of(phase), &failure.text),
        }
    }
    span
}
