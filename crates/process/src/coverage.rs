//! What a preload tells of the code that ran. `preloads/README.md` has the format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tapline_sources::Project;
use tapline_sources::coverage::{CheckedLines, Checkpoint, Function};

/// By file, the lines that are to have checkpoints.
pub type CheckedPaths = BTreeMap<PathBuf, BTreeSet<u32>>;

pub fn checked_paths(project: &Project, lines: &CheckedLines) -> CheckedPaths {
    lines.iter().map(|(file, lines)| (project.path_of(file), lines.clone())).collect()
}

/// As `coverage.json` has it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoverageOrder {
    /// Each process answers each number once.
    pub number: u64,
    /// The number of the first order of this count.
    pub first: u64,
    /// Those of which it matters what ran as they loaded.
    pub files: Vec<PathBuf>,
    /// Without `goes_on`, they are for the processes that start from now on.
    pub lines: CheckedPaths,
    /// Another order will follow, so what runs until then is to be counted.
    pub goes_on: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessRuns {
    pub number: u64,
    /// It began to count only after these files had loaded.
    pub late: Vec<PathBuf>,
    pub scripts: Vec<CountedScript>,
    pub modules: Vec<CountedModule>,
}

/// One of Node's.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CountedScript {
    pub text: String,
    /// The file that it is, unless it has a map.
    pub path: PathBuf,
    /// Its map's JSON, and the files in it by the names that it gives them.
    pub map: Option<String>,
    pub sources: Vec<(String, PathBuf)>,
    /// Before the process's first request.
    pub at_start: Option<ScriptCounts>,
    /// When it was loaded after that, with whatever else ran then.
    pub at_load: Option<ScriptCounts>,
    /// Since the order before.
    pub since: Option<ScriptCounts>,
    /// The order's lines had their checkpoints for `at_start` or `at_load`.
    pub was_checked: bool,
    /// It is a CommonJS module that finished loading.
    pub has_finished: bool,
}

/// What a script ran between two times.
#[derive(Debug, Serialize, Deserialize)]
pub struct ScriptCounts {
    pub functions: Vec<Function>,
    pub checkpoints: Vec<Checkpoint>,
}

/// One of Python's, by its lines.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CountedModule {
    pub path: PathBuf,
    /// Before the process's first request, or outside any function.
    pub at_start: Vec<u32>,
    /// Since the order before.
    pub since: Vec<u32>,
    /// Those of either on which a `lambda` or a one-line `def` was called.
    pub inline_calls: Vec<u32>,
    /// Of the functions that ran, the lines that would be told if they did too.
    pub compiled: Vec<u32>,
}
