//! How nearly one value passes a test, which is what ranks near misses.

use super::holds::with_subject;
use super::{Check, Test};
use crate::Subject;

/// An edit distance costs the product of the lengths, so longer texts are sampled.
const MAX_EDIT_CHARS: usize = 1000;

impl Test {
    pub(super) fn distance(&self, value: Option<&Subject>, now_ms: i64) -> f64 {
        let of = |check: &Check| check.0.test.distance(value, now_ms);
        let distance = match (self, value) {
            (Self::And(checks), _) => mean(checks.iter().map(of)),
            (Self::Or(checks), _) => checks.iter().map(of).fold(1.0, f64::min),
            (Self::JsonPath(_, Some(inner)) | Self::XPath(_, Some(inner)), _) => {
                let each =
                    self.extracts(value).map(|text| with_subject(text, |value| inner.0.test.distance(value, now_ms)));
                each.fold(1.0, f64::min)
            }
            _ if self.holds(value, now_ms) => 0.0,
            (Self::Not(check), _) => 1.0 - of(check),
            (Self::EqualTo { text, .. }, Some(value)) => edits(text, value.text()),
            (Self::PathTemplate(template), Some(value)) => edits(template.outline(), value.text()),
            (Self::Json(expected), Some(value)) => value.exact_json().map_or(1.0, |json| expected.distance(json)),
            (Self::Schema(schema), Some(value)) => schema.distance(value),
            (Self::Xml(expected), Some(value)) => value.xml().map_or(1.0, |xml| expected.distance(xml)),
            (Self::Date(test), Some(value)) => test.distance(value.text(), now_ms),
            _ => 1.0,
        };
        distance.clamp(0.0, 1.0)
    }
}

pub fn mean(distances: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = distances.len().max(1) as f64;
    distances.fold(0.0, |sum, distance| sum + distance) / count
}

/// The Levenshtein distance as a share of the longer text.
fn edits(left: &str, right: &str) -> f64 {
    let longest = left.chars().count().max(right.chars().count()).max(1);
    let shared = left.chars().zip(right.chars()).take_while(|(left, right)| left == right).count();
    let sample = |text: &str| text.chars().skip(shared).take(MAX_EDIT_CHARS).collect::<String>();
    let unsampled = longest.saturating_sub(shared + MAX_EDIT_CHARS);
    (strsim::levenshtein(&sample(left), &sample(right)) + unsampled) as f64 / longest as f64
}
