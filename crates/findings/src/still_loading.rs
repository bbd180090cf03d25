//! `still-loading`: the page says that it is loading, and nothing is on its way.

use tapline_model::text::inline;
use tapline_model::{Entry, EventId, Exchange, How, PageChange};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    judge(stretch).into_iter().collect()
}

fn judge(stretch: &Stretch) -> Option<Finding> {
    // An idle socket from long ago is no reason to wait, but one that the action used may yet answer.
    let is_used =
        |stream: &Exchange| stretch.events.iter().any(|e| e.message().is_some_and(|m| m.request == stream.id));
    let is_awaited = |exchange: &Exchange| exchange.is_open() && (exchange.stream.is_none() || is_used(exchange));
    let is_waiting = stretch.requests().any(Exchange::is_open) || stretch.all_requests().any(is_awaited);
    let waits_for_person = stretch.events.iter().any(|event| match &event.entry {
        Entry::Dialog(dialog) => dialog.accepted.is_none(),
        entry => matches!(entry, Entry::Tab(_) | Entry::Gap(_)),
    });
    if !stretch.settled || is_waiting || waits_for_person {
        return None;
    }
    let mut showing: Vec<&PageChange> = Vec::new();
    for change in stretch.events.iter().filter_map(|event| event.change()) {
        let element = &change.node.element;
        let is_same = |old: &PageChange| match element.reference {
            Some(_) => old.node.element.reference == element.reference,
            None => old.node.element == *element,
        };
        showing.retain(|old| !is_same(old));
        showing.extend((change.loading && matches!(change.how, How::Added | How::Changed)).then_some(change));
    }
    let indicator = inline(&showing.first()?.node.to_string(), 100);
    let failed = stretch.requests().filter(|exchange| exchange.resource.is_api() && exchange.is_failed()).last();
    let after = failed.map(|failed| format!(" after {} failed", failed.id)).unwrap_or_default();
    Some(Finding {
        kind: FindingKind::StillLoading,
        ids: failed.map(|failed| EventId::Request(failed.id)).into_iter().chain(stretch.events[0].entry.id()).collect(),
        text: format!("{indicator} is still showing{after}, and no request is pending"),
    })
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn spinning() -> Scene {
        Scene::click().change(1, How::Added, "Loading…")
    }

    #[test]
    fn an_indicator_outlives_its_request() {
        (spinning().request(get(2, "/x", "").status_is(500)).after(stream(StreamFormat::WebSocket)))
            .says(r#"still-loading text "Loading…" is still showing after r2 failed, and no request is pending"#);
    }

    #[test]
    fn silent_while_something_may_still_come() {
        spinning().request(stream(StreamFormat::Sse)).is_silent();
        spinning().after(stream(StreamFormat::WebSocket)).messages(&["{}"]).is_silent();
        spinning().after(Exchange { ended: None, ..get(1, "/x", "") }).is_silent();
        let mut unsettled = spinning();
        unsettled.settled = false;
        unsettled.is_silent();
    }

    #[test]
    fn silent_once_it_has_gone() {
        spinning().change(9, How::Removed, "Loading…").is_silent();
        Scene::click().change(1, How::Transient, "Loading…").is_silent();
    }
}
