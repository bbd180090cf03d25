//! Jobs that watch a tab until they are told to stop: profiles and recordings.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tapline_model::{Code, Error, Result, TabId};
use tokio::sync::watch;

use crate::{Job, Tab};

/// One that has ended by itself stays until it is stopped or begun again, so that stopping can tell how it went.
#[derive(Default)]
pub struct Takes(Mutex<Vec<Take>>);

#[derive(Clone)]
pub struct Take {
    pub tab: TabId,
    /// Such as `cpu`. A tab has one of each at a time.
    pub what: String,
    pub job: Option<Arc<Job>>,
    stop: watch::Sender<bool>,
}

/// The working side of a take, which runs for as long as this is held.
pub struct Cue(watch::Receiver<bool>);

impl Take {
    pub fn is_running(&self) -> bool {
        !self.stop.is_closed()
    }

    fn is(&self, tab: TabId, what: &str) -> bool {
        self.tab == tab && self.what == what
    }
}

impl Takes {
    /// One that nobody stops ends after this long.
    pub const LONGEST: Duration = Duration::from_secs(600);

    pub fn begin(&self, tab: TabId, what: &str) -> Result<Cue> {
        let mut all = self.0.lock();
        if all.iter().any(|take| take.is(tab, what) && take.is_running()) {
            return Err(
                Error::new(Code::Conflict, format!("{tab} has a {what} running already")).hint("stop that one first")
            );
        }
        all.retain(|take| !take.is(tab, what) && (take.is_running() || take.job.is_some()));
        let (stop, cue) = watch::channel(false);
        all.push(Take { tab, what: what.to_owned(), job: None, stop });
        Ok(Cue(cue))
    }

    pub fn runs_as(&self, tab: TabId, what: &str, job: Arc<Job>) {
        self.0.lock().iter_mut().filter(|take| take.is(tab, what)).for_each(|take| take.job = Some(job.clone()));
    }

    /// The oldest first.
    pub fn list(&self) -> Vec<Take> {
        self.0.lock().clone()
    }

    /// The take of one of these `kinds` that a call to stop means. With no tab named, one in the current tab comes
    /// first, and one in another or a closed tab will do.
    pub fn find(&self, kinds: &[&str], named_tab: Option<TabId>, current_tab: Option<TabId>) -> Result<Option<Take>> {
        let mut found = self.list();
        found.retain(|take| {
            take.job.is_some() && kinds.contains(&take.what.as_str()) && named_tab.is_none_or(|tab| tab == take.tab)
        });
        if found.iter().any(|take| Some(take.tab) == current_tab) {
            found.retain(|take| Some(take.tab) == current_tab);
        }
        let mut running: Vec<_> = found.iter().filter(|take| take.is_running()).cloned().collect();
        if running.len() > 1 {
            let all: Vec<_> = running.iter().map(|take| format!("the {} of {}", take.what, take.tab)).collect();
            return Err(Error::new(Code::Ambiguous, format!("several are running: {}", all.join(", ")))
                .hint("name its kind or its tab"));
        }
        Ok(running.pop().or(found.pop()))
    }

    /// Returns once its job has ended.
    pub async fn stop(&self, take: &Take) {
        take.stop.send_replace(true);
        if let Some(job) = &take.job {
            job.ended().await;
        }
        self.0.lock().retain(|other| !other.stop.same_channel(&take.stop));
    }
}

impl Cue {
    /// Waits to be stopped, which gives true, or for `longest`. It fails if the tab goes first.
    pub async fn wait(&mut self, tab: &Tab, longest: Duration) -> Result<bool> {
        tokio::select! {
            error = tab.gone() => Err(error),
            stopped = tokio::time::timeout(longest, self.0.wait_for(|stopped| *stopped)) => Ok(stopped.is_ok()),
        }
    }
}
