//! Sending a request again, and making a rule of its answer.

use std::time::Duration;

use tapline_engine::{Client, Namespace};
use tapline_formats::{Captured, Note, replay};
use tapline_model::text::inline;
use tapline_model::{Body, Code, Error, Exchange, RequestId, Resource, Result};
use tapline_rules::Rule;

use super::{Outgoing, Side};

const TIMEOUT_MS: u64 = 30_000;

pub async fn unmasked(namespace: &Namespace, id: RequestId) -> Result<Exchange> {
    let found = namespace.timeline.traffic_of(id).await?.pop();
    Ok(found.ok_or_else(|| Error::new(Code::NotFound, format!("{id} has expired")))?.exchange)
}

impl Outgoing {
    pub fn check_confirmed(&self, confirm: bool) -> Result<()> {
        let Some(method) = self.unsafe_method().filter(|_| !confirm) else { return Ok(()) };
        let subject = self.original.map_or("it".to_owned(), |id| id.to_string());
        let message = format!("{subject} would be sent as a {}, which may change data", inline(method, 20));
        Err(Error::new(Code::Denied, message).hint("set confirm to send it"))
    }

    pub async fn send(&self, namespace: &Namespace, client: &Client, timeout_ms: Option<u64>) -> Result<Side> {
        let within = Duration::from_millis(timeout_ms.unwrap_or(TIMEOUT_MS));
        Side::read(namespace, namespace.capture.resend(client, self.exchange(), within).await?).await
    }

    pub fn exchange(&self) -> Exchange {
        Exchange {
            resource: Resource::Fetch,
            method: self.method.clone(),
            url: self.url.clone(),
            request_headers: self.headers.clone(),
            request_body: Body::keep(self.body.clone()),
            replay_of: self.original,
            ..Exchange::default()
        }
    }
}

/// The rule that `rule_import` would make, had the original been given the replay's answer; and the secrets that it
/// has stand-ins for.
pub async fn rule_from(namespace: &Namespace, original: &Exchange, answered: RequestId) -> Result<(Rule, Vec<Note>)> {
    let mut captured = namespace.timeline.traffic_of(answered).await?;
    for Captured { exchange, .. } in &mut captured {
        if let Some(failure) = &exchange.failure {
            return Err(Error::new(Code::Unreachable, format!("{answered} got no whole answer: {}", failure.text)));
        }
        exchange.method.clone_from(&original.method);
        exchange.url.clone_from(&original.url);
        exchange.request_headers.clone_from(&original.request_headers);
        exchange.request_body.clone_from(&original.request_body);
    }
    let mut made = replay::rules(&captured, &replay::Options::default(), namespace.redactor());
    match made.rules.pop() {
        Some(rule) => Ok((rule, made.replaced)),
        None => Err(Error::new(Code::NotFound, made.left_out.pop().map(|note| note.why).unwrap_or_default())),
    }
}
