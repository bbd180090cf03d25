//! Reading the timeline. Events leave here masked, before anything cuts or quotes them: half a secret could no longer
//! be recognised.

use std::collections::BTreeSet;
use std::collections::HashSet;

use serde_json::json;
use tapline_findings::{Finding, Stretch};
use tapline_model::{
    Code, Entry, Error, Event, EventId, Filter, Gap, Kind, RequestId, Resource, Result, Seq, TabId, split_origin,
};
use tapline_model::{Exchange, Source};
use tapline_store::{Cut, CutReason, Found, Query};

use crate::Namespace;

/// The most events of one stretch that a reply is made from.
const STRETCH_LIMIT: usize = 10_000;
const READ_AT_ONCE: usize = 1000;
/// How many earlier requests a finding may look back on.
const LOOK_BACK: usize = 50;

/// A stretch of one tab's timeline.
#[derive(Default)]
pub struct Observed {
    /// The tab's origin, which URLs on it can do without.
    pub origin: String,
    pub events: Vec<Event>,
    /// Events past the limit.
    pub more: usize,
    /// Requests that listeners had meanwhile, with no sign of a connection to the tab's.
    pub elsewhere: usize,
    /// Requests from before the stretch: the latest ones, and streams that have messages in it.
    pub earlier: Vec<Event>,
    /// Earlier answers to the calls of the stretch.
    pub precedents: Vec<Event>,
    pub findings: Vec<Finding>,
}

impl Namespace {
    pub fn head(&self) -> Seq {
        self.recorder.timeline.head()
    }

    pub async fn read(&self, query: Query) -> Result<Found> {
        let mut found = self.read_unmasked(query).await?;
        found.events.iter_mut().for_each(|event| self.redactor().event(event));
        Ok(found)
    }

    /// For what is matched or copied whole, and masked when it leaves.
    pub async fn read_unmasked(&self, query: Query) -> Result<Found> {
        if query.bodies {
            self.all_tabs().iter().for_each(|tabs| tabs.publish_open_bodies());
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

    pub async fn timeline_bytes(&self) -> Result<u64> {
        self.recorder.timeline.bytes().await
    }

    /// A request takes its messages with it.
    pub async fn clear(&self, filter: &Filter) -> Result<usize> {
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
        Ok(places.len())
    }

    /// What happened in the tab, to its popups and in workers from `after` to `until`.
    pub(crate) async fn observe(&self, tab: TabId, url: &str, after: Seq, until: Seq) -> Result<Observed> {
        let keep = move |event: &Event| match &event.entry {
            Entry::Tab(tapline_model::TabEvent::Opened { opener, .. }) => *opener == Some(tab),
            _ => event.tab.is_none_or(|own| own == tab),
        };
        let query = Query { after, until: Some(until), bodies: true, limit: Some(STRETCH_LIMIT), ..Query::default() };
        let Found { mut events, more, .. } =
            self.read_unmasked(Query { keep: Some(Box::new(keep)), count: true, ..query }).await?;
        let elsewhere = keep_joined(&mut events);
        for event in &mut events {
            // Nothing looks into a page or an asset that loaded, and masking a bundle takes time.
            if let Entry::Request(exchange) = &mut event.entry
                && (exchange.resource.is_asset() || exchange.resource == Resource::Document)
                && let Some(response) = exchange.response.as_mut().filter(|response| response.status < 400)
            {
                response.body.bytes = Default::default();
            }
            self.redactor().event(event);
        }
        if let Some(Cut { seq, reason: CutReason::Quota }) = self.cut().await?.filter(|cut| cut.seq > after) {
            let (reason, dropped) =
                ("they expired at once, for want of retention_mb".into(), Some(seq.min(until) - after));
            events.insert(0, Event { seq, at: crate::now(), tab: None, entry: Entry::Gap(Gap { reason, dropped }) });
        }
        let earlier = self.earlier(tab, after, &events).await?;
        let precedents = self.precedents(after, &events).await?;
        Ok(Observed {
            origin: split_origin(url).0.to_owned(),
            events,
            more,
            elsewhere,
            earlier,
            precedents,
            findings: Vec::new(),
        })
    }

    pub(crate) async fn with_findings(&self, mut observed: Observed, settled: bool, stirred: bool) -> Result<Observed> {
        let Observed { events, earlier, precedents, origin, .. } = &observed;
        let mut findings = tapline_findings::find(&Stretch { events, earlier, precedents, origin, settled, stirred });
        findings.extend(self.secrets_leaving(events, earlier).await?);
        observed.findings = findings;
        Ok(observed)
    }

    async fn earlier(&self, tab: TabId, before: Seq, events: &[Event]) -> Result<Vec<Event>> {
        let mut earlier = Vec::new();
        if events.iter().filter_map(Event::exchange).any(|exchange| exchange.is_failed()) {
            let keep = Box::new(|event: &Event| event.exchange().is_some_and(|exchange| !exchange.resource.is_asset()));
            let query = Query { until: Some(before), kind: Some(Kind::Request), tab: Some(tab), ..Query::default() };
            earlier =
                self.read(Query { keep: Some(keep), limit: Some(LOOK_BACK), latest: true, ..query }).await?.events;
        }
        let mut streams: Vec<RequestId> =
            events.iter().filter_map(Event::message).map(|message| message.request).collect();
        streams.sort();
        streams.dedup();
        for id in streams {
            if !events.iter().chain(&earlier).filter_map(Event::exchange).any(|exchange| exchange.id == id) {
                earlier.extend(self.read(Query::id(EventId::Request(id))).await?.events);
            }
        }
        earlier.retain(|event| event.exchange().is_some_and(|exchange| exchange.source == Source::Tab));
        earlier.sort_by_key(|event| event.seq);
        Ok(earlier)
    }
}

/// Leaves out the listeners' requests that belong under none of the tab's, and says how many they were.
fn keep_joined(events: &mut Vec<Event>) -> usize {
    let exchanges = || events.iter().filter_map(Event::exchange);
    let own: HashSet<_> =
        exchanges().filter(|exchange| exchange.source == Source::Tab).map(|exchange| exchange.id).collect();
    let is_apart = |exchange: &&Exchange| {
        exchange.source != Source::Tab
            && exchange.held.is_none()
            && exchange.parent().is_none_or(|parent| !own.contains(&parent))
    };
    let apart: HashSet<_> = exchanges().filter(is_apart).map(|exchange| exchange.id).collect();
    let request =
        |event: &Event| event.exchange().map(|exchange| exchange.id).or(event.message().map(|message| message.request));
    events.retain(|event| request(event).is_none_or(|id| !apart.contains(&id)));
    apart.len()
}

fn no_mmdb() -> Error {
    Error::invalid("country: needs a database of countries").hint("the user can name one with --mmdb FILE")
}
