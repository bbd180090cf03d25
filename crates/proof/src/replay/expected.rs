//! What should be true of an answer. What the evidence cannot show is inconclusive, and never a pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_model::text::inline;
use tapline_model::{Error, Exchange, Result, Unseen, UnseenKind, has_mask, is_default};

use super::diff::{MOST_CHANGES, brief, changes, check_pointers, covers, exact_json, json_for, leads_to, place};
use super::pair::{Difference, outcome, whole_body};
use crate::Verdict;

/// All that is given must hold of the second answer. A `*` in a pointer of `changed` or `only_changed` is any one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    /// Its status.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// Its media type; parameters do not count.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub mime: Option<String>,
    /// Its values, by JSON pointer.
    #[serde(skip_serializing_if = "is_default")]
    pub json_at: Map<String, Value>,
    /// The longest it may take.
    #[serde(skip_serializing_if = "is_default")]
    pub max_ms: Option<u32>,
    /// Whether status, type and body are all as in the first.
    #[serde(skip_serializing_if = "is_default")]
    pub same: Option<bool>,
    /// JSON pointers at or under each of which it differs from the first.
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Vec<String>,
    /// JSON pointers outside which its body is as the first's.
    #[serde(skip_serializing_if = "is_default")]
    pub only_changed: Option<Vec<String>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Judged {
    pub expected: String,
    pub verdict: Verdict,
    /// What was found instead, or what evidence is lacking.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Option<String>,
    #[serde(skip)]
    pub(super) unseen: Option<Unseen>,
}

/// What stands against an expectation, if anything; or why that cannot be told.
pub(super) type Objection = Result<Option<String>, Unseen>;

impl Expected {
    /// Whether judging it takes the first answer too.
    pub fn compares(&self) -> bool {
        self.same.is_some() || !self.changed.is_empty() || self.only_changed.is_some()
    }

    pub fn check(&self) -> Result<()> {
        if is_default(self) {
            return Err(Error::invalid("expect is empty").hint("give at least one expectation, such as status"));
        }
        if let Some(status) = self.status.filter(|status| !(100..=999).contains(status)) {
            return Err(Error::invalid(format!("expect.status must be from 100 to 999, not {status}")));
        }
        check_pointers("expect.json_at", self.json_at.keys())?;
        check_pointers("expect.changed", &self.changed)?;
        check_pointers("expect.only_changed", self.only_changed.iter().flatten())
    }

    /// `difference` is whole, and between `before` and `after`.
    pub(super) fn judge(&self, before: &Exchange, after: &Exchange, difference: &Difference) -> Vec<Judged> {
        let unless = |holds: bool, found: String| (!holds).then_some(found);
        let outcome =
            outcome(after).ok_or_else(|| Unseen::new(UnseenKind::Response, format!("{} has no known end", after.id)));
        let mut all = Vec::new();
        if let Some(status) = self.status {
            let objection = outcome.clone().map(|found| unless(found == status.to_string(), found));
            all.push(Judged::of(format!("status {status}"), objection));
        }
        if let Some(wanted) = &self.mime {
            let wanted = wanted.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            let found = after.response.as_ref().map(|response| &*response.mime).filter(|mime| !mime.is_empty());
            let objection = outcome.map(|_| unless(found == Some(&wanted), inline(found.unwrap_or("none"), 60)));
            all.push(Judged::of(format!("type {}", inline(&wanted, 60)), objection));
        }
        let body = (!self.json_at.is_empty()).then(|| whole_body(after).map(|body| json_for(body, &self.json_at)));
        for ((pointer, wanted), body) in self.json_at.iter().zip(body.iter().cycle()) {
            let objection =
                body.as_ref().map_err(Clone::clone).and_then(|body| value_at(body.as_ref(), pointer, wanted));
            all.push(Judged::of(format!("{} = {}", place(pointer), brief(wanted)), objection));
        }
        if let Some(most) = self.max_ms {
            let objection = match after.duration_ms() {
                Some(took) if took > most.into() => Ok(Some(format!("{took} ms"))),
                Some(_) if after.failure.is_none() => Ok(None),
                _ => Err(Unseen::new(UnseenKind::Response, format!("{} was not answered in full", after.id))),
            };
            all.push(Judged::of(format!("at most {most} ms"), objection));
        }
        if let Some(wanted) = self.same {
            let same = difference.is_same().ok_or_else(|| lacking(difference.unknown.clone().unwrap_or_default()));
            let objection = same.map(|same| unless(same == wanted, if same { "the same" } else { "another" }.into()));
            all.push(Judged::of(if wanted { "the same answer" } else { "another answer" }.into(), objection));
        }
        for pointer in &self.changed {
            all.push(Judged::of(
                format!("a change at {}", place(pointer)),
                changed(pointer, before, after, difference),
            ));
        }
        if let Some(allowed) = &self.only_changed {
            let places = allowed.iter().map(|pointer| place(pointer)).collect::<Vec<_>>().join(", ");
            let outside = if allowed.is_empty() { "in the body".into() } else { format!("outside {places}") };
            all.push(Judged::of(format!("no change {outside}"), only_changed(allowed, difference)));
        }
        all
    }
}

fn lacking(why: impl Into<String>) -> Unseen {
    Unseen::new(UnseenKind::Body, why)
}

fn value_at(body: Option<&Value>, pointer: &str, wanted: &Value) -> Objection {
    let Some(body) = body else { return Ok(Some("a body that is not JSON".into())) };
    let Some(found) = body.pointer(pointer) else { return Ok(Some("nothing there".into())) };
    let differences = changes(wanted, found, &[]);
    let is_hidden = |inner: &str| found.pointer(inner).and_then(Value::as_str).is_some_and(has_mask);
    match differences.iter().all(|change| is_hidden(&change.pointer)) {
        _ if differences.is_empty() => Ok(None),
        true => Err(lacking("the value is masked")),
        false => Ok(Some(brief(found))),
    }
}

fn changed(pattern: &str, before: &Exchange, after: &Exchange, difference: &Difference) -> Objection {
    let (before, after) = (whole_body(before)?, whole_body(after)?);
    if difference.changes.iter().any(|change| covers(pattern, &change.pointer)) {
        return Ok(None);
    }
    let (before, after) = exact_json(before).zip(exact_json(after)).ok_or(lacking("the bodies are not both JSON"))?;
    // A change further up counts if it brought the place, or took it away.
    let replaced = |above: &str| {
        let rest: Vec<_> = pattern.split('/').skip(above.split('/').count()).collect();
        leads_to(pattern, above) && [&before, &after].iter().any(|body| has_place(body.pointer(above), &rest))
    };
    match difference.changes.iter().any(|change| replaced(&change.pointer)) {
        true => Ok(None),
        false => complete(difference).map(|()| Some("none".into())),
    }
}

fn has_place(value: Option<&Value>, steps: &[&str]) -> bool {
    match (value, steps) {
        (None, _) | (_, []) => value.is_some(),
        (Some(Value::Array(items)), ["*", rest @ ..]) => items.iter().any(|item| has_place(Some(item), rest)),
        (Some(Value::Object(fields)), ["*", rest @ ..]) => fields.values().any(|field| has_place(Some(field), rest)),
        (Some(value), [step, rest @ ..]) => has_place(value.pointer(&format!("/{step}")), rest),
    }
}

fn only_changed(allowed: &[String], difference: &Difference) -> Objection {
    if let Some(why) = &difference.unknown {
        return Err(lacking(why));
    }
    let is_allowed = |pointer: &str| allowed.iter().any(|allowed| covers(allowed, pointer));
    let outside = difference.changes.iter().find(|change| !is_allowed(&change.pointer)).map(ToString::to_string);
    match outside.or(difference.content.clone().filter(|_| !is_allowed(""))) {
        Some(found) => Ok(Some(found)),
        None => complete(difference).map(|()| None),
    }
}

fn complete(difference: &Difference) -> Result<(), Unseen> {
    if difference.changes.len() < MOST_CHANGES {
        Ok(())
    } else {
        Err(lacking(format!("only {MOST_CHANGES} changes are listed")))
    }
}

impl Judged {
    pub(super) fn of(expected: String, objection: Objection) -> Self {
        match objection {
            Ok(found) => Self { expected, verdict: Verdict::of(found.is_some(), &[]), found, unseen: None },
            Err(unseen) => Self {
                expected,
                verdict: Verdict::Inconclusive,
                found: Some(unseen.text.clone()),
                unseen: Some(unseen),
            },
        }
    }

    /// `None` if nothing was expected.
    pub fn verdict(all: &[Self]) -> Option<Verdict> {
        all.iter().map(|checked| checked.verdict).max()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tapline_model::{Body, Response};

    use super::Verdict::*;
    use super::*;

    fn answer(body: Body) -> Exchange {
        let response = Response { status: 200, mime: "application/json".into(), body, ..Response::default() };
        Exchange { response: Some(response), ended: Some(50), ..Exchange::default() }
    }

    fn verdict(expected: &Value, after: &Exchange) -> Verdict {
        let before = answer(Body::keep(r#"{"n":1,"rows":[{"id":1}]}"#));
        let expected: Expected = serde_json::from_value(expected.clone()).unwrap();
        Judged::verdict(&expected.judge(&before, after, &Difference::of(&before, after, &[]))).unwrap()
    }

    #[test]
    fn each_expectation_passes_and_fails() {
        let after = answer(Body::keep(r#"{"n":1,"rows":null}"#));
        for (name, holds, fails) in [
            ("status", json!(200), json!(201)),
            ("type", json!("Application/JSON; charset=utf-8"), json!("text/html")),
            ("json_at", json!({ "/n": 1.0, "/rows": null }), json!({ "/gone": null })),
            ("max_ms", json!(50), json!(49)),
            ("same", json!(false), json!(true)),
            ("changed", json!(["/rows", "/rows/*/id"]), json!(["/rows/*/never"])),
            ("changed", json!([""]), json!(["/n"])),
            ("only_changed", json!(["/rows"]), json!(["/rows/0"])),
        ] {
            assert_eq!([holds, fails].map(|one| verdict(&json!({ name: one }), &after)), [Passed, Failed], "{name}");
        }
    }

    #[test]
    fn missing_evidence_is_never_a_pass() {
        let on_bodies = json!([{ "same": true }, { "same": false }, { "json_at": { "/n": 1 } }, { "changed": ["/n"] }, { "only_changed": [""] }]);
        for after in [answer(Body::keep_at_most(r#"{"n":1}"#, 3)), answer(Body::missing("off")), Exchange::default()] {
            for expected in on_bodies.as_array().unwrap() {
                assert_eq!(verdict(expected, &after), Inconclusive, "{expected}");
            }
        }
        assert_eq!(verdict(&json!({ "status": 200, "max_ms": 9 }), &Exchange::default()), Inconclusive);
        assert_eq!(verdict(&json!({ "status": 500, "same": true }), &answer(Body::missing("off"))), Failed);
        let masked = answer(Body::keep(r#"{"token":"[masked:abcdef]"}"#));
        assert_eq!(verdict(&json!({ "json_at": { "/token": "x" } }), &masked), Inconclusive);
        let rows: Vec<_> = (0..=MOST_CHANGES).collect();
        let many = answer(Body::keep(json!({ "n": 1, "rows": rows, "last": 1 }).to_string()));
        assert_eq!(verdict(&json!({ "only_changed": ["/rows"] }), &many), Inconclusive);
    }
}
