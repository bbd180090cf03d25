//! What the disk has refused of one timeline. It waits in memory, where reads find it, until the writer can store it.

use std::collections::BTreeMap;

use tapline_model::{Entry, Event, Seq};

use crate::Retention;
use crate::item::{Item, SMALL_ITEM, weight};
use crate::secrets::Secret;

/// A piece is small, so that a little room on the disk already helps.
const PIECE_BYTES: usize = 512 << 10;

/// Only the writer changes it.
#[derive(Default)]
pub(crate) struct Backlog {
    /// The latest state of each event. `None` removes the stored one.
    pub events: BTreeMap<Seq, Option<Event>>,
    pub secrets: Vec<Secret>,
    retentions: Vec<Retention>,
    /// Events up to here were cleared, and may still be on the disk.
    pub cleared: Option<Seq>,
    /// Something was cleared, and its traces have yet to be removed from the files.
    pub needs_scrub: bool,
    bytes: usize,
}

impl Backlog {
    /// Roughly the memory that its events take.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn add(&mut self, item: Item) {
        match item {
            Item::Event(event) if self.cleared.is_some_and(|cleared| event.seq <= cleared) => {}
            Item::Event(mut event) => {
                if let Some(earlier) = self.remove(event.seq) {
                    keep_bodies(&mut event, &earlier);
                }
                self.bytes += weight(&event);
                self.events.insert(event.seq, Some(event));
            }
            Item::Forget(seq) => {
                self.remove(seq);
                self.bytes += SMALL_ITEM;
                self.events.insert(seq, None);
            }
            Item::Secret(secret) => self.secrets.push(secret),
            Item::Retention(retention) => self.retentions.push(retention),
            Item::Counters => {}
        }
    }

    /// Copies of what is to be written next. They stay here until [`Self::written`], so that no read misses them.
    pub(crate) fn next_piece(&self) -> Vec<Item> {
        let mut piece = vec![Item::Counters];
        piece.extend(self.retentions.iter().copied().map(Item::Retention));
        piece.extend(self.secrets.iter().cloned().map(Item::Secret));
        let mut bytes = 0;
        for (seq, event) in &self.events {
            let item = event.clone().map_or(Item::Forget(*seq), Item::Event);
            bytes += item.weight();
            piece.push(item);
            if bytes >= PIECE_BYTES {
                break;
            }
        }
        piece
    }

    pub(crate) fn written(&mut self, item: &Item) {
        match item {
            Item::Event(Event { seq, .. }) | Item::Forget(seq) => drop(self.remove(*seq)),
            Item::Secret(_) => self.secrets.clear(),
            Item::Retention(_) => self.retentions.clear(),
            Item::Counters => {}
        }
    }

    /// Drops the events up to `until`, and hides those on the disk.
    pub(crate) fn clear(&mut self, until: Seq) {
        let gone: Vec<Seq> = self.events.range(..=until).map(|(seq, _)| *seq).collect();
        for seq in gone {
            self.remove(seq);
        }
        self.cleared = Some(until);
    }

    fn remove(&mut self, seq: Seq) -> Option<Event> {
        let event = self.events.remove(&seq)?;
        self.bytes -= event.as_ref().map_or(SMALL_ITEM, weight);
        event
    }
}

/// A later state of an event leaves empty the bodies that have not changed.
pub(crate) fn keep_bodies(later: &mut Event, earlier: &Event) {
    let (Entry::Request(later), Some(earlier)) = (&mut later.entry, earlier.exchange()) else { return };
    if later.request_body.bytes.is_empty() {
        later.request_body.bytes = earlier.request_body.bytes.clone();
    }
    if let (Some(response), Some(body)) = (&mut later.response, earlier.response_body())
        && response.body.bytes.is_empty()
    {
        response.body.bytes = body.bytes.clone();
    }
}
