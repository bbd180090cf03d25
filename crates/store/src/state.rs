//! The durable database: each namespace's rules with their history, its cases, and the key behind mask fingerprints.

use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tapline_model::{CaseId, Result, RuleId};

use crate::damage::explain;
use crate::database::{self, from_json, to_json};

const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE keys (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
    INSERT INTO keys VALUES ('mask', randomblob(32));
    CREATE TABLE namespaces (name TEXT PRIMARY KEY, layout TEXT NOT NULL, scenarios TEXT NOT NULL DEFAULT '{}') STRICT;
    CREATE TABLE rules (
        namespace TEXT NOT NULL,
        id INTEGER NOT NULL,
        hits INTEGER NOT NULL,
        rule TEXT NOT NULL,
        PRIMARY KEY (namespace, id)
    ) STRICT;
    CREATE TABLE changes (
        namespace TEXT NOT NULL,
        id INTEGER NOT NULL,
        undoes INTEGER,
        size INTEGER NOT NULL, -- of undo
        change TEXT NOT NULL,
        undo TEXT NOT NULL,
        PRIMARY KEY (namespace, id)
    ) STRICT;
    CREATE TABLE cases (
        namespace TEXT NOT NULL,
        id INTEGER NOT NULL,
        content TEXT, -- null once it is forgotten, which keeps its id taken
        PRIMARY KEY (namespace, id)
    ) STRICT;
",
    "
    CREATE TABLE collections (namespace TEXT PRIMARY KEY, items TEXT NOT NULL) STRICT;
",
];

const CHANGES_KEPT: u64 = 1000;
/// The latest change is kept whatever it takes.
const UNDO_BYTES_KEPT: u64 = 256 << 20;

/// Every method blocks until the disk has the change.
pub struct State {
    db: Mutex<Connection>,
}

/// One change to a namespace's rules, which is stored whole or not at all.
pub struct Commit<'a, R, L, C, U> {
    /// Each id with its rule and its hits. `None` deletes.
    pub rules: R,
    pub layout: &'a L,
    /// What the history shows, and what it takes to go back.
    pub change: &'a C,
    pub undo: &'a U,
    pub undoes: Option<u64>,
}

/// An entry of the history.
pub struct Logged<C> {
    pub id: u64,
    pub undoes: Option<u64>,
    pub change: C,
}

impl State {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { db: Mutex::new(database::open_lean(path, MIGRATIONS)?) })
    }

    pub fn mask_key(&self) -> Result<[u8; 32]> {
        let select = "SELECT value FROM keys WHERE name = 'mask'";
        self.transact("cannot read the mask key", |db| db.query_row(select, [], |row| row.get(0)))
    }

    /// Each with its hit count.
    pub fn rules<R: DeserializeOwned>(&self, namespace: &str) -> Result<Vec<(R, u64)>> {
        self.transact("cannot read the rules", |db| {
            let mut select = db.prepare("SELECT rule, hits FROM rules WHERE namespace = ? ORDER BY id")?;
            select.query_map([namespace], |row| Ok((from_json(row, 0)?, row.get(1)?)))?.collect()
        })
    }

    /// With the scenarios' states.
    pub fn layout<L: DeserializeOwned, S: DeserializeOwned>(&self, namespace: &str) -> Result<Option<(L, S)>> {
        self.transact("cannot read the rules", |db| {
            let sql = "SELECT layout, scenarios FROM namespaces WHERE name = ?";
            db.query_row(sql, [namespace], |row| Ok((from_json(row, 0)?, from_json(row, 1)?))).optional()
        })
    }

    /// Gives the change's number.
    pub fn commit(
        &self,
        namespace: &str,
        commit: Commit<
            impl IntoIterator<Item = (RuleId, Option<(impl Serialize, u64)>)>,
            impl Serialize,
            impl Serialize,
            impl Serialize,
        >,
    ) -> Result<u64> {
        self.transact("cannot store the rules", |db| {
            let mut put = db.prepare("INSERT OR REPLACE INTO rules VALUES (?, ?, ?, ?)")?;
            let mut delete = db.prepare("DELETE FROM rules WHERE namespace = ? AND id = ?")?;
            for (id, rule) in commit.rules {
                match rule {
                    Some((rule, hits)) => put.execute(params![namespace, id.0, hits, to_json(&rule)?])?,
                    None => delete.execute(params![namespace, id.0])?,
                };
            }
            let sql = "INSERT INTO namespaces (name, layout) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET layout = ?2";
            db.execute(sql, params![namespace, to_json(commit.layout)?])?;

            let undo = to_json(commit.undo)?;
            let id = db.query_row(
                "INSERT INTO changes SELECT ?1, ifnull(max(id), 0) + 1, ?2, ?3, ?4, ?5 FROM changes WHERE namespace = ?1
                 RETURNING id",
                params![namespace, commit.undoes, undo.len(), to_json(commit.change)?, undo],
                |row| row.get(0),
            )?;
            db.execute(
                "DELETE FROM changes WHERE namespace = ?1 AND id < ?2 AND (id <= ?2 - ?3 OR id IN (
                     SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id DESC) AS total FROM changes WHERE namespace = ?1)
                     WHERE total > ?4))",
                params![namespace, id, CHANGES_KEPT, UNDO_BYTES_KEPT],
            )?;
            Ok(id)
        })
    }

    /// The latest first.
    pub fn changes<C: DeserializeOwned>(&self, namespace: &str) -> Result<Vec<Logged<C>>> {
        self.transact("cannot read the rules' history", |db| {
            let mut select =
                db.prepare("SELECT id, undoes, change FROM changes WHERE namespace = ? ORDER BY id DESC")?;
            let logged =
                |row: &rusqlite::Row| Ok(Logged { id: row.get(0)?, undoes: row.get(1)?, change: from_json(row, 2)? });
            select.query_map([namespace], logged)?.collect()
        })
    }

    pub fn undo<U: DeserializeOwned>(&self, namespace: &str, id: u64) -> Result<U> {
        self.transact("cannot read the rules' history", |db| {
            let sql = "SELECT undo FROM changes WHERE namespace = ? AND id = ?";
            db.query_row(sql, params![namespace, id], |row| from_json(row, 0))
        })
    }

    /// What requests have changed.
    pub fn save_progress(&self, namespace: &str, hits: &[(RuleId, u64)], scenarios: &impl Serialize) -> Result<()> {
        self.transact("cannot store hit counts", |db| {
            db.execute("UPDATE namespaces SET scenarios = ? WHERE name = ?", params![to_json(scenarios)?, namespace])?;
            let mut update =
                db.prepare("UPDATE rules SET hits = ?3 WHERE namespace = ?1 AND id = ?2 AND hits != ?3")?;
            hits.iter().try_for_each(|(id, hits)| update.execute(params![namespace, id.0, hits]).map(drop))
        })
    }

    pub fn collections<C: DeserializeOwned>(&self, namespace: &str) -> Result<Option<C>> {
        self.transact("cannot read the collections", |db| {
            let sql = "SELECT items FROM collections WHERE namespace = ?";
            db.query_row(sql, [namespace], |row| from_json(row, 0)).optional()
        })
    }

    pub fn save_collections(&self, namespace: &str, items: &impl Serialize) -> Result<()> {
        self.transact("cannot store the collections", |db| {
            db.execute("INSERT OR REPLACE INTO collections VALUES (?, ?)", params![namespace, to_json(items)?])
                .map(drop)
        })
    }

    /// All of them, or the one asked for.
    pub fn cases<C: DeserializeOwned>(&self, namespace: &str, only: Option<CaseId>) -> Result<Vec<(CaseId, C)>> {
        self.transact("cannot read the cases", |db| {
            let sql = "SELECT id, content FROM cases WHERE namespace = ? AND id = ifnull(?, id) AND content NOT NULL ORDER BY id";
            let read = |row: &rusqlite::Row| Ok((CaseId(row.get(0)?), from_json(row, 1)?));
            db.prepare(sql)?.query_map(params![namespace, only.map(|id| id.0)], read)?.collect()
        })
    }

    pub fn add_case(&self, namespace: &str, case: &impl Serialize) -> Result<CaseId> {
        self.transact("cannot store the case", |db| {
            let sql =
                "INSERT INTO cases SELECT ?1, ifnull(max(id), 0) + 1, ?2 FROM cases WHERE namespace = ?1 RETURNING id";
            db.query_row(sql, params![namespace, to_json(case)?], |row| row.get(0).map(CaseId))
        })
    }

    /// False if there is no such case.
    pub fn replace_case(&self, namespace: &str, id: CaseId, case: Option<&impl Serialize>) -> Result<bool> {
        self.transact("cannot store the case", |db| {
            let sql = "UPDATE cases SET content = ? WHERE namespace = ? AND id = ? AND content NOT NULL";
            Ok(db.execute(sql, params![case.map(to_json).transpose()?, namespace, id.0])? > 0)
        })
    }

    fn transact<T>(&self, doing: &str, apply: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut db = self.db.lock();
        let attempt = || {
            let transaction = db.transaction()?;
            let value = apply(&transaction)?;
            transaction.commit().map(|()| value)
        };
        attempt().map_err(|error| explain(&db, doing, &error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_and_their_history_survive_reopening_apart_from_other_namespaces() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let state = State::open(&path).unwrap();
        for (namespace, id, rule) in [("a", 1, Some(10)), ("a", 2, Some(20)), ("b", 1, Some(30)), ("a", 2, None)] {
            let rules = vec![(RuleId(id), rule.map(|rule| (rule, 0)))];
            state.commit(namespace, Commit { rules, layout: &id, change: &rule, undo: &id, undoes: None }).unwrap();
        }
        state.save_progress("a", &[(RuleId(1), 5)], &"paid").unwrap();
        let key = state.mask_key().unwrap();
        drop(state);

        let state = State::open(&path).unwrap();
        assert_eq!(state.rules::<u8>("a").unwrap(), [(10, 5)]);
        assert_eq!(state.layout("a").unwrap(), Some((2, "paid".to_owned())));
        let history = state.changes::<Option<u8>>("a").unwrap().into_iter().map(|logged| (logged.id, logged.change));
        assert_eq!(history.collect::<Vec<_>>(), [(3, None), (2, Some(20)), (1, Some(10))]);
        assert_eq!((state.undo("a", 2), state.mask_key()), (Ok(2), Ok(key)));
    }

    #[test]
    fn the_history_keeps_the_latest_changes_that_fit() {
        let state = State::open(Path::new(":memory:")).unwrap();
        let change = || {
            let rules = Vec::<(RuleId, Option<((), u64)>)>::new();
            state.commit("a", Commit { rules, layout: &0, change: &0, undo: &0, undoes: None }).unwrap()
        };
        let kept = || state.changes::<u8>("a").unwrap().iter().map(|logged| logged.id).collect::<Vec<_>>();
        (0..1001).for_each(|_| _ = change());
        assert_eq!(kept(), (2..=1001).rev().collect::<Vec<_>>());
        // Each change takes one byte, so with the next this one fills the history exactly.
        state.db.lock().execute("UPDATE changes SET size = ? WHERE id = 1001", [(256 << 20) - 1]).unwrap();
        assert_eq!((change(), kept()), (1002, vec![1002, 1001]));
        assert_eq!((change(), kept()), (1003, vec![1003, 1002]));
    }
}
