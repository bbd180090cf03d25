//! What hyper does not keep of an HTTP/1 head: its names' letter case, and the characters that it refuses in a target.

use hyper::HeaderMap;
use hyper::body::Incoming;
use hyper::header::{CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use hyper::http::Extensions;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tapline_model::{Header, Headers};

/// Among a response's extensions: the names that are to be sent as they are here, and not in title case.
#[derive(Clone)]
pub(crate) struct Spellings(Vec<String>);

impl Spellings {
    /// `None` if title case is right for all of them.
    pub(crate) fn of(headers: &Headers) -> Option<Self> {
        let names = headers.iter().map(|header| &header.name).filter(|name| !is_title_case(name));
        Some(Self(names.cloned().collect())).filter(|names| !names.0.is_empty())
    }

    /// `written` starts with a response's head.
    pub(crate) fn apply(&self, written: &mut [u8]) {
        let end = memchr::memmem::find(written, b"\r\n\r\n").unwrap_or(written.len());
        for line in written[..end].split_mut(|byte| *byte == b'\n') {
            let length = memchr::memchr(b':', line).unwrap_or(0);
            if let Some(name) = self.0.iter().find(|name| name.as_bytes().eq_ignore_ascii_case(&line[..length])) {
                line[..length].copy_from_slice(name.as_bytes());
            }
        }
    }
}

fn is_title_case(name: &str) -> bool {
    let is_title = |word: &str| {
        word.bytes()
            .enumerate()
            .all(|(at, byte)| if at == 0 { !byte.is_ascii_lowercase() } else { !byte.is_ascii_uppercase() })
    };
    name.split('-').all(is_title)
}

/// The extensions with which hyper sends a request's names as they are here. Only its own parser can make them, so that
/// is given a head with these names.
pub(crate) async fn letter_case(headers: &Headers) -> Extensions {
    let is_plain = |name: &HeaderName| ![CONTENT_LENGTH, TRANSFER_ENCODING].contains(name);
    let names = headers.iter().map(|header| &header.name);
    let names = names.filter(|name| HeaderName::try_from(*name).is_ok_and(|name| is_plain(&name)));
    let head = format!("GET / HTTP/1.1\r\n{}\r\n", names.map(|name| format!("{name}:\r\n")).collect::<String>());
    let found = Mutex::new(Extensions::new());
    let service = service_fn(|request: hyper::Request<Incoming>| {
        *found.lock() = request.into_parts().0.extensions;
        std::future::ready(Err::<hyper::Response<String>, _>("there is nobody to answer"))
    });
    let mut parser = http1::Builder::new();
    parser.preserve_header_case(true).half_close(true).max_headers(headers.0.len() + 1);
    let _ = parser.serve_connection(TokioIo::new(tokio::io::join(head.as_bytes(), tokio::io::sink())), service).await;
    found.into_inner()
}

pub(crate) fn listed(map: &HeaderMap) -> Headers {
    Headers(map.iter().map(|(name, value)| Header::of_bytes(name.as_str(), value.as_bytes())).collect())
}

/// A header that HTTP cannot carry is left out.
pub(crate) fn header_map(headers: &Headers) -> HeaderMap {
    edited_map(headers, &HeaderMap::new())
}

/// The same for an edited copy of `original`, whose other values keep their bytes.
pub(crate) fn edited_map(headers: &Headers, original: &HeaderMap) -> HeaderMap {
    let sound = |header: &Header| {
        let name = HeaderName::try_from(&header.name).ok()?;
        let is_same = |value: &&HeaderValue| Header::of_bytes("", value.as_bytes()).value == header.value;
        let kept = original.get_all(&name).iter().find(is_same).cloned();
        Some((name, kept.or_else(|| HeaderValue::from_bytes(&header.bytes()).ok())?))
    };
    headers.iter().filter_map(sound).collect()
}

/// The headers in their own order and letter case, unless `written` are another message's than `parsed`.
pub(crate) fn as_written(written: &[httparse::Header], parsed: &HeaderMap) -> Option<Headers> {
    let is_known = |header: &httparse::Header| parsed.get_all(header.name).iter().any(|value| value == header.value);
    let is_same = written.len() == parsed.len() && written.iter().all(is_known);
    is_same.then(|| Headers(written.iter().map(|header| Header::of_bytes(header.name, header.value)).collect()))
}

/// `seen` may begin with that response, or with the interim ones before it.
pub(crate) fn of_response(mut seen: &[u8], parsed: &HeaderMap) -> Option<Headers> {
    loop {
        let mut slots = vec![httparse::EMPTY_HEADER; parsed.len() + 8];
        let mut head = httparse::Response::new(&mut slots);
        let httparse::Status::Complete(length) = head.parse(seen).ok()? else { return None };
        if !matches!(head.code?, 100 | 102..200) {
            return as_written(head.headers, parsed);
        }
        seen = &seen[length..];
    }
}

/// A response's head, for a connection that hyper is not writing to.
pub(crate) fn write<'a>(
    status: hyper::StatusCode,
    headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>,
) -> Vec<u8> {
    let reason = status.canonical_reason().unwrap_or_default();
    let mut head = format!("HTTP/1.1 {} {reason}\r\n", status.as_str()).into_bytes();
    head.extend(fields(headers));
    head
}

/// With the empty line that ends them.
pub(crate) fn fields<'a>(headers: impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)>) -> Vec<u8> {
    let lines = headers.flat_map(|(name, value)| [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"]);
    lines.chain([&b"\r\n"[..]]).flatten().copied().collect()
}

/// `read` with its request line's `"`, `<` and `>` percent-encoded, if it starts with such a line.
pub(crate) fn escape_target(read: &[u8]) -> Option<Vec<u8>> {
    let (line, rest) = read.split_at(memchr::memchr(b'\r', read)?);
    memchr::memchr3(b'"', b'<', b'>', line).filter(|_| line.ends_with(b" HTTP/1.1") || line.ends_with(b" HTTP/1.0"))?;
    let mut escaped = Vec::with_capacity(read.len() + 16);
    for byte in line {
        match byte {
            b'"' | b'<' | b'>' => escaped.extend(format!("%{byte:02X}").bytes()),
            other => escaped.push(*other),
        }
    }
    escaped.extend(rest);
    Some(escaped)
}
