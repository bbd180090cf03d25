//! `before`, `after` and `equalToDateTime`.

use std::cmp::Ordering;

use jiff::SignedDuration;
use serde_json::Value;

use super::read::is_true;
use crate::Invalid;
use crate::dates::{Moment, Pattern, Shift, Truncation};

/// The gap at which a date is half way to being as wrong as it can be.
const TWO_YEARS_IN_SECONDS: f64 = 2.0 * 365.0 * 86_400.0;

#[derive(Debug)]
pub struct DateTest {
    wanted: Ordering,
    /// Set when the expected date is relative to now.
    pub shift: Option<Shift>,
    /// WireMock accepts a date that it cannot read, which then matches nothing.
    fixed: Option<Moment>,
    format: Option<Pattern>,
    pub truncate_expected: Option<Truncation>,
    pub truncate_actual: Option<Truncation>,
    truncate_last: bool,
}

fn option<T>(object: &Value, name: &str, read: fn(&str) -> Result<T, Invalid>) -> Result<Option<T>, Invalid> {
    object[name].as_str().map(read).transpose().map_err(|invalid| invalid.under(name))
}

impl DateTest {
    pub fn new(operator: &str, text: &str, object: &Value) -> Result<Self, Invalid> {
        let lower = text.to_ascii_lowercase();
        let relative = lower.strip_prefix("now ").unwrap_or(&lower);
        let is_relative = relative.split_once(' ').is_some_and(|(amount, unit)| {
            amount.parse::<i64>().is_ok() && unit.chars().all(|c| c.is_ascii_alphabetic())
        });
        let shift = match (object["expectedOffset"].as_i64(), object["expectedOffsetUnit"].as_str()) {
            _ if lower != "now" && !is_relative => None,
            (Some(amount), Some(unit)) => Some(Shift::new(&format!("{amount} {unit}"))),
            _ => Some(Shift::new(if is_relative { relative } else { "0 seconds" })),
        };
        Ok(Self {
            wanted: match operator {
                "before" => Ordering::Less,
                "after" => Ordering::Greater,
                _ => Ordering::Equal,
            },
            shift: shift.transpose().map_err(|invalid| invalid.under(operator))?,
            fixed: Moment::parse(text),
            format: option(object, "actualFormat", Pattern::new)?,
            truncate_expected: option(object, "truncateExpected", Truncation::new)?,
            truncate_actual: option(object, "truncateActual", Truncation::new)?,
            truncate_last: is_true(&object["applyTruncationLast"]),
        })
    }

    pub fn holds(&self, text: &str, now_ms: i64) -> bool {
        self.gap(text, now_ms).is_some_and(|gap| gap.cmp(&SignedDuration::ZERO) == self.wanted)
    }

    pub fn distance(&self, text: &str, now_ms: i64) -> f64 {
        self.gap(text, now_ms).map(|gap| gap.as_secs_f64().abs()).map_or(1.0, |gap| gap / (gap + TWO_YEARS_IN_SECONDS))
    }

    /// How long after the expected date the actual one is.
    fn gap(&self, text: &str, now_ms: i64) -> Option<SignedDuration> {
        let expected = self.expected(now_ms)?;
        let mut actual = self.format.as_ref().map_or_else(|| Moment::parse(text), |format| format.parse(text))?;
        // WireMock truncates only a date that has a zone.
        if let (Some(truncation), Some(_)) = (self.truncate_actual, &actual.zone) {
            actual = truncation.apply(&actual.zoned()?)?.into();
        }
        Some(match expected.zone {
            Some(_) => actual.zoned()?.duration_since(&expected.zoned()?),
            None => actual.local.duration_since(expected.local),
        })
    }

    fn expected(&self, now_ms: i64) -> Option<Moment> {
        let Some(shift) = self.shift else { return self.fixed.clone() };
        let now = Moment::from_millis(now_ms)?.zoned()?;
        let date = match self.truncate_expected {
            None => shift.apply(&now),
            Some(truncation) if self.truncate_last => truncation.apply(&shift.apply(&now)?),
            Some(truncation) => shift.apply(&truncation.apply(&now)?),
        };
        date.map(Moment::from)
    }
}
