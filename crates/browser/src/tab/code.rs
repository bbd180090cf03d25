//! What a tab tells of its code.

use serde_json::json;
use tapline_cdp::{Ignored, SessionId};
use tapline_model::{BuildError, Frame, Millis, ProbeId, Result};
use tapline_page::{CodeAt, Source};

use super::Tab;
use crate::{DevServer, Leash, LoadedFile, ProbeSight, Restrained, Swallowed};

impl Tab {
    /// The session of the tab's own document.
    pub fn session_id(&self) -> &SessionId {
        self.session.id()
    }

    /// The URL of a script that one of the tab's sessions knows by this id.
    pub fn script_url(&self, session: &SessionId, id: &str) -> Option<String> {
        self.capture.script_url(session, id)
    }

    pub async fn function_at(&self, session: &SessionId, start: &CodeAt) -> Option<Frame> {
        self.capture.function_at(session, start).await
    }

    pub async fn place_of(&self, session: &SessionId, source: &Source) -> Option<Frame> {
        self.capture.place_of(session, source).await
    }

    pub async fn loaded_files(&self) -> Vec<LoadedFile> {
        self.capture.loaded_files(self.id).await
    }

    /// That of the tab's own document, or else of a frame.
    pub fn dev_server(&self) -> DevServer {
        self.capture.dev_server(self.id)
    }

    /// Its development server's, with when that was told, unless this has given it before.
    pub fn take_new_build_error(&self) -> Option<(BuildError, Millis)> {
        self.capture.take_new_build_error(self.id)
    }

    /// Whether a throw pauses the page for its variables, from the next command on.
    pub fn pause_at_throws(&self, is_pausing: bool) {
        self.capture.pause_at_throws(self.id, is_pausing);
    }

    /// Whether no person uses its browser, whose input a pause would lose.
    pub fn is_unattended(&self) -> bool {
        self.capture.is_unattended
    }

    pub fn take_swallowed(&self, since: Millis, is_shown: impl Fn(&Swallowed) -> bool) -> Vec<Swallowed> {
        self.capture.take_swallowed(self.id, since, is_shown)
    }

    pub async fn apply_probes(&self) {
        self.capture.apply_probes(self.id).await;
    }

    pub fn probe_sight(&self, id: ProbeId) -> Option<ProbeSight> {
        self.capture.probe_sight(self.id, id)
    }

    /// For a blank tab that its owner has come to cover.
    pub fn start_coverage(&self) {
        self.capture.start_coverage(self.id);
    }

    pub async fn leash(&self, leash: Leash) {
        self.capture.leash(self.id, leash).await;
    }

    pub fn take_restrained(&self) -> Vec<Restrained> {
        self.capture.take_restrained(self.id)
    }

    /// Of the tab's context.
    pub async fn clear_cache(&self) -> Result<()> {
        self.guard(async { Ok(self.session.call::<Ignored>("Network.clearBrowserCache", json!({})).await.map(drop)?) })
            .await
    }
}
