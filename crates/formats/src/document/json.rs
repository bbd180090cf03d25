//! JSON to a value, within a budget of memory.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value};
use tapline_model::{Error, Result, too_deep};
use tapline_rules::json::with_held_numbers;

use super::budget::{Budget, packed};

pub(super) fn read(text: &str) -> Result<Value> {
    let mut budget = Budget::for_text(text.len());
    let held = with_held_numbers(text);
    if held.len() > text.len() {
        budget.spend(held.len())?;
    }
    let mut reader = Deserializer::from_str(&held);
    let read = Counted(&mut budget).deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    budget.check()?;
    read.map_err(|error| too_deep(text).unwrap_or_else(|| Error::invalid(format!("not valid JSON: {error}"))))
}

struct Counted<'a>(&'a mut Budget);

impl<'de> DeserializeSeed<'de> for Counted<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let value = deserializer.deserialize_any(Counted(self.0))?;
        self.0.count(&value).map_err(de::Error::custom)?;
        Ok(packed(value))
    }
}

impl<'de> Visitor<'de> for Counted<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Counted(self.0))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = object.next_key::<String>()? {
            self.0.count_key(&key).map_err(de::Error::custom)?;
            fields.insert(key, object.next_value_seed(Counted(self.0))?);
        }
        Ok(fields.into())
    }
}
