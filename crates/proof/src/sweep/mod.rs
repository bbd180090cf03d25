//! A fault sweep: a flow run once as it is, and then under each fault for each of its API calls.

mod calls;
mod ending;
mod faults;
mod rest;
mod runs;
mod sockets;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Author, Pool};
use tapline_model::{Code, Error, Filter, Result, Unseen, UnseenKind, is_default, split_origin};
use tapline_rules::Rule;

use self::calls::Call;
pub use self::ending::{Comparison, Ending};
pub use self::faults::FaultKind;
use self::runs::Healthy;
use crate::Verdict;
use crate::flow::spread::{Shard, at_once, share};
use crate::flow::{Script, Stop};

const MOST_CALLS: usize = 100;

pub struct Sweep {
    /// Only the calls that it matches.
    pub request: Filter,
    /// All, if it is empty.
    pub faults: Vec<FaultKind>,
    pub live_writes: bool,
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
}

/// The dashboard reads it from an artifact, so a field is never renamed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Swept {
    pub name: String,
    /// Failed if any run went badly. Inconclusive if any could not be judged, or there was nothing to sweep.
    pub verdict: Verdict,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Vec<Unseen>,
    pub took_ms: u64,
    pub calls: Vec<SweptCall>,
    /// Where the run with no fault ended, if it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// The app could not be reached, so its pages came from the recording.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recorded_pages: bool,
    /// The artifact that keeps this table for the dashboard. Absent if nothing was swept, or it could not be written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Why they ran one at a time in spite of `jobs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub one_at_a_time: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SweptCall {
    pub call: String,
    /// The step that makes it, counted from 1, and that step in words.
    pub step: usize,
    pub action: String,
    /// A fault that makes no sense for the call has none.
    pub cells: Vec<Cell>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub fault: FaultKind,
    pub outcome: Ending,
    pub evidence: String,
    /// For a bad outcome: the call that adds the rule, to be made before the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<tapline_model::Call>,
}

impl Sweep {
    pub async fn run(&self, script: &Script<'_>) -> Result<Swept> {
        let began = Instant::now();
        let mut pool = script.pool(self.jobs, usize::MAX).await?;
        let swept = self.run_in(script, &mut pool).await;
        let one_at_a_time = pool.held_back.map(str::to_owned);
        pool.close().await;
        let mut swept = Swept {
            name: script.flow.name.clone(),
            took_ms: began.elapsed().as_millis() as u64,
            shard: self.shard,
            one_at_a_time,
            ..swept?
        };
        swept.judge();
        Ok(swept)
    }

    async fn run_in(&self, script: &Script<'_>, pool: &mut Pool) -> Result<Swept> {
        let operations = script.operations;
        operations.report(0, 1, "the run with no fault".into());
        let mut pages = Vec::new();
        let mut first = Healthy::run(script, Vec::new(), pool).await?;
        if first.as_ref().is_err_and(|stop| script.falls_back(stop)) {
            pages = script.flow.pages.clone();
            first = Healthy::run(script, pages.clone(), pool).await?;
        }
        let mut swept = Swept { recorded_pages: !pages.is_empty(), ..Swept::default() };
        let healthy = match first {
            Ok(healthy) => healthy,
            Err(stop) => return Ok(Swept { stop: Some(*stop), ..swept }),
        };
        swept.unseen.clone_from(&healthy.unseen);

        let first_page = healthy.requests.first().map(|(_, page)| page.url.as_str());
        let home = split_origin(script.base_url.as_deref().or(first_page).unwrap_or_default()).0;
        let calls = self.calls(script, &healthy, home)?;
        let plan = self.plan(&calls);
        if calls.is_empty() {
            swept
                .unseen
                .push(Unseen::new(UnseenKind::Untested, "it made no matching fetch or XHR call that succeeded"));
        } else if plan.is_empty() {
            swept.unseen.push(Unseen::new(UnseenKind::Untested, "none of the chosen faults makes sense for its calls"));
        }
        if self.faults.is_empty() || self.faults.iter().any(|fault| fault.changes_body()) {
            for call in calls.iter().filter(|call| calls::lacks_json(&call.first)) {
                let text = format!("the body of {} was not kept whole, so no fault could change it", call.label());
                swept.unseen.push(Unseen::new(UnseenKind::Body, text));
            }
        }
        let plan = share(self.shard, plan);
        let author = Author::of(operations.client());
        for (.., rule) in &plan {
            author.check_place(rule)?;
        }
        if healthy.events.iter().any(|event| event.tab.is_none() && event.exchange().is_some()) {
            pool.one_at_a_time("the app has a service worker, whose requests belong to no one run");
        }

        let guards = match self.live_writes {
            true => Vec::new(),
            false => [sockets::guards(&healthy.events), calls::guards(&healthy.requests, home)].concat(),
        };
        let standing = &[guards, pages].concat();
        let total = plan.len() as u64 + 1;
        let (done, pool, healthy, calls) = (&AtomicU64::new(1), &*pool, &healthy, &calls);
        let run = |(index, fault, rule): (usize, FaultKind, Rule)| async move {
            let call = &calls[index];
            operations.report(done.fetch_add(1, Relaxed), total, format!("{}: {fault}", call.label()));
            let contained = faults::contained(rule.clone(), call, self.live_writes);
            let (outcome, evidence) = healthy.under(script, standing.clone(), pool, call, fault, contained).await?;
            let step = outcome.is_bad().then(|| operations.step_for(&rule));
            let reproduce = step.map(|step| tapline_model::Call { tool: step.operation, args: step.args });
            Ok((index, Cell { fault, outcome, evidence, reproduce }))
        };
        let cells = at_once(pool.jobs, plan.into_iter().map(|planned| run(planned).boxed()).collect()).await?;

        for call in calls {
            let action = script.flow.steps[call.step].to_string();
            swept.calls.push(SweptCall { call: call.label(), step: call.step + 1, action, cells: Vec::new() });
        }
        for (index, cell) in cells {
            swept.calls[index].cells.push(cell);
        }
        swept.calls.retain(|call| self.shard.is_none() || !call.cells.is_empty());
        Ok(swept)
    }

    fn calls(&self, script: &Script, healthy: &Healthy, home: &str) -> Result<Vec<Call>> {
        let mut calls = calls::calls(&healthy.requests, home, |step| script.next_action(step));
        calls.retain(|call| {
            healthy.events.iter().any(|event| event.exchange() == Some(&call.first) && self.request.matches(event))
        });
        if calls.len() > MOST_CALLS {
            let message = format!("the flow makes {} calls, and a sweep takes {MOST_CALLS}", calls.len());
            return Err(Error::new(Code::TooLarge, message).hint("narrow them with request"));
        }
        Ok(calls)
    }

    /// Each run: the index of its call, its fault, and the rule that brings that about.
    fn plan(&self, calls: &[Call]) -> Vec<(usize, FaultKind, Rule)> {
        let mut plan = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            for fault in
                FaultKind::ALL.into_iter().filter(|fault| self.faults.is_empty() || self.faults.contains(fault))
            {
                plan.extend(fault.rule(call).map(|rule| (index, fault, rule)));
            }
        }
        plan
    }
}

impl Swept {
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.calls.iter().flat_map(|call| &call.cells)
    }

    /// Sets the verdict from the cells, and adds what they could not see.
    pub(crate) fn judge(&mut self) {
        if let Some(stop) = &self.stop {
            self.unseen.clone_from(&stop.result.outcome.unseen);
            self.verdict = stop.verdict;
            return;
        }
        for call in &self.calls {
            for cell in call.cells.iter().filter(|cell| cell.outcome == Ending::Inconclusive) {
                let text = format!("{} under {}: {}", call.call, cell.fault, cell.evidence);
                self.unseen.push(Unseen::new(UnseenKind::Untested, text));
            }
        }
        let went_badly = self.cells().any(|cell| cell.outcome.is_bad());
        self.verdict = Verdict::of(went_badly, &self.unseen);
    }
}
