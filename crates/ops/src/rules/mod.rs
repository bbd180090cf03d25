//! Writing, listing, arranging and explaining rules.

mod arrange;
mod draft;
mod explain;
mod groups;
mod history;
mod list;
mod mock;
mod remarks;
mod row;
mod write;

pub(crate) use arrange::{RuleDelete, RuleMove, RuleReset, RuleToggle};
pub(crate) use draft::RuleDraft;
pub(crate) use explain::RuleExplain;
pub(crate) use groups::{GroupAdd, GroupDelete, GroupUpdate, Groups};
pub(crate) use history::{RuleHistory, RuleUndo};
pub(crate) use list::{RuleGet, RuleSchema, Rules};
pub(crate) use mock::Mock;
pub(crate) use row::Selection;
pub(crate) use write::{RuleAdd, RuleUpdate, Written, add, refuse_masks, secrets};
