//! Running a program and seeing inside it. Three layers feed one kind of [`Report`]:
//!
//! - its output, which is copied as it is and read for stack traces (`program`, `printed`);
//! - the records of the Node and Python preloads (`spool`, and `preloads/README.md`);
//! - what it exports over OTLP (`otlp`).
//!
//! All of this runs in `exec`, the program's parent. It knows no timeline: a report says which request it belongs to
//! in the program's own terms, and the engine finds the event that this means.

mod coverage;
pub mod environment;
mod otlp;
mod places;
mod preloads;
mod printed;
mod probe;
mod program;
mod report;
mod spool;
mod watcher;

pub use coverage::{
    CheckedPaths, CountedModule, CountedScript, CoverageOrder, ProcessRuns, ScriptCounts, checked_paths,
};
pub use otlp::OtlpReceiver;
pub use preloads::unpack_preloads;
pub use probe::{Probe, ProbeState, ProbeValue};
pub use program::{Ended, Program, Setup, are_running, end_like, end_tree};
pub use report::*;
pub use watcher::Watcher;
