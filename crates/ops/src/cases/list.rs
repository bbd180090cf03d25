//! Listing, showing and forgetting cases.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::now;
use tapline_model::text::count;
use tapline_model::{CaseId, Result};

use super::Case;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// List the cases, each with its state.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cases {}

/// A case's failure, steps and attempts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseShow {
    /// The case, such as `k1`.
    id: CaseId,
}

/// Delete a case, with its attempts and screenshots.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseForget {
    /// The case, such as `k1`.
    id: CaseId,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CaseList {
    cases: Vec<ShownCase>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ShownCase {
    id: CaseId,
    #[serde(flatten)]
    case: Case,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Forgotten {
    id: CaseId,
}

impl Operation for Cases {
    const SPEC: Spec = Spec::reads("cases", Group::Cases);
    type Output = CaseList;

    async fn run(self, cx: &Context) -> Result<CaseList> {
        let all = cx.namespace()?.cases.list().await?;
        Ok(CaseList { cases: all.into_iter().map(|(id, case)| ShownCase { id, case }).collect() })
    }
}

impl Operation for CaseShow {
    const SPEC: Spec = Spec::reads("case_show", Group::Cases).example(r#"{"id":"k1"}"#);
    type Output = ShownCase;

    async fn run(self, cx: &Context) -> Result<ShownCase> {
        Ok(ShownCase { id: self.id, case: cx.namespace()?.cases.get(self.id).await? })
    }
}

impl Operation for CaseForget {
    const SPEC: Spec = Spec::destroys("case_forget", Group::Cases).example(r#"{"id":"k1"}"#);
    type Output = Forgotten;

    async fn run(self, cx: &Context) -> Result<Forgotten> {
        let cases = &cx.namespace()?.cases;
        let _turn = cases.turn(self.id).await;
        let mut case: Case = cases.get(self.id).await?;
        cases.replace(self.id, None::<&Case>).await?;
        case.opened.delete_screenshots();
        case.attempts.iter_mut().for_each(|attempt| attempt.evidence.delete_screenshots());
        Ok(Forgotten { id: self.id })
    }
}

impl Output for CaseList {
    fn render(&self, out: &mut Text) {
        if self.cases.is_empty() {
            say!(out, "no case has been opened: {}", out.call("help", json!({ "topic": "case_open" })));
        }
        for ShownCase { id, case } in &self.cases {
            let last = case.attempts.last().map(|last| format!(", the last {}", last.verdict)).unwrap_or_default();
            let mocks = case.attempts.last().and_then(|last| last.evidence.trace.mocked());
            let mocks = mocks.map(|mocks| format!("; {mocks}")).unwrap_or_default();
            say!(out, "{} ({}{last}{mocks})", case.heading(*id), count(case.attempts.len(), "attempt"));
        }
    }
}

impl Output for ShownCase {
    fn render(&self, out: &mut Text) {
        out.line(self.case.heading(self.id));
        self.case.render_steps(out);
        self.case.render_attempts(out, now(), false);
    }
}

impl Output for Forgotten {
    fn render(&self, out: &mut Text) {
        say!(out, "forgot {}", self.id);
    }
}
