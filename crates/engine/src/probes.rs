//! A namespace's probes. Every `exec` and every tab has all of them, so one lasts across restarts, reloads and hot updates.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tapline_browser::{PageProbe, ProbeSight};
use tapline_model::{Code, Error, ProbeId, Result};
use tapline_process::{Probe, ProbeState, ProbeValue};

use crate::recorder::next;
use crate::{Browsing, Recorder};

const MOST_PROBES: usize = 50;
/// A preload looks at its probes four times a second.
const SET_WITHIN: Duration = Duration::from_millis(1500);
const NOT_LOADED_AFTER: Duration = Duration::from_millis(600);
const POLL: Duration = Duration::from_millis(25);

/// A page that is busy or blocked takes its probes when it can.
const PAGE_WITHIN: Duration = Duration::from_secs(5);

pub struct Probes {
    recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
}

pub struct ProbeStatus {
    pub probe: Probe,
    /// The most that any page or process has found. Absent with no tab, and no process that has a preload.
    pub state: Option<ProbeState>,
}

impl Probes {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>) -> Self {
        Self { recorder, tabs }
    }

    /// Returns once the pages and processes have had time to set it. One that is there already is given again.
    pub async fn add(&self, file: PathBuf, line: u32, values: Vec<ProbeValue>) -> Result<ProbeStatus> {
        let probe = {
            let mut probes = self.recorder.probes.lock();
            match probes.iter().find(|probe| (&probe.file, probe.line, &probe.values) == (&file, line, &values)) {
                Some(same) => same.clone(),
                None if probes.len() >= MOST_PROBES => {
                    let error = Error::new(Code::TooLarge, format!("there are {MOST_PROBES} probes already"));
                    return Err(error.next("list them", "probes", json!({})));
                }
                None => {
                    let id = ProbeId(next(&self.recorder.timeline.counters().probes));
                    probes.push_mut(Probe { id, file, line, values }).clone()
                }
            }
        };
        self.send_probes().await;
        let began = Instant::now();
        loop {
            let states = self.recorder.runs.probe_states(probe.id);
            let limit = if states.iter().any(Option::is_some) { NOT_LOADED_AFTER } else { SET_WITHIN };
            if states.iter().all(Option::is_some)
                || self.in_pages(probe.id).contains(&ProbeState::Set)
                || began.elapsed() > limit
            {
                return Ok(self.status_of(probe));
            }
            tokio::time::sleep(POLL).await;
            self.recorder.runs.flush(false).await;
        }
    }

    /// With no id, all of them. Gives those that it deleted.
    pub async fn delete(&self, id: Option<ProbeId>) -> Vec<ProbeId> {
        let deleted: Vec<_> =
            self.recorder.probes.lock().extract_if(.., |probe| id.is_none_or(|id| id == probe.id)).collect();
        self.send_probes().await;
        deleted.iter().map(|probe| probe.id).collect()
    }

    pub fn list(&self) -> Vec<ProbeStatus> {
        let probes = self.recorder.probes.lock().clone();
        probes.into_iter().map(|probe| self.status_of(probe)).collect()
    }

    async fn send_probes(&self) {
        let probes = self.recorder.probes.lock().clone();
        let for_pages = |probe: &Probe| {
            let values = probe.values.iter().map(|value| (value.text.clone(), value.path.clone())).collect();
            Some(PageProbe {
                id: probe.id,
                file: self.recorder.project.file_at(&probe.file)?,
                line: probe.line,
                values,
            })
        };
        *self.recorder.page_probes.lock() = probes.iter().filter_map(for_pages).collect();
        let tabs = self.tabs.in_use();
        let applied = join_all(tabs.iter().map(|tab| tab.apply_probes()).collect::<Vec<_>>());
        let _ = tokio::join!(tokio::time::timeout(PAGE_WITHIN, applied), self.recorder.runs.send_probes(&probes));
    }

    fn status_of(&self, probe: Probe) -> ProbeStatus {
        let in_processes = self.recorder.runs.probe_states(probe.id).into_iter();
        let in_processes = in_processes.map(|state| state.unwrap_or(ProbeState::NotLoaded));
        ProbeStatus { state: in_processes.chain(self.in_pages(probe.id)).max(), probe }
    }

    fn in_pages(&self, id: ProbeId) -> Vec<ProbeState> {
        let state = |sight| match sight {
            None => ProbeState::NotLoaded,
            Some(ProbeSight::NoCode) => ProbeState::NoCode,
            Some(ProbeSight::Set) => ProbeState::Set,
        };
        self.tabs.in_use().iter().map(|tab| state(tab.probe_sight(id))).collect()
    }
}
