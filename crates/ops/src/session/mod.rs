//! Operations about tapline itself, and those that call others.

mod call;
mod help;
mod run;
mod search;
mod status;

pub(crate) use call::{Call, Read};
pub(crate) use help::Help;
pub(crate) use run::Run;
pub(crate) use status::Status;
