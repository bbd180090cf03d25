//! Counting which parts of the app's scripts run. The browser forgets its counts with the document, so the page is
//! paused for them just before it leaves.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_model::TabId;
use tapline_sources::coverage::{Function, ScriptRuns};

use crate::capture::{Capture, Feed};

const TAKE_WITHIN: Duration = Duration::from_secs(10);
/// A script of ours under its usual scheme would be passed over by the debugger.
const BEFORE_LEAVING: &str = "addEventListener('beforeunload', () => { debugger; });\n//# sourceURL=about:tapline";

/// What ran in a tab since it was last asked.
#[derive(Default)]
pub struct PageRuns {
    /// Those that hold files of the project's, by their URL and their instance.
    pub scripts: BTreeMap<(String, String), ScriptRuns>,
    /// Each part of a script that ran, but for packages: its script's URL and its offset.
    pub parts: HashSet<(String, u32)>,
    /// A bundle from this machine ran, which has no source map.
    pub has_opaque_bundle: bool,
    /// A page did not give its counts.
    pub is_partial: bool,
}

#[derive(Deserialize)]
struct Taken {
    result: Vec<Counted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counted {
    script_id: String,
    url: String,
    functions: Vec<Function>,
}

impl Feed {
    pub(in crate::capture) fn is_covered(&self) -> bool {
        self.tab.is_some_and(|tab| self.capture.owner.covers(tab))
    }

    /// It must come before the scripts do: in a function that is compiled already, V8 counts no branch.
    pub(in crate::capture) fn start_coverage(self: &Arc<Self>) {
        if !self.is_covered() {
            return;
        }
        self.session.send("Profiler.enable", json!({}));
        self.session.send("Profiler.startPreciseCoverage", json!({ "callCount": true, "detailed": true }));
        if self.worker.is_none() {
            let script = json!({ "source": BEFORE_LEAVING, "worldName": "tapline coverage" });
            self.session.send("Page.addScriptToEvaluateOnNewDocument", script);
        }
        self.apply_probes();
    }

    pub(super) async fn take_coverage(&self) {
        let Some(tab) = self.tab.filter(|_| self.is_covered()) else { return };
        // Pages that share a process share its counts.
        let feeds: Vec<_> = self.capture.feeds.lock().values().filter(|feed| feed.is_covered()).cloned().collect();
        // They are read first, so that each of their hits is of a run that the counts have.
        let mut checkpoints: Vec<_> = feeds.iter().map(|feed| feed.checkpoints()).collect();
        let taken = self.session.call_within::<Taken>(TAKE_WITHIN, "Profiler.takePreciseCoverage", json!({})).await;
        let note = |change: &mut dyn FnMut(&mut PageRuns)| change(self.capture.covered.lock().entry(tab).or_default());
        let Ok(Taken { result }) = taken else { return note(&mut |runs| runs.is_partial |= self.worker.is_none()) };
        for Counted { script_id, url, functions } in result {
            let known = |(index, feed): (usize, &Arc<Self>)| {
                let script = feed.scripts.lock().by_id.get(&script_id).cloned();
                script.filter(|script| script.url == url && feed.context == self.context).map(|it| (index, it))
            };
            let Some((index, script)) = feeds.iter().enumerate().find_map(known) else { continue };
            let feed = &feeds[index];
            if script.is_library || url.starts_with("about:") {
                continue;
            }
            let ran = functions.iter().flat_map(|function| &function.ranges).filter(|range| range.count > 0);
            note(&mut |runs| {
                runs.parts.extend(ran.clone().map(|range| (url.clone(), range.start_offset)));
                runs.has_opaque_bundle |= script.is_local && script.is_opaque_bundle();
            });
            if !script.is_apps_own() {
                continue;
            }
            let files: Vec<_> = script.sources(feed).await.files.iter().map(|it| (it.index, it.file.clone())).collect();
            if files.is_empty() {
                continue;
            }
            let Some(text) = script.text(feed).await.cloned() else {
                note(&mut |runs| runs.is_partial = true);
                continue;
            };
            let map = script.map(feed).await.cloned();
            let mut covered = self.capture.covered.lock();
            let kept =
                covered.entry(tab).or_default().scripts.entry((url, format!("{} {script_id}", script.loaded_at)));
            let runs = kept.or_insert(ScriptRuns::new(text, map, files));
            runs.counts.push(functions);
            runs.checkpoints = checkpoints[index].remove(&script_id).unwrap_or_default();
        }
    }
}

impl Capture {
    pub(crate) fn start_coverage(&self, tab: TabId) {
        self.feeds_of(tab).iter().for_each(Feed::start_coverage);
    }

    /// Without `asks`, only what is known already, since the page cannot answer.
    pub(crate) async fn take_coverage(&self, tab: TabId, asks: bool) -> PageRuns {
        let feeds = self.feeds_of(tab);
        for feed in feeds.iter().filter(|_| asks) {
            feed.take_coverage().await;
        }
        let runs = self.covered.lock().remove(&tab).unwrap_or_default();
        PageRuns { is_partial: runs.is_partial || (!asks && !feeds.is_empty()), ..runs }
    }
}
