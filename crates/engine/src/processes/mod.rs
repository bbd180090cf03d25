//! The programs that run under `exec` in a namespace. Each `exec` sends reports, which `intake` puts on the timeline.

mod backend;
mod counts;
mod intake;
mod loaded;
mod repeats;
mod runs;
mod variables;

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use tapline_model::{Code, Context, Result};
use tapline_process::{CheckedPaths, Order, Probe, ProcessStatus, Report};
use tokio::sync::mpsc;

pub use self::backend::Backend;
use self::intake::Intake;
pub(crate) use self::loaded::{Restart, ServedFile};
pub(crate) use self::runs::Runs;
use crate::{Capture, Client, Home, Proxies, ProxySetup, Recorder};

pub struct Processes {
    recorder: Arc<Recorder>,
    proxies: Arc<Proxies>,
    capture: Arc<Capture>,
    /// Each client that has been told how to see a server's side, with that server's port.
    told: Mutex<HashSet<(u64, u16)>>,
}

/// Whether a server's statements would be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SqlSight {
    /// It has no preload, and exports no spans.
    None,
    /// It has one of those, but may use a driver that tells nothing.
    Unproven,
    /// Its program has told of a statement.
    Proven,
}

/// One `exec`'s way in and out. It has left once `reports` is dropped.
pub struct Attachment {
    pub proxy: SocketAddr,
    pub probes: Vec<Probe>,
    /// Its processes are to have checkpoints on these lines from their start.
    pub checked: CheckedPaths,
    pub reports: mpsc::UnboundedSender<Vec<Report>>,
    /// It ends once all reports have been recorded.
    pub orders: mpsc::UnboundedReceiver<Order>,
}

impl Processes {
    pub(crate) fn new(recorder: Arc<Recorder>, proxies: Arc<Proxies>, capture: Arc<Capture>) -> Self {
        Self { recorder, proxies, capture, told: Mutex::default() }
    }

    /// Starts the proxy if need be.
    pub async fn attach(&self, client: &Client, home: &Home, lasts: bool) -> Result<Attachment> {
        self.capture.admit(client)?;
        let setup =
            ProxySetup { lasts, address: Ipv4Addr::LOCALHOST.into(), port: None, upstream: None, timeout: None };
        let url = self.proxies.start(client, home, setup).await?.url;
        let proxy = url.trim_start_matches("http://").parse().or_code(Code::Internal, "the proxy's address")?;
        for secret in tapline_process::environment::secrets(&client.variables) {
            self.recorder.remember(&secret);
        }
        let ((reports, mut batches), (ordering, orders)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let run = self.recorder.runs.add(ordering);
        let mut intake = Intake::new(self.recorder.clone(), run.clone());
        tokio::spawn(async move {
            while let Some(batch) = batches.recv().await {
                intake.take(batch).await;
                run.order(Order::Taken);
            }
            intake.end();
        });
        let checked = self.recorder.runs.checked_from_start.lock().clone().unwrap_or_default();
        Ok(Attachment { proxy, probes: self.recorder.probes.lock().clone(), checked, reports, orders })
    }

    /// Those that have ended come too, for a while. Each `exec`'s are together, with the program itself first.
    pub async fn list(&self) -> Vec<ProcessStatus> {
        self.recorder.runs.flush(true).await;
        self.known()
    }

    /// As they were last reported.
    pub fn known(&self) -> Vec<ProcessStatus> {
        self.recorder.runs.processes()
    }

    pub fn any_running(&self) -> bool {
        self.recorder.runs.any_running()
    }

    /// Of the server on that port of this machine, or with no port, of any.
    pub fn sql_sight(&self, port: Option<u16>) -> SqlSight {
        self.recorder.runs.sight_of(port)
    }

    /// Whether no program under `exec` has this port, and the client has yet to hear so.
    pub async fn is_news_of_unwatched(&self, client: &Client, port: u16) -> bool {
        let has_port = |all: Vec<ProcessStatus>| all.iter().any(|process| process.ports.contains(&port));
        let is_told = self.told.lock().contains(&(client.state_key, port));
        !is_told
            && !has_port(self.known())
            && !has_port(self.list().await)
            && self.told.lock().insert((client.state_key, port))
    }

    /// Returns once all that has happened in them is on the timeline.
    pub async fn catch_up(&self) {
        self.recorder.runs.flush(false).await;
    }
}
