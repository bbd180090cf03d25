//! Merging a schema's `$ref`, `allOf` and one chosen alternative into a single set of keywords.

use serde_json::{Map, Value, json};

use super::generate::Generator;
use super::schemas::{PRESET, reference};

/// How deep `$ref`s and `allOf`s may hold one another.
const DEEPEST: usize = 48;

impl Generator<'_, '_> {
    /// Adds the definitions that it enters to `self.within`. `None` if it leads back into one that was there.
    pub(super) fn flatten(&mut self, schema: &Value, outer: usize, depth: usize) -> Option<Map<String, Value>> {
        self.spend(1)?;
        if depth > DEEPEST || *schema == false {
            return None;
        }
        let mut parts = Vec::new();
        if let Some(index) = reference(schema) {
            match self.within.iter().position(|entered| *entered == index) {
                Some(place) if place < outer && !self.may_recur(index) => return None,
                // A parent that lists its children, each of which is `allOf` the parent.
                Some(place) if place >= outer => {}
                _ => {
                    self.within.push(index);
                    parts.push(self.flatten(&self.schemas.definitions[index], outer, depth + 1)?);
                }
            }
        }
        for part in schema["allOf"].as_array().into_iter().flatten() {
            parts.push(self.flatten(part, outer, depth + 1)?);
        }
        for alternatives in ["oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()) {
            parts.push(self.choose(alternatives, outer, depth + 1)?);
        }
        let is_combined = parts.len() + usize::from(schema.get("properties").is_some()) > 1;
        let mut flat = Map::new();
        for mut part in parts {
            // The example of one part is not an example of the whole.
            if is_combined && part.get("example").is_some_and(Value::is_object) {
                let example = part.shift_remove("example").filter(|_| self.takes_examples);
                example.into_iter().for_each(|example| merge(&mut flat, PRESET, example));
            }
            part.into_iter().for_each(|(key, value)| merge(&mut flat, &key, value));
        }
        let own = schema.as_object().into_iter().flatten();
        own.filter(|(key, _)| !["$ref", "allOf", "oneOf", "anyOf"].contains(&key.as_str()))
            .for_each(|(key, value)| merge(&mut flat, key, value.clone()));
        Some(flat)
    }

    /// `null` is the last resort.
    fn choose(&mut self, alternatives: &[Value], outer: usize, depth: usize) -> Option<Map<String, Value>> {
        let (mut order, entered): (Vec<_>, _) = (alternatives.iter().collect(), self.within.len());
        if self.varies {
            self.random.shuffle(&mut order);
        }
        order.sort_by_key(|alternative| alternative["type"] == "null");
        order.into_iter().find_map(|alternative| {
            self.within.truncate(entered);
            self.flatten(alternative, outer, depth)
        })
    }
}

fn merge(flat: &mut Map<String, Value>, key: &str, new: Value) {
    let Some(old) = flat.get_mut(key) else { return drop(flat.insert(key.to_owned(), new)) };
    let listed = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    match (key, old, new) {
        ("properties", Value::Object(old), Value::Object(new)) => {
            for (name, schema) in new {
                old.entry(name).and_modify(|old| *old = json!({ "allOf": [old.take(), schema] })).or_insert(schema);
            }
        }
        (PRESET, Value::Object(old), Value::Object(new)) => old.extend(new),
        ("required", Value::Array(old), Value::Array(new)) => old.extend(new),
        ("items", old, new) => *old = json!({ "allOf": [old.take(), new] }),
        ("enum" | "type", old, new) => {
            let both: Vec<_> = listed(old).into_iter().filter(|value| listed(&new).contains(value)).collect();
            // Only `number` and `integer` can differ and both hold.
            *old = if both.is_empty() && key == "type" && new == "number" {
                old.take()
            } else if both.is_empty() {
                new
            } else {
                both.into()
            };
        }
        (_, old, new) if key.to_ascii_lowercase().contains("min") && old.as_f64() > new.as_f64() => {}
        (_, old, new) if key.to_ascii_lowercase().contains("max") && old.as_f64() < new.as_f64() => {}
        (_, old, new) => *old = new,
    }
}
