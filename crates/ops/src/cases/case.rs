//! A case as it is stored, so a field is never renamed. It holds no secret.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_findings::{Symptom, SymptomKind};
use tapline_formats::flow::Flow;
use tapline_formats::playwright::Step;
use tapline_model::text::quote;
use tapline_model::{ActionId, CaseId, Millis, Seq, TabId, is_default, name_of};

use crate::flows::{Script, Trace};
use crate::text::{Text, ago};

const ATTEMPTS_SHOWN: usize = 10;

/// Where a fingerprint may differ from its message: at a mask, a number, or a path that has lost its origin.
static LEFT_OUT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[masked:[^\]]*\]?|#|/\S*").expect("a valid regex"));

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Case {
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: String,
    pub state: CaseState,
    pub failure: Symptom,
    /// The fingerprints of all that was wrong when it was opened. Anything else is new.
    pub known: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    /// What led to the failure, and what working looks like, as in a flow.
    pub steps: Vec<Value>,
    pub expect: Vec<Value>,
    /// The actions that the steps were made from.
    pub actions: Vec<ActionId>,
    pub opened: Evidence,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CaseState {
    Open,
    Fixed,
    /// Fixed twice in a row.
    Ready,
    /// It failed after it had been fixed.
    Regressed,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CaseVerdict {
    Fixed,
    StillFailing,
    /// The failure has gone, but it does not work either.
    Changed,
    Inconclusive,
}

/// One run of the steps. Its events expire with the timeline.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Evidence {
    pub at: Millis,
    /// The project's commit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Option<String>,
    pub tabs: Vec<TabId>,
    pub after: Seq,
    pub until: Seq,
    #[serde(flatten)]
    pub trace: Trace,
    /// Each with its caption. Only the latest attempt keeps them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub screenshots: Vec<(String, PathBuf)>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attempt {
    pub verdict: CaseVerdict,
    pub why: String,
    /// The case's state before it, and after.
    pub from: CaseState,
    pub to: CaseState,
    #[serde(default, skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotency_key: Option<String>,
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl std::fmt::Display for CaseVerdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&name_of(self).replace('_', " "))
    }
}

impl Case {
    pub(crate) fn flow(&self) -> Flow {
        let name = if self.title.is_empty() { format!("no {}", self.failure.fingerprint) } else { self.title.clone() };
        Flow {
            name,
            base_url: self.base_url.clone(),
            steps: [&self.steps[..], &self.expect].concat(),
            ..Flow::default()
        }
    }

    pub(super) fn state_after(&self, verdict: CaseVerdict) -> CaseState {
        let was_just_fixed = self.attempts.last().is_some_and(|last| last.verdict == CaseVerdict::Fixed);
        match (verdict, self.state) {
            (CaseVerdict::Fixed, state) if was_just_fixed || state == CaseState::Ready => CaseState::Ready,
            (CaseVerdict::Fixed, _) => CaseState::Fixed,
            (CaseVerdict::Inconclusive, state) | (_, state @ CaseState::Open) => state,
            _ => CaseState::Regressed,
        }
    }

    /// How an exported test checks that the failure is absent.
    pub(crate) fn absence(&self) -> Step {
        let print = &self.failure.fingerprint;
        match self.failure.kind {
            SymptomKind::Error => {
                let message = print.rsplit_once(" in ").map_or(print.as_str(), |(message, _)| message);
                match LEFT_OUT.split(message).map(str::trim).max_by_key(|part| part.len()).filter(|part| part.len() > 3)
                {
                    Some(words) => Step::NoError(words.to_owned()),
                    None => Step::Lost("the error has no steady words to look for".into()),
                }
            }
            SymptomKind::Request | SymptomKind::Retried => {
                let status = print.rsplit(' ').next().filter(|last| last.parse::<u16>().is_ok());
                let endpoint = print.split(' ').take(2).collect::<Vec<_>>().join(" ");
                Step::NoRequest(format!(
                    "{endpoint} {}",
                    status.map_or("is:failed".into(), |status| format!("status:{status}"))
                ))
            }
            // The test fails at that action.
            SymptomKind::Refusal => Step::Nothing,
            SymptomKind::Upstream | SymptomKind::Finding => Step::Lost(format!(
                "Playwright cannot see {}, so only the expectation guards against it",
                quote(print, 120)
            )),
        }
    }

    pub(super) fn heading(&self, id: CaseId) -> String {
        let title = if self.title.is_empty() { String::new() } else { quote(&self.title, 120) + ", " };
        format!("{id} {}: {title}{}", name_of(&self.state), self.failure.text)
    }

    pub(super) fn render_steps(&self, out: &mut Text) {
        let flow = self.flow();
        (0..flow.steps.len()).for_each(|index| say!(out, "  {}. {}", index + 1, Script::describe(&flow, index)));
    }

    pub(super) fn render_attempts(&self, out: &mut Text, now: Millis, all: bool) {
        let skipped = if all { 0 } else { self.attempts.len().saturating_sub(ATTEMPTS_SHOWN) };
        (skipped > 0).then(|| say!(out, "{skipped} earlier attempts are in its JSON"));
        for (index, attempt) in self.attempts.iter().enumerate().skip(skipped) {
            let mut about = Vec::from_iter(ago(attempt.evidence.at, now).filter(|_| !all));
            about.extend(attempt.evidence.revision.as_ref().map(|revision| format!("at {revision}")));
            about.extend(attempt.patch.as_ref().map(|patch| format!("after {}", quote(patch, 80))));
            about.extend(attempt.base_url.as_ref().map(|url| format!("on {url}")));
            about.extend(attempt.evidence.trace.mocked());
            about.extend(
                (attempt.from != attempt.to).then(|| format!("{} → {}", name_of(&attempt.from), name_of(&attempt.to))),
            );
            let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join("; ")) };
            say!(out, "attempt {}, {}: {}{about}", index + 1, attempt.verdict, attempt.why);
        }
    }
}

impl Evidence {
    pub(super) fn delete_screenshots(&mut self) {
        self.screenshots.drain(..).for_each(|(_, path)| drop(std::fs::remove_file(path)));
    }
}
