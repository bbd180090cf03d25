//! Running flow files, each in a fresh context.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_formats::junit;
use tapline_model::text::{count, quote};
use tapline_model::{Code, Error, Result, Unseen, is_default, name_of};
use tapline_proof::Verdict;
use tapline_proof::flow::load::{self, Folder};
use tapline_proof::flow::spread::{MOST_JOBS, Shard, share};
use tapline_proof::flow::{FlowRun, Options, Script, Stop, verify};
use tapline_proof::step::Outcome;

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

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
    /// If the app cannot be reached, run a flow on the pages that it carries.
    #[serde(default)]
    offline: bool,
    /// A shell command that puts the app's data back, run before each flow. Only on the command line.
    reset: Option<String>,
    /// Write the results here as JUnit XML. It replaces only a JUnit file.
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

impl Operation for FlowVerify {
    const SPEC: Spec = Spec::acts("flow_verify", Group::Flows)
        .in_flows()
        .example(r#"{"path":"tapline/renew.yaml","base_url":"http://localhost:3000"}"#);
    type Output = Verified;

    fn check(&self, cx: &Context) -> Result<()> {
        if self.live && self.offline {
            return Err(Error::invalid("live ignores the pages that offline would run; give one of the two"));
        }
        if cx.in_flow && self.junit.is_some() {
            return Err(Error::invalid("junit may replace a file that outlasts the flow, so it cannot be in a step"));
        }
        cx.check_command("reset", self.reset.as_ref())?;
        check_range("jobs", self.jobs, 1, MOST_JOBS)
    }

    async fn run(self, cx: &Context) -> Result<Verified> {
        if let Some(path) = &self.junit {
            check_replaceable(cx, path, "a JUnit file", junit::is_report)?;
        }
        let steps = cx.steps()?;
        let Folder { flows, others } = load::all(&cx.client.files(), &self.path)?;
        let options = Options {
            base_url: self.base_url,
            variables: self.variables,
            offline: self.offline,
            reset: self.reset,
            coverage: None,
        };
        let mut scripts = Vec::new();
        for (mut flow, path) in share(self.shard, flows) {
            if self.live {
                flow.traffic.clear();
                flow.pages.clear();
            }
            scripts.push((Script::new(&steps, flow, Some(&path), options.clone())?, path));
        }
        let ran = cx.without_news(verify(&scripts, self.jobs)).await?;
        let mut junit = None;
        if let Some(path) = &self.junit {
            let cases = ran.flows.iter().map(|run| junit_case(cx, run)).collect::<Result<Vec<_>>>()?;
            junit = Some(cx.client.files().write_whole(path, junit::write(&cases).as_bytes(), junit::is_report)?);
        }
        // Only a shard can have no flow, and then the others have them all.
        let verdict = ran.flows.iter().map(|run| run.verdict).max().unwrap_or(Verdict::Passed);
        Ok(Verified {
            verdict,
            flows: ran.flows,
            skipped: others,
            junit,
            shard: self.shard,
            one_at_a_time: ran.one_at_a_time,
        })
    }
}

/// Before the flows run, so that their results are not lost to a wrong path.
pub(super) fn check_replaceable(
    cx: &Context,
    path: &Path,
    kind: &str,
    is_of_kind: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    let files = cx.client.files();
    files.check_write(path)?;
    let existing = files.readable(path).ok().and_then(|path| std::fs::read(path).ok());
    if existing.is_some_and(|bytes| !is_of_kind(&bytes)) {
        let error = Error::new(Code::Exists, format!("{} exists, and is not {kind}", path.display()));
        return Err(error.hint("give another path"));
    }
    Ok(())
}

pub(super) fn junit_outcome(verdict: Verdict) -> junit::Outcome {
    match verdict {
        Verdict::Passed => junit::Outcome::Passed,
        Verdict::Failed => junit::Outcome::Failure,
        Verdict::Inconclusive => junit::Outcome::Error,
    }
}

pub(super) fn junit_case(cx: &Context, run: &FlowRun) -> Result<junit::Case> {
    let masked = crate::pipeline::masked(cx, run)?;
    let mut out = Text::new(&cx.client.front);
    render_run(&masked, &mut out);
    let outcome = junit_outcome(run.verdict);
    let file = run.path.strip_prefix(&cx.client.project).unwrap_or(&run.path).display().to_string();
    Ok(junit::Case { name: masked.name, file, took_ms: run.took_ms, outcome, evidence: out.finish() })
}

pub(crate) fn render_stop(stop: &Stop, out: &mut Text) {
    stop.result.render(out);
    if let Some(before) = &stop.before {
        out.line("before it:");
        before.render(out);
    }
    if let Some(path) = &stop.screenshot {
        say!(out, "screenshot: {}", path.display());
    }
}

pub(super) fn render_run(run: &FlowRun, out: &mut Text) {
    let (verdict, name, stretch) = (run.verdict, quote(&run.name, 120), run.trace.stretch());
    match &run.stop {
        Some(stop) => {
            say!(out, "{verdict} {name} at {}{stretch}", stop.place());
            render_stop(stop, out);
        }
        None if verdict == Verdict::Passed => {
            say!(out, "passed {name}: {} in {} ms{stretch}", count(run.steps, "step"), run.took_ms);
        }
        None => say!(out, "{verdict} {name}{stretch}: {}", Unseen::list(&run.unseen)),
    }
    if let Some(update) = run.trace.update() {
        out.line(update);
    }
    if run.recorded_pages {
        out.line("  the app could not be reached, so its recorded pages ran in its place");
    }
    if run.could_run_offline {
        out.line("  to run its recorded pages in the app's place, give offline");
    }
    if let Some(mocks) = run.trace.mocked() {
        out.block(&mocks);
    }
    for mock in &run.unused_mocks {
        say!(out, "  no request met its mock {mock}");
    }
    for problem in &run.problems {
        say!(out, "  no step checks for {problem}");
    }
}

impl Output for Verified {
    fn render(&self, out: &mut Text) {
        let with = |verdict| self.flows.iter().filter(move |run| run.verdict == verdict);
        let order = [Verdict::Failed, Verdict::Inconclusive, Verdict::Passed];
        if let Some(shard) = self.shard {
            say!(out, "shard {shard} has {}", count(self.flows.len(), "flow"));
        }
        if let Some(why) = &self.one_at_a_time {
            say!(out, "one at a time, since {why}");
        }
        if self.flows.len() > 1 {
            let present = order.into_iter().filter(|verdict| with(*verdict).next().is_some());
            let tally: Vec<_> =
                present.map(|verdict| format!("{} {}", with(verdict).count(), name_of(&verdict))).collect();
            let alarm = if self.verdict == Verdict::Passed { "" } else { "! " };
            say!(out, "{alarm}{}: {}", count(self.flows.len(), "flow"), tally.join(", "));
        }
        for run in order.into_iter().flat_map(with) {
            render_run(run, out);
        }
        for path in &self.skipped {
            say!(out, "skipped {}: it has no steps", path.display());
        }
        if let Some(path) = &self.junit {
            say!(out, "wrote {}", path.display());
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.flows.iter().flat_map(|run| run.unseen.clone()).collect::<Vec<_>>())
    }
}
