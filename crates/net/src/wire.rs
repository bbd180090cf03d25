//! A connection's bytes: over TCP, TLS or a tunnel, with a look at each request's head as it was really written.

use std::io::{self, IoSlice, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::half_close::HalfClose;

/// The most of one request's start that is looked at.
const SEEN_LIMIT: usize = 64 << 10;
/// Up to this size, joining a head and a body costs less than the system's gathering them.
const JOINED_LIMIT: usize = 2048;

pub trait Transport: AsyncRead + AsyncWrite + Unpin + Send + 'static {
    fn socket(&self) -> &TcpStream;
}

pub struct Wire {
    io: Box<dyn Transport>,
    /// Read already, and to be read again.
    early: Bytes,
    watch: Option<Watch>,
}

/// What HTTP/1 needs to know of a connection and hyper does not tell.
#[derive(Clone)]
pub(crate) struct Watch(Arc<Mutex<Watched>>);

struct Watched {
    seen: Option<Vec<u8>>,
    half_close: HalfClose,
}

impl Watch {
    /// What has been read since the last write, once. That begins with the next request's head, in the letter case and
    /// the order that hyper does not keep.
    pub(crate) fn take_seen(&self) -> Vec<u8> {
        self.0.lock().seen.take().unwrap_or_default()
    }

    /// The client has sent its last request, and the end of its input is being kept from the reader.
    pub(crate) fn is_half_closed(&self) -> bool {
        self.0.lock().half_close.has_happened()
    }
}

impl Wire {
    pub(crate) fn new(io: impl Transport) -> Self {
        Self { io: Box::new(io), early: Bytes::new(), watch: None }
    }

    pub(crate) fn watch(&mut self) -> Watch {
        let watched = Watched { seen: Some(Vec::new()), half_close: HalfClose::new() };
        self.watch.insert(Watch(Arc::new(Mutex::new(watched)))).clone()
    }

    /// Ends the watch, and has `early` read before anything else.
    pub(crate) fn resume(self, early: &[u8]) -> Self {
        Self { io: self.io, early: [early, &self.early].concat().into(), watch: None }
    }

    /// The first bytes, which stay to be read. Empty if the peer has closed.
    pub(crate) async fn peek(&mut self) -> io::Result<&[u8]> {
        self.peek_past(0).await
    }

    /// The same, with more than `length` bytes unless the peer has closed.
    pub(crate) async fn peek_past(&mut self, length: usize) -> io::Result<&[u8]> {
        if self.early.len() <= length {
            let mut more = Vec::with_capacity(4096);
            self.io.read_buf(&mut more).await?;
            self.early = [&self.early[..], &more].concat().into();
        }
        Ok(&self.early)
    }

    /// Closes with a TCP reset.
    pub(crate) fn reset(self) {
        let _ = self.socket().set_zero_linger();
    }

    fn wrote(&self) {
        if let Some(Watch(watched)) = &self.watch {
            let mut watched = watched.lock();
            watched.seen.get_or_insert_default();
            watched.half_close.wrote();
        }
    }
}

impl AsyncRead for Wire {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        match self.early.len().min(buffer.remaining()) {
            0 => ready!(Pin::new(&mut self.io).poll_read(cx, buffer))?,
            length => {
                buffer.put_slice(&self.early[..length]);
                self.early.advance(length);
            }
        }
        let Some(Watch(watched)) = &self.watch else { return Poll::Ready(Ok(())) };
        let (Watched { seen, half_close }, new) = (&mut *watched.lock(), &buffer.filled()[before..]);
        if new.is_empty() && seen.as_ref().is_none_or(Vec::is_empty) {
            return half_close.poll_end(cx).map(Ok);
        }
        seen.iter_mut().for_each(|seen| seen.extend(&new[..new.len().min(SEEN_LIMIT - seen.len())]));
        half_close.read();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.wrote();
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context<'_>, all: &[IoSlice]) -> Poll<io::Result<usize>> {
        let length: usize = all.iter().map(|part| part.len()).sum();
        if length <= JOINED_LIMIT {
            let mut joined = [0; JOINED_LIMIT];
            let length = (&mut joined[..]).write_vectored(all)?;
            return self.poll_write(cx, &joined[..length]);
        }
        self.wrote();
        Pin::new(&mut self.io).poll_write_vectored(cx, all)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

impl Transport for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Transport for Wire {
    fn socket(&self) -> &TcpStream {
        self.io.socket()
    }
}

impl Transport for tokio_rustls::server::TlsStream<Wire> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0.socket()
    }
}

impl Transport for tokio_rustls::client::TlsStream<Wire> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0.socket()
    }
}
