//! WireMock's stub mappings: reading them, compiling each to a rule, and writing a rule as mappings.
//!
//! A mapping is first made *normal*: checked as WireMock checks it, and spelled as WireMock gives it back. All else in
//! this crate reads normal mappings, and so need not doubt a field's type.

mod compile;
mod export;
mod export_request;
pub(crate) mod extensions;
mod normal;
mod request;
mod root;
pub(crate) mod shape;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use std::path::Path;

use serde_json::Value;
use tapline_model::{Error, Result};
use tapline_rules::json::{at, escape};
use tapline_rules::{Outcome, Rule};

pub(crate) use compile::{compile, delay_of, headers_of};
pub use export::from_rule;
pub use extensions::lacking_extensions;
pub(crate) use normal::{DISTRIBUTION, ONE_VALUE, normal, normal_request, priority};
pub(crate) use request::{basic_token, when};
pub use root::{Converted, read_document, read_root};
pub(crate) use root::{Filed, files_under, load};
pub use text::{EXACT_FIELDS, parse, parse_list, split};

/// A rule that answers as the mapping would. Its body file is `{files}/{name}`. An error starts with a JSON pointer.
pub fn to_rule(mapping: &Value, files: &Path) -> Result<Rule> {
    Ok(editable_rule(&normal(mapping)?, files)?)
}

fn editable_rule(mapping: &Value, files: &Path) -> Result<Rule, Flaw> {
    let mut rule = compile(mapping, files)?;
    // People will read and edit this rule, so its body is JSON wherever that says the same as the text.
    if let (Outcome::Respond(respond), Some(json)) = (&mut rule.then, mapping["response"].get("jsonBody"))
        && !respond.template
        && respond.body == Some(json.to_string())
    {
        (respond.body, respond.json) = (None, Some(json.clone().into()));
    }
    Ok(rule)
}

/// What is wrong with a document, and where. The admin API reports the two apart.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub pointer: String,
    pub detail: String,
}

impl Flaw {
    pub fn new(detail: impl ToString) -> Self {
        Self { pointer: String::new(), detail: detail.to_string() }
    }

    pub fn under(self, key: impl ToString) -> Self {
        Self { pointer: format!("/{}{}", escape(&key.to_string()), self.pointer), ..self }
    }

    pub fn extension(name: &Value) -> Self {
        Self::new(extensions::cannot_run(name))
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        at(flaw.pointer, flaw.detail)
    }
}

/// The items of an array, or none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object, or none.
pub(crate) fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The object without its `null` fields, which WireMock never writes.
pub(crate) fn present(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
