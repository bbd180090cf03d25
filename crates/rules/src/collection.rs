//! A list of JSON objects that requests create, read, update and delete.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_model::{Headers, is_default};

use crate::item::{self, FieldType};
use crate::{Asked, Named, Response, json};

pub(crate) const MOST_ITEMS: usize = 100_000;

/// Rules with the same `name` share their items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Collection {
    pub name: String,
    /// The field that identifies an item (`id`).
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// The capture of `url` that names one item (as `key`). A rule without that capture is about the list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capture: Option<String>,
    /// What it begins with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub items: Vec<Value>,
    /// The field of an object that the list is answered in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wrap: Option<String>,
    /// In place of 200, 201 or 204.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// The fields that an item gets if it is sent without them. A value under `key` is the pattern for new ids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub defaults: Map<String, Value>,
    /// Fields that are not kept, such as a password.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omit: Vec<String>,
    /// What the fields of a form become, where that is not text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub types: Named<FieldType>,
    /// The answer, in place of the bare list or item. That goes in its field `wrap`, if there is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub envelope: Option<Value>,
    /// The body of a 404.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_found: Option<Value>,
}

/// What a collection holds now. It is stored, so a field is never renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Items {
    list: Vec<Value>,
    /// So that a deleted item's id is not given out again.
    last_id: u64,
}

impl Items {
    pub(crate) fn new(list: Vec<Value>, key: &str) -> Self {
        Self { last_id: list.iter().filter_map(|item| number(&item[key])).max().unwrap_or(0), list }
    }
}

fn number(id: &Value) -> Option<u64> {
    json::text(id).parse().ok()
}

fn is_total(name: &str) -> bool {
    let word = name.replace(['_', '-'], "").to_ascii_lowercase();
    ["total", "count", "totalcount", "totalitems", "totalelements", "totalresults"].contains(&word.as_str())
}

impl Collection {
    pub(crate) fn key(&self) -> &str {
        self.key.as_deref().unwrap_or("id")
    }

    pub(crate) fn respond(&self, items: &mut Items, asked: &Asked, captured: &[(String, String)]) -> Response {
        let capture = self.capture.as_deref().unwrap_or(self.key());
        let id = captured.iter().find(|(name, _)| name == capture).map(|(_, id)| id.as_str());
        let (status, body) = match self.apply(items, asked, id) {
            Ok((status, body)) => (self.status.unwrap_or(status), self.enveloped(body)),
            Err((404, _)) if let Some(body) = &self.not_found => (404, body.clone()),
            Err((status, error)) => (status, json!({ "error": error })),
        };
        Response::new(status, Headers::from_iter([("content-type", "application/json")]), json::write(&body))
    }

    fn enveloped(&self, content: Value) -> Value {
        let mut answer = match (&self.envelope, &self.wrap) {
            (Some(envelope), _) => envelope.clone(),
            (None, Some(_)) if content.is_array() => json!({}),
            (None, _) => return content,
        };
        let Value::Object(fields) = &mut answer else { return answer };
        for (name, field) in fields.iter_mut() {
            match content.as_array() {
                Some(list) if field.is_u64() && is_total(name) => *field = list.len().into(),
                None if name == self.key() => *field = content[name].clone(),
                _ => {}
            }
        }
        if let Some(wrap) = &self.wrap {
            fields.insert(wrap.clone(), content);
        }
        answer
    }

    /// The item or the patch in a request's body.
    fn sent(&self, asked: &Asked) -> Result<Map<String, Value>, (u16, &'static str)> {
        let mut sent = item::sent(asked, &self.types).ok_or((400, "the body must be a JSON object or a form"))?;
        sent.retain(|name, _| !self.omit.contains(name));
        Ok(sent)
    }

    fn with_defaults(&self, mut item: Value) -> Value {
        item::fill(&mut item, &self.defaults);
        item
    }

    fn new_id(&self, items: &mut Items) -> Value {
        let pattern = self.defaults.get(self.key());
        let Some(pattern) = pattern.filter(|id| number(id).is_none()).and_then(Value::as_str) else {
            let next = items.last_id + 1;
            let first = pattern.or(items.list.first().map(|first| &first[self.key()]));
            return if first.is_some_and(Value::is_string) { next.to_string().into() } else { next.into() };
        };
        let taken: HashSet<&str> = items.list.iter().filter_map(|item| item[self.key()].as_str()).collect();
        loop {
            items.last_id = items.last_id.wrapping_add(1);
            let id = item::id_after(pattern, items.last_id);
            if !taken.contains(id.as_str()) {
                return id.into();
            }
        }
    }

    fn apply(&self, items: &mut Items, asked: &Asked, id: Option<&str>) -> Result<(u16, Value), (u16, &'static str)> {
        let (key, method) = (self.key(), asked.request.method.to_ascii_uppercase());
        let sent = || self.sent(asked).map(Value::Object);
        let place = |items: &Items, id: &str| items.list.iter().position(|item| json::text(&item[key]) == id);
        let Some(id) = id else {
            return match &*method {
                "GET" | "HEAD" => Ok((200, json!(items.list))),
                "POST" if items.list.len() >= MOST_ITEMS => Err((507, "the collection is full")),
                "POST" => {
                    let mut item = sent()?;
                    if item[key].is_null() {
                        item[key] = self.new_id(items);
                    }
                    let item = self.with_defaults(item);
                    if place(items, &json::text(&item[key])).is_some() {
                        return Err((409, "an item has that id"));
                    }
                    items.last_id = items.last_id.max(number(&item[key]).unwrap_or(0)).min(u64::MAX - 1);
                    items.list.push(item.clone());
                    Ok((201, item))
                }
                _ => Err((405, "the list takes GET and POST")),
            };
        };
        let at = place(items, id).ok_or((404, "not found"))?;
        let (item, id) = (items.list[at].clone(), items.list[at][key].clone());
        match &*method {
            "GET" | "HEAD" => return Ok((200, item)),
            "DELETE" => return Ok((204, items.list.remove(at))),
            "PUT" => items.list[at] = sent()?,
            "PATCH" | "POST" => json::merge(&mut items.list[at], &sent()?),
            _ => return Err((405, "an item takes GET, PUT, PATCH and DELETE")),
        }
        items.list[at][key] = id;
        items.list[at] = self.with_defaults(items.list[at].take());
        Ok((200, items.list[at].clone()))
    }
}
