//! The HTTP client, with its pools of connections.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::Version;
use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION, VIA};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;
use tapline_model::{Code, Context, Error, Headers, Hosts, Phase, Result};

use crate::body::{self, Body};
use crate::call::decode;
use crate::connect::{Broke, Connector, Route};
use crate::head::{self, header_map, listed};
use crate::tls::Trust;
use crate::wire::Wire;
use crate::{Chain, chain};

/// Below the 5 s after which Node closes an idle connection, so that no request is sent into one that is closing.
const IDLE: Duration = Duration::from_secs(4);
const GREETS_WITHIN: Duration = Duration::from_millis(300);
const MOST_TRUSTS: usize = 32;
const FETCH_LIMIT: usize = 256 << 20;

/// How servers are reached.
#[derive(Default)]
pub struct Routing {
    pub trust: Trust,
    pub chain: Chain,
    pub hosts: Hosts,
    /// How long a server may take to begin its response; for ever when absent.
    pub patience: Option<Duration>,
    /// The proxy's own ports, which it must not call.
    pub own: Arc<Mutex<Vec<SocketAddr>>>,
}

pub struct Upstream {
    routing: Arc<Routing>,
    trust: Option<Arc<Trust>>,
    /// For clients with roots of their own, by those and by whether they accept any certificate.
    others: Mutex<HashMap<(String, bool), Arc<Self>>>,
    http1: Client<Connector, Body>,
    /// Over TLS, what the server chooses.
    negotiated: Client<Connector, Body>,
    cleartext_http2: Client<Connector, Body>,
}

/// A whole response, decoded.
#[derive(Debug)]
pub struct Fetched {
    pub status: u16,
    pub headers: Headers,
    pub body: Bytes,
}

impl Routing {
    pub(crate) fn is_own(&self, address: SocketAddr) -> bool {
        let reaches =
            |own: &SocketAddr| own.ip() == address.ip() || own.ip().is_unspecified() || address.ip().is_unspecified();
        let is_here =
            |own: &SocketAddr| own.ip() == address.ip() || address.ip().is_loopback() || address.ip().is_unspecified();
        self.own.lock().iter().any(|own| own.port() == address.port() && reaches(own) && is_here(own))
    }
}

impl Upstream {
    pub fn new(trust: Trust) -> Self {
        Self::routed(Routing { trust, ..Routing::default() })
    }

    pub fn routed(routing: Routing) -> Self {
        Self::with(Arc::new(routing), None)
    }

    /// It has connections of its own, so that no other client is handed one that only this trust allowed.
    pub(crate) fn trusting(&self, pem: &str, anyone: bool) -> Arc<Self> {
        let mut others = self.others.lock();
        if others.len() > MOST_TRUSTS {
            others.clear();
        }
        let make = || Self::with(self.routing.clone(), Some(self.routing.trust.widened(pem, anyone).into())).into();
        others.entry((pem.to_owned(), anyone)).or_insert_with(make).clone()
    }

    fn with(routing: Arc<Routing>, trust: Option<Arc<Trust>>) -> Self {
        let client = |offers_h2, only_h2| {
            let mut builder = Client::builder(TokioExecutor::new());
            builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE).http2_only(only_h2);
            builder.http1_preserve_header_case(true).http1_title_case_headers(true).http1_max_headers(256);
            builder.http2_max_header_list_size(256 << 10).build(Connector {
                routing: routing.clone(),
                trust: trust.clone(),
                offers_h2: Some(offers_h2),
                always_tunnels: only_h2,
            })
        };
        Self {
            http1: client(false, false),
            negotiated: client(true, false),
            cleartext_http2: client(false, true),
            routing: routing.clone(),
            trust: trust.clone(),
            others: Mutex::default(),
        }
    }

    /// A connection for bytes that are not ours to read.
    pub async fn dial(&self, host: &str, port: u16, secure: bool) -> Result<Wire, Broke> {
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        let uri = format!("{}://{host}:{port}", if secure { "https" } else { "http" }).parse();
        let uri = uri.map_err(|_| Broke::new(Phase::Request, format!("{host} is no host")))?;
        let connector = Connector {
            routing: self.routing.clone(),
            trust: self.trust.clone(),
            offers_h2: None,
            always_tunnels: true,
        };
        Ok(connector.connect(uri).await?.io.into_inner())
    }

    /// Whether the server begins with HTTP/2's settings, unasked. Such a one cannot have acted on an HTTP/1 request.
    pub(crate) async fn greets_in_http2(&self, uri: &hyper::Uri) -> bool {
        const SETTINGS: u8 = 4;
        let greeting = async {
            let host = uri.host()?.trim_matches(['[', ']']);
            let mut server = self.dial(host, uri.port_u16().unwrap_or(80), false).await.ok()?;
            Some(matches!(server.peek().await.ok()?, [0, 0, _, SETTINGS, ..]))
        };
        tokio::time::timeout(GREETS_WITHIN, greeting).await == Ok(Some(true))
    }

    /// HTTP/2 is used only for a request that came by it, so that the server sees what the client would have sent.
    pub(crate) async fn send(&self, mut request: hyper::Request<Body>) -> Result<hyper::Response<Incoming>, Broke> {
        let client = match (std::mem::take(request.version_mut()), request.uri().scheme_str()) {
            (Version::HTTP_2, Some("https")) => &self.negotiated,
            (Version::HTTP_2, _) => &self.cleartext_http2,
            _ => &self.http1,
        };
        let is_untunnelled = std::ptr::eq(client, &self.http1) && request.uri().scheme_str() == Some("http");
        if let Some(proxy) = self.routing.chain.proxy_for(request.uri()).filter(|_| is_untunnelled) {
            request.headers_mut().extend(proxy.basic_auth().map(|proof| (PROXY_AUTHORIZATION, proof.clone())));
            request.headers_mut().append(VIA, HeaderValue::from_static(&chain::VIA));
        }
        let patience = self.routing.patience.unwrap_or(Duration::MAX);
        let late = |_| Broke::new(Phase::Response, format!("the server gave no answer within {patience:?}"));
        tokio::time::timeout(patience, client.request(request)).await.map_err(late)?.map_err(|error| {
            let known = causes(&error).find_map(|cause| cause.downcast_ref::<Broke>().cloned());
            known.unwrap_or_else(|| Broke::new(Phase::Response, root_cause(&error)))
        })
    }

    /// A request of tapline's own. Redirects are not followed.
    pub async fn fetch(
        &self,
        method: &str,
        url: &str,
        headers: &Headers,
        body: Bytes,
        within: Duration,
    ) -> Result<Fetched> {
        let request = hyper::Request::builder().method(method).uri(url).body(body::whole(body));
        let mut request = request.or_code(Code::InvalidArgument, format_args!("cannot ask for {url}"))?;
        *request.headers_mut() = header_map(headers);
        let fetch = async {
            let (parts, body) = self.send(request).await.or_code(Code::Unreachable, "no answer")?.into_parts();
            let seen = parts.extensions.get().and_then(Route::take_seen).unwrap_or_default();
            let read =
                Limited::new(body, FETCH_LIMIT).collect().await.or_code(Code::Unreachable, "the answer broke off")?;
            let headers = head::of_response(&seen, &parts.headers).unwrap_or_else(|| listed(&parts.headers));
            let body = decode(&headers, &read.to_bytes(), FETCH_LIMIT);
            let body = body.ok_or_else(|| Error::new(Code::TooLarge, "the answer is larger than 256 MiB"))?;
            Ok(Fetched { status: parts.status.as_u16(), headers, body })
        };
        let late = |_| Error::new(Code::Timeout, format!("no answer within {} s", within.as_secs()));
        tokio::time::timeout(within, fetch).await.map_err(late)?
    }
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// The outer errors only say which layer noticed.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
