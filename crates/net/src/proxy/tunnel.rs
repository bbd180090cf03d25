//! What comes after `CONNECT`, or after a preface that names a server. Its first bytes tell TLS from HTTP from anything else, and what is not HTTP is relayed.
//! No server is looked up or called until something has to be forwarded, so a mocked host need not exist.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hyper::http::uri::Authority;
use rustls::server::Acceptor;
use tapline_model::Phase;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{Proxy, connection, program};
use crate::connect::Broke;
use crate::connection::serve_http;
use crate::wire::Wire;
use crate::{Call, Handler, Peer, Reply, frames};

pub(super) const EXCLUDED: &str = "the host is excluded";
const NOT_HTTP: &str = "it is not HTTP";
/// After this long with no byte from the client, the protocol may be one in which the server speaks first.
const CLIENT_FIRST: Duration = Duration::from_millis(300);
/// A client that checks the certificate only after the handshake, as Node does, hangs up within this.
const AT_ONCE: Duration = Duration::from_secs(1);
const TLS_HANDSHAKE: u8 = 0x16;

struct Tunnel {
    proxy: Arc<Proxy>,
    peer: Peer,
    host: String,
    port: u16,
}

pub(super) fn open(proxy: Arc<Proxy>, call: Call) -> Reply {
    let server = call.parts.uri.authority().cloned();
    let peer = Peer { agent: program::by_agent(&call.headers), ..Peer::clone(&call.peer) };
    // A preload counts the requests inside the tunnel.
    peer.requests.store(0, Relaxed);
    Reply::takeover(move |mut wire| async move {
        if let Some(server) = server
            && wire.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await.is_ok()
        {
            serve(proxy, wire, peer, &server).await;
        }
    })
}

/// All that comes on the wire is meant for `server`.
pub(super) async fn serve(proxy: Arc<Proxy>, wire: Wire, peer: Peer, server: &Authority) {
    let (host, port) = (server.host(), server.port_u16().unwrap_or(443));
    let peer = Peer { tunnel: Some(format!("{host}:{port}")), ..peer };
    Tunnel { proxy, peer, host: host.trim_matches(['[', ']']).to_owned(), port }.serve(wire).await;
}

impl Tunnel {
    fn authority(&self) -> &str {
        self.peer.tunnel.as_deref().unwrap_or_default()
    }

    async fn serve(mut self, mut wire: Wire) {
        if self.proxy.excludes(&format!("https://{}", self.authority())) {
            return self.relay(wire, None, EXCLUDED).await;
        }
        loop {
            let since = Instant::now();
            let server = self.server_if_first(&mut wire).await;
            if server.is_some() {
                return self.relay(wire, server, NOT_HTTP).await;
            }
            match timeout(self.proxy.patience, wire.peek()).await.unwrap_or(Ok(&[])).unwrap_or_default() {
                [] if self.peer.secure && since.elapsed() < AT_ONCE => {
                    return self.proxy.refused(
                        &self.peer,
                        Phase::ClientTls,
                        "it hung up right after the handshake".into(),
                    );
                }
                [] => return,
                first if looks_like_http(first) => return serve_http(self.proxy, wire, self.peer).await,
                [TLS_HANDSHAKE, ..] if !self.peer.secure => {}
                _ => return self.relay(wire, None, NOT_HTTP).await,
            }
            if !timeout(self.proxy.patience, offers_http(&mut wire)).await.unwrap_or(false) {
                return self.relay(wire, None, NOT_HTTP).await;
            }
            let handshake = TlsAcceptor::from(self.proxy.authority.server(&self.host)).accept(wire);
            match timeout(self.proxy.patience, handshake).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(secured) if secured.get_ref().1.alpn_protocol() == Some(b"h2") => {
                    return serve_http(self.proxy, Wire::new(secured), Peer { secure: true, ..self.peer }).await;
                }
                Ok(secured) => (wire, self.peer.secure) = (Wire::new(secured), true),
                Err(error) => return self.proxy.refused(&self.peer, Phase::ClientTls, error.to_string()),
            }
        }
    }

    /// The server's end, if it says something before the client does.
    async fn server_if_first(&self, client: &mut Wire) -> Option<Wire> {
        let greeted = async {
            tokio::time::sleep(CLIENT_FIRST).await;
            let mut server = self.dial().await.ok()?;
            (!server.peek().await.ok()?.is_empty()).then_some(server)
        };
        tokio::select! {
            _ = timeout(self.proxy.patience, client.peek()) => None,
            Some(server) = greeted, if ![80, 443].contains(&self.port) => Some(server),
        }
    }

    async fn dial(&self) -> Result<Wire, Broke> {
        self.proxy.upstream(&self.peer).dial(&self.host, self.port, self.peer.secure).await
    }

    async fn relay(&self, client: Wire, server: Option<Wire>, why: &str) {
        self.proxy.counts.relayed.fetch_add(1, Relaxed);
        let record = self.proxy.record(connection(self.authority(), &self.peer), &self.peer);
        record.relays(why);
        match if let Some(server) = server { Ok(server) } else { self.dial().await } {
            Ok(server) => frames::pump(client, server, false, &record).await,
            Err(Broke { phase, text, .. }) => {
                record.fail(phase, text);
                client.reset();
            }
        }
        record.end();
    }
}

/// A request line, or the start of one. HTTP/2's preface is one too.
fn looks_like_http(first: &[u8]) -> bool {
    let line = first.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let method = line.iter().take_while(|byte| byte.is_ascii_uppercase() || **byte == b'-').count();
    let has_version = line.len() == first.len() || line.windows(6).any(|word| word == b" HTTP/");
    method >= 3 && matches!(line[method..], [] | [b' '] | [b' ', b'/' | b'*' | b'h', ..]) && has_version
}

/// Reads the client's hello and leaves it to be read again. One that names no protocol may yet speak HTTP.
async fn offers_http(wire: &mut Wire) -> bool {
    let (mut acceptor, mut given) = (Acceptor::default(), 0);
    while let Ok(mut new @ [_, ..]) = wire.peek_past(given).await.map(|all| &all[given..]) {
        given += acceptor.read_tls(&mut new).unwrap_or(new.len());
        match acceptor.accept() {
            Ok(None) => {}
            Ok(Some(accepted)) => {
                let is_http = |name: &[u8]| name == b"h2" || name == b"http/1.1";
                return accepted.client_hello().alpn().is_none_or(|mut names| names.any(is_http));
            }
            Err(_) => break,
        }
    }
    false
}
