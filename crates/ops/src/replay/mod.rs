//! Sending a captured request again, and holding answers against each other, expectations and a description.

mod compare;
mod contract;
mod send;
mod written;

pub(crate) use compare::Compare;
pub(crate) use contract::ContractCheck;
pub(crate) use send::Replay;
