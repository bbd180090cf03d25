//! Work that outlasts its call. Any operation can become a job; none has to know that it is one.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{Code, Error, JobId, Result};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::recorder::{Recorder, next};

/// How many ended jobs keep their result.
const KEPT: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
    pub message: String,
}

pub struct Jobs {
    /// It numbers them, so that no id comes back after a restart.
    recorder: Arc<Recorder>,
    all: Mutex<BTreeMap<JobId, Arc<Job>>>,
}

pub struct Job {
    id: JobId,
    tool: String,
    started: Instant,
    progress: watch::Receiver<Progress>,
    end: watch::Sender<Option<End>>,
    task: AbortHandle,
}

#[derive(Clone)]
struct End {
    state: JobState,
    seconds: u64,
    /// The engine does not know the type of an operation's reply.
    result: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Done,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobStatus {
    pub id: JobId,
    pub tool: String,
    pub state: JobState,
    pub seconds: u64,
    pub progress: Progress,
}

impl Jobs {
    pub(crate) fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, all: Mutex::default() }
    }

    /// Lets `work`, which began at `started`, go on as a job. It gives its result and whether that is a failure, and is
    /// dropped when the job is cancelled.
    pub fn start<R: Any + Send + Sync>(
        &self,
        tool: &str,
        started: Instant,
        progress: watch::Receiver<Progress>,
        work: impl Future<Output = (R, bool)> + Send + 'static,
    ) -> Arc<Job> {
        let id = JobId(next(&self.recorder.timeline.counters().jobs));
        let task = tokio::spawn(work);
        let (tool, end) = (tool.to_owned(), watch::Sender::new(None));
        let job = Arc::new(Job { id, tool, started, progress, end: end.clone(), task: task.abort_handle() });
        tokio::spawn(async move {
            let (state, result) = match task.await {
                Ok((result, failed)) => {
                    (if failed { JobState::Failed } else { JobState::Done }, Some(Arc::new(result) as _))
                }
                Err(error) => (if error.is_cancelled() { JobState::Cancelled } else { JobState::Failed }, None),
            };
            end.send_replace(Some(End { state, seconds: started.elapsed().as_secs(), result }));
        });

        let mut jobs = self.all.lock();
        let ended: Vec<JobId> = jobs.values().filter(|job| !job.is_running()).map(|job| job.id).collect();
        ended.iter().rev().skip(KEPT).for_each(|id| drop(jobs.remove(id)));
        jobs.insert(id, job.clone());
        job
    }

    pub fn get(&self, id: JobId) -> Result<Arc<Job>> {
        self.all.lock().get(&id).cloned().ok_or_else(|| {
            let message = format!("there is no job {id}; the latest {KEPT} are kept until tapline stops");
            Error::new(Code::NotFound, message).next("list them", "jobs", json!({}))
        })
    }

    pub fn list(&self) -> Vec<JobStatus> {
        self.all.lock().values().map(|job| job.status()).collect()
    }

    pub(crate) fn any_running(&self) -> bool {
        self.all.lock().values().any(|job| job.is_running())
    }
}

impl Job {
    pub fn status(&self) -> JobStatus {
        let running = (JobState::Running, self.started.elapsed().as_secs());
        let (state, seconds) = self.end.borrow().as_ref().map_or(running, |end| (end.state, end.seconds));
        JobStatus { id: self.id, tool: self.tool.clone(), state, seconds, progress: self.progress.borrow().clone() }
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.progress.clone()
    }

    pub async fn ended(&self) {
        let _ = self.end.subscribe().wait_for(Option::is_some).await.map(drop);
    }

    /// Absent while it runs, and if it was cancelled.
    pub fn result<R: Any + Clone>(&self) -> Option<R> {
        self.end.borrow().as_ref()?.result.as_ref()?.downcast_ref().cloned()
    }

    pub async fn cancel(&self) {
        self.task.abort();
        self.ended().await;
    }

    fn is_running(&self) -> bool {
        self.end.borrow().is_none()
    }
}
