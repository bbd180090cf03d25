//! A case: a failure, the steps that led to it, and each attempt to show that it has gone.
//!
//! These types are stored, so a field is never renamed. They hold no secret.

mod judge;
mod open;
mod start;
mod verify;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use judge::{Judgement, Replayed};
pub use open::{Opening, open};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use start::Start;
use tapline_engine::Namespace;
use tapline_findings::{Symptom, SymptomKind};
use tapline_model::{ActionId, CaseId, Millis, Result, Seq, TabId, Unseen, is_default, name_of};
pub use verify::{Attempted, Verification};

use crate::Verdict;
use crate::flow::{Flow, Trace};
use crate::step::Step;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    #[serde(default, skip_serializing_if = "is_default")]
    pub title: String,
    pub state: CaseState,
    pub failure: Symptom,
    /// The process that the failure was in, if it was in one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub backend: Option<tapline_engine::Backend>,
    /// The fingerprints of all that was wrong when it was opened. Anything else is new.
    pub known: BTreeSet<String>,
    /// The endpoints that no mock of the namespace answered while it failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unmocked: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    /// The name that its cookies and storage are kept under, if it starts from any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_from: Option<String>,
    /// What led to the failure, and what working looks like, as in a flow.
    pub steps: Vec<Step>,
    pub expect: Vec<Step>,
    /// The actions that the steps were made from.
    pub actions: Vec<ActionId>,
    pub opened: Evidence,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaseState {
    Open,
    Fixed,
    /// Fixed twice in a row.
    Ready,
    /// It failed after it had been fixed.
    Regressed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaseVerdict {
    Fixed,
    StillFailing,
    /// The failure has gone, but it does not work either.
    Changed,
    Inconclusive,
}

/// One run of the steps. Its events expire with the timeline.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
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
pub struct Attempt {
    pub verdict: CaseVerdict,
    pub why: String,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Vec<Unseen>,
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

impl From<CaseVerdict> for Verdict {
    fn from(verdict: CaseVerdict) -> Self {
        match verdict {
            CaseVerdict::Fixed => Self::Passed,
            CaseVerdict::Inconclusive => Self::Inconclusive,
            CaseVerdict::StillFailing | CaseVerdict::Changed => Self::Failed,
        }
    }
}

impl Case {
    pub fn flow(&self) -> Flow {
        let name = match (self.title.as_str(), self.failure.kind) {
            ("", SymptomKind::Expectation) => self.failure.text.clone(),
            ("", _) => format!("no {}", self.failure.fingerprint),
            (title, _) => title.to_owned(),
        };
        let steps = [&self.steps[..], &self.expect].concat();
        Flow { name, base_url: self.base_url.clone(), steps, ..Flow::default() }
    }

    /// Some attempt has shown the failure, so the steps are known to reach it.
    pub fn is_reproduced(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.verdict == CaseVerdict::StillFailing)
    }

    fn state_after(&self, verdict: CaseVerdict) -> CaseState {
        let was_just_fixed = self.attempts.last().is_some_and(|last| last.verdict == CaseVerdict::Fixed);
        match (verdict, self.state) {
            (CaseVerdict::Fixed, state) if was_just_fixed || state == CaseState::Ready => CaseState::Ready,
            (CaseVerdict::Fixed, _) => CaseState::Fixed,
            (CaseVerdict::Inconclusive, state) | (_, state @ CaseState::Open) => state,
            _ => CaseState::Regressed,
        }
    }

    pub(crate) fn starts(&self, namespace: &Namespace) -> Result<Vec<Start>> {
        self.starts_from.as_ref().map_or(Ok(Vec::new()), |name| namespace.cases.private(name))
    }
}

/// Deletes the case with its screenshots, cookies and storage.
pub async fn forget(namespace: &Namespace, id: CaseId) -> Result<()> {
    let _turn = namespace.cases.turn(id).await;
    let mut case: Case = namespace.cases.get(id).await?;
    if let Some(name) = &case.starts_from {
        namespace.cases.delete_private(name)?;
    }
    namespace.cases.replace(id, None::<&Case>).await?;
    case.opened.delete_screenshots();
    for attempt in &mut case.attempts {
        attempt.evidence.delete_screenshots();
    }
    Ok(())
}

impl Evidence {
    fn delete_screenshots(&mut self) {
        for (_, path) in self.screenshots.drain(..) {
            // It may have expired already.
            let _ = std::fs::remove_file(path);
        }
    }
}
