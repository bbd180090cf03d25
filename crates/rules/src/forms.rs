//! The small freedoms of a rule's JSON: one value for a list of one, and a number where text is meant.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use tapline_model::Headers;

use crate::json::{self, Typed};
use crate::{Fields, JsonText};

/// By name, in the order written.
pub type Named<T> = indexmap::IndexMap<String, T>;

#[derive(Clone, Debug, PartialEq)]
pub struct OneOrMany<T>(pub Vec<T>);

/// Text, which YAML may have read as a number or a boolean.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scalar(pub String);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> std::ops::Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> FromIterator<T> for OneOrMany<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: Serialize> Serialize for OneOrMany<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [one] => one.serialize(serializer),
            many => many.serialize(serializer),
        }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Null => Vec::new(),
            Value::Array(items) => items,
            one => vec![one],
        };
        let mut all = Vec::with_capacity(items.len());
        for item in &items {
            all.push(T::deserialize(Typed(item)).map_err(D::Error::custom)?);
        }
        Ok(Self(all))
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": ["array", "null"], "items": one }] })
    }
}

impl Scalar {
    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(_) | Value::Number(_) | Value::Bool(_) => Some(Self(json::text(value))),
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(&Value::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("expected text"))
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

pub(crate) fn headers(named: &Fields<OneOrMany<Scalar>>) -> Headers {
    named.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, &value.0))).collect()
}

/// Keeps `json: null` apart from no `json`.
pub(crate) fn present<'de, D: Deserializer<'de>, T: From<Value>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Value::deserialize(deserializer).map(json::respelled).map(T::from).map(Some)
}

/// Like [`present`], for what a request is matched against.
pub(crate) fn present_exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<JsonText>, D::Error> {
    Value::deserialize(deserializer).map(json::exact).map(JsonText::from).map(Some)
}

/// For what is matched against.
pub(crate) fn exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<JsonText>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(json::exact).map(JsonText::from))
}

/// YAML reads a key with nothing after it as `null`.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

pub(crate) fn on() -> bool {
    true
}

pub(crate) fn is_on(flag: &bool) -> bool {
    *flag
}

pub(crate) fn is_ok(status: &u16) -> bool {
    *status == 200
}
