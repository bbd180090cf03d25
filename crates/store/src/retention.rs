//! Forgetting traffic. A timeline only ever loses its oldest stretch, and remembers where and why.
//!
//! Clients of one namespace may ask for different limits. Each pair of limits that events were stored under is kept
//! until those events have gone, and the most generous of them hold.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tapline_model::{Millis, Seq};

use crate::database::{from_json, to_json};
use crate::shared_bodies::{IS_LAST_USE, SHARED_SIZE};
use crate::traffic::{LAST_SEQ, ROW_SIZE, key};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    pub max_age_ms: i64,
    pub max_bytes: i64,
}

/// Events up to and including `seq` are gone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub seq: Seq,
    pub reason: CutReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CutReason {
    Cleared,
    Age,
    Quota,
}

pub(crate) fn cut(db: &Connection, timeline: u64) -> rusqlite::Result<Option<Cut>> {
    db.prepare_cached("SELECT cut_seq, cut_reason FROM timelines WHERE id = ?")?.query_row([timeline], |row| {
        let seq = row.get(0)?;
        (seq > 0).then(|| Ok(Cut { seq, reason: from_json(row, 1)? })).transpose()
    })
}

/// The events from now on are stored under these limits too.
pub(crate) fn add(db: &Connection, timeline: u64, limits: Retention) -> rusqlite::Result<()> {
    // Events from before any limits were added were stored under the timeline's own.
    db.execute(
        "INSERT INTO retentions
         SELECT id, max_age_ms, max_bytes, (SELECT max(key) & ?3 FROM events WHERE key BETWEEN ?2 AND ?2 | ?3)
         FROM timelines WHERE id = ?1 AND bytes > 0 AND NOT EXISTS (SELECT 1 FROM retentions WHERE timeline = ?1)",
        params![timeline, key(timeline, 0), LAST_SEQ],
    )?;
    let sql = "INSERT OR REPLACE INTO retentions VALUES (?, ?, ?, NULL)";
    db.execute(sql, params![timeline, limits.max_age_ms, limits.max_bytes])?;
    take_most_generous(db, timeline)
}

/// The clients of an earlier process store nothing after `head`.
pub(crate) fn end_all(db: &Connection, timeline: u64, head: Seq) -> rusqlite::Result<()> {
    db.execute("UPDATE retentions SET until = ? WHERE timeline = ? AND until IS NULL", [head, timeline]).map(drop)
}

/// For a timeline that was cleared. Its limits stay until others are added.
pub(crate) fn start_afresh(db: &Connection, timeline: u64) -> rusqlite::Result<()> {
    db.execute("DELETE FROM retentions WHERE timeline = ?", [timeline]).map(drop)
}

fn take_most_generous(db: &Connection, timeline: u64) -> rusqlite::Result<()> {
    let spent = "DELETE FROM retentions WHERE timeline = ?1 AND until <= (SELECT cut_seq FROM timelines WHERE id = ?1)";
    db.execute(spent, [timeline])?;
    db.execute(
        "UPDATE timelines
         SET (max_age_ms, max_bytes) = (SELECT max(max_age_ms), max(max_bytes) FROM retentions WHERE timeline = ?1)
         WHERE id = ?1 AND EXISTS (SELECT 1 FROM retentions WHERE timeline = ?1)",
        [timeline],
    )?;
    Ok(())
}

/// The time before which the timeline's events have expired, by age or by size.
pub(crate) fn expired_before(db: &Connection, timeline: u64) -> rusqlite::Result<Millis> {
    let max_age_ms: i64 =
        db.query_row("SELECT max_age_ms FROM timelines WHERE id = ?", [timeline], |row| row.get(0))?;
    let by_age = crate::now().saturating_sub(max_age_ms);
    if cut(db, timeline)?.is_none_or(|cut| cut.reason != CutReason::Quota) {
        return Ok(by_age);
    }
    let sql = "SELECT (SELECT at FROM events WHERE key BETWEEN ? AND ? ORDER BY key LIMIT 1)";
    let oldest: Option<Millis> = db.query_row(sql, [key(timeline, 0), key(timeline, LAST_SEQ)], |row| row.get(0))?;
    Ok(oldest.unwrap_or_else(crate::now).max(by_age))
}

pub(crate) fn enforce(db: &Connection, timeline: u64) -> rusqlite::Result<()> {
    let sql = "SELECT bytes, max_bytes, max_age_ms FROM timelines WHERE id = ?";
    let (mut bytes, max_bytes, max_age_ms): (i64, i64, i64) = db.query_row(sql, [timeline], |row| row.try_into())?;
    // Going a tenth below the quota spares the next batch from cutting again.
    let allowed = if bytes > max_bytes { max_bytes - max_bytes / 10 } else { max_bytes };
    let oldest = crate::now().saturating_sub(max_age_ms);

    let mut last = None;
    let freed = format!("{ROW_SIZE} + iif({IS_LAST_USE}, {SHARED_SIZE}, 0)");
    let mut select = db.prepare(&format!("SELECT key, at, {freed} FROM events WHERE key BETWEEN ? AND ?"))?;
    let mut rows = select.query([key(timeline, 0), key(timeline, LAST_SEQ)])?;
    while let Some(row) = rows.next()? {
        let (key, at, size): (u64, i64, i64) = row.try_into()?;
        let reason = match (at < oldest, bytes > allowed) {
            (true, _) => CutReason::Age,
            (_, true) => CutReason::Quota,
            _ => break,
        };
        last = Some(Cut { seq: key & LAST_SEQ, reason });
        bytes -= size;
    }
    drop(rows);
    if let Some(cut) = last {
        remove(db, timeline, cut)?;
        take_most_generous(db, timeline)?;
    }
    Ok(())
}

/// Deletes the events up to `cut`.
pub(crate) fn remove(db: &Connection, timeline: u64, cut: Cut) -> rusqlite::Result<()> {
    let range = [key(timeline, 0), key(timeline, cut.seq)];
    let sql = format!("SELECT ifnull(sum({ROW_SIZE}), 0) FROM events WHERE key BETWEEN ? AND ?");
    let freed: i64 = db.query_row(&sql, range, |row| row.get(0))?;
    db.execute(
        "UPDATE timelines SET bytes = bytes - ?, cut_seq = ?, cut_reason = ? WHERE id = ?",
        params![freed, cut.seq, to_json(&cut.reason)?, timeline],
    )?;
    crate::stretches::remove(db, range)?;
    db.execute("DELETE FROM events WHERE key BETWEEN ? AND ?", range).map(drop)
}
