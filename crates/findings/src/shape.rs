//! The outline of a JSON value: its keys and counts, without its data.

use serde_json::Value;
use tapline_model::text::inline;

const DEEPEST: usize = 6;
const MOST_KEYS: usize = 40;
const MOST_ITEMS: usize = 10_000;

/// `{orders:[{id,totalCents,note:null}×2]}`. Depth is given up before breadth, and an array shows its first item,
/// with the ways in which others fall short of it: `owner:{name}|null`, or `owner?` where some have none.
pub fn shape(value: &Value, max_chars: usize) -> String {
    let fitting =
        (1..=DEEPEST).rev().map(|depth| outline(&[value], depth)).find(|text| text.chars().count() <= max_chars);
    inline(&fitting.unwrap_or_else(|| outline(&[value], 1)), max_chars)
}

/// `alike` are the values at one place in each item of a list. The odd one out is a likely cause of an error.
fn outline(alike: &[&Value], depth: usize) -> String {
    let Some(first) = alike.iter().find(|value| !value.is_null()) else { return "null".into() };
    let usual = match first {
        Value::Array(items) => {
            let lists = alike.iter().filter_map(|value| value.as_array());
            let all: Vec<_> = lists.clone().flatten().take(MOST_ITEMS).collect();
            let length = lists.clone().map(Vec::len).find(|length| *length > 0).unwrap_or(items.len());
            let empty = if lists.clone().any(Vec::is_empty) { "|[]" } else { "" };
            if all.is_empty() { "[]".into() } else { format!("[{}×{length}]{empty}", outline(&all, depth)) }
        }
        Value::Object(fields) if depth == 0 && !fields.is_empty() => "{…}".into(),
        Value::Object(fields) => {
            let objects: Vec<_> = alike.iter().filter_map(|value| value.as_object()).collect();
            let field = |key: &String| {
                let values: Vec<_> = objects.iter().filter_map(|object| object.get(key)).collect();
                let optional = if values.len() < objects.len() { "?" } else { "" };
                match values.iter().any(|value| matches!(value, Value::Null | Value::Array(_) | Value::Object(_))) {
                    true => format!("{key}{optional}:{}", outline(&values, depth.saturating_sub(1))),
                    false => format!("{key}{optional}"),
                }
            };
            let more = (fields.len() > MOST_KEYS).then(|| "…".to_owned());
            format!("{{{}}}", fields.keys().take(MOST_KEYS).map(field).chain(more).collect::<Vec<_>>().join(","))
        }
        Value::Bool(_) => "boolean".into(),
        Value::Number(_) => "number".into(),
        _ => "string".to_owned(),
    };
    if alike.iter().any(|value| value.is_null()) { usual + "|null" } else { usual }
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

    #[test]
    fn the_odd_item_out_shows() {
        let rows = json!([{"id": 1, "by": {"n": 1}, "tags": [1], "x": 1}, {"id": 2, "by": null, "tags": []}]);
        assert_eq!(shape(&rows, 99), "[{id,by:{n}|null,tags:[number×1]|[],x?}×2]");
    }
}
