//! A Playwright trace onto the timeline, with what its actions' findings come to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Namespace;
use tapline_findings::Finding;
use tapline_formats::{Input, trace};
use tapline_model::text::{count, inline};
use tapline_model::{ActionId, Code, Error, Event, EventId, Result, TabId, is_default};

use super::notes::Notes;
use super::off_thread;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::timeline::line;
use crate::{Group, Spec};

/// The last actions are those nearest to a failure.
const ACTIONS_EXAMINED: usize = 200;
const ACTIONS_SHOWN: usize = 8;
const PROBLEMS_SHOWN: usize = 4;

/// Load a Playwright trace.zip into the timeline, and say what went wrong in it.
///
/// Its actions, requests, console entries and errors get ids, so `action`, `requests` and `logs` read a failed CI run.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TraceImport {
    /// The trace.zip.
    path: PathBuf,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct TraceLoaded {
    #[serde(default, skip_serializing_if = "is_default")]
    title: Option<String>,
    /// One for each page. None of them is open.
    tabs: Vec<TabId>,
    actions: Vec<ActionId>,
    requests: usize,
    console: usize,
    /// Why the test failed.
    errors: Vec<String>,
    /// The last actions that failed, or that a failed request, an uncaught error or a finding followed.
    troubled: Vec<TroubledAction>,
    /// How many earlier ones are so too.
    #[serde(default, skip_serializing_if = "is_default")]
    more_troubled: usize,
    /// The calls that are no actions, and were left out, with how often each was made.
    other_calls: BTreeMap<String, usize>,
    warnings: Notes,
    /// The earliest expired at once, because `retention_mb` was reached.
    #[serde(default, skip_serializing_if = "is_default")]
    overflowed: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct TroubledAction {
    id: ActionId,
    /// The action, and then its failed requests and uncaught errors.
    lines: Vec<String>,
    findings: Vec<Finding>,
}

impl Operation for TraceImport {
    const SPEC: Spec = Spec::acts("trace_import", Group::Timeline)
        .needed_for("playwright ci failed test run")
        .example(r#"{"path":"test-results/checkout/trace.zip"}"#);
    type Output = TraceLoaded;

    async fn run(self, cx: &Context) -> Result<TraceLoaded> {
        let trace = off_thread(cx, move |client, _| {
            let files = client.files();
            let allow = |path: &_| files.readable(path);
            let input = Input::open(&self.path, &allow)?;
            let trace = trace::read(&input).map_err(|error| input.named(error))?;
            if trace.events.is_empty() {
                return Err(input.named(Error::new(Code::NotFound, "nothing happened in it")));
            }
            Ok(trace)
        })
        .await?;
        let namespace = cx.namespace()?;
        namespace.capture.admit(&cx.client)?;
        let before = namespace.timeline.head();
        let imported = namespace.capture.import_trace(trace.events).await?;
        let mut troubled = Vec::new();
        for id in imported.actions.iter().rev().take(ACTIONS_EXAMINED).rev() {
            troubled.extend(TroubledAction::of(*id, namespace).await?);
        }
        let more_troubled = troubled.drain(..troubled.len().saturating_sub(ACTIONS_SHOWN)).count();
        Ok(TraceLoaded {
            title: trace.title,
            tabs: imported.tabs,
            actions: imported.actions,
            requests: imported.requests,
            console: imported.console,
            errors: trace.errors,
            troubled,
            more_troubled,
            other_calls: trace.other_calls,
            warnings: Notes::of(trace.warnings),
            overflowed: namespace.timeline.cut().await?.is_some_and(|cut| cut.seq > before),
        })
    }
}

impl TroubledAction {
    async fn of(id: ActionId, namespace: &Namespace) -> Result<Option<Self>> {
        // It may have expired at once, which the reply says.
        let Ok(action) = namespace.timeline.find(EventId::Action(id), false).await else { return Ok(None) };
        let observed = namespace.timeline.effects_of(&action).await?;
        let is_problem = |event: &&Event| {
            let is_failed_call = event.exchange().is_some_and(|call| call.is_failed() && !call.resource.is_asset());
            is_failed_call || event.console().is_some_and(|entry| entry.is_crash())
        };
        let problems = observed.events.iter().filter(is_problem).take(PROBLEMS_SHOWN);
        let lines: Vec<_> = [&action].into_iter().chain(problems).map(|event| line(event, &observed.origin)).collect();
        let has_failed = action.action().is_some_and(|record| record.error.is_some());
        let is_troubled = has_failed || lines.len() > 1 || !observed.findings.is_empty();
        Ok(is_troubled.then_some(Self { id, lines, findings: observed.findings }))
    }
}

impl Output for TraceLoaded {
    fn render(&self, out: &mut Text) {
        let title = self.title.as_ref().map(|title| format!(" {}", inline(title, 200))).unwrap_or_default();
        let ids = self.actions.first().zip(self.actions.last());
        let range = ids.map(|(first, last)| format!(" ({first} to {last})")).unwrap_or_default();
        let (actions, requests) = (count(self.actions.len(), "action"), count(self.requests, "request"));
        say!(out, "loaded the trace{title}: {actions}{range}, {requests}, {} in the console", self.console);
        for error in self.errors.iter().take(PROBLEMS_SHOWN) {
            let words = error.split("Call log:").next().unwrap_or(error).split_whitespace();
            say!(out, "! the test failed: {}", inline(&words.collect::<Vec<_>>().join(" "), 500));
        }
        if self.more_troubled > 0 {
            say!(out, "… {} with problems before these", count(self.more_troubled, "action"));
        }
        for TroubledAction { lines, findings, .. } in &self.troubled {
            out.line(lines.join("\n  "));
            findings.iter().for_each(|finding| say!(out, "  ! {} {}", finding.kind, finding.text));
        }
        if !self.other_calls.is_empty() {
            let calls: Vec<_> = self.other_calls.iter().map(|(name, times)| format!("{times} {name}")).collect();
            say!(out, "left out, since they are no actions: {}", inline(&calls.join(", "), 300));
        }
        self.warnings.render(out, "");
        if self.overflowed {
            out.line("! the earliest expired at once, because retention_mb was reached");
        }
        match ids {
            Some((first, _)) => {
                say!(out, "read it: {}", out.call("timeline", json!({ "filter": format!("since:{first}") })))
            }
            None => say!(out, "list them: {}", out.call("requests", json!({}))),
        }
    }
}
