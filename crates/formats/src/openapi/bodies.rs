//! Data as a body of its media type.

use serde_json::Value;
use tapline_model::Result;
use tapline_rules::{Respond, json};
use url::form_urlencoded::Serializer;

use super::files::Node;
use super::xml;
use crate::document;

/// How a media type holds data. The earlier is preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Syntax {
    Json,
    OtherJson,
    Any,
    JsonLines,
    JsonSequence,
    Events,
    Text,
    Csv,
    Yaml,
    Form,
    Xml,
    Binary,
}

impl Syntax {
    pub fn of(media_type: &str) -> Self {
        let kind = media_type.split(';').next().unwrap_or(media_type).trim().to_ascii_lowercase();
        match kind.rsplit(['/', '+']).next().unwrap_or_default().trim_start_matches("x-") {
            _ if kind == "application/json" => Self::Json,
            _ if kind == "*/*" || kind == "application/*" => Self::Any,
            "ndjson" | "jsonl" | "jsonlines" => Self::JsonLines,
            "json-seq" => Self::JsonSequence,
            ending if ending.contains("json") => Self::OtherJson,
            "event-stream" => Self::Events,
            "csv" => Self::Csv,
            "yaml" => Self::Yaml,
            "www-form-urlencoded" => Self::Form,
            "xml" => Self::Xml,
            _ if kind.starts_with("text/") => Self::Text,
            _ => Self::Binary,
        }
    }

    pub fn is_json(self) -> bool {
        self <= Self::Any
    }

    /// Its body is items one after another, which `itemSchema` describes.
    pub fn is_sequence(self) -> bool {
        matches!(self, Self::JsonLines | Self::JsonSequence | Self::Events)
    }

    /// Gives `respond` its body. False if the data has no form in this syntax.
    pub fn write(self, data: Value, schema: Node, respond: &mut Respond) -> Result<bool> {
        let is_text = data.is_string() && json::held(&data).is_none();
        let is_nested = data.is_array() || data.is_object();
        let items = data.as_array().map_or(std::slice::from_ref(&data), Vec::as_slice).iter();
        // JSON is often pasted into an example as text.
        let is_pasted = data.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']));
        let text = match self {
            _ if self.is_json() && (!is_pasted || schema.followed()?.value["type"] == "string") => {
                respond.json = Some(data.into());
                return Ok(true);
            }
            Self::Xml if !json::text(&data).trim_start().starts_with('<') => xml::document(&data, schema)?,
            Self::Events if !is_text || !json::text(&data).contains("data:") => items.map(event).collect(),
            _ if is_text => json::text(&data),
            Self::JsonLines => items.map(|item| json::write(item) + "\n").collect(),
            Self::JsonSequence => items.map(|item| format!("\u{1e}{}\n", json::write(item))).collect(),
            Self::Csv => csv(items.collect()),
            Self::Yaml => document::to_yaml(&data)?,
            Self::Form => form(&data),
            Self::Binary if is_nested => return Ok(false),
            _ => json::text(&data),
        };
        respond.body = Some(text);
        Ok(true)
    }
}

/// An item is an object of the event's fields, or else its data.
fn event(item: &Value) -> String {
    let data = item.get("data").unwrap_or(item);
    let mut lines = String::new();
    for name in ["event", "id", "retry"].into_iter().filter(|_| item.get("data").is_some()) {
        if let Some(value) = item.get(name) {
            lines += &format!("{name}: {}\n", json::text(value).replace(['\r', '\n'], " "));
        }
    }
    for line in json::text(data).split('\n') {
        lines += &format!("data: {line}\n");
    }
    lines + "\n"
}

fn csv(rows: Vec<&Value>) -> String {
    let line = |cells: Vec<&Value>| cells.into_iter().map(csv_cell).collect::<Vec<_>>().join(",") + "\r\n";
    let names: Vec<Value> = rows
        .first()
        .and_then(|row| row.as_object())
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str().into())
        .collect();
    let mut text = if names.is_empty() { String::new() } else { line(names.iter().collect()) };
    for row in rows {
        text += &line(match row {
            Value::Object(_) => names.iter().map(|name| &row[json::text(name)]).collect(),
            Value::Array(cells) => cells.iter().collect(),
            cell => vec![cell],
        });
    }
    text
}

fn csv_cell(value: &Value) -> String {
    let text = if value.is_null() { String::new() } else { json::text(value) };
    if text.contains([',', '"', '\r', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

fn form(data: &Value) -> String {
    let mut form = Serializer::new(String::new());
    for (name, field) in data.as_object().into_iter().flatten() {
        for value in field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice) {
            form.append_pair(name, &json::text(value));
        }
    }
    form.finish()
}
