//! Applying rules in a tab. Only URLs that a rule could match are paused, and with no rule nothing is.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_rules::{Answer, Fault, Request};

use super::network::SentRequest;
use super::requests::Ruling;
use super::{Capture, Feed};

/// A frozen page applies the change when it wakes, and must not hold up the others.
const ACKNOWLEDGE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Paused {
    request_id: String,
    /// The same request's id in the Network domain.
    network_id: Option<String>,
    request: SentRequest,
}

impl Capture {
    pub(crate) async fn intercept_again(&self) {
        let globs = self.owner.globs();
        let changes: Vec<_> = self.feeds.lock().values().map(|feed| feed.intercept(&globs)).collect();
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
        let SentRequest { url, method, headers, .. } = paused.request;
        let mut params = json!({ "requestId": paused.request_id });
        if !self.capture.owner.admits(self.tab, &url) {
            params["errorReason"] = "AccessDenied".into();
            return self.session.send("Fetch.failRequest", params);
        }
        let Some(plan) = self.capture.owner.plan(&Request { method: &method, url: &url, headers: &headers }) else {
            return self.session.send("Fetch.continueRequest", params);
        };
        if let Some(id) = paused.network_id {
            let mut requests = self.capture.requests.lock();
            let chain = requests.chain(&id);
            chain.rulings.push(Ruling { method, url, rule: plan.rule, headers, answer: plan.answer.clone() });
            chain.pair(&*self.capture.owner);
        }

        let command = match plan.answer {
            Answer::Forward => "Fetch.continueRequest",
            Answer::Fail(fault) => {
                params["errorReason"] = error_reason(fault).into();
                "Fetch.failRequest"
            }
            Answer::Respond { status, headers, body } => {
                // The browser refuses a status that it has no phrase for.
                let phrase = hyper::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
                params["responseCode"] = status.into();
                params["responsePhrase"] = phrase.unwrap_or("Mocked").into();
                params["responseHeaders"] = json!(headers);
                params["body"] = BASE64_STANDARD.encode(body).into();
                "Fetch.fulfillRequest"
            }
        };
        if plan.delay.is_zero() {
            return self.session.send(command, params);
        }
        let session = self.session.clone();
        tokio::spawn(async move {
            tokio::time::sleep(plan.delay).await;
            session.send(command, params);
        });
    }
}

fn error_reason(fault: Fault) -> &'static str {
    match fault {
        Fault::Reset => "ConnectionReset",
        Fault::Timeout => "TimedOut",
        Fault::Refused => "ConnectionRefused",
        Fault::Empty => "ConnectionClosed",
        Fault::Blocked => "BlockedByClient",
    }
}
