//! What rules do with JSON: read it with an error that points into it, find one value in another, and patch it.

mod spelling;
mod typed;

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use tapline_model::{Error, Result};

pub use self::spelling::{parse, with_held_numbers, without_lone_surrogates, write, write_pretty};
pub(crate) use self::typed::Typed;
pub use tapline_checks::json::number::{exact, held, is_same_number, number, replace_held, respelled, rounded, whole};

/// An error about the value at `pointer`.
pub fn at(pointer: impl Display, message: impl Display) -> Error {
    under(pointer, Error::invalid(message.to_string()))
}

/// The same error, for a value that is itself at `pointer`.
pub fn under(pointer: impl Display, error: Error) -> Error {
    error.repointed(|inner| format!("{pointer}{inner}"))
}

/// A key as it stands in a pointer.
pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    serde_path_to_error::deserialize(Typed(value)).map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => format!("/{index}"),
            Segment::Map { key } | Segment::Enum { variant: key } => format!("/{}", escape(key)),
            Segment::Unknown => String::new(),
        };
        let message = error.inner().to_string().replace("map with a single key", "one outcome, such as `respond`");
        at(error.path().iter().map(step).collect::<String>(), tapline_model::text::without_rust_types(&message))
    })
}

/// The pointer to the first place where `got` lacks what `wanted` has. Objects may have more; arrays may not.
pub fn lacks(wanted: &Value, got: &Value) -> Option<String> {
    match (wanted, got) {
        (Value::Object(wanted), Value::Object(got)) => wanted.iter().find_map(|(key, wanted)| {
            let below = got.get(key).map_or(Some(String::new()), |got| lacks(wanted, got))?;
            Some(format!("/{}{below}", escape(key)))
        }),
        (Value::Array(wanted), Value::Array(got)) if wanted.len() == got.len() => (wanted.iter().zip(got).enumerate())
            .find_map(|(at, (wanted, got))| Some(format!("/{at}{}", lacks(wanted, got)?))),
        _ => (wanted != got && !is_same_number(wanted, got)).then(String::new),
    }
}

/// RFC 7386, keeping the order of keys.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = Value::Object(Default::default());
    }
    for (key, value) in patch {
        match (value, target.as_object_mut()) {
            (Value::Null, Some(object)) => drop(object.shift_remove(key)),
            _ => merge(&mut target[key], value),
        }
    }
}

/// A string as it is, and anything else as JSON.
pub fn text(value: &Value) -> String {
    held(value).or(value.as_str()).map_or_else(|| write(value), str::to_owned)
}

/// Every string in `value`, keys aside.
pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(object) => object.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_join_and_a_message_that_starts_with_a_path_is_not_one() {
        assert_eq!(under("/rules/0", at("/times", "is zero")).message, "/rules/0/times: is zero");
        assert_eq!(under("/file", Error::invalid("/tmp/a is missing")).message, "/file: /tmp/a is missing");
    }
}
