//! Room on the disk of the traffic database: how much it needs, and three small files for when there is none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ffi};

use crate::damage::beside;

const RESERVE_BYTES: usize = 1 << 20;
/// The writer leaves no more growth than this in the log, so that the reserve covers it.
pub(crate) const MOST_GROWTH_DUE: u64 = RESERVE_BYTES as u64 / 2;
const PROBE_BYTES: usize = 64 << 10;

/// By how many bytes the next checkpoint will grow the database's file, the open transaction included.
pub(crate) fn growth_due(db: &Connection) -> rusqlite::Result<u64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size: u64 = db.prepare_cached(sql)?.query_row([], |row| row.get(0))?;
    let file = fs::metadata(db.path().unwrap_or_default()).map_or(size, |file| file.len());
    Ok(size.saturating_sub(file))
}

/// Refuses a transaction that the log has room for and the database has not. Once the log holds such pages, no
/// checkpoint can empty it, and nothing can be deleted. `due_before` is from the start of the transaction.
pub(crate) fn check_growth(db: &Connection, due_before: u64) -> rusqlite::Result<()> {
    let due = growth_due(db)?;
    let added = due.saturating_sub(due_before);
    // What it adds may need room in the log as well.
    if added > 0 && available(Path::new(db.path().unwrap_or_default())).is_some_and(|bytes| bytes < due + added) {
        let why = "database or disk is full".to_owned();
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_FULL), Some(why)));
    }
    Ok(())
}

/// `None` if the file system does not tell.
#[cfg(unix)]
fn available(path: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn available(_: &Path) -> Option<u64> {
    None
}

/// Deleting rows takes room, and so does opening a database. The reserve is given up for those.
pub(crate) fn keep_reserve(database: &Path) {
    let path = beside(database, ".reserve");
    if !path.exists() && fill(&path, RESERVE_BYTES).is_err() {
        let _ = fs::remove_file(path);
    }
}

/// False if there was none to give up.
pub fn release_reserve(database: &Path) -> bool {
    fs::remove_file(beside(database, ".reserve")).is_ok()
}

/// A write to the database proves nothing, since it may reuse room that the file has.
pub(crate) fn probe(database: &Path) -> io::Result<()> {
    let path = beside(database, ".probe");
    let written = fill(&path, PROBE_BYTES);
    let _ = fs::remove_file(path);
    written
}

/// Tells the next process that this one had events in memory alone. An empty file fits on a full disk.
pub(crate) fn mark_unwritten(database: &Path, timeline: u64) {
    let _ = fill(&unwritten_mark(database, timeline), 0);
}

/// False if there was no such mark.
pub(crate) fn unmark_unwritten(database: &Path, timeline: u64) -> bool {
    fs::remove_file(unwritten_mark(database, timeline)).is_ok()
}

fn unwritten_mark(database: &Path, timeline: u64) -> PathBuf {
    beside(database, &format!(".unwritten-{timeline}"))
}

fn fill(path: &Path, bytes: usize) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(&vec![0; bytes])
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn growth_is_due_from_a_write_until_its_checkpoint() {
        let folder = tempfile::tempdir().unwrap();
        let db = crate::database::open(&folder.path().join("db"), &["CREATE TABLE t (a);"]).unwrap();
        db.execute("INSERT INTO t VALUES (zeroblob(500000))", []).unwrap();
        assert!((500_000..600_000).contains(&growth_due(&db).unwrap()));
        assert_eq!(check_growth(&db, 0), Ok(()));
        crate::erase::reuse_log(&db);
        assert_eq!(growth_due(&db), Ok(0));
    }
}
