//! The project's source files: which one a script's source stands for, what it holds, and when it was edited.
//!
//! It reads nothing outside the project's folder, and only files whose names mark them as code, styles, markup or data.

mod listing;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{HashMap, VecDeque};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tapline_model::Millis;
use url::Url;

use self::listing::{Listing, changed_at, is_source};
pub use self::text::{Digest, line_like, resembles};

const LIST_AGAIN_AFTER: Duration = Duration::from_secs(10);
const VERSIONS_KEPT: usize = 200;
/// Of files that share a name, as every `index.ts` does.
const MOST_CANDIDATES: usize = 50;

/// A file is named by its path from the root, with `/` between its parts. Every method may block on the disk.
pub struct Project {
    root: PathBuf,
    listing: Mutex<Option<Arc<Listing>>>,
    is_listing: AtomicBool,
    read: Mutex<HashMap<String, History>>,
}

struct History {
    current: Option<Version>,
    /// Each text that it has been seen to hold, the latest last.
    digests: VecDeque<Digest>,
    /// When it last came to hold another text.
    altered_at: Option<Millis>,
}

#[derive(Clone)]
pub struct Version {
    pub changed_at: Millis,
    pub digest: Digest,
    pub text: Arc<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub file: String,
    pub at: Millis,
}

impl Edit {
    /// A program may read it without loading it as code.
    pub fn is_of_data(&self) -> bool {
        !listing::is_code(Path::new(&self.file))
    }
}

impl Project {
    pub fn new(root: &Path) -> Arc<Self> {
        let root = dunce::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        Arc::new(Self { root, listing: Mutex::default(), is_listing: AtomicBool::new(false), read: Mutex::default() })
    }

    pub fn path_of(&self, file: &str) -> PathBuf {
        file.split('/').fold(self.root.clone(), |path, part| path.join(part))
    }

    /// The source file at this path, if it is in the project.
    pub fn file_at(&self, path: &Path) -> Option<String> {
        let path = dunce::canonicalize(self.root.join(path)).ok().filter(|path| is_source(path) && path.is_file())?;
        let file = name_in(&self.root, &path)?;
        (!crate::frame_kind::is_dependency(&file)).then_some(file)
    }

    /// The file that a source's name stands for. Servers and bundlers put folders of their own before a name, and leave
    /// out those above the app, so names are compared from their ends. `text` is the source as it runs.
    pub fn find(self: &Arc<Self>, name: &str, text: Option<&str>) -> Option<String> {
        if name.starts_with("file:") {
            return self.file_at(&Url::parse(name).ok()?.to_file_path().ok()?);
        }
        let name = percent_decode_str(name.split('?').next().unwrap_or_default()).decode_utf8_lossy();
        if let Some(absolute) = name.strip_prefix("@fs") {
            return self.file_at(&Url::parse(&format!("file://{absolute}")).ok()?.to_file_path().ok()?);
        }
        if Path::new(&*name).is_absolute() {
            return self.file_at(Path::new(&*name));
        }
        let parts: Vec<&str> = name.split('/').filter(|part| !["", ".", ".."].contains(part)).collect();
        let shared = |file: &str| file.rsplit('/').zip(parts.iter().rev()).take_while(|(a, b)| a == *b).count();
        let mut candidates = self.listing().named(parts.last()?).to_vec();
        candidates.extend(self.file_at(Path::new(&parts.join("/"))).filter(|file| !candidates.contains(file)));
        candidates.sort_by_key(|file| (std::cmp::Reverse(shared(file)), file.len()));
        candidates.truncate(MOST_CANDIDATES);

        if let Some(text) = text {
            let digest = Digest::of(text);
            let is_like = |file: &&String| self.read(file).is_some_and(|version| resembles(text, &version.text));
            let same = candidates.iter().find(|file| self.read(file).is_some() && self.has_held(file, digest));
            return same.or_else(|| candidates.iter().find(is_like)).cloned();
        }
        let fits = |file: &&String| shared(file) == parts.len().min(file.split('/').count());
        let mut fitting = candidates.iter().filter(fits);
        let best = fitting.next()?;
        fitting.all(|other| shared(other) < shared(best) || *best == parts.join("/")).then(|| best.clone())
    }

    /// The file as it is now.
    pub fn read(&self, file: &str) -> Option<Version> {
        let path = self.root.join(file);
        let changed_at = changed_at(&path)?;
        if let Some(known) = self.last_read(file).filter(|known| known.changed_at == changed_at) {
            return Some(known);
        }
        let text = crate::read_file(&path).ok()?;
        let version = Version { changed_at, digest: Digest::of(&text), text: text.into() };
        let mut read = self.read.lock();
        let history = read.entry(file.to_owned()).or_insert(History {
            current: None,
            digests: VecDeque::new(),
            altered_at: None,
        });
        if history.digests.back().is_some_and(|last| *last != version.digest) {
            history.altered_at = Some(changed_at);
        }
        history.digests.retain(|digest| *digest != version.digest);
        history.digests.push_back(version.digest);
        if history.digests.len() > VERSIONS_KEPT {
            history.digests.pop_front();
        }
        history.current = Some(version.clone());
        Some(version)
    }

    /// The file as it was when it was last read, which [`Self::edited_since`] does for each that has been read before.
    /// This never blocks.
    pub fn last_read(&self, file: &str) -> Option<Version> {
        self.read.lock().get(file)?.current.clone()
    }

    /// Whether the file has been seen to hold that text. This never blocks.
    pub fn has_held(&self, file: &str, digest: Digest) -> bool {
        self.read.lock().get(file).is_some_and(|history| history.digests.contains(&digest))
    }

    /// Whether the edit, or a later one, has been seen to alter the file's text. This never blocks.
    pub fn has_altered(&self, edit: &Edit) -> bool {
        self.read.lock().get(&edit.file).is_some_and(|history| history.altered_at >= Some(edit.at))
    }

    /// Of the files that have been read, and of those that were edited most recently. One that has gone is no edit.
    pub fn edited_since(self: &Arc<Self>, since: Millis) -> Vec<Edit> {
        let known: Vec<String> = self.read.lock().keys().cloned().collect();
        let mut edits = Vec::new();
        for file in known {
            if let Some(version) = self.read(&file) {
                edits.push(Edit { file, at: version.changed_at });
            } else if let Some(history) = self.read.lock().get_mut(&file) {
                history.current = None;
            }
        }
        for file in self.listing().recent().iter().filter(|file| !self.read.lock().contains_key(*file)) {
            edits.extend(changed_at(&self.root.join(file)).map(|at| Edit { file: file.clone(), at }));
        }
        edits.retain(|edit| edit.at >= since);
        edits.sort_by(|a, b| a.file.cmp(&b.file));
        edits
    }

    /// Only the first is waited for.
    fn listing(self: &Arc<Self>) -> Arc<Listing> {
        let listing = self.listing.lock().get_or_insert_with(|| Arc::new(Listing::of(&self.root))).clone();
        if listing.made.elapsed() > LIST_AGAIN_AFTER && !self.is_listing.swap(true, Relaxed) {
            let project = self.clone();
            std::thread::spawn(move || {
                let fresh = Arc::new(Listing::of(&project.root));
                *project.listing.lock() = Some(fresh);
                project.is_listing.store(false, Relaxed);
            });
        }
        listing
    }
}

fn name_in(root: &Path, path: &Path) -> Option<String> {
    let part = |part: Component<'_>| part.as_os_str().to_str().map(str::to_owned);
    Some(path.strip_prefix(root).ok()?.components().map(part).collect::<Option<Vec<_>>>()?.join("/"))
}
