//! Adding, listing and deleting rules.

mod list;
mod mock;

pub(crate) use list::{RuleDelete, Rules};
pub(crate) use mock::Mock;
