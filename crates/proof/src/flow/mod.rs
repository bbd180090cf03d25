//! A flow: its file, running it, and its verdict.

mod judge;
pub mod load;
mod run;
mod script;
pub mod spread;
mod trace;
mod verify;

use std::collections::BTreeSet;

pub use judge::Evidence;
pub(crate) use judge::app_down;
pub use run::{Run, Stop, screenshot};
pub(crate) use script::check_lasting;
pub use script::{Options, Script};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_formats::document;
use tapline_model::{Code, Error, Result, is_default};
use tapline_rules::Rule;
pub use trace::Trace;
pub use verify::{FlowRun, Verified, verify};

use crate::step::{MOST_STEPS, Step};

pub const VERSION: u32 = 1;

/// Users commit these, so a field is never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    pub version: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Where paths are taken from when the caller names no other.
    #[serde(skip_serializing_if = "is_default")]
    pub base_url: Option<String>,
    pub steps: Vec<Step>,
    /// Rules that answer the app's calls.
    #[serde(skip_serializing_if = "is_default")]
    pub traffic: Vec<Rule>,
    /// Rules for its documents and assets, which answer only in an offline run, when the app cannot be reached.
    #[serde(skip_serializing_if = "is_default")]
    pub pages: Vec<Rule>,
    /// The line that each step starts on, if it was read from a file.
    #[serde(skip)]
    pub lines: Vec<u64>,
}

impl Flow {
    /// `None` for a document of another kind, which has no `steps`.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let Value::Object(mut fields) = document::parse_exactly(bytes)? else { return Ok(None) };
        // The steps are read apart, so that a flaw in one is named with its line.
        let Some(steps) = fields.shift_remove("steps") else { return Ok(None) };
        if let Some(version) = fields.get("version").and_then(Value::as_u64).filter(|it| *it != u64::from(VERSION)) {
            let error = Error::invalid(format!("it has version {version}, and this tapline reads {VERSION}"));
            return Err(error.hint("a higher version needs a newer tapline"));
        }
        fields.retain(|_, field| !field.is_null());
        let mut flow: Self = tapline_rules::json::read(&fields.into())?;
        let steps = match steps {
            Value::Array(steps) => steps,
            Value::Null => Vec::new(),
            _ => return Err(Error::invalid("steps must be a list")),
        };
        if steps.is_empty() {
            return Err(Error::invalid("steps is empty"));
        }
        if steps.len() > MOST_STEPS {
            return Err(Error::new(
                Code::TooLarge,
                format!("a flow has at most {MOST_STEPS} steps, not {}", steps.len()),
            ));
        }
        flow.lines = tapline_formats::flow::lines(bytes).unwrap_or_default();
        for (index, step) in steps.into_iter().enumerate() {
            flow.steps.push(Step::try_from(step).map_err(|error| error.within(flow.place(index)))?);
        }
        Ok(Some(flow))
    }

    pub fn to_yaml(&self) -> Result<String> {
        document::to_yaml(&json!(self))
    }

    /// `step 3 (line 7)`, for the step at `index`.
    pub fn place(&self, index: usize) -> String {
        let line = self.lines.get(index).map(|line| format!(" (line {line})"));
        format!("step {}{}", index + 1, line.unwrap_or_default())
    }

    /// The variables that its steps use.
    pub fn variables(&self) -> BTreeSet<String> {
        self.steps.iter().flat_map(Step::variables).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOW: &str =
        "version: 1\n\nsteps:\n  - navigate: /a\n  # Then.\n  - fill:\n      value: ${B}${A}$${C}\n  - snapshot\n";

    #[test]
    fn a_flow_reads_alike_however_it_was_saved() {
        let clean = Flow::read(FLOW.as_bytes()).unwrap().unwrap();
        assert_eq!(clean.lines, [4, 6, 8]);
        assert_eq!(Vec::from_iter(clean.variables()), ["A", "B"]);
        assert_eq!(Flow::read(format!("\u{feff}{}", FLOW.replace('\n', "\r\n")).as_bytes()), Ok(Some(clean.clone())));
        assert_eq!(Flow::read(clean.to_yaml().unwrap().as_bytes()).unwrap().unwrap().steps, clean.steps);
    }

    #[test]
    fn what_is_no_flow_of_this_version_says_why() {
        let refusal = |text: &str| Flow::read(text.as_bytes()).unwrap_err().message;
        assert!(refusal("version: 2\nsteps: [{later: 1}]\nnew: 1").contains("version 2"));
        assert!(refusal("steps: [snapshot]\nbaseurl: x").contains("baseurl"));
        assert_eq!(refusal("steps:"), "steps is empty");
        assert!(
            refusal("steps:\n  - snapshot\n  - { click: a, fill: b }")
                .starts_with("step 2 (line 3): a step has one key")
        );
        assert_eq!(Flow::read(b"rules: []"), Ok(None));
    }
}
