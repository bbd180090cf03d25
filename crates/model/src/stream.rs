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
