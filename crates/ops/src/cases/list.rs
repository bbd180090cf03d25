//! Listing, showing and forgetting cases.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::now;
use tapline_model::text::{count, quote};
use tapline_model::{CaseId, Millis, Result, name_of};
use tapline_proof::case::{self, Case, CaseState};
use tapline_proof::step::Step;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::{Text, ago};
use crate::{Group, Spec};

const ATTEMPTS_SHOWN: usize = 10;

/// List the cases, each with its state.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cases {}

/// A case's failure, steps and attempts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseShow {
    /// The case, such as `k1`.
    id: CaseId,
}

/// Delete a case, with its attempts, screenshots, cookies and storage.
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
    /// Some attempt has shown the failure. Without that, no state but `open` is proved.
    reproduced: bool,
    #[serde(flatten)]
    case: Case,
}

impl ShownCase {
    fn of((id, case): (CaseId, Case)) -> Self {
        Self { id, reproduced: case.is_reproduced(), case }
    }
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
        Ok(CaseList { cases: all.into_iter().map(ShownCase::of).collect() })
    }
}

impl Operation for CaseShow {
    const SPEC: Spec = Spec::reads("case_show", Group::Cases).example(r#"{"id":"k1"}"#);
    type Output = ShownCase;

    async fn run(self, cx: &Context) -> Result<ShownCase> {
        Ok(ShownCase::of((self.id, cx.namespace()?.cases.get(self.id).await?)))
    }
}

impl Operation for CaseForget {
    const SPEC: Spec = Spec::destroys("case_forget", Group::Cases).example(r#"{"id":"k1"}"#);
    type Output = Forgotten;

    async fn run(self, cx: &Context) -> Result<Forgotten> {
        case::forget(cx.namespace()?, self.id).await?;
        Ok(Forgotten { id: self.id })
    }
}

impl Output for CaseList {
    fn render(&self, out: &mut Text) {
        if self.cases.is_empty() {
            say!(out, "no case has been opened: {}", out.call("help", json!({ "topic": "case_open" })));
        }
        for ShownCase { id, case, .. } in &self.cases {
            let last = case.attempts.last().map(|last| format!(", the last {}", last.verdict)).unwrap_or_default();
            let mocks = case.attempts.last().and_then(|last| last.evidence.trace.mocked());
            let mocks = mocks.map(|mocks| format!("; {mocks}")).unwrap_or_default();
            say!(out, "{} ({}{last}{mocks})", heading(*id, case), count(case.attempts.len(), "attempt"));
        }
    }
}

impl Output for ShownCase {
    fn render(&self, out: &mut Text) {
        out.line(heading(self.id, &self.case));
        render_steps(&self.case, out, Step::to_string);
        render_attempts(&self.case, out, now(), false);
    }
}

impl Output for Forgotten {
    fn render(&self, out: &mut Text) {
        say!(out, "forgot {}", self.id);
    }
}

pub(super) fn heading(id: CaseId, case: &Case) -> String {
    let title = if case.title.is_empty() { String::new() } else { quote(&case.title, 120) + ", " };
    let doubt = if case.state == CaseState::Open || case.is_reproduced() { "" } else { ", but never reproduced" };
    format!("{id} {}{doubt}: {title}{}", name_of(&case.state), case.failure.text)
}

pub(super) fn render_steps(case: &Case, out: &mut Text, spell: fn(&Step) -> String) {
    for (index, step) in case.steps.iter().chain(&case.expect).enumerate() {
        say!(out, "  {}. {}", index + 1, spell(step));
    }
    if case.starts_from.is_some() {
        out.line("it starts from the cookies and storage that the failing run had");
    }
}

pub(super) fn render_attempts(case: &Case, out: &mut Text, now: Millis, all: bool) {
    let skipped = if all { 0 } else { case.attempts.len().saturating_sub(ATTEMPTS_SHOWN) };
    if skipped > 0 {
        say!(out, "{skipped} earlier attempts are in its JSON");
    }
    for (index, attempt) in case.attempts.iter().enumerate().skip(skipped) {
        let at = attempt.evidence.at;
        let mut about = Vec::from_iter(if all { Some(date(at)) } else { ago(at, now) });
        about.extend(attempt.evidence.revision.as_ref().map(|revision| format!("at {revision}")));
        about.extend(attempt.patch.as_ref().map(|patch| format!("after {}", quote(patch, 80))));
        about.extend(attempt.base_url.as_ref().map(|url| format!("on {url}")));
        about.extend(attempt.evidence.trace.mocked());
        if attempt.from != attempt.to {
            about.push(format!("{} → {}", name_of(&attempt.from), name_of(&attempt.to)));
        }
        let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join("; ")) };
        say!(out, "attempt {}, {}: {}{about}", index + 1, attempt.verdict, attempt.why);
    }
}

/// For a reader at another time and place.
pub(super) fn date(at: Millis) -> String {
    jiff::Timestamp::from_millisecond(at).unwrap_or_default().strftime("%Y-%m-%d %H:%M UTC").to_string()
}
