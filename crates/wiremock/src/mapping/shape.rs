//! Checking a document against a table of fields, with the leniency of WireMock's JSON reader: `"5"` is a number, `5`
//! is text, and `null` is no field at all.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value};
use tapline_checks::Check;
use uuid::Uuid;

use super::{Flaw, fields};

pub(crate) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(crate) enum Shape {
    Any,
    Text,
    Int,
    Float,
    Flag,
    Id,
    Base64,
    Choice(&'static [&'static str]),
    /// An operator object, which may be none of these.
    Operator(&'static [&'static str]),
    Headers,
    /// Any object.
    Parameters,
    List(&'static Shape),
    Named(&'static Shape),
    /// In the order that WireMock writes them.
    Record(&'static [(&'static str, Shape)]),
    Custom(fn(&Value) -> Result<Value, Flaw>),
}

impl Shape {
    /// The value as WireMock would write it back.
    pub fn read(&self, value: &Value) -> Result<Value, Flaw> {
        let expected = |what: &str| {
            Flaw::new(format!("Expected {what}, not {}", tapline_model::text::head(&value.to_string(), 80)))
        };
        let number = || value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|n: &f64| n.is_finite());
        let object = || value.as_object().ok_or_else(|| expected("an object"));
        Ok(match self {
            Self::Any => value.clone(),
            Self::Text => match value {
                Value::String(_) => value.clone(),
                Value::Number(_) | Value::Bool(_) => value.to_string().into(),
                _ => return Err(expected("text")),
            },
            Self::Int => {
                let fits = |number: &f64| number.abs() <= f64::from(i32::MAX);
                (number().filter(fits).ok_or_else(|| expected("a whole number"))? as i64).into()
            }
            Self::Float => number().ok_or_else(|| expected("a number"))?.into(),
            Self::Flag => {
                let flag = value.as_bool().or_else(|| value.as_str()?.parse().ok()).or(value.as_i64().map(|n| n != 0));
                flag.ok_or_else(|| expected("true or false"))?.into()
            }
            Self::Id => value.as_str().and_then(id).ok_or_else(|| expected("a UUID"))?.to_string().into(),
            Self::Base64 => {
                let bytes = value.as_str().and_then(|text| BASE64.decode(text).ok());
                BASE64.encode(bytes.ok_or_else(|| expected("Base64"))?).into()
            }
            Self::Choice(choices) if choices.iter().any(|choice| value == choice) => value.clone(),
            Self::Choice(choices) => return Err(expected(&format!("one of {}", choices.join(", ")))),
            Self::Operator(barred) => match Check::from_json(value).map_err(Flaw::new)? {
                check if !barred.contains(&check.operator()) => check.echo(),
                _ => return Err(Flaw::new(format!("{value} is not a valid match operation"))),
            },
            Self::Headers => headers(object()?)?,
            Self::Parameters => object().map(|_| without_nulls(value))?,
            Self::List(shape) => {
                let items = value.as_array().ok_or_else(|| expected("an array"))?.iter().enumerate();
                items.map(|(at, item)| shape.read(item).map_err(|flaw| flaw.under(at))).collect::<Result<_, _>>()?
            }
            Self::Named(shape) => {
                object()?.iter().map(|(name, item)| shape.field(name, item)).collect::<Result<Map<_, _>, _>>()?.into()
            }
            Self::Record(known) => record(known, object()?)?,
            Self::Custom(read) => read(value)?,
        })
    }

    fn field(&self, name: &str, value: &Value) -> Result<(String, Value), Flaw> {
        Ok((name.to_owned(), self.read(value).map_err(|flaw| flaw.under(name))?))
    }
}

pub(crate) fn id(text: &str) -> Option<Uuid> {
    Uuid::try_parse(text).ok().filter(|_| text.len() == 36)
}

pub(crate) fn new_id() -> Uuid {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid()
}

/// Gathers values under the first spelling of their name: one as text, several as a list.
pub(crate) fn gathered<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>, same: fn(&str, &str) -> bool) -> Value {
    let mut named = Map::new();
    for (name, value) in pairs {
        match named.iter_mut().find(|(known, _)| same(known, name)) {
            Some((_, Value::Array(values))) => values.push(value.into()),
            Some((_, first)) => *first = vec![first.take(), value.into()].into(),
            None => drop(named.insert(name.to_owned(), value.into())),
        }
    }
    named.into()
}

fn record(known: &[(&str, Shape)], given: &Map<String, Value>) -> Result<Value, Flaw> {
    let mut placed = Vec::with_capacity(given.len());
    for (name, value) in given {
        let place = known.iter().position(|(known, _)| known == name);
        let place = place.ok_or_else(|| Flaw::new(format!("Unrecognized field \"{name}\"")).under(name))?;
        placed.extend((!value.is_null()).then_some((place, value)));
    }
    placed.sort_by_key(|(place, _)| *place);
    let mut read = Map::with_capacity(placed.len());
    for (place, value) in placed {
        let (name, shape) = &known[place];
        read.extend([shape.field(name, value)?]);
    }
    Ok(read.into())
}

fn headers(named: &Map<String, Value>) -> Result<Value, Flaw> {
    let mut pairs = Vec::new();
    for (name, values) in named {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        let texts = values.iter().map(Value::as_str).collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty());
        let texts = texts.ok_or_else(|| Flaw::new(format!("The header {name} needs text, or a list of texts")))?;
        pairs.extend(texts.into_iter().map(|text| (name.as_str(), text)));
    }
    Ok(gathered(pairs, str::eq_ignore_ascii_case))
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(_) => {
            fields(value).filter(|(_, item)| !item.is_null()).map(|(name, item)| (name, without_nulls(item))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}
