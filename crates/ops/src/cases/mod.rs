//! Cases: a failure, the steps that led to it, and each attempt to show that it has gone.

mod list;
mod open;
mod report;
mod verify;

pub(crate) use list::{CaseForget, CaseShow, Cases};
pub(crate) use open::CaseOpen;
pub(crate) use report::CaseReport;
pub(crate) use verify::CaseVerify;
