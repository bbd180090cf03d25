//! What one term of a filter asks of an event.

use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use crate::pattern::{Address, Origin};
use crate::{Entry, Event, Exchange, Kind, Level, LogOrigin, Resource, Source, TabEvent, TabId, UrlPattern};

#[derive(Debug)]
pub(super) enum Condition {
    /// The text, and what finds it in any letter case.
    Text(String, Regex),
    Method(String),
    Url(UrlPattern),
    Host(Box<Origin>),
    Status(RangeInclusive<u16>),
    Is(State),
    Type(Type),
    Level(Vec<Level>),
    Tab(TabId),
    Source(Source),
    /// How a program's name starts, so that `python` is `python3.11` too.
    App(String),
    Country(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Failed,
    Mocked,
    Open,
    Held,
    Api,
    Asset,
    Error,
    /// Of a message; otherwise received.
    Sent(bool),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Type {
    Resource(Resource),
    Kind(Kind),
    Log(LogOrigin),
}

impl Condition {
    pub fn holds(&self, event: &Event, country: Option<&str>) -> bool {
        let exchange = event.exchange();
        match self {
            Self::Text(_, regex) => any_text(&event.entry, |text| regex.is_match(text)),
            Self::Method(method) => exchange.is_some_and(|exchange| exchange.method.eq_ignore_ascii_case(method)),
            Self::Url(pattern) => url(&event.entry).is_some_and(|url| pattern.matches(url)),
            Self::Host(origin) => url(&event.entry).is_some_and(|url| origin.matches(&Address::of(url))),
            Self::Status(range) => exchange.and_then(Exchange::status).is_some_and(|status| range.contains(&status)),
            Self::Is(state) => state.holds(&event.entry),
            Self::Type(Type::Resource(resource)) => exchange.is_some_and(|exchange| exchange.resource == *resource),
            Self::Type(Type::Kind(kind)) => event.entry.kind() == *kind,
            Self::Type(Type::Log(origin)) => event.console().is_some_and(|entry| entry.origin == *origin),
            Self::Level(levels) => event.console().is_some_and(|entry| levels.contains(&entry.level)),
            Self::Tab(tab) => event.tab == Some(*tab),
            Self::Source(source) => exchange.map_or(Source::Tab, |exchange| exchange.source) == *source,
            Self::App(start) => exchange
                .and_then(|exchange| exchange.program.as_ref())
                .is_some_and(|name| name.to_lowercase().starts_with(start)),
            Self::Country(code) => country.is_some_and(|country| country.eq_ignore_ascii_case(code)),
        }
    }
}

impl State {
    pub(super) fn holds(self, entry: &Entry) -> bool {
        match (self, entry) {
            (Self::Failed | Self::Error, Entry::Request(exchange)) => exchange.is_failed(),
            (Self::Failed | Self::Error, Entry::Action(action)) => action.error.is_some(),
            (Self::Error, Entry::Console(entry)) => entry.level == Level::Error,
            (Self::Error, Entry::Tab(event)) => matches!(event, TabEvent::Crashed | TabEvent::BrowserLost),
            (Self::Mocked, Entry::Request(exchange)) => exchange.rule.is_some(),
            (Self::Open, Entry::Request(exchange)) => exchange.is_open(),
            (Self::Open, Entry::Dialog(dialog)) => dialog.accepted.is_none(),
            (Self::Held, Entry::Request(exchange)) => exchange.held.is_some(),
            (Self::Api, Entry::Request(exchange)) => exchange.resource.is_api(),
            (Self::Asset, Entry::Request(exchange)) => exchange.resource.is_asset(),
            (Self::Sent(sent), Entry::Message(message)) => message.sent == sent,
            _ => false,
        }
    }
}

pub(super) fn url(entry: &Entry) -> Option<&str> {
    match entry {
        Entry::Request(exchange) => Some(&exchange.url),
        Entry::Navigation(navigation) => Some(&navigation.url),
        Entry::Tab(TabEvent::Opened { url, .. }) => Some(url),
        _ => None,
    }
}

/// Whether `test` holds for one of the texts that a search looks in.
pub(super) fn any_text(entry: &Entry, mut test: impl FnMut(&[u8]) -> bool) -> bool {
    let mut has = |text: &str| test(text.as_bytes());
    let in_url = url(entry).is_some_and(|url| has(url) || has(&percent_decode_str(url).decode_utf8_lossy()));
    in_url
        || match entry {
            Entry::Request(exchange) => {
                exchange.failure.as_ref().is_some_and(|failure| has(&failure.text))
                    || test(&exchange.request_body.bytes)
                    || exchange.response_body().is_some_and(|body| test(&body.bytes))
            }
            Entry::Message(message) => {
                (!message.binary && has(&message.data)) || message.event.as_deref().is_some_and(has)
            }
            Entry::Console(entry) => has(&entry.text),
            Entry::Dialog(dialog) => has(&dialog.message),
            Entry::Change(change) => has(&change.node.element.name) || has(&change.node.to_string()),
            Entry::Action(action) => {
                action.touched.iter().filter_map(|touched| touched.element.as_ref()).any(|element| has(&element.name))
                    || action.error.as_ref().is_some_and(|error| has(&error.message))
            }
            Entry::Gap(gap) => has(&gap.reason),
            Entry::Navigation(_) | Entry::Tab(_) => false,
        }
}
