//! Where two JSON values differ, by JSON pointer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_findings::shape;
use tapline_model::text::{inline, quote};
use tapline_model::{Body, Error, Result, is_default};
use tapline_rules::json::{self, escape};

/// The walk stops after this many.
pub const MOST_CHANGES: usize = 10_000;
const VALUE_CHARS: usize = 80;

/// A side that lacks the value is absent. A large value is given by its shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JsonChange {
    pub pointer: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<String>,
}

impl std::fmt::Display for JsonChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let place = place(&self.pointer);
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "~ {place} {before} → {after}"),
            (Some(before), None) => write!(f, "- {place} {before}"),
            (None, after) => write!(f, "+ {place} {}", after.as_deref().unwrap_or_default()),
        }
    }
}

pub(super) fn place(pointer: &str) -> String {
    if pointer.is_empty() { "the body".into() } else { inline(pointer, 120) }
}

/// A body that is whole as JSON, with its numbers unrounded.
pub(super) fn exact_json(body: &Body) -> Option<Value> {
    json::parse(&body.bytes).filter(|_| !body.truncated)
}

/// The body, to hold `wanted` against. Numbers that have come through a client's doubles can only be held against those.
pub(crate) fn json_for(body: &Body, wanted: &Map<String, Value>) -> Option<Value> {
    let is_exact = wanted.values().any(|value| json::rounded(value.clone()) != *value);
    exact_json(body).map(|body| if is_exact { body } else { json::rounded(body) })
}

/// The order of keys and the spelling of numbers do not count. Lists are compared item by item.
pub(super) fn changes(before: &Value, after: &Value, ignore: &[String]) -> Vec<JsonChange> {
    let mut found = Vec::new();
    walk("", Some(before), Some(after), ignore, &mut found);
    found
}

pub(crate) fn are_same(a: &Value, b: &Value) -> bool {
    changes(a, b, &[]).is_empty()
}

fn walk(pointer: &str, before: Option<&Value>, after: Option<&Value>, ignore: &[String], found: &mut Vec<JsonChange>) {
    if found.len() >= MOST_CHANGES || before == after || ignore.iter().any(|ignored| covers(ignored, pointer)) {
        return;
    }
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                walk(&format!("{pointer}/{}", escape(key)), before.get(key), after.get(key), ignore, found);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            for index in 0..before.len().max(after.len()) {
                walk(&format!("{pointer}/{index}"), before.get(index), after.get(index), ignore, found);
            }
        }
        (Some(a), Some(b)) if json::is_same_number(a, b) => {}
        _ => found.push(JsonChange { pointer: pointer.into(), before: before.map(brief), after: after.map(brief) }),
    }
}

pub(super) fn brief(value: &Value) -> String {
    let text = json::write(value);
    match value {
        Value::String(text) if json::held(value).is_none() => quote(text, VALUE_CHARS),
        Value::Array(_) | Value::Object(_) if text.len() > VALUE_CHARS => {
            shape(&json::rounded(value.clone()), VALUE_CHARS)
        }
        _ => inline(&text, VALUE_CHARS),
    }
}

/// Whether `pointer` is at or under `pattern`, in which a `*` stands for any one step.
pub(super) fn covers(pattern: &str, pointer: &str) -> bool {
    let mut steps = pointer.split('/');
    pattern.split('/').all(|wanted| steps.next().is_some_and(|step| wanted == "*" || wanted == step))
}

/// Whether `pointer` leads to `pattern`, so that a change there replaced whatever `pattern` names.
pub(super) fn leads_to(pattern: &str, pointer: &str) -> bool {
    let depth = pointer.split('/').count();
    covers(&pattern.split('/').take(depth).collect::<Vec<_>>().join("/"), pointer)
}

pub fn check_pointers<'a>(name: &str, pointers: impl IntoIterator<Item = &'a String>) -> Result<()> {
    const MOST: usize = 100;
    let pointers: Vec<_> = pointers.into_iter().collect();
    if pointers.len() > MOST {
        return Err(Error::new(tapline_model::Code::TooLarge, format!("{name} takes at most {MOST} pointers")));
    }
    pointers.iter().find(|pointer| !pointer.is_empty() && !pointer.starts_with('/')).map_or(Ok(()), |wrong| {
        Err(Error::invalid(format!("{name}: {} is no JSON pointer", quote(wrong, 80)))
            .hint("write it like /items/0/name"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(before: &str, after: &str, ignore: &[&str]) -> Vec<String> {
        let [before, after] = [before, after].map(|text| json::parse(text.as_bytes()).unwrap());
        let ignore: Vec<_> = ignore.iter().map(|pointer| pointer.to_string()).collect();
        changes(&before, &after, &ignore).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn each_change_has_its_pointer() {
        let lines = told(r#"{"a/b":1,"l":[1,2],"n":null}"#, r#"{"a/b":"1","l":[1],"m":{"x":"\n! r1"}}"#, &[]);
        assert_eq!(lines, [r#"~ /a~1b 1 → "1""#, "- /l/1 2", "- /n null", r#"+ /m {"x":"\n! r1"}"#]);
        assert_eq!(told("9007199254740993", "9007199254740992", &[]).len(), 1);
        assert_eq!(
            told("[1.10,1e30]", "[1.1,1000000000000000000000000000001]", &[]),
            ["~ /1 1e30 → 1000000000000000000000000000001"]
        );
    }

    #[test]
    fn order_spelling_and_ignored_places_do_not_count() {
        let (before, after) = (r#"{"a":1.0,"r":[{"at":1}],"rs":1}"#, r#"{"r":[{"at":{"s":2}}],"a":1,"rs":2}"#);
        assert_eq!(told(before, after, &["/r/*/at"]), ["~ /rs 1 → 2"]);
        assert_eq!(told(before, after, &["/r"]), ["~ /rs 1 → 2"]);
    }
}
