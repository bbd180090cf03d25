//! How the answers to two requests differ.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_engine::Namespace;
use tapline_model::text::{count, inline, size};
use tapline_model::{Body, Cause, EventId, Exchange, RequestId, Result, Seq, is_default};

use super::diff::{self, JsonChange, MOST_CHANGES};
use crate::rows::RequestRow;
use crate::text::Text;

/// One of the two requests, masked. Equal secrets have equal masks, so they still compare.
pub(super) struct Side {
    pub seq: Seq,
    pub exchange: Exchange,
    pub row: RequestRow,
}

/// Each pair is before, then after, and is absent where the two agree.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Difference {
    /// A status, or `no answer`.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Vec<String>>,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub mime: Option<Vec<String>>,
    /// Present when both have ended. Time never makes two answers differ.
    #[serde(skip_serializing_if = "is_default")]
    pub duration_ms: Option<Vec<i64>>,
    /// Between two JSON bodies.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<JsonChange>,
    #[serde(skip_serializing_if = "is_default")]
    pub more_changes: usize,
    /// How two bodies differ that are not both JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub content: Option<String>,
    /// Why the bodies could not be compared.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown: Option<String>,
}

impl Side {
    pub(super) async fn read(namespace: &Namespace, id: RequestId) -> Result<Self> {
        let event = namespace.timeline.find(EventId::Request(id), true).await?;
        let exchange = event.exchange().expect("a request's id finds a request");
        Ok(Self {
            seq: event.seq,
            row: RequestRow::of(&event, exchange, &namespace.rules.set()),
            exchange: exchange.clone(),
        })
    }
}

/// Its status, or that it failed without one. `None` if nobody waited to see.
pub(super) fn outcome(exchange: &Exchange) -> Option<String> {
    let status = exchange.status().map(|status| status.to_string());
    status.or_else(|| exchange.is_failed().then(|| "no answer".into()))
}

/// The whole body of the answer, or why there is none to judge.
pub(super) fn whole_body(exchange: &Exchange) -> Result<&Body, String> {
    // An app that reads only the status leaves a request that counts as cancelled.
    let broke = exchange.failure.as_ref().is_some_and(|failure| failure.cause != Cause::Cancelled);
    let why = match exchange.response_body() {
        _ if exchange.is_open() => "has not ended".to_owned(),
        None => "has no response".to_owned(),
        Some(_) if exchange.stream.is_some() => "is a stream".to_owned(),
        Some(Body { missing: Some(why), .. }) => format!("has no kept body ({})", inline(why, 80)),
        Some(body) if body.truncated || broke || (exchange.failure.is_some() && body.json().is_none()) => {
            "has only part of its body".to_owned()
        }
        Some(body) => return Ok(body),
    };
    Err(format!("{} {why}", exchange.id))
}

impl Difference {
    pub(super) fn of(before: &Exchange, after: &Exchange, ignore: &[String]) -> Self {
        let differing = |both: Option<(String, String)>| both.filter(|(a, b)| a != b).map(|(a, b)| vec![a, b]);
        let mime = |exchange: &Exchange| exchange.response.as_ref().map(|response| response.mime.clone());
        let mut difference = Self {
            status: differing(outcome(before).zip(outcome(after))),
            mime: differing(mime(before).zip(mime(after))),
            duration_ms: before.duration_ms().zip(after.duration_ms()).map(|(before, after)| vec![before, after]),
            ..Self::default()
        };
        if [before, after].iter().all(|exchange| exchange.response.is_none() && exchange.is_failed()) {
            return difference;
        }
        match whole_body(before).and_then(|before| Ok((before, whole_body(after)?))) {
            Err(why) => difference.unknown = Some(why),
            Ok((before, after)) if before.bytes == after.bytes => {}
            Ok((before, after)) => match before.json().zip(after.json()) {
                Some((before, after)) => difference.changes = diff::changes(&before, &after, ignore),
                None => difference.content = Some(content(before, after)),
            },
        }
        difference
    }

    /// `None` if all that could be compared agrees, but not everything could be.
    pub(super) fn is_same(&self) -> Option<bool> {
        let differs = self.status.is_some() || self.mime.is_some() || self.content.is_some() || self.total() > 0;
        if differs { Some(false) } else { self.unknown.is_none().then_some(true) }
    }

    fn total(&self) -> usize {
        self.changes.len() + self.more_changes
    }

    pub(super) fn cut_to(mut self, most: usize) -> Self {
        self.more_changes += self.changes.len().saturating_sub(most);
        self.changes.truncate(most);
        self
    }

    pub(super) fn summary(&self) -> String {
        let arrow = |both: &[String]| {
            let shown = both.iter().map(|one| if one.is_empty() { "none".into() } else { inline(one, 60) });
            shown.collect::<Vec<_>>().join(" → ")
        };
        let mut parts = Vec::new();
        parts.extend((self.is_same() == Some(true)).then(|| "the same answer".to_owned()));
        parts.extend(self.status.as_ref().map(|both| format!("status {}", arrow(both))));
        parts.extend(self.mime.as_ref().map(|both| format!("type {}", arrow(both))));
        let at_least = if self.total() >= MOST_CHANGES { "at least " } else { "" };
        parts.extend((self.total() > 0).then(|| format!("{at_least}{}", count(self.total(), "JSON change"))));
        parts.extend(self.content.clone());
        parts.extend(self.unknown.as_ref().map(|why| format!("bodies not compared, as {why}")));
        if let Some([before, after]) = self.duration_ms.as_deref() {
            parts.push(format!("{before} → {after} ms"));
        }
        parts.join(", ")
    }

    /// `args` compare the same two.
    pub(super) fn render_changes(&self, out: &mut Text, mut args: Value) {
        self.changes.iter().for_each(|change| say!(out, "  {change}"));
        if self.more_changes > 0 {
            args["limit"] = self.total().into();
            say!(out, "  … {} more: {}", self.more_changes, out.call("compare", args));
        }
    }
}

fn content(before: &Body, after: &Body) -> String {
    let sizes = format!("{} → {}", size(before.size), size(after.size));
    let Some((before, after)) = before.text().zip(after.text()) else { return format!("other bytes ({sizes})") };
    let alike: String = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).map(|(same, _)| same).collect();
    let column = alike.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("other text from line {}:{column} ({sizes})", alike.split('\n').count())
}
