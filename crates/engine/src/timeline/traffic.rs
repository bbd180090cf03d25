//! Requests from the timeline, whole and unmasked, with their messages.

use std::collections::HashSet;

use serde_json::json;
use tapline_formats::Captured;
use tapline_model::{Code, Error, Event, EventId, Filter, Kind, RequestId, Result, Seq};
use tapline_store::Query;

use crate::Timeline;

const MOST_REQUESTS: usize = 100_000;

/// Where a reading of traffic a page at a time has come to.
pub struct TrafficPages {
    filter: Filter,
    after: Seq,
    /// What is captured meanwhile is not taken.
    until: Seq,
    taken: usize,
}

impl Timeline {
    pub async fn traffic(&self, filter: &Filter) -> Result<Vec<Captured>> {
        self.next_traffic(&mut self.traffic_pages(filter), MOST_REQUESTS + 1).await
    }

    pub fn traffic_pages(&self, filter: &Filter) -> TrafficPages {
        TrafficPages { filter: filter.clone(), after: 0, until: self.head(), taken: 0 }
    }

    /// Empty after the last page. It is an error for the first to be.
    pub async fn next_traffic(&self, pages: &mut TrafficPages, limit: usize) -> Result<Vec<Captured>> {
        let query = Query { kind: Some(Kind::Request), bodies: true, limit: Some(limit), ..Query::default() };
        let query = self.narrow(query, &pages.filter).await?;
        let query = Query { after: query.after.max(pages.after), until: query.until.or(Some(pages.until)), ..query };
        let requests = self.read_unmasked(query).await?.events;
        pages.taken += requests.len();
        pages.after = requests.last().map_or(pages.after, |last| last.seq);
        if pages.taken > MOST_REQUESTS {
            return Err(Error::new(Code::TooLarge, format!("more than {MOST_REQUESTS} requests match"))
                .hint("narrow the filter"));
        }
        if pages.taken == 0 {
            let why = if pages.filter.is_empty() {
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
