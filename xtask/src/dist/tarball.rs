//! A `.tar.gz` that comes out the same whoever writes it, and keeps a program runnable even when written on Windows.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::Result;

/// Any fixed time would do but 0, which `tar` warns of.
const MODIFIED: u64 = 1_000_000_000;

pub struct Tarball {
    path: PathBuf,
    /// The one folder that holds everything.
    top: String,
    builder: tar::Builder<GzEncoder<File>>,
}

impl Tarball {
    pub fn create(path: PathBuf, top: &str) -> Result<Self> {
        let file = File::create(&path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(Self { path, top: top.into(), builder: tar::Builder::new(GzEncoder::new(file, Compression::default())) })
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result {
        self.append(name, bytes, 0o644)
    }

    pub fn add_program(&mut self, name: &str, bytes: &[u8]) -> Result {
        self.append(name, bytes, 0o755)
    }

    /// A file, or all that is in a folder.
    pub fn copy(&mut self, name: &str, from: &Path) -> Result {
        if !from.is_dir() {
            return self
                .add(name, &fs::read(from).map_err(|error| format!("cannot read {}: {error}", from.display()))?);
        }
        let mut inner = from.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
        inner.sort();
        inner.iter().try_for_each(|inner| self.copy(&format!("{name}/{}", inner.display()), &from.join(inner)))
    }

    pub fn finish(self) -> Result {
        self.builder.into_inner()?.finish()?;
        eprintln!("xtask: wrote {}", self.path.display());
        Ok(())
    }

    fn append(&mut self, name: &str, bytes: &[u8], mode: u32) -> Result {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(mode);
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        Ok(self.builder.append_data(&mut header, format!("{}/{name}", self.top), bytes)?)
    }
}
