//! An artifact that the browser writes as JSON, such as a trace, and that is masked before it gets its name.

use std::fs::File;
use std::io::Seek;

use tapline_model::{Code, Context, Redactor, Result};
use tapline_profiles::copy_without_secrets;

use crate::{Artifact, Artifacts, Unfinished};

pub struct MaskedFile {
    /// What to write to. It has no name on disk.
    pub raw: File,
    artifact: Unfinished,
}

impl MaskedFile {
    pub fn begin(artifacts: &Artifacts, stem: &str, extension: &str) -> Result<Self> {
        let artifact = artifacts.begin(stem, extension)?;
        let raw = tempfile::tempfile_in(artifacts.folder()).or_code(Code::Storage, "cannot make a temporary file")?;
        Ok(Self { raw, artifact })
    }

    /// It blocks for as long as reading all of the file takes.
    pub fn finish(mut self, redactor: &Redactor) -> Result<Artifact> {
        let copied =
            self.raw.rewind().and_then(|()| copy_without_secrets(&self.raw, &mut self.artifact.file, redactor));
        copied.or_code(Code::Storage, format_args!("cannot write {}", self.artifact.path().display()))?;
        self.artifact.finish()
    }
}
