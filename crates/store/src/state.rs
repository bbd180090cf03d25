//! The durable database: each namespace's rules, and the key behind mask fingerprints.

use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tapline_model::{Code, Context, Result, RuleId};

use crate::database::{self, from_json, to_json};

const MIGRATIONS: &[&str] = &["
    CREATE TABLE keys (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
    INSERT INTO keys VALUES ('mask', randomblob(32));
    CREATE TABLE namespaces (name TEXT PRIMARY KEY, last_rule INTEGER NOT NULL) STRICT;
    CREATE TABLE rules (
        namespace TEXT NOT NULL,
        id INTEGER NOT NULL,
        rank INTEGER NOT NULL, -- the highest is tried first
        hits INTEGER NOT NULL DEFAULT 0,
        rule TEXT NOT NULL,
        PRIMARY KEY (namespace, id)
    ) STRICT;
"];

/// Every method blocks until the disk has the change.
pub struct State {
    db: Mutex<Connection>,
}

impl State {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { db: Mutex::new(database::open(path, MIGRATIONS)?) })
    }

    pub fn mask_key(&self) -> Result<[u8; 32]> {
        (self.db.lock().query_row("SELECT value FROM keys WHERE name = 'mask'", [], |row| row.get(0)))
            .or_code(Code::Storage, "cannot read the mask key")
    }

    /// A namespace's rules in the order they are tried, each with its hit count.
    pub fn rules<R: DeserializeOwned>(&self, namespace: &str) -> Result<Vec<(R, u64)>> {
        let db = self.db.lock();
        let read = || {
            db.prepare("SELECT rule, hits FROM rules WHERE namespace = ? ORDER BY rank DESC")?
                .query_map([namespace], |row| Ok((from_json(row, 0)?, row.get(1)?)))?
                .collect::<rusqlite::Result<_>>()
        };
        read().or_code(Code::Storage, "cannot read the rules")
    }

    /// Stores the rule that `make` builds around a new id, ahead of the others.
    pub fn add_rule<R: Serialize>(&self, namespace: &str, make: impl FnOnce(RuleId) -> R) -> Result<R> {
        self.change("cannot store the rule", |db| {
            let id = db.query_row(
                "INSERT INTO namespaces VALUES (?, 1)
                 ON CONFLICT DO UPDATE SET last_rule = last_rule + 1 RETURNING last_rule",
                [namespace],
                |row| row.get(0),
            )?;
            let rule = make(RuleId(id));
            let sql = "INSERT INTO rules (namespace, id, rank, rule) VALUES (?1, ?2, ?2, ?3)";
            db.execute(sql, params![namespace, id, to_json(&rule)?])?;
            Ok(rule)
        })
    }

    pub fn delete_rules(&self, namespace: &str, ids: &[RuleId]) -> Result<()> {
        self.change("cannot delete the rule", |db| {
            let mut delete = db.prepare("DELETE FROM rules WHERE namespace = ? AND id = ?")?;
            ids.iter().try_for_each(|id| delete.execute(params![namespace, id.0]).map(drop))
        })
    }

    pub fn save_hits(&self, namespace: &str, hits: &[(RuleId, u64)]) -> Result<()> {
        self.change("cannot store hit counts", |db| {
            let mut update = db.prepare("UPDATE rules SET hits = ?3 WHERE namespace = ?1 AND id = ?2 AND hits < ?3")?;
            hits.iter().try_for_each(|(id, hits)| update.execute(params![namespace, id.0, hits]).map(drop))
        })
    }

    fn change<T>(&self, doing: &str, apply: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut db = self.db.lock();
        let attempt = || {
            let transaction = db.transaction()?;
            let value = apply(&transaction)?;
            transaction.commit().map(|()| value)
        };
        attempt().or_code(Code::Storage, doing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_survive_reopening_newest_first_and_ids_are_not_reused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let state = State::open(&path).unwrap();
        for namespace in ["a", "a", "b", "a"] {
            state.add_rule(namespace, |id| id).unwrap();
        }
        state.delete_rules("a", &[RuleId(3)]).unwrap();
        state.save_hits("a", &[(RuleId(1), 5)]).unwrap();
        let key = state.mask_key().unwrap();
        drop(state);

        let state = State::open(&path).unwrap();
        assert_eq!(state.add_rule("a", |id| id).unwrap(), RuleId(4));
        assert_eq!(state.rules::<RuleId>("a").unwrap(), [(RuleId(4), 0), (RuleId(2), 0), (RuleId(1), 5)]);
        assert_eq!(state.mask_key().unwrap(), key);
    }
}
