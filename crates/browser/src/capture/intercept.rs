//! Applying rules in a tab. Only URLs that a rule could match are paused, and with no rule nothing is.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures_util::future::{join, join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Headers, split_origin};
use tapline_rules::{Answer, Content, Edits, Fault, Plan, Request, Response, Rule};

use super::network::SentRequest;
use super::requests::Ruling;
use super::{Capture, Feed, bodies};

/// A frozen page applies the change when it wakes, and must not hold up the others.
pub(super) const ACKNOWLEDGE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    request_id: String,
    /// The same request's id in the Network domain.
    network_id: Option<String>,
    request: SentRequest,
    /// One of these two is there when it is the response that is paused.
    response_status_code: Option<u16>,
    response_error_reason: Option<String>,
    #[serde(default)]
    response_headers: Headers,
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
        let patterns: Vec<Value> = globs.iter().map(|glob| json!({ "urlPattern": glob })).collect();
        let method = if globs.is_empty() { "Fetch.disable" } else { "Fetch.enable" };
        self.session.call_within(ACKNOWLEDGE, method, json!({ "patterns": patterns }))
    }

    pub(super) fn request_paused(self: &Arc<Self>, paused: Paused) {
        if paused.response_status_code.is_some() || paused.response_error_reason.is_some() {
            let edits = self.edits.lock().remove(&paused.request_id).unwrap_or_default();
            return drop(tokio::spawn(self.clone().edit_response(paused, edits)));
        }
        let (id, SentRequest { url, method, headers, body }) = (paused.request_id, paused.request);
        if !self.capture.owner.admits(self.tab, &url) {
            return self.fail(&id, "AccessDenied");
        }
        let (body, has_body) = (body.bytes(), method != "HEAD");
        let request = Request { body: body.as_deref(), ..Request::new(&method, &url, &headers) };
        let Some(Plan { rule, delay, answer, .. }) = self.capture.owner.plan(&request) else {
            return self.session.send("Fetch.continueRequest", json!({ "requestId": id }));
        };
        let page = headers.get("origin").or(headers.get("referer")).unwrap_or(&url);
        let (feed, origin) = (self.clone(), split_origin(page).0.to_owned());
        if let Some(id) = paused.network_id {
            let mut requests = self.capture.requests.lock();
            let chain = requests.chain(&id);
            chain.rulings.push(Ruling { method, url, rule, headers, answer: answer.clone() });
            chain.pair(&*self.capture.owner);
        }
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            match answer {
                Answer::Forward(edits) => feed.forward(id, edits),
                Answer::Respond(response) => match whole(&response.content).await {
                    Some(body) => feed.fulfil(&id, &response, if has_body { &body } else { &[] }),
                    None => feed.relay(&id, &origin, Answer::Respond(response)).await,
                },
                Answer::Fail(fault) if let Some(reason) = error_reason(fault) => feed.fail(&id, reason),
                answer => feed.relay(&id, &origin, answer).await,
            }
        });
    }

    fn fail(&self, id: &str, reason: &str) {
        self.session.send("Fetch.failRequest", json!({ "requestId": id, "errorReason": reason }));
    }

    fn fulfil(&self, id: &str, response: &Response, body: &[u8]) {
        let mut params = head(id, response.status, response.reason.as_deref(), &response.headers);
        params["body"] = BASE64_STANDARD.encode(body).into();
        self.session.send("Fetch.fulfillRequest", params);
    }

    /// The browser takes only whole, sound responses from us. For the rest it is sent to a server of ours.
    async fn relay(&self, id: &str, origin: &str, answer: Answer) {
        let Ok(url) = self.capture.owner.relay(answer).inspect_err(|error| tracing::error!("{error}")) else {
            return self.fail(id, "Failed");
        };
        // A page from the public internet needs leave to reach loopback. Browsers have had two names for it.
        for name in ["loopback-network", "local-network-access"] {
            let mut params = json!({ "permission": { "name": name }, "setting": "granted", "origin": origin });
            self.context.iter().for_each(|context| params["browserContextId"] = context.as_str().into());
            if self.session.connection().root().call::<Ignored>("Browser.setPermission", params).await.is_ok() {
                break;
            }
        }
        self.session.send("Fetch.continueRequest", json!({ "requestId": id, "url": url }));
    }

    fn forward(&self, id: String, edits: Box<Edits>) {
        let mut params = json!({ "requestId": id, "interceptResponse": edits.changes_response() });
        edits.url.iter().for_each(|url| params["url"] = url.as_str().into());
        edits.request_headers.iter().for_each(|headers| params["headers"] = json!(headers));
        if edits.changes_response() {
            self.edits.lock().insert(id, edits);
        }
        self.session.send("Fetch.continueRequest", params);
    }

    async fn edit_response(self: Arc<Self>, paused: Paused, edits: Box<Edits>) {
        let (id, mut headers) = (&paused.request_id, paused.response_headers);
        let Some(mut status) = paused.response_status_code else {
            return self.session.send("Fetch.continueRequest", json!({ "requestId": id }));
        };
        let mut merged = None;
        if edits.merge.is_some() && headers.mime().ends_with("json") {
            let body = self.session.call::<bodies::Content>("Fetch.getResponseBody", json!({ "requestId": id })).await;
            merged = body.ok().and_then(|body| edits.merged(&body.into_bytes()));
        }
        edits.edit_head(&mut status, &mut headers);
        let Some(body) = merged else {
            return self.session.send("Fetch.continueResponse", head(id, status, None, &headers));
        };
        Headers::FRAMING.iter().for_each(|name| headers.remove(name));
        self.fulfil(id, &Response::new(status, headers, ""), &body);
    }
}

fn head(id: &str, status: u16, reason: Option<&str>, headers: &Headers) -> Value {
    // The browser refuses a status that it has no phrase for.
    let phrase = reason.or(hyper::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()));
    json!({ "requestId": id, "responseCode": status, "responsePhrase": phrase.unwrap_or("Mocked"), "responseHeaders": headers })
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
