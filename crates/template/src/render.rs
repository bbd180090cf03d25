//! Walks a template's tree, calling helpers and keeping the render within its limits.

use std::collections::HashMap;

use crate::helpers::{self, Call, Parsed};
use crate::scope::Scope;
use crate::syntax::{Block, Expr, Node, Tag};
use crate::value::Value;
use crate::{Fault, Input};

const MAX_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 64;
const MAX_VALUE_DEPTH: usize = 160;
/// In bytes produced, with each step counted as `STEP` of them.
const MAX_WORK: usize = 512 << 20;
const STEP: usize = 256;

pub struct Renderer<'t> {
    pub input: &'t Input<'t>,
    pub random: fastrand::Rng,
    pub variables: HashMap<String, Value>,
    pub partials: HashMap<String, &'t [Node]>,
    pub parsed: Parsed,
    depth: usize,
    work: usize,
}

pub fn render(nodes: &[Node], input: &Input) -> Result<String, Fault> {
    let random = fastrand::Rng::with_seed(input.seed);
    let mut renderer = Renderer {
        input,
        random,
        variables: Default::default(),
        partials: Default::default(),
        parsed: Default::default(),
        depth: 0,
        work: 0,
    };
    renderer.nodes(nodes, &Scope { this: input.model(), parent: None, names: Vec::new() })
}

/// Refuses a text of this many bytes, before it is made.
pub fn check_size(bytes: usize) -> Result<usize, Fault> {
    if bytes > MAX_BYTES { Err(format!("the result is larger than {} MiB", MAX_BYTES >> 20).into()) } else { Ok(bytes) }
}

impl<'t> Renderer<'t> {
    pub fn spend(&mut self, bytes: usize) -> Result<(), Fault> {
        self.work += STEP + bytes;
        if self.work > MAX_WORK { Err("the template takes too much work to render".into()) } else { Ok(()) }
    }

    pub fn nodes(&mut self, nodes: &'t [Node], scope: &Scope) -> Result<String, Fault> {
        if self.depth == MAX_DEPTH {
            return Err(format!("blocks and partials are nested deeper than {MAX_DEPTH} levels").into());
        }
        self.depth += 1;
        let mut out = String::new();
        for node in nodes {
            match node {
                Node::Text(text) => out.push_str(text),
                Node::Tag(tag) => out.push_str(&self.call(tag, None, scope)?.text()),
                Node::Block(tag, block) => out.push_str(&self.call(tag, Some(block), scope)?.text()),
                Node::Partial(tag, fallback) => {
                    out.push_str(&self.partial(tag, fallback.as_ref(), scope).map_err(|f| f.at(tag.at))?)
                }
            }
            check_size(out.len())?;
        }
        self.depth -= 1;
        self.spend(out.len()).map(|()| out)
    }

    fn value(&mut self, expression: &'t Expr, scope: &Scope) -> Result<Value, Fault> {
        let value = match expression {
            Expr::Literal(json) => Value::from_json(json, crate::value::Style::Java),
            Expr::Path(path) => scope.resolve(path, &self.variables),
            Expr::Call(tag) => self.call(tag, None, scope)?,
        };
        self.spend(value.weight() / 16).map(|()| value)
    }

    fn options(&mut self, tag: &'t Tag, scope: &Scope) -> Result<Vec<(&'t str, Value)>, Fault> {
        tag.options.iter().map(|(name, expression)| Ok((name.as_str(), self.value(expression, scope)?))).collect()
    }

    fn call(&mut self, tag: &'t Tag, block: Option<&'t Block>, scope: &Scope) -> Result<Value, Fault> {
        self.invoke(tag, block, scope).map_err(|fault| fault.at(tag.at))
    }

    fn invoke(&mut self, tag: &'t Tag, block: Option<&'t Block>, scope: &Scope) -> Result<Value, Fault> {
        let mut arguments = Vec::new();
        for argument in &tag.arguments {
            arguments.push(self.value(argument, scope)?);
        }
        let helper = match tag.helper {
            Some(helper) => helper,
            None if block.is_none() => return self.spend(0).map(|()| scope.resolve(&tag.name, &self.variables)),
            None => {
                arguments.push(scope.resolve(&tag.name, &self.variables));
                helpers::section
            }
        };
        let options = self.options(tag, scope)?;
        let value = helper(&mut Call { renderer: self, scope, tag, block, arguments, options })?;
        if value.depth() > MAX_VALUE_DEPTH {
            return Err(format!("a value is nested deeper than {MAX_VALUE_DEPTH} levels").into());
        }
        self.spend(check_size(value.weight())?).map(|()| value)
    }

    fn partial(&mut self, tag: &'t Tag, fallback: Option<&'t Block>, scope: &Scope) -> Result<String, Fault> {
        let name = &tag.name.source;
        let nodes = self.partials.get(name).copied().or(fallback.map(|block| &block.body[..]));
        let nodes = nodes.ok_or_else(|| format!("the partial '{name}' could not be found"))?;
        self.partials.extend(fallback.map(|block| ("@partial-block".to_owned(), &block.body[..])));
        let this = tag.arguments.first().map_or(Ok(scope.this.clone()), |argument| self.value(argument, scope))?;
        let names = self.options(tag, scope)?;
        self.nodes(nodes, &Scope { this, parent: Some(scope), names })
    }
}
