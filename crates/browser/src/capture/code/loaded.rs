//! Which of the project's files a tab runs, and in which version.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use tapline_model::{BuildError, Millis, TabId};
use tapline_sources::project::Digest;

use super::DevServer;
use crate::capture::{Capture, Feed};

#[derive(Clone, Debug)]
pub struct LoadedFile {
    /// From the project's root.
    pub file: String,
    pub loaded_at: Millis,
    /// Of the text that it was made from. Absent if that is not known, and the file has been edited since.
    pub runs: Option<Digest>,
}

impl Feed {
    /// Each as the latest script has it.
    pub(super) async fn loaded_files(&self) -> Vec<LoadedFile> {
        let (scripts, project) = (self.scripts.lock().local.clone(), self.capture.owner.project());
        let sources = join_all(scripts.iter().map(|script| script.sources(self)).collect::<Vec<_>>()).await;
        // A development server builds from what is on disk, so what differs there is a compiler's doing.
        let is_prebuilt = !self.dev_server.lock().is_connected
            && self.scripts.lock().by_url.keys().all(|url| !url.ends_with("/@vite/client"));
        let mut files = BTreeMap::new();
        for (script, sources) in scripts.iter().zip(sources) {
            for source in &sources.files {
                let is_old_build = is_prebuilt && source.index.is_some() && source.is_alike;
                let believed =
                    source.claimed.filter(|claimed| is_old_build || project.has_held(&source.file, *claimed));
                let runs = believed.or(source.on_disk);
                files.insert(&source.file, LoadedFile { file: source.file.clone(), loaded_at: script.loaded_at, runs });
            }
        }
        files.into_values().collect()
    }
}

impl Capture {
    /// With when it was told, unless this has given it before.
    pub(crate) fn take_new_build_error(&self, tab: TabId) -> Option<(BuildError, Millis)> {
        self.feeds_of(tab).iter().find_map(|feed| {
            let mut server = feed.dev_server.lock();
            let error = server.error.clone()?;
            (server.taken.replace(error.0.clone()).as_ref() != Some(&error.0)).then_some(error)
        })
    }

    pub(crate) async fn loaded_files(&self, tab: TabId) -> Vec<LoadedFile> {
        let mut files = Vec::new();
        for feed in self.feeds_of(tab) {
            files.extend(feed.loaded_files().await);
        }
        files
    }

    pub(crate) fn dev_server(&self, tab: TabId) -> DevServer {
        let mut found = DevServer::default();
        for feed in self.feeds_of(tab) {
            let server = feed.dev_server.lock();
            if !found.is_connected && (server.is_connected || server.lost_at.is_some() || !server.signs.is_empty()) {
                found = server.clone();
            }
        }
        found
    }
}
