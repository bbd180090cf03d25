//! A list of JSON objects that requests create, read, update and delete.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::{Headers, is_default};

use crate::{Asked, Response, json};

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

impl Collection {
    pub(crate) fn key(&self) -> &str {
        self.key.as_deref().unwrap_or("id")
    }

    pub(crate) fn respond(&self, items: &mut Items, asked: &Asked, captured: &[(String, String)]) -> Response {
        let capture = self.capture.as_deref().unwrap_or(self.key());
        let id = captured.iter().find(|(name, _)| name == capture).map(|(_, id)| id.as_str());
        let (status, body) = match self.apply(items, asked, id) {
            Ok((status, body)) => (self.status.unwrap_or(status), body),
            Err((status, error)) => (status, json!({ "error": error })),
        };
        Response::new(status, Headers::from_iter([("content-type", "application/json")]), body.to_string())
    }

    fn apply(&self, items: &mut Items, asked: &Asked, id: Option<&str>) -> Result<(u16, Value), (u16, &'static str)> {
        let (key, method) = (self.key(), asked.request.method.to_ascii_uppercase());
        let sent = || {
            asked.body.json().filter(|sent| sent.is_object()).cloned().ok_or((400, "the body must be a JSON object"))
        };
        let place = |items: &Items, id: &str| items.list.iter().position(|item| json::text(&item[key]) == id);
        let Some(id) = id else {
            return match &*method {
                "GET" | "HEAD" => {
                    Ok((200, self.wrap.as_ref().map_or(json!(items.list), |wrap| json!({ wrap: items.list }))))
                }
                "POST" if items.list.len() >= MOST_ITEMS => Err((507, "the collection is full")),
                "POST" => {
                    let mut item = sent()?;
                    if item[key].is_null() {
                        let (next, as_text) =
                            (items.last_id + 1, items.list.first().is_some_and(|first| first[key].is_string()));
                        item[key] = if as_text { next.to_string().into() } else { next.into() };
                    }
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
        Ok((200, items.list[at].clone()))
    }
}
