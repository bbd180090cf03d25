//! Running flows, each in a fresh context.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Pool, Span};
use tapline_findings::{SymptomKind, symptoms};
use tapline_model::{Code, Result, Source, Unseen, UnseenKind, is_default};
use tapline_rules::Rule;

use super::judge::unanswered_write;
use super::spread::at_once;
use super::{Evidence, Script, Stop, Trace};
use crate::Verdict;

const MOST_PROBLEMS: usize = 3;
/// How long a write that the last step left open gets for its response.
const LAST_WRITE_WITHIN: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Verified {
    pub flows: Vec<FlowRun>,
    /// Why they ran one at a time in spite of `jobs`.
    pub one_at_a_time: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct FlowRun {
    pub name: String,
    pub path: PathBuf,
    pub verdict: Verdict,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Vec<Unseen>,
    pub steps: usize,
    pub took_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    #[serde(flatten)]
    pub trace: Trace,
    /// The app could not be reached, so its pages came from the recording too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recorded_pages: bool,
    /// The app could not be reached, and with `offline` its recorded pages would have run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub could_run_offline: bool,
    /// What went wrong in a run that passed, since no step expected otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problems: Vec<String>,
    /// The rules of its steps that no request met.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unused_mocks: Vec<String>,
    /// It ran beside others and saw a service worker's events, which may be another run's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared_events: bool,
}

/// Each script comes with its file.
pub async fn verify(scripts: &[(Script<'_>, PathBuf)], jobs: Option<usize>) -> Result<Verified> {
    let Some((first, _)) = scripts.first() else { return Ok(Verified::default()) };
    let pool = first.pool(jobs, scripts.len()).await?;
    let total = scripts.iter().map(|(script, _)| script.steps.len() as u64).sum();
    let done = &AtomicU64::new(0);
    let runs = scripts.iter().map(|(script, path)| {
        let report = move |step: usize| {
            let message = format!("{}, step {}", script.flow.name, step + 1);
            script.operations.report(done.fetch_add(1, Relaxed).min(total), total, message);
        };
        verify_one(script, path, &pool, report).boxed()
    });
    let flows = at_once(pool.jobs, runs.collect()).await;
    let one_at_a_time = pool.held_back.map(str::to_owned);
    pool.close().await;
    Ok(Verified { flows: flows?, one_at_a_time })
}

async fn verify_one(script: &Script<'_>, path: &Path, pool: &Pool, report: impl Fn(usize)) -> Result<FlowRun> {
    let began = Instant::now();
    let mut judged = run_once(script, &[], pool, &report).await?;
    if judged.stop.as_ref().is_some_and(|stop| script.falls_back(stop)) {
        judged = FlowRun { recorded_pages: true, ..run_once(script, &script.flow.pages, pool, &report).await? };
    }
    Ok(FlowRun {
        name: script.flow.name.clone(),
        path: path.to_owned(),
        steps: script.steps.len(),
        took_ms: began.elapsed().as_millis() as u64,
        could_run_offline: !judged.recorded_pages
            && judged.stop.as_ref().is_some_and(|stop| script.has_pages_for(stop)),
        ..judged
    })
}

async fn run_once(script: &Script<'_>, pages: &[Rule], pool: &Pool, report: impl Fn(usize)) -> Result<FlowRun> {
    let mut run = match script.start(pages.to_vec(), Some(pool)).await {
        Err(error) if error.code == Code::Inconclusive => {
            let unseen = vec![Unseen::new(UnseenKind::Untested, error.message)];
            return Ok(FlowRun { verdict: Verdict::of(false, &unseen), unseen, ..FlowRun::default() });
        }
        run => run?,
    };
    let mut stop = run.until(script.steps.len(), report).await;
    if let Some(stop) = stop.as_mut().filter(|stop| stop.verdict == Verdict::Failed) {
        stop.screenshot = run.screenshot().await;
    }
    let namespace = script.operations.namespace();
    let (mut log, ended) = (run.trial.run_log().await?, Instant::now());
    while stop.is_none() && unanswered_write(&log.events).is_some() && ended.elapsed() < LAST_WRITE_WITHIN {
        tokio::time::sleep(POLL).await;
        log = run.trial.run_log().await?;
    }
    let span = Span { after: run.trial.began(), until: None, tabs: Some(run.trial.tabs()) };
    let gaps = namespace.timeline.unseen(&span, &[]).await?;
    let mut mocks = run.trial.rules();
    run.trial.end().await;

    mocks.truncate(mocks.len() - script.flow.traffic.len() - pages.len());
    let (mut unused_mocks, mut unmet_backend_mocks) = (Vec::new(), Vec::new());
    for mock in mocks.iter().rev().filter(|mock| stop.is_none() && mock.hits() == 0) {
        let sources = &mock.rule.when.source.0;
        let summary = mock.rule.summary(namespace.redactor());
        // With recorded traffic, the backend was not asked to do anything.
        if !sources.is_empty() && !sources.contains(&Source::Tab) && script.flow.traffic.is_empty() {
            unmet_backend_mocks.push(summary);
        } else {
            unused_mocks.push(summary);
        }
    }
    let evidence = Evidence {
        stop: stop.as_ref().map(|stop| &stop.result.outcome),
        events: &log.events,
        gaps: &gaps,
        unmet_backend_mocks: &unmet_backend_mocks,
        overlapped: pool.jobs > 1,
    };
    let (verdict, unseen) = evidence.judge();
    let seen = if stop.is_none() { symptoms(&log.events, &log.findings) } else { Vec::new() };
    let problems = seen.iter().filter(|seen| seen.kind != SymptomKind::Retried).take(MOST_PROBLEMS);
    Ok(FlowRun {
        verdict,
        shared_events: unseen.iter().any(|unseen| unseen.kind == UnseenKind::Shared),
        unseen,
        trace: Trace::of(&log.events),
        problems: problems.map(|seen| format!("{} {}", seen.id, seen.text)).collect(),
        unused_mocks,
        stop,
        ..FlowRun::default()
    })
}
