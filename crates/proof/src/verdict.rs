//! What came of checking something.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Unseen, name_of};

/// The worst of several decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// The evidence does not say.
    #[default]
    Inconclusive,
    Failed,
}

impl Verdict {
    /// A failure that was seen stands, whatever else was missed. A pass needs nothing to have been missed.
    pub fn of(failure_seen: bool, unseen: &[Unseen]) -> Self {
        match (failure_seen, unseen) {
            (true, _) => Self::Failed,
            (false, []) => Self::Passed,
            (false, _) => Self::Inconclusive,
        }
    }
}

/// As the start of a reply's line.
impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if *self == Self::Passed { "" } else { "! " }, name_of(self))
    }
}
