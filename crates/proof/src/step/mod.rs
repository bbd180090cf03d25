//! One step of a flow: as it is written, what it means, and what came of it.

mod meaning;
mod result;
pub mod template;

use std::collections::BTreeSet;

pub use meaning::{Change, Meaning, Parsed, Setting, Subject};
pub use result::{Outcome, StepResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::text::inline;
use tapline_model::{Error, Result};
use tapline_rules::json;
pub use template::Variables;

pub const MOST_STEPS: usize = 1000;

/// An operation with its arguments, or with its first argument alone. Its texts may have variables in them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", into = "Value")]
pub struct Step {
    pub operation: String,
    pub args: Value,
}

impl Step {
    /// Arguments that are `null` are left out.
    pub fn new(operation: &str, mut args: Value) -> Self {
        if let Value::Object(named) = &mut args {
            named.retain(|_, value| !value.is_null());
        }
        Self { operation: operation.to_owned(), args }
    }

    pub fn variables(&self) -> BTreeSet<String> {
        template::names_in(&self.args)
    }

    /// With each variable's value in its place.
    pub fn filled(&self, value_of: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut args = self.args.clone();
        template::fill(&mut args, &value_of)?;
        Ok(Self { operation: self.operation.clone(), args })
    }
}

/// `click button "Save"`
impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let args = json::text(&self.args);
        write!(f, "{} {}", self.operation, inline(&args, 160))
    }
}

impl Step {
    /// For a person: `fill textbox "Name", value Ada`.
    pub fn in_words(&self) -> String {
        let argument = |(name, value): (&String, &Value)| match name.as_str() {
            "target" | "url" => json::text(value),
            name => format!("{} {}", name.replace('_', " "), json::text(value)),
        };
        let args = match &self.args {
            Value::Null => String::new(),
            Value::Object(args) => args.iter().map(argument).collect::<Vec<_>>().join(", "),
            other => json::text(other),
        };
        format!("{} {}", self.operation, inline(&args, 400))
    }
}

impl TryFrom<Value> for Step {
    type Error = Error;

    fn try_from(written: Value) -> Result<Self> {
        let hint = r#"write {"click":"e7"}, or {"fill":{"target":"e3","value":"Ada"}}"#;
        let mut entries = match written {
            Value::Object(entries) => entries,
            Value::String(operation) if !operation.contains(['"', ':']) => {
                return Ok(Self { operation, args: Value::Null });
            }
            _ => return Err(Error::invalid("a step is an operation's name with its arguments").hint(hint)),
        };
        // Agents also write a step as they would write a call.
        if let Some(Value::String(operation)) = entries.get("tool").cloned()
            && entries.keys().all(|key| key == "tool" || key == "args")
        {
            return Ok(Self { operation, args: entries.remove("args").unwrap_or_default() });
        }
        let count = entries.len();
        match entries.into_iter().next() {
            Some((operation, args)) if count == 1 => Ok(Self { operation, args }),
            _ => Err(Error::invalid(format!("a step has one key, its operation, and this has {count}")).hint(hint)),
        }
    }
}

impl From<Step> for Value {
    fn from(Step { operation, args }: Step) -> Self {
        json!({ operation: args })
    }
}
