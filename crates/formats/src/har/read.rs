//! A HAR's entries as exchanges. Writers differ in which fields they give, so only a request is required.

use std::collections::HashMap;

use serde_json::Value;
use tapline_model::framing::stream_format;
use tapline_model::{
    Cause, Error, Exchange, Failure, Header, Headers, Millis, RequestId, Resource, Response, Result, Source, Stream,
    StreamFormat, Timing,
};
use tapline_rules::json::{at, rounded, under};
use url::Url;

use super::{content, messages};
use crate::{Captured, Input, foreign};

/// In the order they began. Their ids count the file's entries from 1.
pub fn read(input: &Input) -> Result<Vec<Captured>> {
    if input.is_trace() {
        return Err(Error::invalid("it is a Playwright trace").hint("trace_import reads it"));
    }
    let entries: Box<dyn Iterator<Item = Result<Value>>> =
        match (&input.entries, input.value["log"]["entries"].as_array()) {
            (Some(entries), _) => Box::new(entries.iter().map(|text| input.parse(text))),
            (None, Some(entries)) => Box::new(entries.iter().cloned().map(Ok)),
            (None, None) => {
                return Err(foreign::of_document(&input.value).unwrap_or_else(|| at("/log/entries", "expected a list")));
            }
        };
    let (mut all, mut started) = (Vec::new(), 0);
    for (index, written) in entries.enumerate() {
        let captured =
            written.and_then(|written| entry(&rounded(written), RequestId(index as u64 + 1), started, input));
        let captured = captured.map_err(|error| under(format!("/log/entries/{index}"), error))?;
        started = captured.exchange.started;
        all.push(captured);
    }
    all.sort_by_cached_key(|captured| captured.exchange.started);
    link_redirects(all.iter_mut());
    Ok(all)
}

/// `all` are in the order they began.
pub(crate) fn link_redirects<'a>(all: impl Iterator<Item = &'a mut Captured>) {
    let mut led_to = HashMap::new();
    for Captured { exchange, .. } in all {
        exchange.redirected_from = led_to.remove(&exchange.url);
        let redirect = exchange.response.as_ref().filter(|response| (300..400).contains(&response.status));
        let next =
            redirect.and_then(|response| Url::parse(&exchange.url).ok()?.join(response.headers.get("location")?).ok());
        led_to.extend(next.map(|url| (String::from(url), exchange.id)));
    }
}

/// An entry with no time began with the one before it.
pub(crate) fn entry(entry: &Value, id: RequestId, earlier: Millis, input: &Input) -> Result<Captured> {
    let request = &entry["request"];
    let text = |key: &str| {
        let given = request[key].as_str().map(str::trim).filter(|text| !text.is_empty());
        given.ok_or_else(|| at(format!("/request/{key}"), "expected text"))
    };
    let started = match &entry["startedDateTime"] {
        Value::Null => earlier,
        given => given.as_str().and_then(time).ok_or_else(|| at("/startedDateTime", "expected an ISO 8601 time"))?,
    };
    let phase = |name: &str| duration(&entry["timings"][name]);
    let ended = started + duration(&entry["time"]).unwrap_or(0.0).round() as Millis;
    let request_headers = headers(request).map_err(|error| under("/request", error))?;
    let mut exchange = Exchange {
        id,
        source: Source::Har,
        method: text("method")?.to_ascii_uppercase(),
        url: text("url")?.to_owned(),
        request_body: content::sent(request, &request_headers, input)
            .map_err(|error| under("/request/postData", error))?,
        request_headers,
        started,
        ended: Some(ended),
        // HAR counts the handshake as part of connecting.
        timing: entry["timings"].is_object().then(|| Timing {
            dns: phase("dns"),
            connect: phase("connect").map(|both| (both - phase("ssl").unwrap_or(0.0)).max(0.0)),
            tls: phase("ssl"),
            send: phase("send"),
            wait: phase("wait"),
        }),
        ..Exchange::default()
    };
    request["postData"]["mimeType"].as_str().filter(|kind| kind.contains('/')).into_iter().for_each(|kind| {
        exchange.request_headers.fill("content-type", kind);
    });
    let head_at = (ended - phase("receive").unwrap_or(0.0).round() as Millis).max(started);
    exchange.response = response(entry, &exchange.method, head_at, input).map_err(|error| under("/response", error))?;
    exchange.failure = failure(entry, exchange.response.is_some());
    exchange.resource = resource(entry, &exchange);
    exchange.stream = match exchange.resource {
        Resource::WebSocket => Some(StreamFormat::WebSocket),
        _ => exchange.response.as_ref().and_then(|response| stream_format(&response.mime)),
    }
    .map(Stream::new);
    let messages = messages::read(entry, &mut exchange)?;
    Ok(Captured { exchange, messages })
}

fn response(entry: &Value, method: &str, at: Millis, input: &Input) -> Result<Option<Response>> {
    let response = &entry["response"];
    let status = match (&response["status"], number(&response["status"])) {
        (Value::Null, _) | (_, Some(..=0.0)) => return Ok(None),
        (_, Some(status @ 100.0..=999.0)) => status as u16,
        _ => return Err(self::at("/status", "expected an HTTP status")),
    };
    let given = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let mut headers = headers(response)?;
    let kind = given(&response["content"]["mimeType"]).filter(|kind| kind.contains('/') && !kind.contains("x-unknown"));
    kind.into_iter().for_each(|kind| headers.fill("content-type", kind));
    given(&response["redirectURL"]).into_iter().for_each(|url| headers.fill("location", url));
    Ok(Some(Response {
        status,
        at,
        mime: headers.mime(),
        protocol: given(&response["httpVersion"]).map(|version| version.to_ascii_lowercase()),
        remote_address: given(&entry["serverIPAddress"]),
        body: content::received(response, method, status, &headers, input).map_err(|error| under("/content", error))?,
        headers,
        ..Response::default()
    }))
}

/// Browsers join the values of a repeated header with line feeds.
fn headers(side: &Value) -> Result<Headers> {
    let mut headers = Headers::default();
    if !(side["headers"].is_null() || side["headers"].is_array()) {
        return Err(at("/headers", "expected a list"));
    }
    for (index, header) in side["headers"].as_array().into_iter().flatten().enumerate() {
        let name = header["name"].as_str().ok_or_else(|| at(format!("/headers/{index}/name"), "expected text"))?;
        let value = match &header["value"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let latin1 = header["_latin1"] == true;
        let lines = value.split('\n').filter(|_| !name.starts_with(':'));
        headers.0.extend(lines.map(|line| Header { latin1, ..Header::new(name, line.trim_end_matches('\r')) }));
    }
    headers.0.shrink_to_fit();
    Ok(headers)
}

fn failure(entry: &Value, has_response: bool) -> Option<Failure> {
    let response = &entry["response"];
    let given = [&response["_error"], &response["_failureText"], &entry["_error"]];
    let text = given.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty());
    let cause = match text {
        _ if response["_unfinished"] == true => Cause::Interrupted,
        Some(text) if text.contains("ABORTED") || text.contains("cancelled") => Cause::Cancelled,
        Some(text) if text.contains("BLOCKED") => Cause::Blocked,
        Some(_) => Cause::Network,
        None if has_response => return None,
        None => Cause::Interrupted,
    };
    Some(Failure { cause, text: text.unwrap_or("the HAR has no response").to_owned() })
}

fn resource(entry: &Value, exchange: &Exchange) -> Resource {
    let asked = |name| exchange.request_headers.get(name).unwrap_or_default();
    let mime = exchange.response.as_ref().map_or("", |response| &response.mime);
    let named =
        entry["_resourceType"].as_str().and_then(|name| serde_json::from_value(name.to_lowercase().into()).ok());
    match named {
        _ if exchange.url.starts_with("ws") || asked("upgrade").eq_ignore_ascii_case("websocket") => {
            Resource::WebSocket
        }
        _ if entry["_webSocketMessages"].is_array() => Resource::WebSocket,
        _ if exchange.method == "OPTIONS" && !asked("access-control-request-method").is_empty() => Resource::Preflight,
        Some(named) => named,
        None if asked("sec-fetch-dest") == "empty" && mime != "text/event-stream" => Resource::Fetch,
        None => match mime.split_once('/').unwrap_or_default() {
            ("text", "event-stream") if exchange.method == "GET" => Resource::EventSource,
            ("text", "html") => Resource::Document,
            ("text", "css") => Resource::Stylesheet,
            (_, "javascript" | "x-javascript") => Resource::Script,
            ("image", _) => Resource::Image,
            ("font", _) => Resource::Font,
            ("audio" | "video", _) => Resource::Media,
            _ => Resource::Fetch,
        },
    }
}

/// A time with no zone is taken as UTC.
fn time(text: &str) -> Option<Millis> {
    let time = text.parse().or_else(|_| format!("{text}Z").parse::<jiff::Timestamp>());
    time.ok().map(|time| time.as_millisecond())
}

/// HAR writes -1 for a phase that did not happen.
fn duration(value: &Value) -> Option<f64> {
    number(value).filter(|ms| (0.0..1e12).contains(ms))
}

pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}
