//! All that the engine needs from outside itself.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use tapline_model::Millis;

pub trait World: Send + Sync {
    fn now(&self) -> Millis;
    fn random(&self) -> u64;

    /// The file that `name` leads to from `folder`, unless it is missing or rules may not read it.
    fn find(&self, folder: &Path, name: &str) -> Option<PathBuf>;
    /// A file that `find` gave, unless it is too large to hold.
    fn read(&self, path: &Path) -> Option<Bytes>;

    fn hostname(&self) -> &str {
        "localhost"
    }

    /// For the template helper `systemValue`.
    fn system_value(&self, _kind: &str, _key: &str) -> Option<String> {
        None
    }

    /// From 0 up to 1.
    fn chance(&self) -> f64 {
        (self.random() >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// A world at this time, with no files and no luck, for asking what would happen.
pub struct Imagined(pub Millis);

impl World for Imagined {
    fn now(&self) -> Millis {
        self.0
    }

    fn random(&self) -> u64 {
        0
    }

    fn find(&self, _: &Path, _: &str) -> Option<PathBuf> {
        None
    }

    fn read(&self, _: &Path) -> Option<Bytes> {
        None
    }
}
