//! JavaScript literals, in which text stays text.

use serde_json::{Value, json};
use tapline_rules::json::{held, write};

use crate::step::template::{Part, parts};

pub(super) fn string(text: &str) -> String {
    json!(text).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// A string of a step, which may have variables in it.
pub(super) fn text(text: &str) -> String {
    let part = |part| match part {
        Part::Text(text) => string(text),
        Part::Variable(name) => format!("variable({})", string(name)),
    };
    parts(text).into_iter().map(part).reduce(|all, next| format!("{all} + {next}")).unwrap_or_else(|| string(""))
}

pub(super) fn value(given: &Value) -> String {
    match given {
        Value::String(given_text) if held(given).is_none() => text(given_text),
        Value::Array(items) => list(items.iter().map(value)),
        Value::Object(fields) => object(fields.iter().map(|(name, field)| (name.as_str(), value(field)))),
        other => write(other),
    }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

/// The values are code already.
pub(super) fn object<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let field = |(name, code): (&str, String)| match name {
        // Written plainly, it would set the prototype.
        "__proto__" => format!("[\"__proto__\"]: {code}"),
        _ if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') => format!("{name}: {code}"),
        _ => format!("{}: {code}", string(name)),
    };
    let fields: Vec<_> = fields.into_iter().map(field).collect();
    if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", fields.join(", ")) }
}

/// One of Rust's regexes, whose syntax is JavaScript's but for flags and named groups.
pub(super) fn regex(source: &str) -> String {
    let source = source.trim_start_matches("(?s)").replace("(?P<", "(?<");
    match source.strip_prefix("(?i)") {
        Some(source) => format!("new RegExp({}, \"i\")", string(source)),
        None => format!("new RegExp({})", string(&source)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_literal() {
        assert_eq!(text("\"); exit(); //\n${A}$${B}"), r#""\"); exit(); //\n" + variable("A") + "${B}""#);
        assert_eq!(value(&json!({ "__proto__": 1, "a-b": [null] })), r#"{ ["__proto__"]: 1, "a-b": [null] }"#);
    }
}
