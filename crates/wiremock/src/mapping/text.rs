//! JSON as WireMock reads and writes it: with comments, single quotes and trailing text, and with the numbers of
//! bodies and parameters kept as they were written.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::{Captures, Regex};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};
use tapline_checks::json::number::MARK;
use tapline_model::{Error, Result, too_deep};

use super::Flaw;

/// The fields in which WireMock keeps every digit of a number. Here such a number is [held](tapline_rules::json::held).
pub const EXACT_FIELDS: [&str; 4] = ["jsonBody", "equalToJson", "matchesJsonSchema", "transformerParameters"];
/// Mappings that the cores share at a time. A flaw spares the batches after its own.
const BATCH: usize = 4096;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//[^\n]*|/\*.*?\*/|-?[0-9][0-9.eE+-]*"#)
        .expect("a valid regex")
});

/// Reads a file's or a request's JSON. An error names the line and the column.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    // A byte order mark selects UTF-16, which Windows PowerShell writes.
    let text = &*encoding_rs::UTF_8.decode(bytes).0;
    let mut value = first_value(text).or_else(|_| first_value(&strict(text, false)))?;
    if has_fraction(&value) && EXACT_FIELDS.iter().any(|field| text.contains(field)) {
        keep_numbers(&mut value, first_value(&strict(text, true))?);
    }
    Ok(value)
}

/// A document apart from its list of `mappings`, if it has one.
pub type Split<'a> = (Value, Option<Listed<'a>>);

pub enum Listed<'a> {
    Text(Vec<&'a RawValue>),
    Parsed(Vec<Value>),
}

impl Listed<'_> {
    /// Has `read` take each mapping, on every core. The flaw is that of the first that has one.
    pub(crate) fn each<T: Send>(self, read: impl Fn(&Value) -> Result<T, Flaw> + Sync) -> Result<Vec<T>, Flaw> {
        match self {
            Self::Text(list) => in_batches(&list, |raw| read(&parse_raw(raw)?)),
            Self::Parsed(list) => in_batches(&list, read),
        }
    }
}

fn in_batches<I: Sync, T: Send>(list: &[I], read: impl Fn(&I) -> Result<T, Flaw> + Sync) -> Result<Vec<T>, Flaw> {
    let all = list.chunks(BATCH).flat_map(|batch| batch.par_iter().map(&read).collect::<Vec<_>>());
    all.enumerate().map(|(at, read)| read.map_err(|flaw| flaw.under(at))).collect()
}

/// Plain JSON is read a mapping at a time, since the tree of ten thousand would stay in the process's memory.
pub fn parse_list(bytes: &[u8]) -> Result<Split<'_>> {
    let lazily = || -> Option<Split> {
        let mut rest: BTreeMap<String, &RawValue> = serde_json::from_slice(bytes).ok()?;
        let list = serde_json::from_str(rest.remove("mappings")?.get()).ok()?;
        let rest = rest.into_iter().map(|(name, raw)| Some((name, parse_raw(raw).ok()?))).collect::<Option<_>>()?;
        Some((rest, Some(Listed::Text(list))))
    };
    lazily().map_or_else(|| parse(bytes).map(split), Ok)
}

/// Deep nesting, or a number out of range, fails only now.
fn parse_raw(raw: &RawValue) -> Result<Value, Flaw> {
    parse(raw.get().as_bytes()).map_err(|error| Flaw::new(error.message))
}

pub fn split(mut document: Value) -> Split<'static> {
    let list = document.get_mut("mappings").and_then(Value::as_array_mut).map(std::mem::take);
    (document, list.map(Listed::Parsed))
}

fn first_value(text: &str) -> Result<Value> {
    let first =
        Deserializer::from_str(text).into_iter().next().ok_or_else(|| Error::invalid("there is no JSON in it"))?;
    first.map_err(|error| too_deep(text).unwrap_or_else(|| Error::invalid(error.to_string())))
}

/// Lines stay where they were, so that an error can name one.
fn strict(text: &str, holds_numbers: bool) -> Cow<'_, str> {
    TOKEN.replace_all(text, |found: &Captures| match &found[0] {
        comment if comment.starts_with('/') => comment.replace(|c| c != '\n', " "),
        quoted if quoted.starts_with('\'') => {
            tapline_checks::json::parse(quoted).map_or_else(|_| quoted.to_owned(), |text| text.to_string())
        }
        number if holds_numbers && !number.starts_with('"') && number.parse::<i64>().is_err() => {
            format!("\"{MARK}{number}\"")
        }
        other => other.to_owned(),
    })
}

fn has_fraction(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_fraction),
        Value::Object(fields) => fields.values().any(has_fraction),
        other => other.is_f64(),
    }
}

/// Takes the [`EXACT_FIELDS`] from `held`, the same document with its numbers held.
fn keep_numbers(value: &mut Value, held: Value) {
    match (value, held) {
        (Value::Array(items), Value::Array(held)) => {
            items.iter_mut().zip(held).for_each(|(item, held)| keep_numbers(item, held));
        }
        (Value::Object(fields), Value::Object(held)) => {
            for (field, (name, held)) in fields.values_mut().zip(held) {
                if EXACT_FIELDS.contains(&name.as_str()) { *field = held } else { keep_numbers(field, held) }
            }
        }
        _ => {}
    }
}
