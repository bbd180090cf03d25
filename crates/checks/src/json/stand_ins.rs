//! A schema's validator knows only doubles. So each held number gets a double as its stand-in, chosen so that it compares
//! with the schema's numbers as the number itself does.

use std::cmp::Ordering;

use serde_json::Value;

use super::number::{as_f64, compare, held, is_number};

/// The numbers of a schema, rising, each with its double.
#[derive(Debug)]
pub(crate) struct StandIns(Vec<(Value, f64)>);

impl StandIns {
    /// Puts them in `schema`.
    pub fn put_in(schema: &mut Value) -> Self {
        let mut numbers = Vec::new();
        each_number(schema, &mut |number| numbers.push(number.clone()));
        numbers.sort_by(order);
        numbers.dedup_by(|a, b| order(a, b).is_eq());
        let mut last = f64::MIN;
        let with_double = |number: Value| {
            let nearest = as_f64(&number).unwrap_or_default();
            // One double is left free, for a number between the two.
            last = if held(&number).is_some() { nearest.max(last.next_up().next_up()).min(f64::MAX) } else { nearest };
            (number, last)
        };
        let stand_ins = Self(numbers.into_iter().map(with_double).collect());
        stand_ins.apply(schema);
        stand_ins
    }

    pub fn are_needed(&self) -> bool {
        self.0.iter().any(|(number, _)| held(number).is_some())
    }

    pub fn apply(&self, value: &mut Value) {
        each_number(value, &mut |number| {
            let nearest = as_f64(number).unwrap_or_default();
            let double = match self.0.binary_search_by(|(known, _)| order(known, number)) {
                Ok(place) => self.0[place].1,
                Err(place) => {
                    let least = self.0[..place].last().map_or(f64::MIN, |(_, below)| below.next_up());
                    nearest.max(least).min(self.0.get(place).map_or(f64::MAX, |(_, above)| above.next_down()))
                }
            };
            // The validator compares whole numbers of up to 64 bits exactly.
            if held(number).is_some() || (number.is_f64() && double != nearest) {
                *number = double.into();
            }
        });
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    compare(a, b).unwrap_or(Ordering::Equal)
}

fn each_number(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_number(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_number(field, visit)),
        _ if is_number(value) => visit(value),
        _ => {}
    }
}
