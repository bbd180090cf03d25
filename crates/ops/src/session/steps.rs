//! Reading a step: an operation's name with its arguments, or with its first argument alone.

use serde_json::{Value, json};
use tapline_formats::flow::{self, Part};
use tapline_model::{Error, Result};

use crate::context::Context;
use crate::registry::Prepared;
use crate::{Definition, arguments, definition};

/// With its first argument named, and its variables still in it.
pub(crate) fn read(step: &Value) -> Result<(&'static Definition, Value)> {
    let (tool, args) = flow::split(step)?;
    let definition = definition(tool)?;
    Ok(match definition.arguments().first().filter(|_| !args.is_null() && !args.is_object()) {
        Some(first) => (definition, json!({ &first.name: args })),
        None => (definition, args),
    })
}

pub(crate) fn prepare(cx: &Context, step: &Value) -> Result<Prepared> {
    let (definition, mut args) = read(step)?;
    if let Some(name) = arguments::decimal_for_text(definition.arguments(), &args).filter(|_| cx.in_flow) {
        return Err(
            Error::invalid(format!("{name} is a number, in which 1.10 and 1.1 are the same")).hint("put it in quotes")
        );
    }
    let mut outcome = Ok(());
    flow::each_text(&mut args, &mut |text| {
        let part = |part| match part {
            Part::Text(text) => Ok(text),
            Part::Variable(name) => cx.variable(name),
        };
        match flow::parts(text).into_iter().map(part).collect() {
            Ok(filled) => *text = filled,
            Err(error) => outcome = outcome.clone().and(Err(error)),
        }
    });
    outcome.and_then(|()| cx.prepare(definition.spec.name, args))
}

/// The shortest way to write a call as a step.
pub(crate) fn write(tool: &str, args: Value) -> Value {
    let first = definition(tool).ok().and_then(|definition| definition.arguments().first());
    let mut args = args.as_object().cloned().unwrap_or_default();
    args.retain(|_, value| !value.is_null());
    flow::step(tool, first.map_or("", |first| &first.name), args)
}
