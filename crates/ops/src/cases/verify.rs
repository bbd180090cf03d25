//! Replaying a case, and saying no more than the run shows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::text::count;
use tapline_model::{CaseId, Result, name_of};
use tapline_proof::case::{Attempt, Attempted, CaseState, CaseVerdict, Verification};
use tapline_proof::flow::Options;
use tapline_proof::step::Outcome;

use crate::context::Context;
use crate::flows::render_stop;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Replay a case in a fresh context: fixed, still failing, changed or inconclusive.
///
/// Fixed needs an earlier replay that failed, the failure to be absent now, the expectation to hold, no new error, and
/// no gap in capture.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseVerify {
    /// The case, such as `k1`.
    id: CaseId,
    /// Where the app is now; by default where the case was opened.
    base_url: Option<String>,
    /// A call that repeats this key gets the first one's result, and runs nothing.
    idempotency_key: Option<String>,
    /// The change that this attempt follows: an editor's patch id, or your own words.
    patch: Option<String>,
    /// Values for its secrets. On the same host they are taken from the timeline, while that has them.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// A shell command that puts the app's data back, run before the replay. Only on the command line.
    reset: Option<String>,
}

impl Operation for CaseVerify {
    const SPEC: Spec =
        Spec::acts("case_verify", Group::Cases).needed_for("fix work fixed prove").in_flows().example(r#"{"id":"k1"}"#);
    type Output = Attempted;

    fn check(&self, cx: &Context) -> Result<()> {
        cx.check_command("reset", self.reset.as_ref())
    }

    async fn run(self, cx: &Context) -> Result<Attempted> {
        let Self { id, base_url, idempotency_key, patch, variables, reset } = self;
        let options = Options { base_url, variables, reset, ..Options::default() };
        cx.without_news(Verification { options, idempotency_key, patch }.run(&cx.steps()?, id)).await
    }
}

impl Output for Attempted {
    fn render(&self, out: &mut Text) {
        let Attempt { verdict, why, from, to, evidence, .. } = &self.attempt;
        let is_fixed = *verdict == CaseVerdict::Fixed;
        say!(out, "{}{} {verdict}: {why}", if is_fixed { "" } else { "! " }, self.id);
        if let Some(stop) = &self.stop {
            render_stop(stop, out);
        }
        let idle = match self.idle_mocks.len() {
            0 => String::new(),
            idle => format!("; {} on and unused", count(idle, "rule")),
        };
        if let Some(update) = evidence.trace.update() {
            out.line(update);
        }
        match evidence.trace.mocked() {
            Some(mocks) => say!(out, "{mocks}{idle}"),
            None if is_fixed => say!(out, "no mock answered{idle}"),
            None => {}
        }
        for other in &self.remaining {
            say!(out, "still there, as before: {other}");
        }
        let state = match to {
            CaseState::Fixed if is_fixed => "; one more in a row makes it ready".to_owned(),
            to if to != from => format!("; the case is now {}", name_of(to)),
            _ => String::new(),
        };
        let revision = evidence.revision.as_ref().map(|revision| format!(" at {revision}")).unwrap_or_default();
        let repeated = if self.repeated { ", not run again" } else { "" };
        say!(out, "attempt {}{revision}{repeated}{}{state}", self.number, evidence.trace.stretch());
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.attempt.verdict.into(), &self.attempt.unseen)
    }
}
