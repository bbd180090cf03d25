//! Replaying a case, and keeping the attempt.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Query, RunLog, now};
use tapline_findings::{endpoint, is_command, symptoms, undecided};
use tapline_model::text::head;
use tapline_model::{
    Address, CaseId, Code, Error, Event, Result, RuleId, Source, Unseen, UnseenKind, address_bar, is_default,
};

use super::{Attempt, Case, CaseVerdict, Evidence, Judgement, Replayed, Start, judge};
use crate::Operations;
use crate::flow::{Options, Run, Script, Stop, Trace};
use crate::record::{Purpose, Recording, actions_in};

const MOST_SCREENSHOTS: usize = 12;
/// How long a request that could change the verdict gets for its response.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Verification {
    pub options: Options,
    pub idempotency_key: Option<String>,
    pub patch: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Attempted {
    pub id: CaseId,
    /// Counted from 1.
    pub number: usize,
    #[serde(flatten)]
    pub attempt: Attempt,
    /// It is an earlier call's result, by its key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeated: bool,
    /// Some attempt has shown the failure, so the steps are known to reach it.
    pub reproduced: bool,
    /// The writes that reached a server.
    #[serde(default, skip_serializing_if = "is_default")]
    pub submitted: Vec<String>,
    /// What else is wrong, and was when the case was opened.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remaining: Vec<String>,
    /// The namespace's rules that were on, and answered nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle_mocks: Vec<RuleId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
}

/// What a replay left to judge.
#[derive(Default)]
struct Played {
    log: RunLog,
    stop: Option<Stop>,
    screenshots: Vec<(String, PathBuf)>,
}

impl Verification {
    pub async fn run(self, operations: &dyn Operations, id: CaseId) -> Result<Attempted> {
        let cases = &operations.namespace().cases;
        let _turn = cases.turn(id).await;
        let mut case: Case = cases.get(id).await?;
        if let Some(index) = self.earlier_attempt(operations, &case)? {
            return Ok(Attempted { repeated: true, ..Attempted::of(id, &case, index) });
        }
        let script = self.script(operations, &case).await.map_err(|error| error.within(id))?;
        let is_home = self.host(&case) == host_of(case.base_url.as_deref());
        let mut starts = if is_home { case.starts(operations.namespace())? } else { Vec::new() };
        if let Some((from, to)) = case.base_url.as_ref().zip(script.base_url.as_ref()) {
            starts.iter_mut().for_each(|start| start.move_origin(from, to));
        }

        let mut run = script.start(Vec::new(), None).await?;
        let Played { log, stop, screenshots } = play(&script, &mut run, &case, &starts, id).await?;
        let namespace = operations.namespace();
        let (tabs, after, until) = (run.trial.tabs(), run.trial.began(), namespace.timeline.head());
        run.trial.end().await;

        let failing_step = (0..case.steps.len()).rfind(|index| script.is_action(*index)).unwrap_or_default() + 1;
        let replayed = Replayed { log: &log, stop: stop.as_ref(), failing_step, unproven: self.unproven(&case) };
        let Judgement { verdict, why, unseen, remaining } = case.judge(replayed);
        let trace = Trace::of(&log.events);
        let rules = namespace.rules.set();
        let on = rules.rules().iter().filter(|live| !rules.off && live.rule.enabled && !live.is_used_up());
        let idle_mocks = on.map(|live| live.rule.id).filter(|id| !trace.mocks.contains(id)).collect();

        let kept = |text: &str| head(&namespace.redactor().text(text), 2000).to_owned();
        let attempt = Attempt {
            verdict,
            why: kept(&why),
            unseen: unseen.into_iter().map(|it| Unseen::new(it.kind, kept(&it.text))).collect(),
            from: case.state,
            to: case.state_after(verdict),
            base_url: self.options.base_url.as_deref().map(kept),
            patch: self.patch.as_deref().map(kept),
            idempotency_key: self.idempotency_key,
            evidence: Evidence {
                at: now(),
                revision: operations.client().revision().await,
                tabs,
                after,
                until,
                trace,
                screenshots,
            },
        };
        if verdict == CaseVerdict::StillFailing {
            case.unmocked = judge::unmocked(&log.events);
        }
        for earlier in &mut case.attempts {
            earlier.evidence.delete_screenshots();
        }
        case.state = attempt.to;
        case.attempts.push(attempt);
        cases.replace(id, Some(&case)).await?;

        let is_unmet = case.failure.kind == tapline_findings::SymptomKind::Expectation;
        Ok(Attempted {
            submitted: submitted(&log.events),
            remaining,
            idle_mocks,
            stop: stop.filter(|_| verdict != CaseVerdict::StillFailing || is_unmet),
            ..Attempted::of(id, &case, case.attempts.len() - 1)
        })
    }

    fn host(&self, case: &Case) -> Option<String> {
        host_of(self.options.base_url.as_deref().or(case.base_url.as_deref()))
    }

    /// Cookies and storage go only to the host that they came from, so on another the failure must show without them.
    fn unproven(&self, case: &Case) -> Option<Unseen> {
        let (host, home) = (self.host(case), host_of(case.base_url.as_deref()));
        let mut reproductions = case.attempts.iter().filter(|attempt| attempt.verdict == CaseVerdict::StillFailing);
        let lacks_its_state = case.starts_from.is_some() && host != home;
        let text = if !case.is_reproduced() {
            "no replay has shown it yet, so the steps are not known to reach it"
        } else if lacks_its_state
            && !reproductions.any(|it| host_of(it.base_url.as_deref()).is_some_and(|at| Some(at) != home))
        {
            "the case's cookies and storage are for another host, and no replay has shown it without them"
        } else {
            return None;
        };
        Some(Unseen::new(UnseenKind::Reproduction, text))
    }

    /// A password goes again only to the host that it was typed for.
    async fn script<'a>(&self, operations: &'a dyn Operations, case: &Case) -> Result<Script<'a>> {
        let flow = case.flow();
        let mut variables = BTreeMap::new();
        if !flow.variables().is_empty() && self.host(case) == host_of(case.base_url.as_deref()) {
            variables = typed_secrets(operations, case).await?;
            variables.retain(|name, _| operations.client().variable(name).is_err());
        }
        variables.extend(self.options.variables.clone());
        let base_url = self.options.base_url.clone().or(case.base_url.clone());
        Script::new(operations, flow, None, Options { base_url, variables, ..self.options.clone() })
    }

    /// The index of the attempt that had the same key.
    fn earlier_attempt(&self, operations: &dyn Operations, case: &Case) -> Result<Option<usize>> {
        let has_key = |attempt: &Attempt| attempt.idempotency_key == self.idempotency_key;
        let Some(index) = case.attempts.iter().position(has_key).filter(|_| self.idempotency_key.is_some()) else {
            return Ok(None);
        };
        let base_url = self.options.base_url.as_deref().map(|url| operations.namespace().redactor().text(url));
        if case.attempts[index].base_url.as_deref() != base_url.as_deref() {
            let error =
                Error::new(Code::Conflict, format!("attempt {} had that key, with another base_url", index + 1));
            return Err(error.hint("use a new key"));
        }
        Ok(Some(index))
    }
}

impl Attempted {
    fn of(id: CaseId, case: &Case, index: usize) -> Self {
        Self {
            id,
            number: index + 1,
            attempt: case.attempts[index].clone(),
            repeated: false,
            reproduced: case.is_reproduced(),
            submitted: Vec::new(),
            remaining: Vec::new(),
            idle_mocks: Vec::new(),
            stop: None,
        }
    }
}

async fn play(script: &Script<'_>, run: &mut Run<'_>, case: &Case, starts: &[Start], id: CaseId) -> Result<Played> {
    let total = script.steps.len();
    let report = |step: usize| script.operations.report(step as u64, total as u64, format!("{id}, step {}", step + 1));
    let actions = (0..case.steps.len()).filter(|index| script.is_action(*index));
    let pictured: Vec<_> = actions.rev().take(MOST_SCREENSHOTS).collect();
    let mut played = Played::default();
    while played.stop.is_none() && run.done < case.steps.len() {
        let index = run.done;
        report(index);
        played.stop = match starts.iter().find(|start| start.step == index) {
            Some(start) => run.step_from(&start.state).await?,
            None => run.step(None).await,
        };
        if pictured.contains(&index) {
            let caption = format!("After step {}: {}", index + 1, script.flow.steps[index].in_words());
            played.screenshots.extend(run.screenshot().await.map(|path| (caption, path)));
        }
    }
    played.log = run.trial.run_log().await?;
    // An expectation that cannot change the verdict is not waited for.
    if played.stop.is_some() || case.recurrence(&symptoms(&played.log.events, &played.log.findings)).is_some() {
        return Ok(played);
    }
    played.stop = run.until(total, report).await;
    let began = Instant::now();
    loop {
        played.log = run.trial.run_log().await?;
        let is_decided = played.stop.is_some() || undecided(&played.log.events, &case.failure).is_none();
        if is_decided || began.elapsed() > RESPONSE_TIMEOUT {
            return Ok(played);
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The values of its variables, while the timeline has all of its actions.
async fn typed_secrets(operations: &dyn Operations, case: &Case) -> Result<BTreeMap<String, String>> {
    let Evidence { tabs, after, until, .. } = &case.opened;
    let query = Query { after: *after, until: Some(*until), ..Query::default() };
    let mut actions = actions_in(operations.namespace(), tabs, query).await?;
    actions.retain(|event| event.action().is_some_and(|record| case.actions.contains(&record.id)));
    if actions.is_empty() || actions.len() != case.actions.len() {
        return Ok(BTreeMap::new());
    }
    Ok(Recording::of(operations, tabs, &actions, Purpose::Case { settle_ms: None }).await?.secrets.values)
}

fn host_of(url: Option<&str>) -> Option<String> {
    let url = address_bar::resolve(url?, None).ok()?;
    Some(Address::of(url.as_str()).host.to_owned())
}

fn submitted(events: &[Event]) -> Vec<String> {
    let mut writes = Vec::new();
    for call in events.iter().filter_map(Event::exchange) {
        if call.source == Source::Tab && call.rule.is_none() && is_command(call) && !writes.contains(&endpoint(call)) {
            writes.push(endpoint(call));
        }
    }
    writes
}
