//! The functions that may end a path, such as `length()` and `sum()`.

use serde_json::Value;

use super::filter::Operand;
use super::walk::Walk;
use super::{Miss, Step};
use crate::json;
use crate::json::number::{as_f64, held};

pub fn call(walk: &Walk, name: &str, value: &Value, operands: &[Operand]) -> Result<Value, Miss> {
    if let "length" | "size" = name {
        return length(walk, value, operands);
    }
    walk.charge(value)?;
    let mut arguments = Vec::new();
    for operand in operands {
        let argument = operand.value(walk, value)?.ok_or(Miss::NotFound)?;
        walk.charge(&argument)?;
        arguments.push(argument.into_owned());
    }
    let items = value.as_array().map(Vec::as_slice);
    let flat =
        arguments.iter().flat_map(|argument| argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice));
    let own = items.unwrap_or_default().iter();
    let result = match name {
        "keys" => Some(value.as_object().map_or(Value::Null, |fields| fields.keys().cloned().collect())),
        "first" => items.and_then(<[Value]>::first).cloned(),
        "last" => items.and_then(<[Value]>::last).cloned(),
        "index" => items.zip(arguments.first().and_then(Value::as_i64)).and_then(|(items, index)| {
            items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?).cloned()
        }),
        "append" if items.is_none() => Some(value.clone()),
        "append" => Some(own.chain(&arguments).cloned().collect()),
        "concat" => Some(
            own.filter(|item| item.is_string() && held(item).is_none())
                .chain(flat)
                .map(json::java_text)
                .collect::<String>()
                .into(),
        ),
        _ => aggregate(name, &own.chain(flat).filter_map(as_f64).collect::<Vec<_>>()).map(Value::from),
    };
    result.ok_or(Miss::Inapplicable)
}

fn length(walk: &Walk, value: &Value, operands: &[Operand]) -> Result<Value, Miss> {
    if let [Operand::Path { path, .. }, ..] = operands {
        let mut members = path.clone();
        members.steps.push(Step::Wildcard);
        return Ok(walk.read(&members, value)?.as_array().map(Vec::len).into());
    }
    Ok(value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).into())
}

fn aggregate(name: &str, numbers: &[f64]) -> Option<f64> {
    let (count, each) = (numbers.len() as f64, numbers.iter().copied());
    let sum = each.clone().reduce(|sum, number| sum + number)?;
    match name {
        "sum" => Some(sum),
        "avg" => Some(sum / count),
        "min" => each.reduce(f64::min),
        "max" => each.reduce(f64::max),
        "stddev" => Some((each.map(|number| number * number).sum::<f64>() / count - sum * sum / count / count).sqrt()),
        _ => None,
    }
}
