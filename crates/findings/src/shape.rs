//! The outline of a JSON value: its keys and counts, without its data.

use serde_json::Value;
use tapline_model::text::inline;

const DEEPEST: usize = 6;
const MOST_KEYS: usize = 40;

/// `{orders:[{id,totalCents,note:null}×2]}`. Depth is given up before breadth, and an array shows its first item.
pub fn shape(value: &Value, max_chars: usize) -> String {
    let fitting = (1..=DEEPEST).rev().map(|depth| outline(value, depth)).find(|text| text.chars().count() <= max_chars);
    inline(&fitting.unwrap_or_else(|| outline(value, 1)), max_chars)
}

fn outline(value: &Value, depth: usize) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) => "string".into(),
        Value::Array(items) => match items.first() {
            None => "[]".into(),
            Some(first) => {
                // A null among the items is a likely cause of an error, and the first item would hide it.
                let nulls = if !first.is_null() && items.contains(&Value::Null) { "|null" } else { "" };
                format!("[{}{nulls}×{}]", outline(first, depth), items.len())
            }
        },
        Value::Object(fields) if depth == 0 && !fields.is_empty() => "{…}".into(),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| match value {
                Value::Null | Value::Array(_) | Value::Object(_) => {
                    format!("{key}:{}", outline(value, depth.saturating_sub(1)))
                }
                _ => key.clone(),
            };
            let more = (fields.len() > MOST_KEYS).then(|| "…".to_owned());
            format!("{{{}}}", fields.iter().take(MOST_KEYS).map(field).chain(more).collect::<Vec<_>>().join(","))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_empty_or_null_shows() {
        let value = json!({"rows": [{"id": 1, "owner": null}, null], "tags": [], "meta": {}, "ids": [1, 2]});
        assert_eq!(shape(&value, 99), "{rows:[{id,owner:null}|null×2],tags:[],meta:{},ids:[number×2]}");
    }

    #[test]
    fn depth_goes_first() {
        assert_eq!(shape(&json!({"a": {"long_name": {"x": 1}}, "b\n": 1}), 14), r"{a:{…},b\n}");
    }
}
