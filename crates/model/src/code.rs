//! How the code that runs stands to the code on disk.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::inline;

const MOST_NAMED: usize = 5;
const PATH_CHARS: usize = 160;

/// Files are named from the project's root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum CodeEvent {
    /// These were edited, and their new code is running.
    Updated {
        files: Vec<String>,
    },
    /// What runs differs from these.
    Stale {
        files: Vec<String>,
        /// The command of the process that runs them. Absent for the page.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        process: Option<String>,
    },
    BuildError(BuildError),
    /// The page did not hand over its scripts or their source maps in time.
    Unchecked,
}

/// Why a development server cannot build the app.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BuildError {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub message: String,
}

impl CodeEvent {
    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Stale { .. })
    }
}

impl std::fmt::Display for CodeEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Updated { files } => write!(f, "updated {}", listed(files)),
            Self::Unchecked => f.write_str("the page's scripts could not be compared with the files on disk in time"),
            Self::Stale { files, process: None } => {
                write!(f, "the page runs code that differs from {} on disk; reload it, or rebuild", listed(files))
            }
            Self::Stale { files, process: Some(command) } => {
                write!(f, "{} runs code that differs from {} on disk; restart it", inline(command, 80), listed(files))
            }
            Self::BuildError(BuildError { file, line, message }) => {
                if let Some(file) = file {
                    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                    write!(f, "{}{line} ", inline(file, PATH_CHARS))?;
                }
                f.write_str(&inline(message, 240))
            }
        }
    }
}

fn listed(files: &[String]) -> String {
    let named: Vec<_> = files.iter().take(MOST_NAMED).map(|file| inline(file, PATH_CHARS)).collect();
    match files.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
