//! The one thread that writes traffic. It gathers what has queued up into a transaction, so capture never waits on
//! the disk.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, params};
use tapline_model::{Entry, Event, Seq, Source};

use crate::damage::explain;
use crate::database::to_json;
use crate::retention;
use crate::stretches::Marking;
use crate::timeline::Ledger;
use crate::traffic::{ROW_SIZE, key};

/// How long a batch waits for company, unless a reader is waiting for it.
const GATHER: Duration = Duration::from_millis(100);
const NAP: Duration = Duration::from_millis(10);
const BATCH: usize = 4096;
const SWEEP_EVERY: Duration = Duration::from_secs(60);

type Task = Box<dyn FnOnce(&mut Connection) + Send>;

pub(crate) enum Command {
    Put(Arc<Ledger>, Item),
    Run(Task),
}

pub(crate) enum Item {
    /// A new event, or a later state of one. Bodies left empty keep what was stored.
    Event(Event),
    /// Removes the event at this place.
    Forget(Seq),
    Secret(String),
    /// Nothing but the ledger's counters.
    Counters,
}

impl Item {
    /// Roughly the memory it holds while queued.
    pub(crate) fn weight(&self) -> usize {
        let Self::Event(event) = self else { return 64 };
        let (sent, received) = bodies(event);
        let text = match &event.entry {
            Entry::Message(message) => message.data.len(),
            Entry::Console(entry) => entry.text.len(),
            _ => 0,
        };
        1024 + text + sent.map_or(0, <[u8]>::len) + received.map_or(0, <[u8]>::len)
    }
}

pub(crate) fn start(mut db: Connection, inbox: Receiver<Command>, queued: Arc<AtomicUsize>) -> std::io::Result<Thread> {
    let run = move || {
        // A power cut may cost the last moments of traffic, which is disposable; it cannot corrupt the file.
        report(db.pragma_update(None, "synchronous", "NORMAL"));
        let mut next_sweep = Instant::now();
        loop {
            if Instant::now() >= next_sweep {
                report(retention::sweep(&mut db));
                next_sweep = Instant::now() + SWEEP_EVERY;
            }
            let first = match inbox.recv_timeout(SWEEP_EVERY) {
                Ok(command) => command,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let (batch, task) = gather(first, &inbox);
            if let Err(error) = write(&mut db, &batch) {
                let error = explain(&db, "cannot write the timeline", &error).message;
                tracing::error!("{error}");
                let events = batch.iter().filter(|(_, item)| matches!(item, Item::Event(_)));
                events.for_each(|(ledger, _)| ledger.lose(error.clone()));
            }
            queued.fetch_sub(batch.iter().map(|(_, item)| item.weight()).sum(), Ordering::Relaxed);
            if let Some(task) = task {
                task(&mut db);
            }
        }
    };
    std::thread::Builder::new().name("timeline".into()).spawn(run).map(|writer| writer.thread().clone())
}

fn report(result: rusqlite::Result<()>) {
    if let Err(error) = result {
        tracing::error!("timeline upkeep failed: {error}");
    }
}

fn gather(first: Command, inbox: &Receiver<Command>) -> (Vec<(Arc<Ledger>, Item)>, Option<Task>) {
    let until = Instant::now() + GATHER;
    // Parked, and not waiting on the channel, it is woken by a task and not by every event.
    let next = || loop {
        match (inbox.try_recv(), until.checked_duration_since(Instant::now())) {
            (Err(TryRecvError::Empty), Some(left)) => std::thread::park_timeout(left.min(NAP)),
            (received, _) => return received.ok(),
        }
    };
    let rest = std::iter::from_fn(next);
    let mut batch = Vec::new();
    for command in std::iter::once(first).chain(rest).take(BATCH) {
        match command {
            Command::Put(ledger, item) => batch.push((ledger, item)),
            Command::Run(task) => return (batch, Some(task)),
        }
    }
    (batch, None)
}

fn write(db: &mut Connection, batch: &[(Arc<Ledger>, Item)]) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    let (mut touched, mut marking) = (HashMap::new(), Marking::default());
    let superseded = superseded(batch);
    for (index, (ledger, item)) in batch.iter().enumerate() {
        let (_, cut, growth) = match touched.entry(ledger.id) {
            std::collections::hash_map::Entry::Occupied(entry) => entry.into_mut(),
            entry => entry.or_insert((ledger, retention::cut(&transaction, ledger.id)?.map_or(0, |cut| cut.seq), 0)),
        };
        match item {
            // A request that ends after it was cleared or expired stays gone.
            Item::Event(event) if event.seq > *cut && !superseded.contains(&index) => {
                *growth += put(&transaction, ledger.id, event)?;
                marking.add(key(ledger.id, event.seq), event);
            }
            Item::Forget(seq) => {
                let mut delete =
                    transaction.prepare_cached(&format!("DELETE FROM events WHERE key = ? RETURNING {ROW_SIZE}"))?;
                *growth -=
                    delete.query_row([key(ledger.id, *seq)], |row| row.get::<_, i64>(0)).optional()?.unwrap_or(0);
            }
            Item::Secret(secret) => {
                let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?)")?;
                insert.execute(params![ledger.id, secret, crate::now()])?;
            }
            Item::Event(_) | Item::Counters => {}
        }
    }
    marking.write(&transaction)?;
    for (ledger, _, growth) in touched.into_values() {
        let sql = "UPDATE timelines SET counters = ?, bytes = bytes + ? WHERE id = ? RETURNING bytes > max_bytes";
        let values = params![to_json(&ledger.counters)?, growth, ledger.id];
        if transaction.prepare_cached(sql)?.query_row(values, |row| row.get(0))? {
            retention::enforce(&transaction, ledger.id)?;
        }
    }
    transaction.commit()
}

/// The states that a later one in the batch makes pointless to write.
fn superseded(batch: &[(Arc<Ledger>, Item)]) -> HashSet<usize> {
    let mut later = HashSet::new();
    let pointless = |(ledger, item): &(Arc<Ledger>, Item)| match item {
        Item::Event(event) => !later.insert(key(ledger.id, event.seq)) && bodies(event) == (None, None),
        _ => false,
    };
    let flags = batch.iter().rev().map(pointless);
    (0..batch.len()).rev().zip(flags).filter_map(|(index, pointless)| pointless.then_some(index)).collect()
}

/// Writes one event and returns by how many bytes the timeline grew.
pub(crate) fn put(db: &Connection, timeline: u64, event: &Event) -> rusqlite::Result<i64> {
    let key = key(timeline, event.seq);
    let (number, open) = match &event.entry {
        Entry::Action(action) => (Some(action.id.0), false),
        Entry::Request(exchange) => (Some(exchange.id.0), exchange.is_open()),
        Entry::Message(message) => (Some(message.request.0), false),
        Entry::Console(entry) => (Some(entry.id.0), false),
        _ => (None, false),
    };
    // Retention goes by this column, and an imported event may have happened years ago.
    let is_imported = event.exchange().is_some_and(|exchange| exchange.source == Source::Har);
    let at = if is_imported || event.message().is_some() { crate::now() } else { event.at };
    let (sent, received) = bodies(event);
    let mut size = db.prepare_cached(&format!("SELECT {ROW_SIZE} FROM events WHERE key = ?"))?;
    let before: Option<i64> = size.query_row([key], |row| row.get(0)).optional()?;
    let (kind, tab) = (event.entry.kind() as u8, event.tab.map(|tab| tab.0));
    db.prepare_cached(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
             open = excluded.open, event = excluded.event,
             sent = ifnull(excluded.sent, sent), received = ifnull(excluded.received, received)",
    )?
    .execute(params![key, at, kind, number, tab, open, to_json(event)?, sent, received])?;
    Ok(size.query_row([key], |row| row.get::<_, i64>(0))? - before.unwrap_or(0))
}

fn bodies(event: &Event) -> (Option<&[u8]>, Option<&[u8]>) {
    let Some(exchange) = event.exchange() else { return (None, None) };
    let [sent, received] = [Some(&exchange.request_body), exchange.response_body()]
        .map(|body| body.map(|body| &body.bytes[..]).filter(|bytes| !bytes.is_empty()));
    (sent, received)
}
