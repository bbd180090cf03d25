//! From a frame to a local file. Every file that is touched, a bundle and its map too, must be one that may be read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{Frame, Original, is_default, split_origin};
use url::Url;

use crate::frame_kind::{FrameKind, is_dependency, is_internal};
use crate::map::{self, Mapped, SourceMap};
use crate::roots::Roots;

const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LocalFrame {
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

/// Gives a path in full, with its links resolved, if it may be read.
type Readable = Box<dyn Fn(&Path) -> tapline_model::Result<PathBuf> + Send>;

pub struct Locator {
    readable: Readable,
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
type Found = Result<Option<PathBuf>, String>;

impl LocalFrame {
    fn move_to(&mut self, file: &str, line: u32, column: u32) {
        self.file = file.to_owned();
        self.line = line;
        self.column = column;
    }
}

impl Script {
    fn lookup(&self, frame: &Frame) -> Option<Mapped<'_>> {
        let (map, _) = self.map.as_ref()?;
        let mapped = match map.lookup(frame.line, frame.column) {
            // A frame with no column stands before the line's first mapping.
            None if frame.column <= 1 => map.first_on_line(frame.line),
            mapped => mapped,
        };
        // A place that was mapped at capture is of the code that ran. A map on disk may be of another build.
        mapped.filter(|mapped| frame.original.as_ref().is_none_or(|original| is_same(mapped, original)))
    }
}

impl Locator {
    pub fn new(readable: Readable, roots: Roots, served: HashMap<String, String>) -> Self {
        Self { readable, roots, served, scripts: HashMap::new() }
    }

    pub fn locate(&mut self, number: usize, frame: &Frame) -> LocalFrame {
        let Frame { function, url, line, column, code, .. } = frame.clone();
        let mut local = LocalFrame { number, function, file: url, line, column, code, ..LocalFrame::default() };
        if is_internal(&frame.url) {
            return LocalFrame { kind: FrameKind::Internal, ..local };
        }
        if !self.scripts.contains_key(&frame.url) {
            self.scripts.insert(frame.url.clone(), self.script(&frame.url));
        }
        let script = &self.scripts[&frame.url];
        let mapped = script.lookup(frame);
        let found = match (&mapped, &frame.original) {
            (Some(mapped), Some(original)) => {
                local.move_to(&original.file, mapped.line(), mapped.column());
                local.code = local.code.or_else(|| mapped.code().map(str::to_owned));
                self.source(mapped.source(), &frame.url, script)
            }
            (Some(mapped), None) => {
                local.move_to(mapped.source(), mapped.line(), mapped.column());
                // The frame was captured without a map, so its own code is the bundle's line.
                local.code = mapped.code().map(str::to_owned);
                self.source(mapped.source(), &frame.url, script)
            }
            (None, Some(original)) => {
                local.move_to(&original.file, original.line, original.column);
                self.by_name(&original.file, &frame.url, script)
            }
            (None, None) => {
                let unmapped = script.map.as_ref().map(|_| "its source map has nothing for this place".to_owned());
                local.note = script.note.clone().or(unmapped);
                Ok(script.file.clone())
            }
        };
        match found {
            Ok(Some(path)) => {
                local.file = self.roots.shown(&path);
                local.path = Some(path);
            }
            Ok(None) => {}
            Err(why) => local.note = Some(why),
        }
        if mapped.is_some_and(|mapped| mapped.is_ignored()) || is_dependency(&local.file) {
            local.kind = FrameKind::Dependency;
        } else if local.path.is_some() {
            local.kind = FrameKind::App;
        }
        local
    }

    fn script(&self, url: &str) -> Script {
        let mut script = Script::default();
        match self.of_url(url) {
            Ok(file) => script.file = file,
            Err(why) => script.note = Some(why),
        }
        let mut text = None;
        match script.file.as_deref().map(read_file) {
            Some(Ok(read)) => text = Some(read),
            Some(Err(why)) => script.note = Some(why),
            None => {}
        }
        let served = self.served.get(url);
        let is_as_served = text.as_ref().zip(served).is_none_or(|(text, served)| text.lines().eq(served.lines()));
        let map = match (text.as_deref().and_then(map::reference), &script.file) {
            (Some(reference), Some(file)) if is_as_served => Some(self.map(reference, file)),
            _ => {
                let embedded = served.and_then(|served| map::reference(served)).and_then(SourceMap::embedded);
                embedded.map(|map| Ok((map?, None)))
            }
        };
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
        if let Some(map) = SourceMap::embedded(reference) {
            return Ok((map?, folder(script)));
        }
        let beside = Url::from_file_path(script).ok().and_then(|url| url.join(reference).ok()?.to_file_path().ok());
        let found = match beside.filter(|_| !reference.starts_with('/')) {
            Some(path) => self.first([path])?,
            None => self.only(self.roots.mapped(reference))?,
        };
        let path = found.ok_or_else(|| format!("its source map {} is not a local file", inline(reference, 120)))?;
        Ok((SourceMap::decode(read_file(&path)?.as_bytes())?, folder(&path)))
    }

    fn of_url(&self, url: &str) -> Found {
        match self.roots.mapped(url) {
            mapped if mapped.is_empty() => self.first(self.roots.literal(url).or_else(|| self.roots.guessed(url))),
            mapped => Ok(self.only(mapped)?.or(self.first(self.roots.literal(url).filter(|_| url.starts_with('/')))?)),
        }
    }

    /// A source as a map spells it.
    fn source(&self, source: &str, url: &str, script: &Script) -> Found {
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
    fn by_name(&self, name: &str, url: &str, script: &Script) -> Found {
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
    fn first(&self, paths: impl IntoIterator<Item = PathBuf>) -> Found {
        let mut refusal = None;
        for path in paths {
            match (self.readable)(&path) {
                Ok(path) if path.is_file() => return Ok(Some(path)),
                Ok(_) => {}
                Err(error) => refusal = refusal.or(Some(error.to_string())),
            }
        }
        refusal.map_or(Ok(None), Err)
    }

    fn only(&self, paths: Vec<PathBuf>) -> Found {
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
    (mapped.line(), mapped.column()) == (original.line, original.column)
        && name(mapped.source()) == name(&original.file)
}

/// With no byte order mark.
pub fn read_file(path: &Path) -> Result<String, String> {
    let failed = |error: std::io::Error| format!("cannot read {}: {error}", path.display());
    if path.metadata().map_err(failed)?.len() > LARGEST_FILE {
        return Err(format!("{} is over {} MiB", path.display(), LARGEST_FILE >> 20));
    }
    let bytes = std::fs::read(path).map_err(failed)?;
    Ok(String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes)).into_owned())
}
