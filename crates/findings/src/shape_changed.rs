//! `shape-changed`: the same call was answered with JSON of another shape than before.
//!
//! A field that merely comes or goes may be optional, so only two things count: a value of another type, and a field
//! under another name.

use serde_json::{Map, Value};
use tapline_model::text::inline;
use tapline_model::{Event, Exchange, Source, has_mask};

use crate::stretch::{endpoint, is_call};
use crate::{Finding, FindingKind, Stretch};

const LARGEST_BODY: u64 = 256 << 10;
const MOST_TOLD: usize = 3;
/// Where one of these differs, the object is another variant of a union.
const TAGS: [&str; 7] = ["type", "kind", "__typename", "object", "event", "status", "state"];

type Object = Map<String, Value>;

/// What two calls share if their answers should be alike: method, URL and status. `None` for one that is not judged.
pub fn question(exchange: &Exchange) -> Option<(String, String, u16)> {
    let response = exchange.response.as_ref()?;
    let is_real = exchange.rule.is_none() && exchange.source == Source::Tab;
    (is_real && is_call(exchange) && response.body.size <= LARGEST_BODY).then(|| {
        // A page number or a timestamp leaves the shape alone, where `expand=owner` does not.
        let query = exchange.url[endpoint(exchange).len()..].split_inclusive(['?', '&']).map(|pair| {
            let is_number = |value: &str| value.trim_end_matches('&').parse::<u64>().is_ok();
            let is_paging = |name: &str| ["page", "offset", "limit", "_", "t", "ts"].contains(&name);
            pair.split_once('=')
                .filter(|(name, value)| is_paging(name) && is_number(value))
                .map_or(pair, |(name, _)| name)
        });
        (exchange.method.clone(), endpoint(exchange).to_owned() + &query.collect::<String>(), response.status)
    })
}

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let (mut findings, mut told) = (Vec::new(), Vec::new());
    for exchange in stretch.requests() {
        if let Some(call) = question(exchange).filter(|call| !told.contains(call))
            && let Some(finding) = judge(stretch, exchange)
        {
            findings.push(finding);
            told.push(call);
        }
    }
    findings
}

fn judge(stretch: &Stretch, exchange: &Exchange) -> Option<Finding> {
    let call = question(exchange);
    let is_alike = |earlier: &&Exchange| question(earlier) == call && earlier.request_body == exchange.request_body;
    let earlier = stretch.precedents.iter().filter_map(Event::exchange).filter(is_alike);
    let earlier: Vec<_> = earlier.filter_map(|earlier| Some((earlier.id, earlier.response_body()?.json()?))).collect();
    let (last, now) = (earlier.last()?.0, exchange.response_body()?.json()?);
    let mut changes = Vec::new();
    compare("", &earlier.iter().map(|(_, body)| body).collect::<Vec<_>>(), &[&now], &mut changes);
    let more = changes.len().saturating_sub(MOST_TOLD);
    changes.truncate(MOST_TOLD);
    changes.extend((more > 0).then(|| format!("and {more} more")));
    let text = format!("{} differs in shape from {last}: {}", exchange.id, changes.join("; "));
    (!changes.is_empty()).then(|| Finding::about(FindingKind::ShapeChanged, [exchange.id, last], text))
}

/// `None` for the values that APIs use to say "nothing", which tell no type.
fn kind(value: &Value) -> Option<&'static str> {
    match value {
        Value::Bool(true) => Some("a boolean"),
        Value::Number(_) => Some("a number"),
        Value::String(text) if !text.is_empty() && !has_mask(text) => Some("a string"),
        Value::Array(items) if !items.is_empty() => Some("a list"),
        Value::Object(fields) if !fields.is_empty() => Some("an object"),
        _ => None,
    }
}

fn one_kind<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<&'static str> {
    let mut kinds = values.into_iter().filter_map(kind);
    kinds.next().filter(|first| kinds.all(|kind| kind == *first))
}

/// Each side has all the values that were seen at `place`.
fn compare(place: &str, before: &[&Value], now: &[&Value], changes: &mut Vec<String>) {
    let Some((was, is)) = one_kind(before.iter().copied()).zip(one_kind(now.iter().copied())) else { return };
    if was != is {
        let place = if place.is_empty() { "the body".into() } else { inline(place, 80) };
        return changes.push(format!("{place} was {was} and is {is}"));
    }
    let [old, new] =
        [before, now].map(|values| values.iter().filter_map(|value| value.as_array()).flatten().collect::<Vec<_>>());
    if !new.is_empty() {
        return compare(&format!("{place}/*"), &old, &new, changes);
    }
    let [old, new] =
        [before, now].map(|values| values.iter().filter_map(|value| value.as_object()).collect::<Vec<_>>());
    let Some((last, first)) = old.last().zip(new.first()) else { return };
    let is_variant = |tag: &&str| {
        let (known, tags) = (under(&old, tag), under(&new, tag));
        tags.iter().any(|tag| tag.is_string() && !known.contains(tag))
    };
    if TAGS.iter().any(is_variant) || !last.keys().chain(first.keys()).all(|key| is_field_name(key)) {
        return;
    }
    for key in last.keys() {
        let inner = format!("{place}/{key}");
        match new_name(key, &old, &new) {
            Some(name) => changes.push(format!("{} is now named {name}", inline(&inner, 80))),
            None => compare(&inner, &under(&old, key), &under(&new, key), changes),
        }
    }
}

fn under<'a>(objects: &[&'a Object], key: &str) -> Vec<&'a Value> {
    objects.iter().filter_map(|object| object.get(key)).collect()
}

/// As opposed to an id, a date or an address, which key a map.
fn is_field_name(key: &str) -> bool {
    let letters = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word = letters.chars().all(|c| c.is_ascii_alphabetic() || "_-$@".contains(c));
    is_word
        && (1..=60).contains(&letters.len())
        && (key == letters || (letters.len() > 3 && key.len() == letters.len() + 1))
}

/// The field that took the place of one that was always there: the same name in another style, or the same data.
fn new_name<'a>(key: &str, old: &[&Object], new: &[&'a Object]) -> Option<&'a String> {
    let was = under(old, key);
    if was.len() < old.len() || !under(new, key).is_empty() {
        return None;
    }
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    new[0].keys().filter(|name| under(old, name).is_empty()).find(|name| {
        let is = under(new, name);
        let is_data = is.iter().all(|value| matches!(kind(value), Some("a string" | "a number")));
        // An object whose values are all of one type may be a map, and one sighting may be chance.
        let has_same_data = is_data && is.len() > 1 && was.ends_with(&is) && one_kind(new[0].values()).is_none();
        is.len() == new.len() && (plain(name) == plain(key) || has_same_data)
    })
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn change(before: &str, now: &str) -> Scene {
        Scene::click().after(get(1, "/api/x?page=1", before)).request(get(2, "/api/x?page=2", now))
    }

    #[test]
    fn a_value_of_another_type() {
        change(r#"{"rows":[{"total":5},{"total":null}]}"#, r#"{"rows":[{"total":"5.00"}]}"#)
            .says("shape-changed r2 differs in shape from r1: /rows/*/total was a number and is a string");
        change("[1]", r#"{"items":[1]}"#)
            .says("shape-changed r2 differs in shape from r1: the body was a list and is an object");
    }

    #[test]
    fn a_field_under_another_name() {
        change(r#"{"total_cents":5}"#, r#"{"totalCents":6}"#)
            .says("shape-changed r2 differs in shape from r1: /total_cents is now named totalCents");
        change(r#"[{"id":1,"name":"a"},{"id":2,"name":"b"}]"#, r#"[{"id":1,"title":"a"},{"id":2,"title":"b"}]"#)
            .says("shape-changed r2 differs in shape from r1: /*/name is now named title");
    }

    #[test]
    fn silent_for_what_healthy_apis_do() {
        for (before, now) in [
            (r#"{"id":1,"note":"a"}"#, r#"{"id":1}"#),
            (r#"{"id":1,"owner":"ann"}"#, r#"{"id":1,"reviewer":"ann"}"#),
            (r#"{"owner":{"id":1}}"#, r#"{"owner":null}"#),
            (r#"{"owner":false}"#, r#"{"owner":{"id":1}}"#),
            (r#"{"tags":[]}"#, r#"{"tags":{"a":1}}"#),
            (r#"{"rows":[{"id":1}]}"#, r#"{"rows":[]}"#),
            (r#"{"u1":{"v":1},"17":1}"#, r#"{"u1":{"v":"a"},"18":1}"#),
            (r#"[{"ann":1},{"ann":2}]"#, r#"[{"bob":1},{"bob":2}]"#),
            (r#"{"type":"count","value":1}"#, r#"{"type":"label","value":"a"}"#),
            (r#"[1,"a"]"#, r#"["a"]"#),
        ] {
            change(before, now).is_silent();
        }
    }

    #[test]
    fn silent_for_another_call_or_a_mock() {
        let (before, now) = (get(1, "/x", r#"{"a":1}"#), get(2, "/x", r#"{"a":"1"}"#));
        let mocked = |exchange: &Exchange| Exchange { rule: Some(RuleId(1)), ..exchange.clone() };
        let at = |url: &str| Exchange { url: url.into(), ..now.clone() };
        for (before, now) in [
            (mocked(&before), now.clone()),
            (before.clone(), mocked(&now)),
            (before.clone(), now.clone().status_is(202)),
            (before.clone(), at("http://other.test/x")),
            (before.clone(), at("http://app.test/x?expand=1")),
            (before.clone().posting("query A"), now.clone().posting("query B")),
        ] {
            Scene::click().after(before).request(now).is_silent();
        }
    }
}
