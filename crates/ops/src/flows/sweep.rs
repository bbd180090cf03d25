//! A fault sweep: a flow run once as it is, and then under each fault for each of its API calls.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Filter, Result, Unseen, UnseenKind, name_of};
use tapline_proof::Verdict;
use tapline_proof::flow::spread::{MOST_JOBS, Shard};
use tapline_proof::flow::{Options, Script, load};
use tapline_proof::step::Outcome;
use tapline_proof::sweep::{Cell, Ending, FaultKind, Sweep, Swept, SweptCall};

use super::render_stop;
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Run a flow under each fault for each of its API calls, and tabulate what the user would have met.
///
/// The first run is real. After it, unsafe methods are answered from its recording, so nothing is submitted twice.
/// It passes only if every run was handled. A long sweep goes on as a job.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FlowSweep {
    /// A flow file.
    path: PathBuf,
    /// Where paths are taken from; by default the setting, or else the flow's own.
    base_url: Option<String>,
    /// Values for `${NAME}`, beside the environment's.
    #[serde(default)]
    variables: BTreeMap<String, String>,
    /// Only the calls that this filter matches.
    #[serde(default)]
    request: Filter,
    /// Only these faults.
    #[serde(default)]
    faults: Vec<FaultKind>,
    /// Let unsafe methods reach the server in every run.
    #[serde(default)]
    live_writes: bool,
    /// If the app cannot be reached, run the flow on the pages that it carries.
    #[serde(default)]
    offline: bool,
    /// A shell command that puts the app's data back, run before each run. Only on the command line.
    reset: Option<String>,
    /// How many runs go at once; by default one for each `flow_endpoint`.
    jobs: Option<usize>,
    /// Only this part of the runs, such as `2/4`. Each shard makes the first, real run.
    shard: Option<Shard>,
}

impl Operation for FlowSweep {
    const SPEC: Spec = Spec::acts("flow_sweep", Group::Flows)
        .needed_for("error handling resilience chaos")
        .in_flows()
        .example(r#"{"path":"tapline/renew.yaml"}"#);
    type Output = Swept;

    fn check(&self, cx: &Context) -> Result<()> {
        cx.check_command("reset", self.reset.as_ref())?;
        check_range("jobs", self.jobs, 1, MOST_JOBS)
    }

    async fn run(self, cx: &Context) -> Result<Swept> {
        let Self { path, base_url, variables, request, faults, live_writes, offline, reset, jobs, shard } = self;
        let steps = cx.steps()?;
        let (flow, path) = load::one(&cx.client.files(), &path)?;
        let script =
            Script::new(&steps, flow, Some(&path), Options { base_url, variables, offline, reset, coverage: None })?;
        let mut swept = cx.without_news(Sweep { request, faults, live_writes, jobs, shard }.run(&script)).await?;
        if !swept.calls.is_empty() {
            let (masked, mut text) = (crate::pipeline::masked(cx, &swept)?, Text::new(&tapline_engine::Front::Cli));
            masked.render(&mut text);
            let mut table = serde_json::json!(masked);
            table["text"] = text.finish().into();
            let table = table.to_string();
            let kept = cx.namespace()?.artifacts.save("sweep", "json", table.as_bytes());
            swept.artifact = kept.ok().map(|artifact| artifact.name);
        }
        Ok(swept)
    }
}

impl Output for Swept {
    fn render(&self, out: &mut Text) {
        let name = quote(&self.name, 120);
        if let Some(stop) = &self.stop {
            say!(out, "! nothing was swept: with no fault, {name} ends at {}", stop.place());
            return render_stop(stop, out);
        }
        let runs = self.cells().count();
        match self.shard {
            Some(shard) if runs == 0 && self.unseen.is_empty() => {
                return say!(out, "nothing was swept: no run of {name} falls to shard {shard}");
            }
            _ if runs == 0 => return say!(out, "! nothing was swept in {name}: {}", Unseen::list(&self.unseen)),
            _ => {}
        }
        let bad = self.cells().filter(|cell| cell.outcome.is_bad()).count();
        let unjudged = match self.cells().filter(|cell| cell.outcome == Ending::Inconclusive).count() {
            0 => String::new(),
            number => format!(", and {number} could not be judged"),
        };
        let alarm = if self.verdict == Verdict::Passed { "" } else { "! " };
        let (calls, seconds, runs) = (count(self.calls.len(), "call"), self.took_ms / 1000, count(runs, "run"));
        say!(out, "{alarm}swept {calls} of {name} in {seconds} s: {bad} of {runs} went badly{unjudged}");
        for unseen in self.unseen.iter().filter(|unseen| unseen.kind != UnseenKind::Untested) {
            say!(out, "! the flow may make more calls: {unseen}");
        }
        if self.recorded_pages {
            out.line("the app could not be reached, so its recorded pages ran in its place");
        }
        if let Some(shard) = self.shard {
            say!(out, "this is shard {shard}");
        }
        if let Some(why) = &self.one_at_a_time {
            say!(out, "one at a time, since {why}");
        }
        for SweptCall { call, step, action, cells } in &self.calls {
            say!(out, "{}, at step {step}: {action}", inline(call, 200));
            for Cell { fault, outcome, evidence, reproduce } in cells {
                let alarm = if *outcome == Ending::Handled { ' ' } else { '!' };
                say!(out, "{alarm} {fault:<14}  {}: {evidence}", name_of(outcome).replace('_', " "));
                if let Some(call) = reproduce {
                    say!(out, "    {}", out.call(&call.tool, call.args.clone()));
                }
            }
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::new(self.verdict, &self.unseen)
    }
}
