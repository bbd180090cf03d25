//! A response that arrives as messages: a WebSocket, server-sent events or NDJSON.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Millis, RequestId, is_default};

/// The state of a response that arrives as messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stream {
    pub format: StreamFormat,
    /// How the page saw a WebSocket close.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub close: Option<Close>,
    /// When the page's `EventSource` fired `error` for this connection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_at: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StreamFormat {
    WebSocket,
    Sse,
    Ndjson,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Close {
    pub code: u16,
    pub reason: String,
}

/// One WebSocket message, server-sent event or NDJSON line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Message {
    pub request: RequestId,
    /// Its place among its connection's messages, from 1.
    #[serde(skip_serializing_if = "is_default")]
    pub number: u64,
    /// The client sent it; otherwise it was received.
    #[serde(skip_serializing_if = "is_default")]
    pub sent: bool,
    /// A server-sent event's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The text, or Base64 when `binary`.
    pub data: String,
    #[serde(skip_serializing_if = "is_default")]
    pub binary: bool,
    /// The whole message's length in bytes.
    pub size: u64,
    /// `data` holds only the beginning.
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// It is on a development server's hot-reload socket.
    #[serde(skip_serializing_if = "is_default")]
    pub dev_server: bool,
}

impl Close {
    /// The connection ended with no goodbye.
    pub fn abnormal() -> Self {
        Self { code: 1006, reason: String::new() }
    }

    /// The goodbye gave no code.
    pub fn unexplained() -> Self {
        Self { code: 1005, reason: String::new() }
    }
}

impl Stream {
    pub fn new(format: StreamFormat) -> Self {
        Self { format, close: None, error_at: None }
    }
}

impl Message {
    /// Whether it only keeps the connection alive: a ping or a pong by any of the usual libraries.
    pub fn is_heartbeat(&self) -> bool {
        let is_beat = |word: &str| {
            ["ping", "pong", "heartbeat", "hb", "keepalive", "ka"].iter().any(|beat| word.eq_ignore_ascii_case(beat))
        };
        let data = self.data.trim();
        if self.binary || data.len() > 120 {
            return self.size == 0;
        }
        let json: serde_json::Value = serde_json::from_str(data).unwrap_or_default();
        let only = if let Some([only]) = json.as_array().map(Vec::as_slice) { only } else { &json };
        let named = ["type", "event", "action", "op", "method", "topic"]
            .iter()
            .any(|name| only[name].as_str().is_some_and(is_beat));
        // Engine.IO's two, SockJS's, SignalR's, and Phoenix's with its answer.
        let is_bare = matches!(data, "2" | "3" | "h" | "{\"type\":6}\u{1e}") && self.event.is_none();
        (data.is_empty() && self.event.is_none())
            || is_bare
            || is_beat(data)
            || named
            || json[2] == "phoenix"
            || self.event.as_deref().is_some_and(is_beat)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heartbeat_is_told_from_a_message_that_only_mentions_one() {
        let is_heartbeat = |data: &&str| {
            Message { data: (*data).into(), size: data.len() as u64, ..Message::default() }.is_heartbeat()
        };
        assert!(["PING", "2", r#"{"type":"pong"}"#, r#"[{"topic":"hb","data":1}]"#].iter().all(is_heartbeat));
        assert!(!["ping me", "42", r#"{"type":"chat","text":"ping"}"#].iter().any(is_heartbeat));
    }
}
