//! A namespace's folder for what is too bulky for a reply: screenshots, and replies that were cut.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::quote;
use tapline_model::{Code, Context, Error, Millis, Result};

use crate::{Home, Identity, fingerprint};

pub struct Artifacts {
    home: Home,
    /// Within the home folder.
    folder: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub name: String,
    pub path: PathBuf,
    pub size: u64,
    pub created: Millis,
}

/// An artifact that is being written. Dropping it removes the file.
pub struct Unfinished {
    pub file: File,
    path: Option<PathBuf>,
}

impl Unfinished {
    pub fn path(&self) -> &Path {
        self.path.as_deref().expect("only finishing takes it")
    }

    pub fn fill(mut self, bytes: &[u8]) -> Result<Artifact> {
        self.file.write_all(bytes).or_code(Code::Storage, format_args!("cannot write {}", self.path().display()))?;
        self.finish()
    }

    pub fn finish(mut self) -> Result<Artifact> {
        describe(self.path.take().expect("only finishing takes it")).or_code(Code::Storage, "cannot keep an artifact")
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.path.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

impl Artifacts {
    pub(crate) fn of(client: &Identity, home: &Home) -> Self {
        Self { home: home.clone(), folder: PathBuf::from("artifacts").join(fingerprint(&client.namespace_key())) }
    }

    pub fn folder(&self) -> PathBuf {
        self.home.path().join(&self.folder)
    }

    /// The folder, which then exists.
    pub fn made_folder(&self) -> Result<PathBuf> {
        self.home.folder(&self.folder)
    }

    /// Writes `stem-N.extension`, with a number that is free.
    pub fn save(&self, stem: &str, extension: &str, bytes: &[u8]) -> Result<Artifact> {
        self.begin(stem, extension)?.fill(bytes)
    }

    /// Like [`Self::save`], for what comes a part at a time.
    pub fn begin(&self, stem: &str, extension: &str) -> Result<Unfinished> {
        let mut number = fs::read_dir(self.made_folder()?).map_or(0, Iterator::count);
        loop {
            number += 1;
            match self.begin_named(&format!("{stem}-{number}.{extension}")) {
                Err(error) if error.code == Code::Exists => {}
                begun => return begun,
            }
        }
    }

    /// `name` has no folder in it.
    pub fn begin_named(&self, name: &str) -> Result<Unfinished> {
        let path = self.made_folder()?.join(name);
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Err(Error::new(Code::Exists, format!("{name} exists")))
            }
            file => Ok(Unfinished {
                file: file.or_code(Code::Storage, format_args!("cannot write {}", path.display()))?,
                path: Some(path),
            }),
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
        fs::remove_file(&artifact.path).or_code(Code::Storage, format_args!("cannot delete {}", artifact.name))
    }
}

fn describe(path: PathBuf) -> io::Result<Artifact> {
    let metadata = path.metadata()?;
    let created = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Artifact { name, size: metadata.len(), created, path })
}
