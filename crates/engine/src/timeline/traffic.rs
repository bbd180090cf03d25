//! Requests from the timeline, whole and unmasked, with their messages.

use std::collections::HashSet;

use serde_json::json;
use tapline_formats::Captured;
use tapline_model::{Code, Error, Event, EventId, Filter, Kind, RequestId, Result};
use tapline_store::Query;

use crate::Timeline;

const MOST_REQUESTS: usize = 100_000;

impl Timeline {
    pub async fn traffic(&self, filter: &Filter) -> Result<Vec<Captured>> {
        let query =
            Query { kind: Some(Kind::Request), bodies: true, limit: Some(MOST_REQUESTS + 1), ..Query::default() };
        let requests = self.read_unmasked(self.narrow(query, filter).await?).await?.events;
        if requests.len() > MOST_REQUESTS {
            return Err(Error::new(Code::TooLarge, format!("more than {MOST_REQUESTS} requests match"))
                .hint("narrow the filter"));
        }
        if requests.is_empty() {
            let why = if filter.is_empty() {
                "no request has been captured"
            } else {
                "no captured request matches the filter"
            };
            return Err(Error::new(Code::NotFound, why).next("see what there is", "requests", json!({})));
        }
        self.with_messages(requests).await
    }

    pub async fn traffic_of(&self, id: RequestId) -> Result<Vec<Captured>> {
        // It says why, if there is none.
        self.find(EventId::Request(id), false).await?;
        let found = self.read_unmasked(Query { bodies: true, ..Query::id(EventId::Request(id)) }).await?;
        self.with_messages(found.events).await
    }

    pub async fn with_messages(&self, mut events: Vec<Event>) -> Result<Vec<Captured>> {
        let exchanges = events.iter().filter_map(Event::exchange);
        let streams: HashSet<_> =
            exchanges.filter(|exchange| exchange.stream.is_some()).map(|exchange| exchange.id).collect();
        if !streams.is_empty() {
            let keep = move |event: &Event| event.message().is_some_and(|message| streams.contains(&message.request));
            let query = Query {
                after: events[0].seq,
                kind: Some(Kind::Message),
                keep: Some(Box::new(keep)),
                ..Query::default()
            };
            events.extend(self.read_unmasked(query).await?.events);
        }
        Ok(Captured::gather(events))
    }
}
