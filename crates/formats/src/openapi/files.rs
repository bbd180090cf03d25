//! The files of one description, and following a `$ref` among them. Nothing is ever fetched.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use tapline_model::text::quote;
use tapline_model::{Code, Error, Result};
use tapline_rules::json::escape;
use url::Url;

use crate::{Input, document};

pub(super) const REMOTE: &str = "a $ref to a URL is never fetched";
const MOST_FILES: usize = 5000;
const MOST_HOPS: usize = 32;
/// How many values an example may grow to through its references.
const EXAMPLE_VALUES: usize = 200_000;

pub(super) struct Files<'a> {
    input: &'a Input<'a>,
    paths: Vec<PathBuf>,
    /// The files after the first.
    others: Vec<Value>,
    /// Where a name leads from a file. An error counts only if it is followed, since an example may say `$ref` too.
    links: HashMap<(usize, String), Result<Place>>,
    /// What has given itself a URI, with `$self` or `$id`.
    identified: HashMap<String, Place>,
}

#[derive(Clone)]
struct Place {
    file: usize,
    pointer: String,
}

/// A value that knows which file its references start from.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub value: &'a Value,
    file: usize,
    files: &'a Files<'a>,
}

impl<'a> Files<'a> {
    pub fn of(input: &'a Input<'a>) -> Result<Self> {
        let paths = vec![input.path.clone().unwrap_or_default()];
        let mut files = Self { input, paths, others: Vec::new(), links: HashMap::new(), identified: HashMap::new() };
        let mut file = 0;
        while file < files.paths.len() {
            let mut found = Found::default();
            found.add(files.content(file), &mut Vec::new());
            let base = files.content(file)["$self"].as_str().and_then(|uri| Url::parse(uri).ok());
            let absolute = |name: &str| base.as_ref().and_then(|base| base.join(name).ok());
            let uri = |name: &str| absolute(name).map_or(name.to_owned(), String::from);
            for (id, pointer) in found.ids {
                files.identified.insert(uri(&id), Place { file, pointer });
            }
            for name in found.names {
                let link = if let Some(place) = files.identified.get(&uri(&name)) {
                    Ok(place.clone())
                } else if !is_remote(&name) {
                    files.load(file, &name)
                } else {
                    // A file that is published beside this one may lie beside it here too.
                    let relative = absolute(&name).and_then(|target| base.as_ref()?.make_relative(&target));
                    let beside = relative.filter(|name| !is_remote(name)).and_then(|name| files.load(file, &name).ok());
                    let Some(place) = beside else { continue };
                    Ok(place)
                };
                files.links.insert((file, name), link);
                if files.paths.len() > MOST_FILES {
                    return Err(Error::new(Code::TooLarge, format!("a description may have {MOST_FILES} files")));
                }
            }
            file += 1;
        }
        Ok(files)
    }

    fn load(&mut self, from: usize, name: &str) -> Result<Place> {
        let path = self.path(from, name)?;
        if let Some(file) = self.paths.iter().position(|known| *known == path) {
            return Ok(Place { file, pointer: String::new() });
        }
        let read = document::text(&self.input.read(&path)?).and_then(|text| self.input.parse_to_keep(&text));
        self.others.push(read.map_err(|error| error.within(path.display()))?);
        self.paths.push(path);
        Ok(Place { file: self.others.len(), pointer: String::new() })
    }

    fn path(&self, from: usize, name: &str) -> Result<PathBuf> {
        let folder = self.paths[from].parent().unwrap_or(Path::new(""));
        (self.input.allow)(&folder.join(&*percent_decode_str(name).decode_utf8_lossy()))
    }

    /// `None` for a URL that names nothing at hand.
    fn link(&self, from: usize, name: &str) -> Option<Result<Place>> {
        if name.is_empty() {
            return Some(Ok(Place { file: from, pointer: String::new() }));
        }
        self.links.get(&(from, name.to_owned())).cloned().or_else(|| self.identified.get(name).cloned().map(Ok))
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { value: &self.input.value, file: 0, files: self }
    }

    fn content(&self, file: usize) -> &Value {
        file.checked_sub(1).map_or(&self.input.value, |other| &self.others[other])
    }
}

/// What one file refers to, and the URIs that it gives to its parts, each with its pointer.
#[derive(Default)]
struct Found {
    names: BTreeSet<String>,
    ids: Vec<(String, String)>,
}

impl Found {
    fn add(&mut self, value: &Value, steps: &mut Vec<String>) {
        let name = value["$ref"].as_str().and_then(|target| target.split('#').next());
        self.names.extend(name.filter(|name| !name.is_empty()).map(str::to_owned));
        if let Some(id) = value["$self"].as_str().or(value["$id"].as_str()) {
            self.ids.push((id.trim_end_matches('#').to_owned(), steps.concat()));
        }
        let is_nested = |value: &Value| value.is_object() || value.is_array();
        let items = value.as_array().into_iter().flatten().enumerate().filter(|(_, item)| is_nested(item));
        let fields = value.as_object().into_iter().flatten().filter(|(_, field)| is_nested(field));
        let items = items.map(|(index, item)| (index.to_string(), item));
        for (step, inner) in items.chain(fields.map(|(key, field)| (escape(key), field))) {
            steps.push(format!("/{step}"));
            self.add(inner, steps);
            steps.pop();
        }
    }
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

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.value.as_array().into_iter().flatten().map(move |item| self.with(item))
    }

    pub fn remote(self) -> Option<&'a str> {
        let is_at_hand =
            |target: &str| self.files.link(self.file, target.split('#').next().unwrap_or(target)).is_some();
        self.value["$ref"].as_str().filter(|target| !is_at_hand(target))
    }

    /// What its `$ref` names, if it has a local one.
    pub fn target(self) -> Result<Option<Self>> {
        let Some(target) = self.value["$ref"].as_str() else { return Ok(None) };
        let (name, fragment) = target.split_once('#').unwrap_or((target, ""));
        let within = |error: Error| error.within(format_args!("$ref {}", quote(target, 200)));
        let Some(link) = self.files.link(self.file, name) else { return Ok(None) };
        let Place { file, pointer } = link.map_err(within)?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let content = self.files.content(file).pointer(&pointer).unwrap_or(&Value::Null);
        let value = content.pointer(&fragment).or_else(|| anchored(content, &fragment));
        Ok(Some(Self { value: value.ok_or_else(|| within(Error::invalid("nothing is there")))?, file, ..self }))
    }

    /// The file that an example's `externalValue` names.
    pub fn external(self, name: &str) -> Result<Vec<u8>> {
        if is_remote(name) {
            return Err(Error::invalid("an externalValue that is a URL is never fetched"));
        }
        let path = self.files.path(self.file, name)?;
        self.files.input.attachment(&path.to_string_lossy())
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
            (_, Value::Array(_)) => self.items().map(|item| item.inlined(hops, room)).collect(),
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
