//! Running a flow's steps in a trial. Verifying, cases and sweeps are each a way of reading such a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Author, Pool, RunLog, Trial};
use tapline_formats::flow::Flow;
use tapline_model::text::{count, inline};
use tapline_model::{Code, Error, Event, Result, RuleId, Target, is_default};
use tapline_page::{ImageFormat, ScreenshotOptions};
use tapline_rules::Rule;

use crate::browser::address;
use crate::context::Context;
use crate::operation::Output;
use crate::registry::Prepared;
use crate::session::{Called, steps};
use crate::text::Text;
use crate::verdict::Verdict;
use crate::{Effect, Group, Needs};

const SCREENSHOT_PATIENCE: Duration = Duration::from_secs(5);

/// A flow that has been checked from end to end, and can be run any number of times.
pub(crate) struct Script {
    pub flow: Flow,
    pub base_url: Option<String>,
    cx: Context,
}

/// One run of it.
pub(crate) struct Play<'a> {
    script: &'a Script,
    pub trial: Trial,
    pub cx: Context,
    steps: std::vec::IntoIter<Prepared>,
    /// How many steps have run.
    pub ran: usize,
    /// The latest action's reply.
    pub acted: Option<Called>,
}

/// The step that a run ended at.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Stop {
    /// Counted from 1.
    pub step: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: Option<u64>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub called: Called,
    /// What the action before it caused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before: Option<Called>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub screenshot: Option<PathBuf>,
}

/// Where a run is on the timeline, and what stood in for servers.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Trace {
    /// A filter for its events.
    pub filter: String,
    /// The namespace's rules that answered.
    #[serde(skip_serializing_if = "is_default")]
    pub mocks: BTreeSet<RuleId>,
    /// How many requests the flow's own rules answered.
    #[serde(skip_serializing_if = "is_default")]
    pub own_mocks: usize,
}

/// A flow leaves nothing behind it, and does not take away what it runs in.
pub(crate) fn admit(step: &Prepared) -> Result<()> {
    let spec = step.definition.spec;
    let changes_rules =
        spec.group == Group::Rules && step.effect() > Effect::Reads && !matches!(spec.name, "mock" | "rule_add");
    if changes_rules || matches!(spec.name, "clear" | "browser_close") {
        let error = Error::invalid(format!("{} would outlast the flow, so it cannot be a step", spec.name));
        return Err(error.hint("mock and rule_add can, and their rules end with the run"));
    }
    Ok(())
}

impl Script {
    /// `file` is where it was read from. `base_url` goes before the setting, and that before the flow's own.
    pub(crate) fn new(
        cx: &Context,
        mut flow: Flow,
        file: Option<&Path>,
        base_url: Option<&str>,
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut inner = cx.inner();
        (inner.in_flow, inner.midway, inner.variables) = (true, true, Arc::new(variables));
        (inner.extras, inner.progress) = Default::default();
        let base_url = base_url.or(cx.client.settings.base_url.as_deref()).or(flow.base_url.as_deref());
        let base_url =
            base_url.map(|url| address::resolve(url, None).map_err(|error| error.within("base_url"))).transpose();
        let author = Author::of(&cx.client);
        let check = || {
            let base_url = base_url?.map(String::from);
            for (name, rules) in [("traffic", &mut flow.traffic), ("pages", &mut flow.pages)] {
                for (index, rule) in rules.iter_mut().enumerate() {
                    let admitted = author.admit(rule.clone(), file.and_then(Path::parent), None);
                    *rule = admitted.map_err(|error| error.within(format_args!("/{name}/{index}")))?;
                }
            }
            let script = Self { flow, base_url, cx: inner };
            script.check_variables().and_then(|()| script.prepare()).map(|_| script)
        };
        check().map_err(|error| file.iter().fold(error, |error, file| error.within(file.display())))
    }

    fn check_variables(&self) -> Result<()> {
        let unread = |name: String| self.cx.variable(&name).err().map(|error| (name, error));
        let (names, errors): (Vec<_>, Vec<_>) = self.flow.variables().into_iter().filter_map(unread).unzip();
        let Some(Error { code, .. }) = errors.first() else { return Ok(()) };
        let uses = |step: &serde_json::Value| {
            Flow { steps: vec![step.clone()], ..Flow::default() }.variables().contains(&names[0])
        };
        let place = self.flow.place(self.flow.steps.iter().position(uses).unwrap_or_default());
        let listing = if self.cx.client.is_user() { "" } else { ", which the user must list with --allow-env" };
        let error = Error::new(*code, format!("{place}: no value for {}", names.join(", ")));
        Err(error.hint(format!("give each in `variables`, or in the environment{listing}")))
    }

    fn prepare(&self) -> Result<Vec<Prepared>> {
        let mut has_page = self.base_url.is_some();
        let mut prepare = |step| {
            let (prepared, (_, args)) = (steps::prepare(&self.cx, step)?, steps::read(step)?);
            let fields = args["fields"].as_array().into_iter().flatten().chain([&args]);
            if fields.filter_map(|field| field["target"].as_str()?.parse().ok()).any(|target: Target| target.has_ref())
            {
                return Err(
                    Error::invalid("a ref does not outlive its page").hint(r#"name the element, as in button "Save""#)
                );
            }
            if let Some(url) = args["url"].as_str().filter(|_| prepared.definition.spec.group == Group::Browser) {
                if url.starts_with('/') && !has_page {
                    return Err(Error::invalid(format!("{} is a path, and there is no base URL", inline(url, 100)))
                        .hint("give base_url"));
                }
                has_page = true;
            }
            Ok(prepared)
        };
        let each = |(index, step)| prepare(step).map_err(|error| error.within(self.flow.place(index)));
        self.flow.steps.iter().enumerate().map(each).collect()
    }

    /// `rules` go before the flow's recorded traffic, and its steps' mocks before both.
    pub(crate) async fn start(&self, rules: Vec<Rule>, pool: Option<&Pool>) -> Result<Play<'_>> {
        let (namespace, mut cx) = (self.cx.namespace()?, self.cx.clone());
        let trial = Trial::begin(namespace, &cx.client, self.base_url.clone(), pool);
        cx.client = trial.client.clone();
        namespace.rules.add_for_trial(&cx.client, [rules, self.flow.traffic.clone()].concat()).await;
        Ok(Play { script: self, trial, cx, steps: self.prepare()?.into_iter(), ran: 0, acted: None })
    }

    pub(crate) fn is_action(&self, index: usize) -> bool {
        let needs =
            steps::read(&self.flow.steps[index]).map(|(definition, _)| (definition.spec.needs, definition.spec.name));
        matches!(needs, Ok((Needs::Action, _) | (_, "tab_open")))
    }

    pub(crate) fn next_action(&self, step: usize) -> Option<usize> {
        (step + 1..self.flow.steps.len()).find(|next| self.is_action(*next))
    }

    /// `click button "Save"`
    pub(crate) fn describe(flow: &Flow, index: usize) -> String {
        let (tool, args) = tapline_formats::flow::split(&flow.steps[index]).unwrap_or_default();
        format!("{tool} {}", inline(&args.as_str().map_or_else(|| args.to_string(), str::to_owned), 160))
    }
}

impl Play<'_> {
    /// Runs the next step. `settle_ms` replaces the step's own.
    pub(crate) async fn step(&mut self, settle_ms: Option<u64>) -> Option<Stop> {
        let mut prepared = self.steps.next()?;
        prepared.scoped.settle_ms = settle_ms.or(prepared.scoped.settle_ms);
        let called = Called::of(&self.cx, prepared.definition.spec.name, prepared.run(&self.cx).await);
        self.ran += 1;
        if !called.is_failure() {
            self.acted = self.script.is_action(self.ran - 1).then_some(called).or(self.acted.take());
            return None;
        }
        let said = called.output.as_ref().and_then(|output| Verdict::deserialize(&output["verdict"]).ok());
        let is_ours = |error: &Error| {
            use Code::{Browser, Cancelled, Crashed, Internal, NoBrowser, Storage, Unreachable};
            matches!(
                error.code,
                Unreachable | NoBrowser | Crashed | Browser | Storage | Internal | Cancelled | Code::InvalidSettings
            )
        };
        let verdict = said.unwrap_or(if called.error.as_ref().is_some_and(is_ours) {
            Verdict::Inconclusive
        } else {
            Verdict::Failed
        });
        let line = self.script.flow.lines.get(self.ran - 1).copied();
        Some(Stop { step: self.ran, line, verdict, called, before: self.acted.take(), screenshot: None })
    }

    pub(crate) fn skip(&mut self) {
        self.ran += usize::from(self.steps.next().is_some());
    }

    /// Runs steps until `end` of them have run.
    pub(crate) async fn until(&mut self, end: usize, mut before_each: impl FnMut(usize)) -> Option<Stop> {
        while self.ran < end {
            before_each(self.ran);
            if let Some(stop) = self.step(None).await {
                return Some(stop);
            }
        }
        None
    }

    pub(crate) async fn screenshot(&self) -> Option<PathBuf> {
        screenshot(&self.cx).await
    }
}

/// The current tab as a JPEG artifact, if it can be had.
pub(crate) async fn screenshot(cx: &Context) -> Option<PathBuf> {
    let (tab, options) =
        (cx.tab().ok()?, ScreenshotOptions { format: ImageFormat::Jpeg, quality: Some(70), ..Default::default() });
    let shot =
        tokio::time::timeout(SCREENSHOT_PATIENCE, tab.guard(tab.page().screenshot(&options))).await.ok()?.ok()?;
    Some(cx.namespace().ok()?.artifacts.save("step", "jpeg", &shot.original.bytes).ok()?.path)
}

impl Stop {
    pub(crate) fn is_unreachable(&self) -> bool {
        self.called.error.as_ref().is_some_and(|error| error.code == Code::Unreachable)
    }

    /// `step 3 (line 7), click`
    pub(crate) fn place(&self) -> String {
        format!(
            "step {}{}, {}",
            self.step,
            self.line.map(|line| format!(" (line {line})")).unwrap_or_default(),
            self.called.tool
        )
    }

    pub(crate) fn render(&self, out: &mut Text) {
        self.called.render(out);
        if let Some(before) = &self.before {
            out.line("before it:");
            before.render(out);
        }
        self.screenshot.iter().for_each(|path| say!(out, "screenshot: {}", path.display()));
    }
}

impl Trace {
    pub(crate) fn of(course: &RunLog) -> Self {
        let mut actions = course.events.iter().filter_map(Event::action).map(|record| record.id);
        let (first, last) = (actions.next(), course.events.iter().rev().find_map(|event| event.entry.id()));
        // `until:` an action takes in its effects, and what came later has an id of its own.
        let watched = course.events.iter().rev().find_map(|event| Some((event.action()?.id, event.action()?.until?)));
        let is_late = |until| course.events.iter().any(|event| event.seq > until && event.entry.id().is_some());
        let last =
            watched.filter(|(_, until)| !is_late(*until)).map(|(id, _)| tapline_model::EventId::Action(id)).or(last);
        let filter = first.zip(last).map(|(first, last)| format!("since:{first} until:{last}")).unwrap_or_default();
        let rules = course.events.iter().filter_map(Event::exchange).filter_map(|call| call.rule.or(call.delayed_by));
        let (own, others): (Vec<_>, Vec<_>) = rules.partition(|rule| *rule == RuleId::OF_FLOW);
        Self { filter, mocks: others.into_iter().collect(), own_mocks: own.len() }
    }

    /// ` (since:a2 until:a3)`, or nothing for a run with no action.
    pub(crate) fn stretch(&self) -> String {
        if self.filter.is_empty() { String::new() } else { format!(" ({})", self.filter) }
    }

    /// `None` if no mock answered.
    pub(crate) fn mocked(&self) -> Option<String> {
        let own = (self.own_mocks > 0).then(|| format!("its own ({})", count(self.own_mocks, "request")));
        let all: Vec<_> = self.mocks.iter().map(ToString::to_string).chain(own).collect();
        (!all.is_empty()).then(|| format!("mocks that answered: {}", all.join(", ")))
    }
}
