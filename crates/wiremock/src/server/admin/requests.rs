//! `/__admin/requests` and `/__admin/near-misses`.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::mappings::by_metadata;
use super::{Answer, Ask, Refusal, listing, ok};
use crate::mapping::shape::{self, Shape};
use crate::mapping::{Flaw, normal_request, when};
use crate::server::journal::Entry;
use crate::server::logged::Logged;
use crate::server::miss::{distance, nearest};

pub(super) fn list(ask: &Ask) -> Answer {
    if ask.server.journal.is_off() {
        return Err(Refusal::new(500, 500, "The request journal is disabled"));
    }
    // Whoever asks for the latest few does not count them.
    let mut entries =
        if ask.query("limit").is_some() { ask.server.journal.newest_first() } else { ask.server.journal.all()? };
    if ask.query("unmatched").is_some_and(|flag| flag == "true") {
        entries.retain(|entry| !entry.was_matched());
    }
    if let Some(text) = ask.query("matchingStub") {
        let invalid =
            || Refusal::new(400, 15, format!("Query parameter matchingStub value '{text}' is not a valid UUID"));
        let id = shape::id(&text).ok_or_else(invalid)?;
        entries.retain(|entry| entry.stub().is_some_and(|stub| stub.id == id));
    }
    let total = entries.len();
    if let Some(text) = ask.query("since") {
        let title = format!("{text} is not a valid ISO8601 date");
        let invalid = json!({ "code": 10, "source": { "pointer": "since" }, "title": title });
        let since = text.parse::<Timestamp>().map_err(|_| Refusal::of(400, invalid))?.as_millisecond();
        entries.retain(|entry| entry.at > since);
    }
    entries.truncate(ask.count("limit")?.unwrap_or(usize::MAX));
    let rest = json!({ "meta": { "total": total }, "requestJournalDisabled": false });
    listing("requests", entries.iter().map(|entry| entry.json()), rest)
}

pub(super) fn get(ask: &Ask) -> Answer {
    let (id, entries) = (ask.id()?, ask.server.journal.newest_first());
    ok(entries.iter().find(|entry| entry.id == id).ok_or_else(Refusal::not_found)?.json())
}

pub(super) fn delete(ask: &Ask) -> Answer {
    let id = ask.id()?;
    ask.server.journal.retain(|entry| entry.id != id);
    ok(json!({}))
}

pub(super) fn delete_all(ask: &Ask) -> Answer {
    ask.server.journal.clear();
    ok(json!({}))
}

pub(super) fn count(ask: &Ask) -> Answer {
    let (count, is_off) = (asked_for(ask)?.len() as i64, ask.server.journal.is_off());
    ok(json!({ "count": if is_off { -1 } else { count }, "requestJournalDisabled": is_off }))
}

pub(super) fn find(ask: &Ask) -> Answer {
    requests(ask, asked_for(ask)?.iter().rev())
}

pub(super) fn unmatched(ask: &Ask) -> Answer {
    requests(ask, ask.server.journal.all()?.iter().filter(|entry| !entry.was_matched()))
}

pub(super) fn remove(ask: &Ask) -> Answer {
    removed(ask, &matching(ask.server.journal.newest_first(), &ask.json()?)?)
}

pub(super) fn remove_by_metadata(ask: &Ask) -> Answer {
    let (passes, mut entries) = (by_metadata(ask)?, ask.server.journal.newest_first());
    entries.retain(|entry| entry.stub().is_some_and(&passes));
    removed(ask, &entries)
}

pub(super) fn near_unmatched(ask: &Ask) -> Answer {
    let unmatched = ask.server.journal.all()?.into_iter().filter(|entry| !entry.was_matched());
    listing("nearMisses", unmatched.flat_map(|entry| near(ask, &entry.request())), json!({}))
}

pub(super) fn near_request(ask: &Ask) -> Answer {
    listing("nearMisses", near(ask, &Logged::read(&ask.read(&Shape::Parameters)?)).into_iter(), json!({}))
}

pub(super) fn near_pattern(ask: &Ask) -> Answer {
    let pattern = normal_request(&ask.json()?)?;
    let when = when(&pattern)?;
    let found = nearest(ask.server.journal.newest_first(), |entry| distance(&when, &entry.request().asked()));
    let misses = found
        .iter()
        .map(|(entry, distance)| near_miss(&entry.request(), ("requestPattern", pattern.clone()), *distance));
    listing("nearMisses", misses, json!({}))
}

/// Keeps the entries whose request fits a request pattern.
pub(super) fn matching(mut entries: Vec<Arc<Entry>>, pattern: &Value) -> Result<Vec<Arc<Entry>>, Flaw> {
    let (when, now) = (when(&normal_request(pattern)?)?, tapline_net::now());
    entries.retain(|entry| when.matches(&entry.request().asked(), true, now));
    Ok(entries)
}

fn asked_for(ask: &Ask) -> Result<Vec<Arc<Entry>>, Refusal> {
    Ok(matching(ask.server.journal.all()?, &ask.json()?)?)
}

fn requests<'a>(ask: &Ask, entries: impl Iterator<Item = &'a Arc<Entry>>) -> Answer {
    let rest = json!({ "requestJournalDisabled": ask.server.journal.is_off() });
    listing("requests", entries.map(|entry| entry.request().json()), rest)
}

fn removed(ask: &Ask, entries: &[Arc<Entry>]) -> Answer {
    let ids: HashSet<_> = entries.iter().map(|entry| entry.id).collect();
    ask.server.journal.retain(|entry| !ids.contains(&entry.id));
    listing("serveEvents", entries.iter().map(|entry| entry.json()), json!({}))
}

fn near(ask: &Ask, request: &Logged) -> Vec<Value> {
    let found = ask.server.nearest_stubs(request);
    found.iter().map(|(stub, distance)| near_miss(request, ("stubMapping", stub.mapping()), *distance)).collect()
}

fn near_miss(request: &Logged, (kind, missed): (&str, Value), distance: f64) -> Value {
    let result = json!({ "subEvents": [], "diffDescriptions": [], "distance": distance });
    json!({ "request": request.json(), kind: missed, "matchResult": result })
}
