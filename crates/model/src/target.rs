//! How a person names an element: `e7`, `button "Sign in"`, `text "More"` or `css=…`, narrowed with `>>`.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Ref, Result, serde_as_string};

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    source: String,
}

impl From<Ref> for Target {
    fn from(reference: Ref) -> Self {
        Self { source: reference.to_string() }
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self { source: text.trim().to_owned() })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_string!(Target);
