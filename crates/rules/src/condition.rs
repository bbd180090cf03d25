//! What a rule asks of one value: text with wildcards, a regex, or one of WireMock's operators.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};
use tapline_checks::{Check, Invalid};

use crate::{Scalar, json};

/// Text must be the whole value, unless `ANYWHERE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition<const ANYWHERE: bool = false> {
    /// The text that it was written as, if it was not written as an operator.
    text: Option<Box<str>>,
    check: Check,
}

/// Text may be anywhere in a body.
pub type BodyCondition = Condition<true>;

impl<const ANYWHERE: bool> Condition<ANYWHERE> {
    pub fn new(written: &Value) -> Result<Self, Invalid> {
        let Some(Scalar(text)) = Scalar::of(written) else {
            return Check::from_json(&without_held(written)).map(Self::from);
        };
        let operator = match text.strip_prefix("re:") {
            Some(regex) => json!({ "matches": format!(".*(?:{regex}).*") }),
            None if text.contains('*') => {
                let literals: Vec<String> = text.split('*').map(regex::escape).collect();
                let around = if ANYWHERE { ".*" } else { "" };
                json!({ "matches": format!("{around}{}{around}", literals.join(".*")) })
            }
            None if ANYWHERE => json!({ "contains": text }),
            None => json!({ "equalTo": text }),
        };
        Ok(Self { check: Check::from_json(&operator)?, text: Some(text.into()) })
    }

    /// Exactly this value, whatever characters it has.
    pub fn equal_to(value: &str) -> Self {
        let is_plain = !ANYWHERE && !value.contains('*') && !value.starts_with("re:");
        Self::new(&if is_plain { value.into() } else { json!({ "equalTo": value }) }).expect("any text can be equalled")
    }

    pub fn check(&self) -> &Check {
        &self.check
    }

    /// As a person would read it.
    pub fn wanted(&self) -> Cow<'_, str> {
        let plain = self.text.as_deref().or(self.check.exact_text());
        plain.map_or_else(|| json::write(&self.check.json()).into(), Cow::Borrowed)
    }
}

/// An operator on text gets a held number's spelling, one on JSON its value, and any other the nearest double.
fn without_held(operator: &Value) -> Value {
    let operand = |(name, operand): (&String, &Value)| match (name.as_str(), json::held(operand)) {
        ("equalToJson" | "matchesJsonSchema", _) => (name.clone(), json::exact(operand.clone())),
        ("equalTo" | "contains" | "doesNotContain" | "matches" | "doesNotMatch", Some(text)) => {
            (name.clone(), text.into())
        }
        _ => (name.clone(), without_held(operand)),
    };
    match operator {
        Value::Object(operands) => operands.iter().map(operand).collect(),
        Value::Array(operators) => operators.iter().map(without_held).collect(),
        other => json::rounded(other.clone()),
    }
}

impl<const ANYWHERE: bool> From<Check> for Condition<ANYWHERE> {
    fn from(check: Check) -> Self {
        Self { text: None, check }
    }
}

impl<const ANYWHERE: bool> Serialize for Condition<ANYWHERE> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.text {
            Some(text) => text.serialize(serializer),
            None => self.check.json().serialize(serializer),
        }
    }
}

impl<'de, const ANYWHERE: bool> Deserialize<'de> for Condition<ANYWHERE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl<const ANYWHERE: bool> JsonSchema for Condition<ANYWHERE> {
    fn schema_name() -> Cow<'static, str> {
        "Condition".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Text, in which `*` is a wildcard; `re:` and a regex; or an operator such as `{absent: true}`.",
            "type": ["string", "number", "boolean", "object"],
        })
    }
}
