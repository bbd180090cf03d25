//! Evaluates an expression's paths and operators against a document.

use std::cell::Cell;

use super::{Expr, Selected, Step, Test};
use crate::xml::{Document, Kind, NodeId};

const MAX_WORK: usize = 10_000_000;

pub struct Evaluator<'a> {
    pub document: &'a Document,
    pub namespaces: &'a [(String, String)],
    pub work: Cell<usize>,
}

#[derive(Clone, Copy)]
pub struct Focus {
    pub node: NodeId,
    pub position: usize,
    pub size: usize,
}

impl Evaluator<'_> {
    pub fn spend(&self, work: usize) -> Option<()> {
        self.work.set(self.work.get() + work);
        (self.work.get() <= MAX_WORK).then_some(())
    }

    /// A value as a string, paying for the nodes and the text that it takes to make it.
    pub fn text(&self, value: &Selected) -> Option<String> {
        if let Selected::Nodes(nodes) = value {
            self.spend(nodes.first().map_or(0, |&id| self.document.nodes[id].end - id))?;
        }
        Some(value.text(self.document)).filter(|text| self.spend(text.len() / 16).is_some())
    }

    pub fn number(&self, value: &Selected) -> Option<f64> {
        match value {
            Selected::Nodes(_) => Some(Selected::Text(self.text(value)?).number(self.document)),
            _ => Some(value.number(self.document)),
        }
    }

    pub fn namespace(&self, id: NodeId) -> &str {
        if self.namespaces.is_empty() { "" } else { self.document.namespace(id) }
    }

    pub fn value(&self, expression: &Expr, focus: Focus) -> Option<Selected> {
        self.spend(1)?;
        match expression {
            Expr::Constant(value) => Some(value.clone()),
            Expr::Root => Some(Selected::Nodes(vec![0])),
            Expr::Context => Some(Selected::Nodes(vec![focus.node])),
            Expr::Chain(first, rest) => {
                rest.iter().try_fold(self.value(first, focus)?, |left, (operator, right)| {
                    match (*operator, left.is_true()) {
                        ("or", true) | ("and", false) => Some(Selected::Boolean(left.is_true())),
                        _ => self.apply(operator, left, self.value(right, focus)?),
                    }
                })
            }
            Expr::Call(name, arguments) => {
                let arguments: Option<Vec<_>> = arguments.iter().map(|argument| self.value(argument, focus)).collect();
                self.call(name, &arguments?, focus)
            }
            Expr::Filtered(inner, predicates) if predicates.is_empty() => self.value(inner, focus),
            Expr::Filtered(inner, predicates) => {
                self.filter(self.value(inner, focus)?.into_nodes()?, predicates).map(Selected::Nodes)
            }
            Expr::Path(start, steps) => {
                let start = self.value(start, focus)?.into_nodes()?;
                let mut nodes = steps.iter().try_fold(start, |nodes, step| self.step(&nodes, step))?;
                if self.namespaces.is_empty() && is_lone_descent(steps) {
                    nodes.retain(|&id| !self.document.nodes[id].name.contains(':'));
                }
                Some(Selected::Nodes(nodes))
            }
        }
    }

    fn apply(&self, operator: &str, left: Selected, right: Selected) -> Option<Selected> {
        Some(match operator {
            "or" | "and" => Selected::Boolean(right.is_true()),
            "|" => Selected::Nodes(in_order([left.into_nodes()?, right.into_nodes()?].concat())),
            "+" => Selected::Number(self.number(&left)? + self.number(&right)?),
            "-" => Selected::Number(self.number(&left)? - self.number(&right)?),
            "*" => Selected::Number(self.number(&left)? * self.number(&right)?),
            "div" => Selected::Number(self.number(&left)? / self.number(&right)?),
            "mod" => Selected::Number(self.number(&left)? % self.number(&right)?),
            _ => {
                let (lefts, rights) = (self.comparands(&left, &right)?, self.comparands(&right, &left)?);
                self.spend(lefts.len().saturating_mul(rights.len()))?;
                Selected::Boolean(
                    lefts.iter().any(|left| rights.iter().any(|right| self.compare(operator, left, right))),
                )
            }
        })
    }

    fn comparands(&self, value: &Selected, other: &Selected) -> Option<Vec<Selected>> {
        match (value, other) {
            (Selected::Nodes(_), Selected::Boolean(_)) => Some(vec![Selected::Boolean(value.is_true())]),
            (Selected::Nodes(nodes), _) => {
                nodes.iter().map(|&id| self.text(&Selected::Nodes(vec![id])).map(Selected::Text)).collect()
            }
            _ => Some(vec![value.clone()]),
        }
    }

    fn compare(&self, operator: &str, left: &Selected, right: &Selected) -> bool {
        let order = || left.number(self.document).partial_cmp(&right.number(self.document));
        let equal = || match (left, right) {
            (Selected::Boolean(_), _) | (_, Selected::Boolean(_)) => left.is_true() == right.is_true(),
            (Selected::Text(left), Selected::Text(right)) => left == right,
            _ => order().is_some_and(|order| order.is_eq()),
        };
        match operator {
            "=" => equal(),
            "!=" => !equal(),
            "<" => order().is_some_and(|order| order.is_lt()),
            "<=" => order().is_some_and(|order| order.is_le()),
            ">" => order().is_some_and(|order| order.is_gt()),
            _ => order().is_some_and(|order| order.is_ge()),
        }
    }

    fn filter(&self, nodes: Vec<NodeId>, predicates: &[Expr]) -> Option<Vec<NodeId>> {
        predicates.iter().try_fold(nodes, |nodes, predicate| {
            let mut kept = Vec::new();
            for (&node, position) in nodes.iter().zip(1..) {
                let keeps = match self.value(predicate, Focus { node, position, size: nodes.len() })? {
                    Selected::Number(number) => number == position as f64,
                    value => value.is_true(),
                };
                kept.extend(keeps.then_some(node));
            }
            Some(kept)
        })
    }

    fn step(&self, from: &[NodeId], step: &Step) -> Option<Vec<NodeId>> {
        let namespace = match &step.test {
            Test::Name(Some(prefix), _) => match self.namespaces.iter().find(|(known, _)| known == prefix) {
                Some((_, uri)) => uri,
                None if prefix == "xml" => "http://www.w3.org/XML/1998/namespace",
                None => return Some(Vec::new()),
            },
            _ => "",
        };
        let principal = if step.axis == "attribute" { Kind::Attribute } else { Kind::Element };
        let mut found = Vec::new();
        for &id in from {
            let mut candidates = self.axis(step.axis, id);
            self.spend(1 + candidates.len())?;
            candidates.retain(|&id| {
                let node = &self.document.nodes[id];
                match &step.test {
                    Test::Name(None, local) if local == "*" => node.kind == principal,
                    Test::Name(_, local) => {
                        node.kind == principal
                            && (local == "*" || local == node.local_name())
                            && namespace == self.namespace(id)
                    }
                    Test::Node => node.kind != Kind::Declaration,
                    Test::Text => node.is_text(),
                    Test::Comment => node.kind == Kind::Comment,
                    Test::Instruction(name) => {
                        node.kind == Kind::Instruction && name.as_ref().is_none_or(|n| *n == node.name)
                    }
                }
            });
            found.extend(self.filter(candidates, &step.predicates)?);
        }
        Some(in_order(found))
    }

    /// Nearest first.
    pub fn axis(&self, axis: &str, id: NodeId) -> Vec<NodeId> {
        let nodes = &self.document.nodes;
        let is_content = |id: &NodeId| !matches!(nodes[*id].kind, Kind::Attribute | Kind::Declaration);
        let lineage = std::iter::successors(Some(id), |&id| nodes[id].parent);
        let inside = (id + 1..nodes[id].end).filter(is_content);
        let siblings = nodes[id].parent.filter(|_| is_content(&id)).map_or(&[][..], |parent| &nodes[parent].children);
        match axis {
            "self" => vec![id],
            "child" => nodes[id].children.clone(),
            "attribute" => nodes[id].attributes.clone(),
            "parent" => nodes[id].parent.into_iter().collect(),
            "ancestor" => lineage.skip(1).collect(),
            "ancestor-or-self" => lineage.collect(),
            "descendant" => inside.collect(),
            "descendant-or-self" => std::iter::once(id).chain(inside).collect(),
            "following" => (nodes[id].end..nodes.len()).filter(is_content).collect(),
            "preceding" => (0..id).rev().filter(|other| is_content(other) && nodes[*other].end <= id).collect(),
            "following-sibling" => siblings[siblings.partition_point(|&other| other <= id)..].to_vec(),
            "preceding-sibling" => {
                siblings[..siblings.partition_point(|&other| other < id)].iter().rev().copied().collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Java takes a short cut for a path that is only `//name`, and there a prefixed element does not match. A predicate
/// that may be a position rules the short cut out.
fn is_lone_descent(steps: &[Step]) -> bool {
    let may_be_position = |predicate: &Expr| match predicate {
        Expr::Chain(_, rest) => !matches!(rest[0].0, "=" | "<" | "<=" | ">"),
        Expr::Filtered(inner, _) => {
            matches!(**inner, Expr::Constant(_)) || matches!(&**inner, Expr::Call(name, _) if name == "last")
        }
        _ => false,
    };
    match steps {
        [Step { axis: "self", .. }, rest @ ..] if rest.len() == 2 => is_lone_descent(rest),
        [Step { axis: "descendant-or-self", .. }, Step { axis: "child", test: Test::Name(None, name), predicates }] => {
            name != "*" && !predicates.iter().any(may_be_position)
        }
        _ => false,
    }
}

fn in_order(mut nodes: Vec<NodeId>) -> Vec<NodeId> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}
