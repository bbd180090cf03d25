//! What reading rules gives, whichever format they were in.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_rules::{Group, Rule};

#[derive(Debug, Default)]
pub struct Imported {
    pub groups: Vec<Group>,
    /// In the order that they are to be tried.
    pub rules: Vec<Rule>,
    /// What became no rule.
    pub left_out: Vec<Note>,
    /// What became a rule that does less, or otherwise.
    pub warnings: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// A request, an operation, a rule or a JSON pointer.
    pub about: String,
    pub why: String,
}

impl Note {
    pub fn new(about: impl Display, why: impl Display) -> Self {
        Self { about: about.to_string(), why: why.to_string() }
    }
}
