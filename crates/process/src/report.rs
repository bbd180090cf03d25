//! What `exec` and the engine say to each other.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{CallKey, Entry, Exchange, Exit, Frame, Millis, ProbeId, ProcessName, Statement};

use crate::{CoverageOrder, Probe, ProbeState, ProcessRuns};

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// Comes before anything that is tied to it.
    Serving(Box<Served>),
    /// With no status, its process ended first.
    Answered {
        request: String,
        status: Option<u16>,
        at: Millis,
    },
    /// It has no id yet.
    Entry {
        at: Millis,
        tie: Tie,
        entry: Entry,
    },
    Statement {
        at: Millis,
        tie: Tie,
        statement: Box<Statement>,
        connection: Option<String>,
        /// Whether a transaction is open afterwards, if the driver knows.
        open: Option<bool>,
    },
    /// The place that made a request which goes through the proxy.
    Call {
        tie: Tie,
        key: CallKey,
        stack: Vec<Frame>,
    },
    /// A request that a span tells of, which the proxy may have seen too.
    ClientSpan {
        tie: Tie,
        exchange: Box<Exchange>,
    },
    /// The span of a whole request has come, so nothing more is owed of that trace.
    ServerSpan {
        traceparent: String,
    },
    Secrets(Vec<String>),
    /// All of them, whenever one has changed.
    Processes(Vec<ProcessStatus>),
    /// Files of the app's that a server has read, each with when it did.
    Loaded {
        pid: u32,
        files: Vec<(std::path::PathBuf, Millis)>,
    },
    ProbeState {
        pid: u32,
        probe: ProbeId,
        state: ProbeState,
    },
    /// `is_main` is false for a worker's.
    Covered {
        pid: u32,
        is_main: bool,
        runs: Box<ProcessRuns>,
    },
    /// All that had happened by the [`Order::Flush`] with this number has been reported.
    Flushed(u64),
}

/// What is known of the request that something belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tie {
    /// The name of a [`Served`].
    Request(String),
    /// A span's or a log record's `traceparent`.
    Trace(String),
    /// Only when it happened.
    Time,
    /// It is known to belong to none.
    None,
}

/// A request, as the process that serves it saw it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Served {
    /// Unique under its `exec`.
    pub name: String,
    pub at: Millis,
    pub process: ProcessName,
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub host: Option<String>,
    pub traceparent: Option<String>,
    pub agent: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// With `ports`, every process's are looked up first, which takes a moment.
    Flush {
        number: u64,
        ports: bool,
    },
    /// All of them.
    Probes(Vec<Probe>),
    Cover(CoverageOrder),
    /// One batch of reports has been dealt with.
    Taken,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessStatus {
    pub pid: u32,
    /// Absent for the one that `exec` started.
    pub parent: Option<u32>,
    pub command: String,
    pub ports: Vec<u16>,
    pub started: Millis,
    /// How many times it has been started again.
    pub restarts: u32,
    /// The runtime that its preload runs in, such as `node 22.1.0`.
    pub preload: Option<String>,
    /// Absent while it runs.
    pub exit: Option<Exit>,
}
