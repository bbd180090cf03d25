//! Writing one exchange down as it happens. However it ends, a client that leaves included, the record is completed.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};
use parking_lot::Mutex;
use tapline_model::framing::{Framer, stream_format};
use tapline_model::rpc::RpcProtocol;
use tapline_model::{
    CallKey, Cause, Exchange, Failure, Headers, Message, Phase, Relayed, RequestId, Resource, Response, Seq, Source,
    Stream, StreamFormat,
};
use tapline_rules::{Hold, Plan};
use tokio_util::sync::CancellationToken;

use crate::body::{self, Body};
use crate::copy::Copy;
use crate::head::listed;
use crate::hold::{Holds, Verdict};
use crate::proxy::program::Program;
use crate::{Call, Peer, now};

/// A body of known length up to this is over before anyone could see its request listed as open.
const BRIEF: u64 = 64 << 10;

/// A timeline. Its methods run on a connection's task, so none may block.
pub trait Log: Send + Sync {
    /// Gives the exchange its id and a place, unless capture is off.
    fn begin(&self, exchange: &mut Exchange) -> Option<Seq>;
    /// Bodies left empty keep what was recorded.
    fn revise(&self, seq: Seq, exchange: Exchange);
    fn message(&self, message: Message);
    /// The exchange's bodies may be wanted before it ends.
    fn follow(&self, _: RequestId, _: Flowing) {}
}

/// An exchange that may still be open. Holding this does not keep it so.
#[derive(Clone)]
pub struct Flowing(Weak<Mutex<Open>>);

impl Flowing {
    pub fn is_over(&self) -> bool {
        self.0.strong_count() == 0
    }

    /// Records the bodies as far as they have come.
    pub fn publish(&self) {
        Record(self.0.upgrade()).with(|open| {
            let Some((log, seq)) = &open.place else { return };
            let mut exchange = open.exchange.clone();
            open.sent.iter().for_each(|copy| exchange.request_body = copy.so_far());
            if let Some((response, copy)) = exchange.response.as_mut().zip(open.received.as_ref()) {
                response.body = copy.so_far();
            }
            log.revise(*seq, exchange);
        });
    }
}

/// The default records nothing, and costs nothing.
#[derive(Clone, Default)]
pub struct Record(Option<Arc<Mutex<Open>>>);

type Ending = Box<dyn FnOnce(&Exchange) + Send>;

struct Open {
    exchange: Exchange,
    place: Option<(Arc<dyn Log>, Seq)>,
    endings: Vec<Ending>,
    stopped: Option<CancellationToken>,
    program: Program,
    sent: Option<Copy>,
    received: Option<Copy>,
    /// The response body's length, if its head gave one. hyper drops such a body without reading on to its end.
    length: Option<u64>,
}

struct Tapped {
    body: Body,
    record: Record,
    is_request: bool,
}

impl Call {
    fn short_protocol(&self) -> &'static str {
        if self.parts.version == hyper::Version::HTTP_2 { "h2" } else { "http/1.1" }
    }

    /// The request as the timeline has it.
    pub fn exchange(&self, source: Source, plan: Option<&Plan>) -> Exchange {
        let is_socket = self.url.starts_with("ws");
        let connection = self.peer.preface.as_ref().and_then(|preface| preface.connection.clone());
        let mut exchange = Exchange {
            source,
            resource: if is_socket { Resource::WebSocket } else { Resource::Fetch },
            method: self.method.clone(),
            url: self.url.clone(),
            request_headers: self.headers.clone(),
            request_body: self.body().map(|body| tapline_model::Body::keep(body.clone())).unwrap_or_default(),
            started: self.started,
            program: self.peer.program(&self.headers),
            call: connection.map(|connection| CallKey { connection, nth: self.nth }),
            protocol: Some(self.short_protocol().into()),
            stream: is_socket.then(|| Stream::new(StreamFormat::WebSocket)),
            ..Exchange::default()
        };
        plan.iter().for_each(|plan| plan.answer.mark(plan.rule, &mut exchange));
        exchange
    }
}

impl Record {
    pub fn new(mut exchange: Exchange, log: Option<Arc<dyn Log>>) -> Self {
        let place = log.and_then(|log| log.begin(&mut exchange).map(|seq| (log, seq)));
        let open = Open {
            exchange,
            place,
            endings: Vec::new(),
            stopped: None,
            program: Program::default(),
            sent: None,
            received: None,
            length: None,
        };
        let is_rpc = RpcProtocol::of(&open.exchange).is_some();
        let shared = Arc::new(Mutex::new(open));
        if is_rpc {
            shared.lock().offer(&shared);
        }
        Self(Some(shared))
    }

    /// Lets the record tell a listener that was stopped from a client that left, and learn its program's name.
    #[must_use]
    pub fn on(self, peer: &Peer) -> Self {
        self.with(|open| {
            open.stopped = Some(peer.stopped.clone());
            open.program = peer.program.clone();
        });
        self
    }

    /// Lists the exchange as held until there is a verdict.
    pub(crate) async fn hold(&self, holds: &Holds, hold: Hold) -> Verdict {
        let mut verdict = None;
        self.with(|open| {
            open.exchange.held = Some(hold.at);
            open.publish();
            verdict = Some(holds.hold(open.exchange.id, hold));
        });
        let Some(verdict) = verdict else { return Verdict::Continue(Default::default()) };
        let verdict = verdict.await;
        self.with(|open| {
            open.exchange.release(verdict.interferes());
            open.publish();
        });
        verdict
    }

    /// It is a connection that is passed on unread.
    pub(crate) fn relays(&self, why: &str) {
        self.with(|open| {
            open.exchange.relay = Some(Relayed { why: why.into(), ..Relayed::default() });
            open.publish();
        });
    }

    pub(crate) fn relayed(&self, sent: u64, received: u64) {
        self.edit(|exchange| {
            if let Some(relay) = &mut exchange.relay {
                (relay.sent, relay.received) = (relay.sent + sent, relay.received + received);
            }
        });
    }

    /// Has `ending` called with the whole exchange when it is over.
    pub fn on_end(&self, ending: impl FnOnce(&Exchange) + Send + 'static) {
        self.with(|open| open.endings.push(Box::new(ending)));
    }

    fn with(&self, change: impl FnOnce(&mut Open)) {
        if let Some(open) = &self.0 {
            change(&mut open.lock());
        }
    }

    pub(crate) fn edit(&self, edit: impl FnOnce(&mut Exchange)) {
        self.with(|open| edit(&mut open.exchange));
    }

    pub(crate) fn message(&self, message: Message) {
        self.with(|open| open.message(message));
    }

    pub(crate) fn end(&self) {
        self.with(|open| open.end(None));
    }

    pub(crate) fn fail(&self, phase: Phase, text: String) {
        self.with(|open| open.end(Some(Failure { cause: Cause::Broke { phase }, text })));
    }

    /// The request's body, to be forwarded.
    pub(crate) fn request(&self, call: &mut Call) -> Body {
        let body = call.take_body();
        if self.0.is_none() || call.body().is_some() {
            return body;
        }
        self.with(|open| open.sent = Some(Copy::new(&call.headers)));
        Tapped { body, record: self.clone(), is_request: true }.boxed_unsync()
    }

    /// Notes the response's head, and copies its body as the client reads it.
    pub(crate) fn response(
        self,
        call: &Call,
        response: hyper::Response<Body>,
        headers: Headers,
    ) -> hyper::Response<Body> {
        let Some(shared) = &self.0 else { return response };
        let (mut open, status, mime) = (shared.lock(), response.status().as_u16(), headers.mime());
        let declared = || response.headers().get("content-length")?.to_str().ok()?.parse().ok();
        let bodiless = call.method == "HEAD" || matches!(status, 204 | 304) || response.body().is_end_stream();
        let (format, mut copy) = (stream_format(&mime), Copy::new(&headers));
        copy.framer = format.map(Framer::new);
        if format.is_some() {
            open.offer(shared);
        }
        (open.received, open.length) = (Some(copy), response.body().size_hint().exact().or_else(declared));
        open.exchange.stream = format.map(Stream::new).or(open.exchange.stream.take().filter(|_| status == 101));
        let protocol = Some(call.short_protocol().to_owned());
        let remote_address = open.exchange.response.take().and_then(|known| known.remote_address);
        open.exchange.response =
            Some(Response { status, at: now(), headers, mime, protocol, remote_address, ..Response::default() });
        if bodiless && status != 101 {
            open.end(None);
            return response;
        }
        if status == 101 || open.length.is_none_or(|length| length > BRIEF) {
            open.publish();
        }
        drop(open);
        response.map(|body| Tapped { body, record: self, is_request: false }.boxed_unsync())
    }
}

impl Open {
    fn offer(&self, shared: &Arc<Mutex<Self>>) {
        self.place.iter().for_each(|(log, _)| log.follow(self.exchange.id, Flowing(Arc::downgrade(shared))));
    }

    fn message(&self, message: Message) {
        self.place.iter().for_each(|(log, _)| log.message(Message { request: self.exchange.id, ..message.clone() }));
    }

    fn publish(&self) {
        self.place.iter().for_each(|(log, seq)| log.revise(*seq, self.exchange.clone()));
    }

    fn end(&mut self, failure: Option<Failure>) {
        if !self.exchange.is_open() {
            return;
        }
        if let Some(last) = self.received.as_mut().and_then(|copy| copy.framer.take()?.finish()) {
            self.message(last);
        }
        let exchange = &mut self.exchange;
        (exchange.ended, exchange.held) = (Some(now()), None);
        if let Some(program) = self.program.get() {
            exchange.program = Some(program.to_owned());
        }
        exchange.failure = failure.or(exchange.failure.take());
        let is_bomb = [&self.sent, &self.received].into_iter().flatten().any(Copy::is_bomb);
        if is_bomb && exchange.remark.is_none() {
            let remark = "a decompression bomb, or as good as one: passed on as it came, and not decoded past 8 MiB";
            exchange.remark = Some(remark.into());
        }
        self.sent.take().into_iter().for_each(|copy| exchange.request_body = copy.finish());
        if let Some((response, copy)) = exchange.response.as_mut().zip(self.received.take()) {
            response.body = copy.finish();
        }
        self.endings.drain(..).for_each(|ending| ending(exchange));
        if let Some((log, seq)) = self.place.take() {
            let rest = Exchange { ended: exchange.ended, ..Exchange::default() };
            log.revise(seq, std::mem::replace(exchange, rest));
        }
    }

    fn take(&mut self, frame: &Frame<Bytes>, is_request: bool) {
        let copy = if is_request { &mut self.sent } else { &mut self.received };
        match (frame.data_ref().zip(copy.as_mut()), frame.trailers_ref()) {
            (Some((data, copy)), _) => {
                let (messages, is_whole) = (copy.push(data), !is_request && Some(copy.sent()) == self.length);
                messages.into_iter().for_each(|message| self.message(message));
                // Over HTTP/2, trailers may yet follow.
                if is_whole && self.exchange.response.as_ref().is_some_and(|response| !response.mime.contains("grpc")) {
                    self.end(None);
                }
            }
            (_, Some(trailers)) if !is_request => {
                self.exchange.response.iter_mut().for_each(|response| response.trailers = listed(trailers));
                self.end(None);
            }
            _ => {}
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.exchange.is_open() {
            self.end(Some(match self.stopped.as_ref().is_some_and(CancellationToken::is_cancelled) {
                true => Failure { cause: Cause::Interrupted, text: "its listener was stopped".into() },
                false => Failure { cause: Cause::Cancelled, text: "the client left".into() },
            }));
        }
    }
}

impl hyper::body::Body for Tapped {
    type Data = Bytes;
    type Error = body::Cause;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, body::Cause>>> {
        let next = ready!(Pin::new(&mut self.body).poll_frame(cx));
        match &next {
            Some(Ok(frame)) => self.record.with(|open| open.take(frame, self.is_request)),
            Some(Err(error)) => {
                let phase = if self.is_request { Phase::Request } else { Phase::Response };
                self.record.fail(phase, crate::upstream::root_cause(&**error));
            }
            None => {}
        }
        if !self.is_request && (next.is_none() || self.body.is_end_stream()) {
            self.record.end();
        }
        Poll::Ready(next)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
