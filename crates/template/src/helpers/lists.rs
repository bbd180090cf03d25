//! Making, changing, measuring and joining lists.

use super::{Call, Outcome, Table, complain};
use crate::Fault;
use crate::render::check_size;
use crate::value::{Style, Value};

const MAX_RANGE: i64 = 100_000;
const BAD_POSITION: &str = "position must be greater than or equal to 0 and less than or equal to the size of the list";

pub const HELPERS: Table = &[
    ("array", |call| Ok(Value::list(Style::Java, call.arguments.clone()))),
    ("range", range),
    ("arrayAdd", add),
    ("arrayRemove", remove),
    ("arrayJoin", array_join),
    ("join", join),
    ("size", |call| match call.argument(0) {
        Value::Null => Err(call.fault("needs a value")),
        Value::Map(map) => Ok(map.items.len().into()),
        value => Ok(value.field("length")),
    }),
];

fn range(call: &mut Call) -> Outcome {
    let (Some(low), Some(high)) = (call.argument(0).integer(), call.argument(1).integer()) else {
        return complain("The range helper requires both lower and upper bounds as integer parameters");
    };
    match high.saturating_sub(low) {
        ..-1 => Err(call.fault("runs backwards")),
        MAX_RANGE.. => Err(call.fault(&format!("has more than {MAX_RANGE} items"))),
        _ => Ok(Value::list(Style::Java, (low..=high).map(Value::Int))),
    }
}

fn items(call: &Call) -> Result<Vec<Value>, Fault> {
    Ok(call.argument(0).items().ok_or_else(|| call.fault("needs a list"))?.into_owned())
}

fn position(call: &Call, end: usize) -> Option<usize> {
    match call.text_option("position").as_deref() {
        None | Some("end") => Some(end),
        Some("start") => Some(0),
        Some(index) => index.parse().ok().filter(|index| *index <= end),
    }
}

fn add(call: &mut Call) -> Outcome {
    let mut items = items(call)?;
    let Some(item) = call.arguments.get(1) else {
        return complain("Missing required parameter: additional value to add to list");
    };
    let Some(index) = position(call, items.len()) else { return complain(BAD_POSITION) };
    items.insert(index, item.clone());
    Ok(Value::list(Style::Java, items))
}

fn remove(call: &mut Call) -> Outcome {
    let mut items = items(call)?;
    let Some(index) = items.len().checked_sub(1).and_then(|last| position(call, last)) else {
        return complain(BAD_POSITION);
    };
    items.remove(index);
    Ok(Value::list(Style::Java, items))
}

fn array_join(call: &mut Call) -> Outcome {
    let Value::Text(separator) = call.argument(0) else { return complain("Separator parameter must be a String") };
    if call.argument(1).is_null() {
        return complain("The parameter must be list");
    }
    let items = call.argument(1).items().map_or_else(|| call.arguments[1..].to_vec(), |items| items.into_owned());
    joined(call, items, &separator)
}

fn join(call: &mut Call) -> Outcome {
    match call.arguments.clone().split_last() {
        _ if call.argument(0).is_null() => Ok(Value::Null),
        Some((Value::Text(separator), rest @ [first, ..])) => {
            joined(call, first.items().map_or_else(|| rest.to_vec(), |items| items.into_owned()), separator)
        }
        _ => Err(call.fault("needs a separator as its last argument")),
    }
}

fn joined(call: &mut Call, items: Vec<Value>, separator: &str) -> Outcome {
    let mut out = call.text_option("prefix").unwrap_or_default().into_owned();
    for (index, item) in items.into_iter().enumerate() {
        out.push_str(if index > 0 { separator } else { "" });
        match call.block {
            Some(_) => out.push_str(&call.body_with(item, index.into(), Vec::new())?),
            None => out.push_str(&item.text()),
        }
        check_size(out.len())?;
    }
    Ok((out + &call.text_option("suffix").unwrap_or_default()).into())
}
