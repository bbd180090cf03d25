//! A stretch of one tab's timeline, with what its findings need from before it.

use std::collections::HashSet;

use tapline_findings::{Finding, Stretch};
use tapline_model::{
    Entry, Event, EventId, EventOrigin, Gap, Kind, ProcessChange, RequestId, Resource, Result, Seq, TabId, split_origin,
};
use tapline_store::{Cut, CutReason, Found, Query};

use super::Timeline;

/// The most events of one stretch that a reply is made from.
const STRETCH_LIMIT: usize = 10_000;
/// How many earlier requests a finding may look back on.
const LOOK_BACK: usize = 50;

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

impl Observed {
    pub(crate) fn stretch(&self, settled: bool, stirred: bool) -> Stretch<'_> {
        let Self { events, earlier, precedents, origin, .. } = self;
        Stretch { events, earlier, precedents, origin, settled, stirred }
    }
}

impl Timeline {
    /// An action's effects again, with their findings.
    pub async fn effects_of(&self, action: &Event) -> Result<Observed> {
        self.effects_until(action, action.action().and_then(|record| record.until).unwrap_or_else(|| self.head())).await
    }

    /// The same up to another place. What a backend did later for one of its requests belongs to it too.
    pub async fn effects_until(&self, action: &Event, until: Seq) -> Result<Observed> {
        let (Some(record), Some(tab)) = (action.action(), action.tab) else { return Ok(Observed::default()) };
        let keep = Box::new(|event: &Event| matches!(&event.entry, Entry::Navigation(it) if !it.in_frame));
        let query = Query {
            kind: Some(Kind::Navigation),
            tab: Some(tab),
            until: Some(until),
            keep: Some(keep),
            ..Query::default()
        };
        let page = self.read(Query { latest: true, limit: Some(1), ..query }).await?.events.pop();
        let url = page.and_then(|event| if let Entry::Navigation(it) = event.entry { Some(it.url) } else { None });
        let mut observed = self.observe(tab, &url.unwrap_or_default(), action.seq - 1, until).await?;
        let calls: HashSet<_> = observed.events.iter().filter_map(Event::exchange).map(|call| call.id).collect();
        if !calls.is_empty() {
            let is_late =
                move |event: &Event| !is_of_tab(event) && event.parent().is_some_and(|parent| calls.contains(&parent));
            let late =
                Query { after: until, until: Some(until + STRETCH_LIMIT as Seq), bodies: true, ..Query::default() };
            observed.events.extend(self.read(Query { keep: Some(Box::new(is_late)), ..late }).await?.events);
        }
        self.with_findings(observed, record.complete, !record.unstirred).await
    }

    /// What happened in the tab, to its popups and in workers from `after` to `until`, but for a development
    /// server's own traffic.
    pub(crate) async fn observe(&self, tab: TabId, url: &str, after: Seq, until: Seq) -> Result<Observed> {
        let keep = move |event: &Event| match &event.entry {
            Entry::Tab(tapline_model::TabEvent::Opened { opener, .. }) => *opener == Some(tab),
            entry => event.tab.is_none_or(|own| own == tab) && !entry.is_dev_servers(),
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
                ("they expired at once, because retention_mb was reached".into(), Some(seq.min(until) - after));
            events.insert(0, Event::new(seq, crate::now(), None, Entry::Gap(Gap { reason, dropped })));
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
        let mut findings = tapline_findings::find(&observed.stretch(settled, stirred));
        findings.extend(self.secrets_leaving(&observed.events, &observed.earlier).await?);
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
        earlier.retain(is_of_tab);
        earlier.sort_by_key(|event| event.seq);
        Ok(earlier)
    }
}

/// A page saw it: one of ours, or one of an imported trace.
fn is_of_tab(event: &Event) -> bool {
    event.origin == EventOrigin::Tab || (event.origin == EventOrigin::Import && event.tab.is_some())
}

/// Leaves out what listeners and processes saw that belongs under none of the tab's requests, and says how many
/// requests that was. What happens to a process as a whole stays.
fn keep_joined(events: &mut Vec<Event>) -> usize {
    let requests = || events.iter().filter_map(|event| Some((event, event.exchange()?)));
    let mut joined: HashSet<_> =
        requests().filter(|(event, _)| is_of_tab(event)).map(|(_, exchange)| exchange.id).collect();
    let mut apart = HashSet::new();
    for (event, exchange) in requests().filter(|(event, _)| !is_of_tab(event)) {
        if exchange.held.is_some() || event.parent().is_some_and(|parent| joined.contains(&parent)) {
            joined.insert(exchange.id);
        } else {
            apart.insert(exchange.id);
        }
    }
    events.retain(|event| match &event.entry {
        Entry::Request(exchange) => !apart.contains(&exchange.id),
        Entry::Message(message) => !apart.contains(&message.request),
        _ if event.origin != EventOrigin::Process => true,
        _ if event.parent().is_some_and(|parent| joined.contains(&parent)) => true,
        Entry::Console(entry) => entry.is_uncaught(),
        Entry::Process(news) => news.change != ProcessChange::Started,
        Entry::Probe(_) => event.cause.is_none(),
        _ => false,
    });
    apart.len()
}
