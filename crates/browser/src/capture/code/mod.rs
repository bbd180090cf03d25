//! A session's code: the scripts that it has loaded, what they throw, the probes in them, and its development server.

mod checkpoints;
mod coverage;
mod dev_server;
mod loaded;
mod names;
mod places;
mod probes;
mod script;
mod throws;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tapline_model::Frame;
use tapline_sources::{LIBRARY_URLS, is_local_url};

pub(super) use self::checkpoints::BINDING as CHECKPOINT_BINDING;
pub use self::coverage::PageRuns;
pub use self::dev_server::DevServer;
pub use self::loaded::LoadedFile;
pub(super) use self::probes::{BINDING as PROBE_BINDING, Probes};
pub use self::probes::{PageProbe, ProbeSight};
use self::script::Script;
pub use self::throws::Swallowed;
pub(super) use self::throws::Throws;
use super::Feed;
use super::scripted::ContextGone;

/// A page that evaluates scripts without end starts its list afresh here.
const SCRIPT_LIMIT: usize = 20_000;

/// One session's scripts.
#[derive(Default)]
pub(super) struct Scripts {
    /// The latest of each. An HTML page's inline scripts share its URL.
    by_url: HashMap<String, Vec<Arc<Script>>>,
    by_id: HashMap<String, Arc<Script>>,
    /// The app's own that come from this machine, oldest first.
    local: Vec<Arc<Script>>,
    /// Whether a script has come from this machine. One that a bundler evaluates has no host to tell by.
    has_local: bool,
}

#[derive(Deserialize)]
pub(super) struct Parsed(Script);

impl Scripts {
    fn add(&mut self, script: Arc<Script>) {
        if self.by_id.len() >= SCRIPT_LIMIT {
            *self = Self { has_local: self.has_local, ..Self::default() };
        }
        let scripts = self.by_url.entry(script.url.clone()).or_default();
        scripts.retain(|older| older.start() != script.start());
        scripts.push(script.clone());
        self.local.extend(script.is_apps_own().then(|| script.clone()));
        self.by_id.insert(script.script_id.clone(), script);
    }

    pub(super) fn url_of(&self, id: &str) -> Option<String> {
        self.by_id.get(id).map(|script| script.url.clone())
    }

    fn holding(&self, frame: &Frame) -> Option<Arc<Script>> {
        let by_id = self.by_id.get(&frame.script).filter(|script| script.start() <= script::position(frame));
        let by_url = || {
            let earlier = self.by_url.get(&frame.url)?.iter().filter(|it| it.start() <= script::position(frame));
            earlier.max_by_key(|script| script.start())
        };
        by_id.or_else(by_url).cloned()
    }
}

impl Feed {
    pub(super) fn enable_debugger(self: &Arc<Self>) {
        self.session.send("Debugger.enable", json!({ "maxScriptsCacheSize": 10_000_000 }));
        // The second is for React's stand-ins of a server's frames.
        let patterns = [LIBRARY_URLS, "^(?:about|rsc)://React/"];
        self.session.send("Debugger.setBlackboxPatterns", json!({ "patterns": patterns, "skipAnonymous": true }));
        self.apply_probes();
        self.start_coverage();
    }

    pub(super) fn script_parsed(self: &Arc<Self>, Parsed(mut script): Parsed) {
        if script.url.is_empty() {
            return;
        }
        let mut scripts = self.scripts.lock();
        scripts.has_local |= is_local_url(&script.url);
        script.complete(scripts.has_local, self.capture.owner.now());
        let script = Arc::new(script);
        scripts.add(script.clone());
        drop(scripts);
        if script.is_opaque_bundle() {
            self.blackbox(&script, &[(0, 0)]);
        }
        if script.is_apps_own() {
            // No reply waits for this unless it needs it.
            let feed = self.clone();
            tokio::spawn(async move {
                script.sources(&feed).await;
                feed.place_probes(&script).await;
            });
        }
    }

    pub(super) fn document_replaced(&self) {
        *self.scripts.lock() = Scripts::default();
        self.throws.lock().forget();
        self.probes.lock().forget_scripts();
        self.dev_server.lock().forget_document(self.capture.owner.now());
    }

    /// A frame has gone, and its code runs no more.
    pub(super) fn context_destroyed(&self, gone: &ContextGone) {
        self.scripts.lock().local.retain(|script| script.execution_context_id != gone.execution_context_id);
    }

    /// `edges` are where the parts that are a library's start and end, in turns.
    fn blackbox(&self, script: &Script, edges: &[(u32, u32)]) {
        let positions: Vec<_> =
            edges.iter().map(|(line, column)| json!({ "lineNumber": line, "columnNumber": column })).collect();
        self.session
            .send("Debugger.setBlackboxedRanges", json!({ "scriptId": script.script_id, "positions": positions }));
    }
}
