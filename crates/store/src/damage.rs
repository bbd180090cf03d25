//! A database that cannot be trusted is moved out of the way, whole, so that tapline starts and nothing is deleted.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tapline_model::{Code, Context, Error, Result};

/// A larger file is checked only once a read or write has met damage, since the check reads all of it.
const ALWAYS_CHECKED: u64 = 16 << 20;
const SUSPECT: &str = ".suspect";

pub struct SetAside {
    pub path: PathBuf,
    /// What SQLite found.
    pub damage: String,
}

/// To be called before the database is opened.
pub fn set_aside_if_damaged(path: &Path) -> Result<Option<SetAside>> {
    let Ok(metadata) = path.metadata() else { return Ok(None) };
    let is_suspect = std::fs::remove_file(beside(path, SUSPECT)).is_ok();
    let Some(damage) = damage(path, is_suspect || metadata.len() <= ALWAYS_CHECKED) else { return Ok(None) };
    let kept = beside(path, &format!(".damaged-{}", crate::now()));
    // The log goes first: left beside a new database, it would be lost.
    for part in ["-wal", "-shm", ""].into_iter().filter(|part| beside(path, part).exists()) {
        let doing = format_args!("{} is damaged, and cannot be set aside", path.display());
        std::fs::rename(beside(path, part), beside(&kept, part)).or_code(Code::Storage, doing)?;
    }
    Ok(Some(SetAside { path: kept, damage }))
}

/// It opens the file read-only, so that the file and its log stay as they were found.
fn damage(path: &Path, thoroughly: bool) -> Option<String> {
    let check =
        if thoroughly { "PRAGMA quick_check(1)" } else { "SELECT iif(count(*), 'ok', 'ok') FROM sqlite_schema" };
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    match db.query_row(check, [], |row| row.get::<_, String>(0)) {
        Ok(found) => (found != "ok").then(|| found.lines().last().unwrap_or_default().to_owned()),
        Err(error) => is_damage(&error).then(|| error.to_string()),
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

pub(crate) fn is_lack_of_room(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}

/// The error of a read or write, with its remedy.
pub(crate) fn explain(db: &Connection, doing: &str, error: &rusqlite::Error) -> Error {
    let (path, told) =
        (Path::new(db.path().unwrap_or_default()), Error::new(Code::Storage, format!("{doing}: {error}")));
    if is_damage(error) && std::fs::write(beside(path, SUSPECT), "").is_ok() {
        told.hint(format!("run `tapline stop`; the next start sets {} aside", path.display()))
    } else if is_lack_of_room(error) {
        told.hint(format!("make room on the disk of {}, and try again", path.display()))
    } else {
        told
    }
}

pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With one page of its table overwritten.
    fn damaged(path: &Path, bytes: u64) {
        let db = crate::database::open(path, &["CREATE TABLE t (a); INSERT INTO t VALUES (1);"]).unwrap();
        db.execute("CREATE TABLE ballast AS SELECT zeroblob(?)", [bytes]).unwrap();
        let page: usize =
            db.query_row("SELECT rootpage FROM sqlite_schema WHERE name = 't'", [], |row| row.get(0)).unwrap();
        drop(db);
        let mut file = std::fs::read(path).unwrap();
        file[(page - 1) * 4096..page * 4096].fill(0xff);
        std::fs::write(path, file).unwrap();
    }

    #[test]
    fn damage_deep_in_a_large_file_is_dealt_with_once_it_has_been_met() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        damaged(&path, ALWAYS_CHECKED);
        let before = std::fs::read(&path).unwrap();
        assert!(set_aside_if_damaged(&path).unwrap().is_none());

        let db = crate::database::connect(&path).unwrap();
        let error = db.query_row("SELECT a FROM t", [], |_| Ok(())).unwrap_err();
        assert!(explain(&db, "reading", &error).to_string().contains("tapline stop"));
        drop(db);
        let kept = set_aside_if_damaged(&path).unwrap().unwrap().path;
        assert!(!path.exists() && std::fs::read(kept).unwrap() == before);
    }
}
