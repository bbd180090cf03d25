//! Forgetting traffic. A timeline only ever loses its oldest stretch, and remembers where and why.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tapline_model::Seq;

use crate::database::{from_json, to_json};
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

/// Applies every timeline's own limits, those of namespaces that nobody has opened since included.
pub(crate) fn sweep(db: &mut Connection) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    let ids: Vec<u64> =
        transaction.prepare("SELECT id FROM timelines")?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    ids.into_iter().try_for_each(|id| enforce(&transaction, id))?;
    transaction.commit()?;
    // Each step returns one free page to the file system.
    db.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.collect()
}

pub(crate) fn enforce(db: &Connection, timeline: u64) -> rusqlite::Result<()> {
    let sql = "SELECT bytes, max_bytes, max_age_ms FROM timelines WHERE id = ?";
    let (mut bytes, max_bytes, max_age_ms): (i64, i64, i64) = db.query_row(sql, [timeline], |row| row.try_into())?;
    // Going a tenth below the quota spares the next batch from cutting again.
    let allowed = if bytes > max_bytes { max_bytes - max_bytes / 10 } else { max_bytes };
    let oldest = crate::now().saturating_sub(max_age_ms);

    let mut last = None;
    let mut select = db.prepare(&format!("SELECT key, at, {ROW_SIZE} FROM events WHERE key BETWEEN ? AND ?"))?;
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
    last.map_or(Ok(0), |cut| remove(db, timeline, cut))?;
    // A secret is kept for as long as any event that could echo it.
    let sql = "DELETE FROM secrets WHERE timeline = ?1 AND at < ?2
                   AND NOT EXISTS (SELECT 1 FROM events WHERE key BETWEEN ?3 AND ?4)";
    db.execute(sql, params![timeline, oldest, key(timeline, 0), key(timeline, LAST_SEQ)]).map(drop)
}

/// Deletes the events up to `cut` and returns how many there were.
pub(crate) fn remove(db: &Connection, timeline: u64, cut: Cut) -> rusqlite::Result<usize> {
    let range = [key(timeline, 0), key(timeline, cut.seq)];
    let sql = format!("SELECT ifnull(sum({ROW_SIZE}), 0) FROM events WHERE key BETWEEN ? AND ?");
    let freed: i64 = db.query_row(&sql, range, |row| row.get(0))?;
    db.execute(
        "UPDATE timelines SET bytes = bytes - ?, cut_seq = ?, cut_reason = ? WHERE id = ?",
        params![freed, cut.seq, to_json(&cut.reason)?, timeline],
    )?;
    crate::stretches::remove(db, range)?;
    db.execute("DELETE FROM events WHERE key BETWEEN ? AND ?", range)
}
