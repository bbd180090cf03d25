//! Flows: saving, checking, running and exporting them.

mod expect;
mod explore;
mod export;
mod prove;
mod results;
mod save;
mod sweep;
mod test_run;
mod verify;

pub(crate) use explore::Explore;
pub(crate) use export::FlowExport;
pub(crate) use prove::Prove;
pub(crate) use results::Results;
pub(crate) use save::FlowSave;
pub(crate) use sweep::FlowSweep;
pub(crate) use tapline_proof::expect::Expect;
pub(crate) use test_run::TestRun;
pub(crate) use verify::{FlowVerify, render_stop};
