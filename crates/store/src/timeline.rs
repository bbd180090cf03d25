//! One namespace's ordered log. It numbers every event, so a cursor or an action's effects are a range of numbers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use tapline_model::{Body, Cause, Entry, Error, Event, Failure, Gap, Millis, Result, Seq, TabId};

use crate::backlog::Backlog;
use crate::damage::explain;
use crate::database::from_json;
use crate::dropped::Dropped;
use crate::item::Item;
use crate::retention::{self, Cut, CutReason};
use crate::stretches::Stretches;
use crate::traffic::{LAST_SEQ, key};
use crate::writer::Command;
use crate::{Found, Query, Retention, Secret, Traffic, batch, room, secrets};

/// Past this many unwritten bytes, events are dropped and a gap takes their place.
const WAITING_LIMIT: usize = 128 << 20;
/// Dropping then goes on down to this many, so that there is one long gap and not many short ones.
const WAITING_RESUME: usize = WAITING_LIMIT / 8 * 7;

pub struct Timeline {
    traffic: Traffic,
    ledger: Arc<Ledger>,
    /// Held from taking a number until the event is queued, so that the writer sees numbers in order.
    dropped: Mutex<Dropped>,
    /// Those that the writer has been told of.
    retentions: Mutex<Vec<Retention>>,
}

#[derive(Debug)]
pub struct Cleared {
    pub events: usize,
    /// Why the disk still has them. No read finds them, and the writer keeps trying.
    pub still_stored: Option<Error>,
}

/// The last number given out for each kind of id. They are stored, so that no id comes back after a restart.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    seq: AtomicU64,
    pub actions: AtomicU64,
    pub requests: AtomicU64,
    pub console: AtomicU64,
    pub statements: AtomicU64,
    pub probes: AtomicU64,
    pub tabs: AtomicU64,
    pub jobs: AtomicU64,
    pub refs: Arc<AtomicU64>,
}

/// The part of a timeline that the writer shares.
pub(crate) struct Ledger {
    pub id: u64,
    pub counters: Counters,
    pub stretches: Stretches,
    pub backlog: Mutex<Backlog>,
}

impl Traffic {
    /// Opens a namespace's timeline. There must be one [`Timeline`] for it at a time. Only a new one takes `retention`.
    pub async fn timeline(&self, namespace: &str, retention: Retention) -> Result<Timeline> {
        let namespace = namespace.to_owned();
        let opened = self.run(move |writer| {
            let ledger = writer.transact(|db| open_ledger(db, &namespace, retention))?;
            Ok((room::unmark_unwritten(&writer.path, ledger.id), Arc::new(ledger)))
        });
        let (has_lost_events, ledger) = opened.await?;
        let timeline =
            Timeline { ledger, traffic: self.clone(), dropped: Mutex::default(), retentions: Mutex::default() };
        if has_lost_events {
            let gap = Gap { reason: "tapline stopped with events that the disk had refused".into(), dropped: None };
            timeline.record(None, crate::now(), Entry::Gap(gap));
        }
        Ok(timeline)
    }
}

fn open_ledger(db: &Connection, namespace: &str, retention: Retention) -> rusqlite::Result<Ledger> {
    db.execute(
        "INSERT INTO timelines (namespace, max_age_ms, max_bytes) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        params![namespace, retention.max_age_ms, retention.max_bytes],
    )?;
    let select = "SELECT id, counters FROM timelines WHERE namespace = ?";
    let (id, counters): (u64, Counters) =
        db.query_row(select, [namespace], |row| Ok((row.get(0)?, from_json(row, 1)?)))?;
    interrupt_open_requests(db, id)?;
    retention::end_all(db, id, counters.seq.load(Relaxed))?;
    retention::enforce(db, id)?;
    Ok(Ledger { id, counters, stretches: Stretches::default(), backlog: Mutex::default() })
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
        let growth = batch::put(db, timeline, &event)?;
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
        self.add(Event::new(0, at, tab, entry))
    }

    /// Like [`Self::record`], for an event whose origin or cause its entry does not tell.
    pub fn add(&self, event: Event) -> Seq {
        let mut dropped = self.dropped.lock();
        let seq = self.counters().seq.fetch_add(1, Relaxed) + 1;
        let limit = if dropped.contains(seq - 1) { WAITING_RESUME } else { WAITING_LIMIT };
        if self.waiting_bytes() < limit {
            self.queue_gap(dropped.revised_gap());
            self.queue(Item::Event(Event { seq, ..event }));
        } else {
            self.queue_gap(dropped.add(seq));
        }
        seq
    }

    /// Replaces a recorded event with a later state of it. Bodies left empty keep what was stored.
    pub fn revise(&self, mut event: Event) {
        if self.dropped.lock().contains(event.seq) {
            return;
        }
        // How a request ended is kept in any case, or it would seem to be open still.
        if self.waiting_bytes() >= WAITING_LIMIT
            && let Entry::Request(exchange) = &mut event.entry
        {
            for body in exchange.bodies_mut().filter(|body| !body.bytes.is_empty()) {
                *body = Body { size: body.size, ..Body::missing("the disk was full or too slow") };
            }
        }
        self.queue(Item::Event(event));
    }

    /// Removes one event. The caller must leave a sign that it is missing.
    pub fn forget(&self, seq: Seq) {
        if !self.dropped.lock().contains(seq) {
            self.queue(Item::Forget(seq));
        }
    }

    /// Keeps a secret beside the traffic that it was seen in, so that its echoes are still masked after a restart.
    pub fn keep_secret(&self, secret: Secret) {
        self.queue(Item::Secret(secret));
    }

    /// The events from now on are stored under these limits. More generous ones that hold already go on holding.
    pub fn store_under(&self, retention: Retention) {
        let mut retentions = self.retentions.lock();
        if !retentions.contains(&retention) {
            retentions.push(retention);
            self.queue(Item::Retention(retention));
        }
    }

    /// Queues the counters, for ids that were given out with no event.
    pub fn save_counters(&self) {
        self.queue(Item::Counters);
    }

    pub async fn read(&self, query: Query) -> Result<Found> {
        let gap = {
            let mut dropped = self.dropped.lock();
            self.queue_gap(dropped.revised_gap());
            dropped.gap_at_start(query.after.saturating_add(1), query.until.unwrap_or(LAST_SEQ))
        };
        let ledger = self.ledger.clone();
        self.traffic.read(move |db| query.run(db, &ledger, gap)).await
    }

    /// Up to `limit` kept secrets, in the order in which to remember them.
    pub async fn secrets(&self, limit: usize) -> Result<Vec<String>> {
        let id = self.ledger.id;
        self.traffic.read(move |db| secrets::recall(db, id, limit)).await
    }

    /// Where the kept stretch begins, if anything was ever removed.
    pub async fn cut(&self) -> Result<Option<Cut>> {
        let (id, cleared) = (self.ledger.id, self.ledger.backlog.lock().cleared);
        match cleared {
            Some(seq) => Ok(Some(Cut { seq, reason: CutReason::Cleared })),
            None => self.traffic.read(move |db| retention::cut(db, id)).await,
        }
    }

    /// What the timeline counts against its quota.
    pub async fn bytes(&self) -> Result<u64> {
        let id = self.ledger.id;
        self.traffic
            .read(move |db| db.query_row("SELECT bytes FROM timelines WHERE id = ?", [id], |row| row.get(0)))
            .await
    }

    /// Removes every event so far, from the files too. Ids go on counting.
    pub async fn clear(&self) -> Result<Cleared> {
        self.retentions.lock().clear();
        let (ledger, head) = (self.ledger.clone(), self.head());
        let cleared = self.traffic.run(move |writer| {
            let events = count(&writer.db, &ledger, head);
            let events = events.map_err(|error| explain(&writer.db, "cannot read the timeline", &error))?;
            Ok(Cleared { events, still_stored: writer.erase(&ledger, Some(head)).err() })
        });
        cleared.await
    }

    /// Removes from the files what [`Self::forget`] took, and the secrets that only those events held.
    pub async fn erase_forgotten(&self) -> Result<()> {
        let ledger = self.ledger.clone();
        self.traffic.run(move |writer| writer.erase(&ledger, None)).await
    }

    fn waiting_bytes(&self) -> usize {
        self.traffic.waiting.queued.load(Relaxed) + self.traffic.waiting.refused.load(Relaxed)
    }

    fn queue_gap(&self, gap: Option<Event>) {
        if let Some(gap) = gap {
            self.queue(Item::Event(gap));
        }
    }

    fn queue(&self, item: Item) {
        self.traffic.waiting.queued.fetch_add(item.weight(), Relaxed);
        self.traffic.send(Command::Put(self.ledger.clone(), item));
    }
}

/// How many events a read up to `until` would find.
fn count(db: &Connection, ledger: &Ledger, until: Seq) -> rusqlite::Result<usize> {
    let mut select = db.prepare("SELECT count(*) FROM events WHERE key BETWEEN ? AND ?")?;
    let mut stored =
        |first, last| select.query_row([key(ledger.id, first), key(ledger.id, last)], |row| row.get::<_, usize>(0));
    let backlog = ledger.backlog.lock();
    let mut count = stored(backlog.cleared.unwrap_or(0) + 1, until)?;
    for (seq, event) in backlog.events.range(..=until) {
        count += usize::from(event.is_some());
        count -= stored(*seq, *seq)?;
    }
    Ok(count)
}

#[cfg(test)]
mod tests;
