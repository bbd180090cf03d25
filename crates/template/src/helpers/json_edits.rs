//! Helpers that change a JSON text and give it back.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};
use tapline_checks::{JsonPath, Scanner, json};

use super::{Call, Outcome, Table, complain};
use crate::value::{Value, without_nulls};

pub const HELPERS: Table = &[
    ("jsonMerge", |call| edit(call, merge)),
    ("jsonRemove", |call| edit(call, remove)),
    ("jsonArrayAdd", |call| edit(call, array_add)),
];

/// The new text, or a complaint.
type Edited = Result<String, String>;

fn edit(call: &mut Call, apply: fn(&Call, &Value, &Value) -> Edited) -> Outcome {
    let second = call.block_or_argument(1)?;
    apply(call, &call.argument(0), &second).map_or_else(complain, |text| Ok(text.into()))
}

fn read(value: &Value, not_text: &str, what: &str) -> Result<Json, String> {
    let text = value.as_str().ok_or_else(|| format!("{not_text} must be a string"))?;
    json::parse_exactly(text).map_err(|_| format!("{what} is not valid JSON ('{text}')"))
}

fn path(source: &str) -> Result<JsonPath, String> {
    JsonPath::new(source).map_err(|_| format!("JSONPath parameter is not a valid JSONPath expression ('{source}')"))
}

fn merge(call: &Call, base: &Value, other: &Value) -> Edited {
    let object = |value: &Value, not_text, what| match read(value, not_text, what)? {
        Json::Object(fields) => Ok(fields),
        _ => Err(format!("{what} is not a JSON object ('{}')", value.text())),
    };
    let mut fields = object(base, "Base JSON parameter", "Base JSON")?;
    merge_into(&mut fields, object(other, "JSON to merge", "JSON to merge")?, call.flag("removeNulls") == Some(true));
    Ok(with_decimals_of(&[&base.text(), &other.text()], &json::compact(&fields.into())))
}

fn merge_into(base: &mut Map<String, Json>, other: Map<String, Json>, removes_nulls: bool) {
    for (key, field) in other {
        match (base.get_mut(&key), field) {
            (Some(Json::Object(inner)), Json::Object(field)) => merge_into(inner, field, removes_nulls),
            (_, Json::Null) if removes_nulls => _ = base.shift_remove(&key),
            (_, field) => _ = base.insert(key, field),
        }
    }
}

fn remove(_: &Call, source: &Value, expression: &Value) -> Edited {
    let mut document = match source {
        Value::Map(_) => source.to_json(),
        _ => read(source, "Input JSON", "Input JSON string")?,
    };
    let Ok(pointers) = path(&expression.text())?.pointers(&document) else { return Ok(source.text().into()) };
    // Last first, so that the indexes still to come stay right.
    for (parent, key) in pointers.iter().rev().filter_map(|pointer| pointer.rsplit_once('/')) {
        match (document.pointer_mut(parent), key.parse::<usize>()) {
            (Some(Json::Array(items)), Ok(index)) => _ = items.remove(index),
            (Some(Json::Object(fields)), _) => _ = fields.shift_remove(&key.replace("~1", "/").replace("~0", "~")),
            _ => {}
        }
    }
    Ok(json::compact(&without_nulls(document)))
}

fn array_add(call: &Call, source: &Value, item: &Value) -> Edited {
    let mut document = read(source, "Base JSON parameter", "Base JSON")?;
    let expression = call.text_option("jsonPath");
    let pointers = path(expression.as_deref().unwrap_or("$"))?.pointers(&document).unwrap_or_default();
    let Some(Json::Array(items)) = pointers.first().and_then(|pointer| document.pointer_mut(pointer)) else {
        return Err(match expression {
            Some(path) => format!("Target JSON is not a JSON array (root: '{}', jsonPath: '{path}')", source.text()),
            None => format!("Target JSON is not a JSON array ('{}')", source.text()),
        });
    };
    match read(item, "Item-to-add JSON", "Item-to-add JSON")? {
        Json::Array(more) if call.flag("flatten") == Some(true) => items.extend(more),
        item => items.push(item),
    }
    if let Some(most) = call.option("maxItems").and_then(Value::integer) {
        let most = usize::try_from(most).map_err(|_| "maxItems option integer must be positive")?;
        items.drain(..items.len().saturating_sub(most));
    }
    Ok(json::compact(&without_nulls(document)))
}

/// Spells each decimal in `printed` as the sources did, so that a price of 1.50 does not become 1.5.
pub fn with_decimals_of(sources: &[&str], printed: &str) -> String {
    let is_decimal = |token: &&str| token.contains('.') && !token.contains(['"', '\'', 'e', 'E']);
    let decimals = sources.iter().flat_map(|source| tokens(source)).filter(is_decimal);
    let spellings: HashMap<_, _> =
        decimals.filter_map(|token| Some((json::java_double(token.parse().ok()?), token))).collect();
    tokens(printed).map(|token| spellings.get(token).copied().unwrap_or(token)).collect()
}

/// Cuts JSON into strings, numbers and single characters.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut scanner = Scanner::new(text);
    std::iter::from_fn(move || {
        let start = scanner.position();
        match scanner.bump()? {
            quote @ ('"' | '\'') => {
                while let Some(c) = scanner.bump().filter(|c| *c != quote) {
                    if c == '\\' {
                        scanner.bump();
                    }
                }
            }
            '-' | '0'..='9' => _ = scanner.take_while(|c| c.is_ascii_digit() || "+-.eE".contains(c)),
            _ => {}
        }
        Some(&text[start..scanner.position()])
    })
}
