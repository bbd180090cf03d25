//! The Java extensions that a mapping names. None can run here, and each costs only its own mapping.

use serde_json::Value;

use super::items;

/// With the reason why the mapping answers 500. Its response without the transformer would pass for the real one.
pub(crate) fn transformer(mapping: &Value) -> Option<String> {
    let name = items(&mapping["response"]["transformers"]).iter().find(|name| *name != "response-template")?;
    Some(cannot_run(name))
}

pub(crate) fn listeners(mapping: &Value) -> impl Iterator<Item = &Value> {
    items(&mapping["postServeActions"]).iter().chain(items(&mapping["serveEventListeners"]))
}

pub(crate) fn cannot_run(name: &Value) -> String {
    format!("{name} is a Java extension, which tapline cannot run")
}

/// What each does to the mapping.
pub fn lacking_extensions(mapping: &Value) -> Vec<String> {
    let matcher = mapping["request"].get("customMatcher").map(|matcher| cannot_run(&matcher["name"]));
    let unknown = listeners(mapping).map(|listener| &listener["name"]).filter(|name| *name != "webhook");
    let mut all = Vec::from_iter(matcher.map(|why| format!("it matches nothing: {why}")));
    all.extend(transformer(mapping).map(|why| format!("it answers 500: {why}")));
    all.extend(unknown.map(|name| format!("its listener is not called: {}", cannot_run(name))));
    all
}
