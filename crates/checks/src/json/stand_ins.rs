//! A schema's validator knows only doubles. So each held number gets a double as its stand-in, chosen so that it compares
//! with the schema's numbers as the number itself does.

use std::cmp::Ordering;

use serde_json::Value;

use super::number::{as_f64, compare, held, is_number};

/// How many doubles lie between the stand-ins of two numbers of a schema, at least.
const ROOM: usize = 64;

/// Numbers, rising, each with its double.
#[derive(Debug)]
pub(crate) struct StandIns(Vec<(Value, f64)>);

impl StandIns {
    /// Puts them in `schema`.
    pub fn put_in(schema: &mut Value) -> Self {
        let mut last = f64::MIN;
        let with_double = |number: Value| {
            let nearest = as_f64(&number).unwrap_or_default();
            // Doubles are left free for an instance's numbers between the two.
            let is_movable = held(&number).is_some() || number.is_f64();
            last = if is_movable { nearest.max(past(last, ROOM)) } else { nearest };
            (number, last)
        };
        let stand_ins = Self(distinct_numbers(schema).into_iter().map(with_double).collect());
        stand_ins.replace(schema);
        stand_ins
    }

    pub fn are_needed(&self) -> bool {
        self.0.iter().any(|(number, double)| is_replaced(number, *double))
    }

    /// Numbers that differ get doubles that differ, as far as there is room.
    pub fn apply(&self, instance: &mut Value) {
        let mut last = f64::MIN;
        let with_double = |number: Value| {
            last = match self.place_of(&number) {
                Ok(place) => self.0[place].1,
                Err(place) => {
                    let below = self.0[..place].last().map_or(last, |(_, below)| below.max(last));
                    let most = self.0.get(place).map_or(f64::MAX, |(_, above)| above.next_down());
                    as_f64(&number).unwrap_or_default().max(below.next_up()).min(most)
                }
            };
            (number, last)
        };
        Self(distinct_numbers(instance).into_iter().map(with_double).collect()).replace(instance);
    }

    fn place_of(&self, number: &Value) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| order(known, number))
    }

    fn replace(&self, value: &mut Value) {
        each_number(value, &mut |number| {
            let double = self.place_of(number).map(|place| self.0[place].1);
            if let Some(double) = double.ok().filter(|double| is_replaced(number, *double)) {
                *number = double.into();
            }
        });
    }
}

/// The validator compares whole numbers of up to 64 bits exactly.
fn is_replaced(number: &Value, double: f64) -> bool {
    held(number).is_some() || (number.is_f64() && as_f64(number) != Some(double))
}

fn past(double: f64, steps: usize) -> f64 {
    (0..=steps).fold(double, |double, _| double.next_up()).min(f64::MAX)
}

/// Rising.
fn distinct_numbers(value: &mut Value) -> Vec<Value> {
    let mut numbers = Vec::new();
    each_number(value, &mut |number| numbers.push(number.clone()));
    numbers.sort_by(order);
    numbers.dedup_by(|a, b| order(a, b).is_eq());
    numbers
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
