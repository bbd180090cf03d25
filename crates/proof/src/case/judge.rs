//! What one replay says of a case.

use std::collections::BTreeSet;

use tapline_engine::RunLog;
use tapline_findings::{FindingKind, Symptom, SymptomKind, endpoint, symptoms, undecided};
use tapline_model::text::quote;
use tapline_model::{Event, Exchange, RuleId, Source, Unseen, UnseenKind};

use super::{Case, CaseVerdict};
use crate::Verdict;
use crate::flow::{Stop, app_down};

const MOST_NAMED: usize = 3;

pub struct Replayed<'a> {
    pub log: &'a RunLog,
    pub stop: Option<&'a Stop>,
    /// The step at which the failure was, counted from 1.
    pub failing_step: usize,
    /// Why no earlier replay shows that one like this would meet the failure.
    pub unproven: Option<Unseen>,
}

#[derive(Debug)]
pub struct Judgement {
    pub verdict: CaseVerdict,
    pub why: String,
    pub unseen: Vec<Unseen>,
    /// For a fix: what else is wrong, and was when the case was opened.
    pub remaining: Vec<String>,
}

impl Judgement {
    fn new(verdict: CaseVerdict, why: String) -> Self {
        Self { verdict, why, unseen: Vec::new(), remaining: Vec::new() }
    }

    pub(super) fn inconclusive(why: String, unseen: Vec<Unseen>) -> Self {
        Self { unseen, ..Self::new(CaseVerdict::Inconclusive, why) }
    }
}

impl Case {
    pub fn judge(&self, Replayed { log, stop, failing_step, unproven }: Replayed) -> Judgement {
        if let Some(stale) = Unseen::stale_code(&log.events) {
            return Judgement::inconclusive(stale.text.clone(), vec![stale]);
        }
        let seen = symptoms(&log.events, &log.findings);
        if let Some(again) = self.recurrence(&seen) {
            return Judgement::new(CaseVerdict::StillFailing, format!("{} {}", again.id, again.text));
        }
        if let Some(stop) = stop {
            let place = stop.place();
            if stop.verdict == Verdict::Inconclusive {
                return Judgement::inconclusive(
                    format!("{place} could not be judged"),
                    stop.result.outcome.unseen.clone(),
                );
            }
            if stop.step < failing_step {
                let why = format!("{place} failed, before where the failure was");
                return Judgement::inconclusive(why.clone(), vec![Unseen::new(UnseenKind::Untested, why)]);
            }
            if self.failure.kind == SymptomKind::Expectation && stop.step > self.steps.len() {
                return Judgement::new(CaseVerdict::StillFailing, "the expectation does not hold".into());
            }
        }
        let mut unseen = self.unseen_in(log);
        unseen.extend(unproven);
        if !unseen.is_empty() {
            return Judgement::inconclusive(format!("the failure was not seen, but {}", Unseen::list(&unseen)), unseen);
        }

        let (old, new): (Vec<_>, Vec<_>) =
            seen.iter().filter(|seen| matters(seen)).partition(|seen| self.known.contains(&seen.fingerprint));
        if !new.is_empty() {
            let why = format!("the failure has gone, but this is new: {}", named(&new).join("; "));
            return Judgement::new(CaseVerdict::Changed, why);
        }
        if let Some(stop) = stop {
            return Judgement::new(CaseVerdict::Changed, format!("the failure has gone, but {} failed", stop.place()));
        }
        if let Some(call) = undecided(&log.events, &self.failure) {
            let why = format!("{} has had no response, and may yet fail", call.id);
            return Judgement::inconclusive(why.clone(), vec![Unseen::new(UnseenKind::Response, why)]);
        }
        let why = "the failure has gone, the expectation holds, and nothing new is wrong";
        Judgement { remaining: named(&old), ..Judgement::new(CaseVerdict::Fixed, why.into()) }
    }

    pub(super) fn recurrence<'a>(&self, seen: &'a [Symptom]) -> Option<&'a Symptom> {
        let counts = |seen: &Symptom| seen.kind != SymptomKind::Retried || self.failure.kind == SymptomKind::Retried;
        seen.iter().find(|seen| seen.fingerprint == self.failure.fingerprint && counts(seen))
    }

    /// Why the failure may be there, though the run does not show it.
    fn unseen_in(&self, log: &RunLog) -> Vec<Unseen> {
        let calls = || log.events.iter().filter_map(Event::exchange);
        let mut unseen = log.unseen.clone();
        unseen.extend(app_down(&log.events));
        if self.failure.kind == SymptomKind::Upstream && calls().all(|call| call.source == Source::Tab) {
            let text = "it was in a backend's call, and no proxy saw one in this run";
            unseen.push(Unseen::new(UnseenKind::Backend, text));
        }
        let is_seen =
            log.backends.iter().any(|running| self.backend.as_ref().is_none_or(|own| running.stands_for(own)));
        if self.failure.is_in_backend() && !is_seen {
            let name = self.backend.as_ref().map_or("a backend".into(), |own| quote(&own.command, 80));
            unseen.push(Unseen::new(
                UnseenKind::Backend,
                format!("it was inside {name}, which is not running under exec as it was"),
            ));
        }
        let mut mocked = calls().filter_map(|call| Some((namespace_mock(call)?, endpoint(call))));
        if let Some((rule, endpoint)) = mocked.find(|(_, endpoint)| self.unmocked.contains(endpoint)) {
            let text = format!("{rule} now mocks {endpoint}, which it did not while the case failed");
            unseen.push(Unseen::new(UnseenKind::Mocked, text));
        }
        unseen
    }
}

fn namespace_mock(call: &Exchange) -> Option<RuleId> {
    call.rule.or(call.delayed_by).filter(|rule| *rule != RuleId::OF_FLOW)
}

pub(super) fn unmocked(events: &[Event]) -> BTreeSet<String> {
    let (mocked, others): (Vec<_>, Vec<_>) =
        events.iter().filter_map(Event::exchange).partition(|call| namespace_mock(call).is_some());
    let mocked: BTreeSet<_> = mocked.into_iter().map(endpoint).collect();
    let is_passive = |call: &Exchange| call.resource.is_asset() && call.resource != tapline_model::Resource::Script;
    let others = others.into_iter().filter(|call| call.is_failed() || !is_passive(call));
    others.map(endpoint).filter(|endpoint| !mocked.contains(endpoint)).collect()
}

/// A drift in a response's shape may be the fix itself, and a request that worked on its second try did no harm.
fn matters(symptom: &Symptom) -> bool {
    symptom.kind != SymptomKind::Retried && symptom.finding != Some(FindingKind::ShapeChanged)
}

fn named(symptoms: &[&Symptom]) -> Vec<String> {
    symptoms.iter().take(MOST_NAMED).map(|seen| format!("{} {}", seen.id, seen.text)).collect()
}
