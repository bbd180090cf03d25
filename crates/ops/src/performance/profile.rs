//! Measuring a tab with one of the browser's instruments, from a start to a stop.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Cue, Instrument, Profiling, Tab, Takes};
use tapline_model::{Action, Code, Error, JobId, Navigate, Result, TabId, is_default, name_of};

use super::summary::Summary;
use crate::arguments::check_ms;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec, jobs};

/// Start a trace, a CPU profile, an allocation profile, or JS and CSS coverage.
///
/// Act in the page, then call `profile_stop`. A trace tells long tasks, hot functions, and whether the wait was the
/// network or the main thread. It runs as a job, and ends by itself after ten minutes.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProfileStart {
    /// What to measure (trace).
    #[serde(default)]
    kind: Instrument,
    /// Reload the page first thing, to measure its load.
    #[serde(default)]
    reload: bool,
    /// Stop after this long, and reply with the result.
    duration_ms: Option<u64>,
}

/// Stop a profile, and sum it up. The whole of it is an artifact that DevTools opens.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProfileStop {
    /// Which, if several are running.
    kind: Option<Instrument>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Profile {
    kind: Instrument,
    tab: TabId,
    /// While it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    job: Option<JobId>,
    /// Once it has stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<Summary>,
}

fn noun(kind: Instrument) -> &'static str {
    match kind {
        Instrument::Trace => "trace",
        Instrument::Cpu => "CPU profile",
        Instrument::Allocations => "profile of allocations",
        Instrument::Coverage => "coverage count",
    }
}

struct Running {
    cx: Context,
    tab: Arc<Tab>,
    kind: Instrument,
    cue: Cue,
    profiling: Profiling,
    /// How many documents the tab had shown before it.
    documents: u64,
}

impl Running {
    async fn finish(mut self, after: Option<Duration>) -> Result<Profile> {
        let (cx, tab, kind) = (&self.cx, &self.tab, &self.kind);
        let stopped = self
            .cue
            .wait(tab, after.unwrap_or(Takes::LONGEST))
            .await
            .map_err(|error| error.within(format_args!("the {} is lost", noun(*kind))))?;
        let mut summary = Summary::of(cx, tab, *kind, self.profiling).await?;
        summary.notes.extend((!stopped && after.is_none()).then(|| "it ended by itself, after ten minutes".into()));
        let missed_load = *kind == Instrument::Coverage && tab.state().documents == self.documents;
        summary.notes.extend(
            missed_load
                .then(|| "what ran before the start counts as unused or is left out; reload takes in the load".into()),
        );
        Ok(Profile { kind: *kind, tab: tab.id(), job: None, summary: Some(summary) })
    }
}

impl Operation for ProfileStart {
    const SPEC: Spec = Spec::acts("profile_start", Group::Performance)
        .needed_for("cpu jank freeze lag flame coverage")
        .in_flows()
        .needs(Needs::Tab)
        .example(r#"{"kind":"trace","reload":true}"#);
    type Output = Profile;

    fn effect(&self) -> Effect {
        // One that goes on must be stopped, and stopping may end another client's.
        if self.reload || self.duration_ms.is_none() { Effect::Acts } else { Effect::Reads }
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("duration_ms", self.duration_ms)
    }

    async fn run(self, cx: &Context) -> Result<Profile> {
        let (tab, kind, all) = (cx.tab()?, self.kind, &cx.namespace()?.takes);
        let is_tracing = |take: &tapline_engine::Take| take.what == noun(Instrument::Trace) && take.is_running();
        if let Some(other) = all.list().into_iter().find(is_tracing).filter(|_| kind == Instrument::Trace) {
            return Err(Error::new(
                Code::Conflict,
                format!("a browser takes one trace at a time, and {} has it", other.tab),
            )
            .next("stop that one", "profile_stop", json!({ "kind": kind, "tab": other.tab })));
        }
        let (cue, documents) = (all.begin(tab.id(), noun(kind))?, tab.state().documents);
        let profiling = tab.guard(tab.profile(kind)).await?;
        if self.reload {
            let reloaded =
                cx.perform_in(&tab, Action::Navigate(Navigate { url: "reload".into(), hard: false })).await?;
            if reloaded.outcome().is_failure() {
                return Err(Error::new(Code::Unreachable, "the page did not reload").next(
                    "see why",
                    "navigate",
                    json!({ "url": "reload" }),
                ));
            }
        }
        let (id, running) = (tab.id(), Running { cx: cx.clone(), tab, kind, cue, profiling, documents });
        if let Some(ms) = self.duration_ms {
            return running.finish(Some(Duration::from_millis(ms))).await;
        }
        let job = jobs::start_take(cx, Self::SPEC.name, (id, noun(kind)), running.finish(None))?;
        Ok(Profile { kind, tab: id, job: Some(job), summary: None })
    }
}

impl Operation for ProfileStop {
    const SPEC: Spec = Spec::acts("profile_stop", Group::Performance).in_flows().needs(Needs::Tab);
    type Output = Profile;

    async fn run(self, cx: &Context) -> Result<Profile> {
        let all = [Instrument::Trace, Instrument::Cpu, Instrument::Allocations, Instrument::Coverage];
        let kinds: Vec<_> = all.into_iter().filter(|kind| self.kind.is_none_or(|own| own == *kind)).map(noun).collect();
        jobs::stop_take(cx, &kinds, self.kind.map_or("profile", noun), ProfileStart::SPEC.name).await
    }
}

impl Output for Profile {
    fn render(&self, out: &mut Text) {
        self.summary.iter().for_each(|summary| summary.render(out));
        if let Some(job) = self.job {
            let stop = out.call("profile_stop", json!({ "kind": name_of(&self.kind) }));
            say!(out, "{job} is taking a {} of {}; act, then: {stop}", noun(self.kind), self.tab);
        }
    }
}
