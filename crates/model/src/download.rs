//! What became of a download.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Download {
    pub state: DownloadState,
    /// The bytes received.
    pub size: u64,
    /// Absent until it is complete, and when the browser kept it in a folder of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DownloadState {
    #[default]
    Running,
    Complete,
    Denied,
    /// It broke off, or was cancelled.
    Failed,
}
