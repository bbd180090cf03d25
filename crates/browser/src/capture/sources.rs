//! The scripts that a page has loaded, and fetching their text and source maps to give a frame its original place.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Session;
use tapline_model::{Frame, Original};
use tapline_sources::lines::excerpt;
use tapline_sources::map::{Mapped, source_name};
use tapline_sources::{SourceMap, main_frame_index};
use tokio::sync::OnceCell;
use url::Url;

use super::{Capture, Feed};

const MAP_LIMIT: u64 = 64 << 20;
/// A page that evaluates scripts without end starts its list afresh here.
const SCRIPT_LIMIT: usize = 20_000;
const FETCH: Duration = Duration::from_secs(5);

/// One session's scripts by URL. An HTML page's inline scripts share its URL.
#[derive(Default)]
pub(super) struct Scripts {
    by_url: HashMap<String, Vec<Arc<Script>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Script {
    script_id: String,
    url: String,
    start_line: u32,
    start_column: u32,
    #[serde(rename = "hasSourceURL")]
    has_source_url: bool,
    #[serde(rename = "sourceMapURL")]
    map_url: String,
    #[serde(skip)]
    map: OnceCell<Option<SourceMap>>,
    #[serde(skip)]
    text: OnceCell<Option<String>>,
}

impl Scripts {
    pub(super) fn add(&mut self, mut script: Script) {
        if script.url.is_empty() {
            return;
        }
        if self.by_url.len() >= SCRIPT_LIMIT {
            self.by_url.clear();
        }
        if script.has_source_url {
            // Stacks count from the start of a script that names itself.
            (script.start_line, script.start_column) = (0, 0);
        }
        let scripts = self.by_url.entry(script.url.clone()).or_default();
        scripts.retain(|older| older.start() != script.start());
        scripts.push(Arc::new(script));
    }

    pub(super) fn url_of(&self, id: &str) -> Option<String> {
        self.by_url.values().flatten().find(|script| script.script_id == id).map(|script| script.url.clone())
    }

    fn holding(&self, frame: &Frame) -> Option<Arc<Script>> {
        let earlier = self.by_url.get(&frame.url)?.iter().filter(|script| script.start() <= position(frame));
        earlier.max_by_key(|script| (script.script_id == frame.script, script.start())).cloned()
    }
}

/// Counted from 0.
fn position(frame: &Frame) -> (u32, u32) {
    (frame.line.saturating_sub(1), frame.column.saturating_sub(1))
}

impl Feed {
    /// The stack with original places, and `with_code` the text of its main frame's line. `None` if nothing can be added.
    pub(super) fn map_stack(
        self: &Arc<Self>,
        mut stack: Vec<Frame>,
        with_code: bool,
    ) -> Option<impl Future<Output = Vec<Frame>> + use<>> {
        // Looked up now: by the time the future runs, the page may have navigated.
        let scripts: Vec<_> = stack.iter().map(|frame| self.scripts.lock().holding(frame)).collect();
        let feed = self.clone();
        scripts.iter().flatten().any(|script| with_code || !script.map_url.is_empty()).then_some(async move {
            for (frame, script) in stack.iter_mut().zip(&scripts) {
                if let Some(script) = script {
                    script.locate(frame, &feed).await;
                }
            }
            let main = main_frame_index(&stack);
            if let Some(script) = scripts[main].as_ref().filter(|_| with_code) {
                stack[main].code = script.code(&stack[main], &feed).await;
            }
            stack
        })
    }
}

impl Capture {
    /// Gives the start of a function, as a profile tells it, its original place and name.
    pub(crate) async fn map_function(&self, session: &Session, frame: &mut Frame) {
        let Some(feed) = self.feeds.lock().get(session.id()).cloned() else { return };
        let Some(script) = feed.scripts.lock().holding(frame) else { return };
        script.locate(frame, &feed).await;
        // It points at the parameters, and a declared name stands just before them.
        let column = frame.column.saturating_sub(frame.function.len() as u32);
        let name = Frame { column, ..frame.clone() };
        if !frame.function.is_empty()
            && position(&name) >= script.start()
            && let Some(mapped) = script.mapped(&name, &feed).await
            && let Some(original) = mapped.name_at(script.offset(&name).1 + 1)
        {
            frame.function = original.to_owned();
        }
    }
}

impl Script {
    fn start(&self) -> (u32, u32) {
        (self.start_line, self.start_column)
    }

    /// The frame's position within this script, counted from 0.
    fn offset(&self, frame: &Frame) -> (u32, u32) {
        let (line, column) = position(frame);
        (line - self.start_line, if line == self.start_line { column - self.start_column } else { column })
    }

    async fn mapped(&self, frame: &Frame, feed: &Feed) -> Option<Mapped<'_>> {
        let (line, column) = self.offset(frame);
        self.map.get_or_init(|| self.load_map(feed)).await.as_ref()?.lookup(line + 1, column + 1)
    }

    async fn locate(&self, frame: &mut Frame, feed: &Feed) {
        frame.original = self.mapped(frame, feed).await.map(|mapped| Original {
            file: source_name(&self.url, &self.map_url, mapped.source()),
            line: mapped.line(),
            column: mapped.column(),
        });
    }

    async fn code(&self, frame: &Frame, feed: &Feed) -> Option<String> {
        if let Some(mapped) = self.mapped(frame, feed).await {
            return Some(excerpt(mapped.code()?, mapped.column()));
        }
        let fetch = async || {
            let params = json!({ "scriptId": self.script_id });
            let answer: Value = feed.session.call_within(FETCH, "Debugger.getScriptSource", params).await.ok()?;
            answer["scriptSource"].as_str().map(str::to_owned)
        };
        let (line, column) = self.offset(frame);
        Some(excerpt(self.text.get_or_init(fetch).await.as_ref()?.lines().nth(line as usize)?, column + 1))
    }

    async fn load_map(&self, feed: &Feed) -> Option<SourceMap> {
        if self.map_url.is_empty() {
            return None;
        }
        if self.map_url.starts_with("data:") {
            let reference = self.map_url.clone();
            return tokio::task::spawn_blocking(move || SourceMap::embedded(&reference)?.ok()).await.ok()?;
        }
        let url = Url::parse(&self.url).ok()?.join(&self.map_url).ok()?;
        let (session, frame) = match feed.frame.clone() {
            Some((session, id)) => (session, Some(id)),
            None => (feed.session.clone(), None),
        };
        let bytes = tokio::time::timeout(FETCH, download(&session, frame, &url)).await.ok()??;
        tokio::task::spawn_blocking(move || SourceMap::decode(&bytes).ok()).await.ok()?
    }
}

/// The browser fetches it, with the page's cookies and proxy.
async fn download(session: &Session, frame: Option<String>, url: &Url) -> Option<Vec<u8>> {
    let mut params = json!({ "url": url.as_str(), "options": { "disableCache": true, "includeCredentials": true } });
    if let Some(frame) = frame {
        params["frameId"] = frame.into();
    }
    let loaded: Value = session.call("Network.loadNetworkResource", params).await.ok()?;
    let mut bytes = Vec::new();
    crate::stream::copy(session, loaded.pointer("/resource/stream")?, MAP_LIMIT, &mut bytes).await.ok()?;
    Some(bytes)
}
