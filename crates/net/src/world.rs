//! The clock, the dice and the disk, as rules see them.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use tapline_model::Millis;
use tapline_rules::{Rule, World};

/// A rule's folder was resolved, and allowed, when the rule was added. No name or link leads out of it, or to a dotfile.
pub struct Machine;

pub fn now() -> Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}

impl World for Machine {
    fn now(&self) -> Millis {
        now()
    }

    fn random(&self) -> u64 {
        fastrand::u64(..)
    }

    fn find(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let file = dunce::canonicalize(folder.join(name)).ok().filter(|file| file.is_file())?;
        let is_open = |part: Component| {
            !part.as_os_str().as_encoded_bytes().starts_with(b".") || part.as_os_str() == ".well-known"
        };
        let allowed = folder.is_absolute() && file.strip_prefix(folder).ok()?.components().all(is_open);
        allowed.then_some(file)
    }

    fn read(&self, path: &Path) -> Option<Bytes> {
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(Rule::MAX_BODY_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
        (bytes.len() <= Rule::MAX_BODY_BYTES).then(|| bytes.into())
    }
}
