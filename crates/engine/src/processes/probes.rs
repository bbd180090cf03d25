//! A namespace's probes. Every `exec` has all of them, so one lasts across a process's restarts.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tapline_model::{Code, Error, ProbeId, Result};
use tapline_process::{Order, Probe, ProbeState, ProbeValue};

use super::Processes;
use crate::recorder::next;

const MOST_PROBES: usize = 50;
/// A preload looks at its probes four times a second.
const SET_WITHIN: Duration = Duration::from_millis(1500);
const NOT_LOADED_AFTER: Duration = Duration::from_millis(600);
const POLL: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Probes(Mutex<Vec<Probe>>);

pub struct ProbeStatus {
    pub probe: Probe,
    /// The most that any running process has found. Absent if none has a preload.
    pub state: Option<ProbeState>,
}

impl Probes {
    pub(super) fn all(&self) -> Vec<Probe> {
        self.0.lock().clone()
    }
}

impl Processes {
    /// Returns once the processes have had time to set it. One that is there already is given again.
    pub async fn add_probe(&self, file: PathBuf, line: u32, values: Vec<ProbeValue>) -> Result<ProbeStatus> {
        let probe = {
            let mut probes = self.probes.0.lock();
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
            let states = self.states_of(probe.id);
            let limit = if states.iter().any(Option::is_some) { NOT_LOADED_AFTER } else { SET_WITHIN };
            if states.iter().all(Option::is_some) || began.elapsed() > limit {
                return Ok(self.status_of(probe));
            }
            tokio::time::sleep(POLL).await;
            self.catch_up().await;
        }
    }

    /// With no id, all of them. Gives those that it deleted.
    pub async fn delete_probes(&self, id: Option<ProbeId>) -> Vec<ProbeId> {
        let deleted: Vec<_> = self.probes.0.lock().extract_if(.., |probe| id.is_none_or(|id| id == probe.id)).collect();
        self.send_probes().await;
        deleted.iter().map(|probe| probe.id).collect()
    }

    pub fn probes(&self) -> Vec<ProbeStatus> {
        self.probes.all().into_iter().map(|probe| self.status_of(probe)).collect()
    }

    async fn send_probes(&self) {
        for run in self.recorder.runs.running() {
            run.order(Order::Probes(self.probes.all()));
        }
        self.catch_up().await;
    }

    fn status_of(&self, probe: Probe) -> ProbeStatus {
        let states = self.states_of(probe.id).into_iter();
        ProbeStatus { state: states.map(|state| state.unwrap_or(ProbeState::NotLoaded)).max(), probe }
    }

    /// One for each running process with a preload, absent until it has said.
    fn states_of(&self, id: ProbeId) -> Vec<Option<ProbeState>> {
        let mut states = Vec::new();
        for run in self.recorder.runs.running() {
            let state = run.state.lock();
            let preloaded =
                state.processes.iter().filter(|process| process.preload.is_some() && process.exit.is_none());
            states.extend(preloaded.map(|process| state.probes.get(&(id, process.pid)).copied()));
        }
        states
    }
}
