//! Reaching a server one step at a time, so that a failure names its phase: DNS, TCP, another proxy's tunnel, TLS.

use std::fmt::{self, Display};
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, select_ok};
use hyper::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rustls::pki_types::ServerName;
use tapline_model::{Hosts, Phase, Timing};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

use crate::tls::Trust;
use crate::wire::{Reads, Watch, Wire};
use crate::{Routing, chain};

const PATIENCE: Duration = Duration::from_secs(30);
/// The head start of each of a host's addresses over the next (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct Broke {
    pub phase: Phase,
    pub text: String,
    pub kind: io::ErrorKind,
}

impl Broke {
    pub(crate) fn new(phase: Phase, text: impl Into<String>) -> Self {
        Self { phase, text: text.into(), kind: io::ErrorKind::Other }
    }

    /// As the system would have told a client that connected by itself.
    pub(crate) fn code(&self) -> &'static str {
        match (self.phase, self.kind) {
            (Phase::Dns, _) => "ENOTFOUND",
            (_, io::ErrorKind::TimedOut) => "ETIMEDOUT",
            (_, io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable) => "EHOSTUNREACH",
            (Phase::Connect, _) => "ECONNREFUSED",
            (Phase::UpstreamTls, io::ErrorKind::InvalidData) => "ECERT",
            _ => "ECONNRESET",
        }
    }
}

/// How a connection was made. Each response over it carries one.
#[derive(Clone)]
pub(crate) struct Route {
    pub address: SocketAddr,
    timing: Arc<Mutex<Option<Timing>>>,
    watch: Option<Watch>,
}

#[derive(Clone)]
pub(crate) struct Connector {
    pub routing: Arc<Routing>,
    /// In place of the routing's.
    pub trust: Option<Arc<Trust>>,
    /// Absent for a connection that is not for HTTP.
    pub offers_h2: Option<bool>,
    /// Plain HTTP goes through another proxy in a tunnel too.
    pub always_tunnels: bool,
}

pub(crate) struct Link {
    pub io: TokioIo<Wire>,
    route: Route,
    is_h2: bool,
    /// The other end is a proxy, which takes whole URLs.
    is_proxy: bool,
}

impl Route {
    /// The start of the latest response, as it was written.
    pub(crate) fn take_seen(&self) -> Option<Vec<u8>> {
        self.watch.as_ref().map(Watch::take_seen)
    }

    /// Only the first request over a connection waited for it.
    pub(crate) fn take_timing(&self) -> Option<Timing> {
        self.timing.lock().take()
    }
}

/// Runs one phase, and gives its milliseconds too.
async fn phase<T>(
    phase: Phase,
    what: impl Display,
    work: impl Future<Output = io::Result<T>>,
) -> Result<(T, Option<f64>), Broke> {
    let began = Instant::now();
    match timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
        Ok(done) => Ok((done, Some((began.elapsed().as_secs_f64() * 1e4).round() / 10.0))),
        Err(error) => Err(Broke { phase, text: format!("{what}: {error}"), kind: error.kind() }),
    }
}

async fn dial(host: &str, port: u16) -> Result<(Wire, Route), Broke> {
    // Browsers take these names for this machine (RFC 6761), and not every resolver does.
    let name = if host.ends_with(".localhost") { "localhost" } else { host };
    let (found, dns) = phase(Phase::Dns, host, lookup_host((name, port))).await?;
    let attempts = found.zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(HEAD_START * turn).await;
            }
            io::Result::Ok((TcpStream::connect(address).await?, address))
        })
    });
    let attempts: Vec<_> = attempts.collect();
    let first = async {
        if attempts.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(select_ok(attempts).await?.0) }
    };
    let ((stream, address), connect) = phase(Phase::Connect, format!("{host}:{port}"), first).await?;
    let _ = stream.set_nodelay(true);
    let timing = Arc::new(Mutex::new(Some(Timing { dns, connect, ..Timing::default() })));
    Ok((Wire::new(stream), Route { address, timing, watch: None }))
}

fn place(uri: &Uri) -> (&str, u16) {
    let default = if uri.scheme_str() == Some("https") { 443 } else { 80 };
    (uri.host().unwrap_or_default().trim_matches(['[', ']']), uri.port_u16().unwrap_or(default))
}

impl Connector {
    pub(crate) async fn connect(self, uri: Uri) -> Result<Link, Broke> {
        let (secure, proxy) = (uri.scheme_str() == Some("https"), self.routing.chain.proxy_for(&uri));
        let ((host, port), first) = (place(&uri), place(proxy.as_ref().map_or(&uri, |proxy| proxy.uri())));
        if !self.routing.hosts.admits(host, port) {
            return Err(Broke::new(Phase::Connect, Hosts::refusal(host, port)));
        }
        let (mut wire, route) = dial(first.0, first.1).await?;
        if self.routing.is_own(route.address) {
            return Err(Broke::new(Phase::Connect, format!("proxy loop: {} is this proxy itself", route.address)));
        }
        let is_proxy = proxy.is_some() && !secure && !self.always_tunnels;
        if let Some(proxy) = proxy.as_ref().filter(|_| !is_proxy) {
            let authority = format!("{}:{port}", uri.host().unwrap_or_default());
            (wire, _) =
                phase(Phase::Connect, "the upstream proxy", chain::tunnel(wire, &authority, proxy.basic_auth()))
                    .await?;
        }
        if !secure {
            return Ok(Link { io: TokioIo::new(wire), route, is_h2: false, is_proxy });
        }
        let handshake = async {
            let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
            let trust = self.trust.as_deref().unwrap_or(&self.routing.trust);
            TlsConnector::from(trust.config(host, self.offers_h2)).connect(name, wire).await
        };
        let (secured, tls) = phase(Phase::UpstreamTls, host, handshake).await?;
        route.timing.lock().iter_mut().for_each(|timing| timing.tls = tls);
        let is_h2 = secured.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok(Link { io: TokioIo::new(Wire::new(secured)), route, is_h2, is_proxy })
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = Link;
    type Error = Broke;
    type Future = BoxFuture<'static, Result<Link, Broke>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Broke>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let mut link = connector.connect(uri).await?;
            link.route.watch = (!link.is_h2).then(|| link.io.inner_mut().watch(Reads::Responses));
            Ok(link)
        })
    }
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.is_proxy).extra(self.route.clone());
        if self.is_h2 { connected.negotiated_h2() } else { connected }
    }
}

impl Read for Link {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(cx, buffer)
    }
}

impl Write for Link {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

impl Display for Broke {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Broke {}
