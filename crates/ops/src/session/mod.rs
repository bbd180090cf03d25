//! Operations about tapline itself, and those that call others.

mod call;
mod help;
mod run;
mod status;
pub(crate) mod steps;

pub(crate) use call::{Call, Called, Read};
pub(crate) use help::Help;
pub(crate) use run::Run;
pub(crate) use status::Status;
