//! Rules for a tab's WebSockets. `js/scripted.js` stands in for the socket, and this is the server's end of it.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::framing::socket_message;
use tapline_model::{Cause, Close, Exchange, Failure, Headers, Message, Resource, Response, Stream, StreamFormat};
use tapline_net::{Machine, Timetable};
use tapline_rules::{Answer, Frame, Plan, Request, Script};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Feed;
use super::intercept::ACKNOWLEDGE;
use super::requests::Hop;

#[derive(Default)]
pub(super) struct Sockets {
    /// What the page was last told to ask about.
    globs: Vec<String>,
    /// By execution context and the page's own number.
    open: HashMap<(u64, u64), UnboundedSender<Step>>,
}

#[derive(Deserialize)]
pub(super) struct Report {
    id: u64,
    #[serde(flatten)]
    step: Step,
}

#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "lowercase")]
enum Step {
    Open { url: String, origin: String, protocols: Vec<String> },
    Send { text: Option<String>, base64: Option<String> },
    Close { code: Option<u16>, reason: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ContextGone {
    pub execution_context_id: u64,
}

/// One socket of the page.
struct Line {
    feed: Arc<Feed>,
    place: (u64, u64),
    /// In the table of requests.
    key: String,
}

impl Sockets {
    /// Those of one context, or of all.
    pub(super) fn forget(&mut self, gone: Option<ContextGone>) {
        self.open.retain(|(context, _), _| gone.as_ref().is_some_and(|gone| gone.execution_context_id != *context));
    }
}

impl Feed {
    /// A later script overrides an earlier one, so none need be taken back.
    pub(super) fn script_sockets(&self, globs: &[String]) -> impl Future<Output = ()> + use<> {
        let changed = std::mem::replace(&mut self.scripted.lock().globs, globs.to_vec()) != globs;
        let told = changed.then(|| {
            let function = crate::exported(include_str!("../../js/scripted.js"));
            let source = format!("({function})({});\n//# sourceURL=tapline://scripted.js", json!(globs));
            let (method, params) = match self.worker {
                Some(_) => ("Runtime.evaluate", json!({ "expression": source })),
                None => ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source, "runImmediately": true })),
            };
            self.session.call_within::<Ignored>(ACKNOWLEDGE, method, params)
        });
        async { drop(futures_util::future::OptionFuture::from(told).await) }
    }

    pub(super) fn scripted_reported(self: &Arc<Self>, context: u64, Report { id, step }: Report) {
        let place = (context, id);
        let Step::Open { url, origin, protocols } = step else {
            return self.scripted.lock().open.get(&place).map_or((), |line| drop(line.send(step)));
        };
        let line = Line { feed: self.clone(), place, key: format!("{:?} {context} {id}", self.session.id()) };
        let mut headers = Headers::from_iter([("Upgrade", "websocket"), ("Origin", &origin)]);
        protocols.iter().for_each(|name| headers.push("Sec-WebSocket-Protocol", name));
        let Some(plan) = self.capture.owner.plan(self.tab, &Request::new("GET", &url, &headers)) else {
            return line.tell(json!({ "pass": true }));
        };
        if let Answer::Forward(_) = plan.answer {
            return drop(tokio::spawn(async move {
                tokio::time::sleep(plan.delay).await;
                line.tell(json!({ "pass": true }));
            }));
        }
        let exchange = Exchange {
            resource: Resource::WebSocket,
            method: "GET".into(),
            url,
            request_headers: headers,
            started: self.capture.owner.now(),
            rule: Some(plan.rule),
            stream: Some(Stream::new(StreamFormat::WebSocket)),
            ..Exchange::default()
        };
        self.capture.requests.lock().chain(&line.key).hops.push(Hop::begin(self, exchange));
        let (sender, steps) = unbounded_channel();
        self.scripted.lock().open.insert(place, sender);
        tokio::spawn(line.serve(plan, steps));
    }
}

impl Line {
    async fn serve(self, Plan { delay, answer, .. }: Plan, mut steps: UnboundedReceiver<Step>) {
        let failure = |cause, text: &str| Err(Failure { cause, text: text.into() });
        let ending = match (tokio::time::timeout(delay, steps.recv()).await, answer) {
            (Ok(_), _) => failure(Cause::Cancelled, "the page closed it"),
            (_, Answer::Socket(script)) => {
                self.converse(&script, steps).await.map_or(failure(Cause::Cancelled, "the page went away"), Ok)
            }
            (_, Answer::Respond(response)) => {
                self.respond(response.status);
                failure(Cause::Network, "the handshake was refused")
            }
            _ => failure(Cause::Network, "the rule broke the connection"),
        };
        let close = ending.clone().unwrap_or_else(|_| Close::abnormal());
        self.tell(json!(close));
        self.with_hop(|hop| {
            let is_told = !ending.as_ref().is_err_and(|failure| failure.cause == Cause::Cancelled);
            hop.exchange.stream.iter_mut().for_each(|stream| stream.close = is_told.then(|| close.clone()));
            (hop.exchange.ended, hop.exchange.failure) = (Some(self.feed.capture.owner.now()), ending.err());
            hop.publish(&*self.feed.capture.owner);
        });
        self.feed.capture.requests.lock().retire(&self.key);
        self.feed.scripted.lock().open.remove(&self.place);
    }

    /// `None` if the page has gone.
    async fn converse(&self, script: &Script, mut steps: UnboundedReceiver<Step>) -> Option<Close> {
        self.respond(101);
        self.tell(json!({ "protocol": script.protocol().unwrap_or_default() }));
        let mut timetable = Timetable::default();
        timetable.add(script.opened(&Machine));
        loop {
            tokio::select! {
                frame = timetable.next() => {
                    frame.message().into_iter().for_each(|message| self.record(message));
                    match frame {
                        Frame::Text(text) => self.tell(json!({ "text": text })),
                        Frame::Binary(bytes) => self.tell(json!({ "base64": BASE64_STANDARD.encode(bytes) })),
                        Frame::Close(close) => return Some(close),
                    }
                }
                step = steps.recv() => match step? {
                    Step::Send { text, base64 } => {
                        let binary = base64.and_then(|text| BASE64_STANDARD.decode(text).ok());
                        let (is_binary, bytes) = (binary.is_some(), binary.or(text.map(String::into_bytes)).unwrap_or_default());
                        self.record(Message { sent: true, ..socket_message(&bytes, bytes.len(), is_binary) });
                        timetable.add(script.heard(&bytes, &Machine));
                    }
                    Step::Close { code: Some(code), reason } => return Some(Close { code, reason: reason.unwrap_or_default() }),
                    Step::Close { .. } | Step::Open { .. } => return Some(Close::unexplained()),
                },
                () = self.feed.session.connection().closed() => return None,
            }
        }
    }

    fn tell(&self, heard: Value) {
        let (context, id) = self.place;
        let expression = format!(
            "globalThis[Symbol.for('tapline.streams')].hear({id}, {heard})\n//# sourceURL=tapline://scripted.js"
        );
        self.feed.session.send("Runtime.evaluate", json!({ "expression": expression, "contextId": context }));
    }

    fn respond(&self, status: u16) {
        let owner = &*self.feed.capture.owner;
        self.with_hop(|hop| {
            hop.exchange.response = Some(Response { status, at: owner.now(), ..Response::default() });
            hop.last_heard = std::time::Instant::now();
            hop.publish(owner);
        });
    }

    fn record(&self, message: Message) {
        let owner = &*self.feed.capture.owner;
        self.with_hop(|hop| hop.record_message(message, owner.now(), owner));
    }

    /// Unless a navigation has ended it.
    fn with_hop(&self, change: impl FnOnce(&mut Hop)) {
        if let Some(hop) = self.feed.capture.requests.lock().hop(&self.key).filter(|hop| hop.exchange.is_open()) {
            change(hop);
        }
    }
}
