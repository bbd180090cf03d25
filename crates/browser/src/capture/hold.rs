//! Breakpoints in a tab: a paused request or response stays paused until there is a verdict.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tapline_model::framing::stream_format;
use tapline_model::{Body, Exchange, Headers};
use tapline_net::hold::{Amendment, Verdict};
use tapline_rules::{Answer, Content, Hold, Response};
use tokio::time::sleep;

use super::intercept::{Paused, head};
use super::{Feed, bodies};

/// The browser may pause a request before it announces it, and says nothing to a pause when the page gives it up.
const LOOK_EVERY: Duration = Duration::from_millis(10);
const LOOKS_FOR_RECORD: usize = 100;
const LOOK_FOR_END: Duration = Duration::from_millis(250);

impl Feed {
    pub(super) async fn hold_request(self: &Arc<Self>, paused: &Paused, hold: Hold) {
        let id = &paused.request_id;
        match self.verdict(paused, hold, |_| {}).await {
            Verdict::Abort => self.fail(id, "ConnectionReset"),
            Verdict::Respond(response) => self.answer_instead(paused, response),
            Verdict::Continue(amendment) => {
                let mut headers = paused.request.headers.clone();
                amendment.edit_headers(&mut headers);
                let Amendment { method, url, body, .. } = amendment;
                let mut params = json!({ "requestId": id, "headers": headers });
                let data = body.as_ref().map(|body| BASE64_STANDARD.encode(body));
                for (name, value) in [("method", &method), ("url", &url), ("postData", &data)] {
                    value.iter().for_each(|value| params[name] = value.as_str().into());
                }
                self.revise_held(paused, |sent| {
                    method.into_iter().for_each(|method| sent.method = method);
                    url.into_iter().for_each(|url| sent.url = url);
                    body.into_iter().for_each(|body| sent.request_body = Body::keep(body));
                });
                self.session.send("Fetch.continueRequest", params);
            }
        }
    }

    pub(super) async fn hold_response(self: &Arc<Self>, paused: &Paused, status: u16, hold: Hold) {
        let (id, mut headers) = (&paused.request_id, paused.response_headers.clone());
        let mut body = None;
        if stream_format(&headers.mime()).is_none() {
            let read = self.session.call::<bodies::Content>("Fetch.getResponseBody", json!({ "requestId": id })).await;
            body = read.ok().map(|body| bytes::Bytes::from(body.into_bytes()));
        }
        let (at, mime, kept) =
            (self.capture.owner.now(), headers.mime(), body.clone().map(Body::keep).unwrap_or_default());
        let shown =
            tapline_model::Response { status, at, headers: headers.clone(), mime, body: kept, ..Default::default() };
        match self.verdict(paused, hold, |exchange| exchange.response = Some(shown)).await {
            Verdict::Abort => self.fail(id, "ConnectionReset"),
            Verdict::Respond(response) => self.answer_instead(paused, response),
            verdict if !verdict.interferes() => self.session.send("Fetch.continueRequest", json!({ "requestId": id })),
            Verdict::Continue(amendment) => {
                amendment.edit_headers(&mut headers);
                let status = amendment.status.unwrap_or(status);
                let Some(body) = amendment.body.or(body) else {
                    return self.session.send("Fetch.continueResponse", head(id, status, None, &headers));
                };
                Headers::FRAMING.iter().for_each(|name| headers.remove(name));
                self.answer_instead(paused, Response::new(status, headers, body));
            }
        }
    }

    /// The browser would otherwise give the server's body for the record.
    pub(super) fn answer_instead(&self, paused: &Paused, response: Response) {
        let Content::Whole(body) = &response.content else { return self.fail(&paused.request_id, "Failed") };
        if let Some(hop) = self.capture.requests.lock().hop(paused.network_id.as_deref().unwrap_or_default()) {
            hop.answer = Some(Answer::Respond(response.clone()));
        }
        self.fulfil(&paused.request_id, &response, body);
    }

    async fn verdict(&self, paused: &Paused, hold: Hold, show: impl FnOnce(&mut Exchange)) -> Verdict {
        let key = paused.network_id.as_deref().unwrap_or_default();
        let open_id = || {
            let mut requests = self.capture.requests.lock();
            requests.hop(key).filter(|hop| hop.exchange.is_open() && hop.answer.is_some()).map(|hop| hop.exchange.id)
        };
        for _ in (0..LOOKS_FOR_RECORD).take_while(|_| open_id().is_none()) {
            sleep(LOOK_EVERY).await;
        }
        let Some(id) = open_id() else { return Verdict::Continue(Amendment::default()) };
        self.revise_held(paused, |exchange| {
            show(exchange);
            exchange.held = Some(hold.at);
        });
        let given_up = async {
            while open_id().is_some() {
                sleep(LOOK_FOR_END).await;
            }
        };
        let verdict = tokio::select! {
            verdict = self.capture.owner.holds().hold(id, hold) => verdict,
            () = given_up => Verdict::Continue(Amendment::default()),
        };
        self.revise_held(paused, |exchange| exchange.release(verdict.interferes()));
        verdict
    }

    fn revise_held(&self, paused: &Paused, revise: impl FnOnce(&mut Exchange)) {
        if let Some(hop) = self.capture.requests.lock().hop(paused.network_id.as_deref().unwrap_or_default()) {
            revise(&mut hop.exchange);
            hop.publish(&*self.capture.owner);
        }
    }
}
