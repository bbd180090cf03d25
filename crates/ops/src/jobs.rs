//! Work that outlasts its call: listing it, waiting for its result, and cancelling it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Job, JobState, JobStatus, Progress};
use tapline_model::text::inline;
use tapline_model::{Code, Context as _, Error, JobId, Result, TabId, name_of};
use tapline_proof::step::{Outcome, StepResult};

use crate::arguments::check_ms;
use crate::context::{Context, Extras};
use crate::operation::{Operation, Output};
use crate::registry::{Definition, Produced};
use crate::text::Text;
use crate::{Group, Spec, definition};

pub(crate) type Work = BoxFuture<'static, Result<Produced>>;

/// What a job leaves behind.
#[derive(Clone)]
struct Ended {
    result: Result<Produced>,
    extras: Extras,
}

/// Lets a call that is under way go on as a job, and answers as `job_result` would.
pub(crate) fn promote(
    cx: &Context,
    running: &'static Definition,
    started: Instant,
    work: Work,
) -> Result<(&'static Definition, Produced)> {
    let job = start(cx, running.spec.name, started, work)?;
    let output = serde_json::to_value(JobReport { job: job.status(), result: None, cancelled_here: false })
        .or_code(Code::Internal, "starting a job")?;
    Ok((definition(JobResult::SPEC.name)?, Produced { output, outcome: Outcome::passed() }))
}

/// `work` gives an output of `tool`.
pub(crate) fn start(cx: &Context, tool: &str, started: Instant, work: Work) -> Result<Arc<Job>> {
    let own = cx.clone();
    let work = async move {
        let result = work.await;
        let failed = result.as_ref().map_or(true, |produced| produced.outcome.is_failure());
        (Ended { result, extras: own.extras.lock().clone() }, failed)
    };
    Ok(cx.namespace()?.jobs.start(tool, started, cx.progress.subscribe(), work))
}

/// Runs `work`, which holds the cue of the tab's take, as a job of `tool`.
pub(crate) fn start_take<T: Output>(
    cx: &Context,
    tool: &str,
    (tab, kind): (TabId, &str),
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<JobId> {
    let own = cx.clone();
    let work = async move {
        let output = own.output_json(&work.await?)?;
        Ok(Produced { output, outcome: Outcome::passed() })
    };
    let job = start(cx, tool, Instant::now(), Box::pin(work))?;
    cx.namespace()?.takes.runs_as(tab, kind, job.clone());
    Ok(job.status().id)
}

/// Stops the take of one of these `kinds`, which the operation `starter` begins, and gives its job's output.
pub(crate) async fn stop_take<T: Output>(cx: &Context, kinds: &[&str], noun: &str, starter: &str) -> Result<T> {
    let takes = &cx.namespace()?.takes;
    let Some(take) = takes.find(kinds, cx.named_tab(), cx.tab().ok().map(|tab| tab.id()))? else {
        return Err(Error::new(Code::NotFound, format!("no {noun} was started")).next("start one", starter, json!({})));
    };
    takes.stop(&take).await;
    output(take.job.as_ref().expect("only a take with a job is found"))
}

/// The output of a job that has ended.
fn output<T: Output>(job: &Job) -> Result<T> {
    let cancelled = || Error::new(Code::Cancelled, format!("{} was cancelled", job.status().id));
    let Ended { result, .. } = job.result().ok_or_else(cancelled)?;
    serde_json::from_value(result?.output).or_code(Code::Internal, "reading a job's result")
}

fn describe(JobStatus { id, tool, state, seconds, progress }: &JobStatus) -> String {
    let Progress { done, total, message } = progress;
    match state {
        JobState::Running if *total > 0 => {
            format!("{id} {tool} is running, {seconds} s so far, {}%: {}", done * 100 / total, inline(message, 200))
        }
        JobState::Running => format!("{id} {tool} is running, {seconds} s so far"),
        ended => format!("{id} {tool} {} after {seconds} s", name_of(ended)),
    }
}

/// List jobs: calls that went on in the background.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Jobs {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JobList {
    jobs: Vec<JobStatus>,
}

impl Operation for Jobs {
    const SPEC: Spec = Spec::reads("jobs", Group::Jobs);
    type Output = JobList;

    async fn run(self, cx: &Context) -> Result<JobList> {
        Ok(JobList { jobs: cx.namespace()?.jobs.list() })
    }
}

impl Output for JobList {
    fn render(&self, out: &mut Text) {
        if self.jobs.is_empty() {
            out.line("no jobs; a call becomes one when it outlasts its reply, or is made with `background`");
        }
        self.jobs.iter().for_each(|job| out.line(describe(job)));
    }
}

/// Wait for a job and give its result, or its status if it is still running.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct JobResult {
    /// The job, such as `j1`.
    id: JobId,
    /// How long to wait; 0 for the status at once. By default, as long as a reply may take.
    timeout_ms: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct JobReport {
    job: JobStatus,
    /// Absent while it runs, and if it was cancelled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<StepResult>,
    /// This call cancelled it, and so did what it was asked.
    #[serde(skip)]
    cancelled_here: bool,
}

impl Operation for JobResult {
    const SPEC: Spec = Spec::reads("job_result", Group::Jobs).example(r#"{"id":"j1"}"#);
    type Output = JobReport;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)
    }

    async fn run(self, cx: &Context) -> Result<JobReport> {
        let job = cx.namespace()?.jobs.get(self.id)?;
        // Short of the reply's own deadline, or this call would become a job too.
        let limits = [self.timeout_ms.map(Duration::from_millis), cx.reply_within().map(|within| within * 9 / 10)];
        let patience = limits.into_iter().flatten().min().unwrap_or(Duration::MAX);
        let relay = async {
            let mut progress = job.progress();
            while progress.changed().await.is_ok() {
                cx.progress.send_replace(progress.borrow_and_update().clone());
            }
            std::future::pending::<()>().await;
        };
        tokio::select! {
            biased;
            () = job.ended() => {}
            _ = tokio::time::timeout(patience, relay) => {}
        }
        Ok(JobReport::of(cx, &job))
    }
}

impl JobReport {
    fn of(cx: &Context, job: &Arc<Job>) -> Self {
        let status = job.status();
        let result = job.result().filter(|_| status.state != JobState::Running).map(|Ended { result, extras }| {
            cx.allow_long_if(extras.long);
            let mut own = cx.extras.lock();
            own.pictures.extend(extras.pictures);
            own.shown.extend(extras.shown);
            own.unmasked.extend(extras.unmasked);
            cx.step_result(&status.tool, result)
        });
        Self { job: status, result, cancelled_here: false }
    }
}

impl Output for JobReport {
    fn render(&self, out: &mut Text) {
        out.line(describe(&self.job));
        self.result.iter().for_each(|result| result.render(out));
        if self.job.state == JobState::Running {
            say!(out, "wait for it: {}", out.call("job_result", json!({ "id": self.job.id })));
        }
    }

    /// A cancelled job did not get as far as a result.
    fn outcome(&self) -> Outcome {
        match (&self.result, self.job.state) {
            (Some(result), _) => result.outcome.clone(),
            (None, JobState::Running) => Outcome::passed(),
            (None, _) if self.cancelled_here => Outcome::passed(),
            (None, _) => Outcome::of_error(&Error::new(Code::Cancelled, "the job was cancelled")),
        }
    }
}

/// Cancel a running job. What it has done stays done.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct JobCancel {
    /// The job, such as `j1`.
    id: JobId,
}

impl Operation for JobCancel {
    const SPEC: Spec = Spec::acts("job_cancel", Group::Jobs).example(r#"{"id":"j1"}"#);
    type Output = JobReport;

    async fn run(self, cx: &Context) -> Result<JobReport> {
        let job = cx.namespace()?.jobs.get(self.id)?;
        job.cancel().await;
        Ok(JobReport { job: job.status(), result: None, cancelled_here: true })
    }
}
