//! XPath 1.0. Without namespace bindings a name matches by its local part alone, as it does in WireMock.

mod evaluate;
mod functions;
mod parse;

use std::cell::Cell;

use crate::Invalid;
use crate::xml::{Document, NodeId};

#[derive(Clone, Debug)]
pub struct XPath {
    expression: Expr,
    namespaces: Vec<(String, String)>,
}

/// The value of an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Selected {
    /// In document order.
    Nodes(Vec<NodeId>),
    Text(String),
    Number(f64),
    Boolean(bool),
}

#[derive(Clone, Debug)]
enum Expr {
    Constant(Selected),
    Root,
    Context,
    /// Operands of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(&'static str, Expr)>),
    Call(String, Vec<Expr>),
    Filtered(Box<Expr>, Vec<Expr>),
    Path(Box<Expr>, Vec<Step>),
}

#[derive(Clone, Debug)]
struct Step {
    axis: &'static str,
    test: Test,
    predicates: Vec<Expr>,
}

#[derive(Clone, Debug)]
enum Test {
    /// A prefix, and a local name that may be `*`.
    Name(Option<String>, String),
    Node,
    Text,
    Comment,
    Instruction(Option<String>),
}

impl XPath {
    /// `namespaces` binds prefixes to URIs.
    pub fn new(source: &str, namespaces: Vec<(String, String)>) -> Result<Self, Invalid> {
        Ok(Self { expression: parse::parse(source)?, namespaces })
    }

    /// `None` if the expression misuses a value or a prefix, or takes too much work.
    pub fn select(&self, document: &Document) -> Option<Selected> {
        if !self.namespaces.is_empty() && document.unbound_prefix.is_some() {
            return None;
        }
        let evaluator = evaluate::Evaluator { document, namespaces: &self.namespaces, work: Cell::new(0) };
        evaluator.value(&self.expression, evaluate::Focus { node: 0, position: 1, size: 1 })
    }
}

impl Selected {
    /// The text of each result, as a sub-matcher or a template sees it.
    pub fn shown<'a>(&'a self, document: &'a Document) -> Box<dyn Iterator<Item = String> + 'a> {
        match self {
            Self::Nodes(nodes) => Box::new(nodes.iter().map(|&id| document.show(id))),
            _ => Box::new(std::iter::once(self.text(document))),
        }
    }

    fn text(&self, document: &Document) -> String {
        match self {
            Self::Nodes(nodes) => nodes.first().map(|&id| document.text(id)).unwrap_or_default(),
            Self::Text(text) => text.clone(),
            Self::Number(number) => (number + 0.0).to_string().replace("inf", "Infinity"),
            Self::Boolean(truth) => truth.to_string(),
        }
    }

    fn number(&self, document: &Document) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Boolean(truth) => f64::from(*truth),
            _ => Some(self.text(document).trim())
                .filter(|text| text.chars().all(|c| c.is_ascii_digit() || "-.".contains(c)))
                .and_then(|text| text.parse().ok())
                .unwrap_or(f64::NAN),
        }
    }

    fn is_true(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Boolean(truth) => *truth,
        }
    }

    fn into_nodes(self) -> Option<Vec<NodeId>> {
        if let Self::Nodes(nodes) = self { Some(nodes) } else { None }
    }
}
