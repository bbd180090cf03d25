//! The conditions inside `[?(…)]`.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;

use super::walk::{Absent, Walk};
use super::{JsonPath, Miss};
use crate::json::number::{self, held, is_number};
use crate::{JavaRegex, json};

#[derive(Clone, Debug)]
pub enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Operand),
    Matches(Operand, JavaRegex),
    Compare(Operand, Relation, Operand),
}

#[derive(Clone, Debug)]
pub enum Operand {
    Literal(Value),
    Path { from_root: bool, path: JsonPath },
}

/// `None` is a path that found nothing, which equals nothing.
type Side<'a> = Option<&'a Value>;
pub type Relation = fn(Side, Side) -> bool;

pub const RELATIONS: &[(&str, Relation)] = &[
    ("==", equal),
    ("!=", |left, right| !equal(left, right)),
    ("===", identical),
    ("!==", |left, right| !identical(left, right)),
    ("<", |left, right| order(left, right).is_some_and(Ordering::is_lt)),
    ("<=", |left, right| order(left, right).is_some_and(Ordering::is_le)),
    (">", |left, right| order(left, right).is_some_and(Ordering::is_gt)),
    (">=", |left, right| order(left, right).is_some_and(Ordering::is_ge)),
    ("in", is_in),
    ("nin", |left, right| !is_in(left, right)),
    ("contains", |left, right| match (text_of(left), text_of(right)) {
        (Some(text), Some(part)) => text.contains(part),
        _ => is_in(right, left),
    }),
    ("size", |left, right| length(left).is_some_and(|length| Some(length as f64) == right.and_then(Value::as_f64))),
    ("empty", |left, right| length(left).is_some_and(|length| Some(length == 0) == right.and_then(Value::as_bool))),
    ("exists", |left, right| left.is_some_and(Value::is_boolean) && left == right),
    ("subsetof", |left, right| shared(left, right).is_some_and(|count| Some(count) == length(left))),
    ("anyof", |left, right| shared(left, right).is_some_and(|count| count > 0)),
    ("noneof", |left, right| shared(left, right) == Some(0)),
    // Jayway parses these, but only its Java API can make them true.
    ("all", |_, _| false),
    ("type", |_, _| false),
    ("matches", |_, _| false),
];

/// A held number is no text.
fn text_of(side: Side<'_>) -> Option<&str> {
    side.filter(|value| held(value).is_none())?.as_str()
}

fn equal(left: Side, right: Side) -> bool {
    let (Some(one), Some(other)) = (left, right) else { return false };
    match (text_of(left), text_of(right)) {
        _ if is_number(one) && is_number(other) => order(left, right) == Some(Ordering::Equal),
        (_, Some(text)) if held(one).is_some() => {
            number::number(text).is_some_and(|it| number::is_same_number(one, &it))
        }
        (_, Some(text)) if one.is_number() => text.parse().ok() == one.as_f64(),
        (Some(text), _) if is_number(other) => text == json::compact(other),
        _ => one == other,
    }
}

fn identical(left: Side, right: Side) -> bool {
    left.map(is_number) == right.map(is_number) && equal(left, right)
}

fn order(left: Side, right: Side) -> Option<Ordering> {
    match (text_of(left).zip(text_of(right)), left?, right?) {
        (Some((left, right)), ..) => Some(left.cmp(right)),
        (_, left, right) if left.is_i64() && right.is_i64() => Some(left.as_i64().cmp(&right.as_i64())),
        (_, left, right) => number::compare(left, right),
    }
}

fn is_in(item: Side, list: Side) -> bool {
    list.and_then(Value::as_array).is_some_and(|list| list.iter().any(|other| equal(item, Some(other))))
}

fn shared(left: Side, right: Side) -> Option<usize> {
    right?.as_array()?;
    Some(left?.as_array()?.iter().filter(|item| is_in(Some(item), right)).count())
}

fn length(side: Side) -> Option<usize> {
    match side? {
        Value::String(_) => text_of(side).map(|text| text.encode_utf16().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(fields) => Some(fields.len()),
        _ => None,
    }
}

impl Operand {
    pub fn value<'v>(&'v self, walk: &Walk<'_, 'v>, current: &'v Value) -> Result<Option<Cow<'v, Value>>, Miss> {
        match self {
            Self::Literal(value) => Ok(Some(Cow::Borrowed(value))),
            Self::Path { from_root, path } => match walk.read(path, if *from_root { walk.root } else { current }) {
                Err(Miss::TooMuchWork) => Err(Miss::TooMuchWork),
                result => Ok(result.ok()),
            },
        }
    }
}

impl Filter {
    pub fn accepts(&self, walk: &Walk, item: &Value) -> Result<bool, Miss> {
        walk.spend(1)?;
        Ok(match self {
            Self::Any(filters) | Self::All(filters) => {
                let decisive = matches!(self, Self::Any(_));
                for filter in filters {
                    if filter.accepts(walk, item)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            Self::Not(filter) => !filter.accepts(walk, item)?,
            Self::Exists(operand) => operand.value(&Walk { absent: Absent::Fail, ..*walk }, item)?.is_some(),
            Self::Matches(operand, regex) => {
                let matches = |value: &Value| match value {
                    Value::Null | Value::Array(_) | Value::Object(_) => regex.matches(""),
                    _ => regex.matches(&json::java_text(value)),
                };
                match operand.value(walk, item)?.as_deref() {
                    Some(Value::Array(items)) => items.iter().any(matches),
                    value => matches(value.unwrap_or(&Value::Null)),
                }
            }
            Self::Compare(left, relation, right) => {
                let (left, right) = (left.value(walk, item)?, right.value(walk, item)?);
                let items = |side: Side| side.and_then(Value::as_array).map_or(1, Vec::len);
                walk.spend(items(left.as_deref()).saturating_mul(items(right.as_deref())) / 8)?;
                relation(left.as_deref(), right.as_deref())
            }
        })
    }
}
