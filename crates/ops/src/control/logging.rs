//! Writing a call into the audit log, however it ends.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use tapline_engine::{Audited, Begun, CallEnd, Calls, Front, now};
use tapline_formats::written::curl;
use tapline_model::text::{head, inline};
use tapline_model::{Code, Redactor};

use super::ApprovalAnswer;
use crate::context::Context;
use crate::operation::Operation;
use crate::person::LiveInput;
use crate::pipeline::masked;
use crate::{Definition, Effect, definition};

const MOST_CHARS: usize = 300;
const MOST_BYTES: usize = 4000;
/// A text that is longer is not worth masking only to be cut.
const LOOKED_AT: usize = 64 << 10;

pub(crate) struct Logging {
    cx: Context,
    calls: Arc<Calls>,
    number: u64,
    started: Instant,
    args: Value,
    call: Audited,
}

impl Logging {
    /// The dashboard's looking is left out, or the log would be of little else.
    pub(crate) fn begin(cx: &Context, tool: &str, args: &Value) -> Option<Self> {
        let (mut tool, mut args) = (tool.to_owned(), decoded(args));
        while let ("call" | "read", Some(inner)) = (tool.as_str(), args["tool"].as_str()) {
            (tool, args) = (inner.to_owned(), args.get("args").cloned().unwrap_or(json!({})));
        }
        let known = definition(&tool).ok();
        let spec = known.map(|definition| definition.spec);
        // What the person types is no call of anyone's.
        if spec.is_some_and(|spec| spec.name == LiveInput::SPEC.name) {
            return None;
        }
        if matches!(cx.client.front, Front::Dashboard) && known.is_some_and(|known| only_looks(known, &args)) {
            return None;
        }
        let (calls, tool) =
            (cx.engine.calls()?.clone(), spec.map_or_else(|| inline(&tool, 60), |spec| spec.name.into()));
        let keyless = Redactor::new([0; 32]);
        hide_typed(cx.namespace().map_or(&keyless, |namespace| namespace.redactor()), &tool, &mut args);
        let begun =
            Begun { at: now(), client: cx.client.label(), agent: cx.client.agent(), tool, args: fit(cx, &args) };
        let number = calls.begin(&cx.client, begun.clone(), cx.progress.subscribe());
        let call = Audited { id: 0, begun, outcome: CallEnd::Cancelled, code: None, ms: 0, bytes: 0 };
        Some(Self { cx: cx.clone(), calls, number, started: Instant::now(), args, call })
    }

    pub(crate) fn end(mut self, has_failed: bool, code: Option<Code>, bytes: usize) {
        self.call.outcome = match code {
            Some(Code::Denied) => CallEnd::Denied,
            _ if has_failed => CallEnd::Failed,
            _ => CallEnd::Done,
        };
        (self.call.code, self.call.bytes) = (code.filter(|_| self.call.outcome != CallEnd::Done), bytes as u64);
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        // The call may have taught that one of its arguments is a secret.
        self.call.begun.args = fit(&self.cx, &self.args);
        self.call.ms = self.started.elapsed().as_millis() as u64;
        self.calls.end(self.number, &self.call);
    }
}

/// An answer to a question counts as reading only so that no policy can stop it.
fn only_looks(definition: &'static Definition, args: &Value) -> bool {
    let reads = || definition.parse(args.clone()).is_ok_and(|call| call.effect() == Effect::Reads);
    definition.spec.effect == Effect::Reads || (definition.spec.name != ApprovalAnswer::SPEC.name && reads())
}

/// Some clients send the arguments that hold others as JSON text.
fn decoded(value: &Value) -> Value {
    let inner = |(key, value): (&String, &Value)| {
        let holds_others = matches!(key.as_str(), "args" | "steps" | "fields" | "headers");
        let parsed = value.as_str().filter(|_| holds_others).and_then(|text| serde_json::from_str(text).ok());
        (key.clone(), decoded(parsed.as_ref().unwrap_or(value)))
    };
    match value {
        Value::Object(object) => Value::Object(object.iter().map(inner).collect()),
        Value::Array(items) => items.iter().map(decoded).collect(),
        Value::String(text) => head(text, LOOKED_AT).into(),
        other => other.clone(),
    }
}

/// Only the page could say whether what is typed or stored is a password, and the call may never reach it.
fn hide_typed(redactor: &Redactor, tool: &str, args: &mut Value) {
    match args {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_typed(redactor, tool, item)),
        Value::Object(object) => {
            let tool = object.get("tool").and_then(Value::as_str).unwrap_or(tool).to_owned();
            for (key, value) in object {
                match (tool.as_str(), key.as_str(), &*value) {
                    (_, "value", Value::String(_) | Value::Number(_)) | ("text_edit" | "dialog", "text", _) => {
                        *value = redactor.mask(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).into();
                    }
                    ("replay", "curl", Value::String(line)) => {
                        *value = curl::without_users(line, |user| redactor.mask(user)).into();
                    }
                    ("replay", "variables", _) => *value = redactor.mask(&value.to_string()).into(),
                    ("press", "key", Value::String(typed)) | (_, "press", Value::String(typed))
                        if typed.chars().count() == 1 =>
                    {
                        *value = redactor.mask(typed).into();
                    }
                    _ => hide_typed(redactor, if definition(key).is_ok() { key } else { &tool }, value),
                }
            }
        }
        _ => {}
    }
}

/// Masked, and then cut.
fn fit(cx: &Context, args: &Value) -> Value {
    fn shorten(value: &mut Value) {
        match value {
            Value::String(text) if head(text, MOST_CHARS).len() < text.len() => {
                *text = format!("{}…", head(text, MOST_CHARS))
            }
            Value::Array(items) => items.iter_mut().for_each(shorten),
            Value::Object(object) => object.values_mut().for_each(shorten),
            _ => {}
        }
    }
    let mut args = masked(cx, &json!({ "value": args })).map_or(Value::Null, |mut held: Value| held["value"].take());
    shorten(&mut args);
    let text = args.to_string();
    if text.len() > MOST_BYTES { format!("{}…", head(&text, MOST_BYTES)).into() } else { args }
}
