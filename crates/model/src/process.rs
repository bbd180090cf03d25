//! What is seen of a program under `exec`, beside its console entries and statements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Frame, ProbeId, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessName {
    /// The program, such as `node`, or a service's name.
    pub name: String,
    /// Absent for a service that did not tell it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProcessEvent {
    pub process: ProcessName,
    pub command: String,
    #[serde(flatten)]
    pub change: ProcessChange,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum ProcessChange {
    Started,
    /// It takes the place of one that has ended.
    Restarted,
    Exited(Exit),
    /// It made a connection that went round the proxy, and so round the rules.
    Unrouted {
        to: String,
        why: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stack: Vec<Frame>,
    },
}

/// The code and the signal of a child are known only if it or its parent has a preload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Exit {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// It failed, as opposed to finishing or being told to end.
    #[serde(skip_serializing_if = "is_default")]
    pub crashed: bool,
}

/// A probe's line was about to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProbeHit {
    pub probe: ProbeId,
    /// Its place, with the values as variables.
    pub frame: Frame,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<ProcessName>,
    /// Further hits that came too fast to be told.
    #[serde(skip_serializing_if = "is_default")]
    pub more: u64,
}

impl ProcessEvent {
    pub fn is_crash(&self) -> bool {
        matches!(self.change, ProcessChange::Exited(Exit { crashed: true, .. }))
    }
}

/// `crashed with code 1`, `exited on SIGTERM`.
impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.crashed { "crashed" } else { "exited" })?;
        match (&self.signal, self.code) {
            (Some(signal), _) => write!(f, " on {}", crate::text::inline(signal, 20)),
            (None, Some(code)) => write!(f, " with code {code}"),
            (None, None) => Ok(()),
        }
    }
}
