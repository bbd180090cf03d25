//! JSON values as Java prints them.

use serde_json::Value;

use super::number::held;

/// A number as `Double.toString` gives it: `1.0`, `0.5`, `1.0E10`.
pub fn java_double(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "Infinity" } else { "-Infinity" }.into();
    }
    if number == 0.0 || number.is_nan() || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let text = format!("{number:E}");
    if text.contains('.') { text } else { text.replace('E', ".0E") }
}

/// What `toString` gives for a value that JSONPath found: bare strings, `{a=1}` for objects, and JSON for arrays.
pub fn java_text(value: &Value) -> String {
    match value {
        Value::String(text) => held(value).unwrap_or(text).to_owned(),
        Value::Object(fields) => {
            let fields: Vec<_> = fields.iter().map(|(key, value)| format!("{key}={}", java_text(value))).collect();
            format!("{{{}}}", fields.join(", "))
        }
        // The JSONPath library's writer escapes slashes.
        _ => compact(value).replace('/', "\\/"),
    }
}

/// JSON with no white space.
pub fn compact(value: &Value) -> String {
    let mut out = String::new();
    write(value, None, &mut out);
    out
}

/// Jackson's default layout: a field a line, ` : ` after its key, and arrays on one line.
pub fn pretty(value: &Value) -> String {
    let mut out = String::new();
    write(value, Some(0), &mut out);
    out
}

fn write(value: &Value, indent: Option<usize>, out: &mut String) {
    let space = if indent.is_some() { " " } else { "" };
    let line = |extra: usize| indent.map(|level| format!("\n{}", "  ".repeat(level + extra))).unwrap_or_default();
    match value {
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend([if index > 0 { "," } else { "" }, space]);
                write(item, indent, out);
            }
            out.extend([space, "]"]);
        }
        Value::Object(fields) if fields.is_empty() => out.extend(["{", space, "}"]),
        Value::Object(fields) => {
            for (index, (key, field)) in fields.iter().enumerate() {
                let key = Value::from(key.as_str()).to_string();
                out.extend([if index > 0 { "," } else { "{" }, &line(1), &key, space, ":", space]);
                write(field, indent.map(|level| level + 1), out);
            }
            out.extend([&line(0), "}"]);
        }
        Value::Number(number) if number.is_f64() => out.push_str(&java_double(number.as_f64().unwrap_or_default())),
        _ => out.push_str(&held(value).map_or_else(|| value.to_string(), str::to_owned)),
    }
}
