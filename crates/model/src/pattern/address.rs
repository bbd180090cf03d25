//! A URL taken apart for matching. It borrows and never fails, since every request meets every rule.

use std::borrow::Cow;

use memchr::{memchr, memrchr, memrchr2};
use percent_encoding::percent_decode_str;

pub struct Address<'a> {
    pub scheme: &'a str,
    pub host: &'a str,
    port: Option<&'a str>,
    /// As it was sent, with its escapes.
    pub raw_path: &'a str,
    pub query: &'a str,
    /// The path with its query.
    pub target: &'a str,
}

impl<'a> Address<'a> {
    pub fn of(url: &'a str) -> Self {
        let cut = |text: &'a str, byte| memchr(byte, text.as_bytes()).map(|at| (&text[..at], &text[at + 1..]));
        let (origin, rest) = crate::split_origin(cut(url, b'#').map_or(url, |(url, _)| url));
        let (scheme, slashed) = cut(origin, b':').unwrap_or(("", "//"));
        let (host, port) = split_port(&slashed["//".len()..]);
        let (path, query) = cut(rest, b'?').unwrap_or((rest, ""));
        let rooted = |text: &'a str| if text.is_empty() { "/" } else { text };
        Self { scheme, host, port, raw_path: rooted(path), query, target: rooted(rest) }
    }

    /// The port that the request goes to, written or not.
    pub fn port(&self) -> &str {
        self.port.unwrap_or_else(|| default_port(self.scheme))
    }

    pub fn origin(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}", self.scheme, self.host)
    }

    pub fn path(&self) -> Cow<'a, str> {
        normal_path(self.raw_path)
    }

    /// The decoded values of the query parameter `name`.
    pub fn values(&self, name: &str) -> impl Iterator<Item = String> {
        form_pairs(self.query).filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

/// The decoded names and values of a query, or of a form's body.
pub fn form_pairs(text: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let pairs = text.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(|(name, value)| (normal_query(name), normal_query(value)))
}

/// The host and port of `user@host:port`.
pub(super) fn split_port(authority: &str) -> (&str, Option<&str>) {
    let place = memrchr(b'@', authority.as_bytes()).map_or(authority, |at| &authority[at + 1..]);
    match memrchr2(b':', b']', place.as_bytes()).filter(|&at| place.as_bytes()[at] == b':') {
        Some(at) => (&place[..at], Some(&place[at + 1..]).filter(|port| !port.is_empty())),
        None => (place, None),
    }
}

pub(super) fn default_port(scheme: &str) -> &'static str {
    let is = |names: [&str; 2]| names.iter().any(|name| name.eq_ignore_ascii_case(scheme));
    match (is(["http", "ws"]), is(["https", "wss"])) {
        (true, _) => "80",
        (_, true) => "443",
        _ => "",
    }
}

/// Characters that no client escapes, so a glob can count on finding them as they are.
pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._/".contains(&byte)
}

/// Undoes percent-encoding, but for plain characters and `%` itself: `%2F` does not end a segment.
pub(super) fn normal_path(path: &str) -> Cow<'_, str> {
    if !path.contains('%') {
        return path.into();
    }
    let mut pieces = path.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let hex = piece.get(..2).filter(|hex| hex.bytes().all(|digit| digit.is_ascii_hexdigit())).unwrap_or_default();
        match u8::from_str_radix(hex, 16) {
            Ok(byte) if !is_plain(byte) && byte != b'%' => bytes.push(byte),
            _ => bytes.extend(format!("%{}", hex.to_ascii_uppercase()).bytes()),
        }
        bytes.extend(piece[hex.len()..].bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub(super) fn normal_query(text: &str) -> Cow<'_, str> {
    if !text.contains(['%', '+']) {
        return text.into();
    }
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned().into()
}
