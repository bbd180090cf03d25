//! Mappings as people keep them: one or many in a document, and documents in a root folder's `mappings/`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use tapline_model::text::size_limit;
use tapline_model::{Code, Context, Error, Result};
use tapline_rules::Rule;
use walkdir::{DirEntry, WalkDir};

use super::text::{Listed, Split, parse_list};
use super::{Flaw, editable_rule, lacking_extensions, normal, priority};

const MOST_FILE_BYTES: u64 = 256 << 20;

/// The file that a mapping came from.
#[derive(Clone)]
pub(crate) struct Filed {
    pub path: PathBuf,
    /// It holds a list, and so cannot be rewritten or deleted for one mapping's sake.
    pub is_shared: bool,
}

/// How a document holds its mappings.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Single,
    Array,
    /// An array under `mappings`.
    Wrapped,
}

impl Form {
    fn locate(self, flaw: Flaw, at: usize) -> Flaw {
        match self {
            Self::Single => flaw,
            Self::Array => flaw.under(at),
            Self::Wrapped => flaw.under(at).under("mappings"),
        }
    }
}

/// A mapping as a rule of tapline's own.
#[derive(Debug)]
pub struct Converted {
    pub rule: Rule,
    /// What the rule does not do that the mapping would.
    pub warnings: Vec<String>,
    priority: i64,
}

/// The mappings under `folder/mappings`, in the order that they are tried. An error names its file.
pub fn read_root(folder: &Path) -> Result<Vec<Converted>> {
    let mut mappings = Vec::new();
    load(
        folder,
        |mapping| converted(mapping, folder),
        |mapping, _| {
            mappings.push(mapping);
            Ok(())
        },
    )?;
    mappings.reverse();
    mappings.sort_by_cached_key(|mapping| mapping.priority);
    Ok(mappings)
}

/// The same for one mapping, `{"mappings": […]}` or a bare array. Their body files are in `root`'s folder for those.
///
/// Among equals the last of a file wins, but the first of what the admin API lists or imports.
pub fn read_document(document: Split, root: &Path) -> Result<Vec<Converted>> {
    let is_of_api = document.0.get("meta").or(document.0.get("importOptions")).is_some();
    let (mut mappings, _) = each(document, |mapping| converted(mapping, root))?;
    if !is_of_api {
        mappings.reverse();
    }
    mappings.sort_by_cached_key(|mapping| mapping.priority);
    Ok(mappings)
}

fn converted(mapping: &Value, root: &Path) -> Result<Converted, Flaw> {
    let mapping = normal(mapping)?;
    let has_hooks = ["postServeActions", "serveEventListeners"].iter().any(|key| mapping.get(key).is_some());
    let mut warnings = Vec::from_iter(has_hooks.then(|| "only a mock server's own mappings send webhooks".to_owned()));
    warnings.extend(lacking_extensions(&mapping));
    Ok(Converted { rule: editable_rule(&mapping, &root.join("__files"))?, warnings, priority: priority(&mapping) })
}

/// Has `read` take each mapping of a root folder, on every core. `keep` then gets what it made, by the names of the
/// files and then as written.
pub(crate) fn load<T: Send>(
    root: &Path,
    read: impl Fn(&Value) -> Result<T, Flaw> + Sync,
    mut keep: impl FnMut(T, Filed) -> Result<(), Flaw>,
) -> Result<()> {
    let folder = root.join("mappings");
    let (mut paths, real_folder) = (files_under(&folder), real(&folder));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    let of_file = |path: &PathBuf| Ok(each(parse_list(&content(path, &real_folder.clone()?)?)?, &read)?);
    let files: Vec<Result<_>> = paths.par_iter().map(of_file).collect();
    for (path, file) in paths.iter().zip(files) {
        let (made, form) = file.map_err(|error| error.within(path.display()))?;
        for (at, made) in made.into_iter().enumerate() {
            let kept = keep(made, Filed { path: path.clone(), is_shared: form != Form::Single });
            kept.map_err(|flaw| Error::from(form.locate(flaw, at)).within(path.display()))?;
        }
    }
    Ok(())
}

/// In the order of their names. Hidden files are editors' and other systems' leftovers.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path).collect()
}

fn real(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).or_code(Code::Storage, "it cannot be read")
}

fn content(path: &Path, real_folder: &Path) -> Result<Vec<u8>> {
    if !real(path)?.starts_with(real_folder) {
        return Err(Error::new(Code::Denied, "it is a link that leads out of the mappings folder"));
    }
    if path.metadata().is_ok_and(|file| file.len() > MOST_FILE_BYTES) {
        return Err(Error::new(Code::TooLarge, format!("it is larger than {}", size_limit(MOST_FILE_BYTES))));
    }
    std::fs::read(path).or_code(Code::Storage, "it cannot be read")
}

fn each<T: Send>(document: Split, read: impl Fn(&Value) -> Result<T, Flaw> + Sync) -> Result<(Vec<T>, Form), Flaw> {
    match document {
        (_, Some(mappings)) => Ok((mappings.each(read).map_err(|flaw| flaw.under("mappings"))?, Form::Wrapped)),
        (Value::Array(mappings), None) => Ok((Listed::Parsed(mappings).each(read)?, Form::Array)),
        (other, None) if other.get("mappings").is_some() => Err(Flaw::new("Expected an array").under("mappings")),
        (mapping, None) => Ok((vec![read(&mapping)?], Form::Single)),
    }
}
