//! A response on the wire as Jetty, WireMock's web server, writes it.

use futures_util::stream;
use hyper::body::Body as _;
use hyper::header::{CONTENT_LENGTH, HeaderValue, TRANSFER_ENCODING};
use tapline_net::{Call, Record, Reply, body};
use tapline_rules::{Content, Response};

/// Jetty has its own spelling of these, and sends any other name as it is written.
const KNOWN_NAMES: &[&str] = &[
    "Accept-Ranges",
    "Age",
    "Allow",
    "Cache-Control",
    "Connection",
    "Content-Encoding",
    "Content-Language",
    "Content-Length",
    "Content-Location",
    "Content-Range",
    "Content-Type",
    "Date",
    "ETag",
    "Expires",
    "Last-Modified",
    "Link",
    "Location",
    "Pragma",
    "Proxy-Authenticate",
    "Retry-After",
    "Server",
    "Set-Cookie",
    "Strict-Transport-Security",
    "Vary",
    "Via",
    "WWW-Authenticate",
    "X-Powered-By",
];

pub(super) async fn respond(call: &Call, mut response: Response, may_chunk: bool, record: Record) -> Reply {
    for header in &mut response.headers.0 {
        if let Some(known) = KNOWN_NAMES.iter().find(|known| known.eq_ignore_ascii_case(&header.name)) {
            header.name.replace_range(.., known);
        }
    }
    let has_length =
        response.headers.get("content-length").is_some() && response.headers.get("content-encoding").is_none();
    let is_chunked = may_chunk
        && !has_length
        && !matches!(response.status, 204 | 304)
        && !matches!(response.content, Content::Timed(_))
        && call.protocol() == "HTTP/1.1"
        && call.headers.get("connection").is_none_or(|wish| !wish.eq_ignore_ascii_case("close"));
    let mut reply = tapline_net::respond(call, response, record).await;
    if let Reply::Response(response) = &mut reply {
        response.headers_mut().values_mut().for_each(to_latin1);
        if is_chunked {
            send_in_chunks(response, call.method == "HEAD");
        }
    }
    reply
}

/// A character past Latin-1 becomes a space.
fn to_latin1(value: &mut HeaderValue) {
    let Some(text) = std::str::from_utf8(value.as_bytes()).ok().filter(|text| !text.is_ascii()) else { return };
    let bytes: Vec<u8> = text.chars().map(|character| u8::try_from(character).unwrap_or(b' ')).collect();
    if let Ok(encoded) = HeaderValue::from_bytes(&bytes) {
        *value = encoded;
    }
}

fn send_in_chunks(response: &mut hyper::Response<body::Body>, is_head: bool) {
    response.headers_mut().remove(CONTENT_LENGTH);
    response.headers_mut().insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    // hyper writes no last chunk after a body that was over from the start.
    if response.body().is_end_stream() && !is_head {
        *response.body_mut() = body::of_frames(stream::empty());
    }
}
