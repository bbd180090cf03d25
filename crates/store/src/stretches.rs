//! The [`Marks`] of each 256 events in a row, by which a filtered read passes over most of a long timeline.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension};
use tapline_model::{Event, Marks, Sieve};

const SHIFT: u32 = 8;

/// The stretches that one transaction adds to.
#[derive(Default)]
pub(crate) struct Marking(HashMap<u64, Marks>);

impl Marking {
    pub(crate) fn add(&mut self, key: u64, event: &Event) {
        self.0.entry(key >> SHIFT).or_default().add(event);
    }

    pub(crate) fn write(self, db: &Connection) -> rusqlite::Result<()> {
        for (id, Marks(mut marks)) in self.0 {
            let mut select = db.prepare_cached("SELECT marks FROM stretches WHERE id = ?")?;
            let stored: Option<[u8; Marks::BYTES]> = select.query_row([id], |row| row.get(0)).optional()?;
            marks.iter_mut().zip(stored.into_iter().flatten()).for_each(|(new, old)| *new |= old);
            db.prepare_cached("INSERT OR REPLACE INTO stretches VALUES (?, ?)")?.execute((id, marks))?;
        }
        Ok(())
    }
}

/// Gives `visit` the keys of each stretch that the sieve lets through, until it answers false.
pub(crate) fn sift(
    db: &Connection,
    keys: RangeInclusive<u64>,
    sieve: &Sieve,
    latest_first: bool,
    mut visit: impl FnMut(RangeInclusive<u64>) -> rusqlite::Result<bool>,
) -> rusqlite::Result<()> {
    let order = if latest_first { "DESC" } else { "" };
    let sql = format!("SELECT id, marks FROM stretches WHERE id BETWEEN ? AND ? ORDER BY id {order}");
    let mut select = db.prepare_cached(&sql)?;
    let mut rows = select.query([keys.start() >> SHIFT, keys.end() >> SHIFT])?;
    while let Some(row) = rows.next()? {
        let (id, marks): (u64, _) = row.try_into()?;
        let within = (id << SHIFT).max(*keys.start())..=(((id + 1) << SHIFT) - 1).min(*keys.end());
        if sieve.may_hold(&Marks(marks)) && !visit(within)? {
            break;
        }
    }
    Ok(())
}

/// Drops the stretches that lie wholly within these keys.
pub(crate) fn remove(db: &Connection, [first, last]: [u64; 2]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM stretches WHERE id >= ? AND id < ?", [first >> SHIFT, (last + 1) >> SHIFT]).map(drop)
}
