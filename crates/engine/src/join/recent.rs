//! The latest requests, answered ones too: a process reports a little after it has acted.

use std::collections::BTreeMap;

use tapline_model::{EventCause, EventId, Exchange, Millis, RequestId, Resource, Source, TabId, Trace, split_origin};
use tapline_process::Served;

const KEPT: usize = 1024;
/// Two processes' readings of one instant differ by this much at most.
const CLOCK_SLACK: Millis = 5;
/// A server often prints an error just after it has answered.
const AFTER_ANSWER: Millis = 100;

#[derive(Default)]
pub(crate) struct Recent(BTreeMap<RequestId, Known>);

pub(crate) struct Known {
    pub id: RequestId,
    /// Its own tab, or none for one that the proxy saw.
    tab: Option<TabId>,
    parent: Option<RequestId>,
    method: String,
    pub url: String,
    agent: Option<String>,
    pub started: Millis,
    pub answered: Option<Millis>,
    pub status: Option<u16>,
    /// A tab's call or document that a server answered.
    pub is_call: bool,
    pub is_traced: bool,
    is_proxied: bool,
    /// A process has said that it served it.
    pub is_claimed: bool,
}

impl Known {
    fn covers(&self, at: Millis, after_answer: Millis) -> bool {
        self.started - CLOCK_SLACK <= at
            && at <= self.answered.map_or(self.started + super::LONGEST_WAIT, |end| end + after_answer)
    }

    fn is_like(&self, served: &Served) -> bool {
        // Most are ruled out by their time, which is the cheapest to compare.
        if !self.covers(served.at, CLOCK_SLACK) {
            return false;
        }
        let (origin, target) = split_origin(&self.url);
        let target = target.split('#').next().unwrap_or_default();
        let is_there = !self.is_proxied || served.host.as_ref().is_none_or(|host| origin.ends_with(host.as_str()));
        let is_same_client = self.agent.is_none() || self.agent == served.agent;
        self.method == served.method && target == served.target && is_there && is_same_client
    }
}

impl Recent {
    /// Takes note of each state of a request.
    pub(crate) fn follow(&mut self, exchange: &Exchange, tab: Option<TabId>) {
        let known = self.0.entry(exchange.id).or_insert_with(|| Known {
            id: exchange.id,
            tab,
            parent: None,
            method: exchange.method.clone(),
            url: exchange.url.clone(),
            agent: exchange.request_headers.get("user-agent").map(str::to_owned),
            started: exchange.started,
            answered: None,
            status: None,
            is_call: false,
            is_traced: false,
            is_proxied: exchange.source != Source::Tab,
            is_claimed: false,
        });
        let is_call = exchange.resource.is_api() || exchange.resource == Resource::Document;
        known.is_call = is_call && !known.is_proxied && exchange.rule.is_none();
        known.is_traced |= Trace::of(&exchange.request_headers).is_some();
        known.parent = exchange.caused_by.or(exchange.during);
        known.answered = exchange.ended.or(exchange.response.as_ref().map(|response| response.at));
        known.status = exchange.status();
        if self.0.len() > KEPT {
            self.0.pop_first();
        }
    }

    pub(crate) fn get(&self, id: RequestId) -> Option<&Known> {
        self.0.get(&id)
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Known> {
        self.0.values().filter(|known| known.is_call)
    }

    /// Whether a proxied request is the tab's request that caused it, once more.
    pub(crate) fn is_repeated_by(&self, exchange: &Exchange) -> bool {
        exchange.caused_by.and_then(|id| self.0.get(&id)).is_some_and(|known| {
            let is_same =
                known.method == exchange.method && split_origin(&known.url).1 == split_origin(&exchange.url).1;
            is_same && !known.is_proxied && known.agent.as_deref() == exchange.request_headers.get("user-agent")
        })
    }

    /// The tab that the request, or one that it is under, came from.
    pub(crate) fn tab_of(&self, id: RequestId) -> Option<TabId> {
        let above = |known: &&Known| self.0.get(&known.parent.filter(|parent| *parent != known.id)?);
        std::iter::successors(self.0.get(&id), above).take(16).find_map(|known| known.tab)
    }

    /// The request that a process is serving. `traced` is the tab's request whose trace it carries.
    pub(crate) fn served(&mut self, served: &Served, traced: Option<EventCause>) -> Option<EventCause> {
        let (mut proxied, mut in_tabs) = (Vec::new(), Vec::new());
        for known in self.0.values().filter(|it| it.is_traced == served.traceparent.is_some() && it.is_like(served)) {
            if known.is_proxied { &mut proxied } else { &mut in_tabs }.push(known.id);
        }
        let is_tabs_own = traced
            .and_then(EventCause::traced_request)
            .and_then(|id| self.0.get(&id))
            .is_some_and(|it| it.is_like(served));
        // One backend's call to another is nearer than the tab's request, whose trace it may carry.
        let cause = match (&proxied[..], traced, &in_tabs[..]) {
            (_, Some(traced), _) if is_tabs_own => traced,
            ([only], ..) | ([], None, [only]) => EventCause::Trace(EventId::Request(*only)),
            (_, Some(traced), _) => traced,
            ([.., last], ..) | (.., [.., last]) => EventCause::During(EventId::Request(*last)),
            ([], None, []) => return None,
        };
        if let Some(known) = cause.traced_request().and_then(|id| self.0.get_mut(&id)) {
            known.is_claimed = true;
        }
        Some(cause)
    }

    /// The tab's call that was under way at that time, or had only just been answered. One that failed comes first.
    pub(crate) fn during(&self, at: Millis) -> Option<EventCause> {
        let rank = |known: &&Known| (known.status >= Some(500), known.covers(at, 0), known.id);
        let found = self.calls().filter(|known| known.covers(at, AFTER_ANSWER)).max_by_key(rank)?;
        Some(EventCause::During(EventId::Request(found.id)))
    }

    /// The proxy saw the request that a span tells of.
    pub(crate) fn has_proxied(&self, told: &Exchange) -> bool {
        let began = told.started - CLOCK_SLACK..=told.ended.unwrap_or(told.started) + CLOCK_SLACK;
        // A span's URL may lack its query, or have it masked.
        let path = |url: &str| split_origin(url).1.split('?').next().unwrap_or_default().to_owned();
        let mut proxied = self.0.values().filter(|known| known.is_proxied && began.contains(&known.started));
        proxied.any(|known| known.method == told.method && path(&known.url) == path(&told.url))
    }
}
