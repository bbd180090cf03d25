//! Sending a captured request again, and holding answers against each other and against expectations.

mod diff;
mod expected;
mod outgoing;
mod pair;
mod runs;
mod send;
mod table;
mod written;

pub use diff::{JsonChange, MOST_CHANGES, check_pointers};
pub(crate) use diff::{are_same, json_for};
pub use expected::{Expected, Judged};
pub(crate) use outgoing::SAFE_METHODS;
pub use outgoing::{Outgoing, Overrides};
pub use pair::{Compared, Difference, Pair, Side, whole_body};
pub use runs::{Run, unseen_in};
pub use send::{rule_from, unmasked};
pub use table::{ReplayRow, ResolvedRow, run_table};
