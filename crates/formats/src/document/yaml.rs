//! YAML to a value, from the parser's events. Only they tell how a number was spelled, and let the reading stop when
//! its budget of memory is spent.

use std::collections::HashMap;
use std::fmt::Display;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};
use tapline_model::text::inline;
use tapline_model::{Code, Error, Result};
use tapline_rules::json;

use super::budget::{Budget, packed};

const MAX_DEPTH: usize = 128;
/// What a document's anchors may hold, and what its aliases may expand to, in nodes.
const MAX_ALIASED: usize = 1_000_000;
/// And in text, beyond twice the document's size.
const MAX_ALIASED_BYTES: usize = 32 << 20;

pub(super) fn read(text: &str) -> Result<Value> {
    let mut reader = Reader {
        budget: Budget::for_text(text.len()),
        open: Vec::new(),
        anchors: HashMap::new(),
        anchored: Extent::default(),
        aliased: Extent::default(),
        most_aliased_bytes: text.len() * 2 + MAX_ALIASED_BYTES,
        document: Value::Null,
        at: Marker::new(0, 1, 0),
    };
    let mut parser = Parser::new_from_str(text);
    while let Some(next) = parser.next_event() {
        let (event, span) = next.map_err(|error| invalid(error.info(), error.marker()))?;
        reader.at = span.start;
        reader.take(event)?;
    }
    Ok(reader.document)
}

fn invalid(why: impl Display, at: &Marker) -> Error {
    Error::invalid(format!("not valid YAML: {why} at line {}, column {}", at.line(), at.col() + 1))
}

struct Reader {
    budget: Budget,
    /// The lists and mappings that have begun, outermost first.
    open: Vec<Open>,
    anchors: HashMap<usize, Value>,
    anchored: Extent,
    aliased: Extent,
    most_aliased_bytes: usize,
    document: Value,
    at: Marker,
}

struct Open {
    value: Value,
    /// 0 for none.
    anchor: usize,
    /// In a mapping, the key whose value comes next.
    key: Option<Key>,
    /// The fields that `<<` brings, which give way to the mapping's own.
    merged: Vec<(String, Value)>,
}

enum Key {
    Named(String),
    Merge,
}

#[derive(Default)]
struct Extent {
    nodes: usize,
    bytes: usize,
}

impl Extent {
    /// Gives the value's depth.
    fn add(&mut self, value: &Value) -> usize {
        self.nodes += 1;
        self.bytes += value.as_str().map_or(0, str::len);
        match value {
            Value::Array(items) => 1 + items.iter().map(|item| self.add(item)).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(|field| self.add(field)).max().unwrap_or(0),
            _ => 0,
        }
    }
}

impl Reader {
    fn take(&mut self, event: Event) -> Result<()> {
        match event {
            Event::SequenceStart { anchor_id, .. } => self.begin(Value::Array(Vec::new()), anchor_id),
            Event::MappingStart { anchor_id, .. } => self.begin(Map::new().into(), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { mut value, anchor, merged, .. } = self.open.pop().expect("the parser pairs its events");
                if let Value::Object(fields) = &mut value {
                    for (key, field) in merged {
                        fields.entry(key).or_insert(field);
                    }
                }
                self.finish(packed(value), anchor)
            }
            Event::Scalar { value, style, anchor_id, .. } if self.awaits_key() => {
                self.anchor(&value.as_ref().into(), anchor_id)?;
                let is_merge = value == "<<" && style.is_plain();
                self.take_key(if is_merge { Key::Merge } else { Key::Named(value.into()) })
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let value = scalar(&value, style, tag.as_deref()).map_err(|why| invalid(why, &self.at))?;
                self.finish(value, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(&anchor_id);
                let value = value.ok_or_else(|| invalid("an alias is inside its own anchor", &self.at))?;
                check_depth(self.open.len() + self.aliased.add(value))?;
                self.check_aliases()?;
                self.budget.count_all(value)?;
                self.place(value.clone())
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, value: Value, anchor: usize) -> Result<()> {
        self.open.push(Open { value, anchor, key: None, merged: Vec::new() });
        check_depth(self.open.len())
    }

    fn finish(&mut self, value: Value, anchor: usize) -> Result<()> {
        self.budget.count(&value)?;
        self.anchor(&value, anchor)?;
        self.place(value)
    }

    fn anchor(&mut self, value: &Value, anchor: usize) -> Result<()> {
        if anchor != 0 {
            self.anchored.add(value);
            self.check_aliases()?;
            self.budget.count_all(value)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(())
    }

    fn check_aliases(&self) -> Result<()> {
        if self.anchored.nodes.max(self.aliased.nodes) <= MAX_ALIASED && self.aliased.bytes <= self.most_aliased_bytes {
            return Ok(());
        }
        let most = format!("{MAX_ALIASED} nodes or {} MiB", MAX_ALIASED_BYTES >> 20);
        Err(Error::new(Code::TooLarge, format!("the YAML has anchors or aliases that come to more than {most}")))
    }

    fn awaits_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.value.is_object() && open.key.is_none())
    }

    fn take_key(&mut self, key: Key) -> Result<()> {
        let open = self.open.last_mut().expect("a key is in a mapping");
        if let Key::Named(name) = &key {
            if open.value.get(name).is_some() {
                let why = format!("duplicate mapping key `{}` is not allowed here", inline(name, 100));
                return Err(invalid(why, &self.at));
            }
            self.budget.count_key(name)?;
        }
        open.key = Some(key);
        Ok(())
    }

    fn place(&mut self, value: Value) -> Result<()> {
        if self.awaits_key() {
            if value.is_array() || value.is_object() {
                return Err(invalid("a key is a list or a mapping", &self.at).hint("put text with braces in quotes"));
            }
            return self.take_key(Key::Named(json::text(&value)));
        }
        let Some(open) = self.open.last_mut() else {
            if self.document.is_null() {
                self.document = value;
            } else if !value.is_null() {
                return Err(invalid("only single YAML document expected, and another ends", &self.at));
            }
            return Ok(());
        };
        match (&mut open.value, open.key.take()) {
            (Value::Array(items), _) => items.push(value),
            (mapping, Some(Key::Named(name))) => mapping[name] = value,
            _ => merge(value, &mut open.merged).map_err(|why| invalid(why, &self.at))?,
        }
        Ok(())
    }
}

fn merge(value: Value, merged: &mut Vec<(String, Value)>) -> Result<(), &'static str> {
    match value {
        Value::Null => {}
        Value::Object(fields) => merged.extend(fields),
        Value::Array(items) => items.into_iter().try_for_each(|item| merge(item, merged))?,
        _ => return Err("<< takes a mapping or a list of them"),
    }
    Ok(())
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Error::new(Code::TooLarge, format!("the YAML nests deeper than {MAX_DEPTH} levels")));
    }
    Ok(())
}

/// By YAML 1.2, in which `no` and `on` are words.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let kind = tag.filter(|tag| tag.handle().starts_with("tag:yaml.org")).map(Tag::suffix);
    match kind {
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
            let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            return decoded.map(Value::from).ok_or_else(|| "!!binary is not text in Base64".to_owned());
        }
        Some("null" | "bool" | "int" | "float") => {}
        None if style.is_plain() && tag.is_none_or(|tag| tag.original() != "!") => {}
        _ => return Ok(text.into()),
    }
    Ok(match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN" => {
            return Err(format!("`{text}` is no number that JSON has"));
        }
        _ => match text {
            "" | "~" | "null" | "Null" | "NULL" => Value::Null,
            "true" | "True" | "TRUE" => true.into(),
            "false" | "False" | "FALSE" => false.into(),
            _ => json::number(text).unwrap_or_else(|| text.into()),
        },
    })
}
