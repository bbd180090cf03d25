//! Reading the timeline. Events leave here masked, before anything cuts or quotes them: half a secret could no longer
//! be recognised.

mod observed;
mod parties;
mod precedents;
mod traffic;
mod unseen;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tapline_model::{
    Category, Code, Entry, Error, Event, EventId, Filter, Gap, Kind, Masking, Redactor, RequestId, Result, Seq, TabId,
};
use tapline_store::{Cleared, Cut, CutReason, Found, Query};

pub use self::observed::Observed;
use self::parties::Parties;
pub use self::traffic::TrafficPages;
pub use self::unseen::Span;
use crate::{Browsing, Countries, Recorder, Settings};

const READ_AT_ONCE: usize = 1000;

/// A namespace's timeline, masked by one client's settings.
#[derive(Clone)]
pub struct Timeline {
    pub(crate) recorder: Arc<Recorder>,
    tabs: Arc<Browsing>,
    redactor: Arc<Redactor>,
    parties: Arc<Parties>,
    /// The database that was read last.
    countries: Arc<Mutex<Option<Arc<Countries>>>>,
}

impl Timeline {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>, settings: &Settings) -> Self {
        let redactor = Arc::new(recorder.redactor.with(Masking::default()));
        let parties = Arc::new(Parties::of(settings));
        Self { recorder, tabs, redactor, parties, countries: Arc::default() }
    }

    pub(crate) fn masked_by(&self, masking: Masking) -> Self {
        Self { redactor: Arc::new(self.redactor.with(masking)), ..self.clone() }
    }

    /// With the client's masks, first party and countries.
    pub(crate) fn seen_under(&self, settings: &Settings) -> Self {
        Self { parties: Arc::new(Parties::of(settings)), ..self.masked_by(settings.masking()) }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub(crate) fn capture_off(&self) -> BTreeSet<Category> {
        self.recorder.capture_off()
    }

    pub fn head(&self) -> Seq {
        self.recorder.timeline.head()
    }

    /// Returns once the backends have reported what they did for the requests so far.
    pub async fn hear_from_backends(&self) {
        self.recorder.hear_from_backends(0).await;
    }

    pub async fn read(&self, query: Query) -> Result<Found> {
        let mut found = self.read_unmasked(query).await?;
        found.events.iter_mut().for_each(|event| self.redactor().event(event));
        Ok(found)
    }

    /// For what is matched or copied whole, and masked when it leaves.
    pub async fn read_unmasked(&self, query: Query) -> Result<Found> {
        if query.bodies {
            self.tabs.all().iter().for_each(|tabs| tabs.publish_open_bodies());
        }
        if let (true, Some(Kind::Request), Some(number)) = (query.bodies, query.kind, query.number) {
            self.recorder.streams.publish(RequestId(number));
        }
        self.recorder.timeline.read(query).await
    }

    /// `query`, narrowed to what `filter` matches. `since:` and `until:` take in the event they name, and for an
    /// action its effects.
    pub async fn narrow(&self, mut query: Query, filter: &Filter) -> Result<Query> {
        if let Some(id) = filter.since() {
            query.after = self.find(id, false).await?.seq - 1;
        }
        if let Some(id) = filter.until() {
            let event = self.find(id, false).await?;
            query.until = if let Entry::Action(action) = event.entry { action.until } else { Some(event.seq) };
        }
        if !filter.is_empty() {
            let (filter, also) = (filter.clone(), query.keep.take());
            query.bodies |= filter.needs_bodies();
            query.sieve = filter.sieve();
            let countries =
                if filter.needs_country() { Some(self.countries().await?.ok_or_else(no_mmdb)?) } else { None };
            let earliest = filter.last().map(|ms| crate::now() - ms);
            query.keep = Some(Box::new(move |event| {
                if Some(event.at) < earliest {
                    return false;
                }
                let country = countries.as_ref().and_then(|countries| countries.of(event.exchange()?));
                filter.matches_in(event, country.as_deref()) && also.as_ref().is_none_or(|keep| keep(event))
            }));
        }
        Ok(query)
    }

    /// The event with this id, or why there is none.
    pub async fn find(&self, id: EventId, bodies: bool) -> Result<Event> {
        if let Some(event) = self.read(Query { bodies, ..Query::id(id) }).await?.events.pop() {
            return Ok(event);
        }
        let counters = self.recorder.timeline.counters();
        let (number, last, listing) = match id {
            EventId::Action(id) => (id.0, &counters.actions, "timeline"),
            EventId::Request(id) => (id.0, &counters.requests, "requests"),
            EventId::Console(id) => (id.0, &counters.console, "logs"),
            EventId::Statement(id) => (id.0, &counters.statements, "queries"),
        };
        let why = match self.cut().await?.map(|cut| cut.reason) {
            _ if number > last.load(std::sync::atomic::Ordering::Relaxed) => "has not happened",
            Some(CutReason::Cleared) => "was cleared",
            Some(CutReason::Age | CutReason::Quota) => "has expired",
            None => "was not captured, or was cleared",
        };
        Err(Error::new(Code::NotFound, format!("{id} {why}")).next("see what there is", listing, json!({})))
    }

    /// The events at these places, with bodies.
    pub async fn events_at(&self, places: &[Seq]) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for &seq in places {
            events.extend(
                self.read(Query { after: seq - 1, until: Some(seq), bodies: true, ..Query::default() }).await?.events,
            );
        }
        Ok(events)
    }

    pub fn has_had(&self, tab: TabId) -> bool {
        tab.0 <= self.recorder.timeline.counters().tabs.load(std::sync::atomic::Ordering::Relaxed)
    }

    pub async fn cut(&self) -> Result<Option<Cut>> {
        self.recorder.timeline.cut().await
    }

    pub async fn bytes(&self) -> Result<u64> {
        self.recorder.timeline.bytes().await
    }

    /// A request takes its messages with it.
    pub async fn clear(&self, filter: &Filter) -> Result<Cleared> {
        let (timeline, head) = (&self.recorder.timeline, self.head());
        if filter.is_empty() {
            return timeline.clear().await;
        }
        let (mut after, mut places) = (0, BTreeSet::new());
        loop {
            let query = self.narrow(Query { limit: Some(READ_AT_ONCE), ..Query::default() }, filter).await?;
            let query = Query { after: query.after.max(after), until: query.until.or(Some(head)), ..query };
            let events = timeline.read(query).await?.events;
            let Some(last) = events.last() else { break };
            after = last.seq;
            places.extend(events.iter().map(|event| event.seq));
            for exchange in events.iter().filter_map(Event::exchange).filter(|exchange| exchange.stream.is_some()) {
                let messages = Query { kind: Some(Kind::Message), number: Some(exchange.id.0), ..Query::default() };
                places.extend(timeline.read(messages).await?.events.iter().map(|event| event.seq));
            }
        }
        places.iter().for_each(|seq| timeline.forget(*seq));
        if !places.is_empty() {
            let gap = Gap { reason: format!("cleared by the filter {filter}"), dropped: Some(places.len() as u64) };
            timeline.record(None, crate::now(), Entry::Gap(gap));
        }
        Ok(Cleared { events: places.len(), still_stored: timeline.erase_forgotten().await.err() })
    }
}

fn no_mmdb() -> Error {
    Error::invalid("country: needs a database of countries").hint("the user can name one with --mmdb FILE")
}
