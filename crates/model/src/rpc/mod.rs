//! gRPC, gRPC-Web and Connect: telling such a call from others, and how it ended, which HTTP's status does not say.

mod frames;
#[cfg(test)]
mod tests;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::frames::{RpcFrame, RpcFrames};
use crate::text::{head, quote};
use crate::{Address, Exchange, Headers, Source};

/// By gRPC's number. Connect spells them in lower case.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];
const UNKNOWN: &str = CODES[2];
const MESSAGE_CHARS: usize = 8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RpcProtocol {
    Grpc,
    GrpcWeb,
    Connect,
}

/// How a gRPC, gRPC-Web or Connect call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RpcStatus {
    pub protocol: RpcProtocol,
    /// gRPC's name for it, such as `OK` or `NOT_FOUND`.
    pub code: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl RpcProtocol {
    pub fn of(exchange: &Exchange) -> Option<Self> {
        let headers = &exchange.request_headers;
        let mime = headers.mime();
        match mime.strip_prefix("application/").and_then(|kind| kind.split('+').next()) {
            Some("grpc") => Some(Self::Grpc),
            Some("grpc-web" | "grpc-web-text") => Some(Self::GrpcWeb),
            Some("connect" | "proto") => Some(Self::Connect),
            _ => {
                let in_query = || Address::of(&exchange.url).values("connect").any(|version| version == "v1");
                let is_get = exchange.method == "GET" && exchange.url.contains("connect=v1") && in_query();
                (is_get || headers.get("connect-protocol-version").is_some()).then_some(Self::Connect)
            }
        }
    }
}

impl RpcStatus {
    /// `None` for another kind of request, and when the status has not come or is in a body that was not kept.
    pub fn of(exchange: &Exchange) -> Option<Self> {
        let protocol = RpcProtocol::of(exchange)?;
        Self::given(exchange, protocol).or_else(|| Self::withheld(exchange, protocol))
    }

    /// A whole response with no status is an error to the client, as when a gateway drops the trailers.
    fn withheld(exchange: &Exchange, protocol: RpcProtocol) -> Option<Self> {
        let response = exchange.response.as_ref().filter(|response| response.status == 200)?;
        let body = &response.body;
        let is_whole = !exchange.is_open()
            && exchange.failure.is_none()
            && body.missing.is_none()
            && body.bytes.len() as u64 == body.size;
        // A browser does not report trailers, and a file may leave anything out.
        let would_show = match exchange.source {
            Source::Proxy | Source::Server | Source::Replay => true,
            Source::Tab => protocol != RpcProtocol::Grpc,
            Source::Har | Source::Process => false,
        };
        let frames = (is_whole && would_show).then(|| RpcFrames::of(&response.headers, &body.bytes))??;
        let has_end = frames.iter().any(|frame| frame.is_end());
        (!has_end).then(|| Self { protocol, code: UNKNOWN.into(), message: "the response ended with no status".into() })
    }

    fn given(exchange: &Exchange, protocol: RpcProtocol) -> Option<Self> {
        let response = exchange.response.as_ref()?;
        let end = || RpcFrames::of(&response.headers, &response.body.bytes)?.end();
        let (code, message) = match protocol {
            RpcProtocol::Connect if response.mime.starts_with("application/connect") => {
                connect_error(&serde_json::from_slice::<Value>(&end()?).ok()?["error"])
            }
            RpcProtocol::Connect if response.status == 200 => {
                let is_answer = matches!(&*response.mime, "application/proto" | "application/json");
                (is_answer && exchange.failure.is_none()).then(|| connect_error(&Value::Null))?
            }
            RpcProtocol::Connect => connect_error(&response.body.json().filter(|error| error["code"].is_string())?),
            _ => (grpc_status(&response.trailers).or_else(|| grpc_status(&response.headers)))
                .or_else(|| grpc_status(&web_trailers(&end()?)))?,
        };
        Some(Self { protocol, code: code.into(), message: head(&message, MESSAGE_CHARS).into() })
    }

    pub fn is_ok(&self) -> bool {
        self.code == CODES[0]
    }
}

impl std::fmt::Display for RpcStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", crate::name_of(&self.protocol), self.code)?;
        // Servers put "OK" in the message of a success.
        if self.is_ok() || self.message.is_empty() { Ok(()) } else { write!(f, " {}", quote(&self.message, 200)) }
    }
}

/// The content of gRPC-Web's last frame.
pub fn web_trailers(frame: &[u8]) -> Headers {
    let text = String::from_utf8_lossy(frame);
    text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim())).collect()
}

fn grpc_status(headers: &Headers) -> Option<(&'static str, String)> {
    let code = headers.get("grpc-status")?.trim().parse().ok().and_then(|number: usize| CODES.get(number));
    let message = percent_decode_str(headers.get("grpc-message").unwrap_or_default()).decode_utf8_lossy();
    Some((code.unwrap_or(&UNKNOWN), message.into()))
}

fn connect_error(error: &Value) -> (&'static str, String) {
    if error.is_null() {
        return (CODES[0], String::new());
    }
    let name = error["code"].as_str().unwrap_or_default().replace("canceled", "cancelled");
    let code = CODES[1..].iter().find(|code| code.eq_ignore_ascii_case(&name));
    (code.unwrap_or(&UNKNOWN), error["message"].as_str().unwrap_or_default().into())
}
