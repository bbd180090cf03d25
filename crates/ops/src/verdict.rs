//! What came of checking an expectation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::name_of;

/// The worst of several decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Passed,
    /// The evidence does not say.
    Inconclusive,
    Failed,
}

/// As the start of a reply's line.
impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if *self == Self::Passed { "" } else { "! " }, name_of(self))
    }
}
