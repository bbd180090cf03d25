//! The files of one description, and following a `$ref` among them. Nothing is ever fetched.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};

use crate::{Input, document};

pub(super) const REMOTE: &str = "a $ref to a URL is never fetched";
const MOST_FILES: usize = 5000;
const MOST_HOPS: usize = 32;
/// How many values an example may grow to through its references.
const EXAMPLE_VALUES: usize = 200_000;

pub(super) struct Files<'a> {
    root: &'a Value,
    /// The files after the first.
    others: Vec<Value>,
    /// Where a name leads from a file. An error counts only if it is followed, since an example may say `$ref` too.
    links: HashMap<(usize, String), Result<usize>>,
}

/// A value that knows which file its references start from.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    file: usize,
    files: &'a Files<'a>,
}

impl<'a> Files<'a> {
    pub fn of(input: &'a Input) -> Result<Self> {
        let mut files = Self { root: &input.value, others: Vec::new(), links: HashMap::new() };
        let (mut paths, mut file): (Vec<PathBuf>, _) = (vec![input.path.clone().unwrap_or_default()], 0);
        while file < paths.len() {
            let mut names = Vec::new();
            named_files(files.content(file), &mut names);
            names.sort();
            names.dedup();
            for name in names {
                let path =
                    paths[file].parent().unwrap_or(Path::new("")).join(&*percent_decode_str(&name).decode_utf8_lossy());
                let link = (input.allow)(&path).and_then(|path| {
                    if let Some(known) = paths.iter().position(|known| *known == path) {
                        return Ok(known);
                    }
                    let read = document::parse(&input.read(&path)?);
                    files.others.push(read.map_err(|error| error.within(path.display()))?);
                    paths.push(path);
                    Ok(paths.len() - 1)
                });
                files.links.insert((file, name), link);
                if paths.len() > MOST_FILES {
                    return Err(Error::new(Code::TooLarge, format!("a description may have {MOST_FILES} files")));
                }
            }
            file += 1;
        }
        Ok(files)
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { value: self.root, file: 0, files: self }
    }

    fn content(&self, file: usize) -> &Value {
        file.checked_sub(1).map_or(self.root, |other| &self.others[other])
    }
}

fn named_files(value: &Value, names: &mut Vec<String>) {
    let name = value["$ref"].as_str().filter(|target| !is_remote(target)).and_then(|target| target.split('#').next());
    names.extend(name.filter(|name| !name.is_empty()).map(str::to_owned));
    value.as_array().into_iter().flatten().for_each(|item| named_files(item, names));
    value.as_object().into_iter().flatten().for_each(|(_, field)| named_files(field, names));
}

/// On Windows, a path that starts with two slashes of either kind is on the network too.
fn is_remote(target: &str) -> bool {
    let name = percent_decode_str(target.split('#').next().unwrap_or(target)).decode_utf8_lossy().replace('\\', "/");
    name.starts_with("//") || name.split('/').next().is_some_and(|first| first.contains(':'))
}

impl<'a> Node<'a> {
    pub fn with(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    pub fn get(self, key: &str) -> Self {
        self.with(&self.value[key])
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a String, Self)> {
        self.value.as_object().into_iter().flatten().map(move |(key, value)| (key, self.with(value)))
    }

    pub fn remote(self) -> Option<&'a str> {
        self.value["$ref"].as_str().filter(|target| is_remote(target))
    }

    /// What its `$ref` names, if it has a local one.
    pub fn target(self) -> Result<Option<Self>> {
        let Some(target) = self.value["$ref"].as_str().filter(|target| !is_remote(target)) else { return Ok(None) };
        let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
        let within = |error: Error| error.within(format_args!("$ref {}", quote(target, 200)));
        let file =
            self.files.links.get(&(self.file, name.to_owned())).cloned().unwrap_or(Ok(self.file)).map_err(within)?;
        let (content, fragment) = (self.files.content(file), percent_decode_str(fragment).decode_utf8_lossy());
        let value = content.pointer(&fragment).or_else(|| anchored(content, &fragment));
        Ok(Some(Self { value: value.ok_or_else(|| within(Error::invalid("nothing is there")))?, file, ..self }))
    }

    /// The end of its chain of references.
    pub fn followed(mut self) -> Result<Self> {
        for _ in 0..MOST_HOPS {
            let Some(next) = self.target()? else { return Ok(self) };
            self = next;
        }
        Err(Error::invalid(format!(
            "$ref {} leads in a circle, or through more than {MOST_HOPS} others",
            self.value["$ref"]
        )))
    }

    /// As an example. The standard gives a `$ref` no meaning there, but people use one to name a file.
    pub fn example(self) -> Result<Value> {
        self.inlined(0, &mut { EXAMPLE_VALUES })
    }

    fn inlined(self, hops: usize, room: &mut usize) -> Result<Value> {
        *room = room.saturating_sub(usize::from(hops > 0));
        let names_file = self.value["$ref"].as_str().is_some_and(|target| !target.starts_with('#'));
        let target = if names_file { self.target()? } else { self.target().unwrap_or_default() };
        match (target.filter(|_| hops < 4 && *room > 0), self.value) {
            (Some(target), _) => target.inlined(hops + 1, room),
            (_, Value::Array(items)) => items.iter().map(|item| self.with(item).inlined(hops, room)).collect(),
            (_, Value::Object(_)) => self.fields().map(|(key, field)| Ok((key, field.inlined(hops, room)?))).collect(),
            (_, other) => Ok(other.clone()),
        }
    }
}

fn anchored<'a>(value: &'a Value, anchor: &str) -> Option<&'a Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    let mut below = value.as_array().into_iter().flatten().chain(fields);
    if value["$anchor"] == anchor { Some(value) } else { below.find_map(|value| anchored(value, anchor)) }
}
