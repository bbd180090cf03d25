//! The tabs that concern the person, and what must not be kept of them. The recorder has this, since it hears of popups
//! first.

use std::collections::{BTreeSet, HashMap};

use tapline_model::{Entry, Event, Seq, TabId, secret_spellings};

use crate::Recorder;

#[derive(Default)]
pub(crate) struct Attended {
    pub(super) observed: BTreeSet<TabId>,
    pub(super) asked: BTreeSet<TabId>,
    pub(super) is_handed_over: bool,
    /// By popup.
    openers: HashMap<TabId, TabId>,
    /// Each observed tab's latest request or change.
    latest_effects: HashMap<TabId, Seq>,
    /// Each spelling of what was typed in a handover. It is only ever in memory.
    typed: BTreeSet<String>,
}

impl Attended {
    pub(crate) fn follow_popup(&mut self, opener: TabId, popup: TabId) {
        self.openers.insert(popup, opener);
        for tabs in [&mut self.observed, &mut self.asked] {
            if tabs.contains(&opener) {
                tabs.insert(popup);
            }
        }
    }

    /// The tab, its opener, and so on.
    fn lineage(&self, tab: TabId) -> impl Iterator<Item = TabId> {
        std::iter::successors(Some(tab), |tab| self.openers.get(tab).copied())
    }

    pub(super) fn first_opener(&self, tab: TabId) -> TabId {
        self.lineage(tab).last().unwrap_or(tab)
    }

    pub(super) fn with_popups(&self, tab: TabId) -> BTreeSet<TabId> {
        let popups = self.openers.keys().filter(|popup| self.lineage(**popup).any(|above| above == tab));
        popups.copied().chain([tab]).collect()
    }

    /// Whether an event could hold what the person types during a handover. A backend's may have no tab.
    pub(crate) fn withholds(&self, tab: Option<TabId>) -> bool {
        self.is_handed_over && tab.is_none_or(|tab| self.asked.contains(&tab))
    }

    pub(crate) fn has_effect_since(&self, tab: TabId, seq: Seq) -> bool {
        self.latest_effects.get(&tab).is_some_and(|latest| *latest > seq)
    }

    fn is_typed_in(&self, entry: &Entry) -> bool {
        if self.typed.is_empty() {
            return false;
        }
        let json = serde_json::to_vec(entry).unwrap_or_default();
        let mut texts = vec![&json[..]];
        if let Entry::Request(exchange) = entry {
            texts.push(&exchange.request_body.bytes);
            texts.extend(exchange.response_body().map(|body| &body.bytes[..]));
        }
        texts.iter().any(|text| self.typed.iter().any(|typed| memchr::memmem::find(text, typed.as_bytes()).is_some()))
    }
}

impl Recorder {
    /// For what the person has typed in a handover, which the page may send or show afterwards.
    pub(super) fn withhold(&self, typed: &str) {
        if self.redactor.remember(typed) {
            self.attended.write().typed.extend(secret_spellings(typed));
        }
    }

    /// An event that holds such a text is stored masked, where others are masked only when they are read.
    pub(crate) fn scrub(&self, event: &mut Event) {
        if self.attended.read().is_typed_in(&event.entry) {
            self.redactor.event(event);
        }
    }

    pub(crate) fn note_effect(&self, tab: TabId, seq: Seq) {
        if self.attended.read().observed.contains(&tab) {
            self.attended.write().latest_effects.insert(tab, seq);
        }
    }
}
