//! Writing a file whole or not at all: to a draft beside it, which then takes its name.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use tapline_model::{Code, Context, Error, Result};

use super::{Files, confine};
use crate::platform::owner_only;

#[derive(Clone, Copy, Default)]
pub struct WriteOptions {
    pub overwrite: bool,
    /// It holds secrets, and is its owner's alone.
    pub private: bool,
}

/// Held from looking at a file until it is replaced.
static REPLACING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

impl Files {
    /// Makes the file's folders too, and gives its full path.
    pub fn write(&self, path: &Path, bytes: &[u8], options: WriteOptions) -> Result<PathBuf> {
        self.write_with(path, options, |file| file.write_all(bytes))
    }

    /// Like [`Self::write`], for what comes a part at a time.
    pub fn write_with(
        &self,
        path: &Path,
        options: WriteOptions,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<PathBuf> {
        self.in_root(path, |root, inside| write_through_draft(root, inside, options, fill))
    }

    /// Like [`Self::write`]. What is there is replaced only if `may_replace` accepts its content.
    pub fn write_whole(&self, path: &Path, bytes: &[u8], may_replace: impl Fn(&[u8]) -> bool) -> Result<PathBuf> {
        self.in_root(path, |root, inside| {
            let _alone = REPLACING.lock();
            let overwrite = root.is_file(inside) && may_replace(&root.read(inside)?);
            write_through_draft(root, inside, WriteOptions { overwrite, private: false }, |file| file.write_all(bytes))
        })
    }

    /// Adds a line to the file called `name` in the folder of `path`, unless it is there.
    pub(super) fn append_beside(&self, path: &Path, name: &str, line: &str) -> Result<()> {
        let append = |root: &Dir, inside: &Path| {
            let _alone = REPLACING.lock();
            let inside = inside.with_file_name(name);
            let mut content = if root.is_file(&inside) { root.read(&inside)? } else { Vec::new() };
            let text = String::from_utf8_lossy(&content);
            // A later line that starts with `!` may undo it.
            if text.lines().rev().take_while(|there| !there.starts_with('!')).any(|there| there == line) {
                return Ok(());
            }
            if !content.is_empty() && !content.ends_with(b"\n") {
                content.push(b'\n');
            }
            writeln!(content, "{line}")?;
            let options = WriteOptions { overwrite: true, private: false };
            write_through_draft(root, &inside, options, |file| file.write_all(&content))
        };
        self.in_root(path, append).map(drop).map_err(|error| error.within(format_args!("its {name}")))
    }

    fn in_root(&self, path: &Path, write: impl FnOnce(&Dir, &Path) -> io::Result<()>) -> Result<PathBuf> {
        let path = self.outside_state(path)?;
        let (root, inside) = match &self.write_roots {
            Some(roots) => confine(&path, roots, "written", "--allow-file-write-root")?,
            None => (path.parent().unwrap_or(&path), Path::new(path.file_name().unwrap_or_default())),
        };
        let open = || {
            std::fs::create_dir_all(root)?;
            // Opened through the root, so that a link made since the check cannot lead out of it.
            let root = Dir::open_ambient_dir(root, ambient_authority())?;
            if let Some(folder) = inside.parent() {
                root.create_dir_all(folder)?;
            }
            write(&root, inside)
        };
        match open() {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let error = Error::new(Code::Exists, format!("{} exists", path.display()));
                return Err(error.hint("choose another path, or set overwrite"));
            }
            written => written.or_code(Code::Storage, format_args!("cannot write {}", path.display()))?,
        }
        Ok(path)
    }
}

fn write_through_draft(
    root: &Dir,
    path: &Path,
    options: WriteOptions,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let existing = root.symlink_metadata(path).ok();
    match &existing {
        Some(_) if !options.overwrite => return Err(io::ErrorKind::AlreadyExists.into()),
        // The draft would take the place of a device or a link, and not be written to it.
        Some(existing) if !existing.is_file() => return Err(io::Error::other("it is not a regular file")),
        _ => {}
    }
    let draft = path.with_file_name(format!(".tapline-{:016x}.tmp", getrandom::u64().map_err(io::Error::other)?));
    let mut creating = if options.private { owner_only::confined_file() } else { OpenOptions::new() };
    let file = root.open_with(&draft, creating.write(true).create_new(true))?;
    let publish = || {
        if let Some(existing) = existing.filter(|_| !options.private) {
            file.set_permissions(existing.permissions())?;
        }
        let mut file = file.into_std();
        fill(&mut file)?;
        file.sync_all()?;
        if options.overwrite { root.rename(&draft, root, path) } else { publish_new(root, &draft, path) }
    };
    let published = publish();
    let _ = root.remove_file(&draft);
    published
}

/// A link fails if the name has been taken meanwhile, where renaming would replace that file.
fn publish_new(root: &Dir, draft: &Path, path: &Path) -> io::Result<()> {
    match root.hard_link(draft, root, path) {
        // Some file systems have no hard links.
        Err(_) if root.symlink_metadata(path).is_err() => root.rename(draft, root, path),
        linked => linked,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const OVERWRITE: WriteOptions = WriteOptions { overwrite: true, private: false };

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let files = Files::anywhere(folder.path());
        fs::write(folder.path().join("old"), "kept").unwrap();
        for name in ["old", "new"] {
            let fail = |file: &mut File| file.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into()));
            assert_eq!(files.write_with(Path::new(name), OVERWRITE, fail).unwrap_err().code, Code::Storage);
        }
        assert_eq!(fs::read_to_string(folder.path().join("old")).unwrap(), "kept");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let written =
            Files::anywhere(folder.path()).write_with(&path, WriteOptions::default(), |_| fs::write(&path, "theirs"));
        assert_eq!(written.unwrap_err().code, Code::Exists);
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }

    #[test]
    fn a_replaced_file_is_no_more_readable_than_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let (files, path) = (Files::anywhere(folder.path()), folder.path().join("a"));
        for (before, private, after) in [(0o640, false, 0o640), (0o644, true, 0o600)] {
            fs::write(&path, "").unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(before)).unwrap();
            files.write(&path, b"new", WriteOptions { overwrite: true, private }).unwrap();
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, after);
        }
    }
}
