//! Variables in a step's texts: `${NAME}` is one, and `$${NAME}` is that text itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tapline_engine::{Client, Namespace};
use tapline_model::{Result, is_secret_name};

/// Upper case only, so that a script's own `${name}` is left alone.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\$)?\{([A-Z_][A-Z0-9_]*)\}").expect("a valid regex"));

/// Where values come from: those given with the call, and then the client's environment.
pub struct Variables<'a> {
    pub given: &'a BTreeMap<String, String>,
    pub client: &'a Client,
    pub namespace: &'a Namespace,
}

impl Variables<'_> {
    /// If its name says that it is secret, it is masked from now on.
    pub fn value(&self, name: &str) -> Result<String> {
        let value = match self.given.get(name) {
            Some(value) => value,
            None => self.client.variable(name)?,
        };
        if is_secret_name(name) || name.starts_with("SECRET_") {
            self.namespace.remember_secret(value);
        }
        Ok(value.to_owned())
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Part<'a> {
    Text(&'a str),
    Variable(&'a str),
}

pub(crate) fn parts(text: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut from = 0;
    for found in VARIABLE.captures_iter(text) {
        let whole = found.get_match();
        let name = found.get(2).map_or("", |name| name.as_str());
        parts.push(Part::Text(&text[from..whole.start()]));
        parts.push(if found.get(1).is_some() { Part::Text(&whole.as_str()[1..]) } else { Part::Variable(name) });
        from = whole.end();
    }
    parts.push(Part::Text(&text[from..]));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// `text` with nothing in it that reads as a variable.
pub(crate) fn literal(text: &str) -> String {
    VARIABLE.replace_all(text, "$$$0").into_owned()
}

pub(crate) fn texts_in(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(texts_in).collect(),
        Value::Object(entries) => entries.values_mut().flat_map(texts_in).collect(),
        Value::String(text) => vec![text],
        _ => Vec::new(),
    }
}

pub(crate) fn names_in(value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for text in texts_in(&mut value.clone()) {
        for part in parts(text) {
            if let Part::Variable(name) = part {
                names.insert(name.to_owned());
            }
        }
    }
    names
}

pub(super) fn fill(value: &mut Value, value_of: &impl Fn(&str) -> Result<String>) -> Result<()> {
    for text in texts_in(value) {
        let mut filled = String::new();
        for part in parts(text) {
            match part {
                Part::Text(text) => filled += text,
                Part::Variable(name) => filled += &value_of(name)?,
            }
        }
        *text = filled;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_text_reads_back_as_itself() {
        for text in ["${A}", "$${A}", "a $ {A} ${b} $$${C}"] {
            let mut written = Value::from(literal(text));
            fill(&mut written, &|_| Ok("?".into())).unwrap();
            assert_eq!(written, text);
        }
    }
}
