//! Running flow files, each in a fresh context.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Pool;
use tapline_findings::{SymptomKind, symptoms};
use tapline_formats::junit;
use tapline_model::text::{count, quote};
use tapline_model::{Result, is_default, name_of};

use super::load::{Folder, load_all};
use super::spread::{Shard, at_once, check_jobs, share};
use super::{Script, Stop, Trace};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::verdict::Verdict;
use crate::{Group, Spec};

const MOST_PROBLEMS: usize = 3;

/// Run a flow file, or a folder of them, each in a fresh browser context: passed, failed or inconclusive.
///
/// Every flow is checked before the first runs.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FlowVerify {
    /// A flow file, or a folder.
    path: PathBuf,
    /// Where paths are taken from; by default the setting, or else the flow's own.
    base_url: Option<String>,
    /// Values for `${NAME}`, beside the environment's.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// Ignore the traffic that a flow carries.
    #[serde(default)]
    live: bool,
    /// Write the results here as JUnit XML, replacing the file.
    junit: Option<PathBuf>,
    /// How many flows run at once; by default one for each `flow_endpoint`.
    jobs: Option<usize>,
    /// Only this part of the flows, such as `2/4`.
    shard: Option<Shard>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Verified {
    /// Failed if any flow failed, else inconclusive if any was.
    verdict: Verdict,
    flows: Vec<FlowRun>,
    /// Documents in the folder that have no steps.
    #[serde(default, skip_serializing_if = "is_default")]
    skipped: Vec<PathBuf>,
    #[serde(default, skip_serializing_if = "is_default")]
    junit: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shard: Option<Shard>,
    /// Why they ran one at a time in spite of `jobs`.
    #[serde(default, skip_serializing_if = "is_default")]
    one_at_a_time: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct FlowRun {
    name: String,
    path: PathBuf,
    verdict: Verdict,
    steps: usize,
    took_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop: Option<Stop>,
    #[serde(flatten)]
    trace: Trace,
    /// The app could not be reached, so its pages came from the recording too.
    #[serde(default, skip_serializing_if = "is_default")]
    recorded_pages: bool,
    /// What went wrong in a run that passed, since no step expected otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    problems: Vec<String>,
    /// The rules of its steps that no request met, so that whatever they stand for may have been called.
    #[serde(default, skip_serializing_if = "is_default")]
    unused_mocks: Vec<String>,
    /// It ran beside others and saw a service worker's events, which may be another run's.
    #[serde(default, skip_serializing_if = "is_default")]
    shared_events: bool,
}

async fn play(script: &Script, path: PathBuf, pool: &Pool, report: impl Fn(usize)) -> Result<FlowRun> {
    let (began, steps) = (Instant::now(), script.flow.steps.len());
    let mut play = script.start(Vec::new(), Some(pool)).await?;
    let mut stop = play.until(steps, &report).await;
    let recorded_pages = !script.flow.pages.is_empty() && stop.as_ref().is_some_and(Stop::is_unreachable);
    if recorded_pages {
        play = script.start(script.flow.pages.clone(), Some(pool)).await?;
        stop = play.until(steps, &report).await;
    }
    if let Some(stop) = stop.as_mut().filter(|stop| stop.verdict == Verdict::Failed) {
        stop.screenshot = play.screenshot().await;
    }
    let course = play.trial.run_log().await?;
    let (mut mocks, redactor) = (play.trial.rules(), play.cx.namespace()?.redactor());
    mocks.truncate(mocks.len() - script.flow.traffic.len() - if recorded_pages { script.flow.pages.len() } else { 0 });
    let unused = mocks.iter().rev().filter(|mock| stop.is_none() && mock.hits() == 0);
    let unused_mocks = unused.map(|mock| mock.rule.summary(redactor)).collect();
    play.trial.end().await;
    let problems = symptoms(&course.events, &course.findings)
        .into_iter()
        .filter(|seen| stop.is_none() && seen.kind != SymptomKind::Retried);
    Ok(FlowRun {
        name: script.flow.name.clone(),
        path,
        verdict: stop.as_ref().map_or(Verdict::Passed, |stop| stop.verdict),
        steps,
        took_ms: began.elapsed().as_millis() as u64,
        trace: Trace::of(&course),
        recorded_pages,
        unused_mocks,
        shared_events: pool.jobs > 1
            && course.events.iter().any(|event| event.tab.is_none() && event.entry.id().is_some()),
        problems: problems.take(MOST_PROBLEMS).map(|seen| format!("{} {}", seen.id, seen.text)).collect(),
        stop,
    })
}

impl Operation for FlowVerify {
    const SPEC: Spec = Spec::acts("flow_verify", Group::Flows)
        .example(r#"{"path":"tapline/renew.yaml","base_url":"http://localhost:3000"}"#);
    type Output = Verified;

    fn check(&self, _: &Context) -> Result<()> {
        check_jobs(self.jobs)
    }

    async fn run(self, cx: &Context) -> Result<Verified> {
        self.junit.iter().try_for_each(|path| cx.client.files().check_write(path))?;
        let Folder { flows, others } = load_all(cx, &self.path)?;
        let mut scripts = Vec::new();
        for (mut flow, path) in share(self.shard, flows) {
            if self.live {
                (flow.traffic, flow.pages) = Default::default();
            }
            scripts.push((Script::new(cx, flow, Some(&path), self.base_url.as_deref(), self.variables.clone())?, path));
        }
        let total = scripts.iter().map(|(script, _)| script.flow.steps.len() as u64).sum();
        let (pool, done) =
            (Pool::open(cx.namespace()?, &cx.client, self.jobs, scripts.len()).await?, &AtomicU64::new(0));
        let runs = scripts.iter().map(|(script, path)| {
            let name = &script.flow.name;
            let report = move |step| {
                cx.report(done.fetch_add(1, Relaxed).min(total), total, format!("{name}, step {}", step + 1))
            };
            play(script, path.clone(), &pool, report).boxed()
        });
        let flows = cx.without_news(at_once(pool.jobs, runs.collect())).await;
        let one_at_a_time = pool.held_back.map(str::to_owned);
        pool.close().await;
        let flows = flows?;
        let worst = flows.iter().map(|run| run.verdict).max();
        let mut junit = None;
        if let Some(path) = &self.junit {
            let cases = flows.iter().map(|run| run.junit(cx)).collect::<Result<Vec<_>>>()?;
            junit = Some(cx.client.files().write_whole(path, junit::write(&cases).as_bytes(), |_| true)?);
        }
        let verdict = worst.unwrap_or(Verdict::Passed);
        Ok(Verified { verdict, flows, skipped: others, junit, shard: self.shard, one_at_a_time })
    }
}

impl FlowRun {
    fn render(&self, out: &mut Text) {
        let (name, stretch) = (quote(&self.name, 120), self.trace.stretch());
        match &self.stop {
            None => say!(out, "passed {name}: {} in {} ms{stretch}", count(self.steps, "step"), self.took_ms),
            Some(stop) => {
                say!(out, "! {} {name} at {}{stretch}", name_of(&self.verdict), stop.place());
                stop.render(out);
            }
        }
        self.recorded_pages.then(|| out.line("  the app could not be reached, so its recorded pages ran in its place"));
        if self.shared_events {
            out.line("  a service worker's events and mocks are shared by the runs: to be sure, run it with jobs 1");
        }
        self.trace.mocked().iter().for_each(|mocks| out.block(mocks));
        self.unused_mocks.iter().for_each(|mock| say!(out, "  no request met its mock {mock}"));
        self.problems.iter().for_each(|problem| say!(out, "  no step minded {problem}"));
    }

    fn junit(&self, cx: &Context) -> Result<junit::Case> {
        let (masked, mut out): (Self, _) = (crate::pipeline::masked(cx, self)?, Text::new(&cx.client.front));
        masked.render(&mut out);
        let outcome = match self.verdict {
            Verdict::Passed => junit::Outcome::Passed,
            Verdict::Failed => junit::Outcome::Failure,
            Verdict::Inconclusive => junit::Outcome::Error,
        };
        let file = self.path.strip_prefix(&cx.client.project).unwrap_or(&self.path).display().to_string();
        Ok(junit::Case { name: masked.name, file, took_ms: self.took_ms, outcome, evidence: out.finish() })
    }
}

impl Output for Verified {
    fn render(&self, out: &mut Text) {
        let with = |verdict| self.flows.iter().filter(move |run| run.verdict == verdict);
        let order = [Verdict::Failed, Verdict::Inconclusive, Verdict::Passed];
        self.shard.iter().for_each(|shard| say!(out, "shard {shard} has {}", count(self.flows.len(), "flow")));
        self.one_at_a_time.iter().for_each(|why| say!(out, "one at a time, since {why}"));
        if self.flows.len() > 1 {
            let tally =
                order.map(|verdict| (with(verdict).count(), name_of(&verdict))).into_iter().filter(|(n, _)| *n > 0);
            let tally: Vec<_> = tally.map(|(n, verdict)| format!("{n} {verdict}")).collect();
            say!(
                out,
                "{}{}: {}",
                if self.is_failure() { "! " } else { "" },
                count(self.flows.len(), "flow"),
                tally.join(", ")
            );
        }
        order.into_iter().flat_map(with).for_each(|run| run.render(out));
        self.skipped.iter().for_each(|path| say!(out, "skipped {}: it has no steps", path.display()));
        self.junit.iter().for_each(|path| say!(out, "wrote {}", path.display()));
    }

    fn is_failure(&self) -> bool {
        self.verdict != Verdict::Passed
    }
}
