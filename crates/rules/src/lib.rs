//! The rule engine: match a request, plan the answer, explain a miss.
//!
//! It does no I/O and reads no clock. Whoever holds the request asks a [`RuleSet`] for a [`Plan`] and carries it out.

mod answer;
mod check;
mod cors;
mod near_miss;
mod rule;
mod set;
#[cfg(test)]
mod tests;

pub use answer::{Answer, Plan};
pub use near_miss::NearMiss;
pub use rule::{Fault, Matcher, Outcome, Respond, Rule};
pub use set::{Request, RuleSet};
