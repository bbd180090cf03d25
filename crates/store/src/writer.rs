//! The one thread that writes traffic. It gathers what has queued up into a transaction, so capture never waits on
//! the disk.

use std::collections::{BTreeMap, HashSet, btree_map};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use tapline_model::{Entry, Event, Seq, Source};

use crate::damage::explain;
use crate::database::to_json;
use crate::stretches::Marking;
use crate::timeline::Ledger;
use crate::traffic::{ROW_SIZE, key};
use crate::{retention, text_index};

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
        db.set_transaction_behavior(TransactionBehavior::Immediate);
        let (mut next_sweep, mut patience) = (Instant::now(), Duration::ZERO);
        loop {
            if Instant::now() >= next_sweep {
                report(retention::sweep(&mut db));
                next_sweep = Instant::now() + SWEEP_EVERY;
            }
            let first = match inbox.recv_timeout(patience) {
                Ok(command) => command,
                Err(RecvTimeoutError::Timeout) => {
                    patience = if report(text_index::extend(&mut db)) { Duration::ZERO } else { SWEEP_EVERY };
                    continue;
                }
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let (batch, task) = gather(first, &inbox);
            if let Err(error) = write(&mut db, &batch) {
                let error = explain(&db, "cannot write the timeline", &error).message;
                tracing::error!("{error}");
                let events = batch.iter().filter(|(_, item)| matches!(item, Item::Event(_)));
                events.for_each(|(ledger, _)| ledger.lose(error.clone()));
            }
            queued.fetch_sub(batch.iter().map(|(_, item)| item.weight()).sum(), Ordering::Release);
            patience = Duration::ZERO;
            if let Some(task) = task {
                task(&mut db);
            }
        }
    };
    std::thread::Builder::new().name("timeline".into()).spawn(run).map(|writer| writer.thread().clone())
}

fn report<T: Default>(result: rusqlite::Result<T>) -> T {
    result.inspect_err(|error| tracing::error!("timeline upkeep failed: {error}")).unwrap_or_default()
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

/// What one transaction does to one timeline.
struct Touched<'a> {
    ledger: &'a Ledger,
    cut: Seq,
    growth: i64,
    marking: Marking,
}

fn write(db: &mut Connection, batch: &[(Arc<Ledger>, Item)]) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    let (mut timelines, superseded) = (BTreeMap::new(), superseded(batch));
    for ((ledger, item), is_superseded) in batch.iter().zip(superseded) {
        let touched = match timelines.entry(ledger.id) {
            btree_map::Entry::Occupied(entry) => entry.into_mut(),
            btree_map::Entry::Vacant(entry) => {
                let cut = retention::cut(&transaction, ledger.id)?.map_or(0, |cut| cut.seq);
                entry.insert(Touched { ledger, cut, growth: 0, marking: Marking::default() })
            }
        };
        match item {
            // A request that ends after it was cleared or expired stays gone.
            Item::Event(event) if event.seq > touched.cut && !is_superseded => {
                touched.growth += put(&transaction, ledger.id, event)?;
                touched.marking.add(key(ledger.id, event.seq), event);
            }
            Item::Forget(seq) => {
                let mut delete =
                    transaction.prepare_cached(&format!("DELETE FROM events WHERE key = ? RETURNING {ROW_SIZE}"))?;
                touched.growth -=
                    delete.query_row([key(ledger.id, *seq)], |row| row.get::<_, i64>(0)).optional()?.unwrap_or(0);
            }
            Item::Secret(secret) => {
                let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO secrets VALUES (?, ?, ?)")?;
                insert.execute(params![ledger.id, secret, crate::now()])?;
            }
            Item::Event(_) | Item::Counters => {}
        }
    }
    for Touched { ledger, growth, marking, .. } in timelines.values_mut() {
        marking.write(&transaction)?;
        let sql = "UPDATE timelines SET counters = ?, bytes = bytes + ? WHERE id = ? RETURNING bytes > max_bytes";
        let values = params![to_json(&ledger.counters)?, *growth, ledger.id];
        if transaction.prepare_cached(sql)?.query_row(values, |row| row.get(0))? {
            retention::enforce(&transaction, ledger.id)?;
        }
    }
    transaction.commit()?;
    for Touched { ledger, cut, marking, .. } in timelines.into_values() {
        ledger.stretches.update(marking, key(ledger.id, cut));
    }
    Ok(())
}

/// For each item, whether a later state of its event makes it pointless to write.
fn superseded(batch: &[(Arc<Ledger>, Item)]) -> Vec<bool> {
    let mut later = HashSet::with_capacity(batch.len());
    let pointless = |(ledger, item): &(Arc<Ledger>, Item)| match item {
        Item::Event(event) => !later.insert(key(ledger.id, event.seq)) && bodies(event) == (None, None),
        _ => false,
    };
    let mut flags: Vec<bool> = batch.iter().rev().map(pointless).collect();
    flags.reverse();
    flags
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
    let (kind, tab, json) = (event.entry.kind() as u8, event.tab.map(|tab| tab.0), to_json(event)?);
    let mut insert =
        db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING")?;
    if insert.execute(params![key, at, kind, number, tab, open, json, sent, received])? == 1 {
        return Ok((json.len() + sent.map_or(0, <[u8]>::len) + received.map_or(0, <[u8]>::len)) as i64);
    }
    let mut select = db.prepare_cached(&format!("SELECT {ROW_SIZE} FROM events WHERE key = ?"))?;
    let mut size = || select.query_row([key], |row| row.get::<_, i64>(0));
    let before = size()?;
    db.prepare_cached(
        "UPDATE events SET open = ?, event = ?, sent = ifnull(?, sent), received = ifnull(?, received) WHERE key = ?",
    )?
    .execute(params![open, json, sent, received, key])?;
    Ok(size()? - before)
}

fn bodies(event: &Event) -> (Option<&[u8]>, Option<&[u8]>) {
    let Some(exchange) = event.exchange() else { return (None, None) };
    let [sent, received] = [Some(&exchange.request_body), exchange.response_body()]
        .map(|body| body.map(|body| &body.bytes[..]).filter(|bytes| !bytes.is_empty()));
    (sent, received)
}
