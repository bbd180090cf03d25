//! The schemas of all three versions as one dialect, JSON Schema 2020-12, with each `$ref` an index into one list.
//! Each is converted once, and only if a response reaches it.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};
use tapline_model::Result;
use tapline_rules::json::rounded;

use super::files::Node;

/// Keywords of our own, which a validator passes over.
pub(super) const REMOTE: &str = "x-tapline-remote";
pub(super) const PRESET: &str = "x-tapline-preset";
pub(super) const UNREAD_EXAMPLE: &str = "x-tapline-unread-example";
/// Compiling is slow, so what lies beyond this many definitions is not checked.
const MOST_CHECKED: usize = 150;
const DEFS: &str = "#/$defs/";

const ONE: [&str; 9] =
    ["contentSchema", "items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const LISTS: [&str; 4] = ["allOf", "oneOf", "anyOf", "prefixItems"];
const MAPS: [&str; 2] = ["properties", "patternProperties"];
const PLAIN: [&str; 17] = [
    "type",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "writeOnly",
];

#[derive(Default)]
pub(super) struct Schemas<'a> {
    pub definitions: Vec<Value>,
    /// They describe what is sent to the API, which lacks `readOnly` properties in place of `writeOnly` ones.
    pub of_requests: bool,
    known: HashMap<*const Value, usize>,
    /// The sources of the definitions, of which the last may not have been converted yet.
    sources: Vec<Node<'a>>,
}

/// The definition that a converted schema refers to.
pub(super) fn reference(schema: &Value) -> Option<usize> {
    schema["$ref"].as_str()?.strip_prefix(DEFS)?.parse().ok()
}

impl<'a> Schemas<'a> {
    pub fn add(&mut self, schema: Node<'a>) -> Result<Value> {
        let converted = self.convert(schema)?;
        while let Some(&source) = self.sources.get(self.definitions.len()) {
            let definition = self.convert(source)?;
            self.definitions.push(definition);
        }
        Ok(converted)
    }

    /// `schema` with the definitions that it reaches, for a validator.
    pub fn whole(&self, schema: &Value) -> Value {
        let (mut definitions, mut seen, mut queue) = (Map::new(), HashSet::new(), VecDeque::from([schema]));
        while let Some(value) = queue.pop_front() {
            if let Some(index) = reference(value).filter(|index| *index < self.definitions.len() && seen.insert(*index))
            {
                let definition = if seen.len() <= MOST_CHECKED { &self.definitions[index] } else { &Value::Bool(true) };
                definitions.insert(index.to_string(), definition.clone());
                queue.push_back(definition);
            }
            queue.extend(
                value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values)),
            );
        }
        rounded(json!({ "allOf": [schema], "$defs": definitions }))
    }

    fn convert(&mut self, node: Node<'a>) -> Result<Value> {
        if !node.value.is_object() {
            return Ok((node.value != false).into());
        }
        let mut schema = json!({});
        if let Some(target) = node.target()? {
            node.followed()?;
            let index = *self.known.entry(target.value).or_insert(self.sources.len());
            self.sources.extend((index == self.sources.len()).then_some(target));
            schema["$ref"] = format!("{DEFS}{index}").into();
        }
        node.remote().into_iter().for_each(|_| schema[REMOTE] = true.into());
        for (key, field) in node.fields() {
            let (key, value) = match (key.as_str(), field.value) {
                (key, Value::Array(list)) if LISTS.contains(&key) || key == "items" => {
                    let list = list.iter().map(|item| self.convert(node.with(item))).collect::<Result<_>>()?;
                    (if key == "items" { "prefixItems" } else { key }, list)
                }
                (key, _) if ONE.contains(&key) => (key, self.convert(field)?),
                (key, _) if MAPS.contains(&key) => {
                    let each = field.fields().map(|(name, schema)| Ok((name, self.convert(schema)?)));
                    (key, each.collect::<Result<_>>()?)
                }
                ("example" | "x-example", _) => example(field),
                ("examples", Value::Array(list)) if !list.is_empty() => example(node.with(&list[0])),
                ("required", Value::Array(names)) => {
                    let lacked = if self.of_requests { "readOnly" } else { "writeOnly" };
                    let is_answered = |name: &&Value| {
                        let property = name.as_str().and_then(|name| node.get("properties").get(name).followed().ok());
                        property.is_some_and(|property| property.value[lacked] != true)
                    };
                    ("required", names.iter().filter(is_answered).cloned().collect())
                }
                ("type", Value::String(kind)) => ("type", kind.trim().to_ascii_lowercase().into()),
                ("type", Value::Null) => continue,
                (key @ ("enum" | "const" | "default"), value) => (key, value.clone()),
                (key, value) if PLAIN.contains(&key) => (key, rounded(value.clone())),
                _ => continue,
            };
            schema[key] = value;
        }
        discriminate(node.value, &mut schema);
        Ok(modernised(node.value, schema))
    }
}

fn example(written: Node) -> (&'static str, Value) {
    match written.example() {
        Ok(example) => ("example", example),
        Err(error) => (UNREAD_EXAMPLE, error.message.into()),
    }
}

/// Has each alternative carry the name that tells it.
fn discriminate(source: &Value, schema: &mut Value) {
    let Some(property) = source["discriminator"]["propertyName"].as_str() else { return };
    for key in ["oneOf", "anyOf"] {
        let converted = schema.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
        for (alternative, written) in converted.zip(source[key].as_array().into_iter().flatten()) {
            let Some(target) = written["$ref"].as_str() else { continue };
            let own = target.rsplit('/').next().unwrap_or(target);
            let mut mapping = source["discriminator"]["mapping"].as_object().into_iter().flatten();
            let name = mapping.find(|(_, to)| *to == target || *to == own).map_or(own, |(name, _)| name);
            alternative[PRESET] = json!({ property: name });
        }
    }
}

/// The forms that 2.0 and 3.0 have of their own.
fn modernised(source: &Value, mut schema: Value) -> Value {
    let fields = schema.as_object_mut().expect("made as an object");
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if fields.get(flag).is_some_and(Value::is_boolean) && fields.shift_remove(flag) == Some(true.into()) {
            fields.shift_remove(bound).into_iter().for_each(|limit| _ = fields.insert(flag.into(), limit));
        }
    }
    if source["type"] == "file" {
        fields.insert("type".into(), "string".into());
    }
    if source["nullable"] != true && source["x-nullable"] != true {
        return schema;
    }
    let mut either = json!({ "anyOf": [schema, { "type": "null" }] });
    source.get("writeOnly").into_iter().for_each(|flag| either["writeOnly"] = flag.clone());
    either
}
