//! What to say at the start: which mappings need an extension, and which overlap so that the order of files decides.
//!
//! WireMock reads a folder in the order that the file system gives, so its winner can be another than ours. An overlap
//! is found by making up a request for each mapping, and so one between two different patterns may be missed.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::Value;
use tapline_model::Headers;
use tapline_rules::{Asked, Request};

use super::stubs::{Stub, Stubs};
use crate::mapping::{fields, items, lacking_extensions};

const MOST_LINES: usize = 20;
/// Each request is held against every pattern that is not indexed.
const MOST_TRIED: usize = 5000;
const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

pub(super) fn warnings(stubs: &Stubs, root: &Path) -> Vec<String> {
    let file =
        |stub: &Stub| stubs.filed.get(&stub.id).map(|filed| filed.path.strip_prefix(root).unwrap_or(&filed.path));
    let (view, mut lines, mut pairs) = (stubs.view(), Vec::new(), BTreeSet::new());
    let mut by_pattern = HashMap::<String, &Stub>::new();
    for (index, stub) in stubs.iter().enumerate() {
        let (Some(path), mapping) = (file(stub), stub.mapping()) else { continue };
        let about = stub.live.rule.when.reach();
        lines.extend(lacking_extensions(&mapping).iter().map(|why| format!("{} ({about}): {why}", path.display())));

        let mut winners = vec![*by_pattern.entry(mapping["request"].to_string()).or_insert(stub)];
        for (method, url, headers, body) in made_up(&mapping["request"]).filter(|_| index < MOST_TRIED) {
            let asked = Asked::new(Request { body: Some(body.as_bytes()), ..Request::new(method, &url, &headers) });
            let matching: Vec<_> = view.rules.matching(&asked, 0).filter_map(|live| view.stub(live.rule.id)).collect();
            let is_in_the_lead = matching.first().is_some_and(|first| first.priority == stub.priority);
            if is_in_the_lead && matching.iter().any(|other| other.id == stub.id) {
                winners.extend(matching.iter().map(|other| &***other));
            }
        }
        for other in winners.into_iter().filter(|other| are_rivals(stub, other)) {
            let (first, second) = if stubs.is_before(other, stub) { (other, &**stub) } else { (&**stub, other) };
            if let (Some(winner), Some(loser)) = (file(first), file(second))
                && winner != loser
                && pairs.insert((winner, loser))
            {
                let (winner, loser) = (winner.display(), loser.display());
                lines.push(format!(
                    "{winner} and {loser} both match {about}; the first wins only by its name: give a priority"
                ));
            }
        }
    }
    let more = lines.len().saturating_sub(MOST_LINES);
    lines.truncate(MOST_LINES);
    lines.extend((more > 0).then(|| format!("and {more} more like these")));
    lines
}

/// Whether only their order parts them, and a client could tell.
fn are_rivals(one: &Stub, other: &Stub) -> bool {
    let (own, others) = (&one.live.rule, &other.live.rule);
    let take_turns = own.scenario.as_ref().zip(others.scenario.as_ref()).is_some_and(|(own, others)| {
        own.name == others.name && own.state.is_some() && others.state.is_some() && own.state != others.state
    });
    one.priority == other.priority && own.enabled && others.enabled && !take_turns && own.then != others.then
}

/// Requests that the pattern may match: with each value that it spells out, and nothing else.
fn made_up(pattern: &Value) -> impl Iterator<Item = (&str, String, Headers, String)> {
    let spelled = |operator: &Value| {
        let value = ["equalTo", "equalToJson", "equalToXml", "contains"].iter().find_map(|name| operator.get(name))?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let named = |name: &str| -> Vec<(String, String)> {
        fields(&pattern[name]).filter_map(|(name, operator)| Some((name.clone(), spelled(operator)?))).collect()
    };
    let places = ["url", "urlPath", "urlPathTemplate", "urlPathPattern", "urlPattern"];
    let place = places.iter().find_map(|name| pattern[name].as_str()).unwrap_or("/");
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(named("queryParameters")).finish();
    let mark = if query.is_empty() || place.contains('?') { "" } else { "?" };
    let url = format!("http://localhost{}{mark}{query}", place.replace(".*", "1").replace(".+", "1"));
    let headers: Headers = named("headers").into_iter().collect();
    let body = items(&pattern["bodyPatterns"]).iter().find_map(spelled).unwrap_or_default();
    let methods = match pattern["method"].as_str() {
        None | Some("ANY") => METHODS.to_vec(),
        Some(method) => vec![method],
    };
    methods.into_iter().map(move |method| (method, url.clone(), headers.clone(), body.clone()))
}
