//! What a server sends before and after its response: `100 Continue`, early hints and trailers. hyper would answer the
//! first by itself, and drop the others.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::body::{Frame, SizeHint};
use hyper::header::{CONNECTION, HeaderValue, TRAILER, TRANSFER_ENCODING};
use hyper::{StatusCode, Version};
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;

use crate::body::{Body, Cause};
use crate::head::{self, Spellings};
use crate::{Call, Reply};

/// A server need not answer the expectation, and then clients send their body after about this long.
const CONTINUES_AFTER: Duration = Duration::from_secs(1);

/// A body that is not asked for yet, since asking has hyper tell the client to continue.
struct Deferred {
    body: Body,
    until: Option<BoxFuture<'static, ()>>,
}

/// Has the server's interim responses to `request` reach the client of `call`.
pub(crate) fn pass_on(call: &Call, request: &mut hyper::Request<Body>) {
    let Some(to_client) = call.interims.clone().filter(|_| call.parts.version == Version::HTTP_11) else { return };
    let expects = call.headers.get("expect").is_some_and(|wish| wish.eq_ignore_ascii_case("100-continue"));
    let invited = expects.then(|| Arc::new(Notify::new()));
    if let Some(invited) = invited.clone() {
        let until = Box::pin(async move { drop(tokio::time::timeout(CONTINUES_AFTER, invited.notified()).await) });
        let body = std::mem::take(request.body_mut());
        *request.body_mut() = Deferred { body, until: Some(until) }.boxed_unsync();
    }
    hyper::ext::on_informational(request, move |interim| match (interim.status(), &invited) {
        (StatusCode::CONTINUE, Some(invited)) => invited.notify_one(),
        (StatusCode::CONTINUE, None) => {}
        (status, _) => drop(to_client.try_send(head::write(status, interim.headers().iter()))),
    });
}

/// hyper sends trailers only to a client that has said `TE: trailers`, so for another the response is written here.
pub(crate) fn with_trailers(call: &Call, response: hyper::Response<Body>, spellings: Option<Spellings>) -> Reply {
    let has_them = [TRAILER, TRANSFER_ENCODING].iter().all(|name| response.headers().contains_key(name));
    let has_asked = call.headers.get("te").is_some_and(|wish| wish.contains("trailers"));
    if !has_them || has_asked || call.parts.version != Version::HTTP_11 || call.method == "HEAD" {
        return Reply::Response(response);
    }
    let (mut parts, mut body) = response.into_parts();
    parts.headers.insert(CONNECTION, HeaderValue::from_static("close"));
    let mut start = head::write(parts.status, parts.headers.iter());
    spellings.iter().for_each(|spellings| spellings.apply(&mut start));
    Reply::takeover(move |mut wire| async move {
        let written = async {
            wire.write_all(&start).await?;
            let mut trailers = hyper::HeaderMap::new();
            while let Some(frame) = body.frame().await {
                match frame?.into_data() {
                    Ok(data) if data.is_empty() => {}
                    Ok(data) => {
                        wire.write_all(&[format!("{:X}\r\n", data.len()).as_bytes(), &data, b"\r\n"].concat()).await?;
                        wire.flush().await?;
                    }
                    Err(frame) => trailers = frame.into_trailers().unwrap_or_default(),
                }
            }
            wire.write_all(&[&b"0\r\n"[..], &head::fields(trailers.iter())].concat()).await?;
            Ok::<_, Cause>(wire.shutdown().await?)
        };
        let _ = written.await;
    })
}

impl hyper::body::Body for Deferred {
    type Data = Bytes;
    type Error = Cause;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Cause>>> {
        if let Some(until) = &mut self.until {
            ready!(until.as_mut().poll(cx));
            self.until = None;
        }
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
