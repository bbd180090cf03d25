//! The requests that may still hear from the browser, and how each reaches the timeline.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use tapline_cdp::SessionId;
use tapline_model::{
    Body, Cause, Entry, Event, Exchange, Failure, Headers, Millis, RequestId, Resource, RuleId, Seq, TabId,
};
use tapline_rules::Answer;

use super::bodies::Reading;
use super::pollers::{Poll, Pollers};
use super::sockets::Exchanges;
use super::{Capture, Feed};
use crate::{End, TabHost};

/// How many ended requests are remembered, since wire headers and mapped stacks can arrive after the end.
const REMEMBERED: usize = 1024;
/// A response that has been silent for this long is at rest.
pub const QUIET: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Requests {
    /// By the browser's request id.
    chains: HashMap<String, Chain>,
    /// Ids to forget when there are too many, oldest first.
    retired: VecDeque<String>,
    pollers: Pollers,
}

/// A request and its redirects. What the network process knows of a hop races with what the page knows, so it queues
/// here until its hop is certain.
#[derive(Default)]
pub(super) struct Chain {
    pub hops: Vec<Hop>,
    pub wire_requests: VecDeque<Headers>,
    pub wire_responses: VecDeque<(u16, Headers)>,
    pub rulings: Vec<Ruling>,
    /// The rules have been asked about it.
    pub was_paused: bool,
    /// Why one of them could not be tried.
    pub remark: Option<String>,
    /// The `traceparent` that was added for a URL. Its wire headers may come later than the calls that it causes.
    pub trace: Option<(String, String)>,
    /// The first hop, if the browser paused it before the page told of it. It holds its place on the timeline.
    pub early: Option<Hop>,
}

pub(super) struct Ruling {
    pub method: String,
    pub url: String,
    pub rule: RuleId,
    /// An answered request never reaches the wire; these are the headers it would have had.
    pub headers: Headers,
    pub answer: Answer,
}

pub(super) struct Hop {
    pub exchange: Exchange,
    /// Absent when capture of requests is off. The hop is followed all the same, for settling.
    pub seq: Option<Seq>,
    pub tab: Option<TabId>,
    pub session: SessionId,
    pub frame: String,
    pub loader: String,
    /// Added to one of the protocol's monotonic timestamps, gives seconds since the epoch.
    pub clock: f64,
    pub begun: Instant,
    pub last_heard: Instant,
    /// Whether wire headers of the request, and of the response, are still due.
    pub wire_due: (bool, bool),
    pub reading: Option<Reading>,
    /// What a rule did with it.
    pub answer: Option<Answer>,
    /// When the page last broke a socket's silence by sending.
    pub woken: Option<Instant>,
    pub exchanges: Exchanges,
    pub poll: Option<Poll>,
}

/// A request that has not ended.
#[derive(Clone, Debug)]
pub struct Pending {
    pub id: RequestId,
    pub resource: Resource,
    pub responded: bool,
    pub last_heard: Instant,
    /// When the page wrote to this socket, if nothing has come back since.
    pub asked: Option<Instant>,
}

impl Requests {
    /// For a call that is about to begin.
    pub(super) fn rhythm_of(&mut self, tab: Option<TabId>, id: &str, call: &Exchange) -> Option<Poll> {
        let kind = Pollers::kind_of(tab, call);
        let before = self.pollers.latest(kind).and_then(|id| self.chains.get(id)?.hops.last());
        let overlaps = before.is_some_and(|hop| hop.exchange.is_open() && hop.exchange.response.is_none());
        self.pollers.add(tab, kind, id, Instant::now(), overlaps)
    }

    pub(super) fn chain(&mut self, id: &str) -> &mut Chain {
        if !self.chains.contains_key(id) {
            self.retire(id);
        }
        self.chains.entry(id.to_owned()).or_default()
    }

    pub(super) fn known(&mut self, id: &str) -> Option<&mut Chain> {
        self.chains.get_mut(id)
    }

    /// The latest hop under this id.
    pub(super) fn hop(&mut self, id: &str) -> Option<&mut Hop> {
        self.known(id)?.hops.last_mut()
    }

    pub(super) fn chains(&mut self) -> impl Iterator<Item = &mut Chain> {
        self.chains.values_mut()
    }

    /// Lets the chain be forgotten in its turn. One that is open then is kept, and retired again when it ends.
    pub(super) fn retire(&mut self, id: &str) {
        self.retired.push_back(id.to_owned());
        while self.retired.len() > 2 * REMEMBERED
            && let Some(oldest) = self.retired.pop_front()
        {
            if oldest != id && self.hop(&oldest).is_none_or(|hop| !hop.exchange.is_open()) {
                self.chains.remove(&oldest);
            }
        }
    }
}

impl Chain {
    /// Gives queued wire headers and rulings to their hops.
    pub(super) fn pair(&mut self, owner: &dyn TabHost) {
        for hop in &mut self.hops {
            let exchange = &mut hop.exchange;
            let mut changed = false;
            if let Some((_, trace)) = self.trace.take_if(|(url, _)| *url == exchange.url && exchange.is_open()) {
                exchange.request_headers.fill("traceparent", trace);
                exchange.trace_added = true;
                changed = true;
            }
            if let Some(remark) = self.remark.take_if(|_| exchange.is_open()) {
                (exchange.remark, changed) = (Some(remark), true);
            }
            let its_own = |ruling: &Ruling| ruling.url == exchange.url && ruling.method == exchange.method;
            if let Some(at) = self.rulings.iter().position(its_own).filter(|_| hop.answer.is_none()) {
                let ruling = self.rulings.remove(at);
                ruling.answer.mark(ruling.rule, exchange);
                if !matches!(ruling.answer, Answer::Forward(_) | Answer::Hold(_)) {
                    exchange.request_headers = ruling.headers;
                }
                (hop.answer, changed) = (Some(ruling.answer), true);
            }
            // What a rule's answer had on the wire is the relay's business, and edits are not on it at all.
            let (is_relayed, is_edited) = match &hop.answer {
                Some(Answer::Forward(edits)) => (false, edits.changes_response()),
                Some(Answer::Hold(_)) => (false, exchange.rule.is_some()),
                answer => (answer.is_some(), answer.is_some()),
            };
            if let Some(headers) = self.wire_requests.pop_front_if(|_| hop.wire_due.0 && !is_relayed) {
                (exchange.request_headers, hop.wire_due.0, changed) = (headers, false, true);
            }
            if let Some((status, headers)) = self.wire_responses.pop_front_if(|_| hop.wire_due.1) {
                (hop.wire_due.1, changed) = (false, true);
                if !is_edited || exchange.response.is_none() {
                    super::network::take_wire_response(exchange, status, headers);
                }
            }
            if changed {
                hop.publish(owner);
            }
        }
    }
}

impl Hop {
    pub(super) fn begin(feed: &Feed, mut exchange: Exchange) -> Self {
        let owner = &feed.capture.owner;
        (exchange.id, exchange.worker) = (owner.next_request(), feed.worker);
        let seq = owner.record(feed.tab, exchange.started, Entry::Request(Box::new(exchange.clone())));
        exchange.request_body.bytes = Default::default();
        Self::recorded_at(seq, feed, exchange)
    }

    /// Takes the id and the place of an early record of the same request.
    pub(super) fn replacing(early: Self, feed: &Feed, mut exchange: Exchange) -> Self {
        (exchange.id, exchange.worker) = (early.exchange.id, feed.worker);
        let mut hop = Self::recorded_at(early.seq, feed, exchange);
        hop.publish(&*feed.capture.owner);
        hop
    }

    fn recorded_at(seq: Option<Seq>, feed: &Feed, exchange: Exchange) -> Self {
        Self {
            exchange,
            seq,
            tab: feed.tab,
            session: feed.session.id().clone(),
            frame: String::new(),
            loader: String::new(),
            clock: 0.0,
            begun: Instant::now(),
            last_heard: Instant::now(),
            wire_due: (false, false),
            reading: None,
            answer: None,
            woken: None,
            exchanges: Exchanges::default(),
            poll: None,
        }
    }

    fn is_polling_beside(&self, action_began: Instant) -> bool {
        self.poll.is_some_and(|poll| poll.is_beside_action(action_began))
    }

    pub(super) fn time(&self, timestamp: f64) -> Millis {
        (((timestamp + self.clock) * 1000.0) as Millis).max(self.exchange.started)
    }

    /// Revises the timeline's record. Bodies move there, and are not held here.
    pub(super) fn publish(&mut self, owner: &dyn TabHost) {
        // The status can be in the body, and must outlast it here for a revision that comes later.
        self.exchange.note_rpc();
        if let Some(seq) = self.seq {
            let entry = Entry::Request(Box::new(self.exchange.clone()));
            owner.revise(Event::new(seq, self.exchange.started, self.tab, entry));
        }
        self.exchange.request_body.bytes = Default::default();
        if let Some(response) = &mut self.exchange.response {
            response.body.bytes = Default::default();
        }
    }

    /// Ends the hop with whatever has arrived of its body.
    pub(super) fn fail(&mut self, at: Millis, failure: Failure, owner: &dyn TabHost) {
        (self.exchange.ended, self.exchange.failure) = (Some(at), Some(failure));
        if let Some(response) = &mut self.exchange.response
            && response.body == Body::default()
            && self.exchange.stream.is_none()
        {
            response.body = Body::missing("the request ended before its body was read");
        }
        self.keep_what_was_read(owner);
        self.publish(owner);
    }
}

impl Capture {
    pub(crate) fn pending(&self, tab: TabId, since: Instant) -> Vec<Pending> {
        let requests = self.requests.lock();
        let hops = requests.chains.values().filter_map(|chain| chain.hops.last());
        // What a hot update fetches is waited for, since the page changes with it.
        let is_chatter =
            |call: &Exchange| call.is_dev_servers() && (call.stream.is_some() || call.url.contains("/__nextjs_"));
        let is_open =
            |hop: &&Hop| hop.exchange.is_open() && hop.tab.is_none_or(|own| own == tab) && !is_chatter(&hop.exchange);
        let pending = |hop: &Hop| {
            let (Hop { exchange, last_heard, .. }, asked) = (hop, hop.exchanges.unanswered_since(since));
            let is_actions =
                asked.is_some() || (hop.woken.unwrap_or(hop.begun) >= since && !hop.is_polling_beside(since));
            let responded = exchange.response.is_some();
            is_actions.then_some(Pending {
                id: exchange.id,
                resource: exchange.resource,
                responded,
                last_heard: *last_heard,
                asked,
            })
        };
        hops.filter(is_open).filter_map(pending).collect()
    }

    pub(crate) fn input_began(&self, tab: TabId) {
        self.requests.lock().pollers.input_began(tab, Instant::now());
    }

    /// How many calls the tab has begun since then.
    pub(crate) fn calls_since(&self, tab: TabId, since: Instant) -> usize {
        let requests = self.requests.lock();
        let hops = requests.chains.values().filter_map(|chain| chain.hops.first());
        hops.filter(|hop| {
            hop.tab == Some(tab)
                && hop.begun >= since
                && hop.exchange.resource.is_api()
                && !hop.exchange.is_dev_servers()
                && !hop.is_polling_beside(since)
        })
        .count()
    }

    /// A frame, or with `None` the whole tab, has a new document. The old one's requests get no last event.
    pub(crate) fn abandon_document(&self, tab: TabId, frame: Option<&String>, loader: &str) {
        self.abandon(Cause::Cancelled, "the page navigated away", |hop| {
            hop.tab == Some(tab) && hop.loader != loader && frame.is_none_or(|frame| *frame == hop.frame)
        });
    }

    pub(crate) fn abandon_tab(&self, tab: TabId, end: End) {
        let why = match end {
            End::Closed => "the tab closed",
            End::Released => "capture of the tab stopped",
            End::Crashed => "the tab crashed",
            End::BrowserLost => "the browser went away",
        };
        self.cached.lock().forget(tab);
        self.leashes.lock().retain(|of, _| *of != tab || end == End::Crashed);
        self.sign_ins.lock().retain(|of, _| *of != tab || end == End::Crashed);
        self.abandon(Cause::Interrupted, why, |hop| hop.tab == Some(tab));
    }

    pub(super) fn abandon_session(&self, session: &SessionId) {
        self.abandon(Cause::Interrupted, "its page or worker went away", |hop| hop.session == *session);
    }

    fn abandon(&self, cause: Cause, text: &str, affected: impl Fn(&Hop) -> bool) {
        let mut requests = self.requests.lock();
        let mut ended = Vec::new();
        for (id, chain) in &mut requests.chains {
            let Some(hop) = chain.hops.last_mut().or(chain.early.as_mut()) else { continue };
            if hop.exchange.is_open() && !hop.is_finishing() && affected(hop) {
                hop.fail(self.owner.now(), Failure { cause: cause.clone(), text: text.into() }, &*self.owner);
                ended.push(id.clone());
            }
        }
        ended.iter().for_each(|id| requests.retire(id));
    }
}
