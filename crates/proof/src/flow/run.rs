//! One run of a script, in a trial: a fresh browser context with rules of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Client, Namespace, Pool, Tab, Trial};
use tapline_model::text::quote;
use tapline_model::{BrowserState, Code, Error, Result, is_default};
use tapline_page::{ImageFormat, ScreenshotOptions};
use tapline_rules::Rule;

use super::Script;
use crate::Verdict;
use crate::step::{Meaning, Parsed, StepResult};

const SCREENSHOT_TIMEOUT: Duration = Duration::from_secs(5);
const RESET_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Run<'a> {
    script: &'a Script<'a>,
    pub trial: Trial,
    /// How many steps have run, or been skipped.
    pub done: usize,
    pub last_action: Option<StepResult>,
}

/// The step that a run ended at.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Counted from 1.
    pub step: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: Option<u64>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub result: StepResult,
    /// What the action before it caused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<StepResult>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub screenshot: Option<PathBuf>,
}

impl Script<'_> {
    /// `rules` go before the flow's recorded traffic, and its steps' mocks before both. The error is
    /// [`Code::Inconclusive`] if the app could not be reset.
    pub async fn start(&self, rules: Vec<Rule>, pool: Option<&Pool>) -> Result<Run<'_>> {
        let (namespace, client) = (self.operations.namespace(), self.operations.client());
        if let Some(line) = &self.options.reset {
            let unready = |error: Error| Error {
                code: Code::Inconclusive,
                ..error.within(format_args!("reset {}", quote(line, 80)))
            };
            client.run_typed(line, RESET_TIMEOUT).await.map_err(unready)?;
        }
        let trial = Trial::begin(namespace, client, self.base_url.clone(), pool);
        if let Some(coverage) = &self.options.coverage {
            let names_error = |parsed: &Parsed| matches!(&parsed.meaning, Meaning::Expect(it) if it.no_error.is_some());
            let needs_throws = self.steps.iter().any(|(_, parsed)| names_error(parsed));
            trial.count_in(if needs_throws { coverage.clone().with_throws() } else { coverage.clone() });
        }
        namespace.rules.add_for_trial(&trial.client, [rules, self.flow.traffic.clone()].concat()).await;
        Ok(Run { script: self, trial, done: 0, last_action: None })
    }

    /// Whether a run that ended so is to be made again, with the recorded pages.
    pub(crate) fn falls_back(&self, stop: &Stop) -> bool {
        self.options.offline && self.has_pages_for(stop)
    }

    pub(crate) fn has_pages_for(&self, stop: &Stop) -> bool {
        !self.flow.pages.is_empty() && stop.result.outcome.code == Some(Code::Unreachable)
    }

    /// Runs at once would undo each other's reset.
    pub(crate) async fn pool(&self, jobs: Option<usize>, runs: usize) -> Result<Pool> {
        let mut pool = Pool::open(self.operations.namespace(), self.operations.client(), jobs, runs).await?;
        if self.options.reset.is_some() {
            pool.one_at_a_time("each run resets the app");
        }
        Ok(pool)
    }
}

impl Run<'_> {
    /// Runs the next step. `settle_ms` replaces the step's own.
    pub async fn step(&mut self, settle_ms: Option<u64>) -> Option<Stop> {
        let index = self.done;
        let (step, parsed) = self.script.steps.get(index)?;
        let result = self.script.operations.run(&self.trial.client, step, settle_ms).await;
        self.done += 1;
        if result.failed {
            return Some(Stop {
                step: self.done,
                line: self.script.flow.lines.get(index).copied(),
                verdict: result.outcome.verdict,
                result,
                before: self.last_action.take(),
                screenshot: None,
            });
        }
        if parsed.is_action {
            self.last_action = Some(result);
        }
        None
    }

    /// Runs the next step, which opens a page, with these cookies and this storage in place.
    pub async fn step_from(&mut self, state: &BrowserState) -> Result<Option<Stop>> {
        let tabs = &self.namespace().tabs;
        let tab = tabs.to_navigate(&self.trial.client, None).await?;
        let seed = tabs.in_browser_of(tab.id())?.restore(&tab, state).await?;
        let stop = self.step(None).await;
        if let Some(seed) = seed.filter(|_| tab.obstacle().is_none()) {
            tab.guard(tab.remove_seed(seed)).await?;
        }
        Ok(stop)
    }

    pub fn skip(&mut self) {
        self.done += 1;
    }

    /// Runs steps until `end` of them are done.
    pub async fn until(&mut self, end: usize, before_each: impl Fn(usize)) -> Option<Stop> {
        while self.done < end {
            before_each(self.done);
            if let Some(stop) = self.step(None).await {
                return Some(stop);
            }
        }
        None
    }

    pub fn namespace(&self) -> &Arc<Namespace> {
        self.script.operations.namespace()
    }

    pub fn tab(&self) -> Result<Arc<Tab>> {
        self.namespace().tabs.get(&self.trial.client, None)
    }

    pub async fn screenshot(&self) -> Option<PathBuf> {
        screenshot(self.namespace(), &self.trial.client).await
    }
}

/// The client's current tab as a JPEG artifact, if it can be had.
pub async fn screenshot(namespace: &Namespace, client: &Client) -> Option<PathBuf> {
    let tab = namespace.tabs.get(client, None).ok()?;
    let options = ScreenshotOptions { format: ImageFormat::Jpeg, quality: Some(70), ..Default::default() };
    let shot = tokio::time::timeout(SCREENSHOT_TIMEOUT, tab.guard(tab.page().screenshot(&options))).await.ok()?.ok()?;
    Some(namespace.artifacts.save("step", "jpeg", &shot.original.bytes).ok()?.path)
}

impl Stop {
    /// `step 3 (line 7), click`
    pub fn place(&self) -> String {
        let line = self.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        format!("step {}{line}, {}", self.step, self.result.tool)
    }
}
