//! A request as the journal has it, and as the admin API writes and reads one.

use base64::Engine;
use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tapline_model::{Address, Headers, Millis, Source};
use tapline_net::Call;
use tapline_rules::{Asked, Request};

use crate::mapping::shape::{BASE64, gathered};
use crate::mapping::{headers_of, present};

/// Headers and a few other lines in one allocation, since one is written for every request and few are ever read.
#[derive(Default)]
pub(super) struct Packed(Box<str>);

pub(super) struct Logged {
    pub method: String,
    /// Absolute.
    pub url: String,
    pub client_ip: String,
    pub protocol: String,
    pub headers: Headers,
    pub body: Bytes,
    pub at: Millis,
}

impl Packed {
    pub fn new(lines: &[&str], headers: &Headers) -> Self {
        let all = || lines.iter().copied().chain(headers.iter().flat_map(|header| [&*header.name, &*header.value]));
        let mut text = String::with_capacity(all().map(|line| line.len() + 1).sum());
        all().for_each(|line| text.extend([line, "\n"]));
        Self(text.into())
    }

    pub fn of_call(call: &Call) -> Self {
        Self::new(&[&call.method, &call.url, &call.peer.ip, call.protocol()], &call.headers)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn unpack<const LINES: usize>(&self) -> ([String; LINES], Headers) {
        let mut lines = self.0.split_terminator('\n');
        let first = std::array::from_fn(|_| lines.next().unwrap_or_default().to_owned());
        (first, std::iter::from_fn(|| lines.next().zip(lines.next())).collect())
    }
}

impl Logged {
    /// From what [`Self::json`] gives, or any part of it.
    pub fn read(json: &Value) -> Self {
        let text = |name: &str| json[name].as_str().unwrap_or_default().to_owned();
        let origin = json["absoluteUrl"].as_str().map_or("http://localhost", |url| tapline_model::split_origin(url).0);
        let mut headers = headers_of(&json["headers"]);
        if headers.get("cookie").is_none() {
            headers_of(&json["cookies"])
                .iter()
                .for_each(|each| headers.push("Cookie", format!("{}={}", each.name, each.value)));
        }
        let body = json["bodyAsBase64"].as_str().and_then(|text| BASE64.decode(text).ok());
        Self {
            method: text("method"),
            url: format!("{origin}{}", text("url")),
            client_ip: text("clientIp"),
            protocol: text("protocol"),
            headers,
            body: body.unwrap_or_else(|| text("body").into()).into(),
            at: json["loggedDate"].as_i64().unwrap_or_else(tapline_net::now),
        }
    }

    pub fn asked(&self) -> Asked<'_> {
        let request = Request::new(&self.method, &self.url, &self.headers);
        Asked::new(Request { body: Some(&self.body), source: Source::Server, client_ip: &self.client_ip, ..request })
    }

    pub fn json(&self) -> Value {
        let (asked, address) = (self.asked(), Address::of(&self.url));
        present(json!({
            "url": address.target,
            "absoluteUrl": self.url,
            "method": self.method,
            "clientIp": Some(&self.client_ip).filter(|ip| !ip.is_empty()),
            "headers": headers_json(&self.headers),
            "cookies": gathered(asked.cookies(), str::eq),
            "browserProxyRequest": false,
            "loggedDate": self.at,
            "bodyAsBase64": BASE64.encode(&self.body),
            "body": self.headers.decode(&self.body),
            "protocol": Some(&self.protocol).filter(|protocol| !protocol.is_empty()),
            "scheme": address.scheme,
            "host": address.host,
            "port": address.port().parse().unwrap_or(-1),
            "loggedDateString": instant(self.at),
            "queryParams": parameters(asked.query().iter().cloned()),
            "formParams": parameters(asked.form()),
        }))
    }
}

pub(super) fn headers_json(headers: &Headers) -> Value {
    gathered(headers.iter().map(|header| (&*header.name, &*header.value)), str::eq_ignore_ascii_case)
}

pub(super) fn response_json(status: u16, headers: &Headers, body: &[u8]) -> Value {
    present(json!({
        "status": status,
        "headers": (!headers.is_empty()).then(|| headers_json(headers)),
        "bodyAsBase64": BASE64.encode(body),
        "body": String::from_utf8_lossy(body),
    }))
}

pub(super) fn instant(at: Millis) -> String {
    Timestamp::from_millisecond(at).unwrap_or_default().to_string()
}

fn parameters(pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Value {
    let mut named = Map::new();
    for (name, value) in pairs {
        let entry = named.entry(name.as_ref()).or_insert_with(|| json!({ "key": name.as_ref(), "values": [] }));
        entry["values"].as_array_mut().into_iter().for_each(|values| values.push(value.as_ref().into()));
    }
    named.into()
}
