//! WireMock's mappings in a file or a root folder, with the body files that they name.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use tapline_formats::{Imported, Input, Note, Put, document};
use tapline_model::{Error, Result};
use tapline_rules::{Named, Rule, json};
use tapline_wiremock::mapping::{self, Converted};

use super::Document;
use crate::Files;

pub const MAPPINGS_FILE: &str = "mappings/tapline.json";
pub const BODIES: &str = "__files";

/// A root folder, or its `mappings`.
pub(super) fn read_folder(folder: &Path, files: &Files) -> Result<Imported> {
    let is_mappings = folder.ends_with("mappings") && !folder.join("mappings").is_dir();
    let root = if is_mappings { folder.parent().unwrap_or(folder) } else { folder };
    if !files.readable(&root.join("mappings"))?.is_dir() {
        let error = Error::invalid(format!("{} has no mappings folder", folder.display()));
        return Err(error.hint("give a file, a WireMock root folder or a Bruno collection"));
    }
    Ok(imported(mapping::read_root(root)?))
}

/// Its body files are beside the `mappings` folder that it is in, or else beside it.
pub(super) fn read_document(given: Document, input: &mut Input) -> Result<Imported> {
    let value = input.value.take();
    let folder = input.folder().unwrap_or(Path::new(""));
    let root = folder.ancestors().find(|folder| folder.ends_with("mappings")).and_then(Path::parent).unwrap_or(folder);
    let bytes = match given {
        Document::Path(path) => document::read(input.path.as_deref().unwrap_or(path))?,
        Document::Text(text) => text.into(),
        Document::Fetched(bytes) => bytes.into(),
    };
    let text = document::text(&bytes)?;
    if !document::is_json(&text) {
        // WireMock's reader takes single quotes. It reads no YAML, of which it may take a first quoted key for the whole.
        let exact = mapping::parse(&bytes).ok().filter(|exact| exact.is_object() || exact.is_array());
        let document = exact.unwrap_or_else(|| with_exact_bodies(value));
        return mapping::read_document(mapping::split(document), root).map(imported);
    }
    // Only WireMock's own reader keeps a `jsonBody`'s numbers as they were written.
    drop(value);
    crate::release_free_memory();
    let plain = document::plain_json(&bytes);
    let mended = json::without_lone_surrogates(&plain);
    mapping::read_document(mapping::parse_list(mended.as_bytes())?, root).map(imported)
}

/// With numbers held only where WireMock's own reader keeps their digits.
fn with_exact_bodies(value: Value) -> Value {
    let field = |(name, field): (String, Value)| match name.as_str() {
        _ if mapping::EXACT_FIELDS.contains(&name.as_str()) => (name, json::respelled(field)),
        "headers" | "queryParameters" => (name, as_spelled(field)),
        _ => (name, with_exact_bodies(field)),
    };
    match value {
        Value::Array(items) => items.into_iter().map(with_exact_bodies).collect(),
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        other => json::rounded(other),
    }
}

fn as_spelled(mut value: Value) -> Value {
    json::replace_held(&mut value, &mut |held| json::text(held).into());
    value
}

fn imported(mappings: Vec<Converted>) -> Imported {
    let mut warnings = Vec::new();
    let take_rule = |mapping: Converted| {
        warnings.extend(mapping.warnings.into_iter().map(|why| Note::new(mapping.rule.when.reach(), why)));
        mapping.rule
    };
    let rules = mappings.into_iter().map(take_rule).collect();
    Imported { rules, warnings, ..Imported::default() }
}

#[derive(Default)]
pub struct Exported {
    /// With its list empty.
    pub document: Value,
    /// What goes in `__files`, by name.
    pub bodies: Named<Vec<u8>>,
    pub lost: Vec<Note>,
    /// The rules of which nothing is in it.
    pub left_out: Vec<tapline_model::RuleId>,
}

/// Gives each mapping to `put`. Priorities keep the rules' order. Without `has_folder`, body files go into their mappings.
pub fn write(rules: &[&Rule], files: &Files, has_folder: bool, put: Put) -> Result<Exported> {
    let mut exported = Exported::default();
    // A body file's number keeps it apart from another of the same name.
    let mut body_paths = Named::<()>::new();
    for (rule, priority) in rules.iter().zip(1..) {
        let (made, lost) = mapping::from_rule(rule);
        exported.lost.extend(lost.into_iter().map(|why| Note::new(rule.id, why)));
        let mut is_left_out = true;
        for mut mapping in made {
            mapping["priority"] = priority.into();
            let response = mapping["response"].as_object_mut().expect("a mapping has a response");
            if let Some(Value::String(path)) = response.shift_remove("bodyFileName") {
                let Ok(bytes) = files.readable(Path::new(&path)).and_then(|path| document::read(&path)) else {
                    let why = "left out, since its file cannot be read, or is named by a template";
                    exported.lost.push(Note::new(rule.id, why));
                    continue;
                };
                if has_folder {
                    let (index, _) = body_paths.insert_full(path.clone(), ());
                    let name = format!("{}-{}", index + 1, Path::new(&path).file_name().unwrap_or_default().display());
                    response.insert("bodyFileName".into(), name.clone().into());
                    exported.bodies.insert(name, bytes);
                } else if let Ok(text) = std::str::from_utf8(&bytes) {
                    response.insert("body".into(), text.into());
                } else {
                    response.insert("base64Body".into(), BASE64_STANDARD.encode(&bytes).into());
                }
            }
            is_left_out = false;
            put(mapping)?;
        }
        exported.left_out.extend(is_left_out.then_some(rule.id));
    }
    exported.document = serde_json::json!({ "mappings": [] });
    Ok(exported)
}
