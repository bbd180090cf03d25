//! The programs under `exec`, and probes in them.

mod list;
mod probes;

pub(crate) use list::{ListProcesses, describe};
pub(crate) use probes::{ProbeAdd, ProbeDelete, Probes};
