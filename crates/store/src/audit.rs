//! The audit log: who called what, and how it went. What it is given has been masked.

use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, named_params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tapline_model::{Code, Context, Millis, Result};

use crate::damage::explain;
use crate::database::{self, from_json, to_json};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        project TEXT NOT NULL,
        namespace TEXT NOT NULL,
        client TEXT NOT NULL,
        tool TEXT NOT NULL,
        call TEXT NOT NULL
    ) STRICT;
    CREATE INDEX calls_of_project ON calls (project, id);
    CREATE TABLE resets (project TEXT NOT NULL, viewer TEXT NOT NULL, after INTEGER NOT NULL, at INTEGER NOT NULL,
        PRIMARY KEY (project, viewer)) STRICT;
"];

/// For each project, so that a busy one pushes out no other's.
const CALLS_KEPT: u64 = 100_000;
const TRIM_EVERY: i64 = 1000;

pub struct AuditLog {
    db: Mutex<Connection>,
}

/// Whose calls are meant.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub project: String,
    /// Absent for all of the project's. The ordinary one has the empty name.
    pub namespace: Option<String>,
}

#[derive(Default)]
pub struct CallQuery {
    pub after: u64,
    /// Part of its name.
    pub client: Option<String>,
    /// All of its id, or of its name if it has none.
    pub identity: Option<String>,
    pub tool: Option<String>,
    /// The latest so many.
    pub limit: Option<usize>,
}

impl Scope {
    fn viewer(&self) -> String {
        self.namespace.as_ref().map_or_else(String::new, |name| format!("in {name}"))
    }
}

impl AuditLog {
    pub fn open(path: &Path) -> Result<Self> {
        let db = database::open_lean(path, MIGRATIONS)?;
        // A call then waits for no disk, and outlives the process all the same.
        db.pragma_update(None, "synchronous", "NORMAL").or_code(Code::Storage, "cannot open the audit log")?;
        Ok(Self { db: Mutex::new(db) })
    }

    pub fn add(&self, scope: &Scope, client: &str, tool: &str, call: &impl Serialize) -> Result<()> {
        let db = self.db.lock();
        let add = || {
            let row =
                params![scope.project, scope.namespace.as_deref().unwrap_or_default(), client, tool, to_json(call)?];
            db.prepare_cached("INSERT INTO calls (project, namespace, client, tool, call) VALUES (?, ?, ?, ?, ?)")?
                .execute(row)?;
            if db.last_insert_rowid() % TRIM_EVERY == 0 {
                let trim = "DELETE FROM calls WHERE project = ?1
                    AND id <= (SELECT id FROM calls WHERE project = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
                db.execute(trim, params![scope.project, CALLS_KEPT])?;
            }
            Ok::<_, rusqlite::Error>(())
        };
        add().map_err(|error| explain(&db, "cannot write the audit log", &error))
    }

    /// Oldest first, each with its number, and how many earlier ones the limit left out.
    pub fn calls<C: DeserializeOwned>(&self, scope: &Scope, query: &CallQuery) -> Result<(Vec<(u64, C)>, usize)> {
        let db = self.db.lock();
        let read = || {
            let mut select = db.prepare_cached(
                "SELECT id, call FROM calls WHERE project = :project AND id > :after
                    AND ifnull(namespace = :namespace, 1) AND ifnull(tool = :tool, 1) AND ifnull(instr(client, :client), 1)
                    AND (:identity IS NULL OR ifnull(json_extract(call, '$.agent'), client) = :identity)
                    ORDER BY id DESC",
            )?;
            let mut rows = select.query(named_params! {
                ":project": scope.project, ":namespace": scope.namespace, ":after": query.after.min(i64::MAX as u64),
                ":tool": query.tool, ":client": query.client, ":identity": query.identity,
            })?;
            let (mut calls, mut more) = (Vec::new(), 0);
            while let Some(row) = rows.next()? {
                match query.limit {
                    Some(limit) if calls.len() == limit => more += 1,
                    _ => calls.push((row.get(0)?, from_json(row, 1)?)),
                }
            }
            calls.reverse();
            Ok::<_, rusqlite::Error>((calls, more))
        };
        read().map_err(|error| explain(&db, "cannot read the audit log", &error))
    }

    /// Counting starts again from here. No call is deleted.
    pub fn reset(&self, scope: &Scope) -> Result<()> {
        let mark = "INSERT OR REPLACE INTO resets VALUES (?, ?, (SELECT ifnull(max(id), 0) FROM calls), ?)";
        let marked = self.db.lock().execute(mark, params![scope.project, scope.viewer(), crate::now()]);
        marked.map(drop).or_code(Code::Storage, "cannot write the audit log")
    }

    /// The last call before the latest reset, and when that was.
    pub fn latest_reset(&self, scope: &Scope) -> Result<(u64, Option<Millis>)> {
        let select = "SELECT ifnull(max(after), 0), max(at) FROM resets WHERE project = ? AND viewer = ?";
        let found = self.db.lock().query_row(select, params![scope.project, scope.viewer()], |row| row.try_into());
        found.or_code(Code::Storage, "cannot read the audit log")
    }
}
