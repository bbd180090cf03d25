//! The folder that holds all of tapline's state. What is made in it is open to its user alone.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tapline_model::{Code, Context, Error, Result};
use tapline_net::Authority;

use crate::platform::owner_only;

const MOVE_IT: &str = "set TAPLINE_HOME to a folder that you can write to, or pass --no-daemon";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A folder in it, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.0.join(name);
        let made = owner_only::folder().recursive(true).create(&path);
        made.or_code(Code::Storage, format_args!("cannot make {}", path.display()))
            .map_err(|error| error.hint(MOVE_IT))?;
        Ok(path)
    }

    /// The user's certificate authority, made on first use, with the path of its certificate.
    pub fn authority(&self) -> Result<(Arc<Authority>, PathBuf)> {
        let folder = self.0.join("ca");
        let doing = format!("cannot keep the certificate authority in {}", folder.display());
        if !folder.exists() {
            let (key, certificate) = Authority::generate()?;
            let draft = tempfile::tempdir_in(self.folder("")?).or_code(Code::Storage, &doing)?;
            // A temporary file is open to its user alone. Of two processes that race here, one's folder stays whole.
            let write = || {
                let mut file = tempfile::NamedTempFile::new_in(&draft)?;
                file.write_all(key.as_bytes())?;
                file.persist(draft.path().join("key.pem"))?;
                std::fs::write(draft.path().join("certificate.pem"), certificate)?;
                std::fs::rename(&draft, &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
            };
            write().or_code(Code::Storage, &doing)?;
        }
        let key = std::fs::read_to_string(folder.join("key.pem")).or_code(Code::Storage, &doing)?;
        Ok((Authority::open(&key)?, folder.join("certificate.pem")))
    }

    /// The secret that opens one control route. It lasts until its file is removed, so pairings survive a restart.
    pub fn token(&self, name: &str) -> Result<String> {
        let folder = self.folder("tokens")?;
        let path = folder.join(name);
        let doing = format!("cannot keep a token in {}", path.display());
        if !path.exists() {
            let mut secret = [0; 32];
            getrandom::fill(&mut secret).or_code(Code::Internal, "the system gives no random bytes")?;
            let mut draft = tempfile::NamedTempFile::new_in(&folder).or_code(Code::Storage, &doing)?;
            draft.write_all(&sha256(&secret).as_bytes()[..32]).or_code(Code::Storage, &doing)?;
            // Of two processes that race here, the first one's token stands.
            let _ = draft.persist_noclobber(&path);
        }
        let token = std::fs::read_to_string(&path).or_code(Code::Storage, &doing)?.trim().to_owned();
        let empty =
            || Error::new(Code::Storage, format!("{} is empty", path.display())).hint("remove it for a new one");
        Some(token).filter(|token| !token.is_empty()).ok_or_else(empty)
    }

    /// SQLite gives its side files the mode of the database, which it would otherwise make readable by all.
    pub(crate) fn database(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder("store")?.join(name);
        let opened = owner_only::file().append(true).create(true).open(&path);
        opened
            .or_code(Code::Storage, format_args!("cannot open {}", path.display()))
            .map_err(|error| error.hint(MOVE_IT))?;
        Ok(path)
    }
}

/// A short stand-in for `text` in a file name. It is stored, so it never changes.
pub fn fingerprint(text: &str) -> String {
    sha256(text.as_bytes())[..8].to_owned()
}

/// As `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
