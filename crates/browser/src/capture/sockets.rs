//! WebSockets and EventSources: their messages, and how the page saw them end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use tapline_model::{
    Cause, Close, Entry, Exchange, Failure, Headers, Message, Millis, Resource, Response, Stream, StreamFormat,
};

use super::protocol::{Initiator, headers};
use super::requests::{Hop, QUIET};
use super::{BINDING, Feed};
use crate::TabHost;
use tapline_model::framing::message;

/// How long a socket may take to answer what the page wrote.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const MOST_SENT: usize = 256;
const TEXT: u8 = 1;
const BINARY: u8 = 2;

/// The fields of all the `Network.webSocket*` events.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SocketEvent {
    request_id: String,
    url: String,
    initiator: Option<Initiator>,
    request: Side,
    response: Side,
    error_message: String,
}

/// One side of the handshake, or a frame.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Side {
    status: u16,
    #[serde(deserialize_with = "headers")]
    headers: Headers,
    #[serde(deserialize_with = "headers")]
    request_headers: Headers,
    opcode: u8,
    payload_data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ServerSent {
    request_id: String,
    timestamp: f64,
    event_name: String,
    data: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct BindingCalled {
    execution_context_id: u64,
    name: String,
    payload: String,
}

/// What `js/streams.js` sends.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Report {
    Close { url: String, code: u16, reason: String },
    Error { url: String },
    Scripted(super::scripted::Report),
    Restrained { what: super::Restrained },
}

impl Feed {
    pub(super) fn socket_event(self: &Arc<Self>, method: &str, event: SocketEvent) {
        let owner = &*self.capture.owner;
        let mut requests = self.capture.requests.lock();
        if method == "Network.webSocketCreated" {
            let initiator = event.initiator.map(tapline_model::Initiator::from);
            let stack = initiator.as_ref().map(|initiator| initiator.stack.clone()).unwrap_or_default();
            let exchange = Exchange {
                resource: Resource::WebSocket,
                method: "GET".into(),
                url: event.url,
                started: owner.now(),
                initiator,
                stream: Some(Stream::new(StreamFormat::WebSocket)),
                dev_server: stack.iter().any(|frame| {
                    frame.url.ends_with("/@vite/client") || frame.url.contains("webpack-dev-server/client")
                }),
                ..Exchange::default()
            };
            requests.chain(&event.request_id).hops.push(Hop::begin(self, exchange));
            return self.map_initiator(event.request_id, 0, stack);
        }

        let Some(hop) = requests.hop(&event.request_id) else { return };
        let (exchange, now, side) = (&mut hop.exchange, owner.now(), event.response);
        match method {
            "Network.webSocketFrameSent" | "Network.webSocketFrameReceived" if matches!(side.opcode, TEXT | BINARY) => {
                let (data, binary) = (side.payload_data, side.opcode == BINARY);
                let size = if binary { data.trim_end_matches('=').len() * 3 / 4 } else { data.len() };
                let sent = method.ends_with("Sent");
                if !sent && !binary {
                    self.socket_heard(exchange, &data);
                    // What was recorded of it before did not know whose it is.
                    if tapline_sources::hot_reload::is_greeting(&data) {
                        hop.publish(owner);
                    }
                }
                let message = Message { sent, binary, ..message(data, size) };
                return hop.record_message(message, now, owner);
            }
            "Network.webSocketWillSendHandshakeRequest" => exchange.request_headers = event.request.headers,
            "Network.webSocketHandshakeResponseReceived" => {
                if !side.request_headers.is_empty() {
                    exchange.request_headers = side.request_headers;
                }
                exchange.response =
                    Some(Response { status: side.status, at: now, headers: side.headers, ..Response::default() });
            }
            "Network.webSocketFrameError" => {
                // The protocol has no other sign that the page itself closed a socket that was still connecting.
                let was_given_up = event.error_message.contains("closed before the connection is established");
                let cause = if was_given_up { Cause::Cancelled } else { Cause::Network };
                exchange.failure.get_or_insert(Failure { cause, text: event.error_message });
            }
            "Network.webSocketClosed" => {
                exchange.ended = exchange.ended.or(Some(now));
                self.socket_closed(exchange);
            }
            _ => return,
        }
        hop.last_heard = Instant::now();
        hop.publish(owner);
        if !hop.exchange.is_open() {
            requests.retire(&event.request_id);
        }
    }

    pub(super) fn server_sent_event(self: &Arc<Self>, event: ServerSent) {
        if let Some(hop) = self.capture.requests.lock().hop(&event.request_id) {
            self.socket_heard(&mut hop.exchange, &event.data);
            let (name, size) = (Some(event.event_name).filter(|name| name != "message"), event.data.len());
            let message = Message { event: name, ..message(event.data, size) };
            hop.record_message(message, hop.time(event.timestamp), &*self.capture.owner);
        }
    }

    /// The page knows its streams only by URL. A close belongs to the socket that has just ended, and an
    /// error to the latest connection, since an EventSource reconnects.
    pub(super) fn stream_reported(self: &Arc<Self>, call: BindingCalled) {
        if call.name == super::code::PROBE_BINDING {
            return self.probe_reported(&call.payload);
        }
        if call.name == super::code::CHECKPOINT_BINDING {
            return self.checkpoint_reached(&call.payload);
        }
        let Some(report) = (call.name == BINDING).then(|| serde_json::from_str(&call.payload).ok()).flatten() else {
            return;
        };
        let (url, close) = match report {
            Report::Scripted(report) => return self.scripted_reported(call.execution_context_id, report),
            Report::Restrained { what } => return self.note_restrained(what),
            Report::Close { url, code, reason } => (url, Some(Close { code, reason })),
            Report::Error { url } => (url, None),
        };
        let owner = &*self.capture.owner;
        let mut requests = self.capture.requests.lock();
        let url = url.split('#').next().unwrap_or_default().to_owned();
        let streams = requests
            .chains()
            .filter(|chain| {
                chain.hops.first().is_some_and(|hop| hop.exchange.url == url && hop.session == *self.session.id())
            })
            .filter_map(|chain| chain.hops.last_mut());
        match close {
            Some(close) => {
                let unexplained =
                    streams.filter(|hop| hop.exchange.stream.as_ref().is_some_and(|stream| stream.close.is_none()));
                let latest_ended = |hop: &&mut Hop| (hop.exchange.ended.is_some(), hop.last_heard);
                let Some(hop) = unexplained.max_by_key(latest_ended) else { return };
                let was_given_up =
                    hop.exchange.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Cancelled);
                hop.exchange.stream.get_or_insert(Stream::new(StreamFormat::WebSocket)).close =
                    Some(close).filter(|_| !was_given_up);
                hop.publish(owner);
            }
            None => {
                let sources = streams.filter(|hop| hop.exchange.resource == Resource::EventSource);
                let Some(hop) = sources.max_by_key(|hop| hop.begun) else { return };
                hop.exchange.stream.get_or_insert(Stream::new(StreamFormat::Sse)).error_at = Some(owner.now());
                hop.publish(owner);
            }
        }
    }
}

/// When a socket was last written to, and heard from.
#[derive(Default)]
pub(super) struct Exchanges {
    sent: VecDeque<Instant>,
    received: Option<Instant>,
}

impl Exchanges {
    fn add(&mut self, is_sent: bool) {
        match is_sent {
            true => self.sent.push_back(Instant::now()),
            false => self.received = Some(Instant::now()),
        }
        self.sent.drain(..self.sent.len().saturating_sub(MOST_SENT));
    }

    /// The first write since then, if it has had no answer. A socket that left an earlier one unanswered is only told things.
    pub(super) fn unanswered_since(&self, since: Instant) -> Option<Instant> {
        let is_unanswered = |sent: &&Instant| self.received < Some(**sent);
        let is_mute = self.sent.iter().filter(is_unanswered).any(|sent| sent.elapsed() > ANSWER_WITHIN);
        self.sent.iter().find(|sent| **sent >= since).filter(is_unanswered).filter(|_| !is_mute).copied()
    }
}

impl Hop {
    pub(super) fn record_message(&mut self, message: Message, at: Millis, owner: &dyn TabHost) {
        if !message.is_heartbeat() {
            // On a socket that is never silent, there is no telling an answer from the rest.
            if message.sent && self.last_heard.elapsed() >= QUIET {
                self.woken = Some(Instant::now());
            }
            self.last_heard = Instant::now();
            self.exchanges.add(message.sent);
        }
        if self.seq.is_some() {
            let dev_server = self.exchange.is_dev_servers();
            owner.record(self.tab, at, Entry::Message(Message { request: self.exchange.id, dev_server, ..message }));
        }
    }
}
