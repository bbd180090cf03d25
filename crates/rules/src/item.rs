//! A collection's item, from what a request sent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Asked, Named, json};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FieldType {
    /// A number, a boolean or an object, written as JSON.
    Json,
    /// A list of texts.
    List,
    /// A list of what is written as JSON.
    JsonList,
}

/// A JSON object, or the fields of a form. An uploaded file gives its name.
pub(crate) fn sent(asked: &Asked, types: &Named<FieldType>) -> Option<Map<String, Value>> {
    // curl labels JSON as a form unless it is told otherwise.
    match json::parse(asked.body.text().as_bytes()).or_else(|| asked.body.json().cloned()) {
        Some(Value::Object(fields)) => return Some(fields),
        Some(Value::Array(_)) => return None,
        _ => {}
    }
    let mut fields = Map::new();
    for (name, text) in asked.form() {
        add(&mut fields, &name, &text, types);
    }
    for part in asked.parts() {
        let text = part.file_name.as_ref().map_or_else(|| String::from_utf8_lossy(part.body), Into::into);
        add(&mut fields, part.name.as_deref().unwrap_or_default(), &text, types);
    }
    let is_broken_json = asked.body.text().trim_start().starts_with(['{', '[']);
    (!fields.is_empty() && !is_broken_json).then_some(fields)
}

/// A field that is repeated, or named like `tags[]`, is a list. One like `owner[name]` is inside an object.
fn add(fields: &mut Map<String, Value>, name: &str, text: &str, types: &Named<FieldType>) {
    let bare = name.strip_suffix("[]").unwrap_or(name);
    let kind = types.get(bare).copied();
    let parsed = matches!(kind, Some(FieldType::Json | FieldType::JsonList)).then(|| json::parse(text.as_bytes()));
    let value = parsed.flatten().unwrap_or_else(|| text.into());
    let is_list = bare != name || matches!(kind, Some(FieldType::List | FieldType::JsonList));
    let slot = match bare.strip_suffix(']').and_then(|path| path.split_once('[')) {
        Some((outer, inner)) => match fields.entry(outer).or_insert(Map::new().into()) {
            Value::Object(inside) => inside.entry(inner).or_insert(Value::Null),
            other => other,
        },
        None => fields.entry(bare).or_insert(Value::Null),
    };
    match slot {
        Value::Array(items) => items.push(value),
        Value::Null if is_list && !value.is_array() => *slot = vec![value].into(),
        Value::Null => *slot = value,
        _ => *slot = vec![slot.take(), value].into(),
    }
}

/// Adds what `item` lacks of `defaults`, at any depth.
pub(crate) fn fill(item: &mut Value, defaults: &Map<String, Value>) {
    let Value::Object(fields) = item else { return };
    for (name, default) in defaults {
        let field = fields.entry(name).or_insert_with(|| default.clone());
        if let Value::Object(defaults) = default {
            fill(field, defaults);
        }
    }
}

/// `pattern`, counted on by `steps`. A digit stays a digit and a hexadecimal letter one of those, so that the id keeps
/// its format.
pub(crate) fn id_after(pattern: &str, steps: u64) -> String {
    let mut carry = steps;
    let mut count_on = |c: char| {
        let (first, size) = match c {
            '0'..='9' => (b'0', 10),
            'a'..='f' => (b'a', 6),
            'g'..='z' => (b'g', 20),
            'A'..='F' => (b'A', 6),
            'G'..='Z' => (b'G', 20),
            _ => return c,
        };
        let place = u64::from(c as u8 - first) + carry % size;
        carry = carry / size + place / size;
        char::from(first + (place % size) as u8)
    };
    let backwards: Vec<char> = pattern.chars().rev().map(&mut count_on).collect();
    let id: String = backwards.into_iter().rev().collect();
    if carry == 0 { id } else { format!("{id}{carry}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tapline_model::Headers;

    use super::*;
    use crate::Request;

    #[test]
    fn a_form_becomes_an_item_with_its_types() {
        let headers = Headers::from_iter([("content-type", "application/x-www-form-urlencoded")]);
        let body = b"zip=10115&kg=2&tags=a&ids[]=1&owner[name]=Ada&x=1&x=2";
        let asked = Asked::new(Request { body: Some(body), ..Request::new("POST", "http://a.test/", &headers) });
        let types = json::read(&json!({ "kg": "json", "tags": "list", "ids": "json_list" })).unwrap();
        let wanted =
            json!({ "zip": "10115", "kg": 2, "tags": ["a"], "ids": [1], "owner": { "name": "Ada" }, "x": ["1", "2"] });
        assert_eq!(sent(&asked, &types).map(Value::Object), Some(wanted));
    }

    #[test]
    fn a_new_id_keeps_its_format() {
        assert_eq!([id_after("4f-a9", 1), id_after("pet_08", 3), id_after("9", 2)], ["4f-b0", "pet_11", "11"]);
    }
}
