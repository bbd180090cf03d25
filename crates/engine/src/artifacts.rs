//! A namespace's folder for what is too bulky for a reply: screenshots, and replies that were cut.
//!
//! An artifact is written in a folder of drafts, and moves in once it is whole. Each name that tapline gives out leaves
//! an empty file in a third folder, so that a name in an old reply never comes to mean another artifact.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, Context, Error, Millis, Result};
use tempfile::TempPath;

use crate::{Home, Identity, fingerprint};

/// A draft that has not changed for this long was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
const DRAFTS: &str = "drafts";
const USED_NAMES: &str = "names";

pub struct Artifacts {
    home: Home,
    /// Within the home folder.
    folder: PathBuf,
    /// The names of the unfinished ones.
    begun: Arc<Mutex<HashSet<String>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    pub created: Millis,
}

/// An artifact that is being written. Dropping it removes the draft.
pub struct Unfinished {
    pub file: File,
    draft: TempPath,
    destination: PathBuf,
    replaces: bool,
    _claim: Claim,
}

struct Claim {
    name: String,
    begun: Arc<Mutex<HashSet<String>>>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.begun.lock().remove(&self.name);
    }
}

impl Unfinished {
    /// Of the draft.
    pub fn path(&self) -> &Path {
        &self.draft
    }

    pub fn fill(mut self, bytes: &[u8]) -> Result<Artifact> {
        let written = self.file.write_all(bytes);
        written.or_code(Code::Storage, format_args!("cannot write {}", self.destination.display()))?;
        self.finish()
    }

    pub fn finish(self) -> Result<Artifact> {
        let Self { file, draft, destination, replaces, _claim } = self;
        drop(file);
        let moved = if replaces { draft.persist(&destination) } else { draft.persist_noclobber(&destination) };
        let kept = moved.map_err(|error| error.error).and_then(|()| describe(destination.clone()));
        kept.or_code(Code::Storage, format_args!("cannot write {}", destination.display()))
    }
}

impl Artifacts {
    pub(crate) fn of(client: &Identity, home: &Home) -> Self {
        let folder = PathBuf::from("artifacts").join(fingerprint(&client.namespace_key()));
        let artifacts = Self { home: home.clone(), folder, begun: Arc::default() };
        artifacts.remove_abandoned_drafts();
        artifacts
    }

    pub fn folder(&self) -> PathBuf {
        self.home.path().join(&self.folder)
    }

    /// The folder, which then exists.
    pub fn made_folder(&self) -> Result<PathBuf> {
        self.home.folder(&self.folder)
    }

    /// Where a browser is to put its downloads.
    pub(crate) fn drafts(&self) -> PathBuf {
        let drafts = self.folder.with_extension(DRAFTS);
        self.home.folder(&drafts).unwrap_or_else(|_| self.home.path().join(drafts))
    }

    /// Writes `stem-N.extension`, with a number that it has never had.
    pub fn save(&self, stem: &str, extension: &str, bytes: &[u8]) -> Result<Artifact> {
        self.begin(stem, extension)?.fill(bytes)
    }

    /// Like [`Self::save`], for what comes a part at a time.
    pub fn begin(&self, stem: &str, extension: &str) -> Result<Unfinished> {
        let count = |folder: PathBuf| fs::read_dir(folder).map_or(0, Iterator::count);
        let mut number = count(self.folder()).max(count(self.used_names()?));
        loop {
            number += 1;
            match self.begin_unused(&format!("{stem}-{number}.{extension}")) {
                Err(error) if error.code == Code::Exists => {}
                begun => return begun,
            }
        }
    }

    /// For a name that tapline has made up. Fails with [`Code::Exists`] if any artifact has ever had it.
    pub fn begin_unused(&self, name: &str) -> Result<Unfinished> {
        if !self.note_as_used(name)? {
            return Err(exists(name));
        }
        self.begin_named(name)
    }

    /// For a name that the caller chose, which has no folder in it. Fails with [`Code::Exists`] if an artifact has it.
    pub fn begin_named(&self, name: &str) -> Result<Unfinished> {
        if self.folder().join(name).exists() {
            return Err(exists(name));
        }
        Ok(Unfinished { replaces: false, ..self.begin_replacing(name)? })
    }

    /// An artifact of that name stays until this one is finished.
    pub fn begin_replacing(&self, name: &str) -> Result<Unfinished> {
        let destination = self.made_folder()?.join(name);
        if !self.begun.lock().insert(name.to_owned()) {
            return Err(exists(name));
        }
        let claim = Claim { name: name.to_owned(), begun: self.begun.clone() };
        let draft = tempfile::NamedTempFile::new_in(self.drafts());
        let (file, draft) =
            draft.or_code(Code::Storage, format_args!("cannot write {}", destination.display()))?.into_parts();
        Ok(Unfinished { file, draft, destination, replaces: true, _claim: claim })
    }

    /// Moves a finished download in. The prefix keeps a page from choosing the name of another artifact.
    pub(crate) fn keep_download(&self, file: &Path, suggested: &str) -> Result<Artifact> {
        let plain = suggested.replace(|c: char| !c.is_alphanumeric() && !".-_".contains(c), "_");
        let name = &plain[plain.ceil_char_boundary(plain.len().saturating_sub(150))..];
        let (mut begun, mut number) = (self.begin_unused(&format!("download-{name}")), 1);
        while begun.as_ref().is_err_and(|error| error.code == Code::Exists) {
            number += 1;
            begun = self.begin_unused(&format!("download-{number}-{name}"));
        }
        let artifact = begun?;
        fs::rename(file, artifact.path()).or_code(Code::Storage, "cannot keep a download")?;
        artifact.finish()
    }

    fn used_names(&self) -> Result<PathBuf> {
        self.home.folder(self.folder.with_extension(USED_NAMES))
    }

    /// False if it has been used before.
    fn note_as_used(&self, name: &str) -> Result<bool> {
        let path = self.used_names()?.join(name);
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|_| true).or_code(Code::Storage, format_args!("cannot write {}", path.display())),
        }
    }

    fn remove_abandoned_drafts(&self) {
        for draft in fs::read_dir(self.folder().with_extension(DRAFTS)).into_iter().flatten().flatten() {
            let changed = draft.metadata().and_then(|about| about.modified());
            if changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
                let _ = fs::remove_file(draft.path());
            }
        }
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<Artifact> {
        let entries = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        let mut artifacts: Vec<_> = entries.filter_map(|entry| describe(entry.path()).ok()).collect();
        artifacts.sort_by_key(|artifact| (artifact.created, artifact.name.clone()));
        artifacts
    }

    /// By its name or its full path. Only a listed file is ever found, so a name cannot lead out of the folder.
    pub fn get(&self, name: &str) -> Result<Artifact> {
        self.list().into_iter().find(|artifact| artifact.name == name || artifact.path.as_os_str() == name).ok_or_else(
            || {
                Error::new(Code::NotFound, format!("no artifact is named {}", quote(name, 80))).next(
                    "list them",
                    "artifacts",
                    json!({}),
                )
            },
        )
    }

    pub fn delete(&self, artifact: &Artifact) -> Result<()> {
        // Its name may be older than the list of used ones. Deleting must work on a full disk too.
        let _ = self.note_as_used(&artifact.name);
        fs::remove_file(&artifact.path).or_code(Code::Storage, format_args!("cannot delete {}", artifact.name))
    }
}

fn exists(name: &str) -> Error {
    Error::new(Code::Exists, format!("{name} exists"))
}

fn describe(path: PathBuf) -> io::Result<Artifact> {
    let metadata = path.metadata()?;
    let created = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Artifact { name, size: metadata.len(), created, path })
}
