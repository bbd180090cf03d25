//! Whether one value, or its absence, passes a test.

use serde_json::Value;

use super::{Check, Test};
use crate::{JsonPath, Miss, Selected, Subject, XPath, json};

impl Test {
    pub(super) fn holds(&self, value: Option<&Subject>, now_ms: i64) -> bool {
        let passes = |check: &Check| check.0.test.holds(value, now_ms);
        match (self, value) {
            (Self::Absent, _) => value.is_none(),
            (Self::Anything, _) => true,
            (Self::Opposite(test), _) => !test.holds(value, now_ms),
            (Self::Not(check), _) => !passes(check),
            (Self::And(checks), _) => checks.iter().all(passes),
            (Self::Or(checks), _) => checks.iter().any(passes),
            (Self::JsonPath(_, Some(inner)) | Self::XPath(_, Some(inner)), _) => {
                self.extracts(value).any(|text| with_subject(text, |value| inner.0.test.holds(value, now_ms)))
            }
            (_, None) | (Self::Includes { .. }, _) => false,
            (Self::EqualTo { text, ignore_case: false }, Some(value)) => text == value.text(),
            (Self::EqualTo { text, .. }, Some(value)) => folded(text).eq(folded(value.text())),
            (Self::Bytes(bytes), Some(value)) => bytes == value.bytes(),
            (Self::Contains(part), Some(value)) => value.text().contains(part),
            (Self::Matches(regex), Some(value)) => regex.matches(value.text()),
            (Self::PathTemplate(template), Some(value)) => template.captures(value.text()).is_some(),
            (Self::Json(expected), Some(value)) => value.exact_json().is_some_and(|json| expected.matches(json)),
            (Self::JsonPath(path, None), Some(value)) => {
                json_of(value).and_then(|json| path.read(json).ok()).is_some_and(|found| match &*found {
                    Value::Array(items) => !items.is_empty(),
                    Value::Object(fields) => !fields.is_empty(),
                    found => !found.is_null(),
                })
            }
            (Self::Schema(schema), Some(value)) => schema.matches(value),
            (Self::Xml(expected), Some(value)) => value.xml().is_some_and(|xml| expected.matches(xml)),
            (Self::XPath(path, None), Some(value)) => {
                select(path, value).is_some_and(|selected| selected != Selected::Nodes(Vec::new()))
            }
            (Self::Date(test), Some(value)) => test.holds(value.text(), now_ms),
        }
    }

    /// What a path hands to its sub-matcher, of which one must pass. `None` stands for nothing found.
    pub(super) fn extracts<'a>(&self, value: Option<&'a Subject>) -> Box<dyn Iterator<Item = Option<String>> + 'a> {
        match (self, value) {
            (Self::JsonPath(path, Some(inner)), _) => Box::new(json_extracts(path, &inner.0.test, value).into_iter()),
            (Self::XPath(path, _), Some(value)) => match select(path, value).zip(value.xml()) {
                Some((Selected::Nodes(nodes), xml)) => Box::new(nodes.into_iter().map(|id| Some(xml.show(id)))),
                Some((other, xml)) => Box::new(std::iter::once(other.shown(xml).next())),
                None => Box::new(std::iter::empty()),
            },
            _ => Box::new(std::iter::empty()),
        }
    }
}

pub fn with_subject<T>(text: Option<String>, test: impl FnOnce(Option<&Subject>) -> T) -> T {
    test(text.as_ref().map(|text| Subject::new(text.as_bytes())).as_ref())
}

/// Java compares character by character, so `ß` is not `SS`.
fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|c| {
        let upper = Some(c.to_uppercase()).filter(|upper| upper.len() == 1).and_then(|mut upper| upper.next());
        upper.unwrap_or(c).to_lowercase().next().unwrap_or(c)
    })
}

fn select(path: &Option<Box<XPath>>, value: &Subject) -> Option<Selected> {
    path.as_ref()?.select(value.xml()?)
}

fn json_of<'a>(value: &'a Subject) -> Option<&'a Value> {
    if value.text().trim_start().starts_with('<') { None } else { value.loose_json().filter(|json| !json.is_null()) }
}

fn json_extracts(path: &JsonPath, inner: &Test, value: Option<&Subject>) -> Vec<Option<String>> {
    let found = match value.filter(|value| !value.bytes().is_empty()).map(json_of) {
        None => Err(Miss::NotFound),
        Some(None) => Err(Miss::Inapplicable),
        Some(Some(json)) => path.read(json),
    };
    let texts = match found.as_deref() {
        Err(Miss::NotFound) | Ok(Value::Null) => Vec::new(),
        Err(_) => return Vec::new(),
        Ok(found @ Value::Array(_)) if matches!(inner, Test::Json(_)) => vec![json::pretty(found)],
        Ok(found @ Value::Object(_)) => vec![json::pretty(found)],
        Ok(Value::Array(items)) => items.iter().map(json::java_text).collect(),
        Ok(found) => vec![json::java_text(found)],
    };
    if texts.is_empty() && matches!(inner, Test::Absent) { vec![None] } else { texts.into_iter().map(Some).collect() }
}
