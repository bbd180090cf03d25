//! Reading a type from a value that has held numbers. A field that takes any JSON keeps them held, and one that
//! takes a number gets the nearest.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Map, Value};
use tapline_checks::json::number::{nearest, whole};

#[derive(Clone, Copy)]
pub(crate) struct Typed<'a>(pub &'a Value);

impl<'a> IntoDeserializer<'a, Error> for Typed<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries(fields: &Map<String, Value>) -> MapDeserializer<'_, impl Iterator<Item = (&str, Typed<'_>)>, Error> {
    MapDeserializer::new(fields.iter().map(|(key, field)| (key.as_str(), Typed(field))))
}

macro_rules! as_nearest {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            match nearest(self.0) {
                Some(number) => number.deserialize_any(visitor),
                None => self.0.$method(visitor),
            }
        }
    )*};
}

macro_rules! as_whole {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
            match whole(self.0) {
                Some(number) => visitor.visit_u64(number),
                None => self.deserialize_f64(visitor),
            }
        }
    )*};
}

impl<'a> Deserializer<'a> for Typed<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.iter().map(Typed)).deserialize_any(visitor),
            Value::Object(fields) => entries(fields).deserialize_any(visitor),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.0 {
            Value::Object(fields) if fields.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(fields)))
            }
            other => other.deserialize_enum(name, variants, visitor),
        }
    }

    as_whole! { deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 }

    as_nearest! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_f32 deserialize_f64
        deserialize_str deserialize_string
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
