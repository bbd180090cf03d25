//! Opening a case, and replaying it for the first time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_findings::FindingKind;
use tapline_model::text::inline;
use tapline_model::{ActionId, CaseId, Error, EventId, Result, is_default};
use tapline_proof::case::{self, Attempted, Case, CaseVerdict, Opening, Verification};
use tapline_proof::expect::Expect;
use tapline_proof::flow::Options;
use tapline_proof::step::Step;

use super::list::{heading, render_steps};
use crate::context::Context;
use crate::flows::render_stop;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Open a case on a failure, and replay it once to see that it fails. The replay really submits.
///
/// The steps start at the latest `navigate` before the failure, after any sign-in, with the cookies and storage of that
/// moment. Mocks that answered become steps too. With no `id` or `finding`, the failure is that `expect` does not hold
/// after the tab's latest action.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseOpen {
    /// The error (c3), the failed request (r12), or the action (a4) that was refused or gave a wrong result.
    id: Option<EventId>,
    /// Or a finding's kind: the latest such, or the one at `id`.
    finding: Option<FindingKind>,
    /// The arguments of `expect` that hold once it works, e.g. {"text":"Renewed"}; or a list of them. By default, those
    /// that failed after the last action.
    #[serde(default)]
    expect: Vec<Map<String, Value>>,
    /// What is wrong, in your words.
    #[serde(default)]
    title: String,
    /// Start the steps at this action instead.
    since: Option<ActionId>,
    /// Replay it now (true). A case cannot be fixed until a replay has shown its failure.
    replay: Option<bool>,
    /// A shell command that puts the app's data back, run before the replay. Only on the command line.
    reset: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Opened {
    id: CaseId,
    #[serde(flatten)]
    case: Case,
    #[serde(default, skip_serializing_if = "is_default")]
    notes: Vec<String>,
    /// Its first attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replay: Option<Attempted>,
    /// Why that could not be made.
    #[serde(default, skip_serializing_if = "is_default")]
    replay_error: Option<Error>,
}

impl Operation for CaseOpen {
    const SPEC: Spec = Spec::acts("case_open", Group::Cases)
        .needed_for("bug reproduce")
        .in_flows()
        .example(r#"{"id":"c3","expect":[{"text":"Renewed"}]}"#);
    type Output = Opened;

    fn check(&self, cx: &Context) -> Result<()> {
        for args in &self.expect {
            cx.inner().prepare(Expect::SPEC.name, args.clone().into()).map_err(|error| error.within("expect"))?;
        }
        cx.check_command("reset", self.reset.as_ref())
    }

    async fn run(self, cx: &Context) -> Result<Opened> {
        let Self { id, finding, expect, title, since, replay, reset } = self;
        let steps = cx.steps()?;
        let expect = expect.into_iter().map(|args| Step::new(Expect::SPEC.name, args.into())).collect();
        let (id, case, notes) = case::open(&steps, Opening { id, finding, expect, title, since }).await?;
        let mut opened = Opened { id, case, notes, replay: None, replay_error: None };
        if replay != Some(false) {
            let verification =
                Verification { options: Options { reset, ..Options::default() }, ..Verification::default() };
            match cx.without_news(verification.run(&steps, id)).await {
                Ok(attempted) => opened.replay = Some(attempted),
                Err(error) => opened.replay_error = Some(cx.spelled(error)),
            }
            opened.case = cx.namespace()?.cases.get(id).await?;
        }
        Ok(opened)
    }
}

impl Output for Opened {
    fn render(&self, out: &mut Text) {
        out.line(heading(self.id, &self.case));
        render_steps(&self.case, out, ToString::to_string);
        for note in &self.notes {
            out.line(note);
        }
        let verify = out.call("case_verify", json!({ "id": self.id }));
        let Some(Attempted { attempt, submitted, stop, .. }) = &self.replay else {
            if let Some(error) = &self.replay_error {
                out.error(&error.clone().within("it was not replayed"));
            }
            return say!(out, "replay it before the fix, which really submits, and again after: {verify}");
        };
        let stretch = attempt.evidence.trace.stretch();
        let is_reproduced = attempt.verdict == CaseVerdict::StillFailing;
        if is_reproduced {
            say!(out, "reproduced in a fresh context{stretch}");
        } else {
            say!(out, "! the failure did not show in a replay{stretch}: {}", attempt.why);
        }
        if let Some(stop) = stop {
            render_stop(stop, out);
        }
        let writes =
            if submitted.is_empty() { String::new() } else { format!(": {}", inline(&submitted.join(", "), 200)) };
        say!(out, "each replay really submits what its steps submit{writes}");
        if is_reproduced {
            say!(out, "after the fix: {verify}");
        } else {
            say!(
                out,
                "it cannot be fixed until a replay fails: start it earlier with since, or put the app's data back and call {verify}"
            );
        }
    }
}
