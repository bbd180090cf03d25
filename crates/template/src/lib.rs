//! WireMock's response templates: Handlebars.java's language, the request model and the helpers. No I/O, no clock and
//! no randomness but the caller's seed.

mod helpers;
mod input;
mod render;
mod scope;
mod syntax;
mod value;

use std::sync::Arc;

pub use input::{Input, Part, SystemValue};

#[derive(Clone, Debug)]
pub struct Template(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: String,
    nodes: Result<Vec<syntax::Node>, String>,
}

impl Template {
    /// Never fails, because WireMock accepts any template and only fails when it serves a bad one.
    pub fn new(source: &str) -> Self {
        let nodes = syntax::parse(source).map_err(|fault| fault.describe(source));
        Self(Arc::new(Compiled { source: source.into(), nodes }))
    }

    /// The syntax error or unknown helper that makes every render fail, after its line and column.
    pub fn problem(&self) -> Option<&str> {
        self.0.nodes.as_ref().err().map(String::as_str)
    }

    /// Whether every render gives the source unchanged.
    pub fn is_literal(&self) -> bool {
        syntax::templated_range(&self.0.source).is_none()
    }

    /// An error is what WireMock serves as a 500.
    pub fn render(&self, input: &Input) -> Result<String, String> {
        if self.is_literal() {
            return Ok(self.0.source.clone());
        }
        let nodes = self.0.nodes.as_ref().map_err(String::clone)?;
        render::render(nodes, input).map_err(|fault| fault.describe(&self.0.source))
    }
}

/// Why a template failed, and at which byte of its source if that is known yet.
#[derive(Debug)]
struct Fault {
    at: Option<usize>,
    message: String,
}

impl Fault {
    fn at(mut self, position: usize) -> Self {
        self.at.get_or_insert(position);
        self
    }

    fn describe(&self, source: &str) -> String {
        let before = source.get(..self.at.unwrap_or(0)).unwrap_or_default();
        let column = before.chars().rev().take_while(|c| *c != '\n').count();
        format!("{}:{column}: {}", before.matches('\n').count() + 1, self.message)
    }
}

impl<T: std::fmt::Display> From<T> for Fault {
    fn from(message: T) -> Self {
        Self { at: None, message: message.to_string() }
    }
}
