//! What a namespace remembers from one call to another only to save work. Losing it loses nothing.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Files, Home, WriteOptions, fingerprint};

pub struct Memos {
    home: Home,
    namespace: String,
}

impl Memos {
    pub(crate) fn new(home: Home, namespace: &str) -> Self {
        Self { home, namespace: fingerprint(namespace) }
    }

    pub fn recall<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.path(name)?).ok()?).ok()
    }

    pub fn keep(&self, name: &str, memo: &impl Serialize) {
        let Some(path) = self.path(name) else { return };
        let options = WriteOptions { overwrite: true, private: true };
        if let Err(error) = Files::anywhere(self.home.path()).write(&path, json!(memo).to_string().as_bytes(), options)
        {
            tracing::warn!("{error}");
        }
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        Some(self.home.folder("memos").ok()?.join(format!("{}-{name}.json", self.namespace)))
    }
}
