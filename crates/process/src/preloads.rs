//! The preloads' files, which the binary carries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

/// Each with its path in the folder.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Gives a folder in `parent`, whose name is made from its content, so that a running program's files never change.
pub fn unpack_preloads(parent: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let folder = parent.join(format!("preloads-{:016x}", hasher.finish()));
    if folder.exists() {
        return Ok(folder);
    }
    let draft = tempfile::tempdir_in(parent)?;
    for (name, content) in FILES {
        let path = draft.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(draft.path()))?;
        std::fs::write(path, content)?;
    }
    // Another `exec` may have been quicker.
    std::fs::rename(draft.path(), &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    Ok(folder)
}
