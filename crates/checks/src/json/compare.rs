//! `equalToJson`: JsonUnit's comparison, with its placeholders and its count of differences.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::number::{is_number, is_same_number};
use super::pairing::pair;
use crate::JavaRegex;

const MAX_PAIRING_STEPS: usize = 4_000_000;

#[derive(Debug)]
pub struct Expected {
    pub value: Value,
    any_order: bool,
    allow_extra: bool,
    regexes: HashMap<String, JavaRegex>,
}

/// The name of a placeholder, and the text after it.
fn placeholder(value: &Value) -> Option<(&str, &str)> {
    value.as_str()?.strip_prefix(['$', '#'])?.strip_prefix("{json-unit.")?.split_once('}')
}

/// How much a value counts for in a distance.
fn size(value: &Value) -> usize {
    let child = |child: &Value| if child.is_array() || child.is_object() { 1 + size(child) } else { 1 };
    match value {
        Value::Array(items) => 1 + items.iter().map(child).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(child).sum::<usize>(),
        _ => 1,
    }
}

impl Expected {
    pub fn new(value: Value, any_order: bool, allow_extra: bool) -> Self {
        let (mut regexes, mut pending) = (HashMap::new(), vec![&value]);
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flatten());
            pending.extend(value.as_object().into_iter().flat_map(Map::values));
            // WireMock accepts a bad regex here, and never matches it.
            if let Some(("regex", source)) = placeholder(value) {
                regexes.extend(JavaRegex::plain(source).ok().map(|regex| (source.to_owned(), regex)));
            }
        }
        Self { value, any_order, allow_extra, regexes }
    }

    pub fn matches(&self, actual: &Value) -> bool {
        Comparison { rules: self, steps: &Cell::new(0), counts: false }.differences(&self.value, actual) == 0
    }

    pub fn distance(&self, actual: &Value) -> f64 {
        let differences =
            Comparison { rules: self, steps: &Cell::new(0), counts: true }.differences(&self.value, actual);
        differences as f64 / size(&self.value).max(size(actual)) as f64
    }
}

#[derive(Clone, Copy)]
struct Comparison<'a> {
    rules: &'a Expected,
    steps: &'a Cell<usize>,
    /// When false, the first difference ends the comparison.
    counts: bool,
}

impl Comparison<'_> {
    fn weight(&self, value: &Value) -> usize {
        if self.counts { size(value) } else { 1 }
    }

    fn total(&self, mut parts: impl Iterator<Item = usize>) -> usize {
        if self.counts { parts.sum() } else { parts.any(|part| part > 0).into() }
    }

    fn differences(&self, expected: &Value, actual: &Value) -> usize {
        self.steps.set(self.steps.get() + 1);
        let same = match (placeholder(expected), expected, actual) {
            (Some(("ignore" | "ignore-element", "")), ..) => true,
            (Some(("any-string", "")), ..) => actual.is_string() && !is_number(actual),
            (Some(("any-number", "")), ..) => is_number(actual),
            (Some(("any-boolean", "")), ..) => actual.is_boolean(),
            (Some(("regex", source)), _, Value::String(text)) if !is_number(actual) => {
                self.rules.regexes.get(source).is_some_and(|regex| regex.matches(text))
            }
            (_, Value::Object(expected), Value::Object(actual)) => return self.objects(expected, actual),
            (_, Value::Array(expected), Value::Array(actual)) => return self.arrays(expected, actual),
            _ => expected == actual || is_same_number(expected, actual),
        };
        if same { 0 } else { self.weight(expected).max(self.weight(actual)) }
    }

    fn objects(&self, expected: &Map<String, Value>, actual: &Map<String, Value>) -> usize {
        let wanted = expected.iter().map(|(key, field)| match actual.get(key) {
            Some(found) => self.differences(field, found),
            None if placeholder(field) == Some(("ignore-element", "")) => 0,
            None => self.weight(field),
        });
        let extra =
            actual.iter().take_while(|_| !self.rules.allow_extra).filter(|(key, _)| !expected.contains_key(*key));
        self.total(wanted.chain(extra.map(|(_, field)| self.weight(field))))
    }

    fn arrays(&self, expected: &[Value], actual: &[Value]) -> usize {
        if !self.counts && (actual.len() < expected.len() || actual.len() > expected.len() && !self.rules.allow_extra) {
            return 1;
        }
        if self.rules.any_order && expected.len().max(actual.len()) > 1 {
            return self.unordered(expected, actual);
        }
        let missing = expected.iter().skip(actual.len());
        let extra = actual.iter().skip(expected.len()).take_while(|_| !self.rules.allow_extra);
        let shared = expected.iter().zip(actual).map(|(expected, actual)| self.differences(expected, actual));
        self.total(shared.chain(missing.chain(extra).map(|item| self.weight(item))))
    }

    fn unordered(&self, expected: &[Value], actual: &[Value]) -> usize {
        let quick = Comparison { counts: false, ..*self };
        // Pairing reads every item, whether or not it compares it.
        self.steps.set(self.steps.get() + actual.len());
        let fits = |wanted: usize, found: usize| {
            (self.steps.get() < MAX_PAIRING_STEPS).then(|| quick.differences(&expected[wanted], &actual[found]) == 0)
        };
        let Some(owners) = pair(expected, actual, fits) else { return expected.len() };
        let paired: HashSet<_> = owners.iter().flatten().collect();
        let missing: Vec<_> =
            (0..expected.len()).filter(|index| !paired.contains(index)).map(|i| &expected[i]).collect();
        let mut extra: Vec<_> =
            actual.iter().zip(&owners).filter(|(_, owner)| owner.is_none()).map(|(item, _)| item).collect();
        if let (true, [wanted], [found]) = (self.counts, &missing[..], &extra[..]) {
            return self.differences(wanted, found).max(1);
        }
        extra.retain(|_| !self.rules.allow_extra);
        self.total(missing.into_iter().chain(extra).map(|item| self.weight(item)))
    }
}
