//! The part of the timeline that findings look at, and the views of it that several of them need.

use tapline_model::text::inline;
use tapline_model::{ActionRecord, Entry, Event, Exchange, Message, Millis, RequestId, Resource, short_url};

/// How far apart two readings of the same instant may be.
pub(crate) const CLOCK_SLACK: Millis = 2;

#[derive(Clone, Copy, Debug)]
pub struct Stretch<'a> {
    /// The action, then its effects in order, masked and with their bodies.
    pub events: &'a [Event],
    /// The tab's latest requests before the action, without bodies, and any older stream that shows in `events`.
    pub earlier: &'a [Event],
    /// Earlier answers to the same calls, from any tab, masked and with their bodies.
    pub precedents: &'a [Event],
    /// URLs on this origin are printed as paths.
    pub origin: &'a str,
    /// False if the watch ended with work pending, or was skipped.
    pub settled: bool,
    /// The page did something that no event shows.
    pub stirred: bool,
}

impl<'a> Stretch<'a> {
    pub(crate) fn action(&self) -> Option<&'a ActionRecord> {
        if let Entry::Action(action) = &self.events.first()?.entry { Some(action) } else { None }
    }

    pub(crate) fn began(&self) -> Millis {
        self.events.first().map_or(0, |event| event.at)
    }

    /// The tab's requests that began in the stretch.
    pub(crate) fn requests(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.with_upstream().filter(|exchange| exchange.source == tapline_model::Source::Tab)
    }

    /// The same with the calls that backends made for them, or during them.
    pub(crate) fn with_upstream(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.events.iter().filter_map(Event::exchange).filter(|exchange| !crate::is_hop(exchange))
    }

    /// Those before the stretch, then its own.
    pub(crate) fn all_requests(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.earlier.iter().filter_map(Event::exchange).chain(self.requests())
    }

    pub(crate) fn streams(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.all_requests().filter(|exchange| exchange.stream.is_some())
    }

    pub(crate) fn received(&self, stream: RequestId) -> impl Iterator<Item = &'a Message> + use<'a> {
        self.events.iter().filter_map(Event::message).filter(move |message| message.request == stream && !message.sent)
    }

    pub(crate) fn url(&self, exchange: &Exchange) -> String {
        inline(short_url(&exchange.url, self.origin), 120)
    }

    /// A request's id, with its URL if it began earlier and so has no line in the reply.
    pub(crate) fn name(&self, exchange: &Exchange) -> String {
        match self.earlier.iter().filter_map(Event::exchange).any(|earlier| earlier.id == exchange.id) {
            true => format!("{} {}", exchange.id, self.url(exchange)),
            false => exchange.id.to_string(),
        }
    }
}

/// A `fetch` or XHR with one body for an answer.
pub(crate) fn is_call(exchange: &Exchange) -> bool {
    matches!(exchange.resource, Resource::Fetch | Resource::Xhr) && exchange.stream.is_none()
}

pub(crate) fn is_2xx(exchange: &Exchange) -> bool {
    matches!(exchange.status(), Some(200..=299))
}

/// The URL without its query.
pub(crate) fn endpoint(exchange: &Exchange) -> &str {
    exchange.url.split(['?', '#']).next().unwrap_or_default()
}

/// The words of the URL's path, in lower case: `/api/getUser` has `api`, `get` and `user`.
pub(crate) fn path_words(exchange: &Exchange) -> Vec<String> {
    let mut spaced = String::new();
    for c in tapline_model::split_origin(endpoint(exchange)).1.chars() {
        if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_ascii_lowercase).collect()
}
