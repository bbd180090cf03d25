//! `/__admin/recordings`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::requests::matching;
use super::{Answer, Ask, Refusal, listing, ok};
use crate::mapping::shape::Shape::{self, Any, Choice, Custom, Flag, List, Named, Parameters, Record, Text};
use crate::mapping::{Flaw, items};
use crate::server::journal::Entry;
use crate::server::recording::{Recorder, was_proxied};

const BODY_PATTERN: Shape = Record(&[
    ("matcher", Choice(&["auto", "equalTo", "equalToJson", "equalToXml"])),
    ("ignoreArrayOrder", Flag),
    ("ignoreExtraElements", Flag),
    ("caseInsensitive", Flag),
]);

const SPEC: Shape = Record(&[
    ("targetBaseUrl", Text),
    ("filters", Parameters),
    ("captureHeaders", Named(&Record(&[("caseInsensitive", Flag)]))),
    ("requestBodyPattern", BODY_PATTERN),
    // The same, as WireMock's Java client names it.
    ("requestBodyPatternFactory", BODY_PATTERN),
    ("extractBodyCriteria", Record(&[("textSizeThreshold", Text), ("binarySizeThreshold", Text)])),
    ("outputFormat", Choice(&["FULL", "IDS"])),
    ("persist", Flag),
    ("repeatsAsScenarios", Flag),
    ("transformers", List(&Custom(|name| Err(Flaw::extension(name))))),
    ("transformerParameters", Any),
]);

pub(super) fn start(ask: &Ask) -> Answer {
    let (spec, server, mut recorder) = (ask.read(&SPEC)?, &ask.server, ask.server.recorder.lock());
    chosen(Vec::new(), &spec)?;
    if !matches!(*recorder, Recorder::Recording { .. }) {
        let proxy = spec.get("targetBaseUrl").map(|url| server.stub(&json!({ "response": { "proxyBaseUrl": url } })));
        let proxy = proxy.transpose().map_err(|_| Flaw::new("Expected an http or https URL").under("targetBaseUrl"))?;
        let after = server.journal.newest_first().first().map(|entry| entry.id);
        *recorder = Recorder::Recording { spec, proxy: proxy.as_ref().map(|stub| stub.id), after };
        proxy.into_iter().for_each(|stub| server.stubs.write().put(stub));
    }
    ok(json!({}))
}

pub(super) fn stop(ask: &Ask) -> Answer {
    let (server, mut recorder) = (&ask.server, ask.server.recorder.lock());
    let Recorder::Recording { spec, proxy, after } = &*recorder else {
        return Err(Refusal::new(400, 30, "Not currently recording."));
    };
    proxy.and_then(|id| server.stubs.write().remove(id));
    let has_start = server.journal.newest_first().iter().any(|entry| Some(entry.id) == *after);
    let entries = if has_start { Ok(server.journal.newest_first()) } else { server.journal.all() };
    let since_start = |entries: Vec<Arc<Entry>>| entries.into_iter().take_while(|entry| Some(entry.id) != *after);
    let answer = entries.map_err(Refusal::from).and_then(|entries| record(ask, since_start(entries).collect(), spec));
    *recorder = Recorder::Stopped;
    answer
}

pub(super) fn snapshot(ask: &Ask) -> Answer {
    let spec = if ask.body.is_empty() { json!({}) } else { ask.read(&SPEC)? };
    record(ask, ask.server.journal.all()?, &spec)
}

pub(super) fn status(ask: &Ask) -> Answer {
    let status = match *ask.server.recorder.lock() {
        Recorder::NeverStarted => "NeverStarted",
        Recorder::Recording { .. } => "Recording",
        Recorder::Stopped => "Stopped",
    };
    ok(json!({ "status": status }))
}

fn record(ask: &Ask, entries: Vec<Arc<Entry>>, spec: &Value) -> Answer {
    let stubs = ask.server.record(&chosen(entries, spec)?, spec)?;
    match spec["outputFormat"] == "IDS" {
        true => listing("ids", stubs.iter().map(|stub| stub.id.to_string().into()), json!({})),
        false => listing("mappings", stubs.iter().map(|stub| stub.mapping()), json!({})),
    }
}

/// The filters are a request pattern with two more fields.
fn chosen(mut entries: Vec<Arc<Entry>>, spec: &Value) -> Result<Vec<Arc<Entry>>, Flaw> {
    let mut pattern = spec["filters"].as_object().cloned().unwrap_or_default();
    let (ids, takes_any) = (pattern.remove("ids"), pattern.remove("allowNonProxied").is_some_and(|flag| flag == true));
    let is_named = |entry: &Entry| ids.as_ref().is_none_or(|ids| items(ids).contains(&entry.id.to_string().into()));
    entries.retain(|entry| (takes_any || was_proxied(entry)) && is_named(entry));
    matching(entries, &pattern.into()).map_err(|flaw| flaw.under("filters"))
}
