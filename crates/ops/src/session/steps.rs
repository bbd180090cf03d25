//! Reading a step: an operation's name with its arguments, or with its first argument alone.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use tapline_model::{Error, Result, is_secret_name};

use crate::context::Context;
use crate::definition;
use crate::registry::Prepared;

/// Upper case only, so that a script's own `${name}` is left alone.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(\$)?\{([A-Z_][A-Z0-9_]*)\}").expect("a valid regex"));

pub(super) fn prepare(cx: &Context, step: &Map<String, Value>) -> Result<Prepared> {
    let mut entries = step.iter();
    let (tool, mut args) = match (entries.next(), entries.next(), step.get("tool").and_then(Value::as_str)) {
        (_, _, Some(tool)) if step.keys().all(|key| key == "tool" || key == "args") => {
            (tool, step.get("args").cloned().unwrap_or_default())
        }
        (Some((tool, args)), None, _) => (tool.as_str(), args.clone()),
        _ => {
            let error = Error::invalid(format!("a step has one key, its operation, and this has {}", step.len()));
            return Err(error.hint(r#"write {"click":"e7"}, or {"fill":{"target":"e3","value":"Ada"}}"#));
        }
    };
    substitute(cx, &mut args)?;
    if let Some(first) = definition(tool)?.arguments().first()
        && !args.is_null()
        && !args.is_object()
    {
        args = Map::from_iter([(first.name.clone(), args)]).into();
    }
    cx.prepare(tool, args)
}

fn substitute(cx: &Context, value: &mut Value) -> Result<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| substitute(cx, item)),
        Value::Object(entries) => entries.values_mut().try_for_each(|item| substitute(cx, item)),
        Value::String(text) => {
            let (mut filled, mut from) = (String::new(), 0);
            for found in VARIABLE.captures_iter(text) {
                let whole = found.get_match();
                filled += &text[from..whole.start()];
                filled += if found.get(1).is_some() { &whole.as_str()[1..] } else { variable(cx, &found[2])? };
                from = whole.end();
            }
            text.replace_range(..from, &filled);
            Ok(())
        }
        _ => Ok(()),
    }
}

fn variable<'a>(cx: &'a Context, name: &str) -> Result<&'a str> {
    let value = cx.client.variable(name)?;
    if is_secret_name(name) {
        cx.namespace()?.remember_secret(value);
    }
    Ok(value)
}
