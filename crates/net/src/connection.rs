//! Serving one connection: TLS if asked, then HTTP/1 or HTTP/2 by its first bytes.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use rustls::ServerConfig;
use tapline_model::Phase;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::body::Body;
use crate::departure::{Departure, Stage};
use crate::wire::{Reads, Shared, Wire};
use crate::{Call, Peer};

/// How long a client has for a handshake or a request's head, and so how long an idle connection is kept.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);
const MOST_INTERIMS: usize = 8;
const MOST_HEADERS: usize = 256;
const MOST_HEAD_BYTES: usize = 256 << 10;

pub trait Handler: Send + Sync + 'static {
    /// Forwarded headers keep their letter case, and interim responses are passed on, at some cost in speed.
    const FORWARDS: bool = false;
    /// The handler starts by reading the body, and gets all that was sent even if the client has left by then.
    const READS_EVERY_BODY: bool = false;

    fn patience(&self) -> Duration {
        PATIENCE
    }

    /// Runs before a new connection is read. It gives the connection back, unless it has served it itself.
    fn greet(self: Arc<Self>, wire: Wire, peer: Peer) -> impl Future<Output = Option<(Wire, Peer)>> + Send {
        async { Some((wire, peer)) }
    }

    /// The future is dropped if the client leaves.
    fn handle(self: Arc<Self>, call: Call) -> impl Future<Output = Reply> + Send;

    /// A connection ended with no request that could be read.
    fn refused(&self, _peer: &Peer, _phase: Phase, _why: String) {}
}

pub enum Reply {
    Response(hyper::Response<Body>),
    /// Goes on with the bare connection. HTTP/2 has none to give, and resets the stream instead.
    Takeover(Takeover),
}

type Takeover = Box<dyn FnOnce(Wire) -> BoxFuture<'static, ()> + Send>;

impl Reply {
    pub(crate) fn takeover<F: Future<Output = ()> + Send + 'static>(
        with: impl FnOnce(Wire) -> F + Send + 'static,
    ) -> Self {
        Self::Takeover(Box::new(|wire| Box::pin(with(wire))))
    }
}

pub(crate) async fn serve<H: Handler>(handler: Arc<H>, wire: Wire, peer: Peer, tls: Option<Arc<ServerConfig>>) {
    let Some((mut wire, mut peer)) = handler.clone().greet(wire, peer).await else { return };
    if let Some(config) = tls {
        match timeout(handler.patience(), TlsAcceptor::from(config).accept(wire))
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok(secured) => (wire, peer.secure) = (Wire::new(secured), true),
            Err(error) => return handler.refused(&peer, Phase::ClientTls, error.to_string()),
        }
    }
    serve_http(handler, wire, peer).await;
}

/// Boxed, since a tunnel that one connection opens is served by this again.
pub(crate) fn serve_http<H: Handler>(handler: Arc<H>, mut wire: Wire, peer: Peer) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        match timeout(handler.patience(), wire.peek()).await {
            Ok(Ok(first)) if first.starts_with(b"PRI * HTTP/2") => serve_http2(handler, wire, peer.into()).await,
            Ok(Ok([_, ..])) => serve_http1(handler, wire, peer.into()).await,
            _ => {}
        }
    })
}

async fn serve_http1<H: Handler>(handler: Arc<H>, mut wire: Wire, peer: Arc<Peer>) {
    let (watch, (hand_over, mut handed)) = (wire.watch(Reads::Requests), mpsc::channel(1));
    let owned = Mutex::new(wire);
    let wire = &owned;
    let (to_client, interims) = mpsc::channel::<Vec<u8>>(MOST_INTERIMS);
    let interims = &Mutex::new(interims);
    let unread = Arc::new(());
    let is_waiting = &AtomicBool::new(false);
    let service = service_fn(|request| {
        let (mut call, early) = Call::new(request, peer.clone(), &watch.take_seen());
        call.unread = H::READS_EVERY_BODY.then(|| unread.clone());
        call.interims = H::FORWARDS.then(|| to_client.clone());
        let (handler, hand_over) = (handler.clone(), hand_over.clone());
        async move {
            is_waiting.store(true, Ordering::Relaxed);
            let mut handling = std::pin::pin!(handler.handle(call));
            let reply = loop {
                tokio::select! {
                    biased;
                    Some(head) = poll_fn(|cx| interims.lock().poll_recv(cx)), if H::FORWARDS => send_interim(wire, &head).await,
                    reply = &mut handling => break reply,
                }
            };
            is_waiting.store(false, Ordering::Relaxed);
            match reply {
                Reply::Response(mut response) => {
                    if let Some(spellings) = response.extensions_mut().remove() {
                        wire.lock().respell_next_head(spellings);
                    }
                    return Ok::<_, std::convert::Infallible>(response);
                }
                Reply::Takeover(takeover) => drop(hand_over.try_send((takeover, early))),
            }
            std::future::pending().await
        }
    });
    let mut builder = http1::Builder::new();
    builder.auto_date_header(false).title_case_headers(true).preserve_header_case(H::FORWARDS);
    builder
        .half_close(true)
        .timer(TokioTimer::new())
        .header_read_timeout(handler.patience())
        .max_headers(MOST_HEADERS)
        .max_buf_size(MOST_HEAD_BYTES);
    let mut departure = Departure::default();
    let has_left = poll_fn(|cx| {
        let stage = if Arc::strong_count(&unread) > 1 {
            Stage::Receiving
        } else if is_waiting.load(Ordering::Relaxed) {
            Stage::Waiting
        } else {
            Stage::Answering
        };
        departure.poll(cx, &mut wire.lock(), stage)
    });
    let ended = tokio::select! {
        biased;
        ended = builder.serve_connection(TokioIo::new(Shared(wire)), service) => Err(ended),
        Some(handed) = handed.recv() => Ok(handed),
        () = has_left => return,
    };
    match ended {
        Ok((takeover, early)) => takeover(owned.into_inner().resume(&early)).await,
        Err(Err(error)) if error.is_parse() => {
            handler.refused(&peer, Phase::Request, format!("malformed HTTP: {error}"))
        }
        // An idle connection ends the same way, with nothing read since the last response.
        Err(Err(error)) if is_unfinished_head(&watch.take_seen()) => {
            let why = if error.is_timeout() { "was too slow with" } else { "left in the middle of" };
            handler.refused(&peer, Phase::Request, format!("the client {why} its request's head"));
        }
        Err(_) => {}
    }
}

/// It is left out while an earlier response is still being written.
async fn send_interim(wire: &Mutex<Wire>, head: &[u8]) {
    if wire.lock().is_flushed() && Shared(wire).write_all(head).await.is_ok() {
        let _ = Shared(wire).flush().await;
    }
}

async fn serve_http2<H: Handler>(handler: Arc<H>, wire: Wire, peer: Arc<Peer>) {
    let service = service_fn(|request| {
        let (reply, stopped) = (handler.clone().handle(Call::new(request, peer.clone(), &[]).0), peer.stopped.clone());
        async move {
            match stopped.run_until_cancelled(reply).await {
                Some(Reply::Response(response)) => Ok(response),
                _ => Err("the request was broken off"),
            }
        }
    });
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder.auto_date_header(false).max_header_list_size(MOST_HEAD_BYTES as u32).max_concurrent_streams(1000);
    if let Err(error) = builder.serve_connection(TokioIo::new(wire), service).await {
        tracing::debug!("an HTTP/2 connection ended: {error}");
    }
}

fn is_unfinished_head(seen: &[u8]) -> bool {
    let mut slots = [httparse::EMPTY_HEADER; MOST_HEADERS];
    !seen.trim_ascii().is_empty() && httparse::Request::new(&mut slots).parse(seen).is_ok_and(|head| head.is_partial())
}
