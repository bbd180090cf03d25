//! Making what was deleted leave the files.
//!
//! SQLite keeps a deleted row in three places. `secure_delete = FAST` zeroes it within pages that stay in use. A vacuum
//! overwrites or cuts off every free page. A truncating checkpoint empties the write-ahead log. `secure_delete = ON`
//! would spare the vacuum, but writes every expired body a second time, as zeros.

use rusqlite::{Connection, OptionalExtension, ffi, params};
use tapline_model::Seq;

use crate::database::to_json;
use crate::retention::{self, Cut, CutReason};
use crate::timeline::Ledger;
use crate::traffic::{LAST_SEQ, key};

/// How many rows or pages one transaction takes on. The log must have room for all that it changes.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    AtOnce = i32::MAX as isize,
    InSteps = 32,
}

/// Deletes the timeline's events up to `until`.
pub(crate) fn clear(db: &mut Connection, ledger: &Ledger, until: Seq, pace: Pace) -> rusqlite::Result<()> {
    let end_of_step = "SELECT key FROM events WHERE key BETWEEN ? AND ? ORDER BY key LIMIT 1 OFFSET ?";
    loop {
        reuse_log(db);
        let transaction = db.transaction()?;
        let range = params![key(ledger.id, 0), key(ledger.id, until), pace as i32];
        let last: Option<u64> = transaction.query_row(end_of_step, range, |row| row.get(0)).optional()?;
        let seq = last.map_or(until, |key| key & LAST_SEQ);
        retention::remove(&transaction, ledger.id, Cut { seq, reason: CutReason::Cleared })?;
        // The next process must number its events from beyond the cut.
        let counters = params![to_json(&ledger.counters)?, ledger.id];
        transaction.execute("UPDATE timelines SET counters = ? WHERE id = ?", counters)?;
        if seq == until {
            retention::start_afresh(&transaction, ledger.id)?;
            return transaction.commit();
        }
        transaction.commit()?;
    }
}

/// Leaves no trace in the files of any row that was deleted before.
pub(crate) fn scrub(db: &Connection, pace: Pace) -> rusqlite::Result<()> {
    let free_pages = || db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u64>(0));
    let mut free = free_pages()?;
    while free > 0 {
        let mut vacuum = db.prepare(&format!("PRAGMA incremental_vacuum({})", pace as i32))?;
        vacuum.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<()>>()?;
        reuse_log(db);
        let left = free_pages()?;
        if left >= free {
            // The file was not made for incremental vacuums.
            db.execute_batch("VACUUM")?;
            break;
        }
        free = left;
    }
    let is_blocked: bool = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked {
        let why = "a reader is holding its write-ahead log".to_owned();
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), Some(why)));
    }
    Ok(())
}

/// After a checkpoint, the next transaction writes over the log and does not add to it. Without one it may fit anyway.
pub(crate) fn reuse_log(db: &Connection) {
    let _ = db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
}
