//! The [`Marks`] of each 256 events in a row, by which a filtered read passes over most of a long timeline.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};
use tapline_model::{Event, Marks, Sieve, TextMarks};

use crate::text_index;
use crate::traffic::{LAST_SEQ, key};

pub(crate) const SHIFT: u32 = 8;
/// Text marks past this are read from the disk by each search.
const MOST_HELD_TEXT: usize = 32 << 20;

/// One timeline's marks, held in memory from its first filtered read on: 4 MB for a million events, and more for their
/// text once it is searched.
#[derive(Default)]
pub(crate) struct Stretches(Mutex<Option<BTreeMap<u64, Held>>>);

struct Held {
    marks: Box<Marks>,
    /// Loaded by the first search that gets as far as this stretch.
    text: Option<TextMarks>,
}

impl From<Box<Marks>> for Held {
    fn from(marks: Box<Marks>) -> Self {
        Self { marks, text: None }
    }
}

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
            // Its text has changed, and is to be read again.
            db.prepare_cached("INSERT OR REPLACE INTO stretches VALUES (?, ?, NULL)")?.execute((id, marks.0))?;
        }
        Ok(())
    }
}

impl Stretches {
    /// Takes in what has been committed, and lets go of the stretches before the key `cut`.
    pub(crate) fn update(&self, written: Marking, cut: u64) {
        if let Some(held) = &mut *self.0.lock() {
            held.extend(written.0.into_iter().map(|(id, marks)| (id, marks.into())));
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
        let (mut passed, unknown, needs_text) = (Vec::new(), TextMarks::default(), sieve.needs_text());
        let mut held_text: usize = held.values().filter_map(|held| held.text.as_ref()).map(|text| text.0.len()).sum();
        for (&id, Held { marks, text }) in held.range_mut(first >> SHIFT..=last >> SHIFT) {
            let is_wanted = needs_text && text.is_none() && sieve.may_hold(marks, &unknown);
            let loaded = if is_wanted { text_index::load(db, id)? } else { None };
            if sieve.may_hold(marks, text.as_ref().or(loaded.as_ref()).unwrap_or(&unknown)) {
                let [start, end] = keys_of(id);
                passed.push(start.max(first)..=end.min(last));
            }
            if let Some(loaded) = loaded.filter(|loaded| held_text + loaded.0.len() <= MOST_HELD_TEXT) {
                held_text += loaded.0.len();
                *text = Some(loaded);
            }
        }
        Ok(passed)
    }
}

/// The first and last key of a stretch.
pub(crate) fn keys_of(id: u64) -> [u64; 2] {
    [id << SHIFT, ((id + 1) << SHIFT) - 1]
}

fn load(db: &Connection, timeline: u64) -> rusqlite::Result<BTreeMap<u64, Held>> {
    let ids = [0, LAST_SEQ].map(|seq| key(timeline, seq) >> SHIFT);
    let mut select = db.prepare("SELECT id, marks FROM stretches WHERE id BETWEEN ? AND ?")?;
    select.query_map(ids, |row| Ok((row.get(0)?, Box::new(Marks(row.get(1)?)).into())))?.collect()
}

/// Drops the stretches that lie wholly within these keys.
pub(crate) fn remove(db: &Connection, [first, last]: [u64; 2]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM stretches WHERE id >= ? AND id < ?", [first >> SHIFT, (last + 1) >> SHIFT]).map(drop)
}

#[cfg(test)]
mod tests {
    use tapline_model::Filter;

    use super::*;

    #[test]
    fn text_marks_past_the_most_held_still_rule_stretches_out() {
        const EACH: usize = 1 << 20;
        let db = Connection::open_in_memory().unwrap();
        db.execute("CREATE TABLE stretches (id INTEGER PRIMARY KEY, marks BLOB, text BLOB)", []).unwrap();
        let last = (MOST_HELD_TEXT / EACH + 2) as u64;
        for id in 0..=last {
            let text = vec![if id == last { u8::MAX } else { 0 }; EACH];
            db.execute("INSERT INTO stretches VALUES (?, ?, ?)", (id, [0u8; Marks::BYTES], text)).unwrap();
        }
        let (stretches, sieve) = (Stretches::default(), "refunded".parse::<Filter>().unwrap().sieve().unwrap());
        let [start, end] = keys_of(last);
        for _ in 0..2 {
            assert_eq!(stretches.sift(&db, 0, 0..=end, &sieve).unwrap(), [start..=end]);
        }
        let held = stretches.0.into_inner().unwrap().into_values().filter_map(|held| held.text);
        assert_eq!(held.map(|text| text.0.len()).sum::<usize>(), MOST_HELD_TEXT);
    }
}
