//! Applying rules in a tab. Only URLs that a rule could match are paused, with workers' scripts; with no rule, nothing.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures_util::future::{join, join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Address, Headers, Stage, Worker, split_origin};
use tapline_net::{Machine, dashboard};
use tapline_rules::{Answer, Content, Edits, Fault, Plan, Request, Response, Rule, World};

use super::leash::Restrained;
use super::network::SentRequest;
use super::requests::Ruling;
use super::{Capture, Feed, bodies};

/// A frozen page applies the change when it wakes, and must not hold up the others.
pub(super) const ACKNOWLEDGE: Duration = Duration::from_secs(1);
/// What a backend may call out for. To the Fetch domain, a `fetch` and an `EventSource` are XHR too.
const TRACED: [&str; 3] = ["Document", "XHR", "Fetch"];
/// To the Fetch domain, the kind of a worker's own script.
const WORKER_SCRIPT: &str = "Other";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    pub request_id: String,
    /// The same request's id in the Network domain.
    pub network_id: Option<String>,
    pub request: SentRequest,
    #[serde(default)]
    resource_type: String,
    #[serde(default)]
    frame_id: String,
    /// One of these two is there when it is the response that is paused.
    response_status_code: Option<u16>,
    response_error_reason: Option<String>,
    #[serde(default)]
    pub response_headers: Headers,
}

impl Capture {
    pub(crate) async fn intercept_again(&self) {
        let (globs, sockets) = (self.owner.globs(), self.owner.socket_globs());
        let change = |feed: &Arc<Feed>| join(feed.intercept(&globs), feed.script_sockets(&sockets));
        let changes: Vec<_> = self.feeds.lock().values().map(change).collect();
        join_all(changes).await;
    }
}

impl Feed {
    /// A dedicated worker refuses this, and is served through its page.
    pub(super) fn intercept(
        &self,
        globs: &[String],
    ) -> impl Future<Output = Result<Ignored, tapline_cdp::Error>> + use<> {
        let of_kind = |kind: &str| json!({ "urlPattern": "http*", "resourceType": kind });
        let traced = TRACED.into_iter().filter(|_| self.capture.owner.traces()).map(of_kind);
        let mut patterns: Vec<Value> = globs.iter().map(|glob| json!({ "urlPattern": glob })).chain(traced).collect();
        let sign_in = self.sign_in();
        patterns.extend(sign_in.iter().map(|sign_in| json!({ "urlPattern": format!("{}/*", sign_in.origin) })));
        patterns.extend(self.leashed_to().map(|_| of_kind("Document")));
        // Chrome ignores this. It tells the extension whether the page would behave otherwise once detached.
        let mocks = patterns.len() > dashboard::globs().len() || !self.capture.owner.socket_globs().is_empty();
        // A shared worker can be intercepted only if that is on when its script arrives, and stays on. The worker is
        // announced before its script is paused, so the pause lets its own `Fetch.enable` go first.
        if !patterns.is_empty() || self.worker == Some(Worker::Shared) {
            patterns.push(of_kind(WORKER_SCRIPT));
        }
        let method = if patterns.is_empty() { "Fetch.disable" } else { "Fetch.enable" };
        self.session.call_within(
            ACKNOWLEDGE,
            method,
            json!({ "patterns": patterns, "mocks": mocks, "handleAuthRequests": sign_in.is_some() }),
        )
    }

    pub(super) fn request_paused(self: &Arc<Self>, mut paused: Paused) {
        if paused.response_status_code.is_some() || paused.response_error_reason.is_some() {
            return drop(tokio::spawn(self.clone().response_paused(paused)));
        }
        if !self.capture.owner.admits(self.tab, &paused.request.url) {
            return self.fail(&paused.request_id, "AccessDenied");
        }
        let is_own_document = paused.resource_type == "Document" && paused.frame_id == self.target;
        if is_own_document && self.leashed_to().is_some_and(|origin| origin != split_origin(&paused.request.url).0) {
            self.note_restrained(Restrained::Leaving);
            // The page then stays as it is.
            return self.fail(&paused.request_id, "Aborted");
        }
        let is_traced = self.add_trace(&mut paused);
        let is_call = matches!(&*paused.resource_type, "XHR" | "Fetch") && paused.request.method != "OPTIONS";
        if let Some(id) = paused.network_id.as_ref().filter(|_| is_call && self.capture.owner.traces()) {
            self.record_early(id, &paused.request);
        }
        let (SentRequest { url, method, headers, .. }, body) = (&paused.request, paused.request.body.bytes());
        let request = Request { body: body.as_deref(), ..Request::new(method, url, headers) };
        let plan = self.capture.owner.plan(self.tab, &request);
        if let Some(id) = &paused.network_id {
            self.note_asked(id, &request, plan.is_some());
        }
        let Some(Plan { rule, delay, answer, .. }) = plan else {
            return self.forward(&paused, is_traced, Box::default());
        };
        if let Some(id) = &paused.network_id {
            let mut requests = self.capture.requests.lock();
            let (chain, method, url, headers) = (requests.chain(id), method.clone(), url.clone(), headers.clone());
            chain.rulings.push(Ruling { method, url, rule, headers, answer: answer.clone() });
            chain.pair(&*self.capture.owner);
        }
        let feed = self.clone();
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            feed.carry_out(&paused, is_traced, answer).await;
        });
    }

    async fn carry_out(self: &Arc<Self>, paused: &Paused, is_traced: bool, answer: Answer) {
        let id = &paused.request_id;
        // The browser does not know that a mocked page is on this machine, and would keep it from its other ports.
        if paused.resource_type == "Document"
            && is_loopback(&paused.request.url)
            && matches!(answer, Answer::Respond(_))
        {
            self.grant_loopback(split_origin(&paused.request.url).0).await;
        }
        match answer {
            Answer::Forward(edits) => {
                if edits.url.as_deref().is_some_and(is_loopback) {
                    self.allow_loopback(paused).await;
                }
                self.forward(paused, is_traced, edits);
            }
            Answer::Hold(hold) if hold.at == Stage::Request => self.hold_request(paused, hold).await,
            Answer::Hold(_) => {
                self.awaited.lock().insert(id.clone(), answer);
                let params = json!({ "requestId": id, "interceptResponse": true, "headers": paused.request.headers });
                self.session.send("Fetch.continueRequest", params);
            }
            Answer::Respond(response @ Response { content: Content::File(_), .. })
                if paused.request.headers.get("range").is_some() =>
            {
                self.relay(paused, Answer::Respond(response)).await;
            }
            Answer::Respond(response) => match whole(&response.content).await {
                Some(body) => self.fulfil(id, &response, if paused.request.method == "HEAD" { &[] } else { &body }),
                None => self.relay(paused, Answer::Respond(response)).await,
            },
            Answer::Fail(fault) if let Some(reason) = error_reason(fault) => self.fail(id, reason),
            answer => self.relay(paused, answer).await,
        }
    }

    /// While a proxy runs, a request to the page's own origin gets a trace that the backend can pass on. Another origin
    /// has not agreed to the header, and would need a preflight for it.
    fn add_trace(&self, paused: &mut Paused) -> bool {
        let SentRequest { url, headers, .. } = &mut paused.request;
        let (origin, from) = (split_origin(url).0, ["origin", "referer"].map(|name| headers.get(name)));
        // A page may send neither, and then only an origin that a tab has shown can be its own.
        let is_known = || {
            paused.resource_type == "Document" || self.capture.visited.lock().values().flatten().any(|it| it == origin)
        };
        let is_own =
            from.iter().flatten().all(|page| split_origin(page).0 == origin) && (from != [None, None] || is_known());
        let wanted = self.capture.owner.traces() && TRACED.contains(&&*paused.resource_type) && url.starts_with("http");
        if !wanted || !is_own || headers.get("traceparent").is_some() {
            return false;
        }
        let [high, low, span] = [(); 3].map(|()| Machine.random() | 1);
        let trace = format!("00-{high:016x}{low:016x}-{span:016x}-01");
        headers.push("traceparent", &trace);
        if let Some(id) = &paused.network_id {
            let mut requests = self.capture.requests.lock();
            let chain = requests.chain(id);
            chain.trace = Some((url.clone(), trace));
            chain.pair(&*self.capture.owner);
        }
        true
    }

    pub(super) fn fail(&self, id: &str, reason: &str) {
        self.session.send("Fetch.failRequest", json!({ "requestId": id, "errorReason": reason }));
    }

    pub(super) fn fulfil(&self, id: &str, response: &Response, body: &[u8]) {
        let mut params = head(id, response.status, response.reason.as_deref(), &response.headers);
        params["body"] = BASE64_STANDARD.encode(body).into();
        self.session.send("Fetch.fulfillRequest", params);
    }

    /// The browser takes only whole, sound responses from us. For the rest it is sent to a server of ours.
    async fn relay(&self, paused: &Paused, answer: Answer) {
        let Ok(url) = self.capture.owner.relay(answer).inspect_err(|error| tracing::error!("{error}")) else {
            return self.fail(&paused.request_id, "Failed");
        };
        self.allow_loopback(paused).await;
        self.session.send("Fetch.continueRequest", json!({ "requestId": paused.request_id, "url": url }));
    }

    /// A page from the public internet, or from a rule, needs leave to reach loopback.
    async fn allow_loopback(&self, Paused { request: SentRequest { url, headers, .. }, .. }: &Paused) {
        self.grant_loopback(split_origin(headers.get("origin").or(headers.get("referer")).unwrap_or(url)).0).await;
    }

    /// Browsers have had two names for it.
    async fn grant_loopback(&self, origin: &str) {
        for name in ["loopback-network", "local-network-access"] {
            let mut params = json!({ "permission": { "name": name }, "setting": "granted", "origin": origin });
            self.context.iter().for_each(|context| params["browserContextId"] = context.as_str().into());
            if self.session.connection().root().call::<Ignored>("Browser.setPermission", params).await.is_ok() {
                break;
            }
        }
    }

    fn forward(&self, paused: &Paused, is_traced: bool, edits: Box<Edits>) {
        let mut params = json!({ "requestId": paused.request_id });
        edits.url.iter().for_each(|url| params["url"] = url.as_str().into());
        edits.request_body.iter().for_each(|body| params["postData"] = BASE64_STANDARD.encode(body).into());
        let headers = edits.request_headers.as_ref().or(is_traced.then_some(&paused.request.headers));
        headers.iter().for_each(|headers| params["headers"] = json!(headers));
        if edits.changes_response() {
            params["interceptResponse"] = true.into();
            self.awaited.lock().insert(paused.request_id.clone(), Answer::Forward(edits));
        }
        self.session.send("Fetch.continueRequest", params);
    }

    async fn response_paused(self: Arc<Self>, paused: Paused) {
        let answer = self.awaited.lock().remove(&paused.request_id);
        match (answer, paused.response_status_code) {
            (Some(Answer::Forward(edits)), Some(status)) => self.edit_response(paused, status, &edits).await,
            (Some(Answer::Hold(hold)), Some(status)) => self.hold_response(&paused, status, hold).await,
            _ => self.session.send("Fetch.continueRequest", json!({ "requestId": paused.request_id })),
        }
    }

    async fn edit_response(&self, paused: Paused, mut status: u16, edits: &Edits) {
        let (id, mut headers) = (&paused.request_id, paused.response_headers.clone());
        let mut merged = None;
        if edits.changes_body() && headers.mime().ends_with("json") {
            let body = self.session.call::<bodies::Content>("Fetch.getResponseBody", json!({ "requestId": id })).await;
            let body = body.ok().map(bodies::Content::into_bytes);
            if body.as_ref().is_some_and(|body| body.len() > Edits::MERGE_LIMIT) {
                return self.answer_instead(&paused, Response::text(502, Edits::PAST_MERGE_LIMIT));
            }
            merged = body.and_then(|body| edits.edited(&body, &mut headers));
        }
        if let Some(id) = paused.network_id.as_ref().filter(|_| edits.changes_body() && merged.is_none()) {
            self.remark(id, Edits::NOT_EDITED.into());
        }
        edits.edit_head(&mut status, &mut headers);
        let Some(body) = merged else {
            return self.session.send("Fetch.continueResponse", head(id, status, None, &headers));
        };
        Headers::FRAMING.iter().for_each(|name| headers.remove(name));
        self.answer_instead(&paused, Response::new(status, headers, body));
    }
}

pub(super) fn head(id: &str, status: u16, reason: Option<&str>, headers: &Headers) -> Value {
    // The browser refuses a status that it has no phrase for.
    let phrase = reason.or(hyper::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()));
    json!({ "requestId": id, "responseCode": status, "responsePhrase": phrase.unwrap_or("Mocked"), "responseHeaders": headers })
}

fn is_loopback(url: &str) -> bool {
    let host = Address::of(url).host.trim_matches(['[', ']']);
    host.ends_with("localhost") || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
}

async fn whole(content: &Content) -> Option<Bytes> {
    match content {
        Content::Whole(body) => Some(body.clone()),
        Content::File(path) if tokio::fs::metadata(path).await.ok()?.len() <= Rule::MAX_BODY_BYTES as u64 => {
            tokio::fs::read(path).await.ok().map(Bytes::from)
        }
        _ => None,
    }
}

/// `None` for a fault that only a real connection can have.
fn error_reason(fault: Fault) -> Option<&'static str> {
    Some(match fault {
        Fault::Reset => "ConnectionReset",
        Fault::Timeout => "TimedOut",
        Fault::Refused => "ConnectionRefused",
        Fault::Empty => "ConnectionClosed",
        Fault::Blocked => "BlockedByClient",
        Fault::Malformed | Fault::Garbage => return None,
    })
}
