//! Opening a database and bringing its schema up to date.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use tapline_model::{Code, Context, Error, Result};

const LEAN_PAGES: u32 = 32;

/// Opens `path` and applies the `migrations` it lacks, all or none. Its `user_version` counts those applied, so a
/// released migration is never edited: a change is a new entry.
pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let doing = format!("cannot open {}", path.display());
    let mut db = connect(path).or_code(Code::Storage, &doing)?;
    let version: usize =
        db.pragma_query_value(None, "user_version", |row| row.get(0)).or_code(Code::Storage, &doing)?;
    let Some(lacking) = migrations.get(version..) else {
        let known = migrations.len();
        let message = format!("{} has schema version {version}, and this tapline knows {known}", path.display());
        return Err(Error::new(Code::Storage, message).hint("upgrade tapline, or set TAPLINE_HOME to another folder"));
    };
    migrate(&mut db, lacking, migrations.len()).or_code(Code::Storage, &doing)?;
    Ok(db)
}

/// For a database that is written a row at a time and seldom read. With SQLite's usual 2 MB of cache, the process would
/// grow with it for hours, to hold pages that the system has cached too.
pub(crate) fn open_lean(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let db = open(path, migrations)?;
    db.pragma_update(None, "cache_size", LEAN_PAGES)
        .or_code(Code::Storage, format_args!("cannot open {}", path.display()))?;
    Ok(db)
}

pub(crate) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(5))?;
    Ok(db)
}

fn migrate(db: &mut Connection, lacking: &[&str], version: usize) -> rusqlite::Result<()> {
    if lacking.is_empty() {
        return Ok(());
    }
    // Both are stored in the file, and the first takes effect only before any table exists.
    db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")?;
    let transaction = db.transaction()?;
    lacking.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", version)?;
    transaction.commit()
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (7);";

    #[test]
    fn an_older_database_gains_the_later_migrations_and_keeps_its_rows() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        drop(open(&path, &[FIRST]).unwrap());
        let db = open(&path, &[FIRST, "ALTER TABLE t ADD b DEFAULT 1;"]).unwrap();
        assert_eq!(db.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0)), Ok(8));
    }

    #[test]
    fn a_failed_migration_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        drop(open(&path, &[FIRST]).unwrap());
        assert!(open(&path, &[FIRST, "DELETE FROM t;", "nonsense"]).is_err());
        let db = open(&path, &[FIRST]).unwrap();
        assert_eq!(db.query_row("SELECT a FROM t", [], |row| row.get(0)), Ok(7));
    }

    #[test]
    fn a_newer_database_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        drop(open(&path, &[FIRST, "CREATE TABLE u (a);"]).unwrap());
        let before = std::fs::read(&path).unwrap();
        assert!(open(&path, &[FIRST]).unwrap_err().message.contains("schema version 2"));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
