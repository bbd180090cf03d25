//! Carrying out a rule's answer on a real connection.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use hyper::ext::ReasonPhrase;
use hyper::header::CONTENT_LENGTH;
use tapline_model::{Headers, Phase, name_of};
use tapline_rules::{Answer, Content, Edits, Fault, Response, World};
use tokio::io::AsyncWriteExt;

use crate::body::Body;
use crate::head::{Spellings, header_map};
use crate::range::{self, Wanted};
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
        Answer::Forward(edits) => forward::forward(call, *edits, upstream, record, None).await,
        // Only the proxy and tabs are given one, and they see to it themselves.
        Answer::Hold(_) => forward::forward(call, Edits::default(), upstream, record, None).await,
        Answer::Socket(script) => socket::play(&call, *script, world, record),
        Answer::Fail(fault) => abort(&record, fault),
    }
}

pub(crate) fn abort(record: &Record, fault: Fault) -> Reply {
    record.fail(Phase::Response, format!("the rule broke the connection ({})", name_of(&fault)));
    fail(fault)
}

pub async fn respond(
    call: &Call,
    Response { mut status, reason, mut headers, content }: Response,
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
        Content::File(path) => match of_file(call, &path, &mut status, &mut headers).await {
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
    if let Some(spellings) = Spellings::of(&headers) {
        response.extensions_mut().insert(spellings);
    }
    Reply::Response(record.response(call, response, headers))
}

/// The body and its length. A response that offers ranges gives the one that is asked for.
async fn of_file(call: &Call, path: &Path, status: &mut u16, headers: &mut Headers) -> io::Result<(Body, u64)> {
    let length = tokio::fs::metadata(path).await?.len();
    let has_ranges = *status == 200 && call.method == "GET" && headers.get("accept-ranges") == Some("bytes");
    let part = match range::wanted(&call.headers, headers, length) {
        Wanted::Part(part) if has_ranges => {
            *status = 206;
            headers.push("Content-Range", format!("bytes {}-{}/{length}", part.start, part.end - 1));
            part
        }
        Wanted::PastTheEnd if has_ranges => {
            *status = 416;
            headers.push("Content-Range", format!("bytes */{length}"));
            0..0
        }
        _ => 0..length,
    };
    Ok((body::file(path, part.clone()).await?, part.end - part.start))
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
