//! A page's scripts, styles and images come again with every load, and each is kept once for its timeline. Triggers
//! count it against the quota, and delete it with the last event that has it.

use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};
use tapline_model::{Event, Resource};

/// A smaller body costs less than its place in two indexes.
const LEAST_BYTES: usize = 512;

/// The response's body of a row of `events`, in SQL.
pub(crate) const RECEIVED: &str = "ifnull(received, (SELECT bytes FROM bodies WHERE id = events.body))";
/// The length of the shared body of a row of `events`, in SQL.
pub(crate) const SHARED_SIZE: &str = "ifnull((SELECT octet_length(bytes) FROM bodies WHERE id = events.body), 0)";
/// Whether no later row has that body, in SQL.
pub(crate) const IS_LAST_USE: &str =
    "NOT EXISTS (SELECT 1 FROM events AS later WHERE later.body = events.body AND later.key > events.key)";

/// Stores the event's response body unless it is there, and gives its id. `None` for one that is kept with its event.
pub(crate) fn store(db: &Connection, timeline: u64, event: &Event) -> rusqlite::Result<Option<i64>> {
    let loaded = event.exchange().filter(|it| it.resource.is_asset() || it.resource == Resource::Document);
    let loaded = loaded.filter(|exchange| event.tab.is_some() && !exchange.is_open());
    let Some(body) = loaded.and_then(|it| it.response_body()).filter(|body| body.bytes.len() >= LEAST_BYTES) else {
        return Ok(None);
    };
    let digest = Sha256::digest(&body.bytes);
    let mut select = db.prepare_cached("SELECT id FROM bodies WHERE timeline = ? AND digest = ?")?;
    if let Some(id) = select.query_row(params![timeline, &digest[..]], |row| row.get(0)).optional()? {
        return Ok(Some(id));
    }
    let mut insert = db.prepare_cached("INSERT INTO bodies (timeline, digest, bytes) VALUES (?, ?, ?)")?;
    insert.insert(params![timeline, &digest[..], &body.bytes[..]]).map(Some)
}
