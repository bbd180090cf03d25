//! Comparisons and tests. As in Java, values of different types are never equal.

use std::cmp::Ordering;

use tapline_checks::JavaRegex;

use super::{Call, Outcome, Table, complain};
use crate::value::Value;

const KEPT_REGEXES: usize = 16;
const COMPILE_COST: usize = 64 << 10;

pub const HELPERS: Table = &[
    ("eq", |call| answer(call, equal(&call.argument(0), &call.argument(1)))),
    ("neq", |call| answer(call, !equal(&call.argument(0), &call.argument(1)))),
    ("gt", |call| compare(call, Ordering::is_gt)),
    ("gte", |call| compare(call, Ordering::is_ge)),
    ("lt", |call| compare(call, Ordering::is_lt)),
    ("lte", |call| compare(call, Ordering::is_le)),
    ("and", |call| answer(call, call.arguments.iter().all(Value::is_true))),
    ("or", |call| answer(call, call.arguments.iter().any(Value::is_true))),
    ("not", |call| answer(call, !call.argument(0).is_true())),
    ("isEven", |call| Ok(if parity(call) == Some(0) { word(call, 1, "even") } else { Value::Null })),
    ("isOdd", |call| Ok(if parity(call) == Some(1) { word(call, 1, "odd") } else { Value::Null })),
    ("stripes", |call| {
        Ok(parity(call)
            .map(|rest| if rest == 0 { word(call, 1, "even") } else { word(call, 2, "odd") })
            .unwrap_or_default())
    }),
    ("contains", contains),
    ("matches", |call| {
        if call.arguments.len() < 2 {
            return complain("You must specify the string to be matched and the regular expression");
        }
        let matches = call.regex(1)?.matches(&call.text(0)?);
        only_if(call, matches)
    }),
];

fn answer(call: &mut Call, truth: bool) -> Outcome {
    if call.block.is_some() {
        return call.branch(truth);
    }
    Ok(call.option(if truth { "yes" } else { "no" }).cloned().unwrap_or(truth.into()))
}

/// The blocks of `contains` and `matches` never render their `else` part.
fn only_if(call: &mut Call, truth: bool) -> Outcome {
    match call.block {
        None => Ok(truth.into()),
        Some(_) if truth => call.branch(true),
        Some(_) => Ok(Value::Null),
    }
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, Value::Null) => true,
        (Value::List(left), Value::List(right)) => {
            left.items.len() == right.items.len() && left.items.iter().zip(&right.items).all(|(l, r)| equal(l, r))
        }
        (Value::Map(_), Value::Map(_)) => left.to_json() == right.to_json(),
        _ => order(left, right) == Some(Ordering::Equal),
    }
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Date(left), Value::Date(right)) => Some(left.millis().cmp(&right.millis())),
        _ => left.number()?.partial_cmp(&right.number()?),
    }
}

fn compare(call: &mut Call, holds: fn(Ordering) -> bool) -> Outcome {
    let order = order(&call.argument(0), &call.argument(1));
    answer(call, holds(order.ok_or_else(|| call.fault("needs two numbers, two strings or two dates"))?))
}

fn parity(call: &Call) -> Option<i64> {
    call.argument(0).number().map(|number| number as i64 & 1)
}

fn word(call: &Call, index: usize, usual: &str) -> Value {
    call.arguments.get(index).cloned().unwrap_or(usual.into())
}

fn contains(call: &mut Call) -> Outcome {
    let [subject, part, ..] = &call.arguments[..] else {
        return complain("You must specify the string or array to be matched and the regular expression");
    };
    let found = match (subject, part) {
        (Value::Null, _) | (_, Value::Null) => false,
        (Value::List(list), Value::Text(_)) => list.items.iter().any(|item| equal(item, part)),
        (_, Value::Text(part)) => subject.text().contains(&**part),
        _ => return Err(call.fault("looks only for a string")),
    };
    only_if(call, found)
}

impl Call<'_, '_> {
    /// An argument as a regex. The latest are kept, since a loop would otherwise compile them every time round.
    pub(super) fn regex(&mut self, index: usize) -> Result<JavaRegex, crate::Fault> {
        let source = self.text(index)?.into_owned();
        if let Some(regex) = self.renderer.parsed.regexes.iter().find(|regex| regex.as_str() == source) {
            return Ok(regex.clone());
        }
        self.renderer.spend(COMPILE_COST)?;
        let regex = JavaRegex::plain(&source)?;
        self.renderer.parsed.regexes.truncate(KEPT_REGEXES);
        self.renderer.parsed.regexes.insert(0, regex.clone());
        Ok(regex)
    }
}
