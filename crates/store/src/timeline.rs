//! One namespace's ordered log. It numbers every event, so a cursor or an action's effects are a range of numbers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tapline_model::{Cause, Entry, Event, Failure, Gap, Millis, Result, Seq, TabId};

use crate::database::from_json;
use crate::retention::{self, Cut, CutReason};
use crate::stretches::Stretches;
use crate::traffic::{LAST_SEQ, key};
use crate::writer::{self, Command, Item};
use crate::{Found, Query, Retention, Traffic};

/// Past this many unwritten bytes, events are dropped and a gap takes their place.
const QUEUE_LIMIT: usize = 128 << 20;

pub struct Timeline {
    traffic: Traffic,
    ledger: Arc<Ledger>,
    /// Held from taking a number until the event is queued, so that the writer sees numbers in order.
    numbering: Mutex<()>,
}

/// The last number given out for each kind of id. They are stored, so that no id comes back after a restart.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    seq: AtomicU64,
    pub actions: AtomicU64,
    pub requests: AtomicU64,
    pub console: AtomicU64,
    pub tabs: AtomicU64,
    pub jobs: AtomicU64,
    pub refs: Arc<AtomicU64>,
}

/// The part of a timeline that the writer shares.
pub(crate) struct Ledger {
    pub id: u64,
    pub counters: Counters,
    pub stretches: Stretches,
    lost: Mutex<Option<Gap>>,
}

impl Ledger {
    pub(crate) fn lose(&self, reason: String) {
        let mut lost = self.lost.lock();
        let dropped = lost.as_ref().and_then(|gap| gap.dropped).unwrap_or(0) + 1;
        *lost = Some(Gap { reason, dropped: Some(dropped) });
    }
}

impl Traffic {
    /// Opens a namespace's timeline. There must be one [`Timeline`] for it at a time.
    pub async fn timeline(&self, namespace: &str, retention: Retention) -> Result<Timeline> {
        let namespace = namespace.to_owned();
        let ledger = self.write(move |db| {
            let (id, counters) = db.query_row(
                "INSERT INTO timelines (namespace, max_age_ms, max_bytes) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET max_age_ms = ?2, max_bytes = ?3 RETURNING id, counters",
                params![namespace, retention.max_age_ms, retention.max_bytes],
                |row| Ok((row.get(0)?, from_json(row, 1)?)),
            )?;
            interrupt_open_requests(db, id)?;
            retention::enforce(db, id)?;
            Ok(Ledger { id, counters, stretches: Stretches::default(), lost: Mutex::default() })
        });
        Ok(Timeline { ledger: Arc::new(ledger.await?), traffic: self.clone(), numbering: Mutex::default() })
    }
}

/// Requests that an earlier process left open will never end.
fn interrupt_open_requests(db: &Connection, timeline: u64) -> rusqlite::Result<()> {
    let open: Vec<Event> = db
        .prepare("SELECT event FROM events INDEXED BY events_open WHERE open AND key BETWEEN ? AND ?")?
        .query_map([key(timeline, 0), key(timeline, LAST_SEQ)], |row| from_json(row, 0))?
        .collect::<Result<_, _>>()?;
    for mut event in open {
        if let Entry::Request(exchange) = &mut event.entry {
            exchange.ended = Some(exchange.response.as_ref().map_or(exchange.started, |response| response.at));
            exchange.failure = Some(Failure { cause: Cause::Interrupted, text: "tapline stopped".into() });
        }
        let growth = writer::put(db, timeline, &event)?;
        db.execute("UPDATE timelines SET bytes = bytes + ? WHERE id = ?", params![growth, timeline])?;
    }
    Ok(())
}

impl Timeline {
    pub fn counters(&self) -> &Counters {
        &self.ledger.counters
    }

    /// The number of the latest event.
    pub fn head(&self) -> Seq {
        self.counters().seq.load(Relaxed)
    }

    /// Gives the entry the next number and queues it. Never waits for the disk.
    pub fn record(&self, tab: Option<TabId>, at: Millis, entry: Entry) -> Seq {
        let _numbering = self.numbering.lock();
        self.record_gap();
        let seq = self.next_seq();
        self.revise(Event { seq, at, tab, entry });
        seq
    }

    /// Replaces a recorded event with a later state of it. Bodies left empty keep what was stored.
    pub fn revise(&self, event: Event) {
        if self.has_room() {
            self.queue(Item::Event(event));
        } else {
            self.ledger.lose("events arrived faster than the disk took them".into());
        }
    }

    /// Removes one event. The caller must leave a sign that it is missing.
    pub fn forget(&self, seq: Seq) {
        self.queue(Item::Forget(seq));
    }

    /// Keeps a secret beside the traffic that it was seen in, so that its echoes are still masked after a restart.
    pub fn keep_secret(&self, secret: String) {
        self.queue(Item::Secret(secret));
    }

    /// Queues the counters, for ids that were given out with no event.
    pub fn save_counters(&self) {
        self.queue(Item::Counters);
    }

    pub async fn read(&self, query: Query) -> Result<Found> {
        {
            let _numbering = self.numbering.lock();
            self.record_gap();
        }
        let ledger = self.ledger.clone();
        self.traffic.read(move |db| query.run(db, &ledger)).await
    }

    /// The latest `limit` kept secrets, oldest first.
    pub async fn secrets(&self, limit: usize) -> Result<Vec<String>> {
        let id = self.ledger.id;
        let sql = "SELECT value FROM (SELECT * FROM secrets WHERE timeline = ? ORDER BY at DESC LIMIT ?) ORDER BY at";
        self.traffic.read(move |db| db.prepare(sql)?.query_map(params![id, limit], |row| row.get(0))?.collect()).await
    }

    /// Where the kept stretch begins, if anything was ever removed.
    pub async fn cut(&self) -> Result<Option<Cut>> {
        let id = self.ledger.id;
        self.traffic.read(move |db| retention::cut(db, id)).await
    }

    /// What the timeline counts against its quota.
    pub async fn bytes(&self) -> Result<u64> {
        let id = self.ledger.id;
        self.traffic
            .write(move |db| db.query_row("SELECT bytes FROM timelines WHERE id = ?", [id], |row| row.get(0)))
            .await
    }

    /// Removes every event so far and returns how many there were. Ids go on counting.
    pub async fn clear(&self) -> Result<usize> {
        let (id, cut) = (self.ledger.id, Cut { seq: self.head(), reason: CutReason::Cleared });
        self.traffic.write(move |db| retention::remove(db, id, cut)).await
    }

    pub async fn set_retention(&self, retention: Retention) -> Result<()> {
        let id = self.ledger.id;
        let change = move |db: &Connection| {
            let sql = "UPDATE timelines SET max_age_ms = ?, max_bytes = ? WHERE id = ?";
            db.execute(sql, params![retention.max_age_ms, retention.max_bytes, id])?;
            retention::enforce(db, id)
        };
        self.traffic.write(change).await
    }

    fn record_gap(&self) {
        let gap = self.ledger.lost.lock().take_if(|_| self.has_room());
        if let Some(gap) = gap {
            self.queue(Item::Event(Event {
                seq: self.next_seq(),
                at: crate::now(),
                tab: None,
                entry: Entry::Gap(gap),
            }));
        }
    }

    fn next_seq(&self) -> Seq {
        self.counters().seq.fetch_add(1, Relaxed) + 1
    }

    fn has_room(&self) -> bool {
        self.traffic.queued.load(Relaxed) < QUEUE_LIMIT
    }

    fn queue(&self, item: Item) {
        self.traffic.queued.fetch_add(item.weight(), Relaxed);
        self.traffic.send(Command::Put(self.ledger.clone(), item));
    }
}

#[cfg(test)]
mod tests;
