//! Sending one captured request again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Namespace;
use tapline_formats::{Captured, replay};
use tapline_model::text::{inline, size};
use tapline_model::{Body, Code, Entry, Error, Event, Exchange, Headers, RequestId, Resource, Result, is_default};

use super::outgoing::{Outgoing, Overrides};
use super::pair::{Difference, Side};
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{Excerpt, RequestRow};
use crate::rules::{Written, add};
use crate::text::Text;
use crate::transfer::traffic;
use crate::{Effect, Group, Spec};

const TIMEOUT_MS: u64 = 30_000;
const CHANGES_SHOWN: usize = 5;

/// Send a captured request again, with changes, and say how the answer differs.
///
/// The page does not send it: it stays on its origin, follows no redirect, and sets no cookie in the browser.
/// Rules apply.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Replay {
    /// The request, such as `r12`.
    id: RequestId,
    #[serde(flatten)]
    overrides: Overrides,
    /// Needed for any method but GET, HEAD and OPTIONS.
    #[serde(default)]
    confirm: bool,
    /// Show what would be sent, and send nothing.
    #[serde(default)]
    preview: bool,
    /// Add a rule that gives this answer to the original request from now on.
    #[serde(default)]
    mock: bool,
    /// Give up after this long (30000).
    timeout_ms: Option<u64>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Replayed {
    original: RequestId,
    /// Credentials that were left out: headers by name, and query parameters as `?name`.
    #[serde(skip_serializing_if = "is_default")]
    withheld: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<ReplayPreview>,
    /// The new request. Absent in a preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<RequestRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<Written>,
    /// Why `mock` made no rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    no_rule: Option<Error>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ReplayPreview {
    method: String,
    url: String,
    headers: Headers,
    size: u64,
    /// Absent for a binary body.
    body: Option<Excerpt>,
    needs_confirm: bool,
}

impl Operation for Replay {
    const SPEC: Spec = Spec::acts("replay", Group::Replay).example(r#"{"id":"r12","query":{"page":"2"}}"#);
    type Output = Replayed;

    fn effect(&self) -> Effect {
        if self.preview { Effect::Reads } else { Effect::Acts }
    }

    fn always_asks(&self) -> Option<String> {
        (self.overrides.credentials && !self.preview)
            .then(|| format!("send {} again with its cookies and tokens", self.id))
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_timeout(self.timeout_ms)
    }

    async fn run(self, cx: &Context) -> Result<Replayed> {
        let namespace = cx.namespace()?;
        let original = unmasked(namespace, self.id).await?;
        let outgoing = self.overrides.apply(&original, namespace.redactor())?;
        let mut replayed = Replayed { original: self.id, withheld: outgoing.withheld.clone(), ..Replayed::default() };
        if self.preview {
            return Ok(Replayed { preview: Some(ReplayPreview::of(&outgoing, namespace)), ..replayed });
        }
        check_confirmed(&outgoing, self.confirm)?;
        // Read first, since the new request may push it out of the quota.
        let before = Side::read(namespace, self.id).await?;
        let after = send(cx, &outgoing, self.timeout_ms).await?;
        replayed.difference = Some(Difference::of(&before.exchange, &after.exchange, &[]).cut_to(CHANGES_SHOWN));
        if self.mock {
            match mock(cx, original, after.exchange.id).await {
                Ok(rule) => replayed.rule = Some(rule),
                Err(error) => replayed.no_rule = Some(cx.spelled(error)),
            }
        }
        Ok(Replayed { request: Some(after.row.with_bodies(&after.exchange, false)), ..replayed })
    }
}

pub(crate) async fn unmasked(namespace: &Namespace, id: RequestId) -> Result<Exchange> {
    let found = traffic::one(namespace, id).await?.pop();
    Ok(found.ok_or_else(|| Error::new(Code::NotFound, format!("{id} has expired")))?.exchange)
}

pub(super) fn check_timeout(timeout_ms: Option<u64>) -> Result<()> {
    check_range("timeout_ms", timeout_ms, 1, 600_000)
}

pub(super) fn check_confirmed(outgoing: &Outgoing, confirm: bool) -> Result<()> {
    outgoing.unsafe_method().filter(|_| !confirm).map_or(Ok(()), |method| {
        let message = format!("{} would be sent as a {}, which may change data", outgoing.original, inline(method, 20));
        Err(Error::new(Code::Denied, message).hint("set confirm to send it"))
    })
}

pub(super) async fn send(cx: &Context, outgoing: &Outgoing, timeout_ms: Option<u64>) -> Result<Side> {
    let (namespace, within) = (cx.namespace()?, Duration::from_millis(timeout_ms.unwrap_or(TIMEOUT_MS)));
    let id = namespace.capture.resend(&cx.client, exchange(outgoing), within).await?;
    let side = Side::read(namespace, id).await?;
    cx.extras.lock().shown.insert(side.seq);
    Ok(side)
}

fn exchange(outgoing: &Outgoing) -> Exchange {
    Exchange {
        resource: Resource::Fetch,
        method: outgoing.method.clone(),
        url: outgoing.url.clone(),
        request_headers: outgoing.headers.clone(),
        request_body: Body::keep(outgoing.body.clone()),
        replay_of: Some(outgoing.original),
        ..Exchange::default()
    }
}

/// The rule is made as `rule_import` would make it, had the original been given the replay's answer.
async fn mock(cx: &Context, original: Exchange, answered: RequestId) -> Result<Written> {
    let (namespace, Exchange { method, url, request_headers, request_body, .. }) = (cx.namespace()?, original);
    let mut captured = traffic::one(namespace, answered).await?;
    for Captured { exchange, .. } in &mut captured {
        if let Some(failure) = &exchange.failure {
            return Err(Error::new(Code::Unreachable, format!("{answered} got no whole answer: {}", failure.text)));
        }
        (exchange.method, exchange.url) = (method.clone(), url.clone());
        (exchange.request_headers, exchange.request_body) = (request_headers.clone(), request_body.clone());
    }
    let mut made = replay::rules(&captured, &replay::Options::default(), namespace.redactor());
    match made.rules.pop() {
        Some(rule) => Ok(add(cx, json!(rule)).await?.noting(made.replaced)),
        None => Err(Error::new(Code::NotFound, made.left_out.pop().map(|note| note.why).unwrap_or_default())),
    }
}

impl ReplayPreview {
    fn of(outgoing: &Outgoing, namespace: &Namespace) -> Self {
        let mut event = Event::new(0, 0, None, Entry::Request(exchange(outgoing).into()));
        namespace.redactor().event(&mut event);
        let masked = event.exchange().expect("it was made as a request");
        Self {
            method: masked.method.clone(),
            url: masked.url.clone(),
            headers: masked.request_headers.clone(),
            size: outgoing.body.len() as u64,
            body: masked.request_body.text().map(|text| Excerpt::start(&text, 2)),
            needs_confirm: outgoing.unsafe_method().is_some(),
        }
    }

    fn render(&self, out: &mut Text) {
        let confirm = if self.needs_confirm { ", with confirm," } else { "" };
        say!(out, "would send{confirm} {} {}", self.method, inline(&self.url, 2000));
        self.headers.iter().for_each(|header| say!(out, "  {}: {}", header.name, inline(&header.value, 200)));
        if self.size > 0 {
            say!(out, "{} body of {}", if self.body.is_some() { "a" } else { "a binary" }, size(self.size));
            self.body.iter().for_each(|body| body.render_start(out));
        }
    }
}

pub(super) fn render_withheld(out: &mut Text, indent: &str, withheld: &[String]) {
    if !withheld.is_empty() {
        say!(out, "{indent}left out, for want of credentials: {}", inline(&withheld.join(", "), 200));
    }
}

impl Output for Replayed {
    fn render(&self, out: &mut Text) {
        self.preview.iter().for_each(|preview| preview.render(out));
        if let Some((row, difference)) = self.request.as_ref().zip(self.difference.as_ref()) {
            out.line(row.line(tapline_model::split_origin(&row.url).0, true));
            row.render_details(out);
            say!(out, "against {}: {}", self.original, difference.summary());
            difference.render_changes(out, json!({ "before": self.original, "after": row.id }));
        }
        render_withheld(out, "", &self.withheld);
        self.rule.iter().for_each(|rule| rule.render(out));
        self.no_rule.iter().for_each(|error| out.error(&error.clone().within("no rule was made")));
    }

    /// An error status is an answer.
    fn is_failure(&self) -> bool {
        self.no_rule.is_some() || self.request.as_ref().is_some_and(|row| row.failure.is_some() && row.rule.is_none())
    }
}
