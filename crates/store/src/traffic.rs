//! The disposable database: its schema, and the handle that timelines share.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use rusqlite::Connection;
use tapline_model::{Code, Context, Error, Result, Seq};
use tokio::sync::oneshot;

use crate::damage::explain;
use crate::writer::{Command, Waiting, Writer};
use crate::{database, room};

const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE timelines (
        id INTEGER PRIMARY KEY,
        namespace TEXT NOT NULL UNIQUE,
        counters TEXT NOT NULL DEFAULT '{}',
        bytes INTEGER NOT NULL DEFAULT 0,
        max_age_ms INTEGER NOT NULL,
        max_bytes INTEGER NOT NULL,
        cut_seq INTEGER NOT NULL DEFAULT 0, -- events up to here are gone
        cut_reason TEXT
    ) STRICT;
    CREATE TABLE events (
        key INTEGER PRIMARY KEY, -- the timeline's id above bit 40, the sequence number below
        at INTEGER NOT NULL,
        kind INTEGER NOT NULL,
        number INTEGER, -- of the event's id; for a message, of its request's
        tab INTEGER,
        open INTEGER NOT NULL,
        event TEXT NOT NULL,
        -- Bodies come last, so that a listing never reads their pages.
        sent BLOB,
        received BLOB
    ) STRICT;
    CREATE INDEX events_by_kind ON events (kind);
    CREATE INDEX events_by_number ON events (kind, number) WHERE number IS NOT NULL;
    CREATE INDEX events_open ON events (open) WHERE open;
    CREATE TABLE stretches (id INTEGER PRIMARY KEY, marks BLOB NOT NULL) STRICT;
    CREATE TABLE secrets (
        timeline INTEGER NOT NULL,
        value TEXT NOT NULL,
        at INTEGER NOT NULL,
        PRIMARY KEY (timeline, value)
    ) STRICT;
",
    "
    ALTER TABLE stretches ADD text BLOB; -- null until the writer has had time for it
    CREATE INDEX stretches_unread ON stretches (id) WHERE text IS NULL;
",
    "
    CREATE TABLE retentions (
        timeline INTEGER NOT NULL,
        max_age_ms INTEGER NOT NULL,
        max_bytes INTEGER NOT NULL,
        until INTEGER, -- the last event stored under these limits; null while more may follow
        PRIMARY KEY (timeline, max_age_ms, max_bytes)
    ) STRICT;
    ALTER TABLE secrets ADD told INTEGER NOT NULL DEFAULT 0;
",
    "
    CREATE TABLE bodies (
        id INTEGER PRIMARY KEY,
        timeline INTEGER NOT NULL,
        digest BLOB NOT NULL,
        bytes BLOB NOT NULL,
        UNIQUE (timeline, digest)
    ) STRICT;
    ALTER TABLE events ADD body INTEGER; -- in the place of `received`
    CREATE INDEX events_by_body ON events (body) WHERE body IS NOT NULL;
    CREATE TRIGGER body_added AFTER INSERT ON bodies BEGIN
        UPDATE timelines SET bytes = bytes + octet_length(new.bytes) WHERE id = new.timeline;
    END;
    CREATE TRIGGER body_removed BEFORE DELETE ON bodies BEGIN
        UPDATE timelines SET bytes = bytes - octet_length(old.bytes) WHERE id = old.timeline;
    END;
    CREATE TRIGGER body_released AFTER DELETE ON events WHEN old.body IS NOT NULL BEGIN
        DELETE FROM bodies WHERE id = old.body AND NOT EXISTS (SELECT 1 FROM events WHERE body = old.body);
    END;
    CREATE TRIGGER body_replaced AFTER UPDATE OF body ON events WHEN old.body IS NOT NULL BEGIN
        DELETE FROM bodies WHERE id = old.body AND NOT EXISTS (SELECT 1 FROM events WHERE body = old.body);
    END;
",
];

/// What a row of `events` counts against its timeline's quota, in SQL.
pub(crate) const ROW_SIZE: &str =
    "octet_length(event) + ifnull(octet_length(sent), 0) + ifnull(octet_length(received), 0)";

pub(crate) const LAST_SEQ: Seq = (1 << 40) - 1;

/// One integer keeps each timeline's events together and in order, with no second index.
pub(crate) fn key(timeline: u64, seq: Seq) -> u64 {
    timeline << 40 | seq.min(LAST_SEQ)
}

#[derive(Clone)]
pub struct Traffic {
    commands: mpsc::Sender<Command>,
    writer: std::thread::Thread,
    reader: Arc<Mutex<Connection>>,
    pub(crate) waiting: Arc<Waiting>,
}

impl Traffic {
    pub fn open(path: &Path) -> Result<Self> {
        let db = database::open(path, MIGRATIONS)?;
        let reader = database::connect(path).or_code(Code::Storage, "cannot open the timeline")?;
        let (commands, inbox) = mpsc::channel();
        let waiting = Arc::<Waiting>::default();
        let writer = Writer::start(db, path.to_owned(), inbox, waiting.clone())
            .or_code(Code::Storage, "cannot start the timeline's writer")?;
        Ok(Self { commands, writer, reader: Arc::new(Mutex::new(reader)), waiting })
    }

    /// Writes all that is left, with the help of the reserve. For when the process ends.
    pub async fn finish(&self) -> Result<()> {
        self.run(|writer| {
            writer.catch_up().or_else(|_| {
                room::release_reserve(&writer.path);
                writer.catch_up()
            })
        })
        .await
    }

    /// Fails unless everything recorded so far is on the disk, and the disk has room for more.
    pub async fn check(&self) -> Result<()> {
        self.run(|writer| {
            if let Err(mut error) = writer.catch_up() {
                error.message += "; new events are in memory only, and are lost if tapline stops";
                return Err(error);
            }
            let probed = room::probe(&writer.path).or_code(Code::Storage, "the disk takes no more data");
            probed.map_err(|error| error.hint(format!("make room on the disk of {}", writer.path.display())))
        })
        .await
    }

    pub(crate) fn send(&self, command: Command) {
        // The writer ends only when every sender has gone.
        let _ = self.commands.send(command);
    }

    /// Runs `task` on the writer's thread, after it has dealt with everything recorded so far.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        task: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.send(Command::Run(Box::new(move |writer| drop(answer.send(task(writer))))));
        self.writer.unpark();
        answered.await.map_err(|_| Error::new(Code::Internal, "the timeline's writer has stopped"))?
    }

    /// Runs `read` once everything recorded so far is in the database or in a backlog. A long read does not hold up the writer.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        if self.waiting.queued.load(Ordering::Acquire) > 0 {
            self.run(|_| Ok(())).await?;
        }
        let reader = self.reader.clone();
        let read = move || {
            let db = reader.lock();
            read(&db).map_err(|error| explain(&db, "cannot read the timeline", &error))
        };
        tokio::task::spawn_blocking(read).await.or_code(Code::Internal, "reading the timeline")?
    }
}
