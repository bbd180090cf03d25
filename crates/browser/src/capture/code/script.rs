//! One script, with its text, its source map and the project's files that it was made from. Each is fetched when it is
//! first needed.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::Session;
use tapline_model::{Frame, Millis, Original, split_origin};
use tapline_sources::lines::excerpt;
use tapline_sources::map::{Mapped, source_name};
use tapline_sources::project::{Digest, line_like, resembles};
use tapline_sources::{Project, SourceMap, is_library_url, is_local_url};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use url::Url;

use super::checkpoints::Checkpoints;
use crate::capture::Feed;

const MAP_LIMIT: u64 = 64 << 20;
/// A development server may build a map only when it is asked for.
const FETCH: Duration = Duration::from_secs(15);
/// People write no longer lines than this on average, and no longer scripts.
const MINIFIED_LINE: u32 = 200;
const BUNDLE_CHARS: u32 = 100_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Script {
    pub script_id: String,
    pub url: String,
    pub execution_context_id: u64,
    start_line: u32,
    start_column: u32,
    end_line: u32,
    length: u32,
    #[serde(rename = "hasSourceURL")]
    has_source_url: bool,
    #[serde(rename = "sourceMapURL")]
    map_url: String,
    #[serde(skip)]
    pub loaded_at: Millis,
    #[serde(skip)]
    pub is_local: bool,
    #[serde(skip)]
    is_minified: bool,
    #[serde(skip)]
    pub is_library: bool,
    #[serde(skip)]
    map: OnceCell<Option<Arc<SourceMap>>>,
    #[serde(skip)]
    text: OnceCell<Option<Arc<str>>>,
    #[serde(skip)]
    sources: OnceCell<Sources>,
    #[serde(skip)]
    pub checkpoints: Mutex<Checkpoints>,
}

#[derive(Default)]
pub(super) struct Sources {
    /// By the map's index, whether each is a third party's.
    libraries: Vec<bool>,
    /// Where the script's parts from those start and end, in turns.
    pub library_edges: Vec<(u32, u32)>,
    pub files: Vec<LocalSource>,
}

/// A file of the project's that the script was made from.
pub(super) struct LocalSource {
    /// Its index in the map. Absent for a script that has none, and is the file itself.
    pub index: Option<u32>,
    pub file: String,
    /// Of the text that the map holds, or of the script. A compiler's step may have changed that already.
    pub claimed: Option<Digest>,
    /// That text is the file's, or nearly.
    pub is_alike: bool,
    /// Of the file when the script was loaded, unless it has been edited since.
    pub on_disk: Option<Digest>,
}

impl LocalSource {
    /// Where a line of the file is in `text`, which is what the script was made from.
    pub(super) fn line_in(&self, text: Option<&str>, line: u32, project: &Project) -> Option<u32> {
        match text.zip(self.claimed) {
            Some((text, claimed)) if !project.has_held(&self.file, claimed) => {
                tapline_sources::project::line_like(&project.last_read(&self.file)?.text, line, text)
            }
            _ => Some(line),
        }
    }
}

/// Counted from 0.
pub(super) fn position(frame: &Frame) -> (u32, u32) {
    (frame.line.saturating_sub(1), frame.column.saturating_sub(1))
}

impl Script {
    /// Works out what the browser's event does not say.
    pub(super) fn complete(&mut self, is_in_local_page: bool, now: Millis) {
        let lines = self.end_line.saturating_sub(self.start_line) + 1;
        let map_comment = if self.map_url.starts_with("data:") { self.map_url.len() as u32 } else { 0 };
        self.length = self.length.saturating_sub(map_comment);
        self.is_minified = self.length > 10 * MINIFIED_LINE && self.length / lines > MINIFIED_LINE;
        self.is_library = is_library_url(&self.url);
        self.is_local = if self.url.starts_with("http") { is_local_url(&self.url) } else { is_in_local_page };
        self.loaded_at = now;
        if self.has_source_url {
            // Stacks count from the start of a script that names itself.
            (self.start_line, self.start_column) = (0, 0);
        }
    }

    /// It may hold code of the project's that runs in the page. React's stand-ins for a server's frames do not.
    pub(super) fn is_apps_own(&self) -> bool {
        let is_stand_in = self.url.starts_with("about:") || self.url.starts_with("rsc:");
        self.is_local && !self.is_library && !self.is_opaque_bundle() && !is_stand_in && self.start() == (0, 0)
    }

    /// With no map, nothing tells an app's part of a bundle from its libraries'.
    pub(super) fn is_opaque_bundle(&self) -> bool {
        !self.is_library && !self.has_map() && (self.is_minified || self.length > BUNDLE_CHARS)
    }

    pub(super) fn is_minified(&self) -> bool {
        self.is_minified
    }

    pub(super) fn has_map(&self) -> bool {
        !self.map_url.is_empty()
    }

    pub(super) fn start(&self) -> (u32, u32) {
        (self.start_line, self.start_column)
    }

    /// The frame's position within this script, counted from 0.
    pub(super) fn offset(&self, frame: &Frame) -> (u32, u32) {
        let (line, column) = position(frame);
        (line - self.start_line, if line == self.start_line { column - self.start_column } else { column })
    }

    pub(super) async fn map(&self, feed: &Feed) -> Option<&Arc<SourceMap>> {
        self.map.get_or_init(async || self.load_map(feed).await.map(Arc::new)).await.as_ref()
    }

    pub(super) async fn text(&self, feed: &Feed) -> Option<&Arc<str>> {
        let fetch = async || {
            let params = json!({ "scriptId": self.script_id });
            let answer: Value = feed.session.call_within(FETCH, "Debugger.getScriptSource", params).await.ok()?;
            answer["scriptSource"].as_str().map(Arc::from)
        };
        self.text.get_or_init(fetch).await.as_ref()
    }

    /// What its map holds for that source, or else its own.
    pub(super) async fn text_of(&self, source: &LocalSource, feed: &Feed) -> Option<&str> {
        match self.map(feed).await.zip(source.index) {
            Some((map, index)) => map.text(index),
            None => self.text(feed).await.map(|text| &**text),
        }
    }

    pub(super) async fn mapped(&self, frame: &Frame, feed: &Feed) -> Option<Mapped<'_>> {
        let (line, column) = self.offset(frame);
        self.map(feed).await?.lookup(line + 1, column + 1)
    }

    /// The first time, the browser is told which parts are libraries'.
    pub(super) async fn sources(&self, feed: &Feed) -> &Sources {
        let read = async || {
            if self.is_library || self.is_opaque_bundle() {
                return Sources::default();
            }
            let project = self.is_local.then(|| feed.capture.owner.project());
            let (url, map_url, at) =
                (self.url.clone(), self.map_url.chars().take(2000).collect::<String>(), self.loaded_at);
            let sources = match self.map(feed).await.cloned() {
                Some(map) => spawn_blocking(move || Sources::of_map(&map, (&url, &map_url), project, at)).await,
                None if self.is_apps_own() => {
                    let text = self.text(feed).await.cloned();
                    spawn_blocking(move || Sources::of_script(&url, text.as_deref(), project, at)).await
                }
                None => return Sources::default(),
            };
            let sources = sources.unwrap_or_default();
            if !sources.library_edges.is_empty() {
                feed.blackbox(self, &sources.library_edges);
            }
            sources
        };
        self.sources.get_or_init(read).await
    }

    /// What [`Self::sources`] gave, if it has returned.
    pub(super) fn known_sources(&self) -> Option<&Sources> {
        self.sources.get()
    }

    /// Gives the frame its original place.
    pub(super) async fn locate(&self, frame: &mut Frame, feed: &Feed) {
        let (sources, project) = (self.sources(feed).await, feed.capture.owner.project());
        // The text that runs may have more lines than the file, where a step of the build kept no map.
        let line_in = |source: &LocalSource, text: Option<&str>, line: u32| match (source.claimed, text) {
            (Some(claimed), Some(text)) if !project.has_held(&source.file, claimed) => {
                line_like(text, line, &project.last_read(&source.file)?.text)
            }
            _ => Some(line),
        };
        if let Some(mapped) = self.mapped(frame, feed).await {
            let (index, map) = (mapped.source_index(), self.map(feed).await);
            frame.library |= self.is_library || sources.libraries.get(index as usize) == Some(&true);
            let local = sources.files.iter().find(|source| source.index == Some(index));
            let line = local.and_then(|source| line_in(source, map.and_then(|map| map.text(index)), mapped.line()));
            frame.original = Some(Original {
                file: local
                    .map_or_else(|| source_name(&self.url, &self.map_url, mapped.source()), |it| it.file.clone()),
                line: line.unwrap_or(mapped.line()),
                column: mapped.column(),
            });
        } else if let Some(source) = sources.files.iter().find(|source| source.index.is_none() && !self.has_map()) {
            let line = self.text(feed).await.and_then(|text| line_in(source, Some(text), frame.line));
            frame.original = line.map(|line| Original { file: source.file.clone(), line, column: frame.column });
        }
    }

    /// The text of the frame's line.
    pub(super) async fn code(&self, frame: &Frame, feed: &Feed) -> Option<String> {
        if let Some(mapped) = self.mapped(frame, feed).await {
            return Some(excerpt(mapped.code()?, mapped.column()));
        }
        // A bundler has rewritten the line's imports, and the file has them as they were written.
        if let Some(Original { file, line, column }) = frame.original.as_ref().filter(|_| self.has_source_url) {
            let text = feed.capture.owner.project().last_read(file)?.text;
            return Some(excerpt(text.lines().nth(*line as usize - 1)?, *column));
        }
        let (line, column) = self.offset(frame);
        Some(excerpt(self.text(feed).await?.lines().nth(line as usize)?, column + 1))
    }

    async fn load_map(&self, feed: &Feed) -> Option<SourceMap> {
        if self.map_url.is_empty() {
            return None;
        }
        if self.map_url.starts_with("data:") {
            let reference = self.map_url.clone();
            return spawn_blocking(move || SourceMap::embedded(&reference)?.ok()).await.ok()?;
        }
        let url = Url::parse(&self.map_url).or_else(|_| Url::parse(&self.url)?.join(&self.map_url)).ok()?;
        let bytes = feed.download(url.as_str()).await?;
        spawn_blocking(move || SourceMap::decode(&bytes).ok()).await.ok()?
    }
}

impl Sources {
    fn of_map(map: &SourceMap, (url, map_url): (&str, &str), project: Option<Arc<Project>>, at: Millis) -> Self {
        let libraries = map.libraries();
        let (mut library_edges, mut is_inside) = (Vec::new(), false);
        let has_libraries = libraries.contains(&true);
        for mapped in map.mappings().take_while(|_| has_libraries) {
            let is_library = libraries.get(mapped.source_index() as usize) == Some(&true);
            // What comes before the first mapping goes with it.
            let edge = if library_edges.is_empty() && mapped.in_script().0 < 5 { (0, 0) } else { mapped.in_script() };
            if is_library != is_inside && library_edges.last() < Some(&edge) {
                library_edges.push(edge);
                is_inside = is_library;
            }
        }
        let own = map.sources().filter(|(index, _)| !libraries[*index as usize]);
        let find = |(index, source): (u32, &str)| {
            let (project, text) = (project.as_ref()?, map.text(index));
            let file = project.find(&source_name(url, map_url, source), text)?;
            LocalSource::of(project, Some(index), file, text, at)
        };
        Self { files: own.filter_map(find).collect(), libraries, library_edges }
    }

    fn of_script(url: &str, text: Option<&str>, project: Option<Arc<Project>>, at: Millis) -> Self {
        let find = || {
            let path = split_origin(url).1.split(['?', '#']).next()?.trim_start_matches('/');
            let name = if url.starts_with("file:") { url } else { path };
            // A bundler names a module after its file, and Vite makes a script of a stylesheet.
            let is_made = !url.starts_with("http") && !url.starts_with("file:") || !path.ends_with("js");
            let project = project.as_ref().filter(|_| !path.ends_with(".html"))?;
            let file = project.find(name, text.filter(|_| !is_made))?;
            LocalSource::of(project, None, file, text, at)
        };
        Self { files: find().into_iter().collect(), ..Self::default() }
    }
}

impl LocalSource {
    fn of(project: &Project, index: Option<u32>, file: String, text: Option<&str>, loaded_at: Millis) -> Option<Self> {
        let version = project.read(&file)?;
        Some(Self {
            index,
            file,
            claimed: text.map(Digest::of),
            is_alike: text.is_some_and(|text| resembles(text, &version.text)),
            on_disk: (version.changed_at <= loaded_at).then_some(version.digest),
        })
    }
}

impl Feed {
    /// The browser fetches it, with the page's cookies and proxy.
    pub(super) async fn download(&self, url: &str) -> Option<Vec<u8>> {
        let (session, frame) = match &self.frame {
            Some((session, id)) => (session, Some(id.as_str())),
            None => (&self.session, None),
        };
        tokio::time::timeout(FETCH, download(session, frame, url)).await.ok()?
    }
}

async fn download(session: &Session, frame: Option<&str>, url: &str) -> Option<Vec<u8>> {
    let mut params = json!({ "url": url, "options": { "disableCache": true, "includeCredentials": true } });
    if let Some(frame) = frame {
        params["frameId"] = frame.into();
    }
    let loaded: Value = session.call("Network.loadNetworkResource", params).await.ok()?;
    let mut bytes = Vec::new();
    crate::stream::copy(session, loaded.pointer("/resource/stream")?, MAP_LIMIT, &mut bytes).await.ok()?;
    Some(bytes)
}
