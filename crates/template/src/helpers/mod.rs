//! The helpers, and the call that each receives.

mod blocks;
mod date_format;
mod dates;
mod documents;
mod encoding;
mod json_edits;
mod lists;
mod logic;
mod math;
mod number_format;
mod printf;
mod random;
mod strings;

use std::borrow::Cow;

pub use blocks::section;
pub use dates::Date;
pub use documents::Parsed;
pub use encoding::url_decode;

use crate::Fault;
use crate::render::Renderer;
use crate::scope::Scope;
use crate::syntax::{Block, Tag};
use crate::value::Value;

pub type Outcome = Result<Value, Fault>;
pub type Helper = fn(&mut Call) -> Outcome;
type Table = &'static [(&'static str, Helper)];

const TABLES: [Table; 12] = [
    blocks::HELPERS,
    dates::HELPERS,
    documents::HELPERS,
    encoding::HELPERS,
    json_edits::HELPERS,
    lists::HELPERS,
    logic::HELPERS,
    math::HELPERS,
    number_format::HELPERS,
    printf::HELPERS,
    random::HELPERS,
    strings::HELPERS,
];

pub fn find(name: &str) -> Option<Helper> {
    TABLES.into_iter().flatten().find(|(known, _)| *known == name).map(|(_, helper)| *helper)
}

/// WireMock's own helpers write most complaints into the response, and still answer 200.
fn complain(message: impl std::fmt::Display) -> Outcome {
    Ok(format!("[ERROR: {message}]").into())
}

pub struct Call<'c, 't> {
    pub renderer: &'c mut Renderer<'t>,
    pub scope: &'c Scope<'c>,
    pub tag: &'t Tag,
    pub block: Option<&'t Block>,
    pub arguments: Vec<Value>,
    pub options: Vec<(&'t str, Value)>,
}

impl Call<'_, '_> {
    /// Null if it was not given.
    fn argument(&self, index: usize) -> Value {
        self.arguments.get(index).cloned().unwrap_or_default()
    }

    /// The text of an argument that must not be null.
    fn text(&self, index: usize) -> Result<Cow<'_, str>, Fault> {
        let argument = self.arguments.get(index).filter(|argument| !argument.is_null());
        argument.map(Value::text).ok_or_else(|| self.fault(&format!("needs a value as argument {}", index + 1)))
    }

    fn option(&self, name: &str) -> Option<&Value> {
        self.options.iter().rfind(|(key, _)| *key == name).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    fn text_option(&self, name: &str) -> Option<Cow<'_, str>> {
        self.option(name).map(Value::text)
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.text_option(name).map(|text| text == "true")
    }

    fn fault(&self, what: &str) -> Fault {
        format!("{} {what}", self.tag.name.source).into()
    }

    /// Renders the block's body or its `else` part, in the scope of the call.
    fn branch(&mut self, takes_body: bool) -> Outcome {
        let Some(block) = self.block else { return Ok(Value::Null) };
        self.renderer.nodes(if takes_body { &block.body } else { &block.otherwise }, self.scope).map(Value::from)
    }

    /// Renders the block's body with `this`. Block parameters take `this` and then `key`.
    fn body_with(&mut self, this: Value, key: Value, facts: Vec<(&str, Value)>) -> Result<String, Fault> {
        let bound = self.tag.bindings.iter().map(String::as_str).zip([this.clone(), key]);
        let scope = Scope { this, parent: Some(self.scope), names: bound.chain(facts).collect() };
        self.renderer.nodes(self.block.map_or(&[], |block| &block.body), &scope)
    }

    /// The rendered block if there is one, and otherwise the argument.
    fn block_or_argument(&mut self, index: usize) -> Outcome {
        if self.block.is_some() { self.branch(true) } else { Ok(self.argument(index)) }
    }

    /// Stores the value if there is a name for it, and otherwise gives it back.
    fn assign(&mut self, name: Value, value: Value) -> Outcome {
        if name.is_null() {
            return Ok(value);
        }
        self.renderer.spend(value.weight())?;
        self.renderer.variables.insert(name.text().into(), value);
        Ok(Value::Null)
    }
}
