//! JSONPath in Jayway's dialect, which predates RFC 9535 and differs from it in syntax, functions and comparisons.

mod filter;
mod functions;
mod parse;
mod walk;

use std::borrow::Cow;
use std::cell::Cell;

use serde_json::Value;

use crate::Invalid;
use filter::{Filter, Operand};
use walk::Walk;

#[derive(Clone, Debug)]
pub struct JsonPath {
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Fields(Vec<String>),
    Indexes(Vec<i64>),
    Slice(Option<i64>, Option<i64>),
    Wildcard,
    Descend,
    Filter(Filter),
    Function(String, Vec<Operand>),
}

/// Why a path gave no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss {
    NotFound,
    /// A filter or a function was applied to something it cannot take.
    Inapplicable,
    TooMuchWork,
}

impl JsonPath {
    pub fn new(source: &str) -> Result<Self, Invalid> {
        parse::parse(source)
    }

    /// The value of a path that names one place, and otherwise an array of all that it finds.
    pub fn read<'v>(&self, root: &'v Value) -> Result<Cow<'v, Value>, Miss> {
        Walk { root, absent: walk::Absent::Skip, work: &Cell::new(0) }.read(self, root)
    }

    /// Like `read`, but a missing last field is `null`, as it is in templates.
    pub fn read_or_null<'v>(&self, root: &'v Value) -> Result<Cow<'v, Value>, Miss> {
        Walk { root, absent: walk::Absent::Null, work: &Cell::new(0) }.read(self, root)
    }

    /// The JSON pointer of each place in `root` that the path finds, for editing them.
    pub fn pointers(&self, root: &Value) -> Result<Vec<String>, Miss> {
        Walk { root, absent: walk::Absent::Skip, work: &Cell::new(0) }.pointers(self)
    }

    /// Whether the path names one place, so that its result is not wrapped in an array.
    pub fn is_definite(&self) -> bool {
        self.steps.iter().enumerate().all(|(index, step)| step.is_definite(index + 1 == self.steps.len()))
    }
}

impl Step {
    fn is_definite(&self, is_last: bool) -> bool {
        match self {
            Self::Fields(names) => names.len() == 1 || is_last,
            Self::Indexes(indexes) => indexes.len() == 1,
            Self::Function(..) => true,
            _ => false,
        }
    }
}
