//! How the answers to two requests differ.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Namespace;
use tapline_model::text::{count, inline, size};
use tapline_model::{Body, Cause, Event, EventId, Exchange, RequestId, Result, Unseen, UnseenKind, is_default};

use super::diff::{self, JsonChange, MOST_CHANGES};
use super::{Expected, Judged};
use crate::Verdict;

/// One of the two requests, masked. Equal secrets have equal masks, so they still compare.
#[derive(Clone)]
pub struct Side(pub Event);

/// A request that only one run made lacks the other side. Lost evidence lacks both.
#[derive(Default)]
pub struct Pair {
    pub name: Option<String>,
    pub before: Option<Side>,
    pub after: Option<Side>,
    pub difference: Option<Difference>,
    pub checks: Vec<Judged>,
    /// Credentials that a row's replay left out.
    pub withheld: Vec<String>,
}

#[derive(Default)]
pub struct Compared {
    pub pairs: Vec<Pair>,
    /// Of two runs as a whole.
    pub checks: Vec<Judged>,
}

/// Each pair is before, then after, and is absent where the two agree.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Difference {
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
    pub async fn read(namespace: &Namespace, id: RequestId) -> Result<Self> {
        namespace.timeline.find(EventId::Request(id), true).await.map(Self)
    }

    pub fn exchange(&self) -> &Exchange {
        self.0.exchange().expect("a side is a request")
    }
}

impl Pair {
    pub fn of(before: Side, after: Side, ignore: &[String], expected: Option<&Expected>) -> Self {
        let (first, second) = (before.exchange(), after.exchange());
        let difference = Difference::of(first, second, ignore);
        let mut checks = expected.map(|expected| expected.judge(first, second, &difference)).unwrap_or_default();
        if first.id == second.id && expected.is_some_and(Expected::compares) {
            let unseen = Unseen::new(UnseenKind::Untested, format!("{} is on both sides", first.id));
            checks.push(Judged::of("two answers".into(), Err(unseen)));
        }
        Self { before: Some(before), after: Some(after), difference: Some(difference), checks, ..Self::default() }
    }

    /// Stands for what could not be compared at all.
    pub(super) fn lost(what: &str, unseen: Unseen) -> Self {
        Self { checks: vec![Judged::of(what.into(), Err(unseen))], ..Self::default() }
    }
}

impl Compared {
    /// With nothing to check, it proves nothing.
    pub fn judge(&self) -> (Verdict, Vec<Unseen>) {
        let checks = || self.pairs.iter().flat_map(|pair| &pair.checks).chain(&self.checks);
        let mut unseen: Vec<_> = checks().filter_map(|check| check.unseen.clone()).collect();
        unseen.dedup();
        if checks().next().is_none() {
            unseen.push(Unseen::new(UnseenKind::Untested, "there was nothing to compare"));
        }
        (Verdict::of(checks().any(|check| check.verdict == Verdict::Failed), &unseen), unseen)
    }
}

/// Its status, or that it failed without one. `None` if nobody waited to see.
pub(super) fn outcome(exchange: &Exchange) -> Option<String> {
    let status = exchange.status().map(|status| status.to_string());
    status.or_else(|| exchange.is_failed().then(|| "no answer".into()))
}

/// The whole body of the answer, or why there is none to judge.
pub fn whole_body(exchange: &Exchange) -> Result<&Body, Unseen> {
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
    let kind = if exchange.is_open() { UnseenKind::Response } else { UnseenKind::Body };
    Err(Unseen::new(kind, format!("{} {why}", exchange.id)))
}

impl Difference {
    pub fn of(before: &Exchange, after: &Exchange, ignore: &[String]) -> Self {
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
            Err(why) => difference.unknown = Some(why.text),
            Ok((before, after)) if before.bytes == after.bytes => {}
            Ok((before, after)) => match diff::exact_json(before).zip(diff::exact_json(after)) {
                Some((before, after)) => difference.changes = diff::changes(&before, &after, ignore),
                None => difference.content = Some(content(before, after)),
            },
        }
        difference
    }

    /// `None` if all that could be compared agrees, but not everything could be.
    pub fn is_same(&self) -> Option<bool> {
        let differs = self.status.is_some() || self.mime.is_some() || self.content.is_some() || self.total() > 0;
        if differs { Some(false) } else { self.unknown.is_none().then_some(true) }
    }

    pub fn total(&self) -> usize {
        self.changes.len() + self.more_changes
    }

    pub fn cut_to(mut self, most: usize) -> Self {
        self.more_changes += self.changes.len().saturating_sub(most);
        self.changes.truncate(most);
        self
    }

    pub fn summary(&self) -> String {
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
}

fn content(before: &Body, after: &Body) -> String {
    let sizes = format!("{} → {}", size(before.size), size(after.size));
    let Some((before, after)) = before.text().zip(after.text()) else { return format!("other bytes ({sizes})") };
    let alike: String = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).map(|(same, _)| same).collect();
    let column = alike.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("other text from line {}:{column} ({sizes})", alike.split('\n').count())
}
