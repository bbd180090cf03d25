//! `out-of-order`: the reply to a superseded request arrived last, and the page changed after it.

use std::collections::BTreeMap;

use tapline_model::{Action, Exchange, How, Millis, PageChange};

use crate::stretch::{CLOCK_SLACK, endpoint, is_2xx, is_call};
use crate::{Finding, FindingKind, Stretch};

/// Time enough to render a reply.
const RENDER: Millis = 150;
/// Requests closer together than this were sent as one batch.
const BATCH: Millis = 20;
/// How many of an endpoint's late replies are looked at.
const MOST_LATE: usize = 10;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let mut endpoints: BTreeMap<_, Vec<&Exchange>> = BTreeMap::new();
    let is_answered = |exchange: &&Exchange| is_call(exchange) && is_2xx(exchange) && exchange.failure.is_none();
    for exchange in stretch.all_requests().filter(is_answered).filter(|call| call.ended >= Some(stretch.began())) {
        endpoints.entry((&exchange.method, route(stretch, exchange))).or_default().push(exchange);
    }
    endpoints.into_values().filter_map(|calls| judge(stretch, calls)).collect()
}

/// The endpoint, less a last segment that is the question itself: an id, or a part of what was typed.
fn route<'a>(stretch: &Stretch, call: &'a Exchange) -> &'a str {
    let Some((parent, last)) = endpoint(call).rsplit_once('/') else { return endpoint(call) };
    let is_typed = stretch.action().is_some_and(|record| match &record.action {
        Action::Fill { fields } => fields.iter().any(|field| field.value.starts_with(&last.replace("%20", " "))),
        _ => false,
    });
    if is_typed || last.parse::<u64>().is_ok() { parent } else { endpoint(call) }
}

fn judge(stretch: &Stretch, mut calls: Vec<&Exchange>) -> Option<Finding> {
    let newest = *calls.iter().max_by_key(|call| call.id)?;
    calls.retain(|call| call.ended > newest.ended);
    calls.sort_by_key(|call| std::cmp::Reverse((call.ended, call.id)));
    let last = *calls.first()?;
    let stale = calls.into_iter().take(MOST_LATE).find(|stale| {
        supersedes(stretch, newest, stale) && differ(stale, newest) && was_shown(stretch, stale, newest)
    })?;
    let mut text = format!(
        "{} {} was answered {} ms after the newer {} {}, and the page changed after the stale reply",
        stale.id,
        stretch.url(stale),
        stale.ended? - newest.ended?,
        newest.id,
        stretch.url(newest),
    );
    if last.id != stale.id {
        text += &format!("; {} {} came later still", last.id, stretch.url(last));
    }
    Some(Finding::about(FindingKind::OutOfOrder, [stale.id, newest.id], text))
}

/// The newer request replaces the older, as opposed to loading something else beside it.
fn supersedes(stretch: &Stretch, newer: &Exchange, older: &Exchange) -> bool {
    let asked = |call: &Exchange| [call.url.as_bytes(), &call.request_body.bytes].concat();
    let is_typing =
        stretch.action().is_some_and(|record| matches!(record.action, Action::Fill { .. } | Action::Press(_)));
    if is_typing && is_one_edit(&asked(older), &asked(newer)) {
        return true;
    }
    // Otherwise it takes a sign that what the newer reply showed is gone again.
    let vanished = |change: &PageChange| change.how == How::Transient && !change.loading && tells(change, newer, older);
    newer.started - older.started >= BATCH && stretch.events.iter().filter_map(|event| event.change()).any(vanished)
}

/// One is the other with a run of characters put in, as when a query is typed or erased.
fn is_one_edit(a: &[u8], b: &[u8]) -> bool {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (shorter, longer) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let inserted = &longer[start..start + longer.len() - shorter.len()];
    start + end >= shorter.len() && !inserted.is_empty() && !inserted.iter().any(|byte| b"?&=".contains(byte))
}

fn differ(a: &Exchange, b: &Exchange) -> bool {
    a.response_body().zip(b.response_body()).is_some_and(|(a, b)| {
        let are_loaded = !a.bytes.is_empty() && !b.bytes.is_empty();
        a.missing.is_none() && b.missing.is_none() && (a.size != b.size || (are_loaded && a.bytes != b.bytes))
    })
}

fn was_shown(stretch: &Stretch, stale: &Exchange, newest: &Exchange) -> bool {
    let (Some(response), Some(ended)) = (&stale.response, stale.ended) else { return false };
    let window = response.at - CLOCK_SLACK..=ended + RENDER;
    // A change soon after another reply may be that reply's doing, unless its text says whose it is.
    let is_rival = |other: &Exchange| {
        let is_other = other.id == newest.id || route(stretch, other) != route(stretch, stale);
        is_other && is_call(other) && other.ended.is_some_and(|at| (ended - RENDER..=ended + RENDER).contains(&at))
    };
    let is_alone = !stretch.requests().any(is_rival);
    let mut changes =
        stretch.events.iter().filter(|event| window.contains(&event.at)).filter_map(|event| event.change());
    changes.any(|change| match change.how {
        _ if change.loading => false,
        How::Added | How::Changed => tells(change, stale, newest) || (is_alone && !tells(change, newest, stale)),
        How::Removed | How::Transient => is_alone && tells(change, newest, stale),
    })
}

/// The change's text is in one reply and not in the other.
fn tells(change: &PageChange, of: &Exchange, not_of: &Exchange) -> bool {
    let has = |call: &Exchange, text: &str| {
        call.response_body().and_then(|body| body.text()).is_some_and(|body| body.contains(text))
    };
    let mut texts = [&change.node].into_iter().chain(&change.node.inline).map(|node| node.element.name.as_str());
    texts.any(|text| text.len() >= 3 && has(of, text) && !has(not_of, text))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn typed(stale_at: Millis) -> Scene {
        Scene::of(json!({"do": "fill", "fields": []}))
            .request(get(1, "/s?q=p", r#"["pear","plum","apple"]"#).lasting(0, stale_at - 1))
            .request(get(2, "/s?q=pl", r#"["plum","apple"]"#).lasting(1, stale_at))
            .request(get(3, "/s?q=plum", r#"["plum"]"#).lasting(2, 50))
    }

    fn two_lists(gap: Millis) -> Scene {
        Scene::click()
            .request(get(1, "/items?type=a", r#"["apple"]"#).lasting(0, 900))
            .request(get(2, "/items?type=b", r#"["beet"]"#).lasting(gap, 90))
            .change(901, How::Added, "apple")
    }

    #[test]
    fn a_late_reply_overwrites_the_results() {
        typed(900).change(902, How::Added, "apple").says(
            "out-of-order r2 /s?q=pl was answered 850 ms after the newer r3 /s?q=plum, \
             and the page changed after the stale reply",
        );
        assert_eq!(two_lists(40).change(91, How::Transient, "beet").findings().len(), 1);
    }

    #[test]
    fn the_last_reply_is_named_even_if_it_changed_nothing_more() {
        let findings = typed(900).change(897, How::Added, "apple").findings();
        assert!(
            findings[0].starts_with("out-of-order r1 /s?q=p ") && findings[0].ends_with("r2 /s?q=pl came later still")
        );
    }

    #[test]
    fn silent_when_the_page_ignores_the_late_reply() {
        typed(900).change(52, How::Added, "plum").is_silent();
        typed(55).change(60, How::Added, "1 result").is_silent();
        typed(900).change(902, How::Removed, "Loading…").is_silent();
    }

    #[test]
    fn silent_for_different_things_loaded_side_by_side() {
        two_lists(0).change(91, How::Added, "beet").is_silent();
        two_lists(40).change(91, How::Added, "beet").is_silent();
    }

    #[test]
    fn a_query_in_the_path() {
        let typed = Scene::of(json!({"do": "fill", "fields": [{"value": "ab"}]}))
            .request(get(1, "/find/a", "Apple").lasting(0, 400))
            .request(get(2, "/find/ab", "Abacus").lasting(30, 40));
        typed.clone().change(45, How::Added, "Abacus").is_silent();
        assert!(typed.change(405, How::Added, "Apple").findings()[0].starts_with("out-of-order r1 /find/a "));
    }
}
