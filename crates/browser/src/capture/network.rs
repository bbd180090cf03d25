//! HTTP requests, from the Network domain's events: each redirect hop is a record of its own.

use std::sync::Arc;
use std::time::Instant;

use serde::Deserialize;
use tapline_model::{Body, Cause, Exchange, Failure, Headers, Millis, Resource, Response, ServedFrom, Stream, Timing};

use super::Feed;
use super::bodies::PostData;
use super::protocol::{Initiator, headers};
use super::requests::Hop;
use tapline_model::framing::stream_format;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RequestSent {
    request_id: String,
    loader_id: String,
    frame_id: String,
    request: SentRequest,
    timestamp: f64,
    wall_time: f64,
    initiator: Initiator,
    redirect_response: Option<ReceivedResponse>,
    redirect_has_extra_info: bool,
    #[serde(rename = "type")]
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SentRequest {
    pub url: String,
    pub method: String,
    #[serde(deserialize_with = "headers")]
    pub headers: Headers,
    #[serde(flatten)]
    pub body: PostData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ResponseReceived {
    request_id: String,
    timestamp: f64,
    response: ReceivedResponse,
    has_extra_info: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReceivedResponse {
    status: u16,
    #[serde(deserialize_with = "headers")]
    headers: Headers,
    mime_type: String,
    protocol: Option<String>,
    #[serde(rename = "remoteIPAddress")]
    remote_ip: String,
    remote_port: u16,
    from_disk_cache: bool,
    from_prefetch_cache: bool,
    from_service_worker: bool,
    service_worker_response_source: String,
    timing: Option<Phases>,
}

/// Milliseconds from the request's start, or -1 for a phase that did not happen.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Phases {
    dns_start: f64,
    dns_end: f64,
    connect_start: f64,
    connect_end: f64,
    ssl_start: f64,
    ssl_end: f64,
    send_start: f64,
    send_end: f64,
    receive_headers_end: f64,
}

/// Headers as the network process saw them, cookies included.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Wire {
    request_id: String,
    #[serde(deserialize_with = "headers")]
    headers: Headers,
    status_code: u16,
    blocked_cookies: Vec<super::cookies::Blocked>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LoadingFailed {
    request_id: String,
    timestamp: f64,
    error_text: String,
    canceled: bool,
    blocked_reason: Option<String>,
    cors_error_status: Option<CorsStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CorsStatus {
    cors_error: String,
    failed_parameter: String,
}

impl Feed {
    pub(super) fn request_sent(self: &Arc<Self>, event: RequestSent) {
        let SentRequest { url, method, headers, body } = event.request;
        // Data and blob URLs, and the browser's own pages, are not traffic.
        if !["http:", "https:", "file:"].iter().any(|scheme| url.starts_with(scheme)) {
            return;
        }
        let owner = &*self.capture.owner;
        let mut requests = self.capture.requests.lock();
        let chain = requests.chain(&event.request_id);
        let started = (event.wall_time * 1000.0) as Millis;
        let redirected_from = match (chain.hops.last_mut(), event.redirect_response) {
            (Some(previous), Some(redirect)) => {
                previous.respond(redirect, started, event.redirect_has_extra_info);
                previous.exchange.ended = Some(started);
                previous.publish(owner);
                Some(previous.exchange.id)
            }
            // A request that one session hands to another is announced by both.
            (Some(previous), None) if previous.exchange.is_open() => return,
            _ => None,
        };

        let initiator = tapline_model::Initiator::from(event.initiator);
        let resource = if initiator.kind == "preflight" { Resource::Preflight } else { resource(&event.resource) };
        let stack = resource.is_api().then(|| initiator.stack.clone());
        let inline_body = body.inline(owner);
        let needs_body = inline_body.is_none();
        let exchange = Exchange {
            resource,
            method,
            url,
            request_headers: headers,
            request_body: inline_body.unwrap_or_else(|| Body::missing("the browser did not hand it over")),
            started,
            initiator: Some(initiator),
            redirected_from,
            ..Exchange::default()
        };
        let (frame, loader, clock) = (event.frame_id, event.loader_id, event.wall_time - event.timestamp);
        let is_call = resource.is_api() && redirected_from.is_none();
        let poll = is_call.then(|| requests.rhythm_of(self.tab, &event.request_id, &exchange)).flatten();
        let chain = requests.chain(&event.request_id);
        let hop = match chain.early.take() {
            Some(early) => Hop::replacing(early, self, exchange),
            None => Hop::begin(self, exchange),
        };
        chain.hops.push(Hop { frame, loader, clock, poll, ..hop });
        chain.pair(owner);

        let at = chain.hops.len() - 1;
        if needs_body {
            self.fetch_request_body(event.request_id.clone(), at);
        }
        if let Some(stack) = stack {
            self.map_initiator(event.request_id, at, stack);
        }
    }

    /// A page tells of a call only when its script yields. The server may have acted on it by then, and what that
    /// caused must come after it on the timeline.
    pub(super) fn record_early(&self, id: &str, request: &SentRequest) {
        let mut requests = self.capture.requests.lock();
        let chain = requests.chain(id);
        if !chain.hops.is_empty() || chain.early.is_some() {
            return;
        }
        let exchange = Exchange {
            resource: Resource::Fetch,
            method: request.method.clone(),
            url: request.url.clone(),
            request_headers: request.headers.clone(),
            started: self.capture.owner.now(),
            ..Exchange::default()
        };
        chain.early = Some(Hop::begin(self, exchange));
    }

    pub(super) fn map_initiator(self: &Arc<Self>, id: String, at: usize, stack: Vec<tapline_model::Frame>) {
        let Some(mapping) = self.map_stack(stack, false) else { return };
        let feed = self.clone();
        // Not a chore: no reply waits for an initiator.
        tokio::spawn(async move {
            let stack = mapping.await;
            feed.revise_hop(&id, at, |exchange| exchange.initiator.get_or_insert_default().stack = stack);
        });
    }

    pub(super) fn revise_hop(&self, id: &str, at: usize, revise: impl FnOnce(&mut Exchange)) {
        if let Some(hop) = self.capture.requests.lock().known(id).and_then(|chain| chain.hops.get_mut(at)) {
            revise(&mut hop.exchange);
            hop.publish(&*self.capture.owner);
        }
    }

    pub(super) fn wire_request(self: &Arc<Self>, wire: Wire) {
        let mut requests = self.capture.requests.lock();
        let chain = requests.chain(&wire.request_id);
        chain.wire_requests.push_back(wire.headers);
        chain.pair(&*self.capture.owner);
    }

    pub(super) fn wire_response(self: &Arc<Self>, wire: Wire) {
        let mut requests = self.capture.requests.lock();
        let chain = requests.chain(&wire.request_id);
        chain.wire_responses.push_back((wire.status_code, wire.headers));
        chain.pair(&*self.capture.owner);
        if !wire.blocked_cookies.is_empty() {
            self.cookies_blocked(wire.blocked_cookies, wire.request_id);
        }
    }

    pub(super) fn served_from_memory(self: &Arc<Self>, Wire { request_id, .. }: Wire) {
        if let Some(hop) = self.capture.requests.lock().hop(&request_id) {
            hop.exchange.response.get_or_insert_default().served_from = Some(ServedFrom::Cache);
        }
    }

    pub(super) fn response_received(self: &Arc<Self>, event: ResponseReceived) {
        let mut requests = self.capture.requests.lock();
        let Some(chain) = requests.known(&event.request_id) else { return };
        let Some(hop) = chain.hops.last_mut() else { return };
        let format = stream_format(&event.response.mime_type).filter(|_| hop.exchange.resource.is_api());
        let way = super::unruled::Way {
            was_prefetched: event.response.from_prefetch_cache,
            was_passed_on: matches!(&*event.response.service_worker_response_source, "network" | "http-cache"),
        };
        hop.respond(event.response, hop.time(event.timestamp), event.has_extra_info);
        if !chain.was_paused {
            self.explain_unruled(&mut hop.exchange, way);
        }
        hop.exchange.stream = format.map(Stream::new);
        self.response_heard(&hop.exchange);
        hop.publish(&*self.capture.owner);
        self.follow_body(&event.request_id, hop);
        chain.pair(&*self.capture.owner);
    }

    pub(super) fn loading_failed(self: &Arc<Self>, event: LoadingFailed) {
        let mut requests = self.capture.requests.lock();
        let Some(chain) = requests.known(&event.request_id) else { return };
        let Some(hop) = chain.hops.last_mut().filter(|hop| hop.exchange.is_open()) else { return };
        let (cause, text) = match (event.cors_error_status, event.blocked_reason) {
            (Some(cors), _) => {
                (Cause::Cors { reason: cors.cors_error, parameter: cors.failed_parameter }, event.error_text)
            }
            // A rule did it, and not the browser.
            (_, Some(reason)) if reason == "inspector" => (Cause::Network, "net::ERR_BLOCKED_BY_CLIENT".into()),
            (_, Some(reason)) => (Cause::Blocked, format!("blocked by the browser ({reason})")),
            _ if event.canceled => (Cause::Cancelled, event.error_text),
            _ => (Cause::Network, event.error_text),
        };
        if hop.exchange.response.is_none() {
            // The wire may have had a response that the page was not allowed to see.
            hop.wire_due = (true, true);
        }
        hop.fail(hop.time(event.timestamp), Failure { cause, text }, &*self.capture.owner);
        chain.pair(&*self.capture.owner);
        requests.retire(&event.request_id);
    }
}

impl Hop {
    fn respond(&mut self, received: ReceivedResponse, at: Millis, on_wire: bool) {
        let from_memory = self.exchange.response.as_ref().and_then(|response| response.served_from);
        let served_from = match (received.from_service_worker, received.from_disk_cache || received.from_prefetch_cache)
        {
            (true, _) => Some(ServedFrom::ServiceWorker),
            (_, true) => Some(ServedFrom::Cache),
            _ => from_memory,
        };
        self.exchange.timing = received.timing.map(Phases::into_timing);
        self.exchange.response = Some(Response {
            status: received.status,
            at,
            headers: received.headers,
            trailers: Headers::default(),
            mime: received.mime_type.to_ascii_lowercase(),
            protocol: received.protocol,
            remote_address: (!received.remote_ip.is_empty())
                .then(|| format!("{}:{}", received.remote_ip, received.remote_port)),
            served_from,
            revalidated: false,
            body: Body::default(),
        });
        (self.wire_due, self.last_heard) = ((on_wire, on_wire), Instant::now());
    }
}

pub(super) fn take_wire_response(exchange: &mut Exchange, status: u16, headers: Headers) {
    match &mut exchange.response {
        // The page got the cached response that the server confirmed.
        Some(response) if status == 304 && response.status != 304 => {
            (response.served_from, response.revalidated) = (Some(ServedFrom::Cache), true);
        }
        Some(response) => response.headers = headers,
        None => {
            let (at, body) = (
                exchange.ended.unwrap_or(exchange.started),
                Body::missing("the page gave it up, or was not allowed to read it"),
            );
            exchange.response = Some(Response { status, at, headers, body, ..Response::default() });
        }
    }
}

impl Phases {
    fn into_timing(self) -> Timing {
        let span = |start: f64, end: f64| (start >= 0.0 && end >= start).then(|| ((end - start) * 10.0).round() / 10.0);
        Timing {
            dns: span(self.dns_start, self.dns_end),
            connect: span(self.connect_start, self.connect_end),
            tls: span(self.ssl_start, self.ssl_end),
            send: span(self.send_start, self.send_end),
            wait: span(self.send_end, self.receive_headers_end),
        }
    }
}

fn resource(name: &str) -> Resource {
    match name {
        "Document" => Resource::Document,
        "Fetch" => Resource::Fetch,
        "XHR" => Resource::Xhr,
        "EventSource" => Resource::EventSource,
        "Preflight" => Resource::Preflight,
        "Ping" | "CSPViolationReport" => Resource::Ping,
        "Script" => Resource::Script,
        "Stylesheet" => Resource::Stylesheet,
        "Image" => Resource::Image,
        "Font" => Resource::Font,
        "Media" | "TextTrack" => Resource::Media,
        _ => Resource::Other,
    }
}
