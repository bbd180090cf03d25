//! The secrets that are remembered for masking. One is on the disk for as long as an event there holds it: any
//! shorter, and a restart would unmask that event; any longer, and it would outlive `clear` and expiry.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use rusqlite::{Connection, params};
use tapline_model::{Event, Millis, secret_spellings};

use crate::database::to_json;
use crate::item::bodies;
use crate::shared_bodies::RECEIVED;
use crate::traffic::{LAST_SEQ, key};

/// How many secrets one search looks for. It is more than a redactor remembers.
const MOST_SOUGHT: usize = 4096;
/// A long token is told from others by its end, where a JWT has its signature.
const TELLING_BYTES: usize = 48;

#[derive(Clone, Debug)]
pub struct Secret {
    pub value: String,
    /// It was typed or named as a secret, and not just seen in traffic.
    pub told: bool,
}

pub(crate) fn store(db: &Connection, timeline: u64, secret: &Secret) -> rusqlite::Result<()> {
    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?, ?)")?;
    insert.execute(params![timeline, secret.value, crate::now(), secret.told]).map(drop)
}

/// The `limit` that matter most, with the most important last: a stream of tokens must not push out a password.
pub(crate) fn recall(db: &Connection, timeline: u64, limit: usize) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT value FROM (SELECT * FROM secrets WHERE timeline = ? ORDER BY told DESC, at DESC LIMIT ?)
               ORDER BY told, at";
    db.prepare(sql)?.query_map(params![timeline, limit], |row| row.get(0))?.collect()
}

/// Deletes the secrets last seen before `before` that no stored event holds, and gives them.
pub(crate) fn remove_unused(db: &Connection, timeline: u64, before: Millis) -> rusqlite::Result<Vec<Secret>> {
    let old: Vec<Secret> = db
        .prepare("SELECT value, told FROM secrets WHERE timeline = ? AND at < ? ORDER BY at")?
        .query_map(params![timeline, before], |row| Ok(Secret { value: row.get(0)?, told: row.get(1)? }))?
        .collect::<Result<_, _>>()?;
    let mut update = db.prepare("UPDATE secrets SET at = max(at, ?) WHERE timeline = ? AND value = ?")?;
    let mut delete = db.prepare("DELETE FROM secrets WHERE timeline = ? AND value = ?")?;
    let mut unused = Vec::new();
    for sought in old.chunks(MOST_SOUGHT) {
        let seen = last_seen(db, timeline, sought)?;
        for (index, secret) in sought.iter().enumerate() {
            if let Some(at) = seen.get(&index) {
                update.execute(params![at, timeline, secret.value])?;
            } else {
                delete.execute(params![timeline, secret.value])?;
                unused.push(secret.clone());
            }
        }
    }
    Ok(unused)
}

/// By each secret's index, the time of the latest event that holds it.
fn last_seen(db: &Connection, timeline: u64, sought: &[Secret]) -> rusqlite::Result<HashMap<usize, Millis>> {
    let (search, mut seen) = (Search::of(sought), HashMap::new());
    let sql = format!("SELECT at, event, sent, {RECEIVED} FROM events WHERE key BETWEEN ? AND ? ORDER BY key DESC");
    let mut select = db.prepare(&sql)?;
    let mut rows = select.query([key(timeline, 0), key(timeline, LAST_SEQ)])?;
    while seen.len() < sought.len()
        && let Some(row) = rows.next()?
    {
        let at: Millis = row.get(0)?;
        for column in 1..=3 {
            for index in search.find(row.get_ref(column)?.as_bytes_or_null()?.unwrap_or_default()) {
                seen.entry(index).or_insert(at);
            }
        }
    }
    Ok(seen)
}

/// One timeline's secrets that have left the disk. This process still masks them, so it will not learn them anew: each
/// is stored again with the first event that holds it.
#[derive(Default)]
pub(crate) struct Removed {
    secrets: Vec<Secret>,
    /// `None` while there are no secrets.
    search: Option<Search>,
}

impl Removed {
    pub(crate) fn add(&mut self, secrets: Vec<Secret>) {
        if secrets.is_empty() {
            return;
        }
        self.secrets.extend(secrets);
        self.secrets.sort_by_key(|secret| secret.told);
        self.secrets.drain(..self.secrets.len().saturating_sub(MOST_SOUGHT));
        self.search = Some(Search::of(&self.secrets));
    }

    /// Stores those that the event holds, and gives their indexes.
    pub(crate) fn store_for(&self, db: &Connection, timeline: u64, event: &Event) -> rusqlite::Result<BTreeSet<usize>> {
        let Some(search) = &self.search else { return Ok(BTreeSet::new()) };
        let (json, (sent, received)) = (to_json(event)?, bodies(event));
        let texts = [Some(json.as_bytes()), sent, received];
        let found: BTreeSet<usize> = texts.into_iter().flatten().flat_map(|text| search.find(text)).collect();
        for index in &found {
            store(db, timeline, &self.secrets[*index])?;
        }
        Ok(found)
    }

    /// For when what [`Self::store_for`] did has been committed.
    pub(crate) fn stored(&mut self, indexes: &BTreeSet<usize>) {
        if indexes.is_empty() {
            return;
        }
        for index in indexes.iter().rev() {
            self.secrets.remove(*index);
        }
        self.search = (!self.secrets.is_empty()).then(|| Search::of(&self.secrets));
    }
}

/// Finds secrets in every spelling that masking knows.
struct Search {
    spellings: AhoCorasick,
    /// For each spelling, the index of its secret.
    owners: Vec<usize>,
}

impl Search {
    fn of(secrets: &[Secret]) -> Self {
        let (mut patterns, mut owners) = (Vec::new(), Vec::new());
        for (index, secret) in secrets.iter().enumerate() {
            for spelling in secret_spellings(&secret.value) {
                patterns.push(spelling.as_bytes()[spelling.len().saturating_sub(TELLING_BYTES)..].to_vec());
                owners.push(index);
            }
        }
        Self { spellings: AhoCorasick::new(patterns).expect("the patterns are few and short"), owners }
    }

    fn find<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        self.spellings.find_overlapping_iter(text).map(|found| self.owners[found.pattern().as_usize()])
    }
}
