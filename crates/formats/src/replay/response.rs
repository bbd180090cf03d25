//! A captured response as an outcome, or the reason why it would not be the same.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tapline_model::text::size;
use tapline_model::{Cause, Exchange, Header, Headers, Message, Millis, ReadAs, Resource, Response, StreamFormat};
use tapline_rules::{End, Fields, OneOrMany, Outcome, Respond, Rule, Scalar, Stream, StreamEvent, StreamKind};

use super::Replay;
use crate::Captured;
use crate::captured::{is_bodiless, plain_text};

/// True of one transfer only, or remembered by a browser after the rule is gone.
const DROPPED: [&str; 17] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "upgrade",
    "trailer",
    "date",
    "age",
    "content-md5",
    "digest",
    "content-digest",
    "cache-control",
    "expires",
    "alt-svc",
    "strict-transport-security",
    "nel",
    "report-to",
    "reporting-endpoints",
];

impl Replay<'_> {
    pub(super) fn outcome(&self, captured: &Captured, warnings: &mut Vec<&'static str>) -> Result<Outcome, String> {
        let Captured { exchange, messages } = captured;
        let Some(response) = &exchange.response else {
            return Err(unfinished(exchange).unwrap_or("it has no response".into()));
        };
        let format = exchange.stream.as_ref().map(|stream| stream.format);
        let is_timed = messages.iter().any(|(at, _)| *at != response.at) || response.body.bytes.is_empty();
        let is_socket = format == Some(StreamFormat::WebSocket) && response.status < 300;
        if is_socket || (format.is_some() && !messages.is_empty() && (is_timed || unfinished(exchange).is_some())) {
            if messages.iter().any(|(_, message)| message.truncated) {
                return Err("only the beginning of one of its messages was kept".into());
            }
            return if is_socket {
                Ok(self.socket(captured, response, warnings))
            } else {
                self.stream(captured, response, warnings)
            };
        }
        let Response { status, body, .. } = response;
        // A browser reads neither of these to its end.
        let is_redirect = (300..400).contains(status) && response.headers.get("location").is_some();
        let needs_body = !is_redirect && !is_bodiless(&exchange.method, *status);
        match (&body.missing, unfinished(exchange)) {
            _ if *status == 304 && body.bytes.is_empty() => {
                return Err("it is a 304, whose body was in the cache".into());
            }
            _ if !needs_body => {}
            (_, Some(why)) => return Err(why),
            (Some(why), _) => return Err(format!("its body is missing: {why}")),
            _ if body.truncated => {
                return Err(format!(
                    "its body is truncated: only the first {} were kept",
                    size(body.bytes.len() as u64)
                ));
            }
            _ => {}
        }
        let mut respond = Respond {
            // The page was given what the cache had.
            status: if *status == 304 { 200 } else { *status },
            headers: self.headers(&response.headers),
            ..Respond::default()
        };
        let is_kind = |kind: &str| response.mime.contains(kind);
        let read_as = if is_kind("html") || is_kind("svg") {
            ReadAs::Page
        } else if is_kind("script") || is_kind("css") {
            ReadAs::Code
        } else {
            ReadAs::Data
        };
        match plain_text(&body.bytes) {
            Some("") => {}
            Some(text) => respond.body = Some(self.credentials.text(text, read_as)),
            None => respond.base64 = Some(BASE64_STANDARD.encode(self.credentials.bytes(&body.bytes))),
        }
        Ok(Outcome::Respond(respond))
    }

    /// A rule writes its own CORS headers, for whichever origin asks.
    fn headers(&self, headers: &Headers) -> Fields<OneOrMany<Scalar>> {
        let is_kept = |header: &&Header| {
            let name = &*header.name.to_ascii_lowercase();
            !(Headers::FRAMING.contains(&name)
                || DROPPED.contains(&name)
                || name.starts_with("access-control-")
                || name.starts_with(':'))
        };
        let replayed = |Header { name, value, .. }: &Header| {
            let value =
                if name.eq_ignore_ascii_case("location") { &self.options.origin.url(value, "/") } else { value };
            (name.clone(), self.credentials.header(name, value))
        };
        Respond::named(&headers.iter().filter(is_kept).map(replayed).collect())
    }

    fn stream(
        &self,
        captured: &Captured,
        response: &Response,
        warnings: &mut Vec<&'static str>,
    ) -> Result<Outcome, String> {
        let exchange = &captured.exchange;
        let end = match (exchange.failure.as_ref().map(|failure| &failure.cause), unfinished(exchange)) {
            (_, None) => End::Close,
            (Some(Cause::Network | Cause::Broke { .. }), _) => End::Cut,
            // It is not meant to end.
            _ if exchange.resource == Resource::EventSource => End::Open,
            (_, Some(why)) => return Err(why),
        };
        warnings.extend((end == End::Open).then_some("it had not ended, so it stays open after the events so far"));
        let mut last = response.at;
        let event = |(at, message): &(Millis, Message)| StreamEvent {
            data: self.credentials.text(&message.data, ReadAs::Data).into(),
            event: message.event.clone(),
            id: None,
            after_ms: Some(wait(&mut last, *at)).filter(|ms| *ms > 0),
        };
        Ok(Outcome::Stream(Stream {
            format: if response.mime == "text/event-stream" { StreamKind::Sse } else { StreamKind::Ndjson },
            status: response.status,
            headers: self.headers(&response.headers),
            every_ms: 0,
            events: captured.messages.iter().map(event).collect(),
            end,
            template: false,
        }))
    }
}

fn unfinished(exchange: &Exchange) -> Option<String> {
    match &exchange.failure {
        Some(failure) if matches!(failure.cause, Cause::Cancelled | Cause::Interrupted) => {
            Some(format!("it did not finish: {}", failure.text))
        }
        Some(failure) => Some(format!("it failed: {}", failure.text)),
        None => exchange.is_open().then(|| "it has not finished".into()),
    }
}

pub(super) fn wait(last: &mut Millis, at: Millis) -> u64 {
    (at - std::mem::replace(last, at)).clamp(0, Rule::MAX_DELAY_MS as Millis) as u64
}
