//! The examples of a media type or a header. One that cannot be read costs only itself.

use serde_json::Value;
use tapline_model::text::inline;
use tapline_model::{Error, Result};
use tapline_rules::json;

use super::files::{Node, REMOTE};

pub(super) struct Example {
    pub name: Option<String>,
    pub content: Content,
}

pub(super) enum Content {
    /// Still to be written in its media type.
    Data(Value),
    /// As it is sent.
    Serialized(Vec<u8>),
}

pub(super) fn examples(holder: Node, warnings: &mut Vec<String>) -> Vec<Example> {
    let mut read = Vec::new();
    if holder.value.get("example").is_some() {
        read.push((None, holder.get("example").example().map(Content::Data)));
    }
    match holder.get("examples").followed() {
        Ok(named) => {
            read.extend(named.fields().map(|(name, example)| (Some(name.clone()), content(example))));
            read.extend(named.items().map(|example| (None, content(example))));
        }
        Err(error) => read.push((None, Err(error))),
    }
    let mut all = Vec::new();
    for (name, content) in read {
        match content {
            Ok(content) => all.push(Example { name, content }),
            Err(error) => warnings.push(unused(name.as_deref(), &error.message)),
        }
    }
    all
}

pub(super) fn unused(name: Option<&str>, why: &str) -> String {
    let which = name.map_or("an example".to_owned(), |name| format!("the example {}", inline(name, 60)));
    format!("{which} is not used: {why}")
}

fn content(example: Node) -> Result<Content> {
    let example = example.followed()?;
    if example.remote().is_some() {
        return Err(Error::invalid(REMOTE));
    }
    if let Some(text) = example.value.get("serializedValue") {
        return Ok(Content::Serialized(json::text(text).into()));
    }
    let data = ["dataValue", "value"].into_iter().find(|key| example.value.get(key).is_some());
    match (example.value["externalValue"].as_str().map(|name| example.external(name)), data) {
        (Some(Ok(bytes)), _) => Ok(Content::Serialized(bytes)),
        (_, Some(key)) => example.get(key).example().map(Content::Data),
        (Some(Err(error)), None) => Err(error),
        (None, None) => Err(Error::invalid("it has no value")),
    }
}
