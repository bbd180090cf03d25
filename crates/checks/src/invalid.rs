//! Why an operator, a pattern or a document was refused.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// A JSON pointer inside the operator object. Empty when the whole of it is at fault.
    pub pointer: String,
    pub message: String,
}

impl Invalid {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { pointer: String::new(), message: message.into() }
    }

    pub(crate) fn under(mut self, key: impl fmt::Display) -> Self {
        self.pointer = format!("/{key}{}", self.pointer);
        self
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Invalid {}
