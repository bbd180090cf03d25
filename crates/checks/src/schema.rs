//! JSON Schema validation that never fetches a `$ref`.

use std::borrow::Cow;

use jsonschema::{Draft, Validator};
use serde_json::{Value, json};

use crate::json::StandIns;
use crate::json::number::has_held;
use crate::{Invalid, Subject};

const MAX_ERRORS: usize = 100;

pub(crate) const VERSIONS: [(&str, Draft); 5] = [
    ("V4", Draft::Draft4),
    ("V6", Draft::Draft6),
    ("V7", Draft::Draft7),
    ("V201909", Draft::Draft201909),
    ("V202012", Draft::Draft202012),
];

/// Up to 100 ways in which `instance` breaks `schema`, each after the JSON pointer of its place.
pub fn schema_errors(schema: &Value, instance: &Value) -> Result<Vec<String>, Invalid> {
    let validator = compile(schema, Draft::Draft202012)?;
    let errors = validator.iter_errors(instance).take(MAX_ERRORS).map(|error| match error.instance_path().as_str() {
        "" => error.to_string(),
        place => format!("{place}: {error}"),
    });
    Ok(errors.collect())
}

/// For many instances: each breach as its JSON pointer and a reason that quotes none of the instance's values.
pub fn schema_checker(schema: &Value) -> Result<impl Fn(&Value) -> Vec<(String, String)> + use<>, Invalid> {
    let validator = compile(schema, Draft::Draft202012)?;
    Ok(move |instance: &Value| {
        let errors = validator.iter_errors(instance).take(MAX_ERRORS).map(|error| {
            let place = error.instance_path().as_str().to_owned();
            let found = match instance.pointer(&place).unwrap_or(&Value::Null) {
                Value::Null => "null",
                Value::Bool(_) => "a boolean",
                Value::Number(_) => "a number",
                Value::String(_) => "a string",
                Value::Array(_) => "a list",
                Value::Object(_) => "an object",
            };
            (place, error.masked_with(found).to_string())
        });
        errors.collect()
    })
}

fn compile(schema: &Value, fallback: Draft) -> Result<Validator, Invalid> {
    let draft = Some(fallback.detect(schema)).filter(|draft| VERSIONS.iter().any(|(_, known)| known == draft));
    let draft = draft.unwrap_or(fallback);
    let checks_formats = matches!(draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
    let options = jsonschema::options().offline().with_draft(draft).should_validate_formats(checks_formats);
    options.build(schema).map_err(|error| Invalid::new(format!("Invalid JSON Schema: {error}")))
}

/// `matchesJsonSchema`.
#[derive(Debug)]
pub(crate) struct Schema {
    /// WireMock accepts a broken schema, which then matches nothing.
    validator: Option<Validator>,
    properties: usize,
    stand_ins: StandIns,
}

impl Schema {
    pub fn new(mut schema: Value, draft: Draft) -> Self {
        let properties = schema.get("properties").and_then(Value::as_object).map_or(0, |properties| properties.len());
        allow_nullable(&mut schema);
        let stand_ins = StandIns::put_in(&mut schema);
        Self { validator: compile(&schema, draft).ok(), properties, stand_ins }
    }

    fn instance<'a>(&self, subject: &'a Subject) -> Option<Cow<'a, Value>> {
        let mut value = Cow::Borrowed(subject.exact_json()?);
        if self.stand_ins.are_needed() || has_held(&value) {
            self.stand_ins.apply(value.to_mut());
        }
        Some(value)
    }

    /// A body that is not JSON is tried as a string, and so is a scalar that fails as itself.
    pub fn matches(&self, subject: &Subject) -> bool {
        let Some(validator) = &self.validator else { return false };
        match self.instance(subject).as_deref() {
            Some(value) if validator.is_valid(value) => true,
            Some(Value::String(_) | Value::Array(_) | Value::Object(_)) => false,
            _ => validator.is_valid(&subject.text().into()),
        }
    }

    pub fn distance(&self, subject: &Subject) -> f64 {
        let Some((validator, value)) = self.validator.as_ref().zip(self.instance(subject)) else { return 1.0 };
        validator.iter_errors(&value).take(MAX_ERRORS).count() as f64 / self.properties.max(1) as f64
    }
}

/// Gives OpenAPI's `nullable` its meaning, as WireMock does.
fn allow_nullable(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(allow_nullable),
        Value::Object(fields) => {
            if fields.get("nullable") == Some(&Value::Bool(true)) {
                for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
                    match fields.get_mut(keyword) {
                        Some(Value::Array(allowed)) if !allowed.contains(&null) => allowed.push(null),
                        Some(one @ Value::String(_)) if *one != null => *one = Value::Array(vec![one.take(), null]),
                        _ => {}
                    }
                }
            }
            fields.iter_mut().filter(|(key, _)| *key != "const").for_each(|(_, field)| allow_nullable(field));
        }
        _ => {}
    }
}
