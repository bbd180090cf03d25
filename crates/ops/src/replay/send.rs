//! Sending one request: a captured one again, or one that is written down.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Namespace;
use tapline_model::text::{inline, size};
use tapline_model::{Entry, Error, Event, Exchange, Headers, RequestId, Result, is_default};
use tapline_proof::replay::{Difference, Outgoing, Overrides, Side, rule_from, unmasked};
use tapline_proof::step::Outcome;

use super::written::WrittenRequest;
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{Excerpt, RequestRow};
use crate::rules::{Written, add};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Effect, Group, Spec};

const CHANGES_SHOWN: usize = 5;

/// Send a captured request again, with changes, and say how the answer differs. Or send a curl command or a .http file.
///
/// Give one of `id`, `curl` and `path`. The page does not send it: it stays on its origin, follows no redirect, and sets no cookie in the browser.
/// Rules apply.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Replay {
    /// The request, such as `r12`.
    id: Option<RequestId>,
    #[serde(flatten)]
    written: WrittenRequest,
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
    /// Absent for a request that was written down.
    #[serde(skip_serializing_if = "is_default")]
    original: Option<RequestId>,
    /// What a command or a file asks for that was not done.
    #[serde(skip_serializing_if = "is_default")]
    ignored: Vec<String>,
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
    const SPEC: Spec = Spec::acts("replay", Group::Replay)
        .needed_for("resend again retry curl http file")
        .in_flows()
        .example(r#"{"id":"r12","query":{"page":"2"}}"#);
    type Output = Replayed;

    fn effect(&self) -> Effect {
        if self.preview { Effect::Reads } else { Effect::Acts }
    }

    fn always_asks(&self) -> Option<String> {
        let id = self.id.filter(|_| self.overrides.credentials && !self.preview)?;
        Some(format!("send {id} again with its cookies and tokens"))
    }

    fn check(&self, _: &Context) -> Result<()> {
        self.written.check(self.id.is_some())?;
        check_timeout(self.timeout_ms)
    }

    async fn run(self, cx: &Context) -> Result<Replayed> {
        let namespace = cx.namespace()?;
        let mut replayed = Replayed { original: self.id, ..Replayed::default() };
        let (original, outgoing) = match self.id {
            Some(id) => {
                let original = unmasked(namespace, id).await?;
                let outgoing = self.overrides.apply(&original, namespace.redactor())?;
                (original, outgoing)
            }
            None => {
                let written = off_thread(cx, move |client, _| self.written.read(client)).await?;
                let outgoing =
                    self.overrides.apply_to_written(&written, namespace.redactor(), &mut replayed.ignored)?;
                cx.client.check_reachable(&outgoing.url)?;
                (outgoing.exchange(), outgoing)
            }
        };
        replayed.withheld.clone_from(&outgoing.withheld);
        if self.preview {
            return Ok(Replayed { preview: Some(ReplayPreview::of(&outgoing, namespace)), ..replayed });
        }
        outgoing.check_confirmed(self.confirm)?;
        // Read first, since the new request may push it out of the quota.
        let before = match self.id {
            Some(id) => Some(Side::read(namespace, id).await?),
            None => None,
        };
        let after = outgoing.send(namespace, &cx.client, self.timeout_ms).await?;
        cx.extras.lock().shown.insert(after.0.seq);
        replayed.difference =
            before.map(|before| Difference::of(before.exchange(), after.exchange(), &[]).cut_to(CHANGES_SHOWN));
        if self.mock {
            match mock(cx, &original, after.exchange().id).await {
                Ok(rule) => replayed.rule = Some(rule),
                Err(error) => replayed.no_rule = Some(cx.spelled(error)),
            }
        }
        Ok(Replayed { request: Some(row_of(&after, namespace).with_bodies(after.exchange(), false)), ..replayed })
    }
}

pub(super) fn check_timeout(timeout_ms: Option<u64>) -> Result<()> {
    check_range("timeout_ms", timeout_ms, 1, 600_000)
}

pub(super) fn row_of(side: &Side, namespace: &Namespace) -> RequestRow {
    RequestRow::of(&side.0, side.exchange(), &namespace.rules.set())
}

pub(super) fn render_changes(out: &mut Text, difference: &Difference, before: RequestId, after: RequestId) {
    for change in &difference.changes {
        say!(out, "  {change}");
    }
    if difference.more_changes > 0 {
        let all = out.call("compare", json!({ "before": before, "after": after, "limit": difference.total() }));
        say!(out, "  … {} more: {all}", difference.more_changes);
    }
}

async fn mock(cx: &Context, original: &Exchange, answered: RequestId) -> Result<Written> {
    let (rule, replaced) = rule_from(cx.namespace()?, original, answered).await?;
    Ok(add(cx, json!(rule)).await?.noting(replaced))
}

impl ReplayPreview {
    fn of(outgoing: &Outgoing, namespace: &Namespace) -> Self {
        let mut event = Event::new(0, 0, None, Entry::Request(outgoing.exchange().into()));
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
        say!(out, "{indent}left out, since credentials was not given: {}", inline(&withheld.join(", "), 200));
    }
}

impl Output for Replayed {
    fn render(&self, out: &mut Text) {
        self.preview.iter().for_each(|preview| preview.render(out));
        if let Some(row) = &self.request {
            out.line(row.line(tapline_model::split_origin(&row.url).0, true));
            row.render_details(out);
            if let Some((original, difference)) = self.original.zip(self.difference.as_ref()) {
                say!(out, "against {original}: {}", difference.summary());
                render_changes(out, difference, original, row.id);
            }
        }
        if !self.ignored.is_empty() {
            say!(out, "! not followed: {}", inline(&self.ignored.join(", "), 300));
        }
        render_withheld(out, "", &self.withheld);
        self.rule.iter().for_each(|rule| rule.render(out));
        self.no_rule.iter().for_each(|error| out.error(&error.clone().within("no rule was made")));
    }

    /// An error status is an answer.
    fn outcome(&self) -> Outcome {
        let got_no_answer = self.request.as_ref().is_some_and(|row| row.failure.is_some() && row.rule.is_none());
        Outcome::failed_if(self.no_rule.is_some() || got_no_answer)
    }
}
