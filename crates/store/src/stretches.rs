//! The [`Marks`] of each 256 events in a row, by which a filtered read passes over most of a long timeline.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};
use tapline_model::{Event, Marks, Sieve};

use crate::traffic::{LAST_SEQ, key};

const SHIFT: u32 = 8;

/// One timeline's marks, held in memory from its first filtered read on: 4 MB for a million events.
#[derive(Default)]
pub(crate) struct Stretches(Mutex<Option<BTreeMap<u64, Box<Marks>>>>);

/// The stretches of one timeline that a transaction adds to.
#[derive(Default)]
pub(crate) struct Marking(HashMap<u64, Box<Marks>>);

impl Marking {
    pub(crate) fn add(&mut self, key: u64, event: &Event) {
        self.0.entry(key >> SHIFT).or_default().add(event);
    }

    pub(crate) fn write(&mut self, db: &Connection) -> rusqlite::Result<()> {
        for (id, marks) in &mut self.0 {
            let mut select = db.prepare_cached("SELECT marks FROM stretches WHERE id = ?")?;
            let stored: Option<[u8; Marks::BYTES]> = select.query_row([id], |row| row.get(0)).optional()?;
            marks.0.iter_mut().zip(stored.into_iter().flatten()).for_each(|(new, old)| *new |= old);
            db.prepare_cached("INSERT OR REPLACE INTO stretches VALUES (?, ?)")?.execute((id, marks.0))?;
        }
        Ok(())
    }
}

impl Stretches {
    /// Takes in what has been committed, and lets go of the stretches before the key `cut`.
    pub(crate) fn update(&self, written: Marking, cut: u64) {
        if let Some(held) = &mut *self.0.lock() {
            held.extend(written.0);
            *held = held.split_off(&(cut >> SHIFT));
        }
    }

    /// The keys of each stretch that the sieve lets through, in order.
    pub(crate) fn sift(
        &self,
        db: &Connection,
        timeline: u64,
        keys: RangeInclusive<u64>,
        sieve: &Sieve,
    ) -> rusqlite::Result<Vec<RangeInclusive<u64>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        // Loading under the lock, no commit can fall between what is loaded and the next update.
        let mut held = self.0.lock();
        let held = match &mut *held {
            Some(held) => held,
            empty => empty.insert(load(db, timeline)?),
        };
        let (first, last) = keys.into_inner();
        let passed = held.range(first >> SHIFT..=last >> SHIFT).filter(|(_, marks)| sieve.may_hold(marks));
        Ok(passed.map(|(id, _)| (id << SHIFT).max(first)..=(((id + 1) << SHIFT) - 1).min(last)).collect())
    }
}

fn load(db: &Connection, timeline: u64) -> rusqlite::Result<BTreeMap<u64, Box<Marks>>> {
    let ids = [0, LAST_SEQ].map(|seq| key(timeline, seq) >> SHIFT);
    let mut select = db.prepare("SELECT id, marks FROM stretches WHERE id BETWEEN ? AND ?")?;
    select.query_map(ids, |row| Ok((row.get(0)?, Box::new(Marks(row.get(1)?)))))?.collect()
}

/// Drops the stretches that lie wholly within these keys.
pub(crate) fn remove(db: &Connection, [first, last]: [u64; 2]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM stretches WHERE id >= ? AND id < ?", [first >> SHIFT, (last + 1) >> SHIFT]).map(drop)
}
