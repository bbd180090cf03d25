//! The one error type: a code for programs, a message that names the cause, and a hint that names the next step.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub code: Code,
    /// What stood in the way. Further lines list candidates or quote another program.
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The call that follows the hint. The pipeline spells it in the client's own way and joins it to the hint.
    #[serde(skip)]
    pub next: Option<Box<Call>>,
    /// The JSON pointer that the message starts with, when it is about a place in a document.
    #[serde(skip)]
    pub pointer: Option<Box<str>>,
}

/// A call that a reply suggests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub tool: String,
    pub args: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// An argument is unknown, missing or malformed.
    InvalidArgument,
    /// No operation has that name.
    UnknownOperation,
    /// A setting, or the file that holds it, is wrong.
    InvalidSettings,
    /// The client's policy or file roots forbid it.
    Denied,
    /// Nothing has that id, name or description.
    NotFound,
    /// More than one thing matches equally well.
    Ambiguous,
    /// The ref's node has left the page.
    StaleRef,
    /// Another element would receive the input.
    Covered,
    /// The target is hidden, disabled, read-only or of the wrong kind.
    NotActionable,
    /// A JavaScript dialog blocks the page.
    DialogOpen,
    /// The URL did not load.
    Unreachable,
    /// The script threw.
    ScriptFailed,
    /// It did not happen in time.
    Timeout,
    /// What it needed to know could not be observed.
    Inconclusive,
    /// It was cancelled.
    Cancelled,
    /// There is no tab to work in, or it closed.
    NoTab,
    /// The tab or the browser crashed.
    Crashed,
    /// No browser could be found, started or attached to.
    NoBrowser,
    /// The browser refused a command.
    Browser,
    /// The input is past a stated limit.
    TooLarge,
    /// The file is already there.
    Exists,
    /// Another program is listening on the port.
    PortBusy,
    /// It has changed since, or belongs to someone else.
    Conflict,
    /// A file or the database could not be read or written.
    Storage,
    /// The daemon could not be started or reached.
    Daemon,
    /// A fault in tapline.
    Internal,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, next: None, pointer: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// A hint that ends in a call, as in `.next("list the open tabs", "tabs", json!({}))`.
    #[must_use]
    pub fn next(self, hint: impl Into<String>, tool: &str, args: serde_json::Value) -> Self {
        Self { next: Some(Box::new(Call { tool: tool.to_owned(), args })), ..self.hint(hint) }
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), pointer: None, ..self }
    }

    /// The same error about another place in its document, which `place` makes of the present one. The whole
    /// document's pointer is empty.
    #[must_use]
    pub fn repointed(self, place: impl FnOnce(&str) -> String) -> Self {
        let present = self.pointer.as_deref().unwrap_or_default();
        let cause = self.pointer.as_ref().and_then(|pointer| self.message.strip_prefix(&format!("{pointer}: ")));
        let cause = cause.unwrap_or(&self.message);
        match place(present) {
            pointer if pointer.is_empty() => Self { message: cause.to_owned(), pointer: None, ..self },
            pointer => Self { message: format!("{pointer}: {cause}"), pointer: Some(pointer.into()), ..self },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

/// Turns another library's error into ours, saying what was being done.
pub trait Context<T> {
    fn or_code(self, code: Code, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn or_code(self, code: Code, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::new(code, format!("{doing}: {cause}")))
    }
}
