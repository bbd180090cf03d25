//! Mappings as people keep them: one or many in a document, and documents in a root folder's `mappings/`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tapline_model::text::size;
use tapline_model::{Code, Context, Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::{Flaw, compile, normal, parse, priority};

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
    let mut mappings = each(document.clone(), |mapping, _| checked(mapping))?;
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
            let document = parse(&content(&path, &folder)?)?;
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
        return Err(Error::new(Code::TooLarge, format!("it is larger than {}", size(MOST_FILE_BYTES))));
    }
    std::fs::read(path).or_code(Code::Storage, "it cannot be read")
}

/// Each mapping is dropped once it is read, so that a large document is not held twice.
fn each<T>(mut document: Value, mut read: impl FnMut(&Value, bool) -> Result<T, Flaw>) -> Result<Vec<T>, Flaw> {
    let mut list = |mappings: Vec<Value>| {
        let read = |(at, mapping)| read(&mapping, true).map_err(|flaw| flaw.under(at));
        mappings.into_iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()
    };
    match (document.get_mut("mappings").map(Value::take), document) {
        (Some(Value::Array(mappings)), _) => list(mappings).map_err(|flaw| flaw.under("mappings")),
        (Some(_), _) => Err(Flaw::new("Expected an array").under("mappings")),
        (None, Value::Array(mappings)) => list(mappings),
        (None, mapping) => Ok(vec![read(&mapping, false)?]),
    }
}
