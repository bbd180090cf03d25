//! Following downloads, and handing each finished file to the tabs' owner.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::text::head;
use tapline_model::{Download, DownloadState, Entry, Event, Millis, Navigation, Result, Seq, TabId};

use super::Capture;
use crate::{Tab, Tabs};

const REMEMBERED: usize = 200;
/// How long the reply of the action that began a download waits for its end.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Downloads {
    known: VecDeque<Known>,
    /// The contexts that refuse them.
    denied: HashSet<String>,
}

struct Known {
    guid: String,
    context: String,
    place: (Option<Seq>, Millis, TabId),
    navigation: Navigation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Progress {
    guid: String,
    received_bytes: f64,
    state: String,
}

impl Known {
    fn is_running(&self) -> bool {
        self.navigation.downloaded.as_ref().is_some_and(|download| download.state == DownloadState::Running)
    }
}

impl Capture {
    /// For `Browser.setDownloadBehavior`. Each file is named by its guid, so two of one name cannot collide.
    pub(crate) fn download_behaviour(&self, allowed: bool) -> Value {
        let behavior = if allowed { "allowAndName" } else { "deny" };
        json!({ "behavior": behavior, "downloadPath": self.download_folder, "eventsEnabled": true })
    }

    pub(crate) fn download_began(self: &Arc<Self>, tab: &Tab, guid: String, url: &str, name: String) {
        // A data URL is the whole file.
        let (url, download, downloaded) = (head(url, 2000).to_owned(), Some(name), Some(Download::default()));
        let (navigation, at) = (Navigation { url, download, downloaded, ..Navigation::default() }, self.owner.now());
        let place = (self.owner.record(Some(tab.id()), at, Entry::Navigation(navigation.clone())), at, tab.id());
        let known = Known { guid: guid.clone(), context: tab.context.clone(), place, navigation };
        self.downloads.send_modify(|downloads| {
            downloads.known.push_back(known);
            if downloads.known.len() > REMEMBERED {
                downloads.known.pop_front();
            }
        });
        let mut changes = self.downloads.subscribe();
        self.chore(async move {
            let ended = changes.wait_for(|now| !now.known.iter().any(|known| known.guid == guid && known.is_running()));
            let _ = tokio::time::timeout(PATIENCE, ended).await.map(drop);
        });
    }

    /// Both the browser and the tab tell of it: the tab may have closed, and a browser tells only when asked to.
    pub(crate) fn download_progressed(&self, Progress { guid, received_bytes, state }: &Progress) {
        self.downloads.send_modify(|Downloads { known, denied }| {
            let Some(known) = known.iter_mut().find(|known| known.guid == *guid && known.is_running()) else { return };
            let state = match state.as_str() {
                "completed" => DownloadState::Complete,
                "canceled" if denied.contains(&known.context) => DownloadState::Denied,
                "canceled" => DownloadState::Failed,
                _ => DownloadState::Running,
            };
            let name = known.navigation.download.as_deref().unwrap_or_default();
            let file = self.download_folder.join(guid);
            let is_here = state == DownloadState::Complete && file.is_file();
            let path = is_here.then(|| self.owner.keep_download(&file, name).unwrap_or(file));
            known.navigation.downloaded = Some(Download { state, size: *received_bytes as u64, path });
            if let ((Some(seq), at, tab), false) = (known.place, known.is_running()) {
                self.owner.revise(Event::new(seq, at, Some(tab), Entry::Navigation(known.navigation.clone())));
            }
        });
    }
}

impl Tabs {
    /// For every tab of this one's context.
    pub async fn allow_downloads(&self, tab: &Tab, allowed: bool) -> Result<()> {
        tab.tell_context("Browser.setDownloadBehavior", self.capture.download_behaviour(allowed)).await?;
        self.capture.downloads.send_modify(|Downloads { denied, .. }| {
            denied.remove(&tab.context);
            denied.extend((!allowed).then(|| tab.context.clone()));
        });
        Ok(())
    }

    /// Whether the tab's context allows downloads, and those it has made, once none is running or `patience` is over.
    pub async fn downloads(&self, tab: &Tab, patience: Duration) -> (bool, Vec<Navigation>) {
        let mut changes = self.capture.downloads.subscribe();
        let ended = changes.wait_for(|now| !now.known.iter().any(|it| it.context == tab.context && it.is_running()));
        let _ = tokio::time::timeout(patience, ended).await.map(drop);
        let downloads = self.capture.downloads.borrow();
        let own = downloads.known.iter().filter(|known| known.context == tab.context);
        (!downloads.denied.contains(&tab.context), own.map(|known| known.navigation.clone()).collect())
    }
}
