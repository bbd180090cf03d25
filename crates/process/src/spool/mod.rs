//! The folder through which the preloads report. `preloads/README.md` has the format.

pub(crate) mod record;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Serialize;
use tempfile::TempDir;

use self::record::{Content, Record};

/// The most that is read of one file at a time, so that a flood in one process starves no other.
const TURN_BYTES: u64 = 4 << 20;

pub(crate) struct Spool {
    folder: TempDir,
    files: Vec<Tail>,
}

/// A process, or one of its workers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Writer {
    pub pid: u32,
    pub thread: String,
}

struct Tail {
    writer: Writer,
    file: File,
    /// The start of a line whose end has not been written.
    partial: Vec<u8>,
    has_ended: bool,
}

impl Spool {
    /// Also removes the spools that a killed `exec` left in `parent`.
    pub(crate) fn new(parent: &Path) -> io::Result<Self> {
        for entry in parent.read_dir()?.flatten() {
            let owner = entry
                .file_name()
                .to_str()
                .and_then(|name| name.strip_prefix("spool-")?.split('-').next()?.parse().ok());
            if owner.is_some_and(|pid| !crate::are_running(&[pid])) {
                let _ = std::fs::remove_dir_all(entry.path());
            }
        }
        let folder = tempfile::Builder::new().prefix(&format!("spool-{}-", std::process::id())).tempdir_in(parent)?;
        Ok(Self { folder, files: Vec::new() })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Replaces `NAME.json` whole.
    pub(crate) fn publish(&self, name: &str, content: &impl Serialize) -> io::Result<()> {
        let draft = self.path().join(format!("{name}.draft"));
        std::fs::write(&draft, serde_json::to_vec(content)?)?;
        std::fs::rename(draft, self.path().join(format!("{name}.json")))
    }

    /// What has been written since the last time. A line that is no record is passed over.
    pub(crate) fn read(&mut self) -> Vec<(Writer, Record)> {
        self.open_new();
        let mut records = Vec::new();
        for tail in &mut self.files {
            if (&tail.file).take(TURN_BYTES).read_to_end(&mut tail.partial).unwrap_or(0) == 0 {
                continue;
            }
            let whole = tail.partial.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
            for line in tail.partial[..whole].split(|byte| *byte == b'\n') {
                let Some(record) = Record::parse(line) else { continue };
                tail.has_ended |= matches!(record.content, Content::End);
                records.push((tail.writer.clone(), record));
            }
            tail.partial.drain(..whole);
        }
        self.files.retain(|tail| !tail.has_ended);
        records
    }

    /// The processes whose files are open.
    pub(crate) fn writers(&self) -> impl Iterator<Item = u32> {
        self.files.iter().map(|tail| tail.writer.pid)
    }

    /// For processes that have ended, and whose last records have been read.
    pub(crate) fn close(&mut self, pids: &[u32]) {
        self.files.retain(|tail| !pids.contains(&tail.writer.pid));
    }

    fn open_new(&mut self) {
        let mut found = Vec::new();
        for entry in self.path().read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let parts: Vec<_> = name.strip_suffix(".jsonl").unwrap_or_default().split('-').collect();
            if let [pid, thread, number] = parts[..]
                && let (Ok(pid), Ok(number), Ok(file)) = (pid.parse(), number.parse::<u64>(), File::open(entry.path()))
            {
                // Unmasked values are then on no disk once both ends have closed it.
                let _ = std::fs::remove_file(entry.path());
                let writer = Writer { pid, thread: thread.to_owned() };
                found.push((number, Tail { writer, file, partial: Vec::new(), has_ended: false }));
            }
        }
        found.sort_by_key(|(number, tail)| (*number, tail.writer.pid));
        self.files.extend(found.into_iter().map(|(_, tail)| tail));
    }
}
