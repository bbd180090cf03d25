//! The engine's share of the dashboard: keeping tabs off its port, and the files that were opened in its viewer.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::Engine;

/// Past this, the file that was opened longest ago is closed.
const MOST_OPEN: usize = 200;

impl Engine {
    /// Once it returns, no tab of any namespace can load from this port.
    pub async fn reserve_for_dashboard(&self, port: u16) {
        tapline_net::dashboard::reserve(port);
        let namespaces: Vec<_> = self.namespaces.lock().await.values().cloned().collect();
        for namespace in namespaces {
            namespace.tabs.intercept_again().await;
        }
    }
}

/// Only places are kept. A file is read when it is shown.
#[derive(Default)]
pub struct Viewer(Mutex<(u64, Vec<Viewed>)>);

#[derive(Clone)]
pub struct Viewed {
    pub path: PathBuf,
    pub line: Option<u32>,
    pub by: String,
    /// Counts openings, so that a second one of the same file shows.
    pub serial: u64,
}

impl Viewer {
    pub fn open(&self, path: PathBuf, line: Option<u32>, by: String) {
        let (serial, files) = &mut *self.0.lock();
        *serial += 1;
        files.retain(|file| file.path != path);
        files.push(Viewed { path, line, by, serial: *serial });
        files.drain(..files.len().saturating_sub(MOST_OPEN));
    }

    /// The latest comes last.
    pub fn files(&self) -> Vec<Viewed> {
        self.0.lock().1.clone()
    }

    pub fn close(&self, path: &Path) {
        self.0.lock().1.retain(|file| file.path != path);
    }
}
