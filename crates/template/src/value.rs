//! The values that templates pass around. Each remembers which Java type it stands for, since that decides how it prints.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value as Json;
use tapline_checks::json;
use tapline_checks::json::number::{MARK, held};
use tapline_checks::xml::{Document, NodeId};

use crate::helpers::Date;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Java's `BigDecimal` or `BigInteger`, as it is spelled.
    Exact(Rc<str>),
    Text(Rc<str>),
    List(Rc<Group<Vec<Value>>>),
    Map(Rc<Group<IndexMap<String, Value>>>),
    Date(Rc<Date>),
    Xml(Rc<Document>, NodeId),
}

pub struct Group<T> {
    pub items: T,
    pub style: Style,
    // Members are shared, so without these a loop could build a value far larger than the memory it takes.
    weight: usize,
    depth: usize,
}

#[derive(Clone, PartialEq)]
pub enum Style {
    /// `[a, b]` and `{a=1}`.
    Java,
    /// Inside a result of `jsonPath`: lists print as JSON, and maps as in Java.
    Found,
    /// A result of `jsonPath`, which prints as JSON.
    Json,
    /// Prints as its first item, like the values of a query parameter.
    First,
    /// A map whose keys match in any letter case.
    AnyCase,
    /// Prints as this text, like a path.
    Named(Rc<str>),
}

fn measure<'a>(members: impl Iterator<Item = (usize, &'a Value)>) -> (usize, usize) {
    members
        .fold((2, 1), |(weight, depth), (key, member)| (weight + key + member.weight(), depth.max(member.depth() + 1)))
}

impl Value {
    pub fn list(style: Style, items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        let (weight, depth) = measure(items.iter().map(|item| (1, item)));
        Self::List(Rc::new(Group { items, style, weight, depth }))
    }

    pub fn map(style: Style, fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        let items: IndexMap<_, _> = fields.into_iter().collect();
        let (weight, depth) = measure(items.iter().map(|(key, field)| (key.len() + 1, field)));
        Self::Map(Rc::new(Group { items, style, weight, depth }))
    }

    pub fn from_json(json: &Json, style: Style) -> Self {
        let inner = if style == Style::Json { Style::Found } else { style.clone() };
        let member = |json| Self::from_json(json, inner.clone());
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => number.as_i64().map_or(Self::Float(number.as_f64().unwrap_or_default()), Self::Int),
            Json::String(text) => held(json).map_or_else(|| text.as_str().into(), |it| Self::Exact(it.into())),
            Json::Array(items) => Self::list(style, items.iter().map(member)),
            Json::Object(fields) => Self::map(style, fields.iter().map(|(key, field)| (key.clone(), member(field)))),
        }
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Exact(spelling) => format!("{MARK}{spelling}").into(),
            Self::List(list) if list.style == Style::First && list.items.len() == 1 => list.items[0].to_json(),
            Self::List(list) => list.items.iter().map(Self::to_json).collect(),
            Self::Map(map) if map.items.contains_key("0") || !matches!(map.style, Style::Named(_)) => {
                map.items.iter().map(|(key, field)| (key.clone(), field.to_json())).collect()
            }
            _ => self.text().into(),
        }
    }

    /// Roughly the bytes that it takes to print.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(text) | Self::Exact(text) => text.len(),
            Self::List(list) => list.weight,
            Self::Map(map) => map.weight,
            Self::Date(date) => date.weight(),
            Self::Xml(document, id) => document.weight(*id),
            _ => 8,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Map(map) => map.depth,
            _ => 0,
        }
    }

    /// The value as it is written to the output.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Int(number) => number.to_string().into(),
            Self::Float(number) => json::java_double(*number).into(),
            Self::Text(text) | Self::Exact(text) => Cow::Borrowed(text),
            Self::Date(date) => date.text().into(),
            Self::Xml(document, id) => document.show(*id).into(),
            Self::List(list) => match &list.style {
                Style::Named(text) => Cow::Borrowed(text),
                Style::First => list.items.first().map(Self::text).unwrap_or_default(),
                Style::Json | Style::Found => json::java_text(&self.to_json()).into(),
                _ => format!("[{}]", list.items.iter().map(Self::java_text).collect::<Vec<_>>().join(", ")).into(),
            },
            Self::Map(map) => match &map.style {
                Style::Named(text) => Cow::Borrowed(text),
                Style::Json => json::pretty(&without_nulls(self.to_json())).into(),
                _ => {
                    let fields = map.items.iter().map(|(key, field)| format!("{key}={}", field.java_text()));
                    format!("{{{}}}", fields.collect::<Vec<_>>().join(", ")).into()
                }
            },
        }
    }

    /// Like `text`, but `null` is spelled out.
    pub fn java_text(&self) -> Cow<'_, str> {
        if self.is_null() { "null".into() } else { self.text() }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) => false,
            Self::Text(text) => !text.is_empty(),
            Self::List(list) => !list.items.is_empty(),
            _ => self.number() != Some(0.0),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Exact(spelling) => spelling.parse().ok(),
            _ => None,
        }
    }

    /// A number cut to a whole one, or a text that is one.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Float(_) | Self::Exact(_) => self.number().map(|number| number as i64),
            _ => self.as_str()?.parse().ok(),
        }
    }

    /// The items, if Java can iterate over the value.
    pub fn items(&self) -> Option<Cow<'_, [Self]>> {
        match self {
            Self::List(list) => Some(Cow::Borrowed(&list.items)),
            // A path with parameters is a map, but iterates over the text around its slashes.
            Self::Map(map) if matches!(map.style, Style::Named(_)) => {
                Some(self.text().split('/').map(Self::from).collect())
            }
            _ => None,
        }
    }

    /// What `value.name` gives.
    pub fn field(&self, name: &str) -> Self {
        let found = match (self, name) {
            (Self::Map(map), _) if map.style == Style::AnyCase => {
                map.items.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, field)| field.clone())
            }
            (Self::Map(map), _) => map.items.get(name).cloned(),
            (Self::List(list), "length" | "size") => Some(list.items.len().into()),
            (Self::List(list), "empty") => Some(list.items.is_empty().into()),
            (Self::List(list), "single") if list.style == Style::First => Some((list.items.len() == 1).into()),
            (Self::List(list), "first") if list.style == Style::First => list.items.first().cloned(),
            (Self::List(list), "last") if list.style == Style::First => list.items.last().cloned(),
            // WireMock counts back from the last value, so -1 is the one before it.
            (Self::List(list), _) if list.style == Style::First && name.starts_with('-') => {
                name[1..].parse().ok().and_then(|back| list.items.iter().nth_back(back).cloned())
            }
            (Self::List(list), _) => name.parse().ok().and_then(|index: usize| list.items.get(index).cloned()),
            (Self::Text(text), "length") => Some(text.encode_utf16().count().into()),
            (Self::Text(text), "empty") => Some(text.is_empty().into()),
            (Self::Date(date), "time") => Some(Self::Int(date.millis())),
            (Self::Xml(document, id), "text") => Some(document.text(*id).into()),
            (Self::Xml(document, id), "name") => Some(document.name(*id).into()),
            (Self::Xml(document, id), "attributes") => {
                Some(Self::map(Style::Java, document.attributes(*id).map(|(name, value)| (name.into(), value.into()))))
            }
            _ => None,
        };
        found.unwrap_or_default()
    }
}

/// WireMock's JSON writer leaves out a field that is null.
pub fn without_nulls(json: Json) -> Json {
    match json {
        Json::Array(items) => items.into_iter().map(without_nulls).collect(),
        Json::Object(fields) => {
            fields.into_iter().filter(|(_, f)| !f.is_null()).map(|(k, f)| (k, without_nulls(f))).collect()
        }
        other => other,
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}
