//! A fault sweep: a flow run once as it is, and then under each fault for each of its API calls.

mod calls;
mod faults;
mod runs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Author;
use tapline_findings::Ending;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Error, Filter, Result, name_of, split_origin};

use self::faults::Trouble;
use self::runs::Healthy;
use crate::context::Context;
use crate::flows::{Script, Stop, load};
use crate::operation::{Operation, Output};
use crate::rules::Mock;
use crate::text::Text;
use crate::{Group, Spec};

const MOST_CALLS: usize = 100;

/// Run a flow under each fault for each of its API calls, and tabulate what the user would have met.
///
/// The first run is real. After it, unsafe methods are answered from its recording, so nothing is submitted twice.
/// A long sweep goes on as a job.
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
    faults: Vec<Trouble>,
    /// Let unsafe methods reach the server in every run.
    #[serde(default)]
    live_writes: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Swept {
    name: String,
    took_ms: u64,
    calls: Vec<SweptCall>,
    /// Where the run with no fault ended, if it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop: Option<Stop>,
    /// The artifact that keeps this table for the dashboard. Absent if nothing was swept, or it could not be written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    artifact: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct SweptCall {
    call: String,
    /// The step that makes it, counted from 1, and that step in words.
    step: usize,
    action: String,
    /// A fault that makes no sense for the call has none.
    cells: Vec<Cell>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Cell {
    fault: Trouble,
    outcome: Ending,
    evidence: String,
    /// For a bad outcome: the call that adds the rule, to be made before the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reproduce: Option<tapline_model::Call>,
}

impl FlowSweep {
    async fn sweep(&self, cx: &Context, script: &Script) -> Result<(Vec<SweptCall>, Option<Stop>)> {
        cx.report(0, 1, "the run with no fault".into());
        let (mut pages, mut first) = (Vec::new(), Healthy::run(script, Vec::new()).await?);
        if !script.flow.pages.is_empty() && first.as_ref().is_err_and(|stop| stop.is_unreachable()) {
            pages = script.flow.pages.clone();
            first = Healthy::run(script, pages.clone()).await?;
        }
        let healthy = match first {
            Ok(healthy) => healthy,
            Err(stop) => return Ok((Vec::new(), Some(*stop))),
        };
        let home = split_origin(
            script.base_url.as_deref().or(healthy.requests.first().map(|(_, page)| &*page.url)).unwrap_or_default(),
        )
        .0;
        let mut calls = calls::calls(&healthy.requests, home, |step| script.next_action(step));
        calls.retain(|call| {
            healthy.events.iter().any(|event| event.exchange() == Some(&call.first) && self.request.matches(event))
        });
        if calls.len() > MOST_CALLS {
            let error = Error::new(
                Code::TooLarge,
                format!("the flow makes {} calls, and a sweep takes {MOST_CALLS}", calls.len()),
            );
            return Err(error.hint("narrow them with request"));
        }
        let guards = if self.live_writes { Vec::new() } else { calls::guards(&healthy.requests, home) };
        let (standing, author) = ([guards, pages].concat(), Author::of(&cx.client));
        let chosen = || Trouble::ALL.into_iter().filter(|fault| self.faults.is_empty() || self.faults.contains(fault));
        let plan: Vec<Vec<_>> =
            calls.iter().map(|call| chosen().filter_map(|fault| Some((fault, fault.rule(call)?))).collect()).collect();
        plan.iter().flatten().try_for_each(|(_, rule)| author.check_place(rule))?;

        let (total, mut done, mut swept) = (plan.iter().flatten().count() as u64 + 1, 0, Vec::new());
        for (call, faults) in calls.iter().zip(plan) {
            let mut cells = Vec::new();
            for (fault, rule) in faults {
                done += 1;
                cx.report(done, total, format!("{}: {fault}", call.label()));
                let contained = faults::contained(rule.clone(), call, self.live_writes);
                let (outcome, evidence) = healthy.under(script, standing.clone(), call, fault, contained).await?;
                let is_bad = !matches!(outcome, Ending::Handled | Ending::Inconclusive);
                cells.push(Cell { fault, outcome, evidence, reproduce: is_bad.then(|| Mock::call_for(&rule)) });
            }
            swept.push(SweptCall {
                call: call.label(),
                step: call.step + 1,
                action: Script::describe(&script.flow, call.step),
                cells,
            });
        }
        Ok((swept, None))
    }
}

impl Operation for FlowSweep {
    const SPEC: Spec = Spec::acts("flow_sweep", Group::Flows).example(r#"{"path":"tapline/renew.yaml"}"#);
    type Output = Swept;

    async fn run(self, cx: &Context) -> Result<Swept> {
        let (began, (flow, path)) = (Instant::now(), load(cx, &self.path)?);
        let script = Script::new(cx, flow, Some(&path), self.base_url.as_deref(), self.variables.clone())?;
        let (calls, stop) = cx.without_news(self.sweep(cx, &script)).await?;
        let took_ms = began.elapsed().as_millis() as u64;
        let mut swept = Swept { name: script.flow.name, took_ms, calls, stop, artifact: None };
        if !swept.calls.is_empty() {
            let table = serde_json::json!(crate::pipeline::masked(cx, &swept)?).to_string();
            let kept = cx.namespace()?.artifacts.save("sweep", "json", table.as_bytes());
            swept.artifact = kept.ok().map(|artifact| artifact.name);
        }
        Ok(swept)
    }
}

impl Output for Swept {
    fn render(&self, out: &mut Text) {
        let (name, cells) = (quote(&self.name, 120), || self.calls.iter().flat_map(|call| &call.cells));
        if let Some(stop) = &self.stop {
            say!(out, "! nothing was swept: with no fault, {name} ends at {}", stop.place());
            return stop.render(out);
        }
        if self.calls.is_empty() {
            return say!(out, "nothing was swept: {name} made no matching fetch or XHR call that succeeded");
        }
        let (bad, runs) = (cells().filter(|cell| cell.reproduce.is_some()).count(), count(cells().count(), "run"));
        say!(
            out,
            "swept {} of {name} in {} s: {bad} of {runs} went badly",
            count(self.calls.len(), "call"),
            self.took_ms / 1000
        );
        for SweptCall { call, step, action, cells } in &self.calls {
            say!(out, "{}, at step {step}: {action}", inline(call, 200));
            for Cell { fault, outcome, evidence, reproduce } in cells {
                let alarm = if reproduce.is_some() { '!' } else { ' ' };
                say!(out, "{alarm} {fault:<14}  {}: {evidence}", name_of(outcome).replace('_', " "));
                reproduce.iter().for_each(|call| say!(out, "    {}", out.call(&call.tool, call.args.clone())));
            }
        }
    }

    fn is_failure(&self) -> bool {
        self.stop.is_some()
    }
}
