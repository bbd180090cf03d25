//! Temporary folders that go even when their process is killed: the next one to start removes those nobody holds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tapline_model::{Code, Context, Result};

const PREFIX: &str = "tapline-scratch-";
const LOCK: &str = "held";

pub(crate) struct Scratch {
    path: PathBuf,
    _held: File,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let make = || {
            let path = crate::platform::owner_only::temporary_folder().prefix(PREFIX).tempdir()?.keep();
            // Under another name until it is locked, so that a sweep cannot take a new folder for an abandoned one.
            let held = File::create(path.join("new"))?;
            held.lock()?;
            fs::rename(path.join("new"), path.join(LOCK))?;
            std::io::Result::Ok(Self { path, _held: held })
        };
        make().or_code(Code::Storage, "cannot make a temporary folder")
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove();
    }
}

pub(crate) fn sweep() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        if ours && File::open(entry.path().join(LOCK)).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
