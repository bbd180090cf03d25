//! What one term of a filter asks of an event.

use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use crate::pattern::{Address, Origin};
use crate::{
    Entry, Event, Exchange, Kind, Level, LogOrigin, RequestId, Resource, Source, StatementKind, TabEvent, TabId,
    UrlPattern,
};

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
    /// It is shown under this request.
    Under(RequestId),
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
    Statement(StatementKind),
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
            Self::Source(source) => event.source() == *source,
            Self::App(start) => {
                let process = event.entry.process().map(|process| &process.name);
                let name = process.or(exchange.and_then(|exchange| exchange.program.as_ref()));
                name.is_some_and(|name| name.to_lowercase().starts_with(start))
            }
            Self::Under(request) => event.parent() == Some(*request),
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
            (Self::Failed | Self::Error, Entry::Statement(statement)) => statement.error.is_some(),
            (Self::Error, Entry::Process(event)) => event.is_crash(),
            (Self::Statement(kind), Entry::Statement(statement)) => statement.kind() == kind,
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
            Entry::Statement(statement) => {
                has(&statement.text)
                    || has(&statement.filled())
                    || has(&statement.brief())
                    || statement.error.as_deref().is_some_and(has)
            }
            Entry::Process(event) => has(&event.command),
            Entry::Probe(hit) => has(&hit.probe.to_string()) || has(&hit.frame.url),
            Entry::Code(news) => has(&news.to_string()),
            Entry::Render(news) => has(&news.to_string()),
            Entry::Navigation(_) | Entry::Tab(_) => false,
        }
}
