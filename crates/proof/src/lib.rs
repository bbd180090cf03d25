//! Showing that an app works, or that it does not.
//!
//! A [flow](flow) is typed [steps](step), which [`record`] makes from what was done. One runner plays them, and a
//! flow's verdict, a [case](case) and a [sweep](sweep) are three ways to judge such a run. Each has a `judge` that is
//! pure: it is given what was seen and what was not, and what was not seen never passes.
//!
//! Steps are carried out through [`Operations`], so the caller's policy applies to each.

pub mod case;
pub mod expect;
pub mod explore;
pub mod flow;
mod operations;
pub mod playwright;
pub mod prove;
pub mod record;
pub mod replay;
pub mod step;
pub mod sweep;
#[cfg(test)]
mod tests;
mod verdict;

pub use operations::Operations;
pub use verdict::Verdict;
