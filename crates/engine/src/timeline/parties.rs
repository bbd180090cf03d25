//! Whose a host is and where, and which secrets went to others.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use tapline_findings::{Finding, Outbound};
use tapline_model::{Address, Entry, Event, EventId, Exchange, Filter, Kind, OwnSites, Result, site_of};
use tapline_store::Query;

use super::Timeline;
use crate::{Countries, Settings};

/// How many earlier events of each kind tell whose a site or a secret is.
const LOOK_BACK: usize = 1000;
/// How much of a body is searched for secrets.
const SEARCHED_BYTES: usize = 256 << 10;

/// What one client's settings say.
#[derive(Clone, Default)]
pub(crate) struct Parties {
    named: OwnSites,
    mmdb: Option<PathBuf>,
}

impl Parties {
    pub(crate) fn of(settings: &Settings) -> Self {
        let mut named = OwnSites::default();
        settings.first_party.iter().chain(&settings.base_url).for_each(|place| named.add(place));
        Self { named, mmdb: settings.mmdb.clone() }
    }
}

fn latest(kind: Kind) -> Query {
    Query { kind: Some(kind), limit: Some(LOOK_BACK), latest: true, ..Query::default() }
}

fn site(exchange: &Exchange) -> String {
    site_of(Address::of(&exchange.url).host)
}

impl Timeline {
    /// Those that settings name, and those that a tab has been at.
    pub async fn own_sites(&self) -> Result<OwnSites> {
        let mut own = self.parties.named.clone();
        self.tabs.in_use().iter().for_each(|tab| own.add(&tab.state().url));
        for event in self.read_unmasked(latest(Kind::Navigation)).await?.events {
            if let Entry::Navigation(navigation) = event.entry
                && !navigation.in_frame
            {
                own.add(&navigation.url);
            }
        }
        Ok(own)
    }

    /// `None` if the user named no database.
    pub async fn countries(&self) -> Result<Option<Arc<Countries>>> {
        let Some(path) = self.parties.mmdb.clone() else { return Ok(None) };
        let last = self.countries.lock().clone();
        let countries = Some(Countries::open(path, last).await?);
        self.countries.lock().clone_from(&countries);
        Ok(countries)
    }

    /// The secrets that left in the latest requests to third parties that `filter` matches.
    pub async fn secrets_leaving_in(&self, filter: &Filter, own: OwnSites) -> Result<Vec<Finding>> {
        let keep =
            move |event: &Event| event.exchange().is_some_and(|exchange| !own.has(Address::of(&exchange.url).host));
        let query = self.narrow(Query { keep: Some(Box::new(keep)), ..latest(Kind::Request) }, filter).await?;
        let mut events = Vec::new();
        for found in self.read_unmasked(query).await?.events {
            events.extend(self.searchable(&found).await?);
        }
        self.secrets_leaving(&events, &[]).await
    }

    /// `events` are masked and have their bodies. `earlier` has the connections of any messages in them.
    pub(crate) async fn secrets_leaving(&self, events: &[Event], earlier: &[Event]) -> Result<Vec<Finding>> {
        // Most stretches end here, with nothing read.
        let named = self.parties.named.clone();
        if Outbound::among(events, earlier, &named).is_empty() {
            return Ok(Vec::new());
        }
        let outbound = Outbound::among(events, earlier, &self.own_sites().await?);
        let Some(last) = events.iter().map(|event| event.seq).max().filter(|_| !outbound.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut history = Vec::new();
        for kind in [Kind::Action, Kind::Request] {
            history.extend(self.read(Query { until: Some(last), ..latest(kind) }).await?.events);
        }
        history.sort_by_key(|event| event.seq);
        let suspected = outbound.findings(&history);
        if suspected.is_empty() {
            return Ok(suspected);
        }
        // A site may have issued the secret itself, which only its bodies tell.
        let ids: HashSet<_> = suspected.iter().flat_map(|finding| &finding.ids).collect();
        let exchanges = events.iter().chain(earlier).filter_map(Event::exchange);
        let sites: HashSet<_> =
            exchanges.filter(|exchange| ids.contains(&EventId::Request(exchange.id))).map(site).collect();
        for event in &mut history {
            if event.exchange().is_some_and(|exchange| exchange.resource.is_api() && sites.contains(&site(exchange)))
                && let Some(whole) = self.searchable(event).await?
            {
                *event = whole;
            }
        }
        Ok(outbound.findings(&history))
    }

    /// The request with the start of its bodies, masked.
    async fn searchable(&self, event: &Event) -> Result<Option<Event>> {
        let query = Query { after: event.seq - 1, until: Some(event.seq), bodies: true, ..Query::default() };
        let Some(mut event) = self.recorder.timeline.read(query).await?.events.pop() else { return Ok(None) };
        if let Entry::Request(exchange) = &mut event.entry {
            let most = if exchange.resource.is_api() { SEARCHED_BYTES } else { 0 };
            exchange.response.iter_mut().for_each(|response| response.body.bytes.truncate(most));
            exchange.request_body.bytes.truncate(SEARCHED_BYTES);
            // A slice would keep the whole allocation alive.
            exchange.bodies_mut().for_each(|body| body.bytes = body.bytes.to_vec().into());
        }
        self.redactor().event(&mut event);
        Ok(Some(event))
    }
}
