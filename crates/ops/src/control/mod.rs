//! The user's say over agents: what they are asked, what may show unmasked, and the record of every call.

mod approvals;
mod calls;
mod consent;
mod logging;
mod stats;
mod unmasked;

pub(crate) use approvals::{ApprovalAnswer, Approvals};
pub(crate) use calls::Calls;
pub(crate) use consent::Question;
pub(crate) use logging::Logging;
pub(crate) use stats::Stats;
pub(crate) use unmasked::Unmasked;
