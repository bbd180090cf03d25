//! Replaying a case, and saying no more than the run shows.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Query, RunLog, now};
use tapline_findings::{FindingKind, Symptom, SymptomKind, symptoms, undecided};
use tapline_model::text::{count, head};
use tapline_model::{Address, CaseId, Code, Error, Event, Result, RuleId, Source, is_default, name_of};

use super::case::{Attempt, Case, CaseState, CaseVerdict, Evidence};
use crate::context::Context;
use crate::flows::{Recording, Script, Stop, Trace, actions_in};
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::verdict::Verdict;
use crate::{Group, Spec};

const MOST_SCREENSHOTS: usize = 12;
const MOST_NAMED: usize = 3;
/// How long a request that could change the verdict gets for its response.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);

/// Replay a case in a fresh context: fixed, still failing, changed or inconclusive.
///
/// Fixed needs the expectation to hold, the failure to be absent, no new error, and no gap in capture.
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
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Attempted {
    id: CaseId,
    /// Counted from 1.
    number: usize,
    #[serde(flatten)]
    attempt: Attempt,
    /// It is an earlier call's result, by its key.
    #[serde(default, skip_serializing_if = "is_default")]
    repeated: bool,
    /// Some attempt has shown the failure, so the steps are known to reach it.
    reproduced: bool,
    /// What else is wrong, and was when the case was opened.
    #[serde(default, skip_serializing_if = "is_default")]
    remaining: Vec<String>,
    /// The namespace's rules that were on, and answered nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    idle_mocks: Vec<RuleId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop: Option<Stop>,
}

fn named<'a>(symptoms: impl Iterator<Item = &'a Symptom>) -> Vec<String> {
    symptoms.take(MOST_NAMED).map(|seen| format!("{} {}", seen.id, seen.text)).collect()
}

/// A drift in a response's shape may be the fix itself, and a request that worked on its second try did no harm.
fn matters(symptom: &&Symptom) -> bool {
    symptom.kind != SymptomKind::Retried && symptom.finding != Some(FindingKind::ShapeChanged)
}

fn judge(
    case: &Case,
    course: &RunLog,
    seen: &[Symptom],
    stop: Option<&Stop>,
    last_action: usize,
) -> (CaseVerdict, String) {
    let new = named(seen.iter().filter(matters).filter(|seen| !case.known.contains(&seen.fingerprint)));
    let sees_upstream = course.events.iter().filter_map(Event::exchange).any(|call| call.source != Source::Tab);
    match (again(case, seen), stop) {
        (Some(again), _) => (CaseVerdict::StillFailing, format!("{} {}", again.id, again.text)),
        (_, Some(stop)) if stop.verdict == Verdict::Inconclusive => {
            (CaseVerdict::Inconclusive, format!("{} could not be judged", stop.place()))
        }
        (_, Some(stop)) if stop.step <= last_action => {
            (CaseVerdict::Inconclusive, format!("{} failed, before where the failure was", stop.place()))
        }
        _ if !course.gaps.is_empty() => {
            (CaseVerdict::Inconclusive, format!("the failure was not seen, but {}", course.gaps.join(", and ")))
        }
        _ if case.failure.kind == SymptomKind::Upstream && !sees_upstream => {
            (CaseVerdict::Inconclusive, "the failure was in a backend's call, and no proxy saw one in this run".into())
        }
        _ if !new.is_empty() => {
            (CaseVerdict::Changed, format!("the failure has gone, but this is new: {}", new.join("; ")))
        }
        (_, Some(stop)) => (CaseVerdict::Changed, format!("the failure has gone, but {} failed", stop.place())),
        (_, None) => match undecided(&course.events, &case.failure) {
            Some(call) => (CaseVerdict::Inconclusive, format!("{} has had no response, and may yet fail", call.id)),
            None => {
                (CaseVerdict::Fixed, "the failure has gone, the expectation holds, and nothing new is wrong".into())
            }
        },
    }
}

fn again<'a>(case: &Case, seen: &'a [Symptom]) -> Option<&'a Symptom> {
    let counts = |seen: &Symptom| seen.kind != SymptomKind::Retried || case.failure.kind == SymptomKind::Retried;
    seen.iter().find(|seen| seen.fingerprint == case.failure.fingerprint && counts(seen))
}

impl CaseVerify {
    /// A password goes again only to the host that it was typed for.
    async fn script(&self, cx: &Context, case: &Case) -> Result<Script> {
        let (namespace, flow, mut variables) = (cx.namespace()?, case.flow(), BTreeMap::new());
        let base_url = self.base_url.as_deref().or(case.base_url.as_deref());
        let host = |url: Option<&str>| {
            Some(Address::of(crate::browser::address::resolve(url?, None).ok()?.as_str()).host.to_owned())
        };
        if !flow.variables().is_empty() && host(base_url) == host(case.base_url.as_deref()) {
            let Evidence { tabs, after, until, .. } = &case.opened;
            let mut actions =
                actions_in(namespace, tabs, Query { after: *after, until: Some(*until), ..Query::default() }).await?;
            actions.retain(|event| event.action().is_some_and(|record| case.actions.contains(&record.id)));
            if actions.len() == case.actions.len() {
                variables = Recording::of(namespace, tabs, &actions, true).await?.variables.values;
                variables.retain(|name, _| cx.client.variable(name).is_err());
            }
        }
        variables.extend(self.variables.clone());
        Script::new(cx, flow, None, base_url, variables).map_err(|error| error.within(self.id))
    }

    async fn attempt(&self, cx: &Context, case: &Case) -> Result<Attempted> {
        let (namespace, script) = (cx.namespace()?, self.script(cx, case).await?);
        let (total, revision) = (script.flow.steps.len(), cx.client.revision().await);
        let acting: Vec<_> = (0..case.steps.len()).filter(|index| script.is_action(*index)).collect();
        let (mut play, mut stop, mut screenshots) = (script.start(Vec::new(), None).await?, None, Vec::new());
        let report = |step: usize| cx.report(step as u64, total as u64, format!("{}, step {}", self.id, step + 1));
        while stop.is_none() && play.ran < case.steps.len() {
            let index = play.ran;
            stop = play.until(index + 1, report).await;
            if acting.iter().rev().take(MOST_SCREENSHOTS).any(|action| *action == index) {
                let caption = format!("After step {}: {}", index + 1, Script::describe(&script.flow, index));
                screenshots.extend(play.screenshot().await.map(|path| (caption, path)));
            }
        }
        let mut course = play.trial.run_log().await?;
        // An expectation that cannot change the verdict is not waited for.
        if stop.is_none() && again(case, &symptoms(&course.events, &course.findings)).is_none() {
            stop = play.until(total, report).await;
            course = play.trial.run_log().await?;
            let began = Instant::now();
            while stop.is_none() && undecided(&course.events, &case.failure).is_some() && began.elapsed() < PATIENCE {
                tokio::time::sleep(POLL).await;
                course = play.trial.run_log().await?;
            }
        }
        let (tabs, after, until) = (play.trial.tabs(), play.trial.began(), namespace.timeline.head());
        play.trial.end().await;

        let (seen, trace) = (symptoms(&course.events, &course.findings), Trace::of(&course));
        let (verdict, why) = judge(case, &course, &seen, stop.as_ref(), acting.last().copied().unwrap_or_default());
        let rules = namespace.rules.set();
        let on = rules
            .rules()
            .iter()
            .filter(|live| !rules.off && live.rule.enabled && !live.is_used_up())
            .map(|live| live.rule.id);
        let kept = |text: &str| head(&namespace.redactor().text(text), 2000).to_owned();
        let is_old = |seen: &&Symptom| verdict == CaseVerdict::Fixed && case.known.contains(&seen.fingerprint);
        Ok(Attempted {
            id: self.id,
            number: case.attempts.len() + 1,
            repeated: false,
            reproduced: verdict == CaseVerdict::StillFailing || is_reproduced(case),
            remaining: named(seen.iter().filter(matters).filter(is_old)),
            idle_mocks: on.filter(|id| !trace.mocks.contains(id)).collect(),
            stop: stop.filter(|_| verdict != CaseVerdict::StillFailing),
            attempt: Attempt {
                verdict,
                why: kept(&why),
                from: case.state,
                to: case.state_after(verdict),
                base_url: self.base_url.as_deref().map(kept),
                patch: self.patch.as_deref().map(kept),
                idempotency_key: self.idempotency_key.clone(),
                evidence: Evidence { at: now(), revision, tabs, after, until, trace, screenshots },
            },
        })
    }

    fn repeat(&self, cx: &Context, case: &Case) -> Result<Option<Attempted>> {
        let has_key =
            |attempt: &Attempt| self.idempotency_key.is_some() && attempt.idempotency_key == self.idempotency_key;
        let Some(index) = case.attempts.iter().position(has_key) else { return Ok(None) };
        let (attempt, redactor) = (case.attempts[index].clone(), cx.namespace()?.redactor());
        if attempt.base_url.as_deref() != self.base_url.as_deref().map(|url| redactor.text(url)).as_deref() {
            return Err(Error::new(
                Code::Conflict,
                format!("attempt {} had that key, with another base_url", index + 1),
            )
            .hint("use a new key"));
        }
        let (remaining, idle_mocks, stop) = Default::default();
        Ok(Some(Attempted {
            id: self.id,
            number: index + 1,
            attempt,
            repeated: true,
            reproduced: is_reproduced(case),
            remaining,
            idle_mocks,
            stop,
        }))
    }
}

fn is_reproduced(case: &Case) -> bool {
    case.attempts.iter().any(|attempt| attempt.verdict == CaseVerdict::StillFailing)
}

impl Operation for CaseVerify {
    const SPEC: Spec = Spec::acts("case_verify", Group::Cases).example(r#"{"id":"k1"}"#);
    type Output = Attempted;

    async fn run(self, cx: &Context) -> Result<Attempted> {
        let cases = &cx.namespace()?.cases;
        let _turn = cases.turn(self.id).await;
        let mut case: Case = cases.get(self.id).await?;
        if let Some(repeated) = self.repeat(cx, &case)? {
            return Ok(repeated);
        }
        let attempted = cx.without_news(self.attempt(cx, &case)).await?;
        case.attempts.iter_mut().for_each(|earlier| earlier.evidence.delete_screenshots());
        case.attempts.push(attempted.attempt.clone());
        case.state = attempted.attempt.to;
        cases.replace(self.id, Some(&case)).await.map(|()| attempted)
    }
}

impl Output for Attempted {
    fn render(&self, out: &mut Text) {
        let Attempt { verdict, why, from, to, evidence, .. } = &self.attempt;
        say!(out, "{}{} {verdict}: {why}", if self.is_failure() { "! " } else { "" }, self.id);
        self.stop.iter().for_each(|stop| stop.render(out));
        let idle =
            Some(self.idle_mocks.len()).filter(|n| *n > 0).map(|n| format!("; {} on and unused", count(n, "rule")));
        if let Some(mocks) = evidence.trace.mocked().or((!self.is_failure()).then(|| "no mock answered".into())) {
            say!(out, "{mocks}{}", idle.unwrap_or_default());
        }
        self.remaining.iter().for_each(|other| say!(out, "still there, as before: {other}"));
        if !self.is_failure() && !self.reproduced {
            out.line("no attempt has shown the failure, so the steps are not proven to reach it");
        }
        let state = match to {
            CaseState::Fixed if !self.is_failure() => "; one more in a row makes it ready".to_owned(),
            to if to != from => format!("; the case is now {}", name_of(to)),
            _ => String::new(),
        };
        let revision = evidence.revision.as_ref().map(|revision| format!(" at {revision}")).unwrap_or_default();
        let repeated = if self.repeated { ", not run again" } else { "" };
        say!(out, "attempt {}{revision}{repeated}{}{state}", self.number, evidence.trace.stretch());
    }

    fn is_failure(&self) -> bool {
        self.attempt.verdict != CaseVerdict::Fixed
    }
}
