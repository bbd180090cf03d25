//! A request that a listener has received, with its body still to come or read.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Version};
use tapline_model::{Decoder, Headers, Millis, Source};
use tapline_rules::Request;
use tokio_util::sync::CancellationToken;

use crate::body::{self, Body, Cause};
use crate::head::{self, listed};
use crate::hold::Amendment;
use crate::proxy::preface::{Preface, Via};
use crate::proxy::program::{self, Program};

/// The other end of a connection.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub ip: String,
    /// Where it connected to.
    pub local: SocketAddr,
    pub secure: bool,
    /// The host and port of the tunnel that it speaks through.
    pub tunnel: Option<String>,
    pub(crate) program: Program,
    pub(crate) preface: Option<Arc<Preface>>,
    /// What the `CONNECT` that opened its tunnel said of its program.
    pub(crate) agent: Option<String>,
    /// How many requests the connection has had.
    pub(crate) requests: Arc<AtomicU32>,
    pub(crate) stopped: CancellationToken,
}

pub struct Call {
    pub method: String,
    /// Absolute. A WebSocket's has the scheme `ws` or `wss`.
    pub url: String,
    /// In the client's own order and letter case.
    pub headers: Headers,
    pub peer: Arc<Peer>,
    pub started: Millis,
    /// Which request of its connection it is, counted from 1.
    pub(crate) nth: u32,
    /// A reverse proxy has put its upstream in the URL: the origin that the client asked, and that upstream.
    pub(crate) reversed: Option<(String, String)>,
    /// Takes the heads of interim responses to an HTTP/1 client.
    pub(crate) interims: Option<tokio::sync::mpsc::Sender<Vec<u8>>>,
    pub(crate) parts: Parts,
    /// What has been read of the body, and what follows it.
    read: Bytes,
    trailers: Option<HeaderMap>,
    rest: Option<Incoming>,
    decoded: Option<Bytes>,
    /// The connection stays until this is dropped, which reading the body does.
    pub(crate) unread: Option<Arc<()>>,
}

impl Peer {
    pub(crate) fn new(address: SocketAddr, local: SocketAddr, stopped: CancellationToken) -> Self {
        Self {
            address,
            ip: address.ip().to_canonical().to_string(),
            local,
            secure: false,
            tunnel: None,
            program: Program::default(),
            preface: None,
            agent: None,
            requests: Arc::default(),
            stopped,
        }
    }

    pub(crate) fn via(&self) -> Option<&Via> {
        self.preface.as_ref()?.exec.as_ref()
    }

    /// As far as that is known now.
    pub(crate) fn program(&self, headers: &Headers) -> Option<String> {
        let named = self.program.get().map(str::to_owned).or_else(|| program::by_agent(headers));
        named.or_else(|| self.agent.clone()).or_else(|| Some(self.via()?.command.clone()))
    }
}

impl Call {
    /// `seen` may begin with the request's head. What follows the head there is given back, for a takeover.
    pub(crate) fn new(request: hyper::Request<Incoming>, peer: Arc<Peer>, seen: &[u8]) -> (Self, Vec<u8>) {
        let (parts, body) = request.into_parts();
        let (headers, early) = as_written(&parts, seen).unwrap_or_else(|| (listed(&parts.headers), &[]));
        let rest = (!body.is_end_stream()).then_some(body);
        let early = if rest.is_none() { early.to_vec() } else { Vec::new() };

        let is_socket = headers.get("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"));
        let secure = peer.secure || matches!(parts.uri.scheme_str(), Some("https" | "wss"));
        let scheme = match (is_socket, secure) {
            (false, false) => "http",
            (false, true) => "https",
            (true, false) => "ws",
            (true, true) => "wss",
        };
        // Where a tunnel leads is where its requests go, whatever they say.
        let tunnel =
            peer.tunnel.as_ref().map(|place| place.strip_suffix(if secure { ":443" } else { ":80" }).unwrap_or(place));
        let named = || parts.uri.authority().cloned().or_else(|| headers.get("host")?.parse().ok());
        let host = tunnel.and_then(|place| place.parse::<Authority>().ok()).or_else(named);
        let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
        let slash = if target.starts_with('/') { "" } else { "/" };
        let url = match host {
            Some(host) => [scheme, "://", host.as_str(), slash, target].concat(),
            None => format!("{scheme}://{}{slash}{target}", peer.local),
        };
        let decoded = rest.is_none().then(Bytes::new);
        (Self { rest, decoded, ..Self::of_head(parts, url, headers, peer) }, early)
    }

    /// With no body.
    fn of_head(parts: Parts, url: String, headers: Headers, peer: Arc<Peer>) -> Self {
        Self {
            nth: peer.requests.fetch_add(1, Relaxed) + 1,
            reversed: None,
            interims: None,
            method: parts.method.as_str().to_owned(),
            url,
            headers,
            peer,
            started: crate::now(),
            parts,
            read: Bytes::new(),
            trailers: None,
            rest: None,
            decoded: None,
            unread: None,
        }
    }

    /// A request of tapline's own, which came over no connection.
    pub(crate) fn own(exchange: &tapline_model::Exchange) -> Result<Self, hyper::http::Error> {
        let (mut parts, ()) =
            hyper::Request::builder().method(&*exchange.method).uri(&exchange.url).body(())?.into_parts();
        parts.headers = head::header_map(&exchange.request_headers);
        let here = SocketAddr::from(([127, 0, 0, 1], 0));
        let peer = Arc::new(Peer::new(here, here, CancellationToken::new()));
        let head = Self::of_head(parts, exchange.url.clone(), exchange.request_headers.clone(), peer);
        let read = exchange.request_body.bytes.clone();
        Ok(Self { started: exchange.started, decoded: Some(read.clone()), read, ..head })
    }

    /// The path with its query.
    pub fn target(&self) -> &str {
        tapline_model::split_origin(&self.url).1
    }

    /// The client wrote the whole URL, as it does to a proxy. Over HTTP/2 it always does, so the URL must be another's.
    pub fn is_for_proxy(&self) -> bool {
        let own_port = self.peer.via().map_or(self.peer.local.port(), |via| via.relay_port);
        let is_another = |authority: &Authority| authority.port_u16() != Some(own_port);
        self.parts
            .uri
            .authority()
            .is_some_and(|authority| self.parts.version < Version::HTTP_2 || is_another(authority))
    }

    /// Makes it a request to `base`, with its path added.
    pub(crate) fn send_to(&mut self, base: &str) {
        self.reversed = Some((tapline_model::split_origin(&self.url).0.to_owned(), base.to_owned()));
        let scheme = if self.url.starts_with("ws") { "ws" } else { "http" };
        self.url = format!("{scheme}{}{}", base.trim_start_matches("http"), self.target());
        let host = tapline_model::split_origin(base).0.split("://").nth(1).and_then(|host| host.parse().ok());
        self.parts.headers.extend(host.map(|host| (Some(hyper::header::HOST), host)));
    }

    /// Gives the URL that it is to go to instead.
    pub(crate) fn amend(&mut self, amendment: Amendment) -> Option<String> {
        if !amendment.headers.is_empty() || amendment.body.is_some() {
            let host = self.parts.headers.remove(hyper::header::HOST);
            amendment.edit_headers(&mut self.headers);
            self.parts.headers = head::edited_map(&self.headers, &self.parts.headers);
            self.parts.headers.extend(host.map(|host| (Some(hyper::header::HOST), host)));
        }
        if let Some(method) = amendment.method.and_then(|method| method.parse::<hyper::Method>().ok()) {
            (self.method, self.parts.method) = (method.to_string(), method);
        }
        if let Some(body) = amendment.body {
            (self.read, self.decoded, self.rest) = (body.clone(), Some(body), None);
        }
        amendment.url
    }

    /// Puts a rule's body in place of the client's.
    pub fn replace_body(&mut self, body: Bytes) {
        self.amend(Amendment { body: Some(body), ..Amendment::default() });
    }

    /// All of the body was read, and decoding it passed the limit.
    pub(crate) fn is_bomb(&self) -> bool {
        self.rest.is_none() && self.decoded.is_none()
    }

    /// As `HTTP/1.1`.
    pub fn protocol(&self) -> &'static str {
        match self.parts.version {
            Version::HTTP_10 => "HTTP/1.0",
            Version::HTTP_2 => "HTTP/2.0",
            _ => "HTTP/1.1",
        }
    }

    /// Reads the body, unless it is longer than `limit` as sent or decoded. Either way all of it can still be forwarded.
    pub async fn read_body(&mut self, limit: usize) -> Result<Option<&Bytes>, hyper::Error> {
        let _until_read = self.unread.take();
        if self.decoded.is_some() || !self.read.is_empty() {
            return Ok(self.decoded.as_ref());
        }
        let mut read = Vec::new();
        while let Some(rest) =
            self.rest.as_mut().filter(|rest| read.len() as u64 + rest.size_hint().lower() <= limit as u64)
        {
            match rest.frame().await.transpose()?.map(Frame::into_data) {
                Some(Ok(data)) => read.extend(data),
                Some(Err(frame)) => self.trailers = frame.into_trailers().ok(),
                None => self.rest = None,
            }
        }
        self.read = read.into();
        self.decoded = self.rest.is_none().then(|| decode(&self.headers, &self.read, limit)).flatten();
        Ok(self.decoded.as_ref())
    }

    /// Decoded, if it has been read.
    pub fn body(&self) -> Option<&Bytes> {
        self.decoded.as_ref()
    }

    pub fn request(&self, source: Source) -> Request<'_> {
        let request = Request::new(&self.method, &self.url, &self.headers);
        Request { body: self.decoded.as_deref(), source, client_ip: &self.peer.ip, ..request }
    }

    /// As it was sent, if all of it has been read.
    pub(crate) fn whole_body(&self) -> Option<Bytes> {
        self.rest.is_none().then(|| self.read.clone())
    }

    /// As it was sent, with its trailers.
    pub(crate) fn take_body(&mut self) -> Body {
        let read = std::mem::take(&mut self.read);
        match (self.rest.take(), self.trailers.take()) {
            (None, None) => body::whole(read),
            (Some(rest), _) if read.is_empty() => rest.map_err(Cause::from).boxed_unsync(),
            (rest, trailers) => {
                let start = stream::iter([Frame::data(read)].into_iter().chain(trailers.map(Frame::trailers)).map(Ok));
                let rest = stream::iter(rest).flat_map(BodyStream::new).map(|frame| frame.map_err(Cause::from));
                body::of_frames(start.chain(rest))
            }
        }
    }
}

/// `None` only past the limit. A body that does not decode is taken as it is.
pub(crate) fn decode(headers: &Headers, body: &Bytes, limit: usize) -> Option<Bytes> {
    let decoder = headers.get("content-encoding").and_then(|encoding| Decoder::new(encoding, limit));
    match decoder.map(|mut decoder| decoder.push(body)) {
        Some((decoded, Ok(()))) => Some(decoded.into()),
        Some((_, Err(error))) if error.kind() == std::io::ErrorKind::FileTooLarge => None,
        _ => Some(body.clone()),
    }
}

/// `None` unless `seen` starts with this very request.
fn as_written<'a>(parts: &Parts, seen: &'a [u8]) -> Option<(Headers, &'a [u8])> {
    let mut slots = vec![httparse::EMPTY_HEADER; parts.headers.len()];
    let mut head = httparse::Request::new(&mut slots);
    let httparse::Status::Complete(length) = head.parse(seen).ok()? else { return None };
    Some((head::as_written(head.headers, &parts.headers)?, &seen[length..]))
}
