//! Passing a request to its server and the response back, unaltered but for a rule's edits.

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use hyper::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, HOST, HeaderName, UPGRADE};
use hyper::{HeaderMap, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use tapline_model::framing::stream_format;
use tapline_model::{Headers, Phase};
use tapline_rules::{Edits, Fault, Hold, Response};
use tokio::io::AsyncWriteExt;

use crate::answer::{abort, fail};
use crate::body::{self, Body, Cause};
use crate::call::decode;
use crate::connect::{Broke, Route};
use crate::head::{self, Spellings, edited_map, listed};
use crate::hold::{Holds, Verdict};
use crate::upstream::root_cause;
use crate::{Call, Record, Reply, Upstream, frames, interim, respond};

/// They speak of one connection, and not of the message.
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade", "http2-settings"];

const RESENT_BODY_LIMIT: usize = 1 << 20;
const LINGER: std::time::Duration = std::time::Duration::from_secs(2);

/// Where the response is to wait, if it is.
type Holding<'a> = Option<(&'a Holds, Hold)>;

pub(crate) async fn forward(
    mut call: Call,
    edits: Edits,
    upstream: &Upstream,
    record: Record,
    hold: Holding<'_>,
) -> Reply {
    edits.request_body.iter().for_each(|body| call.replace_body(body.clone()));
    let sent = async {
        let mut response = send(&mut call, &edits, upstream, &record).await?;
        let route = response.extensions_mut().remove::<Route>();
        let seen = route.as_ref().and_then(Route::take_seen).unwrap_or_default();
        let headers = head::of_response(&seen, response.headers()).unwrap_or_else(|| listed(response.headers()));
        if let Some(route) = route {
            record.edit(|exchange| {
                exchange.timing = route.take_timing();
                exchange.response.get_or_insert_default().remote_address = Some(route.address.to_string());
            });
        }
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => switch(&call, response, headers, record.clone()).await,
            _ => pass(&call, (response, headers), &edits, record.clone(), hold).await,
        }
    };
    match sent.await {
        Ok(reply) => reply,
        Err(broke) => {
            record.edit(|exchange| exchange.response.take_if(|response| response.status == 0).map_or((), drop));
            record.fail(broke.phase, broke.text.clone());
            tell_failure(&call, &broke).await
        }
    }
}

/// A program that tapline put behind the proxy must meet an error, as it would alone. Any other client chose to use a
/// proxy, and gets a proxy's answer.
async fn tell_failure(call: &Call, broke: &Broke) -> Reply {
    match call.peer.preface.as_deref() {
        Some(preface) if preface.marks => {
            let why: String = broke.text.chars().filter(|c| c.is_ascii_graphic() || *c == ' ').collect();
            let head = format!("HTTP/1.1 599 {}\r\nTapline-Failure: {why}\r\nContent-Length: 0\r\n\r\n", broke.code());
            Reply::takeover(move |mut wire| async move {
                let _ = wire.write_all(head.as_bytes()).await;
                let _ = wire.shutdown().await;
                // Closing with a body unread would reset the connection, and the answer would be lost.
                let _ = tokio::time::timeout(LINGER, tokio::io::copy(&mut wire, &mut tokio::io::sink())).await;
            })
        }
        Some(_) => fail(Fault::Reset),
        None => {
            let response = Response::text(502, format!("tapline could not forward the request: {}\n", broke.text));
            respond(call, response, Record::default()).await
        }
    }
}

/// Behind a proxy, curl speaks HTTP/1 even when it was told that its server knows only HTTP/2.
async fn send(
    call: &mut Call,
    edits: &Edits,
    upstream: &Upstream,
    record: &Record,
) -> Result<hyper::Response<Incoming>, Broke> {
    let is_curls = call.headers.get("user-agent").is_some_and(|agent| agent.contains("curl/"));
    if !is_curls || call.peer.via().is_none() || !call.is_for_proxy() || edits.url.is_some() {
        return upstream.send(request(call, edits, record)?).await;
    }
    if call.headers.get("content-length").is_some() && call.body().is_none() {
        call.read_body(RESENT_BODY_LIMIT).await.map_err(|error| Broke::new(Phase::Request, error.to_string()))?;
        record.edit(|exchange| exchange.request_body = call.exchange(exchange.source, None).request_body);
    }
    let (body, first) = (call.whole_body(), request(call, edits, record)?);
    let mut again = hyper::Request::new(body::whole(body.clone().unwrap_or_default()));
    (*again.method_mut(), *again.uri_mut(), *again.headers_mut()) =
        (first.method().clone(), first.uri().clone(), first.headers().clone());
    *again.version_mut() = Version::HTTP_2;
    match upstream.send(first).await {
        Err(broke)
            if broke.phase == Phase::Response && body.is_some() && upstream.greets_in_http2(again.uri()).await =>
        {
            upstream.send(again).await
        }
        sent => sent,
    }
}

fn request(call: &mut Call, edits: &Edits, record: &Record) -> Result<hyper::Request<Body>, Broke> {
    let url = edits.url.as_ref().unwrap_or(&call.url);
    let url = url.strip_prefix("ws").map_or_else(|| url.clone(), |rest| format!("http{rest}"));
    let uri = Uri::try_from(url).map_err(|error| Broke::new(Phase::Request, error.to_string()))?;
    let given = edits.request_headers.as_ref().map(|headers| edited_map(headers, &call.parts.headers));
    let given = given.as_ref().unwrap_or(&call.parts.headers);
    let is_h2 = call.parts.version == Version::HTTP_2;
    let keeps_host = edits.url.is_none() || given.get(HOST) != call.parts.headers.get(HOST);
    // An offer of cleartext HTTP/2 is between the client and us.
    let upgrade = given.get(UPGRADE).filter(|protocol| *protocol != "h2c");
    let mut headers = end_to_end(given, |name| {
        (name == HOST && !keeps_host)
            || (name == ACCEPT_ENCODING && edits.changes_body())
            || (name == CONTENT_LENGTH && edits.request_body.is_some())
            || (is_h2 && name == "cookie")
    });
    if let Some(protocol) = upgrade {
        headers.extend([(CONNECTION, UPGRADE.into()), (UPGRADE, protocol.clone())]);
    }
    // HTTP/2 may send each cookie as a header of its own, which an HTTP/1 server would not understand.
    let cookies: Vec<&[u8]> = given.get_all("cookie").iter().filter(|_| is_h2).map(|value| value.as_bytes()).collect();
    if let Some(joined) = (!cookies.is_empty()).then(|| cookies.join(&b"; "[..]).try_into().ok()).flatten() {
        headers.insert("cookie", joined);
    }

    let mut request = hyper::Request::new(record.request(call));
    // A server that is put in another's place may not speak cleartext HTTP/2, though a gRPC one must.
    let is_as_asked =
        edits.url.is_none() && (call.peer.tunnel.is_some() || (call.is_for_proxy() && call.reversed.is_none()));
    let stays_h2 = is_h2
        && (is_as_asked || uri.scheme_str() == Some("https") || call.headers.mime().starts_with("application/grpc"));
    *request.version_mut() = if stays_h2 { Version::HTTP_2 } else { Version::HTTP_11 };
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (call.parts.method.clone(), uri, headers);
    // They hold the headers' letter case.
    *request.extensions_mut() = std::mem::take(&mut call.parts.extensions);
    interim::pass_on(call, &mut request);
    Ok(request)
}

async fn pass(
    call: &Call,
    (response, mut headers): (hyper::Response<Incoming>, Headers),
    edits: &Edits,
    record: Record,
    hold: Holding<'_>,
) -> Result<Reply, Broke> {
    let (mut parts, body) = response.into_parts();
    let mut body = body.map_err(Cause::from).boxed_unsync();
    (parts.headers, parts.version) = (end_to_end(&parts.headers, |_| false), Version::HTTP_11);
    headers.0.retain(|header| parts.headers.contains_key(&header.name));
    let (mut status, mut is_edited) = (parts.status.as_u16(), edits.changes_response());
    is_edited |= keep_behind_proxy(call, &mut headers);
    let mut merged = None;
    if edits.changes_body() && headers.mime().ends_with("json") {
        let (sent, decoded) = read_whole(&headers, body).await?;
        merged = edits.edited(&decoded, &mut headers);
        body = body::whole(merged.clone().unwrap_or(sent));
    }
    if merged.is_some() {
        Headers::FRAMING.iter().for_each(|name| headers.remove(name));
    } else if edits.changes_body() {
        record.edit(|exchange| exchange.remark = Some(Edits::NOT_EDITED.into()));
    }
    edits.edit_head(&mut status, &mut headers);
    if let Some((holds, hold)) = hold {
        let mut shown = tapline_model::Response {
            status,
            at: crate::now(),
            headers: headers.clone(),
            mime: headers.mime(),
            ..Default::default()
        };
        // Of a stream or a download, only the head can be looked at.
        if stream_format(&shown.mime).is_none() && body.size_hint().lower() <= Edits::MERGE_LIMIT as u64 {
            let (sent, decoded) = read_whole(&headers, body).await?;
            (body, shown.body) = (body::whole(sent), tapline_model::Body::keep(decoded));
        }
        record.edit(|exchange| {
            let remote_address = exchange.response.take().and_then(|known| known.remote_address);
            exchange.response = Some(tapline_model::Response { remote_address, ..shown });
        });
        match record.hold(holds, hold).await {
            Verdict::Abort => return Ok(abort(&record, Fault::Reset)),
            Verdict::Respond(response) => return Ok(respond(call, response, record).await),
            Verdict::Continue(amendment) => {
                amendment.edit_headers(&mut headers);
                status = amendment.status.unwrap_or(status);
                is_edited |= amendment != Default::default();
                body = amendment.body.map_or(body, body::whole);
            }
        }
    }
    if is_edited {
        if status != parts.status {
            parts.extensions.remove::<hyper::ext::ReasonPhrase>();
        }
        parts.status = StatusCode::from_u16(status).unwrap_or(parts.status);
        parts.headers = edited_map(&headers, &parts.headers);
    }
    // hyper itself keeps the case of the names that the server sent.
    let spellings = (is_edited || headers.get("trailer").is_some()).then(|| Spellings::of(&headers)).flatten();
    if let Some(spellings) = spellings.clone() {
        parts.extensions.insert(spellings);
    }
    let response = record.response(call, hyper::Response::from_parts(parts, body), headers);
    Ok(interim::with_trailers(call, response, spellings))
}

/// A reverse proxy's upstream names itself in a redirect, and the client would follow that past the proxy. Says whether
/// it changed anything.
fn keep_behind_proxy(call: &Call, headers: &mut Headers) -> bool {
    let Some((own, upstream)) = &call.reversed else { return false };
    let Some(location) = headers.0.iter_mut().find(|header| header.name.eq_ignore_ascii_case("location")) else {
        return false;
    };
    let (origin, base) = tapline_model::split_origin(upstream.trim_end_matches('/'));
    let base = if origin.len() == upstream.trim_end_matches('/').len() { "" } else { base };
    let path = location.value.strip_prefix(origin).unwrap_or(&location.value);
    let rest = path.strip_prefix(base).filter(|rest| rest.len() < location.value.len());
    let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#'])) else { return false };
    location.value = format!("{own}{rest}");
    true
}

/// As it was sent, and decoded.
async fn read_whole(headers: &Headers, body: Body) -> Result<(Bytes, Bytes), Broke> {
    let broke = |text: String| Broke::new(Phase::Response, text);
    // Boxed, since the compiler cannot otherwise prove that a future which holds `Limited` may be sent.
    let limited = Limited::new(body, Edits::MERGE_LIMIT).boxed_unsync();
    let why = |error: Cause| {
        if error.is::<LengthLimitError>() { Edits::PAST_MERGE_LIMIT.into() } else { root_cause(&*error) }
    };
    let sent = limited.collect().await.map_err(why).map_err(broke)?.to_bytes();
    let decoded = decode(headers, &sent, Edits::MERGE_LIMIT);
    Ok((sent, decoded.ok_or_else(|| broke("a decompression bomb: the body decodes to more than 32 MiB".into()))?))
}

/// From here on the two ends speak another protocol.
async fn switch(
    call: &Call,
    mut response: hyper::Response<Incoming>,
    headers: Headers,
    record: Record,
) -> Result<Reply, Broke> {
    let server = hyper::upgrade::on(&mut response).await;
    let server = TokioIo::new(server.map_err(|error| Broke::new(Phase::Response, root_cause(&error)))?);
    let (head, is_socket) = (switching(call, headers, &record), call.url.starts_with("ws"));
    Ok(Reply::takeover(move |mut client| async move {
        if client.write_all(&head).await.is_ok() {
            frames::pump(client, server, is_socket, &record).await;
        }
        record.end();
    }))
}

/// Records a 101, and gives its bytes.
pub(crate) fn switching(call: &Call, headers: Headers, record: &Record) -> Bytes {
    let lines: String = headers.iter().map(|header| format!("{}: {}\r\n", header.name, header.value)).collect();
    let mut response = hyper::Response::new(body::whole(""));
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    drop(record.clone().response(call, response, headers));
    format!("HTTP/1.1 101 Switching Protocols\r\n{lines}\r\n").into()
}

/// Built anew, since removing from a `HeaderMap` changes the order of the rest.
fn end_to_end(headers: &HeaderMap, also_drop: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let mut kept = HeaderMap::with_capacity(headers.len());
    let named = || headers.get_all(CONNECTION).iter().flat_map(|names| names.as_bytes().split(|byte| *byte == b','));
    // Those that frame the message stay whatever is said of them, and `TE` is what a server learns of trailers from.
    let is_named = |name: &HeaderName| {
        named().any(|own| own.trim_ascii().eq_ignore_ascii_case(name.as_ref()))
            && !["host", "te", "content-length", "transfer-encoding"].contains(&name.as_str())
    };
    for (name, value) in headers {
        if !HOP_BY_HOP.contains(&name.as_str()) && !is_named(name) && !also_drop(name) {
            kept.append(name, value.clone());
        }
    }
    kept
}
