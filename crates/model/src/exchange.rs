//! One request with its response: the record that every source of traffic writes.

use std::borrow::Cow;
use std::net::IpAddr;

use bytes::Bytes;
use memchr::memchr3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rpc::RpcStatus;
use crate::{Address, Frame, Headers, Millis, RequestId, RuleId, Stream, ip_of, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Exchange {
    pub id: RequestId,
    pub source: Source,
    #[serde(rename = "type")]
    pub resource: Resource,
    pub method: String,
    pub url: String,
    pub request_headers: Headers,
    #[serde(skip_serializing_if = "is_default")]
    pub request_body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    pub started: Millis,
    /// Absent while the request is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initiator: Option<Initiator>,
    /// The hop whose redirect led here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<RequestId>,
    /// The captured request that `replay` sent again as this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<RequestId>,
    /// The rule that answered in the server's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<RuleId>,
    /// The rule that held it before the server got it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delayed_by: Option<RuleId>,
    /// The kind of worker that made the request, if the page did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Worker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<Stream>,
    /// Outside a tab: the client's `http/1.1` or `h2`, and its program.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// Its `traceparent` is tapline's, and not the page's.
    #[serde(skip_serializing_if = "is_default")]
    pub trace_added: bool,
    /// It is a tab's own request once more, as a development server or a gateway passes it on.
    #[serde(skip_serializing_if = "is_default")]
    pub passed_on: bool,
    /// A development server's hot-reload socket, where its URL does not show that.
    #[serde(skip_serializing_if = "is_default")]
    pub dev_server: bool,
    /// The tab's request whose trace it carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<RequestId>,
    /// Failing that, a tab's request that was waiting when it began, which proves no connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub during: Option<RequestId>,
    /// A rule is holding it there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relay: Option<Relayed>,
    /// Something odd about it that is no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    // Stored, since it can be in a body, which a listing does not load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rpc: Option<RpcStatus>,
    /// By which a preload tells the line that made it.
    #[serde(skip)]
    pub call: Option<CallKey>,
}

/// The `nth` request on a connection that a preload named.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallKey {
    pub connection: String,
    pub nth: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Request,
    Response,
}

/// A connection that the proxy passed on unread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Relayed {
    pub why: String,
    /// Bytes from the client, and from the server.
    pub sent: u64,
    pub received: u64,
}

/// Where traffic was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Tab,
    Proxy,
    Server,
    Har,
    Replay,
    // Only a process told of it, so it has no headers and no bodies.
    Process,
}

/// What the request was for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Document,
    Fetch,
    Xhr,
    WebSocket,
    EventSource,
    Preflight,
    Ping,
    Script,
    Stylesheet,
    Image,
    Font,
    Media,
    /// A connection of the proxy whose requests were not seen.
    Tunnel,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Worker {
    Dedicated,
    Shared,
    Service,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Response {
    pub status: u16,
    /// When the headers arrived.
    pub at: Millis,
    pub headers: Headers,
    #[serde(skip_serializing_if = "is_default")]
    pub trailers: Headers,
    /// The media type without parameters, in lower case.
    pub mime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_from: Option<ServedFrom>,
    /// The server answered 304, and the page got this from its cache.
    #[serde(skip_serializing_if = "is_default")]
    pub revalidated: bool,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServedFrom {
    Cache,
    ServiceWorker,
}

/// The kept copy of a body, after any content encoding was undone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Body {
    /// The whole body's length in bytes, which the copy may fall short of.
    pub size: u64,
    /// The copy holds only the beginning.
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// Why there is no copy. An empty body is not a missing one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    /// Stored apart from the record, and loaded only when asked for.
    #[serde(skip)]
    pub bytes: Bytes,
}

/// Why a request ended without a whole response.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    #[serde(flatten)]
    pub cause: Cause,
    /// As the source put it, such as `net::ERR_CONNECTION_REFUSED`.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "cause", rename_all = "snake_case")]
pub enum Cause {
    Network,
    /// The app gave the request up, or the page went away.
    Cancelled,
    /// The browser refused to send it, as under a Content Security Policy.
    Blocked,
    Cors {
        /// The DevTools protocol's `Network.CorsError`, such as `HeaderDisallowedByPreflightResponse`.
        reason: String,
        /// The header, method or origin at fault, where the browser names one.
        parameter: String,
    },
    /// A connection of tapline's own failed.
    Broke {
        phase: Phase,
    },
    /// Capture stopped while the request was open, so its end is unknown.
    Interrupted,
}

/// How far a request had come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    ClientTls,
    Request,
    Dns,
    Connect,
    UpstreamTls,
    Response,
}

/// Milliseconds spent in each phase. A phase that did not happen is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timing {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dns: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connect: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Initiator {
    /// `script`, `parser`, `preflight` or `other`.
    pub kind: String,
    /// Innermost frame first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
}

impl Resource {
    /// A call that the page's code made, as opposed to a page or something it loads.
    pub fn is_api(self) -> bool {
        matches!(self, Self::Fetch | Self::Xhr | Self::WebSocket | Self::EventSource)
    }

    pub fn is_asset(self) -> bool {
        matches!(self, Self::Script | Self::Stylesheet | Self::Image | Self::Font | Self::Media | Self::Other)
    }
}

impl Body {
    /// The most that is kept of one body.
    pub const LIMIT: usize = 8 << 20;

    pub fn keep(bytes: impl Into<Bytes>) -> Self {
        Self::keep_at_most(bytes, Self::LIMIT)
    }

    pub fn keep_at_most(bytes: impl Into<Bytes>, limit: usize) -> Self {
        let bytes: Bytes = bytes.into();
        let (size, truncated) = (bytes.len() as u64, bytes.len() > limit);
        // A slice would keep the whole allocation alive.
        let bytes = if truncated { Bytes::copy_from_slice(&bytes[..limit]) } else { bytes };
        Self { size, truncated, missing: None, bytes }
    }

    pub fn missing(reason: impl Into<String>) -> Self {
        Self { missing: Some(reason.into()), ..Self::default() }
    }

    /// The copy as text, or `None` for a binary body.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        // With no early exit, many bytes are tested at once.
        let start = &self.bytes[..self.bytes.len().min(1024)];
        let binary = start.iter().fold(false, |found, byte| found | (*byte <= 8) | (0x0e..=0x1a).contains(byte));
        (!binary).then(|| String::from_utf8_lossy(&self.bytes))
    }

    /// The same, in the charset that its headers name. A browser and a mask leave UTF-8 whatever those say, and bytes
    /// that are valid as that are hardly ever meant as another.
    pub fn text_in(&self, headers: &Headers) -> Option<Cow<'_, str>> {
        let is_wide = headers.charset().output_encoding() != headers.charset();
        match self.text() {
            Some(Cow::Owned(_)) => Some(headers.decode(&self.bytes)),
            None if is_wide => Some(headers.decode(&self.bytes)),
            text => text,
        }
    }

    /// The body as JSON, if the copy is whole and parses. `Response.json()` skips a byte order mark, so this does too.
    pub fn json(&self) -> Option<serde_json::Value> {
        let bytes = self.bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.bytes);
        (!self.truncated).then(|| serde_json::from_slice(bytes).ok())?
    }
}

impl Exchange {
    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    pub fn is_open(&self) -> bool {
        self.ended.is_none()
    }

    /// Open, and with no response so far.
    pub fn is_waiting(&self) -> bool {
        self.is_open() && self.response.is_none()
    }

    /// An error status of HTTP or of an RPC, or a failure that the app did not choose.
    pub fn is_failed(&self) -> bool {
        let broke = |failure: &Failure| !matches!(failure.cause, Cause::Cancelled | Cause::Interrupted);
        self.status().is_some_and(|status| status >= 400)
            || self.rpc.as_ref().is_some_and(|rpc| !rpc.is_ok())
            || self.failure.as_ref().is_some_and(broke)
    }

    /// It is held no longer. If it was changed meanwhile, the rule did more than delay it.
    pub fn release(&mut self, changed: bool) {
        self.held = None;
        if changed {
            self.rule = self.delayed_by.take();
        }
    }

    /// Takes up the RPC status, if it shows by now.
    pub fn note_rpc(&mut self) {
        self.rpc = self.rpc.take().or_else(|| RpcStatus::of(self));
    }

    /// Where it went, if that is known.
    pub fn server_ip(&self) -> Option<IpAddr> {
        let connected = || {
            let address = self.response.as_ref()?.remote_address.as_deref()?;
            ip_of(address).or_else(|| ip_of(address.rsplit_once(':')?.0))
        };
        ip_of(Address::of(&self.url).host).or_else(connected)
    }

    pub fn duration_ms(&self) -> Option<i64> {
        self.ended.map(|ended| (ended - self.started).max(0))
    }

    pub fn response_body(&self) -> Option<&Body> {
        self.response.as_ref().map(|response| &response.body)
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        self.response.iter_mut().map(|response| &mut response.body).chain([&mut self.request_body])
    }
}

/// A URL's origin and the rest: `("https://a.test", "/x?y")`. A URL with no host has an empty origin.
pub fn split_origin(url: &str) -> (&str, &str) {
    let bytes = url.as_bytes();
    let Some(start) = memchr3(b':', b'/', b'?', bytes).filter(|&at| bytes[at..].starts_with(b"://")) else {
        return ("", url);
    };
    let host = start + "://".len();
    url.split_at(memchr3(b'/', b'?', b'#', &bytes[host..]).map_or(url.len(), |end| host + end))
}

/// A URL as replies print it: the path alone on `origin`, and with its host elsewhere.
pub fn short_url<'a>(url: &'a str, origin: &str) -> &'a str {
    let (own, rest) = split_origin(url);
    match (own.split_once("://"), origin.split_once("://")) {
        (Some((_, host)), Some((_, home))) if host == home && !rest.is_empty() => rest,
        (Some(("http" | "https" | "ws" | "wss", host)), _) => &url[own.len() - host.len()..],
        _ => url,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_the_origin_that_the_reader_knows() {
        let short = |url| short_url(url, "http://app.test:3000");
        assert_eq!(short("http://app.test:3000/a?b=1"), "/a?b=1");
        assert_eq!(short("ws://app.test:3000/live"), "/live");
        assert_eq!(short("https://api.test/v1"), "api.test/v1");
        assert_eq!(short("blob:http://app.test:3000/1"), "blob:http://app.test:3000/1");
    }

    #[test]
    fn a_cut_body_is_never_read_as_json() {
        assert_eq!(Body::keep_at_most("123", 3).json(), Some(123.into()));
        assert_eq!(Body::keep_at_most("1234", 3).json(), None);
    }
}
