//! Seeded data for a schema, within budgets of depth and size, and checked against the schema.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::{Map, Value, json};
use tapline_checks::{schema_checker, schema_errors};
use tapline_model::text::head;
use tapline_rules::json::{self, rounded};

use super::examples::unused;
use super::schemas::{PRESET, REMOTE, Schemas, UNREAD_EXAMPLE};
use super::{files, scalars};
use crate::stack::deep;

/// Past these, only what the schema requires is made.
const OPTIONAL_DEPTH: usize = 8;
const OPTIONAL_STEPS: usize = 1000;
/// Past these, nothing is.
const DEEPEST: usize = 32;
const MOST_STEPS: usize = 50_000;
const ATTEMPTS: usize = 7;
const LAST_WITH_EXAMPLES: usize = 2;

pub(super) struct Generator<'a, 'f> {
    pub schemas: &'a Schemas<'f>,
    pub random: Rng,
    /// The definitions that the value being made is inside.
    pub within: Vec<usize>,
    pub takes_examples: bool,
    /// Present if each example is held against its schema before it is taken.
    misfits: Option<&'a mut Misfits>,
    /// Any alternative is taken, and not the first.
    pub varies: bool,
    only_required: bool,
    steps: usize,
    last_id: u64,
    used_example: bool,
    remarks: BTreeSet<String>,
}

/// Why each example that has been checked breaks its schema, if it does. Checking is slow.
pub(super) type Misfits = HashMap<String, Option<String>>;

/// The data, and what there is to say of it. Each attempt that fails to validate is followed by one that relies on less.
pub(super) fn generate(schema: &Value, schemas: &Schemas, seed: u64, misfits: &mut Misfits) -> (Value, Vec<String>) {
    let whole = schemas.whole(schema);
    let mut fallback = None;
    let mut used_examples = false;
    for attempt in 0..ATTEMPTS {
        let mut generator = Generator {
            schemas,
            random: Rng::with_seed(seed.wrapping_add(attempt.saturating_sub(1) as u64)),
            within: Vec::new(),
            takes_examples: attempt <= LAST_WITH_EXAMPLES,
            misfits: (attempt > 0).then_some(&mut *misfits),
            varies: matches!(attempt, 2 | 4..),
            only_required: attempt > 4,
            steps: 0,
            last_id: 0,
            used_example: false,
            remarks: BTreeSet::new(),
        };
        let mut value = generator.value(schema, "", None, 0);
        if attempt == LAST_WITH_EXAMPLES
            && let Some((rest, left_out)) = value.as_ref().and_then(|value| without_misfits(&whole, value))
        {
            generator.remark(format!("no value keeps to the schema at {}, which is left out", head(&left_out, 200)));
            value = Some(rest);
        }
        let problem = match value.as_ref().map(|value| errors(&whole, value)) {
            None => Some("its schema requires more than the budgets for depth and size allow".to_owned()),
            Some(Err(why)) => Some(format!("its data is unchecked: {}", head(&why, 200))),
            Some(Ok(errors)) => errors.first().map(|error| format!("its data breaks the schema: {}", head(error, 200))),
        };
        used_examples |= generator.used_example;
        if used_examples && !generator.takes_examples {
            generator.remark("its examples are not used, since no data with them keeps to the schema");
        }
        let is_valid = problem.is_none();
        let made = (value.unwrap_or_else(|| json!({})), generator.remarks.into_iter().chain(problem).collect());
        if is_valid {
            return made;
        }
        // The second has every example that fits, and no other.
        if attempt == 1 {
            fallback = Some(made);
        }
    }
    fallback.expect("there is a second attempt")
}

/// `value` without the properties that break `schema`, and their pointers, if the rest then keeps to it.
fn without_misfits(schema: &Value, value: &Value) -> Option<(Value, String)> {
    let breaches = deep(|| Some(schema_checker(schema).ok()?(&rounded(value.clone())))).ok()??;
    let places: BTreeSet<String> = breaches.into_iter().map(|(place, _)| place).collect();
    let mut rest = value.clone();
    for place in places.iter().rev() {
        let (parent, name) = place.rsplit_once('/')?;
        rest.pointer_mut(parent)?.as_object_mut()?.shift_remove(&name.replace("~1", "/").replace("~0", "~"));
    }
    let is_mended = !places.is_empty() && errors(schema, &rest).ok()?.is_empty();
    is_mended.then(|| (rest, Vec::from_iter(places).join(", ")))
}

fn errors(schema: &Value, value: &Value) -> Result<Vec<String>, String> {
    let validate = || schema_errors(schema, &rounded(value.clone())).map_err(|invalid| invalid.to_string());
    deep(validate).map_err(|error| error.message)?
}

impl Generator<'_, '_> {
    fn remark(&mut self, text: impl Into<String>) {
        self.remarks.insert(text.into());
    }

    pub(super) fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= MOST_STEPS).then_some(())
    }

    /// The outermost definition is entered once more, so that a tree shows a child.
    pub(super) fn may_recur(&self, index: usize) -> bool {
        !self.only_required && self.within[0] == index && !self.within[1..].contains(&index)
    }

    /// `None` if there can be no such value here. `name` is its property's, and `preset` what it should be if it can.
    fn value(&mut self, schema: &Value, name: &str, preset: Option<&Value>, depth: usize) -> Option<Value> {
        let outer = self.within.len();
        let flat = self.flatten(schema, outer, 0).filter(|_| depth <= DEEPEST);
        let value = flat.and_then(|flat| self.of_flat(flat.into(), schema, name, preset, depth));
        self.within.truncate(outer);
        self.spend(value.as_ref().and_then(Value::as_str).map_or(0, str::len) / 50)?;
        value
    }

    /// The first example that fits. An object that does not still gives those of its fields that do.
    fn example(&mut self, flat: &mut Value, written: &Value, name: &str, preset: Option<&Value>) -> Option<Value> {
        let own = ["example", "default"].into_iter().filter(|_| self.takes_examples);
        let own: Vec<_> = own.filter_map(|key| Some((key, flat.get(key)?.clone()))).collect();
        if let Some(why) = flat[UNREAD_EXAMPLE].as_str() {
            self.remark(unused(None, why));
        }
        for (key, example) in preset.map(|preset| ("example", preset.clone())).into_iter().chain(own) {
            let Some(why) = self.misfit(written, &example) else {
                self.used_example |= preset.is_none();
                return Some(example);
            };
            let of = if name.is_empty() { "a schema" } else { head(name, 60) };
            if example.is_object() && flat.get("properties").is_some() {
                self.remark(format!("only part of the {key} of {of} is used: {why}"));
                flat[PRESET] = example;
                return None;
            }
            self.remark(format!("the {key} of {of} is not used: {why}"));
        }
        None
    }

    fn misfit(&mut self, schema: &Value, example: &Value) -> Option<String> {
        let check = || errors(&self.schemas.whole(schema), example).ok()?.first().map(|why| head(why, 200).to_owned());
        self.misfits.as_mut()?.entry(format!("{schema}{example}")).or_insert_with(check).clone()
    }

    /// `written` is the schema before it was flattened.
    fn of_flat(
        &mut self,
        mut flat: Value,
        written: &Value,
        name: &str,
        preset: Option<&Value>,
        depth: usize,
    ) -> Option<Value> {
        if flat[REMOTE] == true {
            self.remark(files::REMOTE);
        }
        if flat["writeOnly"] == true && depth > 0 {
            return None;
        }
        if let Some(given) = flat.get("const").cloned().or_else(|| self.example(&mut flat, written, name, preset)) {
            self.spend(given.to_string().len() / 1000)?;
            return Some(given);
        }
        let schema = &flat;
        let choices = schema["enum"].as_array().filter(|choices| !choices.is_empty());
        if let Some(choices) = choices {
            let real: Vec<_> = choices.iter().filter(|choice| !choice.is_null()).collect();
            return Some(self.random.choice(real).cloned().unwrap_or_default());
        }
        let has = |keys: &[&str]| keys.iter().any(|key| schema.get(key).is_some());
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let or_null = types.contains(&"null".into()).then_some(Value::Null);
        match types.iter().filter_map(Value::as_str).find(|kind| *kind != "null") {
            None if or_null.is_some() => None,
            Some("array") => self.array(schema, name, depth),
            None if has(&["items", "prefixItems"]) => self.array(schema, name, depth),
            Some("boolean") => Some(self.random.bool().into()),
            Some("integer") if name == "id" && !has(&["maximum", "minimum", "exclusiveMinimum", "multipleOf"]) => {
                self.last_id += 1;
                Some(self.last_id.into())
            }
            Some(kind @ ("integer" | "number")) => Some(scalars::number(schema, kind == "integer", &mut self.random)),
            None if has(&["minimum", "maximum"]) => Some(scalars::number(schema, true, &mut self.random)),
            Some("string") | None if has(&["contentSchema"]) => {
                self.value(&schema["contentSchema"], name, None, depth + 1).map(|content| json::write(&content).into())
            }
            Some("string") => Some(scalars::string(schema, name, &mut self.random).into()),
            None if has(&["pattern", "format", "minLength"]) => {
                Some(scalars::string(schema, name, &mut self.random).into())
            }
            _ => self.object(schema, depth),
        }
        .or(or_null)
    }

    fn has_room(&mut self, depth: usize) -> bool {
        let has_room = depth < OPTIONAL_DEPTH && (self.steps < OPTIONAL_STEPS || depth == 0);
        if !has_room {
            self.remark("optional data was left out, for depth or size");
        }
        has_room && !self.only_required
    }

    fn array(&mut self, schema: &Value, name: &str, depth: usize) -> Option<Value> {
        let bound = |key: &str| schema[key].as_u64().map(|bound| bound as usize);
        let (first, least) =
            (schema["prefixItems"].as_array().map_or(&[][..], Vec::as_slice), bound("minItems").unwrap_or(0));
        let wanted = if !first.is_empty() {
            first.len()
        } else if self.has_room(depth) {
            1 + usize::from(depth < 2)
        } else {
            0
        };
        let (wanted, mut items, mut repeats) =
            (wanted.min(bound("maxItems").unwrap_or(usize::MAX)).max(least), Vec::new(), 0);
        while items.len() < wanted && repeats < 50 {
            let Some(item) = self.value(first.get(items.len()).unwrap_or(&schema["items"]), name, None, depth + 1)
            else {
                break;
            };
            // An example comes out the same each time, and once is enough.
            match items.contains(&item) {
                true if items.len() >= least => break,
                true if schema["uniqueItems"] == true => repeats += 1,
                _ => items.push(item),
            }
        }
        (items.len() >= least).then(|| items.into())
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let required: Vec<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let least = schema["minProperties"].as_u64().unwrap_or(0) as usize;
        let most = schema["maxProperties"].as_u64().map_or(usize::MAX, |most| most as usize);
        let (mut fields, mut optional, other) =
            (Map::new(), most.saturating_sub(required.len()), &schema["additionalProperties"]);
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = required.contains(&name.as_str());
            if is_required || (optional > 0 && (fields.len() < least || self.has_room(depth))) {
                let value = self.value(property, name, schema[PRESET].get(name), depth + 1);
                optional -= usize::from(!is_required && value.is_some());
                fields.extend((if is_required { Some(value?) } else { value }).map(|value| (name.clone(), value)));
            }
        }
        for name in required {
            if !fields.contains_key(name) {
                fields.insert(name.to_owned(), self.value(other, name, schema[PRESET].get(name), depth + 1)?);
            }
        }
        let is_map = fields.is_empty() && other.is_object() && most > 0 && self.has_room(depth);
        for number in fields.len()..least.max(usize::from(is_map)) {
            let Some(value) = self.value(other, "", None, depth + 1) else { break };
            fields.insert(format!("key{}", number + 1), value);
        }
        Some(fields.into())
    }
}
