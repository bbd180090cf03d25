//! The [`TextMarks`] of each stretch. The writer makes them when it has nothing else to do and traffic is light.
//! Until then a search reads the stretch.

use rusqlite::{Connection, OptionalExtension};
use tapline_model::{Event, TextMarks};

use crate::query::with_bodies;
use crate::shared_bodies::{RECEIVED, SHARED_SIZE};
use crate::stretches::{SHIFT, keys_of};
use crate::traffic::{LAST_SEQ, ROW_SIZE};

/// A larger stretch is always read: its marks would hold up the writer, and are seldom worth having.
const MOST_BYTES: u64 = 8 << 20;

/// Marks the latest stretch that lacks them and has stopped changing. `false` if there is none.
pub(crate) fn extend(db: &mut Connection) -> rusqlite::Result<bool> {
    let finished = "
        SELECT id FROM stretches AS this WHERE text IS NULL
            AND EXISTS (SELECT 1 FROM stretches WHERE id > this.id AND id <= this.id | ?1)
            AND NOT EXISTS (
                SELECT 1 FROM events INDEXED BY events_open
                WHERE open AND open = 1 AND key >= this.id << ?2 AND key < (this.id + 1) << ?2
            )
        ORDER BY id DESC LIMIT 1";
    let next = db.prepare_cached(finished)?.query_row((LAST_SEQ >> SHIFT, SHIFT), |row| row.get(0)).optional()?;
    let Some(id) = next else { return Ok(false) };
    let transaction = db.transaction()?;
    let TextMarks(text) = marks(&transaction, keys_of(id))?;
    transaction.prepare_cached("UPDATE stretches SET text = ? WHERE id = ?")?.execute((text, id))?;
    transaction.commit().map(|()| true)
}

fn marks(db: &Connection, keys: [u64; 2]) -> rusqlite::Result<TextMarks> {
    let size = format!("SELECT ifnull(sum({ROW_SIZE} + {SHARED_SIZE}), 0) FROM events WHERE key BETWEEN ? AND ?");
    if db.prepare_cached(&size)?.query_row(keys, |row| row.get::<_, u64>(0))? > MOST_BYTES {
        return Ok(TextMarks::default());
    }
    let mut select =
        db.prepare_cached(&format!("SELECT key, event, sent, {RECEIVED} FROM events WHERE key BETWEEN ? AND ?"))?;
    let events: Vec<Event> = select.query_map(keys, with_bodies)?.collect::<Result<_, _>>()?;
    Ok(TextMarks::of(&events))
}

pub(crate) fn load(db: &Connection, stretch: u64) -> rusqlite::Result<Option<TextMarks>> {
    let mut select = db.prepare_cached("SELECT text FROM stretches WHERE id = ? AND text IS NOT NULL")?;
    select.query_row([stretch], |row| row.get(0).map(TextMarks)).optional()
}
