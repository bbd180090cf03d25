//! A variable's value as a preload wrote it, and how it reads in a reply.
//!
//! A value is JSON. `{"$":"undefined"}` stands for what JSON cannot say, `"$class"` names an instance's class, and
//! `"$more"` counts the fields or items that were left out.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Frame;
use crate::text::{inline, quote};

/// How many characters of one value stand under an error.
const BRIEF_CHARS: usize = 160;
const MOST_USED: usize = 6;

static STRING_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(^|[^fF])(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"#).expect("a valid regex"));
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:const|let|var) ([\w$]+)").expect("a valid regex"));
/// A name with its attributes, such as `order?.items.length`.
static CHAIN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.?)([\p{L}_$][\w$]*(?:[?!]?\.#?[\p{L}_$][\w$]*)*)").expect("a valid regex"));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    pub value: Value,
}

impl Variable {
    /// `receipt={id:"ch_1"}`, with the value in about `most` characters.
    pub fn brief(&self, most: usize) -> String {
        format!("{}={}", inline(&self.name, 80), self.shown(most))
    }

    /// The value alone.
    pub fn shown(&self, most: usize) -> String {
        brief(&self.value, most)
    }
}

impl Frame {
    /// The variables that its line names, in the line's order. A large one gives way to the part that the line reads.
    pub fn used_variables(&self) -> Vec<String> {
        let code = self.code.as_deref().unwrap_or_default().replace("...", " ");
        let code = STRING_LITERAL.replace_all(&code, "$1 ");
        let (declared, mut used) = (DECLARATION.captures(&code), Vec::new());
        for chain in CHAIN.captures_iter(&code).filter(|chain| chain[1].is_empty()) {
            let names: Vec<_> = chain[2].split('.').map(|name| name.trim_end_matches(['?', '!'])).collect();
            // A preload may give a path such as `self.total` as a variable of its own.
            let given =
                |length: usize| Some((self.variables.iter().find(|it| it.name == names[..length].join("."))?, length));
            let Some((variable, length)) = (1..=names.len()).rev().find_map(given) else { continue };
            let (mut name, mut value) = (variable.name.clone(), &variable.value);
            let mut unread = names.len() - length;
            for field in &names[length..] {
                // A property is never called, but most keep their value in a private field of the same name.
                let private = format!("_{}", field.to_lowercase());
                match [*field, &private].into_iter().find_map(|field| Some((field, value.get(field)?))) {
                    Some((field, part)) if !fits(value) && !is_code(part) => {
                        name = format!("{name}.{field}");
                        value = part;
                        unread -= 1;
                    }
                    _ => break,
                }
            }
            let is_called = code[chain.get(0).map_or(0, |whole| whole.end())..].starts_with('(');
            let is_unset = value.get("$").is_some() && declared.as_ref().is_some_and(|declared| declared[1] == name);
            if is_opaque(value, is_called && unread == 1) || is_unset {
                continue;
            }
            let shown = format!("{name}={}", brief(value, BRIEF_CHARS));
            if !is_code(value) && !used.contains(&shown) {
                used.push(shown);
            }
        }
        used.truncate(MOST_USED);
        used
    }
}

fn fits(value: &Value) -> bool {
    written(value, usize::MAX, usize::MAX).chars().count() <= BRIEF_CHARS
}

/// A session, a logger or a framework's request: its first fields are not what the line is about.
fn is_opaque(value: &Value, has_method_called: bool) -> bool {
    let Some(fields) = value.as_object().filter(|fields| fields.contains_key("$class")) else { return false };
    fields.len() == 1 || (!fits(value) && (has_method_called || fields.contains_key("$more")))
}

/// A function, a class or a module, which says nothing about the data at fault.
fn is_code(value: &Value) -> bool {
    let marks = ["[function", "[asyncfunction", "[class", "[module", "[method"];
    let text = value.get("$").and_then(Value::as_str).unwrap_or_default().to_lowercase();
    marks.iter().any(|mark| text.starts_with(mark))
}

/// Deep levels give way before later fields do.
fn brief(value: &Value, most: usize) -> String {
    let mut text = written(value, usize::MAX, most);
    for depth in [3, 2, 1] {
        if text.chars().count() > most + 4 {
            text = written(value, depth, if value.is_string() { most } else { most / 3 });
        }
    }
    inline(&text, most + 4)
}

fn written(value: &Value, depth: usize, text_chars: usize) -> String {
    let inner = |value: &Value| written(value, depth - 1, text_chars);
    match value {
        Value::String(text) => quote(text, text_chars),
        Value::Array(items) if depth == 0 && !items.is_empty() => "[…]".into(),
        Value::Array(items) => {
            let item = |item: &Value| match item.as_object().filter(|fields| fields.len() == 1) {
                Some(fields) if fields.contains_key("$more") => format!("…{} more", fields["$more"]),
                _ => inner(item),
            };
            format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            if let Some(Value::String(text)) = fields.get("$") {
                return inline(text, text_chars);
            }
            let mut text =
                fields.get("$class").and_then(Value::as_str).map(|name| inline(name, 60)).unwrap_or_default();
            if depth == 0 && !fields.is_empty() {
                return text + "{…}";
            }
            let field = |(name, value): (&String, &Value)| match name.as_str() {
                "$class" => None,
                "$more" => Some(format!("…{value} more")),
                _ if name.chars().all(|c| c.is_alphanumeric() || c == '_') => Some(format!("{name}:{}", inner(value))),
                _ => Some(format!("{}:{}", quote(name, 60), inner(value))),
            };
            let _ = write!(text, "{{{}}}", fields.iter().filter_map(field).collect::<Vec<_>>().join(","));
            text
        }
        plain => plain.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn used(code: &str, variables: &Value) -> String {
        let variables = variables.as_object().unwrap().iter();
        let variables = variables.map(|(name, value)| Variable { name: name.clone(), value: value.clone() }).collect();
        Frame { code: Some(code.into()), variables, ..Frame::default() }.used_variables().join(" ")
    }

    #[test]
    fn only_the_data_that_the_line_names_is_shown() {
        let variables = json!({
            "receipt": { "id": "ch_1", "outcome": { "state": "paid" } },
            "state": 1,
            "total": { "$": "NaN" },
            "pay": { "$": "[Function pay]" },
        });
        assert_eq!(
            used("return pay(receipt.result.state, 'state', total);", &variables),
            r#"receipt={id:"ch_1",outcome:{state:"paid"}} total=NaN"#
        );
        assert_eq!(used("const total = pay(state)", &variables), "state=1");
        assert_eq!(used("log(f'{state}')", &variables), "state=1");
    }

    #[test]
    fn a_large_value_gives_way_to_the_part_that_is_read() {
        let variables = json!({ "req": { "$class": "Request", "raw": "x".repeat(500), "body": { "qty": null } } });
        assert_eq!(used("req.body?.qty.toFixed()", &variables), "req.body={qty:null}");
        assert_eq!(used("req.destroy(log)", &json!({ "req": variables["req"], "log": { "$class": "Pino" } })), "");
    }

    #[test]
    fn what_was_left_out_shows_and_no_value_starts_a_line() {
        let value = json!({ "$class": "Cart", "a b": ["x\n! r1", { "$more": 3 }], "$more": 2 });
        assert_eq!(brief(&value, 100), r#"Cart{"a b":["x\n! r1",…3 more],…2 more}"#);
        assert_eq!(brief(&json!({ "deep": { "a": "x".repeat(99), "b": 12_345_678 }, "id": 7 }), 20), "{deep:{…},id:7}");
    }
}
