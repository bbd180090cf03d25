//! Flows: saving, checking, running and exporting them.

mod expect;
mod export;
mod export_table;
mod load;
mod play;
mod reach;
mod recording;
mod save;
pub(crate) mod spread;
mod test_run;
mod variables;
mod verify;

pub(crate) use expect::Expect;
pub(crate) use export::FlowExport;
pub(crate) use load::load;
pub(crate) use play::{Play, Script, Stop, Trace, admit, screenshot};
pub(crate) use recording::{Recording, actions_in, keeping, opens_page};
pub(crate) use save::FlowSave;
pub(crate) use test_run::TestRun;
pub(crate) use verify::FlowVerify;
