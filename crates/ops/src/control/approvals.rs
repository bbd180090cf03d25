//! The questions that wait for the user, and answering one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Approval, Consent, Front, now};
use tapline_model::text::inline;
use tapline_model::{ApprovalId, Result};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// List the calls that wait for the user's approval.
///
/// The user sees all of the project's, and an agent its own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Approvals {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ApprovalList {
    approvals: Vec<Approval>,
}

impl Operation for Approvals {
    const SPEC: Spec = Spec::reads("approvals", Group::Control);
    type Output = ApprovalList;

    async fn run(self, cx: &Context) -> Result<ApprovalList> {
        Ok(ApprovalList { approvals: cx.engine.approvals.list(&cx.client) })
    }
}

impl Output for ApprovalList {
    fn render(&self, out: &mut Text) {
        for Approval { id, question, args, expires_at, .. } in &self.approvals {
            say!(out, "{id} {question} ({} s left)", (expires_at - now()).max(0) / 1000);
            out.block(&args.to_string());
        }
        match self.approvals.first() {
            None => out.line("nothing waits for approval"),
            Some(_) if matches!(out.front(), Front::Mcp { .. }) => out.line("only the user can answer"),
            Some(first) => {
                say!(out, "to allow: {}", out.call("approval_answer", json!({ "id": first.id, "answer": "once" })))
            }
        }
    }
}

/// Allow or refuse a call that waits. Only the user can.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ApprovalAnswer {
    /// The question, such as `q1`.
    id: ApprovalId,
    /// `for_15_minutes` is only for unmasking.
    answer: Consent,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ApprovalAnswered {
    approval: Approval,
    answer: Consent,
}

impl Operation for ApprovalAnswer {
    const SPEC: Spec =
        Spec::acts("approval_answer", Group::Control).positional(2).example(r#"{"id":"q1","answer":"once"}"#);
    type Output = ApprovalAnswered;

    /// The settings that hold an agent are often the user's own too, and must not keep them from answering.
    fn effect(&self) -> Effect {
        Effect::Reads
    }

    fn check(&self, cx: &Context) -> Result<()> {
        cx.check_user_answers()
    }

    async fn run(self, cx: &Context) -> Result<ApprovalAnswered> {
        Ok(ApprovalAnswered {
            approval: cx.engine.approvals.answer(&cx.client, self.id, self.answer)?,
            answer: self.answer,
        })
    }
}

impl Output for ApprovalAnswered {
    fn render(&self, out: &mut Text) {
        let said = match self.answer {
            Consent::No => "refused",
            Consent::Once => "allowed once",
            Consent::For15Minutes => "allowed for 15 minutes",
        };
        say!(out, "{} {said}: {}", self.approval.id, inline(&self.approval.question, 800));
    }
}
