//! The faults, each as the rule that brings it about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::name_of;
use tapline_model::text::head;
use tapline_rules::{Fault, Forward, Outcome, Respond, Rule};

use super::calls::{Call, recorded};

/// Longer than a page takes to show that it is waiting, and shorter than an action is watched for.
pub(super) const DELAY_MS: u64 = 1500;
/// How many of a list's items a changed body keeps.
const ITEMS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    #[serde(rename = "500")]
    ServerError,
    #[serde(rename = "401")]
    Unauthorized,
    NoAnswer,
    Slow,
    EmptyList,
    MissingFields,
    NullFields,
    MalformedBody,
    OutOfOrder,
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&name_of(self).replace('_', " "))
    }
}

impl FaultKind {
    pub(super) const ALL: [Self; 9] = [
        Self::ServerError,
        Self::Unauthorized,
        Self::NoAnswer,
        Self::Slow,
        Self::EmptyList,
        Self::MissingFields,
        Self::NullFields,
        Self::MalformedBody,
        Self::OutOfOrder,
    ];

    /// The request did not take effect.
    pub(super) fn is_refusal(self) -> bool {
        matches!(self, Self::ServerError | Self::Unauthorized | Self::NoAnswer)
    }

    pub(super) fn changes_body(self) -> bool {
        matches!(self, Self::EmptyList | Self::MissingFields | Self::NullFields | Self::MalformedBody)
    }

    /// `None` where it makes no sense, as an empty list for a reply that has no list.
    pub(super) fn rule(self, call: &Call) -> Option<Rule> {
        let respond =
            |status, body: String| Outcome::Respond(Respond { status, body: Some(body), ..Respond::default() });
        let (status, json) = (call.first.status()?, call.first.response_body().and_then(|body| body.json()));
        let changed = |change: &dyn Fn(&Value) -> Value| {
            let json = json.as_ref()?;
            Some(change(json)).filter(|changed| changed != json).map(|changed| respond(status, changed.to_string()))
        };
        let then = match self {
            Self::ServerError => respond(500, json!({ "error": "Internal Server Error" }).to_string()),
            Self::Unauthorized => respond(401, json!({ "error": "Unauthorized" }).to_string()),
            Self::NoAnswer => Outcome::Fail(Fault::Timeout),
            Self::OutOfOrder if call.newer.is_none() => return None,
            Self::Slow | Self::OutOfOrder => Outcome::Forward(Forward::default()),
            Self::EmptyList => changed(&emptied)?,
            Self::MissingFields => changed(&|json| hollowed(json, None))?,
            Self::NullFields => changed(&|json| hollowed(json, Some(&Value::Null)))?,
            Self::MalformedBody => {
                // Cut before its first value, which may be a secret.
                let whole = json.as_ref().filter(|json| json.is_object() || json.is_array())?.to_string();
                let end = whole.find(':').filter(|_| !whole.starts_with("[\"")).map_or(1, |colon| colon + 1);
                let headers = Respond::named(&[("content-type", "application/json")].into_iter().collect());
                Outcome::Respond(Respond {
                    status,
                    headers,
                    body: Some(head(&whole[..end], 60).to_owned()),
                    ..Respond::default()
                })
            }
        };
        let delay_ms = if matches!(self, Self::NoAnswer | Self::Slow | Self::OutOfOrder) { DELAY_MS } else { 0 };
        Some(Rule { delay_ms, times: (self == Self::OutOfOrder).then_some(1), ..Rule::new(call.when.clone(), then) })
    }
}

/// A request that is only delayed must not reach the server if it is a write, or if the flow mocks it.
pub(super) fn contained(rule: Rule, call: &Call, live_writes: bool) -> Rule {
    let is_held_back = call.first.rule.is_some() || (call.is_unsafe() && !live_writes);
    match rule.then {
        Outcome::Forward(_) if is_held_back => Rule { then: recorded(&call.first), ..rule },
        _ => rule,
    }
}

fn emptied(json: &Value) -> Value {
    match json {
        Value::Array(_) => json!([]),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), emptied(field))).collect(),
        other => other.clone(),
    }
}

/// Each record loses its fields, or has `instead` in them. The way to a list of records stays.
fn hollowed(json: &Value, instead: Option<&Value>) -> Value {
    fn has_records(json: &Value) -> bool {
        match json {
            Value::Array(items) => items.iter().any(Value::is_object),
            Value::Object(fields) => fields.values().any(has_records),
            _ => false,
        }
    }
    let field = |(name, field): (&String, &Value), is_record: bool| {
        let is_way = !is_record && (has_records(field) || (name == "data" && field.is_object()));
        is_way.then(|| hollowed(field, instead)).or(instead.cloned()).map(|field| (name.clone(), field))
    };
    let record = |item: &Value| {
        item.as_object().map_or(item.clone(), |fields| fields.iter().filter_map(|each| field(each, true)).collect())
    };
    match json {
        Value::Array(items) if has_records(json) => items.iter().take(ITEMS).map(record).collect(),
        Value::Object(fields) => fields.iter().filter_map(|each| field(each, false)).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_keeps_the_way_to_its_records() {
        let body = json!({ "data": { "items": [{ "id": 1, "tags": [{ "a": 1 }] }], "total": 1 } });
        assert_eq!(emptied(&body), json!({ "data": { "items": [], "total": 1 } }));
        assert_eq!(hollowed(&body, None), json!({ "data": { "items": [{}] } }));
        assert_eq!(
            hollowed(&body, Some(&Value::Null)),
            json!({ "data": { "items": [{ "id": null, "tags": null }], "total": null } })
        );
        assert_eq!(hollowed(&json!({ "user": { "name": "Ada" } }), None), json!({}));
    }
}
