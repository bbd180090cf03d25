//! Three small files beside the traffic database, which are there for a full disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::damage::beside;

const RESERVE_BYTES: usize = 1 << 20;
const PROBE_BYTES: usize = 64 << 10;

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
