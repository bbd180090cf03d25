//! What a span says of its event, in OpenTelemetry's semantic conventions. No header, body or typed value is in it.

use tapline_model::{Action, ActionRecord, Cause, ConsoleEntry, Event, Exchange, Frame, Millis, Source, name_of};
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

    /// Takes in a console error. One that the page only logged is no failure.
    pub(super) fn note(&mut self, at: Millis, entry: &ConsoleEntry) {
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
    span.set("tapline.target", record.action.target(0));
    if let Action::Navigate(navigate) = &record.action {
        span.set("url.full", web_url(&navigate.url));
    }
    record.error.iter().for_each(|error| span.fail(&name_of(&error.code), &error.message));
    span
}

/// For one that belongs to no action.
pub(super) fn error(event: &Event, entry: &ConsoleEntry) -> Span {
    let mut span = span(event, if entry.is_uncaught() { "uncaught error" } else { "console error" }.into(), event.at);
    span.note(event.at, entry);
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
