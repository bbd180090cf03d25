//! What reading rules gives, whichever format they were in.

use std::collections::BTreeSet;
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
    /// The secrets that a rule's answer has stand-ins for.
    pub replaced: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// A request, an operation, a rule or a JSON pointer.
    pub about: String,
    pub why: String,
}

impl Imported {
    /// For a format in which one thing becomes several rules.
    pub(crate) fn drop_repeated_notes(&mut self) {
        for notes in [&mut self.warnings, &mut self.left_out] {
            let mut seen = BTreeSet::new();
            notes.retain(|note| seen.insert((note.about.clone(), note.why.clone())));
        }
    }
}

impl Note {
    pub fn new(about: impl Display, why: impl Display) -> Self {
        Self { about: about.to_string(), why: why.to_string() }
    }

    /// Says `what` happened to the secrets of these names, if there are any.
    pub fn naming(about: impl Display, what: &str, names: BTreeSet<String>) -> Option<Self> {
        const NAMED: usize = 10;
        let mut shown: Vec<_> = names.iter().take(NAMED).cloned().collect();
        if names.len() > NAMED {
            shown.push(format!("{} more", names.len() - NAMED));
        }
        (!names.is_empty()).then(|| Self::new(about, format!("{what} {}", shown.join(", "))))
    }
}
