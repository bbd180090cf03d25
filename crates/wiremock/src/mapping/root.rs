//! Mappings as people keep them: one or many in a document, and documents in a root folder's `mappings/`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tapline_model::text::size_limit;
use tapline_model::{Code, Context, Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::text::{Split, parse_list, split};
use super::{Flaw, compile, normal, priority};

const MOST_FILE_BYTES: u64 = 256 << 20;

/// The file that a mapping came from.
#[derive(Clone)]
pub(crate) struct Filed {
    pub path: PathBuf,
    /// It holds a list, and so cannot be rewritten or deleted for one mapping's sake.
    pub is_shared: bool,
}

/// The mappings under `folder/mappings`, checked, in the order that they are tried. An error names its file.
pub fn read_root(folder: &Path) -> Result<Vec<Value>> {
    let mut mappings = load(folder, |mapping, _| checked(mapping))?;
    mappings.reverse();
    mappings.sort_by_key(priority);
    Ok(mappings)
}

/// The same for one mapping, `{"mappings": […]}` or a bare array.
///
/// Among equals the last of a file wins, but the first of what the admin API lists or imports.
pub fn read_document(document: &Value) -> Result<Vec<Value>> {
    let is_of_api = document.get("meta").or(document.get("importOptions")).is_some();
    let mut mappings = each(split(document.clone()), |mapping, _| checked(mapping))?;
    if !is_of_api {
        mappings.reverse();
    }
    mappings.sort_by_key(priority);
    Ok(mappings)
}

fn checked(mapping: &Value) -> Result<Value, Flaw> {
    let mapping = normal(mapping)?;
    compile(&mapping, Path::new("__files")).map(|_| mapping)
}

/// Has `read` take each mapping of a root folder, by the names of the files and then as written.
pub(crate) fn load<T>(root: &Path, mut read: impl FnMut(&Value, Filed) -> Result<T, Flaw>) -> Result<Vec<T>> {
    let (folder, mut all) = (root.join("mappings"), Vec::new());
    let is_mapping = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "json");
    for path in files_under(&folder).into_iter().filter(is_mapping) {
        let mut of_file = || {
            let bytes = content(&path, &folder)?;
            let document = parse_list(&bytes)?;
            Ok(each(document, |mapping, is_shared| read(mapping, Filed { path: path.clone(), is_shared }))?)
        };
        all.extend(of_file().map_err(|error: Error| error.within(path.display()))?);
    }
    Ok(all)
}

/// In the order of their names. Hidden files are editors' and other systems' leftovers.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect()
}

fn content(path: &Path, folder: &Path) -> Result<Vec<u8>> {
    let real = |path: &Path| path.canonicalize().or_code(Code::Storage, "it cannot be read");
    if !real(path)?.starts_with(real(folder)?) {
        return Err(Error::new(Code::Denied, "it is a link that leads out of the mappings folder"));
    }
    if path.metadata().is_ok_and(|file| file.len() > MOST_FILE_BYTES) {
        return Err(Error::new(Code::TooLarge, format!("it is larger than {}", size_limit(MOST_FILE_BYTES))));
    }
    std::fs::read(path).or_code(Code::Storage, "it cannot be read")
}

fn each<T>(document: Split, mut read: impl FnMut(&Value, bool) -> Result<T, Flaw>) -> Result<Vec<T>, Flaw> {
    let mut list = |mappings: &mut dyn Iterator<Item = Result<Value, Flaw>>| {
        let read = |(at, mapping): (_, Result<Value, Flaw>)| {
            mapping.and_then(|it| read(&it, true)).map_err(|flaw| flaw.under(at))
        };
        mappings.enumerate().map(read).collect::<Result<Vec<_>, _>>()
    };
    match document {
        (_, Some(mut mappings)) => list(&mut mappings).map_err(|flaw| flaw.under("mappings")),
        (Value::Array(mappings), None) => list(&mut mappings.into_iter().map(Ok)),
        (other, None) if other.get("mappings").is_some() => Err(Flaw::new("Expected an array").under("mappings")),
        (mapping, None) => Ok(vec![read(&mapping, false)?]),
    }
}
