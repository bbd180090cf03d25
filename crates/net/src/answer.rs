//! Carrying out a rule's answer on a real connection.

use std::sync::Arc;
use std::time::Duration;

use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_LENGTH, HeaderName, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use tapline_model::{Headers, Phase, name_of};
use tapline_rules::{Answer, Content, Fault, Response, World};
use tokio::io::AsyncWriteExt;

use crate::wire::Wire;
use crate::{Call, Record, Reply, Upstream, body, forward, socket};

/// The bytes that WireMock's faults send, which its users' tests may look for.
pub const GARBAGE: &[u8] = b"lskdu018973t09sylgasjkfg1][]'./.sdlv";
const CHUNKED_HEAD: &[u8] = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

pub async fn carry_out(
    call: Call,
    (delay, answer): (Duration, Answer),
    upstream: &Upstream,
    world: Arc<dyn World>,
    record: Record,
) -> Reply {
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    match answer {
        Answer::Respond(response) => respond(&call, response, record).await,
        Answer::Forward(edits) => forward::forward(call, *edits, upstream, record).await,
        Answer::Socket(script) => socket::play(&call, *script, world, record),
        Answer::Fail(fault) => {
            record.fail(Phase::Response, format!("the rule broke the connection ({})", name_of(&fault)));
            fail(fault)
        }
    }
}

pub async fn respond(
    call: &Call,
    Response { status, reason, mut headers, content }: Response,
    record: Record,
) -> Reply {
    // Only the answer to a HEAD has no body to contradict a length that the rule gives.
    let claimed =
        headers.get("content-length").and_then(|length| length.parse().ok()).filter(|_| call.method == "HEAD");
    headers.remove("content-length");
    headers.remove("transfer-encoding");
    let (body, length) = match content {
        Content::Whole(bytes) if call.method == "HEAD" => (body::whole(""), claimed.or(Some(bytes.len() as u64))),
        Content::Whole(bytes) => (body::whole(bytes), None),
        Content::File(path) => match body::file(&path).await {
            Ok((body, length)) => (body, Some(length)),
            Err(error) => {
                let response = Response::text(500, format!("the rule's file cannot be read: {error}"));
                return Box::pin(respond(call, response, record)).await;
            }
        },
        Content::Timed(mut timed) => {
            if let Some((wait, _)) = timed.chunks.first_mut().filter(|_| timed.late_head) {
                tokio::time::sleep(std::mem::take(wait)).await;
            }
            (body::timed(timed.chunks, timed.end), None)
        }
    };
    let mut response = hyper::Response::new(body);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    *response.headers_mut() = header_map(&headers);
    response.headers_mut().extend(length.map(|length| (CONTENT_LENGTH, length.into())));
    if let Some(reason) = reason.and_then(|reason| ReasonPhrase::try_from(reason).ok()) {
        response.extensions_mut().insert(reason);
    }
    Reply::Response(record.response(call, response, headers))
}

/// A connection that is already open cannot be refused or blocked, so those are resets.
pub(crate) fn fail(fault: Fault) -> Reply {
    Reply::takeover(move |mut wire: Wire| async move {
        let bytes = match fault {
            Fault::Reset | Fault::Refused | Fault::Blocked => return wire.reset(),
            Fault::Empty | Fault::Timeout => Vec::new(),
            Fault::Malformed => [CHUNKED_HEAD, GARBAGE].concat(),
            Fault::Garbage => GARBAGE.to_vec(),
        };
        let _ = wire.write_all(&bytes).await;
        let _ = wire.shutdown().await;
    })
}

/// A header that HTTP cannot carry is left out.
pub(crate) fn header_map(headers: &Headers) -> HeaderMap {
    let sound = |header: &tapline_model::Header| {
        Some((HeaderName::try_from(&header.name).ok()?, HeaderValue::from_bytes(header.value.as_bytes()).ok()?))
    };
    headers.iter().filter_map(sound).collect()
}
