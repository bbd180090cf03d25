//! Finding and reading flow files.

use std::path::{Path, PathBuf};

use tapline_formats::document;
use tapline_formats::flow::Flow;
use tapline_model::{Code, Context as _, Error, Result};

use crate::context::Context;

const MOST_FILES: usize = 1000;
const DEEPEST: usize = 16;

/// With its full path. A flow with no name takes its file's.
pub(crate) fn load(cx: &Context, path: &Path) -> Result<(Flow, PathBuf)> {
    let path = cx.client.files().readable(path)?;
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
pub(super) struct Folder {
    pub flows: Vec<(Flow, PathBuf)>,
    /// Documents that have no steps.
    pub others: Vec<PathBuf>,
}

/// A file, or the flows in a folder and below it, in the order of their names.
pub(super) fn load_all(cx: &Context, path: &Path) -> Result<Folder> {
    let (mut all, mut documents, top) = (Folder::default(), Vec::new(), cx.client.files().readable(path)?);
    if !top.is_dir() {
        all.flows.push(load(cx, path)?);
        return Ok(all);
    }
    list(&top, 0, &mut documents)?;
    documents.sort();
    for path in documents {
        match read(&cx.client.files().readable(&path)?)? {
            Some(flow) => all.flows.push((flow, path)),
            None => all.others.push(path),
        }
    }
    match all.flows.is_empty() {
        true => Err(Error::new(Code::NotFound, format!("{} holds no flow", top.display()))
            .hint("a flow is a .yaml file with steps")),
        false => Ok(all),
    }
}

fn list(folder: &Path, depth: usize, documents: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().or_code(Code::Storage, format_args!("cannot list {}", folder.display()))?;
    for path in entries.flatten().map(|entry| entry.path()) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with('.') || name == "node_modules" {
            continue;
        } else if path.is_dir() && !path.is_symlink() && depth < DEEPEST {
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
