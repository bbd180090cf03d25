//! `secret-to-third-party`: a typed password, or one site's credential, in what was sent to another site.
//!
//! It reads masked events, and knows a secret by its mask's fingerprint. It needs more of the past than a [`Stretch`]
//! has, so it comes in two steps, and the caller reads that past only if the first finds anything.
//!
//! [`Stretch`]: crate::Stretch

mod owners;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use tapline_model::text::inline;
use tapline_model::{Address, Cause, Event, EventId, Exchange, OwnSites, Resource, Seq, Source, site_of};

use self::owners::{Held, Owner, Owners, is_credential, masks};
use crate::stretch::path_words;
use crate::{Finding, FindingKind, fold};

/// Parts of the path, or of the host, of an identity provider's endpoint.
const SIGN_IN: [&str; 12] = [
    "login", "signin", "signup", "register", "auth", "token", "session", "password", "identity", "idp", "sso",
    "account",
];

/// The secrets, whoever's they are, in what went to third parties.
pub struct Outbound<'a> {
    sent: Vec<Sent<'a>>,
    own: OwnSites,
}

struct Sent<'a> {
    seq: Seq,
    exchange: &'a Exchange,
    mask: String,
    place: Place<'a>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Url,
    Header(&'a str),
    Body,
    Message,
}

impl<'a> Outbound<'a> {
    /// `earlier` has the connections of any messages in `events`.
    pub fn among(events: &'a [Event], earlier: &'a [Event], own: &OwnSites) -> Self {
        let is_third = |exchange: &&Exchange| !own.has(Address::of(&exchange.url).host) && was_sent(exchange);
        let third: Vec<_> = events.iter().chain(earlier).filter_map(Event::exchange).filter(is_third).collect();
        let mut sent = Vec::new();
        for event in events {
            let message = event.message().filter(|message| message.sent);
            let id = event.exchange().map(|exchange| exchange.id).or(message.map(|message| message.request));
            let Some(&exchange) = third.iter().find(|exchange| Some(exchange.id) == id) else { continue };
            let mut search = |place, text: &str| {
                sent.extend(masks(text).map(|mask| Sent { seq: event.seq, exchange, mask: mask.into(), place }));
            };
            if let Some(message) = message {
                search(Place::Message, &message.data);
                continue;
            }
            search(Place::Url, &exchange.url);
            // A site is sent only its own cookies, and HTTP/2 repeats the URL in a header.
            let headers = exchange.request_headers.iter();
            for header in
                headers.filter(|header| !header.name.eq_ignore_ascii_case("cookie") && !header.name.starts_with(':'))
            {
                search(Place::Header(&header.name), &header.value);
            }
            search(Place::Body, &String::from_utf8_lossy(&exchange.request_body.bytes));
        }
        Self { sent, own: own.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    /// `history` has the actions and requests up to the last of these, in order.
    pub fn findings(&self, history: &[Event]) -> Vec<Finding> {
        let (owners, mut told) = (Owners::of(history, &self.own), HashSet::new());
        let leaks = self.sent.iter().filter_map(|sent| {
            let (host, owner) = (Address::of(&sent.exchange.url).host, owners.get(&sent.mask)?);
            let is_leak = owner.seq < sent.seq && !owner.shared_with.contains(&site_of(host)) && !sent.is_meant(owner);
            (is_leak && told.insert((&sent.mask, host))).then(|| sent.finding(host, owner))
        });
        fold(leaks.collect())
    }
}

impl Sent<'_> {
    /// It was given the way that one gives a secret to whoever is to check it.
    fn is_meant(&self, owner: &Owner) -> bool {
        match self.place {
            // A backend passes its caller's token on, and a page presents a key that its user typed. But a page that
            // puts its own API's header on another site's request has a client that adds it to everything.
            Place::Header(name) if is_credential(name) => {
                self.exchange.source != Source::Tab || !matches!(owner.held, Held::Header { is_own: true })
            }
            Place::Body => is_sign_in(self.exchange),
            Place::Url | Place::Header(_) | Place::Message => false,
        }
    }

    fn finding(&self, host: &str, owner: &Owner) -> Finding {
        let place = match self.place {
            Place::Url => "its URL".into(),
            Place::Header(name) => format!("its {} header", inline(name, 40)),
            Place::Body => "its body".into(),
            Place::Message => "a message".into(),
        };
        let text = format!("{} to {} has in {place} {}", self.exchange.id, inline(host, 80), owner.what);
        Finding { kind: FindingKind::SecretToThirdParty, ids: vec![EventId::Request(self.exchange.id), owner.id], text }
    }
}

fn was_sent(exchange: &Exchange) -> bool {
    let was_stopped = exchange.failure.as_ref().is_some_and(|failure| match &failure.cause {
        Cause::Blocked => true,
        Cause::Cors { reason, .. } => reason.contains("Preflight"),
        _ => false,
    });
    !was_stopped && exchange.resource != Resource::Preflight
}

fn is_sign_in(exchange: &Exchange) -> bool {
    let name = Address::of(&exchange.url).host.to_ascii_lowercase() + &path_words(exchange).concat();
    SIGN_IN.iter().any(|word| name.contains(word))
}
