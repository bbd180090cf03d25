//! Whose each secret is: where it first served as a password or a credential.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::inline;
use tapline_model::{
    Action, ActionRecord, Address, CookiePair, Entry, Event, EventId, Exchange, OwnSites, Seq, Source, is_secret_name,
    site_of,
};

static MASK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[masked:[0-9a-f]{6}\]").expect("a valid regex"));

/// What is typed in fields with these words is often for another site: a card for the payment provider.
const FOR_OTHERS: [&str; 8] = ["card", "cvc", "cvv", "code", "expir", "key", "token", "secret"];

#[derive(Default)]
pub(super) struct Owners {
    by_mask: HashMap<String, Owner>,
    /// The sites that have sent or been sent each secret that has no owner yet.
    seen: HashMap<String, HashSet<String>>,
}

pub(super) struct Owner {
    pub seq: Seq,
    pub id: EventId,
    pub held: Held,
    /// Such as `the password typed in a2`.
    pub what: String,
    /// The sites that had it by then, such as the one that issued it.
    pub shared_with: HashSet<String>,
}

pub(super) enum Held {
    Typed,
    Cookie,
    Header { is_own: bool },
}

pub(super) fn masks(text: &str) -> impl Iterator<Item = &str> {
    MASK.find_iter(text).map(|mask| mask.as_str())
}

/// A header that proves who is asking. One that names a session is as often for analytics.
pub(super) fn is_credential(header: &str) -> bool {
    let name = header.to_ascii_lowercase();
    is_lasting_secret(&name) && ["authorization", "token", "key", "secret"].iter().any(|ending| name.ends_with(ending))
}

fn is_lasting_secret(name: &str) -> bool {
    is_secret_name(name) && !name.to_ascii_lowercase().contains("srf")
}

impl Owners {
    pub(super) fn of(history: &[Event], own: &OwnSites) -> Self {
        let mut owners = Self::default();
        for event in history {
            match &event.entry {
                Entry::Action(record) => owners.typed(event.seq, record),
                Entry::Request(exchange) => owners.exchanged(event.seq, exchange, own),
                _ => {}
            }
        }
        owners
    }

    pub(super) fn get(&self, mask: &str) -> Option<&Owner> {
        self.by_mask.get(mask)
    }

    fn claim(&mut self, text: &str, seq: Seq, id: EventId, held: Held, what: String) {
        let Some(mask) = masks(text).next() else { return };
        let shared_with = self.seen.remove(mask).unwrap_or_default();
        self.by_mask.entry(mask.into()).or_insert(Owner { seq, id, held, what, shared_with });
    }

    fn typed(&mut self, seq: Seq, record: &ActionRecord) {
        let Action::Fill { fields } = &record.action else { return };
        for (field, touched) in fields.iter().zip(&record.touched) {
            let Some(element) = touched.element.as_ref().filter(|element| element.sensitive) else { continue };
            if !FOR_OTHERS.iter().any(|word| element.name.to_lowercase().contains(word)) {
                let what = format!("the password typed in {}", record.id);
                self.claim(&field.value, seq, EventId::Action(record.id), Held::Typed, what);
            }
        }
    }

    fn exchanged(&mut self, seq: Seq, exchange: &Exchange, own: &OwnSites) {
        let (host, id) = (Address::of(&exchange.url).host, EventId::Request(exchange.id));
        let (site, is_own, response) = (site_of(host), own.has(host), exchange.response.as_ref());
        let headers =
            exchange.request_headers.iter().chain(response.iter().flat_map(|response| response.headers.iter()));
        let bodies = [Some(&exchange.request_body), exchange.response_body()].map(|body| body?.text());
        let texts = headers
            .map(|header| &*header.value)
            .chain([&*exchange.url])
            .chain(bodies.iter().flatten().map(|text| &**text));
        for mask in texts.flat_map(masks).filter(|mask| !self.by_mask.contains_key(*mask)) {
            self.seen.entry(mask.into()).or_default().insert(site.clone());
        }

        let host = inline(host, 80);
        for header in exchange.request_headers.iter().filter(|header| is_credential(&header.name)) {
            // A key that a page shows to another site is a public one.
            if is_own || exchange.source != Source::Tab || header.name.eq_ignore_ascii_case("authorization") {
                let what = format!("the {} that {id} sent to {host}", inline(&header.name, 40));
                self.claim(&header.value, seq, id, Held::Header { is_own }, what);
            }
        }
        // Only a server's cookies count, since analytics scripts keep their own ids in the page's.
        for CookiePair { name, value, .. } in response.into_iter().flat_map(|response| response.headers.cookies_set()) {
            if is_own && is_lasting_secret(name) {
                self.claim(
                    value,
                    seq,
                    id,
                    Held::Cookie,
                    format!("the {} cookie that {host} set in {id}", inline(name, 40)),
                );
            }
        }
    }
}
