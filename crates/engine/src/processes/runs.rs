//! What is known of each `exec`, and waiting for what it has yet to report.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tapline_model::{Address, Millis, ProbeId, RequestId, split_origin};
use tapline_process::{Order, ProbeState, ProcessStatus};
use tokio::sync::{mpsc, watch};

use super::SqlSight;
use crate::Recorder;

const ENDED_KEPT: usize = 3;
const FLUSH_WITHIN: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);
/// How long after its response a request's spans may come from a server that is known to export them, and from one
/// that failed and may be about to for the first time.
const SPANS_WITHIN: Millis = 1000;
const FIRST_SPANS_WITHIN: Millis = 250;
const EXPORTED_KEPT: usize = 512;

#[derive(Default)]
pub(crate) struct Runs {
    all: Mutex<Vec<Arc<Run>>>,
    /// Held by whoever takes the processes' counts of what ran.
    pub(super) counting: Arc<tokio::sync::Mutex<()>>,
    pub(super) last_order: std::sync::atomic::AtomicU64,
    /// Present once a proof has met changed code that had run before it began.
    pub(crate) checked_from_start: Mutex<Option<tapline_process::CheckedPaths>>,
}

pub(super) struct Run {
    pub state: Mutex<RunState>,
    /// The number of the latest flush that it has answered.
    pub flushed: watch::Sender<u64>,
}

#[derive(Default)]
pub(super) struct RunState {
    /// Absent once it has left.
    pub orders: Option<mpsc::UnboundedSender<Order>>,
    last_flush: u64,
    /// That one was not answered in time, as when `exec` is suspended, so no call waits until it is.
    stalled_at: u64,
    pub processes: Vec<ProcessStatus>,
    pub probes: HashMap<(ProbeId, u32), ProbeState>,
    pub loaded: super::loaded::Loaded,
    pub counts: Vec<super::counts::Answer>,
    pub has_statements: bool,
    /// What should follow soon, such as a commit or an exit, and until when a reply waits for it.
    pub expected: HashMap<String, Millis>,
    exporting_origins: HashSet<String>,
    exported: VecDeque<RequestId>,
}

impl RunState {
    pub fn note_exported(&mut self, request: RequestId, url: &str) {
        self.exporting_origins.insert(split_origin(url).0.to_owned());
        self.exported.push_back(request);
        if self.exported.len() > EXPORTED_KEPT {
            self.exported.pop_front();
        }
    }
}

impl Run {
    pub fn order(&self, order: Order) {
        if let Some(orders) = &self.state.lock().orders {
            let _ = orders.send(order);
        }
    }

    fn is_running(&self) -> bool {
        self.state.lock().orders.is_some()
    }

    async fn flush(&self, ports: bool) {
        let number = {
            let mut state = self.state.lock();
            if *self.flushed.borrow() < state.stalled_at {
                return;
            }
            state.last_flush += 1;
            state.last_flush
        };
        self.order(Order::Flush { number, ports });
        let mut flushed = self.flushed.subscribe();
        if tokio::time::timeout(FLUSH_WITHIN, flushed.wait_for(|flushed| *flushed >= number)).await.is_err() {
            self.state.lock().stalled_at = number;
        }
    }
}

impl Runs {
    pub(super) fn add(&self, orders: mpsc::UnboundedSender<Order>) -> Arc<Run> {
        let state = RunState { orders: Some(orders), ..RunState::default() };
        let run = Arc::new(Run { state: Mutex::new(state), flushed: watch::Sender::new(0) });
        let mut runs = self.all.lock();
        if runs.iter().filter(|run| !run.is_running()).count() >= ENDED_KEPT
            && let Some(oldest) = runs.iter().position(|run| !run.is_running())
        {
            runs.remove(oldest);
        }
        runs.push(run.clone());
        run
    }

    pub(super) fn running(&self) -> Vec<Arc<Run>> {
        self.all.lock().iter().filter(|run| run.is_running()).cloned().collect()
    }

    pub(crate) fn any_running(&self) -> bool {
        // One that only serves what its program left behind has no process.
        self.running().iter().any(|run| !run.state.lock().processes.is_empty())
    }

    /// With no port, of any server.
    pub(super) fn sight_of(&self, port: Option<u16>) -> SqlSight {
        let sight = |run: &Arc<Run>| {
            let state = run.state.lock();
            let is_preloaded = |port| {
                state.processes.iter().any(|it| it.exit.is_none() && it.preload.is_some() && it.ports.contains(&port))
            };
            let exports =
                |port| state.exporting_origins.iter().any(|origin| Address::of(origin).port().parse() == Ok(port));
            match (port.is_none_or(|port| is_preloaded(port) || exports(port)), state.has_statements) {
                (false, _) => SqlSight::None,
                (true, false) => SqlSight::Unproven,
                (true, true) => SqlSight::Proven,
            }
        };
        self.running().iter().map(sight).max().unwrap_or(SqlSight::None)
    }

    pub(crate) async fn send_probes(&self, probes: &[tapline_process::Probe]) {
        self.running().iter().for_each(|run| run.order(Order::Probes(probes.to_vec())));
        self.flush(false).await;
    }

    /// One for each running process with a preload, absent until it has said.
    pub(crate) fn probe_states(&self, id: ProbeId) -> Vec<Option<ProbeState>> {
        let mut states = Vec::new();
        for run in self.running() {
            let state = run.state.lock();
            let preloaded = state.processes.iter().filter(|it| it.preload.is_some() && it.exit.is_none());
            states.extend(preloaded.map(|process| state.probes.get(&(id, process.pid)).copied()));
        }
        states
    }

    pub(crate) fn processes(&self) -> Vec<ProcessStatus> {
        self.all.lock().iter().flat_map(|run| run.state.lock().processes.clone()).collect()
    }

    pub(crate) async fn flush(&self, ports: bool) {
        join_all(self.running().iter().map(|run| run.flush(ports))).await;
    }
}

impl Recorder {
    /// Waits until the backends have reported what they did for the requests since then.
    pub(crate) async fn hear_from_backends(&self, since: Millis) {
        let latest = crate::now() + SPANS_WITHIN;
        self.runs.flush(false).await;
        while crate::now() < latest && self.runs.running().iter().any(|run| self.is_owed(run, since)) {
            tokio::time::sleep(POLL).await;
            self.runs.flush(false).await;
        }
    }

    fn is_owed(&self, run: &Run, since: Millis) -> bool {
        let (join, mut state, now) = (self.join.lock(), run.state.lock(), crate::now());
        state.expected.retain(|_, until| now < *until);
        let mut calls = join.recent.calls().filter(|call| call.started >= since && call.is_traced);
        !state.expected.is_empty()
            || calls.any(|call| {
                let within = match state.exporting_origins.contains(split_origin(&call.url).0) {
                    true => SPANS_WITHIN,
                    false if call.status >= Some(500) && !call.is_claimed => FIRST_SPANS_WITHIN,
                    false => 0,
                };
                call.answered.is_some_and(|at| now < at + within) && !state.exported.contains(&call.id)
            })
    }
}
