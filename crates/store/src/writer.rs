//! The one thread that writes traffic. It gathers what has queued up into a transaction, so capture never waits on
//! the disk. What the disk refuses goes to its timeline's backlog, and is tried again.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};
use tapline_model::{Error, Millis, Result, Seq};

use crate::backlog::Backlog;
use crate::batch::{self, Batch};
use crate::damage::{explain, is_lack_of_room};
use crate::erase::{self, Pace};
use crate::item::Item;
use crate::secrets::{self, Removed};
use crate::timeline::Ledger;
use crate::{retention, room, text_index};

/// How long a batch waits for company, unless a reader is waiting for it.
const GATHER: Duration = Duration::from_millis(100);
const NAP: Duration = Duration::from_millis(10);
const BATCH: usize = 4096;
/// After a batch this large, traffic is heavy, and indexing its text waits this long so as to leave it the cores.
const HEAVY_BATCH: usize = 50;
const INDEX_AFTER_HEAVY: Duration = Duration::from_millis(300);
const RETRY_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// Finding a timeline's unused secrets reads all of it, so for a large one only every so many sweeps do.
const SWEEPS_BETWEEN_LONG_SEARCHES: u64 = 60;
const LONG_SEARCH_BYTES: u64 = 16 << 20;

type Task = Box<dyn FnOnce(&mut Writer) + Send>;

#[expect(clippy::large_enum_variant, reason = "nearly every command is a `Put`, which a box would only slow")]
pub(crate) enum Command {
    Put(Arc<Ledger>, Item),
    Run(Task),
}

/// Bytes that wait for the disk.
#[derive(Default)]
pub(crate) struct Waiting {
    /// The writer has yet to come to them.
    pub queued: AtomicUsize,
    /// They are in backlogs.
    pub refused: AtomicUsize,
}

pub(crate) struct Writer {
    pub db: Connection,
    pub path: PathBuf,
    waiting: Arc<Waiting>,
    /// The timelines that have a backlog, by id.
    behind: HashMap<u64, Arc<Ledger>>,
    /// Why they have.
    failure: Option<Error>,
    next_retry: Instant,
    removed_secrets: HashMap<u64, Removed>,
}

impl Writer {
    pub(crate) fn start(
        mut db: Connection,
        path: PathBuf,
        inbox: Receiver<Command>,
        waiting: Arc<Waiting>,
    ) -> std::io::Result<Thread> {
        // A power cut may cost the last moments of traffic, which is disposable; it cannot corrupt the file.
        report(db.pragma_update(None, "synchronous", "NORMAL"));
        report(db.pragma_update(None, "secure_delete", "FAST"));
        db.set_transaction_behavior(TransactionBehavior::Immediate);
        let writer = Self {
            db,
            path,
            waiting,
            behind: HashMap::new(),
            failure: None,
            next_retry: Instant::now(),
            removed_secrets: HashMap::new(),
        };
        let spawned = std::thread::Builder::new().name("timeline".into()).spawn(move || writer.run(&inbox))?;
        Ok(spawned.thread().clone())
    }

    fn run(mut self, inbox: &Receiver<Command>) {
        let (mut sweeps, mut next_sweep, mut next_indexing) = (0_u64, Instant::now(), Some(Instant::now()));
        loop {
            if Instant::now() >= next_sweep {
                report(self.sweep(sweeps.is_multiple_of(SWEEPS_BETWEEN_LONG_SEARCHES)));
                sweeps += 1;
                next_sweep = Instant::now() + SWEEP_EVERY;
            }
            if Instant::now() >= self.next_retry {
                let _ = self.catch_up();
            }
            let timeout = match self.behind.is_empty() {
                true => next_indexing.unwrap_or(next_sweep).saturating_duration_since(Instant::now()),
                false => RETRY_EVERY,
            };
            match inbox.recv_timeout(timeout) {
                Ok(first) => {
                    let (batch, task) = gather(first, inbox);
                    let wait = if batch.len() >= HEAVY_BATCH { INDEX_AFTER_HEAVY } else { Duration::ZERO };
                    self.write(batch);
                    if let Some(task) = task {
                        task(&mut self);
                    }
                    if report(room::growth_due(&self.db)) > room::MOST_GROWTH_DUE {
                        erase::reuse_log(&self.db);
                    }
                    next_indexing = next_indexing.max(Some(Instant::now() + wait));
                }
                Err(RecvTimeoutError::Timeout) if !self.behind.is_empty() => {}
                Err(RecvTimeoutError::Timeout) => {
                    next_indexing = report(text_index::extend(&mut self.db)).then(Instant::now)
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn write(&mut self, batch: Batch) {
        let weight = batch.iter().map(|(_, item)| item.weight()).sum();
        // A later state of an event must not overtake an earlier one.
        let (mut refused, batch): (Batch, Batch) =
            batch.into_iter().partition(|(ledger, _)| self.behind.contains_key(&ledger.id));
        if !batch.is_empty()
            && let Err(error) = batch::write(&mut self.db, &batch, &mut self.removed_secrets)
        {
            self.note_failure(&error);
            refused.extend(batch);
        }
        for (ledger, item) in refused {
            self.behind.entry(ledger.id).or_insert_with(|| ledger.clone());
            self.change_backlog(&ledger, |backlog| backlog.add(item));
        }
        self.waiting.queued.fetch_sub(weight, Ordering::Release);
    }

    /// Runs `change` in a transaction, which may use up the reserve.
    pub(crate) fn transact<T>(&mut self, change: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let attempt = |db: &mut Connection| {
            let transaction = db.transaction()?;
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        };
        let outcome = match attempt(&mut self.db) {
            Err(error) if is_lack_of_room(&error) && room::release_reserve(&self.path) => attempt(&mut self.db),
            outcome => outcome,
        };
        outcome.map_err(|error| explain(&self.db, "cannot write the timeline", &error))
    }

    /// Writes the backlogs, or says why some are left.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        for ledger in self.behind.values().cloned().collect::<Vec<_>>() {
            if let Err(error) = self.write_backlog(&ledger, Pace::AtOnce) {
                self.note_failure(&error);
            }
        }
        if self.behind.is_empty() {
            self.failure = None;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Removes from the files what the timeline has forgotten, and with `until` every event up to there. If that
    /// fails, reads are without them all the same, and it is tried again.
    pub(crate) fn erase(&mut self, ledger: &Arc<Ledger>, until: Option<Seq>) -> Result<()> {
        self.behind.insert(ledger.id, ledger.clone());
        ledger.backlog.lock().needs_scrub = true;
        if let Some(until) = until {
            self.change_backlog(ledger, |backlog| backlog.clear(until));
            let unwritten = std::mem::take(&mut ledger.backlog.lock().secrets);
            self.removed_secrets.entry(ledger.id).or_default().add(unwritten);
        }
        let mut outcome = self.write_backlog(ledger, Pace::AtOnce);
        if outcome.as_ref().is_err_and(is_lack_of_room) {
            room::release_reserve(&self.path);
            outcome = self.write_backlog(ledger, Pace::InSteps);
        }
        outcome.map_err(|error| self.note_failure(&error))
    }

    fn write_backlog(&mut self, ledger: &Arc<Ledger>, pace: Pace) -> rusqlite::Result<()> {
        let cleared = ledger.backlog.lock().cleared;
        if let Some(until) = cleared {
            erase::clear(&mut self.db, ledger, until, pace)?;
            ledger.backlog.lock().cleared = None;
        }
        loop {
            let piece: Batch =
                ledger.backlog.lock().next_piece().into_iter().map(|item| (ledger.clone(), item)).collect();
            batch::write(&mut self.db, &piece, &mut self.removed_secrets)?;
            self.change_backlog(ledger, |backlog| piece.iter().for_each(|(_, item)| backlog.written(item)));
            if ledger.backlog.lock().events.is_empty() {
                break;
            }
        }
        if ledger.backlog.lock().needs_scrub {
            self.remove_unused_secrets(ledger.id, Millis::MAX)?;
            erase::scrub(&self.db, pace)?;
            ledger.backlog.lock().needs_scrub = false;
        }
        self.behind.remove(&ledger.id);
        Ok(())
    }

    /// Keeps the count of refused bytes, and the mark on the disk, in step with the change.
    fn change_backlog(&self, ledger: &Ledger, change: impl FnOnce(&mut Backlog)) {
        let (before, after) = {
            let mut backlog = ledger.backlog.lock();
            let before = backlog.bytes();
            change(&mut backlog);
            (before, backlog.bytes())
        };
        self.waiting.refused.fetch_add(after, Ordering::Relaxed);
        self.waiting.refused.fetch_sub(before, Ordering::Relaxed);
        match (before, after) {
            (0, 1..) => room::mark_unwritten(&self.path, ledger.id),
            (1.., 0) => _ = room::unmark_unwritten(&self.path, ledger.id),
            _ => {}
        }
    }

    fn note_failure(&mut self, error: &rusqlite::Error) -> Error {
        let error = explain(&self.db, "cannot write the timeline", error);
        if self.failure.as_ref() != Some(&error) {
            tracing::error!("{error}");
        }
        self.failure = Some(error.clone());
        self.next_retry = Instant::now() + RETRY_EVERY;
        error
    }

    /// Applies every timeline's own limits, those of namespaces that nobody has opened since included.
    fn sweep(&mut self, searches_long: bool) -> rusqlite::Result<()> {
        let timelines: Vec<(u64, u64)> = self
            .db
            .prepare("SELECT id, bytes FROM timelines")?
            .query_map([], |row| row.try_into())?
            .collect::<Result<_, _>>()?;
        for (id, bytes) in timelines {
            let transaction = self.db.transaction()?;
            retention::enforce(&transaction, id)?;
            transaction.commit()?;
            if searches_long || bytes < LONG_SEARCH_BYTES {
                self.remove_unused_secrets(id, retention::expired_before(&self.db, id)?)?;
            }
        }
        erase::scrub(&self.db, Pace::AtOnce)?;
        if self.behind.is_empty() {
            room::keep_reserve(&self.path);
        }
        Ok(())
    }

    fn remove_unused_secrets(&mut self, timeline: u64, before: Millis) -> rusqlite::Result<()> {
        let transaction = self.db.transaction()?;
        let unused = secrets::remove_unused(&transaction, timeline, before)?;
        transaction.commit()?;
        self.removed_secrets.entry(timeline).or_default().add(unused);
        Ok(())
    }
}

fn report<T: Default>(result: rusqlite::Result<T>) -> T {
    result.inspect_err(|error| tracing::error!("timeline upkeep failed: {error}")).unwrap_or_default()
}

fn gather(first: Command, inbox: &Receiver<Command>) -> (Batch, Option<Task>) {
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
