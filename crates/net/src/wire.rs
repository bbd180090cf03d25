//! A connection's bytes: over TCP, TLS or a tunnel, with a look at each request's head as it was really written.

use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::head::{self, Spellings};

/// The most of one request's start that is looked at, and of a response's.
const SEEN_OF_REQUEST: usize = 64 << 10;
const SEEN_OF_RESPONSE: usize = 16 << 10;
/// Up to this size, joining a head and a body costs less than the system's gathering them.
const JOINED_LIMIT: usize = 2048;

pub trait Transport: AsyncRead + AsyncWrite + Unpin + Send + 'static {
    fn socket(&self) -> &TcpStream;
}

pub struct Wire {
    io: Box<dyn Transport>,
    /// Read already, and to be read again.
    early: Bytes,
    watch: Option<(Watch, Reads)>,
    /// For the next response's head.
    spellings: Option<Spellings>,
    /// What is sent in place of the next bytes that are written, which are as many.
    respelled: Bytes,
    /// How many writes there have been.
    written: u64,
    /// The writer holds nothing back, so a byte sent now comes after all that it has written.
    is_flushed: bool,
    /// The first byte of the next response has been sent already.
    is_ahead: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reads {
    Requests,
    Responses,
}

/// How a peer's input ended.
#[derive(PartialEq)]
pub(crate) enum Input {
    Closed,
    Broken,
}

/// A wire that hyper reads and writes while its own task also watches for the client's leaving.
pub(crate) struct Shared<'a>(pub &'a Mutex<Wire>);

/// What HTTP/1 needs to know of a connection and hyper does not tell.
#[derive(Clone)]
pub(crate) struct Watch(Arc<Mutex<Option<Vec<u8>>>>);

impl Watch {
    /// What has been read since the last write, once. That begins with the next message's head, in the letter case and
    /// the order that hyper does not keep.
    pub(crate) fn take_seen(&self) -> Vec<u8> {
        self.0.lock().take().unwrap_or_default()
    }
}

impl Wire {
    pub(crate) fn new(io: impl Transport) -> Self {
        Self {
            io: Box::new(io),
            early: Bytes::new(),
            watch: None,
            spellings: None,
            respelled: Bytes::new(),
            written: 0,
            is_flushed: true,
            is_ahead: false,
        }
    }

    pub(crate) fn watch(&mut self, reads: Reads) -> Watch {
        self.watch.insert((Watch(Arc::new(Mutex::new(Some(Vec::new())))), reads)).0.clone()
    }

    pub(crate) fn respell_next_head(&mut self, spellings: Spellings) {
        self.spellings = Some(spellings);
    }

    /// Whether bytes that are written now come after all that was written before.
    pub(crate) fn is_flushed(&self) -> bool {
        self.is_flushed
    }

    /// Ends the watch, and has `early` read before anything else.
    pub(crate) fn resume(self, early: &[u8]) -> Self {
        Self { early: [early, &self.early].concat().into(), watch: None, ..self }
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

    /// Ready when the peer sends no more. What it does send stays to be read.
    pub(crate) fn poll_input_end(&mut self, cx: &mut Context<'_>) -> Poll<Input> {
        if !self.early.is_empty() {
            return Poll::Pending;
        }
        let mut space = [MaybeUninit::uninit(); 8192];
        let mut buffer = ReadBuf::uninit(&mut space);
        match ready!(Pin::new(&mut self.io).poll_read(cx, &mut buffer)) {
            Err(_) => Poll::Ready(Input::Broken),
            Ok(()) if buffer.filled().is_empty() => Poll::Ready(Input::Closed),
            Ok(()) => {
                self.early = Bytes::copy_from_slice(buffer.filled());
                // The reader may be waiting for just these bytes.
                cx.waker().wake_by_ref();
                Poll::Pending
            }
        }
    }

    /// Sends the `H` that the next response will start with, if there is room for it now.
    pub(crate) fn send_first_byte_ahead(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        if self.is_flushed && !self.is_ahead {
            self.is_ahead = Pin::new(&mut self.io).poll_write(cx, b"H")? == Poll::Ready(1);
            let _ = Pin::new(&mut self.io).poll_flush(cx)?;
        }
        Ok(())
    }

    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    /// `bytes` are about to be written, and may be the head that the spellings are for.
    fn respell(&mut self, bytes: &[u8]) {
        if let Some(spellings) = self.spellings.take_if(|_| bytes.starts_with(b"HTTP/1.")) {
            let mut respelled = bytes.to_vec();
            spellings.apply(&mut respelled);
            self.respelled = respelled.into();
        }
    }

    fn wrote(&mut self) {
        self.written += 1;
        self.is_flushed = false;
        if let Some((Watch(seen), _)) = &self.watch {
            seen.lock().get_or_insert_default();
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
        let Self { watch: Some((Watch(seen), reads)), early, .. } = &mut *self else { return Poll::Ready(Ok(())) };
        let Some(seen) = &mut *seen.lock() else { return Poll::Ready(Ok(())) };
        if *reads == Reads::Requests
            && seen.is_empty()
            && let Some(escaped) = head::escape_target(&buffer.filled()[before..])
        {
            buffer.set_filled(before);
            let (now, later) = escaped.split_at(escaped.len().min(buffer.remaining()));
            buffer.put_slice(now);
            *early = [later, early].concat().into();
        }
        let (new, limit) =
            (&buffer.filled()[before..], if *reads == Reads::Requests { SEEN_OF_REQUEST } else { SEEN_OF_RESPONSE });
        seen.extend(&new[..new.len().min(limit - seen.len())]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.wrote();
        if std::mem::take(&mut self.is_ahead) && bytes.starts_with(b"H") {
            self.respell(bytes);
            let first = self.respelled.len().min(1);
            self.respelled.advance(first);
            return Poll::Ready(Ok(1));
        }
        self.respell(bytes);
        let Self { io, respelled, .. } = &mut *self;
        if respelled.is_empty() {
            return Pin::new(io).poll_write(cx, bytes);
        }
        let written = ready!(Pin::new(io).poll_write(cx, &respelled[..respelled.len().min(bytes.len())]))?;
        respelled.advance(written);
        Poll::Ready(Ok(written))
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context<'_>, all: &[IoSlice]) -> Poll<io::Result<usize>> {
        let length: usize = all.iter().map(|part| part.len()).sum();
        if length <= JOINED_LIMIT {
            let mut joined = [0; JOINED_LIMIT];
            let length = (&mut joined[..]).write_vectored(all)?;
            return self.poll_write(cx, &joined[..length]);
        }
        let changes_first = self.is_ahead || self.spellings.is_some() || !self.respelled.is_empty();
        if let Some(first) = all.iter().find(|part| !part.is_empty()).filter(|_| changes_first) {
            return self.poll_write(cx, first);
        }
        self.wrote();
        Pin::new(&mut self.io).poll_write_vectored(cx, all)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.io).poll_flush(cx))?;
        self.is_flushed = true;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}

impl AsyncRead for Shared<'_> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Shared<'_> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write(cx, bytes)
    }

    fn poll_write_vectored(self: Pin<&mut Self>, cx: &mut Context<'_>, all: &[IoSlice]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write_vectored(cx, all)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.lock().is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_shutdown(cx)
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
