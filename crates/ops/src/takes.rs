//! Starting a job that watches a tab, and stopping it for its result.

use std::time::{Duration, Instant};

use serde_json::json;
use tapline_engine::Take;
use tapline_model::{Code, Context as _, Error, JobId, Result, TabId};

use crate::context::Context;
use crate::jobs;
use crate::operation::Output;
use crate::registry::Produced;

/// One that nobody stops ends after this long.
pub(crate) const LONGEST: Duration = Duration::from_secs(600);

/// Runs `work`, which holds the take's cue, as a job of `tool`.
pub(crate) fn spawn<T: Output>(
    cx: &Context,
    tool: &str,
    (tab, what): (TabId, &str),
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<JobId> {
    let work = async move {
        let output = serde_json::to_value(work.await?).or_code(Code::Internal, "keeping a job's result")?;
        Ok(Produced { output, failed: false })
    };
    let job = jobs::start(cx, tool, Instant::now(), Box::pin(work))?;
    cx.namespace()?.takes.runs_as(tab, what, job.clone());
    Ok(job.status().id)
}

/// Stops the one of these `kinds` that is in the call's tab. With no tab named, one in another or a closed tab will do.
pub(crate) async fn stop<T: Output>(cx: &Context, kinds: &[&str], noun: &str, starter: &str) -> Result<T> {
    let takes = &cx.namespace()?.takes;
    let mut found = takes.list();
    found.retain(|take| {
        take.job.is_some() && kinds.contains(&&*take.what) && cx.named_tab().is_none_or(|tab| tab == take.tab)
    });
    let current = cx.tab().ok().map(|tab| tab.id());
    let best = found.iter().map(|take| (Some(take.tab) == current, take.is_running())).max();
    found.retain(|take| Some((Some(take.tab) == current, take.is_running())) == best);
    match &found[..] {
        [] => Err(Error::new(Code::NotFound, format!("no {noun} was started")).next("start one", starter, json!({}))),
        [first, _, ..] if first.is_running() => {
            let all: Vec<_> = found.iter().map(|Take { tab, what, .. }| format!("the {what} of {tab}")).collect();
            Err(Error::new(Code::Ambiguous, format!("several are running: {}", all.join(", ")))
                .hint("name its kind or its tab"))
        }
        [.., take] => {
            takes.stop(take).await;
            jobs::output(take.job.as_ref().expect("those without one are left out"))
        }
    }
}
