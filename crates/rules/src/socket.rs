//! A scripted WebSocket.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_checks::Subject;
use tapline_model::framing::socket_message;
use tapline_model::{Close, Headers, Message, Source, is_default};

use crate::forms::{exact, present};
use crate::plan::Filler;
use crate::{Asked, BodyCondition, JsonText, Live, OneOrMany, Outcome, Request, World, json};

/// The close code for a fault on the server's side.
const INTERNAL_ERROR: u16 = 1011;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Socket {
    /// The subprotocol to choose; the client's first when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub protocol: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub on_open: OneOrMany<SocketStep>,
    /// The first that fits a message answers it.
    #[serde(skip_serializing_if = "is_default")]
    pub on_message: Vec<Reaction>,
    /// The strings in `send` are templates, which know the client's `message`.
    #[serde(skip_serializing_if = "is_default")]
    pub template: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reaction {
    /// Text anywhere in the message, or an operator.
    #[serde(skip_serializing_if = "is_default")]
    pub text: Option<BodyCondition>,
    /// The message is JSON that has these values, among others.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "exact")]
    pub json: Option<JsonText>,
    pub then: OneOrMany<SocketStep>,
}

/// Waits, sends and closes, in that order, as far as each is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SocketStep {
    #[serde(skip_serializing_if = "is_default")]
    pub after_ms: u64,
    /// Text is sent as it is, and anything else as JSON.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "present")]
    pub send: Option<Value>,
    /// A binary message.
    #[serde(skip_serializing_if = "is_default")]
    pub base64: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub close: Option<SocketClose>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SocketClose {
    /// 1006 breaks the connection with no goodbye.
    pub code: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Text(String),
    Binary(Bytes),
    Close(Close),
}

/// A [`Socket`] for one connection. It gives frames, each with its wait from the moment of asking.
#[derive(Clone, Debug)]
pub struct Script {
    live: Arc<Live>,
    step: usize,
    url: String,
    headers: Headers,
    source: Source,
}

impl Frame {
    /// As the timeline has it.
    pub fn message(&self) -> Option<Message> {
        match self {
            Self::Text(text) => Some(socket_message(text.as_bytes(), text.len(), false)),
            Self::Binary(bytes) => Some(socket_message(bytes, bytes.len(), true)),
            Self::Close(_) => None,
        }
    }
}

impl SocketClose {
    fn frame(&self) -> Frame {
        let is_abnormal = self.code == Close::abnormal().code;
        Frame::Close(if is_abnormal {
            Close::abnormal()
        } else {
            Close { code: self.code, reason: self.reason.clone() }
        })
    }
}

impl Script {
    pub(crate) fn new(live: Arc<Live>, step: usize, request: &Request) -> Self {
        Self { live, step, url: request.url.to_owned(), headers: request.headers.clone(), source: request.source }
    }

    fn socket(&self) -> &Socket {
        let Outcome::Socket(socket) = &self.live.rule.then.steps()[self.step] else {
            unreachable!("made for a socket")
        };
        socket
    }

    /// The subprotocol to accept. A client gives up on one that it did not offer.
    pub fn protocol(&self) -> Option<&str> {
        let offered: Vec<_> =
            self.headers.all("sec-websocket-protocol").flat_map(|list| list.split(',')).map(str::trim).collect();
        offered.iter().find(|name| self.socket().protocol.as_deref() == Some(name)).or(offered.first()).copied()
    }

    pub fn opened(&self, world: &dyn World) -> Vec<(Duration, Frame)> {
        self.frames(&self.socket().on_open, None, world)
    }

    pub fn heard(&self, message: &[u8], world: &dyn World) -> Vec<(Duration, Frame)> {
        let message = Subject::new(message);
        let has = |wanted| message.exact_json().is_some_and(|got| json::lacks(wanted, got).is_none());
        let reaction = self.socket().on_message.iter().find(|Reaction { text, json, .. }| {
            text.as_ref().is_none_or(|text| text.fits(&message, world.now()))
                && json.as_ref().map(JsonText::kept).is_none_or(has)
        });
        reaction.map(|reaction| self.frames(&reaction.then, Some(message.text()), world)).unwrap_or_default()
    }

    fn frames(&self, steps: &[SocketStep], message: Option<&str>, world: &dyn World) -> Vec<(Duration, Frame)> {
        let asked = Asked::new(Request { source: self.source, ..Request::new("GET", &self.url, &self.headers) });
        let extra: Map<_, _> = message.iter().map(|text| ("message".to_owned(), Value::from(*text))).collect();
        let filler = Filler { extra: Some(&extra), ..Filler::new(&self.live, self.step, &asked, world) };
        let (mut frames, mut wait) = (Vec::new(), Duration::ZERO);
        for step in steps {
            wait += Duration::from_millis(step.after_ms);
            let text = step.send.iter().map(|value| match filler.json(value) {
                Ok(value) => Frame::Text(json::text(&value)),
                Err(mut reason) => {
                    reason.truncate(reason.floor_char_boundary(123));
                    Frame::Close(Close { code: INTERNAL_ERROR, reason })
                }
            });
            let binary = step.base64.iter().flat_map(|text| BASE64_STANDARD.decode(text));
            let all = text
                .chain(binary.map(|bytes| Frame::Binary(bytes.into())))
                .chain(step.close.as_ref().map(SocketClose::frame));
            frames.extend(all.map(|frame| (wait, frame)));
        }
        frames
    }
}
