//! Picking values out of a JSON body.

use serde_json::Value;
use serde_json_path::JsonPath;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};

const LONGEST: usize = 1000;
/// The parser recurses, and takes exponential time on nested filters.
const DEEPEST: usize = 6;

/// `selector` is a JSON pointer, or a JSONPath whose `$.` may be left out. Several matches come as a list.
pub fn select(json: &Value, selector: &str) -> Result<Option<Value>> {
    let selector = selector.trim();
    if selector.len() > LONGEST || selector.matches(['(', '?']).count() > DEEPEST {
        return Err(Error::new(
            Code::TooLarge,
            format!("select takes at most {LONGEST} bytes, and {DEEPEST} filters and parentheses"),
        ));
    }
    let found: Vec<&Value> = if selector.starts_with('/') {
        json.pointer(selector).into_iter().collect()
    } else {
        let root = match selector.chars().next() {
            Some('$') => "",
            Some('[' | '.') => "$",
            _ => "$.",
        };
        let path = JsonPath::parse(&format!("{root}{selector}")).map_err(|error| {
            Error::invalid(format!("select {} is no JSONPath: {error}", quote(selector, 120)))
                .hint("write it like items[0].name, items[*].id or /items/0/name")
        })?;
        path.query(json).all()
    };
    let may_match_many = selector.contains(['*', '?', ':']) || selector.contains("..");
    Ok(match found[..] {
        [] => None,
        [one] if !may_match_many => Some(one.clone()),
        _ => Some(found.into_iter().cloned().collect()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pointers_and_paths_select_alike() {
        let body = json!({ "items": [{ "id": 1 }, { "id": 2 }] });
        for selector in ["/items/1/id", "items[1].id", "$.items[1].id", ".items[-1].id"] {
            assert_eq!(select(&body, selector), Ok(Some(json!(2))), "{selector}");
        }
        assert_eq!(select(&body, "items[?@.id>1].id"), Ok(Some(json!([2]))));
        assert_eq!(select(&body, "item"), Ok(None));
        assert_eq!(select(&body, &"[?(".repeat(50)).unwrap_err().code, Code::TooLarge);
    }
}
