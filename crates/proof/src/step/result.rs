//! What came of a step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{ActionId, Code, Error, Unseen, UnseenKind, is_default};

use crate::Verdict;

/// What an operation gave.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    pub tool: String,
    /// That operation's own output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Error>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: bool,
    /// For code. The output is only ever shown.
    #[serde(skip)]
    pub outcome: Outcome,
}

/// What every operation says of its own output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub verdict: Verdict,
    pub unseen: Vec<Unseen>,
    pub action: Option<ActionId>,
    /// The error that stopped it, or a step within it.
    pub code: Option<Code>,
}

impl Outcome {
    pub fn new(verdict: Verdict, unseen: &[Unseen]) -> Self {
        Self { verdict, unseen: unseen.to_vec(), ..Self::default() }
    }

    pub fn passed() -> Self {
        Self::failed_if(false)
    }

    pub fn failed_if(failed: bool) -> Self {
        Self::new(Verdict::of(failed, &[]), &[])
    }

    pub fn of_error(error: &Error) -> Self {
        let kind = match error.code {
            Code::Inconclusive | Code::Cancelled | Code::Internal | Code::InvalidSettings => UnseenKind::Untested,
            Code::Unreachable | Code::NoBrowser | Code::Crashed | Code::Browser | Code::Storage => {
                UnseenKind::Unreachable
            }
            code => return Self { verdict: Verdict::Failed, code: Some(code), ..Self::default() },
        };
        let unseen = vec![Unseen::new(kind, error.message.lines().next().unwrap_or_default())];
        Self { verdict: Verdict::Inconclusive, unseen, action: None, code: Some(error.code) }
    }

    pub fn is_failure(&self) -> bool {
        self.verdict != Verdict::Passed
    }
}

impl StepResult {
    pub fn of_output(tool: &str, output: Value, outcome: Outcome) -> Self {
        Self { tool: tool.to_owned(), output: Some(output), error: None, failed: outcome.is_failure(), outcome }
    }

    pub fn of_error(tool: &str, error: Error) -> Self {
        Self {
            tool: tool.to_owned(),
            output: None,
            outcome: Outcome::of_error(&error),
            error: Some(error),
            failed: true,
        }
    }
}
