//! Finding and reading flow files.

use std::path::{Path, PathBuf};

use tapline_engine::Files;
use tapline_formats::document;
use tapline_model::{Code, Context as _, Error, Result};

use super::Flow;

const MOST_FILES: usize = 1000;
const DEEPEST: usize = 16;

/// With its full path. A flow with no name takes its file's.
pub fn one(files: &Files, path: &Path) -> Result<(Flow, PathBuf)> {
    let path = files.readable(path)?;
    let flow = read(&path)?.ok_or_else(|| Error::invalid(format!("{} is no flow: it has no steps", path.display())))?;
    Ok((flow, path))
}

fn read(path: &Path) -> Result<Option<Flow>> {
    let mut flow = Flow::read(&document::read(path)?).map_err(|error| error.within(path.display()))?;
    if let Some(flow) = flow.as_mut().filter(|flow| flow.name.is_empty()) {
        flow.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    Ok(flow)
}

#[derive(Default)]
pub struct Folder {
    pub flows: Vec<(Flow, PathBuf)>,
    /// Documents that have no steps.
    pub others: Vec<PathBuf>,
}

/// A file, or the flows in a folder and below it, in the order of their names.
pub fn all(files: &Files, path: &Path) -> Result<Folder> {
    let top = files.readable(path)?;
    let mut all = Folder::default();
    if !top.is_dir() {
        all.flows.push(one(files, path)?);
        return Ok(all);
    }
    let mut documents = Vec::new();
    list(&top, 0, &mut documents)?;
    documents.sort();
    for path in documents {
        match read(&files.readable(&path)?)? {
            Some(flow) => all.flows.push((flow, path)),
            None => all.others.push(path),
        }
    }
    if all.flows.is_empty() {
        let error = Error::new(Code::NotFound, format!("{} holds no flow", top.display()));
        return Err(error.hint("a flow is a .yaml file with steps"));
    }
    Ok(all)
}

fn list(folder: &Path, depth: usize, documents: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().or_code(Code::Storage, format_args!("cannot list {}", folder.display()))?;
    for entry in entries {
        let path = entry.or_code(Code::Storage, format_args!("cannot list {}", folder.display()))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with('.') || name == "node_modules" {
            continue;
        } else if path.is_dir() && !path.is_symlink() {
            if depth == DEEPEST {
                return Err(Error::new(
                    Code::TooLarge,
                    format!("{} is more than {DEEPEST} folders deep", path.display()),
                ));
            }
            list(&path, depth + 1, documents)?;
        } else if [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
            documents.push(path);
        }
        if documents.len() > MOST_FILES {
            return Err(Error::new(Code::TooLarge, format!("the folder holds more than {MOST_FILES} documents")));
        }
    }
    Ok(())
}
