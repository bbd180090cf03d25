//! From a place in a served script to the place in the developer's own source, through inline or served source maps.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use sourcemap::DecodedMap;
use tapline_cdp::Session;
use tapline_model::{Frame, Original, own_frame, split_origin};
use tokio::sync::OnceCell;
use url::Url;

use super::{Capture, Feed};

const MAP_LIMIT: u64 = 64 << 20;
/// A page that evaluates scripts without end starts its list afresh here.
const SCRIPT_LIMIT: usize = 20_000;
const FETCH: Duration = Duration::from_secs(5);
/// The most characters shown of a line of code.
const CODE_WIDTH: usize = 140;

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
    map: OnceCell<Option<DecodedMap>>,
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
            let main = own_frame(&stack);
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
            && let Some(token) = script.token(&name, &feed).await
            && let Some(original) = token.get_name().filter(|_| token.get_dst_col() == script.offset(&name).1)
        {
            frame.function = original.to_owned();
        }
    }
}

impl Script {
    fn start(&self) -> (u32, u32) {
        (self.start_line, self.start_column)
    }

    /// The frame's position within this script.
    fn offset(&self, frame: &Frame) -> (u32, u32) {
        let (line, column) = position(frame);
        (line - self.start_line, if line == self.start_line { column - self.start_column } else { column })
    }

    async fn token(&self, frame: &Frame, feed: &Feed) -> Option<sourcemap::Token<'_>> {
        let (line, column) = self.offset(frame);
        let map = self.map.get_or_init(|| self.load_map(feed)).await.as_ref()?;
        // A lookup falls back on an earlier line's last mapping, which would point at unrelated code.
        map.lookup_token(line, column).filter(|token| token.get_dst_line() == line && token.has_source())
    }

    async fn locate(&self, frame: &mut Frame, feed: &Feed) {
        frame.original = self.token(frame, feed).await.map(|token| Original {
            file: self.source_name(token.get_source().unwrap_or_default()),
            line: token.get_src_line() + 1,
            column: token.get_src_col() + 1,
        });
    }

    async fn code(&self, frame: &Frame, feed: &Feed) -> Option<String> {
        if let Some(token) = self.token(frame, feed).await {
            return Some(excerpt(token.get_source_view()?.get_line(token.get_src_line())?, token.get_src_col()));
        }
        let fetch = async || {
            let params = json!({ "scriptId": self.script_id });
            let answer: Value = feed.session.call_within(FETCH, "Debugger.getScriptSource", params).await.ok()?;
            answer["scriptSource"].as_str().map(str::to_owned)
        };
        let (line, column) = self.offset(frame);
        Some(excerpt(self.text.get_or_init(fetch).await.as_ref()?.lines().nth(line as usize)?, column))
    }

    async fn load_map(&self, feed: &Feed) -> Option<DecodedMap> {
        let bytes = match data_url::DataUrl::process(&self.map_url) {
            Ok(inline) => inline.decode_to_vec().ok()?.0,
            Err(_) if self.map_url.is_empty() => return None,
            Err(_) => {
                let url = Url::parse(&self.url).ok()?.join(&self.map_url).ok()?;
                let (session, frame) =
                    feed.frame.clone().map_or((feed.session.clone(), None), |(session, id)| (session, Some(id)));
                tokio::time::timeout(FETCH, download(&session, frame, &url)).await.ok()??
            }
        };
        let decode = move || match sourcemap::decode_slice(&bytes).ok()? {
            DecodedMap::Index(sections) => sections.flatten().ok().map(DecodedMap::Regular),
            map => Some(map),
        };
        tokio::task::spawn_blocking(decode).await.ok()?
    }

    /// A source as a path from the project's root, as near as the map tells it.
    fn source_name(&self, source: &str) -> String {
        let base = Url::parse(&self.url).ok().filter(|base| base.scheme().starts_with("http"));
        let base =
            base.map(
                |base| if self.map_url.starts_with("data:") { base } else { base.join(&self.map_url).unwrap_or(base) },
            );
        let resolved = base.and_then(|base| base.join(source).ok()).filter(|url| url.scheme().starts_with("http"));
        let name = resolved.as_ref().map_or(source, |url| url.path());
        // Bundlers put a scheme and a name of their own in front, as in `webpack://app/./src/a.js`.
        let path = if name.starts_with("file:") { name } else { split_origin(name).1 };
        let absolute = resolved.is_none() && path == source && source.starts_with('/');
        if absolute { path.to_owned() } else { path.trim_start_matches('/').trim_start_matches("./").to_owned() }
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

/// The line, or of a long one the stretch around `column`.
fn excerpt(line: &str, column: u32) -> String {
    let length = line.chars().count();
    let start = if line.trim().len() <= CODE_WIDTH { 0 } else { (column as usize).saturating_sub(CODE_WIDTH / 2) };
    let width = if line.trim().len() <= CODE_WIDTH { length } else { CODE_WIDTH };
    let shown: String = line.chars().skip(start).take(width).collect();
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), shown.trim(), ellipsis(start + width < length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_named_from_the_project_root() {
        let name = |url: &str, map_url: &str, source| {
            Script { url: url.into(), map_url: map_url.into(), ..Script::default() }.source_name(source)
        };
        assert_eq!(name("http://a.test/assets/x.js", "x.js.map", "../../src/cart.ts"), "src/cart.ts");
        assert_eq!(name("http://a.test/src/ui/App.tsx?t=1", "data:,", "App.tsx"), "src/ui/App.tsx");
        assert_eq!(name("http://a.test/main.js", "main.js.map", "webpack://shop/./src/a.js"), "src/a.js");
        assert_eq!(name("webpack-internal:///./a.js", "data:,", "/home/ada/shop/a.js"), "/home/ada/shop/a.js");
    }

    #[test]
    fn a_minified_line_is_shown_around_the_column() {
        let line = format!("{}boom{}", "a".repeat(500), "z".repeat(500));
        assert_eq!(excerpt(&line, 500), format!("…{}boom{}…", "a".repeat(70), "z".repeat(66)));
        assert_eq!(excerpt("    return x;", 4), "return x;");
    }
}
