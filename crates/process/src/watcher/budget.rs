//! The reports that wait to be sent, and the limits past which a flood is only counted.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tapline_model::text::count;
use tapline_model::{ConsoleEntry, Entry, Level, LogOrigin, ProcessName};

use crate::{Report, Tie};

/// How often a flood's count is told while it lasts.
const TELL_EVERY: Duration = Duration::from_secs(1);

/// So many at once, and so many a second from then on.
struct Bucket {
    most: f64,
    rate: f64,
    left: f64,
    filled: Instant,
}

/// Errors have a bucket of their own, so that a flood of lines cannot hide one.
pub(super) struct Reports {
    waiting: Vec<Report>,
    lines: Bucket,
    errors: Bucket,
    /// The lines that are read at all, of which the two buckets keep some.
    reading: Bucket,
    left_out: BTreeMap<String, u64>,
    told: Instant,
}

impl Bucket {
    fn new(most: f64, rate: f64) -> Self {
        Self { most, rate, left: most, filled: Instant::now() }
    }

    fn take(&mut self) -> bool {
        let now = Instant::now();
        self.left = self.most.min(self.left + (now - self.filled).as_secs_f64() * self.rate);
        self.filled = now;
        let has_room = self.left >= 1.0;
        self.left -= f64::from(u8::from(has_room));
        has_room
    }
}

impl Default for Reports {
    fn default() -> Self {
        Self {
            waiting: Vec::new(),
            lines: Bucket::new(5000.0, 500.0),
            errors: Bucket::new(500.0, 50.0),
            reading: Bucket::new(50_000.0, 20_000.0),
            left_out: BTreeMap::new(),
            told: Instant::now(),
        }
    }
}

impl Reports {
    pub(super) fn push(&mut self, report: Report) {
        if let Report::Entry { entry: Entry::Console(entry), .. } = &report {
            let is_error = entry.level == Level::Error && !entry.about_request;
            let (bucket, noun) = if is_error { (&mut self.errors, "error") } else { (&mut self.lines, "line") };
            // What a process died of is always worth its place.
            let has_room = bucket.take() || (entry.is_uncaught() && self.lines.take());
            if !has_room {
                return self.leave_out(noun, 1);
            }
        }
        self.waiting.push(report);
    }

    /// In a flood, only a line that could be part of an error is worth reading.
    pub(super) fn may_read(&mut self, line: &[u8]) -> bool {
        let marks: [&[u8]; 5] = [b"rror", b"RROR", b"xception", b"panic", b"Traceback"];
        let is_telling = || {
            line.starts_with(b" ")
                || line.starts_with(b"\t")
                || marks.iter().any(|mark| memchr::memmem::find(line, mark).is_some())
        };
        let may = self.reading.take() || is_telling();
        self.leave_out("line", u64::from(!may));
        may
    }

    pub(super) fn leave_out(&mut self, noun: &str, how_many: u64) {
        if how_many > 0 {
            *self.left_out.entry(noun.to_owned()).or_default() += how_many;
        }
    }

    pub(super) fn tell_left_out(&mut self, at_once: bool, process: &ProcessName) {
        if self.left_out.is_empty() || !(at_once || self.told.elapsed() >= TELL_EVERY) {
            return;
        }
        let counts = std::mem::take(&mut self.left_out).into_iter().map(|(noun, n)| count(n as usize, &noun));
        self.note(process, format!("left out, past the limit: {}", counts.collect::<Vec<_>>().join(", ")));
        self.told = Instant::now();
    }

    /// Says what tapline could not keep or do.
    pub(super) fn note(&mut self, process: &ProcessName, text: String) {
        self.waiting.push(Report::limit(process.clone(), text));
    }

    pub(super) fn take(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.waiting)
    }
}

impl Report {
    /// An entry that stands for what was not kept.
    pub fn limit(process: ProcessName, text: String) -> Self {
        let entry = ConsoleEntry {
            level: Level::Warn,
            origin: LogOrigin::Limit,
            text,
            process: Some(process),
            ..Default::default()
        };
        Self::Entry { at: tapline_net::now(), tie: Tie::Time, entry: Entry::Console(entry) }
    }
}
