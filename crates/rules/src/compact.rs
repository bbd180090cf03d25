//! The parts of a rule that would take much memory in their usual types. A namespace may hold 100,000 rules.

use std::borrow::Cow;
use std::sync::OnceLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tapline_checks::json::number::MARK;
use tapline_model::{Error, Result};

use crate::{Named, json};

/// A few things by name, in the order written. Two are equal in any order.
#[derive(Clone, Debug)]
pub struct Fields<T>(Box<[(String, T)]>);

/// A JSON value, kept as its text, which takes a twentieth of the memory. Its numbers stay [held](json::held).
#[derive(Clone, Debug)]
pub struct JsonText {
    text: Box<RawValue>,
    /// Of one that a request has been matched against.
    kept: OnceLock<Box<Value>>,
}

impl<T> Fields<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&String, &T)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.iter().map(|(name, _)| name)
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.iter().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// In the place of the one with that name, or else last.
    pub fn insert(&mut self, name: String, value: T) {
        match self.0.iter_mut().find(|(other, _)| *other == name) {
            Some(field) => field.1 = value,
            None => self.0 = std::mem::take(&mut self.0).into_iter().chain([(name, value)]).collect(),
        }
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(&String, &T) -> bool) {
        self.0 = std::mem::take(&mut self.0).into_iter().filter(|(name, value)| is_kept(name, value)).collect();
    }
}

impl<T> Default for Fields<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

impl<T: PartialEq> PartialEq for Fields<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len()
            && (self.0 == other.0 || self.iter().collect::<std::collections::HashMap<_, _>>() == other.iter().collect())
    }
}

impl<T> From<Named<T>> for Fields<T> {
    fn from(named: Named<T>) -> Self {
        let mut fields = Vec::with_capacity(named.len());
        fields.extend(named);
        Self(fields.into())
    }
}

impl<T> FromIterator<(String, T)> for Fields<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(fields: I) -> Self {
        Named::from_iter(fields).into()
    }
}

impl<T: Serialize> Serialize for Fields<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Fields<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Named::deserialize(deserializer).map(Self::from)
    }
}

impl<T: JsonSchema> JsonSchema for Fields<T> {
    fn schema_name() -> Cow<'static, str> {
        Named::<T>::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Named::<T>::json_schema(generator)
    }
}

impl JsonText {
    /// `null` for one that a rule's check refuses.
    pub fn value(&self) -> Value {
        self.read().unwrap_or_default()
    }

    /// Like [`Self::value`], for what is read again and again.
    pub(crate) fn kept(&self) -> &Value {
        self.kept.get_or_init(|| self.value().into())
    }

    pub(crate) fn read(&self) -> Result<Value> {
        serde_json::from_str(self.text.get()).map_err(|error| Error::invalid(error.to_string()))
    }

    pub fn is_object(&self) -> bool {
        self.text.get().starts_with('{')
    }

    /// As it is served.
    pub fn written(&self) -> String {
        let text = self.text.get();
        if text.contains(MARK) { json::write(&self.value()) } else { text.to_owned() }
    }
}

impl From<Value> for JsonText {
    fn from(value: Value) -> Self {
        Self { text: to_raw_value(&value).expect("a value can be written"), kept: OnceLock::new() }
    }
}

impl PartialEq for JsonText {
    fn eq(&self, other: &Self) -> bool {
        self.text.get() == other.text.get()
    }
}

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

impl JsonSchema for JsonText {
    fn schema_name() -> Cow<'static, str> {
        Value::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Value::json_schema(generator)
    }
}
