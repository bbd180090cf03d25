//! From a frame to a local file. Every file that is touched, a bundle and its map too, is held to the file roots.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sourcemap::SourceMap;
use tapline_engine::Files;
use tapline_model::text::inline;
use tapline_model::{Frame, Original, is_default, split_origin};
use url::Url;

use super::maps::{self, Mapped};
use super::roots::Roots;

const LARGEST_FILE: u64 = 64 << 20;

/// In the order of their rank.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum FrameKind {
    App,
    /// No local file was found for it.
    #[default]
    Unresolved,
    Dependency,
    /// The browser's, an extension's or Node's.
    Internal,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct LocalFrame {
    /// Its place in the stack, from 1 for the innermost.
    pub number: usize,
    pub kind: FrameKind,
    #[serde(skip_serializing_if = "is_default")]
    pub function: String,
    /// The local file, from the project's folder if it is in there. Failing that, the source's name or the script's URL.
    pub file: String,
    /// The local file in full.
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<PathBuf>,
    pub line: u32,
    pub column: u32,
    /// What stood in the way, or makes the place doubtful.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    /// That line as it ran, or part of it, where known. It may be unmasked.
    #[serde(skip)]
    pub code: Option<String>,
}

pub(super) struct Locator {
    files: Files,
    roots: Roots,
    /// The text of scripts as they were captured, by URL.
    served: HashMap<String, String>,
    scripts: HashMap<String, Script>,
}

#[derive(Default)]
struct Script {
    file: Option<PathBuf>,
    /// With the folder that its sources start from, if it is a local map.
    map: Option<(SourceMap, Option<PathBuf>)>,
    note: Option<String>,
}

/// `Ok(None)` is for a file that is simply not there.
type Sought = Result<Option<PathBuf>, String>;

impl Locator {
    pub(super) fn new(files: Files, roots: Roots, served: HashMap<String, String>) -> Self {
        Self { files, roots, served, scripts: HashMap::new() }
    }

    pub(super) fn locate(&mut self, number: usize, frame: &Frame) -> LocalFrame {
        let Frame { function, url, line, column, code, .. } = frame.clone();
        let mut local = LocalFrame { number, function, file: url, line, column, code, ..LocalFrame::default() };
        if is_internal(&frame.url) {
            return LocalFrame { kind: FrameKind::Internal, ..local };
        }
        if !self.scripts.contains_key(&frame.url) {
            self.scripts.insert(frame.url.clone(), self.script(&frame.url));
        }
        let script = &self.scripts[&frame.url];
        let mapped = script.map.as_ref().and_then(|(map, _)| maps::lookup(map, frame.line, frame.column));
        // The browser mapped the code that ran, so its word stands over a map on disk, which may be of another build.
        let agrees = |mapped: &Mapped| frame.original.as_ref().is_none_or(|original| is_same(mapped, original));
        let is_ignored = mapped.as_ref().is_some_and(|mapped| agrees(mapped) && mapped.is_ignored);
        let sought = match (mapped.filter(agrees), &frame.original) {
            (Some(mapped), original) => {
                let name = original.as_ref().map_or(&mapped.source, |original| &original.file);
                (local.file, local.line, local.column) = (name.clone(), mapped.line, mapped.column);
                // Without the map, the browser saw only the bundle's line.
                local.code = local.code.filter(|_| original.is_some()).or(mapped.code);
                self.source(&mapped.source, &frame.url, script)
            }
            (None, Some(original)) => {
                (local.file, local.line, local.column) = (original.file.clone(), original.line, original.column);
                self.by_name(&original.file, &frame.url, script)
            }
            (None, None) => {
                let unmapped = script.map.as_ref().map(|_| "its source map has nothing for this place".to_owned());
                local.note = script.note.clone().or(unmapped);
                Ok(script.file.clone())
            }
        };
        match sought {
            Ok(Some(path)) => (local.file, local.path) = (self.roots.shown(&path), Some(path)),
            Ok(None) => {}
            Err(why) => local.note = Some(why),
        }
        local.kind = match local.path {
            _ if is_ignored || is_dependency(&local.file) => FrameKind::Dependency,
            Some(_) => FrameKind::App,
            None => FrameKind::Unresolved,
        };
        local
    }

    fn script(&self, url: &str) -> Script {
        let mut script = Script::default();
        match self.of_url(url) {
            Ok(file) => script.file = file,
            Err(why) => script.note = Some(why),
        }
        let served = self.served.get(url);
        let text = script.file.as_deref().map(read).transpose().unwrap_or_else(|why| {
            script.note = Some(why);
            None
        });
        let is_as_served = text.as_ref().zip(served).is_none_or(|(text, served)| text.lines().eq(served.lines()));
        let local = text.as_deref().and_then(maps::reference).zip(script.file.as_deref());
        let inline = || Some(maps::embedded(maps::reference(served?)?)?.map(|map| (map, None)));
        let map = local.filter(|_| is_as_served).map(|(reference, file)| self.map(reference, file)).or_else(inline);
        match map {
            Some(Ok(map)) => script.map = Some(map),
            Some(Err(why)) => script.note = Some(why),
            None if is_as_served => {}
            None => script.note = Some("the file differs from what was served, so the line may be off".into()),
        }
        script
    }

    fn map(&self, reference: &str, script: &Path) -> Result<(SourceMap, Option<PathBuf>), String> {
        let folder = |file: &Path| file.parent().map(Path::to_owned);
        if let Some(map) = maps::embedded(reference) {
            return Ok((map?, folder(script)));
        }
        let beside = Url::from_file_path(script).ok().and_then(|url| url.join(reference).ok()?.to_file_path().ok());
        let found = match beside.filter(|_| !reference.starts_with('/')) {
            Some(path) => self.first([path])?,
            None => self.only(self.roots.mapped(reference))?,
        };
        let path = found.ok_or_else(|| format!("its source map {} is not a local file", inline(reference, 120)))?;
        Ok((maps::decode(read(&path)?.as_bytes())?, folder(&path)))
    }

    fn of_url(&self, url: &str) -> Sought {
        match self.roots.mapped(url) {
            mapped if mapped.is_empty() => self.first(self.roots.literal(url).or_else(|| self.roots.guessed(url))),
            mapped => Ok(self.only(mapped)?.or(self.first(self.roots.literal(url).filter(|_| url.starts_with('/')))?)),
        }
    }

    /// A source as a map spells it.
    fn source(&self, source: &str, url: &str, script: &Script) -> Sought {
        let (scheme, name) = split_origin(source);
        match script.map.as_ref().and_then(|(_, folder)| folder.as_ref()) {
            _ if !scheme.is_empty() => match self.roots.mapped(source) {
                mapped if !mapped.is_empty() => self.only(mapped),
                _ if scheme.starts_with("http") || scheme.starts_with("file") => self.of_url(source),
                _ => self.first(self.roots.named(name, script.file.as_deref())),
            },
            Some(folder) => self.first([folder.join(source)].into_iter().chain(self.roots.named(source, Some(folder)))),
            None => match Url::parse(url).and_then(|url| url.join(source)) {
                Ok(served) if !Path::new(source).is_absolute() => self.of_url(served.as_str()),
                _ => self.by_name(source, url, script),
            },
        }
    }

    /// A source by its name from the site's or the project's root.
    fn by_name(&self, name: &str, url: &str, script: &Script) -> Sought {
        let served = format!("{}/{}", split_origin(url).0, name.trim_start_matches('/'));
        if let Some(path) = self.only(self.roots.mapped(&served))? {
            return Ok(Some(path));
        }
        let spelled = self.roots.literal(&served).or_else(|| {
            self.roots.literal(name).filter(|_| Path::new(name).is_absolute() || name.starts_with("file:"))
        });
        // Another site's `src/index.js` is not this project's.
        let is_own = script.file.is_some() || self.roots.guessed(url).is_some() || !self.roots.mapped(url).is_empty();
        let named = self.roots.named(name, script.file.as_deref()).into_iter().filter(|_| is_own);
        self.first(spelled.into_iter().chain(named))
    }

    /// What may not be read is refused before it is looked for, so that a reply tells nothing of it.
    fn first(&self, paths: impl IntoIterator<Item = PathBuf>) -> Sought {
        let mut refusal = None;
        for path in paths {
            match self.files.readable(&path) {
                Ok(path) if path.is_file() => return Ok(Some(path)),
                Ok(_) => {}
                Err(error) => refusal = refusal.or(Some(error.to_string())),
            }
        }
        refusal.map_or(Ok(None), Err)
    }

    fn only(&self, paths: Vec<PathBuf>) -> Sought {
        let mut found: Vec<_> = paths.iter().filter_map(|path| self.first([path.clone()]).ok()?).collect();
        found.dedup();
        if found.len() > 1 {
            let shown: Vec<_> = found.iter().map(|path| self.roots.shown(path)).collect();
            return Err(format!("it could be {}", shown.join(" or ")));
        }
        self.first(paths)
    }
}

fn is_same(mapped: &Mapped, original: &Original) -> bool {
    let name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().replace("%20", " ");
    (mapped.line, mapped.column) == (original.line, original.column) && name(&mapped.source) == name(&original.file)
}

fn is_internal(url: &str) -> bool {
    let schemes = ["node", "chrome", "chrome-extension", "moz-extension", "devtools", "tapline"];
    url.is_empty() || url.starts_with('<') || url.split_once(':').is_some_and(|(scheme, _)| schemes.contains(&scheme))
}

fn is_dependency(file: &str) -> bool {
    file.split(['/', '\\']).any(|step| matches!(step, "node_modules" | "bower_components" | ".yarn" | "@vite"))
}

/// With no byte order mark.
pub(super) fn read(path: &Path) -> Result<String, String> {
    let failed = |error: std::io::Error| format!("cannot read {}: {error}", path.display());
    if path.metadata().map_err(failed)?.len() > LARGEST_FILE {
        return Err(format!("{} is over {} MiB", path.display(), LARGEST_FILE >> 20));
    }
    let bytes = std::fs::read(path).map_err(failed)?;
    Ok(String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).into_owned())
}
