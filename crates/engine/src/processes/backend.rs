//! Knowing a process again after it has been restarted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::Redactor;
use tapline_process::ProcessStatus;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Backend {
    /// Masked.
    pub command: String,
    pub ports: Vec<u16>,
    pub preloaded: bool,
}

impl Backend {
    pub fn of(process: &ProcessStatus, redactor: &Redactor) -> Self {
        let command = redactor.text(&process.command).into_owned();
        Self { command, ports: process.ports.clone(), preloaded: process.preload.is_some() }
    }

    /// It is the same program, and no less of it is seen.
    pub fn stands_for(&self, earlier: &Self) -> bool {
        let is_same = self.command == earlier.command || self.ports.iter().any(|port| earlier.ports.contains(port));
        is_same && (self.preloaded || !earlier.preloaded)
    }
}
