//! Sending a captured request again, and holding answers against each other, expectations and a description.

mod compare;
mod contract;
mod diff;
mod expected;
mod outgoing;
mod pair;
mod runs;
mod send;
mod table;

pub(crate) use compare::Compare;
pub(crate) use contract::ContractCheck;
pub(crate) use diff::are_same;
pub(crate) use outgoing::{Outgoing, SAFE_METHODS};
pub(crate) use send::{Replay, unmasked};
pub(crate) use table::{ReplayRow, ResolvedRow};
