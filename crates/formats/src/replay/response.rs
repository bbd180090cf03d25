//! A captured response as an outcome, or the reason why it would not be the same.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_model::{Cause, Exchange, Header, Headers, Message, Millis, Resource, Response, StreamFormat};
use tapline_rules::{
    BodyCondition, End, Named, OneOrMany, Outcome, Reaction, Respond, Rule, Scalar, Socket, SocketClose, SocketStep,
    Stream, StreamEvent, StreamKind,
};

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
            _ if body.truncated => return Err("its body is truncated: only the beginning was kept".into()),
            _ => {}
        }
        let mut respond = Respond {
            // The page was given what the cache had.
            status: if *status == 304 { 200 } else { *status },
            headers: self.headers(&response.headers),
            ..Respond::default()
        };
        let is_code = ["html", "script", "css", "svg"].iter().any(|kind| response.mime.contains(kind));
        match plain_text(&body.bytes) {
            Some("") => {}
            Some(text) if is_code => respond.body = Some(self.credentials.code(text)),
            Some(text) => respond.body = Some(self.credentials.data(text)),
            None => respond.base64 = Some(BASE64_STANDARD.encode(self.credentials.bytes(&body.bytes))),
        }
        Ok(Outcome::Respond(respond))
    }

    /// A rule writes its own CORS headers, for whichever origin asks.
    fn headers(&self, headers: &Headers) -> Named<OneOrMany<Scalar>> {
        let is_kept = |header: &&Header| {
            let name = &*header.name.to_ascii_lowercase();
            !(Headers::FRAMING.contains(&name)
                || DROPPED.contains(&name)
                || name.starts_with("access-control-")
                || name.starts_with(':'))
        };
        let replayed = |Header { name, value }: &Header| {
            let value = if name.eq_ignore_ascii_case("location") { &self.options.origin.url(value) } else { value };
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
            data: self.credentials.data(&message.data).into(),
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

    /// What the server sent is taken as the answer to the client's message before it.
    fn socket(&self, captured: &Captured, response: &Response, warnings: &mut Vec<&'static str>) -> Outcome {
        let (mut turns, mut last) = (vec![Reaction::default()], response.at);
        for (at, message) in &captured.messages {
            let after_ms = wait(&mut last, *at);
            let step = match message {
                Message { sent: true, .. } => {
                    turns.push(self.reaction(message, *at));
                    continue;
                }
                Message { binary: true, data, .. } => {
                    let bytes = self.credentials.bytes(&BASE64_STANDARD.decode(data).unwrap_or_default());
                    SocketStep { base64: Some(BASE64_STANDARD.encode(bytes)), ..SocketStep::default() }
                }
                Message { data, .. } => {
                    SocketStep { send: Some(self.credentials.data(data).into()), ..SocketStep::default() }
                }
            };
            turns.last_mut().expect("it begins with one").then.0.push(SocketStep { after_ms, ..step });
        }
        // The other codes are as likely to be the page's own leaving.
        let close = captured.exchange.stream.iter().flat_map(|stream| &stream.close);
        for close in close.filter(|close| matches!(close.code, 1007..=1013 | 3000..=4999)) {
            let after_ms = wait(&mut last, captured.exchange.ended.unwrap_or_default());
            let close = Some(SocketClose { code: close.code, reason: self.credentials.code(&close.reason) });
            turns.last_mut().expect("it begins with one").then.0.push(SocketStep {
                after_ms,
                close,
                ..SocketStep::default()
            });
        }
        let (on_open, mut reactions) = (turns.remove(0).then, Named::new());
        turns.retain(|turn| !turn.then.is_empty());
        let answered = turns.len();
        turns
            .into_iter()
            .for_each(|turn| _ = reactions.entry(json!([turn.text, turn.json]).to_string()).or_insert(turn));
        warnings.extend((reactions.len() < answered).then_some("a message that was sent again gets its first answer"));
        let mut on_message: Vec<Reaction> = reactions.into_values().collect();
        on_message.sort_by_cached_key(|turn| {
            std::cmp::Reverse(super::leaves(&json!([turn.json, turn.text.iter().collect::<Vec<_>>()])))
        });
        let protocol =
            response.headers.get("sec-websocket-protocol").filter(|name| !self.credentials.is_secret("", name));
        Outcome::Socket(Socket { protocol: protocol.map(str::to_owned), on_open, on_message, template: false })
    }

    fn reaction(&self, message: &Message, at: Millis) -> Reaction {
        let (text, json) = match serde_json::from_str::<Value>(&message.data) {
            _ if message.binary => {
                let bytes = BASE64_STANDARD.decode(&message.data).unwrap_or_default();
                let is_harmless = self.credentials.bytes(&bytes) == bytes;
                (BodyCondition::new(&json!({ "binaryEqualTo": message.data })).ok().filter(|_| is_harmless), None)
            }
            Ok(json) if json.is_object() || json.is_array() => (None, self.steady(&json, "", at)),
            _ => (self.text(&message.data), None),
        };
        Reaction { text, json, ..Reaction::default() }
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

fn wait(last: &mut Millis, at: Millis) -> u64 {
    (at - std::mem::replace(last, at)).clamp(0, Rule::MAX_DELAY_MS as Millis) as u64
}
