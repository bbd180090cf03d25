//! A fault sweep: a flow run once as it is, and then under each fault for each of its API calls.

mod calls;
mod faults;
mod runs;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Author, Pool};
use tapline_findings::Ending;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Error, Filter, Result, name_of, split_origin};
use tapline_rules::Rule;

use self::faults::Trouble;
use self::runs::Healthy;
use crate::context::Context;
use crate::flows::spread::{Shard, at_once, check_jobs, share};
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
    /// How many runs go at once; by default one for each `flow_endpoint`.
    jobs: Option<usize>,
    /// Only this part of the runs, such as `2/4`. Each shard makes the first, real run.
    shard: Option<Shard>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shard: Option<Shard>,
    /// Why they ran one at a time in spite of `jobs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    one_at_a_time: Option<String>,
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
    async fn sweep(&self, cx: &Context, script: &Script, pool: &mut Pool) -> Result<(Vec<SweptCall>, Option<Stop>)> {
        cx.report(0, 1, "the run with no fault".into());
        let (mut pages, mut first) = (Vec::new(), Healthy::run(script, Vec::new(), pool).await?);
        if !script.flow.pages.is_empty() && first.as_ref().is_err_and(|stop| stop.is_unreachable()) {
            pages = script.flow.pages.clone();
            first = Healthy::run(script, pages.clone(), pool).await?;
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
        let faults = |(at, call)| chosen().filter_map(move |fault| Some((at, fault, fault.rule(call)?)));
        let plan = share(self.shard, calls.iter().enumerate().flat_map(faults));
        plan.iter().try_for_each(|(.., rule)| author.check_place(rule))?;
        if healthy.events.iter().any(|event| event.tab.is_none()) {
            pool.one_at_a_time("the app has a service worker, whose requests belong to no one run");
        }

        let (total, done, pool) = (plan.len() as u64 + 1, &AtomicU64::new(1), &*pool);
        let (healthy, standing, calls) = (&healthy, &standing, &calls);
        let run = |(at, fault, rule): (usize, Trouble, Rule)| async move {
            let call = &calls[at];
            cx.report(done.fetch_add(1, Relaxed), total, format!("{}: {fault}", call.label()));
            let contained = faults::contained(rule.clone(), call, self.live_writes);
            let (outcome, evidence) = healthy.under(script, standing.clone(), pool, call, fault, contained).await?;
            let is_bad = !matches!(outcome, Ending::Handled | Ending::Inconclusive);
            Ok((at, Cell { fault, outcome, evidence, reproduce: is_bad.then(|| Mock::call_for(&rule)) }))
        };
        let cells = at_once(pool.jobs, plan.into_iter().map(|planned| run(planned).boxed()).collect()).await?;
        let row = |call: &calls::Call| SweptCall {
            call: call.label(),
            step: call.step + 1,
            action: Script::describe(&script.flow, call.step),
            cells: Vec::new(),
        };
        let mut swept: Vec<_> = calls.iter().map(row).collect();
        cells.into_iter().for_each(|(at, cell)| swept[at].cells.push(cell));
        swept.retain(|call| self.shard.is_none() || !call.cells.is_empty());
        Ok((swept, None))
    }
}

impl Operation for FlowSweep {
    const SPEC: Spec = Spec::acts("flow_sweep", Group::Flows).example(r#"{"path":"tapline/renew.yaml"}"#);
    type Output = Swept;

    fn check(&self, _: &Context) -> Result<()> {
        check_jobs(self.jobs)
    }

    async fn run(self, cx: &Context) -> Result<Swept> {
        let (began, (flow, path)) = (Instant::now(), load(cx, &self.path)?);
        let script = Script::new(cx, flow, Some(&path), self.base_url.as_deref(), self.variables.clone())?;
        let mut pool = Pool::open(cx.namespace()?, &cx.client, self.jobs, usize::MAX).await?;
        let swept = cx.without_news(self.sweep(cx, &script, &mut pool)).await;
        let (shard, one_at_a_time) = (self.shard, pool.held_back.map(str::to_owned));
        pool.close().await;
        let (calls, stop) = swept?;
        let took_ms = began.elapsed().as_millis() as u64;
        let mut swept = Swept { name: script.flow.name, took_ms, calls, stop, artifact: None, shard, one_at_a_time };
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
        if let Some(shard) = self.shard.filter(|_| self.calls.is_empty()) {
            return say!(out, "nothing was swept: no run of {name} falls to shard {shard}");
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
        self.shard.iter().for_each(|shard| say!(out, "this is shard {shard}"));
        self.one_at_a_time.iter().for_each(|why| say!(out, "one at a time, since {why}"));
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
