//! The events to export: a filter's matches, and what they are under.

use std::collections::{BTreeMap, HashSet};

use tapline_formats::otlp::Spans;
use tapline_model::{Body, Code, Entry, Error, Event, Filter, Headers, Kind, Redactor, Result, Seq, Trace};

use crate::{Namespace, Query};

const MOST_EVENTS: usize = 100_000;

/// In order, and unmasked.
pub async fn events_to_export(namespace: &Namespace, filter: &Filter) -> Result<Vec<Event>> {
    let query = Query { keep: Some(Box::new(Spans::takes)), limit: Some(MOST_EVENTS + 1), ..Query::default() };
    let matches = namespace.timeline.read_unmasked(namespace.timeline.narrow(query, filter).await?).await?.events;
    if matches.len() > MOST_EVENTS {
        return Err(
            Error::new(Code::TooLarge, format!("more than {MOST_EVENTS} events match")).hint("narrow the filter")
        );
    }
    let mut events: BTreeMap<Seq, Event> = matches.into_iter().map(|event| (event.seq, event)).collect();
    if filter.is_empty() || events.is_empty() {
        return Ok(events.into_values().collect());
    }

    // A backend's span may name a tab's request as its parent, and that request its action. The browser may tell of the
    // request only after the proxy has seen what it caused.
    let callers: HashSet<_> = events.values().filter_map(Event::parent).collect();
    if !callers.is_empty() {
        let keep = move |event: &Event| event.exchange().is_some_and(|exchange| callers.contains(&exchange.id));
        let query = Query { kind: Some(Kind::Request), keep: Some(Box::new(keep)), ..Query::default() };
        events
            .extend(namespace.timeline.read_unmasked(query).await?.events.into_iter().map(|event| (event.seq, event)));
    }
    let until = events.last_key_value().map(|(seq, _)| *seq);
    let tabs: BTreeMap<_, _> = events.values().map(|event| (event.seq, event.tab)).collect();
    let keep = move |event: &Event| {
        let end = event.action().and_then(|record| record.until).filter(|end| *end >= event.seq);
        end.is_some_and(|end| tabs.range(event.seq..=end).any(|(_, tab)| *tab == event.tab))
    };
    let query = Query { kind: Some(Kind::Action), until, keep: Some(Box::new(keep)), ..Query::default() };
    events.extend(namespace.timeline.read_unmasked(query).await?.events.into_iter().map(|event| (event.seq, event)));
    Ok(events.into_values().collect())
}

/// Of its headers only the trace is kept, as it was: a masked one would join nothing.
pub fn mask_for_export(event: &mut Event, redactor: &Redactor) {
    let mut trace = None;
    if let Entry::Request(exchange) = &mut event.entry {
        trace = Trace::of(&exchange.request_headers);
        exchange.request_body = Body::default();
        exchange.initiator = None;
        if let Some(response) = &mut exchange.response {
            response.body = Body::default();
        }
    }
    redactor.event(event);
    if let Entry::Request(exchange) = &mut event.entry {
        exchange.request_headers = Headers::from_iter(trace.map(|trace| ("traceparent", trace.to_string())));
    }
}
