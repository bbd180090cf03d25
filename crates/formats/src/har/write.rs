//! Exchanges as HAR 1.2. What the format has no place for goes in fields that start with `_`.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_model::{
    Address, Body, CookiePair, Exchange, Header, Headers, Response, Timing, form_pairs, has_mask, name_of,
};

use super::messages;
use crate::Captured;
use crate::captured::plain_text;

/// Nothing is masked here: see [`Captured::masked`].
pub fn write(all: &[Captured]) -> Value {
    json!({ "log": { "version": "1.2", "creator": creator(), "entries": all.iter().map(write_entry).collect::<Value>() } })
}

fn creator() -> Value {
    json!({ "name": "tapline", "version": env!("CARGO_PKG_VERSION") })
}

/// Writes the same a part at a time.
pub struct Writer<W> {
    out: W,
    is_empty: bool,
}

impl<W: Write> Writer<W> {
    pub fn begin(mut out: W) -> io::Result<Self> {
        write!(out, r#"{{"log": {{"version": "1.2", "creator": {}, "entries": ["#, creator())?;
        Ok(Self { out, is_empty: true })
    }

    pub fn add(&mut self, entry: &Value) -> io::Result<()> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" })?;
        Ok(serde_json::to_writer_pretty(&mut self.out, entry)?)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(b"\n]}}\n")?;
        self.out.flush()
    }
}

pub fn write_entry(captured: &Captured) -> Value {
    let exchange = &captured.exchange;
    let (none, started) =
        (Response::default(), jiff::Timestamp::from_millisecond(exchange.started).unwrap_or_default());
    let response = exchange.response.as_ref().unwrap_or(&none);
    let version = match response.protocol.as_deref() {
        Some("h2") => "HTTP/2.0".to_owned(),
        Some("h3") => "HTTP/3".to_owned(),
        other => other.unwrap_or("HTTP/1.1").to_ascii_uppercase(),
    };
    let (time, timings) = timings(exchange);
    let mut entry = json!({
        "startedDateTime": format!("{started:.3}"),
        "time": time,
        "request": request(exchange, &version),
        "response": {
            "status": response.status,
            "statusText": "",
            "httpVersion": version,
            "cookies": cookies(response.headers.cookies_set()),
            "headers": listed(&response.headers),
            "content": content(&response.body, &response.headers, "encoding"),
            "redirectURL": response.headers.get("location").unwrap_or_default(),
            "headersSize": -1,
            "bodySize": -1,
        },
        "cache": {},
        "timings": timings,
        "_resourceType": name_of(&exchange.resource),
    });
    entry["response"]["content"]["size"] = size(&response.body).into();
    exchange.failure.iter().for_each(|failure| entry["response"]["_error"] = failure.text.clone().into());
    if exchange.is_open() {
        entry["response"]["_unfinished"] = true.into();
    }
    if let Some(address) = &response.remote_address {
        let socket = address.parse::<std::net::SocketAddr>();
        entry["serverIPAddress"] = socket.map_or(address.clone(), |socket| socket.ip().to_string()).into();
    }
    messages::write(captured, &mut entry);
    entry
}

fn request(exchange: &Exchange, version: &str) -> Value {
    let Exchange { method, url, request_headers: headers, request_body: body, .. } = exchange;
    let query = form_pairs(Address::of(url).query).map(|(name, value)| json!({ "name": name, "value": value }));
    let mut request = json!({
        "method": method,
        "url": escaped_masks(url.split('#').next().unwrap_or(url)),
        "httpVersion": version,
        "cookies": cookies(headers.cookies_sent()),
        "headers": listed(headers),
        "queryString": query.collect::<Value>(),
        "headersSize": -1,
        "bodySize": size(body),
    });
    if *body != Body::default() {
        request["postData"] = content(body, headers, "_encoding");
        request["postData"].as_object_mut().into_iter().for_each(|data| _ = data.entry("text").or_insert("".into()));
    }
    request
}

/// A mask's brackets are not allowed in a URL.
fn escaped_masks(url: &str) -> String {
    let piece = |piece: &str| {
        if has_mask(piece) { piece.replace("[masked", "%5Bmasked").replace(']', "%5D") } else { piece.into() }
    };
    url.split_inclusive(']').map(piece).collect()
}

/// The format lets a field of one's own in only if its name starts with `_`.
fn listed(headers: &Headers) -> Value {
    let written = |Header { name, value, latin1 }: &Header| match latin1 {
        true => json!({ "name": name, "value": value, "_latin1": true }),
        false => json!({ "name": name, "value": value }),
    };
    headers.iter().map(written).collect()
}

fn cookies<'a>(cookies: impl Iterator<Item = CookiePair<'a>>) -> Value {
    cookies.map(|cookie| json!({ "name": cookie.name, "value": cookie.value })).collect()
}

/// Masking changes a body's length, and a reader takes a larger size for a cut.
fn size(body: &Body) -> u64 {
    if body.truncated || body.missing.is_some() { body.size } else { body.bytes.len() as u64 }
}

/// `marker` is the field that says Base64, which the standard has only for a response.
fn content(body: &Body, headers: &Headers, marker: &str) -> Value {
    let mut content = json!({ "mimeType": headers.get("content-type").unwrap_or("x-unknown") });
    let reads_back = |text: &&str| text.is_ascii() || headers.charset() == encoding_rs::UTF_8;
    match (&body.missing, plain_text(&body.bytes).filter(reads_back)) {
        (Some(why), _) => content["_missing"] = why.clone().into(),
        (_, Some(text)) => content["text"] = text.into(),
        (_, None) => (content["text"], content[marker]) = (BASE64_STANDARD.encode(&body.bytes).into(), "base64".into()),
    }
    if body.truncated {
        content["_truncated"] = true.into();
    }
    content
}

/// The total must be the sum of the phases, so what none of them accounts for is time spent blocked.
fn timings(exchange: &Exchange) -> (f64, Value) {
    let Timing { dns, connect, tls, send, wait } = exchange.timing.clone().unwrap_or_default();
    let head_at = exchange.response.as_ref().map(|response| response.at).or(exchange.ended).unwrap_or(exchange.started);
    let (to_head, receive) = (head_at - exchange.started, exchange.ended.map_or(0, |ended| ended - head_at));
    let connect = connect.or(tls.map(|_| 0.0)).map(|connect| connect + tls.unwrap_or(0.0));
    let before: f64 = [dns, connect, send].into_iter().flatten().sum();
    let wait = wait.unwrap_or(to_head as f64 - before).max(0.0);
    let (blocked, receive) = ((to_head as f64 - before - wait).max(0.0), receive.max(0) as f64);
    let timings = json!({
        "blocked": blocked,
        "dns": dns.unwrap_or(-1.0),
        "connect": connect.unwrap_or(-1.0),
        "ssl": tls.unwrap_or(-1.0),
        "send": send.unwrap_or(0.0),
        "wait": wait,
        "receive": receive,
    });
    (blocked + before + wait + receive, timings)
}
