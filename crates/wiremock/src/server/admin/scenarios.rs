//! `/__admin/scenarios`.

use std::sync::Arc;

use serde_json::json;
use tapline_rules::Scenario;

use super::{Answer, Ask, Refusal, listing, ok};
use crate::mapping::shape::Shape::{Record, Text};
use crate::server::stubs::{Stub, Stubs};

pub(super) fn list(ask: &Ask) -> Answer {
    let stubs = ask.server.stubs.read();
    let names = in_java_order(stubs.oldest_first().into_iter().filter_map(|stub| Some(&*scenario(stub)?.name)));
    let describe = |name: &str| {
        let members = members(&stubs, name);
        let mappings: Vec<_> = members.iter().map(|stub| stub.mapping()).collect();
        let (state, possible) = (stubs.states.state(name), states(&members));
        json!({ "id": name, "name": name, "state": state, "possibleStates": possible, "mappings": mappings })
    };
    listing("scenarios", names.into_iter().map(describe), json!({}))
}

pub(super) fn reset(ask: &Ask) -> Answer {
    ask.server.stubs.read().states.restart();
    ok(json!({}))
}

pub(super) fn set_state(ask: &Ask) -> Answer {
    let (stubs, name) = (ask.server.stubs.read(), &ask.name);
    let members = members(&stubs, name);
    if members.is_empty() {
        return Err(Refusal::new(404, 404, format!("Scenario {name} does not exist")));
    }
    let body = (!ask.body.is_empty()).then(|| ask.read(&Record(&[("state", Text)]))).transpose()?;
    let state = body.as_ref().map(|body| body["state"].as_str().unwrap_or("null"));
    if let Some(state) = state.filter(|state| !states(&members).contains(state)) {
        return Err(Refusal::new(422, 11, format!("Scenario {name} does not support state {state}")));
    }
    stubs.states.set_state(name, state.unwrap_or(Scenario::START));
    ok(json!({}))
}

fn scenario(stub: &Stub) -> Option<&Scenario> {
    stub.live.rule.scenario.as_deref()
}

fn members<'a>(stubs: &'a Stubs, name: &str) -> Vec<&'a Arc<Stub>> {
    stubs
        .oldest_first()
        .into_iter()
        .filter(|stub| scenario(stub).is_some_and(|scenario| scenario.name == name))
        .collect()
}

fn states<'a>(members: &[&'a Arc<Stub>]) -> Vec<&'a str> {
    let all = || members.iter().filter_map(|stub| scenario(stub));
    in_java_order(all().filter_map(|each| each.state.as_deref()).chain(all().filter_map(|each| each.next.as_deref())))
}

/// Without repeats, as a Java hash table lists them. The order means nothing, but people's tests have come to expect it.
fn in_java_order<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    let mut names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
    let buckets = (names.len() * 4).div_ceil(3).next_power_of_two().max(16);
    names.sort_by_key(|name| {
        let hash = name.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        (hash ^ (hash >> 16)) as usize % buckets
    });
    names
}
