//! WireMock's mappings in a file or a root folder, with the body files that they name.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_engine::Files;
use tapline_formats::{Imported, Input, Note, document};
use tapline_model::{Error, Result};
use tapline_rules::{Named, Rule};
use tapline_wiremock::mapping;

pub(super) const MAPPINGS_FILE: &str = "mappings/tapline.json";
pub(super) const BODIES: &str = "__files";

/// A root folder, or its `mappings`.
pub(super) fn read_folder(folder: &Path, files: &Files) -> Result<Imported> {
    let root =
        folder.parent().filter(|_| folder.ends_with("mappings") && !folder.join("mappings").is_dir()).unwrap_or(folder);
    if !files.readable(&root.join("mappings"))?.is_dir() {
        let error = Error::invalid(format!("{} has no mappings folder", folder.display()));
        return Err(error.hint("give a file, or a WireMock root folder"));
    }
    rules(&mapping::read_root(root)?, root)
}

/// Its body files are beside the `mappings` folder that it is in, or else beside it.
pub(super) fn read_document(input: &Input) -> Result<Imported> {
    let folder = input.folder().unwrap_or(Path::new(""));
    let root = folder.ancestors().find(|folder| folder.ends_with("mappings")).and_then(Path::parent);
    // Only WireMock's own reader keeps a `jsonBody`'s numbers as they were written.
    let exact = input.path.as_ref().and_then(|path| mapping::parse(&document::read(path).ok()?).ok());
    rules(&mapping::read_document(exact.as_ref().unwrap_or(&input.value))?, root.unwrap_or(folder))
}

fn rules(mappings: &[Value], root: &Path) -> Result<Imported> {
    let mut imported = Imported::default();
    for mapping in mappings {
        let rule = mapping::to_rule(mapping, &root.join(BODIES))?;
        let has_hooks = ["postServeActions", "serveEventListeners"].iter().any(|key| mapping.get(key).is_some());
        imported
            .warnings
            .extend(has_hooks.then(|| Note::new(rule.when.reach(), "only a mock server's own mappings send webhooks")));
        imported.rules.push(rule);
    }
    Ok(imported)
}

#[derive(Default)]
pub(super) struct Exported {
    pub document: Value,
    /// What goes in `__files`, by name.
    pub bodies: Named<Vec<u8>>,
    pub lost: Vec<Note>,
}

/// Priorities keep the rules' order. Without `has_folder`, body files go into their mappings.
pub(super) fn write(rules: &[Rule], files: &Files, has_folder: bool) -> Exported {
    let (mut exported, mut mappings, mut paths) = (Exported::default(), Vec::new(), Named::<()>::new());
    for (rule, priority) in rules.iter().zip(1..) {
        let (made, lost) = mapping::from_rule(rule);
        exported.lost.extend(lost.into_iter().map(|why| Note::new(rule.id, why)));
        for mut mapping in made {
            mapping["priority"] = priority.into();
            let response = mapping["response"].as_object_mut().expect("a mapping has a response");
            if let Some(Value::String(path)) = response.shift_remove("bodyFileName") {
                let Ok(bytes) = files.readable(Path::new(&path)).and_then(|path| document::read(&path)) else {
                    exported
                        .lost
                        .push(Note::new(rule.id, "left out, since its file cannot be read, or is named by a template"));
                    continue;
                };
                let own = PathBuf::from(&path).file_name().unwrap_or_default().to_string_lossy().into_owned();
                let name = format!("{}-{own}", paths.insert_full(path, ()).0 + 1);
                let (field, value) = match std::str::from_utf8(&bytes) {
                    _ if has_folder => ("bodyFileName", name.clone()),
                    Ok(text) => ("body", text.to_owned()),
                    Err(_) => ("base64Body", BASE64_STANDARD.encode(&bytes)),
                };
                response.insert(field.into(), value.into());
                exported.bodies.extend(has_folder.then_some((name, bytes)));
            }
            mappings.push(mapping);
        }
    }
    Exported { document: json!({ "mappings": mappings }), ..exported }
}
