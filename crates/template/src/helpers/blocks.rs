//! Handlebars' built-in helpers, and those that name values.

use super::{Call, Outcome, Table, complain};
use crate::render::check_size;
use crate::value::Value;

pub const HELPERS: Table = &[
    ("if", |call| call.branch(call.argument(0).is_true())),
    ("unless", |call| call.branch(!call.argument(0).is_true())),
    ("with", with),
    ("each", each),
    ("lookup", |call| {
        let found = call.argument(0).field(&call.argument(1).text());
        Ok(if found.is_null() { call.argument(0) } else { found })
    }),
    ("log", |_| Ok(Value::Null)),
    ("inline", define),
    ("partial", define),
    ("block", |call| match call.renderer.partials.get(&*call.text(0)?).copied() {
        Some(nodes) => call.renderer.nodes(nodes, call.scope).map(Value::from),
        None => call.branch(true),
    }),
    ("assign", |call| {
        let value = call.block_or_argument(1)?;
        call.assign(call.argument(0), value)
    }),
    ("val", |call| {
        let value =
            call.arguments.first().filter(|value| !value.is_null()).or(call.option("or")).or(call.option("default"));
        call.assign(call.option("assign").cloned().unwrap_or_default(), value.cloned().unwrap_or_default())
    }),
    ("hostname", |call| Ok(call.renderer.input.hostname.into())),
    ("systemValue", system_value),
];

/// `{{#name}}…{{/name}}` where the name is a value and not a helper.
pub fn section(call: &mut Call) -> Outcome {
    match call.argument(0) {
        Value::List(_) => each(call),
        Value::Bool(truth) => call.branch(truth),
        _ => with(call),
    }
}

fn with(call: &mut Call) -> Outcome {
    match call.argument(0) {
        value if value.is_true() => call.body_with(value, Value::Null, Vec::new()).map(Value::from),
        _ => call.branch(false),
    }
}

fn each(call: &mut Call) -> Outcome {
    let (subject, base) = (call.argument(0), call.option("base").and_then(Value::integer).unwrap_or(0) as u16 as usize);
    let entries: Vec<(Value, Value)> = match (subject.items(), &subject) {
        (Some(items), _) => items.iter().zip(base..).map(|(item, index)| (index.into(), item.clone())).collect(),
        (_, Value::Map(map)) => map.items.iter().map(|(key, field)| (key.as_str().into(), field.clone())).collect(),
        _ => Vec::new(),
    };
    if entries.is_empty() {
        return call.branch(false);
    }
    let (mut out, last) = (String::new(), base + entries.len() - 1);
    let [no, first_word, last_word, odd, even] = ["", "first", "last", "odd", "even"].map(Value::from);
    let word = |holds: bool, word: &Value| if holds { word } else { &no }.clone();
    for ((key, item), index) in entries.into_iter().zip(base..) {
        let facts = vec![
            ("@key", key.clone()),
            ("@index", index.into()),
            ("@index_1", (index + 1).into()),
            ("@first", word(index == base, &first_word)),
            ("@last", word(index == last, &last_word)),
            ("@odd", word(index % 2 == 1, &odd)),
            ("@even", word(index % 2 == 0, &even)),
        ];
        out.push_str(&call.body_with(item, key, facts)?);
        check_size(out.len())?;
    }
    Ok(out.into())
}

fn define(call: &mut Call) -> Outcome {
    let name = call.text(0)?.into_owned();
    call.renderer.partials.extend(call.block.map(|block| (name, &block.body[..])));
    Ok(Value::Null)
}

fn system_value(call: &mut Call) -> Outcome {
    let Some(key) = call.text_option("key").filter(|key| !key.is_empty()) else {
        return complain("The key cannot be empty");
    };
    let kind = call.text_option("type").unwrap_or("ENVIRONMENT".into());
    match call.renderer.input.system_value.and_then(|read| read(&kind, &key)) {
        Some(value) => Ok(value.into()),
        None if key.to_lowercase().starts_with("wiremock") => Ok(call.option("default").cloned().unwrap_or_default()),
        None => complain(format!("Access to {key} is denied")),
    }
}
