//! Reading arguments as clients really send them: JSON inside strings, `null` for absent, any letter case in a choice.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Result, TabId};

use tapline_rules::json;

use crate::{Argument, Shape};

/// The longest that any one call may be asked to wait or watch.
const LONGEST_MS: u64 = 600_000;

/// The objects that keep their numbers as they were written: a rule, a patch, and what an answer is held against.
const EXACT: [&str; 4] = ["rule", "patch", "merge", "json_at"];

/// The arguments that the pipeline adds to an operation that works in a tab.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub(crate) struct Scoped {
    /// The tab, such as `t2`, which becomes the current one.
    #[schemars(extend("obvious" = true))]
    pub tab: Option<TabId>,
    /// Watch for effects at least this long; 0 for not at all.
    #[schemars(extend("obvious" = true))]
    pub settle_ms: Option<u64>,
}

impl Scoped {
    pub(crate) fn take(args: &mut Map<String, Value>) -> Result<Self> {
        let scoped: Self =
            parse(["tab", "settle_ms"].iter().filter_map(|name| args.shift_remove_entry(*name)).collect())?;
        check_ms("settle_ms", scoped.settle_ms)?;
        Ok(scoped)
    }
}

pub(crate) fn check_ms(name: &str, ms: Option<u64>) -> Result<()> {
    check_range(name, ms, 0, LONGEST_MS)
}

pub(crate) fn check_range<N: PartialOrd + std::fmt::Display>(
    name: &str,
    given: Option<N>,
    least: N,
    most: N,
) -> Result<()> {
    match given {
        Some(given) if given < least || given > most => {
            Err(Error::invalid(format!("{name} must be from {least} to {most}, not {given}")))
        }
        _ => Ok(()),
    }
}

/// For a list that must hold from `least` to `most` items.
pub(crate) fn check_count(name: &str, given: usize, least: usize, most: usize) -> Result<()> {
    match given {
        _ if given < least => Err(Error::invalid(format!("{name} takes at least {least}, not {given}"))),
        _ if given > most => Err(Error::new(Code::TooLarge, format!("{name} takes at most {most}, not {given}"))),
        _ => Ok(()),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(args: Map<String, Value>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(args))
        .map_err(|error| Error::invalid(tapline_model::text::without_rust_types(&error.to_string())))
}

/// Gives each value the shape of its argument, where its meaning is plain. `owner` names what takes them.
pub(crate) fn coerce(owner: &str, arguments: &[Argument], given: Value) -> Result<Map<String, Value>> {
    let given = match decode(given) {
        Value::Null => Map::new(),
        Value::Object(given) => given,
        other => return Err(Error::invalid(format!("{owner} takes an object, not {}", brief(&other)))),
    };
    let names = || arguments.iter().map(|argument| argument.name.as_str());
    let mut coerced = Map::new();
    for (name, value) in given {
        let Some(argument) = arguments.iter().find(|argument| argument.name == name) else {
            let hint = match nearest(&name, names()) {
                Some(guess) => format!("did you mean {guess}?"),
                None if arguments.is_empty() => "it takes none".to_owned(),
                None => format!("it takes {}", names().collect::<Vec<_>>().join(", ")),
            };
            return Err(Error::invalid(format!("{owner} has no argument {}", quote(&name, 60))).hint(hint));
        };
        if let Some(value) = fit(&name, &argument.shape, value)? {
            coerced.insert(name, value);
        }
    }
    match arguments.iter().find(|argument| argument.required && !coerced.contains_key(&argument.name)) {
        Some(missing) => Err(Error::invalid(format!("{owner} needs {}", missing.name)).hint(format!(
            "{}: {}",
            missing.name,
            missing.summary()
        ))),
        None => Ok(coerced),
    }
}

/// An argument that takes text and was given a decimal number, whose spelling is lost.
pub(crate) fn decimal_for_text<'a>(arguments: &'a [Argument], given: &Value) -> Option<&'a str> {
    arguments.iter().find_map(|argument| match (&argument.shape, &given[&argument.name]) {
        (Shape::Text, value) if value.is_f64() || json::held(value).is_some() => Some(argument.name.as_str()),
        (Shape::List(items), Value::Array(values)) if let Shape::Record(fields) = &**items => {
            values.iter().find_map(|value| decimal_for_text(fields, value))
        }
        _ => None,
    })
}

/// `None` if the value stands for no value.
fn fit(name: &str, shape: &Shape, value: Value) -> Result<Option<Value>> {
    let value = match (shape, value) {
        (_, Value::Null) => return Ok(None),
        (Shape::Text, value) => return Ok(Some(json::text(&value).into())),
        (_, Value::String(text)) if text.trim().is_empty() => return Ok(None),
        (Shape::Flag, Value::String(text)) => decode(text.to_lowercase().into()),
        (Shape::Map(None), value) if EXACT.contains(&name) => decode(value),
        (Shape::List(_) | Shape::Record(_) | Shape::Map(Some(_)), value) => decode(value),
        (_, value) => json::rounded(decode(value)),
    };
    let each = |shape, values: Vec<Value>| {
        values.into_iter().filter_map(|value| fit(name, shape, value).transpose()).collect::<Result<Value>>()
    };
    let misfit = |value: &Value| Error::invalid(format!("{name} must be {shape}, not {}", brief(value)));
    Ok(Some(match (shape, value) {
        (_, Value::Null) => return Ok(None),
        // Clients that fill in every argument send `fail: false`. Where `none` is a choice, it could mean either.
        (Shape::Choice(choices), Value::Bool(false)) if !choices.iter().any(|choice| choice == "none") => {
            return Ok(None);
        }
        (Shape::Choice(choices), Value::Number(number)) if choices.contains(&number.to_string()) => {
            number.to_string().into()
        }
        (Shape::Choice(choices), Value::String(text)) => {
            match choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
                Some(choice) => choice.clone().into(),
                // The type may know it under another name, and lists its choices if it does not.
                None => text.into(),
            }
        }
        (Shape::Integer, Value::Number(number)) => match number.as_f64() {
            Some(whole) if number.is_f64() && whole.fract() == 0.0 => (whole as i64).into(),
            _ => number.into(),
        },
        (Shape::List(items), Value::Array(values)) => each(items, values)?,
        (Shape::List(items), Value::String(text)) if matches!(**items, Shape::Choice(_)) => {
            each(items, text.split(',').map(Value::from).collect())?
        }
        (Shape::List(items), value) => each(items, vec![value])?,
        (Shape::Record(fields), value) => coerce(name, fields, value)?.into(),
        (Shape::Map(Some(values)), Value::Object(entries)) => {
            let entry = |(key, value)| Some(fit(name, values, value).transpose()?.map(|value| (key, value)));
            entries.into_iter().filter_map(entry).collect::<Result<Map<_, _>>>()?.into()
        }
        (Shape::Flag, value @ Value::Bool(_))
        | (Shape::Number, value @ Value::Number(_))
        | (Shape::Map(None), value @ Value::Object(_)) => value,
        (_, value) => return Err(misfit(&value)),
    }))
}

/// What a string holds, if that is JSON.
pub(crate) fn decode(value: Value) -> Value {
    value.as_str().and_then(|text| json::parse(text.as_bytes())).unwrap_or(value)
}

fn brief(value: &Value) -> String {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            serde_json::from_str::<Value>(text).map_or_else(|error| format!("broken JSON ({error})"), |_| "text".into())
        }
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        value => inline(&json::write(value), 60),
    }
}

/// The name that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = tapline_model::text::head(given, 60).to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&given, name), name));
    scored.filter(|(score, _)| *score > 0.84).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn coerced(tool: &str, args: Value) -> Result<Value, String> {
        coerce(tool, crate::definition(tool).unwrap().arguments(), args)
            .map(Value::Object)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn values_encoded_as_strings_are_decoded() {
        let args = json!({ "url": "/a", "status": "404", "cors": "False", "headers": r#"{"n":1}"#, "times": 2.0, "method": null });
        assert_eq!(
            coerced("mock", args),
            Ok(json!({ "url": "/a", "status": 404, "cors": false, "headers": { "n": "1" }, "times": 2 }))
        );
        let fields = json!({ "fields": r#"[{"target":"e1","value":true}]"# });
        assert_eq!(coerced("fill", fields), Ok(json!({ "fields": [{ "target": "e1", "value": "true" }] })));
    }

    #[test]
    fn text_stays_text_and_json_becomes_it() {
        assert_eq!(coerced("fill", json!({ "value": "null" })), Ok(json!({ "value": "null" })));
        assert_eq!(coerced("fill", json!({ "value": "" })), Ok(json!({ "value": "" })));
        assert_eq!(
            coerced("mock", json!({ "url": "/", "body": { "a": [] } })),
            Ok(json!({ "url": "/", "body": r#"{"a":[]}"# }))
        );
    }

    #[test]
    fn choices_take_any_case_and_commas() {
        assert_eq!(
            coerced("click", json!({ "modifiers": "shift, ALT" })),
            Ok(json!({ "modifiers": ["Shift", "Alt"] }))
        );
    }

    #[test]
    fn a_wrong_argument_is_named_with_its_fix() {
        let error = |tool, args| coerced(tool, args).unwrap_err();
        assert_eq!(
            error("wait", json!({ "timeoutMs": 1 })),
            r#"wait has no argument "timeoutMs"; did you mean timeout_ms?"#
        );
        assert_eq!(error("mock", json!({ "url": "/", "status": "ok" })), r#"status must be a whole number, not "ok""#);
        assert!(error("mock", json!({ "url": "/", "headers": "{a:1}" })).contains("broken JSON (key must be a string"));
        assert!(error("record_start", json!({ "video": false })).starts_with("video must be one of mp4"));
        let mock = crate::definition("mock").unwrap();
        assert!(!coerce("mock", mock.arguments(), json!({ "url": "/a", "fail": false })).unwrap().contains_key("fail"));
        assert!(error("click", json!({ "button": true })).starts_with("button must be one of left"));
        assert!(error("navigate", json!({})).starts_with("navigate needs url"));
    }
}
