//! `/__admin/mappings`.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use tapline_checks::json::pretty;
use tapline_checks::{Check, Subject};

use super::{Answer, Ask, Refusal, done, listing, ok, with_status};
use crate::mapping::shape::Shape::{self, Choice, Flag, Record};
use crate::mapping::{Flaw, ONE_VALUE, text};
use crate::server::disk::own;
use crate::server::stubs::{Stub, Stubs};

const IMPORT_OPTIONS: Shape =
    Record(&[("duplicatePolicy", Choice(&["OVERWRITE", "IGNORE"])), ("deleteAllNotInImport", Flag)]);

pub(super) fn list(ask: &Ask) -> Answer {
    let (all, offset, limit) = (all(ask), ask.count("offset")?, ask.count("limit")?);
    let page = all.iter().skip(offset.unwrap_or(0)).take(limit.unwrap_or(usize::MAX));
    listing("mappings", page.map(|stub| stub.mapping()), json!({ "meta": { "total": all.len() } }))
}

pub(super) fn get(ask: &Ask) -> Answer {
    ok(ask.server.stubs.read().get(ask.id()?).ok_or_else(Refusal::not_found)?.mapping())
}

pub(super) fn add(ask: &Ask) -> Answer {
    let (stub, mut stubs) = (ask.server.stub(&ask.json()?)?, ask.server.stubs.write());
    if stubs.get(stub.id).is_some() {
        let detail = format!("ID of the provided stub mapping '{}' is already taken by another stub mapping", stub.id);
        return Err(Refusal::of(422, json!({ "code": 109, "title": "Duplicate stub mapping ID", "detail": detail })));
    }
    ask.server.keep(&mut stubs, stub.clone())?;
    Ok(with_status(201, &stub.mapping()))
}

pub(super) fn put(ask: &Ask) -> Answer {
    let (id, mut mapping) = (ask.id()?.to_string(), ask.json()?);
    if mapping.is_object() {
        (mapping["id"], mapping["uuid"]) = (id.clone().into(), id.into());
    }
    ok(replace(ask, &mapping)?.mapping())
}

pub(super) fn edit(ask: &Ask) -> Answer {
    replace(ask, &ask.json()?).map(|_| tapline_rules::Response::new(204, Default::default(), ""))
}

pub(super) fn delete(ask: &Ask) -> Answer {
    let stub = ask.server.stubs.read().get(ask.id()?).cloned().ok_or_else(Refusal::not_found)?;
    discard(ask, &[stub])
}

/// By its id, or else by its request pattern.
pub(super) fn remove(ask: &Ask) -> Answer {
    let (given, all) = (ask.server.stub(&ask.json()?)?, all(ask));
    let by_request = || all.iter().find(|stub| stub.live.rule.when == given.live.rule.when);
    discard(ask, all.iter().find(|stub| stub.id == given.id).or_else(by_request).cloned().as_slice()).and(done())
}

pub(super) fn delete_all(ask: &Ask) -> Answer {
    let (mut stubs, disk) = (ask.server.stubs.write(), &ask.server.disk);
    if disk.may_write().is_ok() {
        stubs.filed.values().try_for_each(|filed| own(filed).map(drop))?;
        stubs.filed.values().try_for_each(|filed| disk.unsave(filed))?;
    }
    *stubs = Stubs::default();
    ok(json!({}))
}

pub(super) fn unmatched(ask: &Ask) -> Answer {
    listed(&never_matched(ask)?)
}

pub(super) fn delete_unmatched(ask: &Ask) -> Answer {
    discard(ask, &never_matched(ask)?)
}

pub(super) fn find_by_metadata(ask: &Ask) -> Answer {
    listed(&all(ask).into_iter().filter(by_metadata(ask)?).collect::<Vec<_>>())
}

pub(super) fn remove_by_metadata(ask: &Ask) -> Answer {
    discard(ask, &all(ask).into_iter().filter(by_metadata(ask)?).collect::<Vec<_>>())
}

/// A mapping in a file of several is on disk already, and stays as it is.
pub(super) fn save(ask: &Ask) -> Answer {
    let mut stubs = ask.server.stubs.write();
    let is_own = |stub: &&Arc<Stub>| stubs.filed.get(&stub.id).is_none_or(|filed| !filed.is_shared);
    for mut mapping in stubs.iter().filter(is_own).map(|stub| stub.mapping()).collect::<Vec<_>>() {
        mapping["persistent"] = true.into();
        ask.server.keep(&mut stubs, ask.server.stub(&mapping)?)?;
    }
    done()
}

/// All or nothing. The first of the list is added last, and so wins.
pub(super) fn import(ask: &Ask) -> Answer {
    let (body, mappings) = text::parse_list(&ask.body).map_err(|error| Flaw::new(error.message))?;
    let options =
        body.get("importOptions").filter(|options| !options.is_null()).map(|options| IMPORT_OPTIONS.read(options));
    let options = options.transpose().map_err(|flaw| flaw.under("importOptions"))?.unwrap_or_default();
    let mappings = mappings.ok_or_else(|| Flaw::new("Expected an array").under("mappings"))?;
    let imported = mappings.each(|mapping| ask.server.stub(mapping)).map_err(|flaw| flaw.under("mappings"))?;
    if imported.iter().any(|stub| stub.is_persistent) {
        ask.server.disk.may_write()?;
    }
    let (ids, mut stubs): (HashSet<_>, _) = (imported.iter().map(|stub| stub.id).collect(), ask.server.stubs.write());
    for stub in imported.into_iter().rev() {
        if options["duplicatePolicy"] != "IGNORE" || stubs.get(stub.id).is_none() {
            ask.server.keep(&mut stubs, stub)?;
        }
    }
    if options["deleteAllNotInImport"] == true {
        let others: Vec<_> = stubs.iter().filter(|stub| !ids.contains(&stub.id)).cloned().collect();
        others.iter().try_for_each(|stub| ask.server.discard(&mut stubs, stub))?;
    }
    done()
}

/// The body is an operator, which a mapping's metadata must pass as JSON text.
pub(super) fn by_metadata(ask: &Ask) -> Result<impl Fn(&Arc<Stub>) -> bool, Flaw> {
    let check = Check::from_json(&ask.read(&ONE_VALUE)?).map_err(Flaw::new)?;
    let passes = move |metadata: &Value| check.holds(&[&Subject::new(pretty(metadata).as_bytes())], tapline_net::now());
    Ok(move |stub: &Arc<Stub>| stub.mapping().get("metadata").is_some_and(&passes))
}

fn all(ask: &Ask) -> Vec<Arc<Stub>> {
    ask.server.stubs.read().iter().cloned().collect()
}

fn never_matched(ask: &Ask) -> tapline_model::Result<Vec<Arc<Stub>>> {
    let matched: HashSet<_> = ask.server.journal.all()?.iter().filter_map(|entry| Some(entry.stub()?.id)).collect();
    Ok(all(ask).into_iter().filter(|stub| !matched.contains(&stub.id)).collect())
}

fn listed(stubs: &[Arc<Stub>]) -> Answer {
    listing("mappings", stubs.iter().map(|stub| stub.mapping()), json!({ "meta": { "total": stubs.len() } }))
}

fn replace(ask: &Ask, mapping: &Value) -> Result<Arc<Stub>, Refusal> {
    let (stub, mut stubs) = (ask.server.stub(mapping)?, ask.server.stubs.write());
    stubs.get(stub.id).ok_or_else(Refusal::not_found)?;
    ask.server.keep(&mut stubs, stub.clone())?;
    Ok(stub)
}

fn discard(ask: &Ask, gone: &[Arc<Stub>]) -> Answer {
    let mut stubs = ask.server.stubs.write();
    gone.iter().try_for_each(|stub| ask.server.discard(&mut stubs, stub))?;
    ok(json!({}))
}
