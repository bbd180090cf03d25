//! The root folder: what mappings may read in `__files`, and what the admin API writes. No name or link leads out.

use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tapline_checks::JavaRegex;
use tapline_checks::json::pretty;
use tapline_model::{Code, Context, Error, Millis, Result};
use tapline_net::Machine;
use tapline_rules::World;

use super::{Options, ServerHost};
use crate::mapping::{Filed, files_under};

const LONGEST_NAME: usize = 200;

pub(super) struct Disk {
    pub files: PathBuf,
    mappings: PathBuf,
    owner: Arc<dyn ServerHost>,
    hostname: String,
    system_keys: Vec<JavaRegex>,
}

impl Disk {
    pub fn new(options: &Options, owner: Arc<dyn ServerHost>) -> Self {
        let (files, mappings) = (options.root.join("__files"), options.root.join("mappings"));
        let hostname = gethostname::gethostname().to_string_lossy().into_owned();
        Self { files, mappings, owner, hostname, system_keys: options.system_keys.clone() }
    }

    /// What is in `__files`, with `/` between the parts of a name.
    pub fn names(&self) -> Vec<String> {
        let name =
            |path: &PathBuf| Some(path.strip_prefix(&self.files).ok()?.to_str()?.replace(std::path::is_separator, "/"));
        let mut names: Vec<_> = files_under(&self.files).iter().filter_map(name).collect();
        names.retain(|name| self.find(&self.files, name).is_some());
        names.sort();
        names
    }

    pub fn may_write(&self) -> Result<()> {
        self.owner.may_write(&self.mappings).and(self.owner.may_write(&self.files))
    }

    pub fn write_file(&self, name: &str, content: &[u8]) -> Result<()> {
        self.write(&inside(&self.files, name)?, content)
    }

    pub fn delete_file(&self, name: &str) -> Result<()> {
        self.delete(&inside(&self.files, name)?)
    }

    /// To the file that it came from, or else to a new one.
    pub fn save(&self, mapping: &Value, filed: Option<&Filed>) -> Result<Filed> {
        let path = match filed {
            Some(filed) => own(filed)?.to_owned(),
            None => inside(&self.mappings, &format!("{}.json", file_name(mapping)))?,
        };
        self.write(&path, pretty(mapping).as_bytes())?;
        Ok(Filed { path, is_shared: false })
    }

    pub fn unsave(&self, filed: &Filed) -> Result<()> {
        self.delete(own(filed)?)
    }

    fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.owner.may_write(path)?;
        write_whole(path, content).or_code(Code::Storage, format_args!("cannot write {}", path.display()))
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.owner.may_write(path)?;
        match std::fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.or_code(Code::Storage, format_args!("cannot delete {}", path.display())),
        }
    }
}

/// Half a mapping would keep the server from starting again.
fn write_whole(path: &Path, content: &[u8]) -> std::io::Result<()> {
    // A link stays a link.
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))?;
    if let Ok(existing) = path.metadata() {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(content)?;
    draft.persist(&path)?;
    Ok(())
}

impl World for Disk {
    fn now(&self) -> Millis {
        tapline_net::now()
    }

    fn random(&self) -> u64 {
        fastrand::u64(..)
    }

    fn find(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let file = dunce::canonicalize(folder.join(name.trim_start_matches('/'))).ok().filter(|file| file.is_file())?;
        (file.starts_with(dunce::canonicalize(&self.files).ok()?) && self.owner.may_read(&file).is_ok()).then_some(file)
    }

    fn read(&self, path: &Path) -> Option<Bytes> {
        Machine.read(path)
    }

    fn hostname(&self) -> &str {
        &self.hostname
    }

    /// There are no Java properties, so either kind reads the environment.
    fn system_value(&self, _kind: &str, key: &str) -> Option<String> {
        let is_permitted = match self.system_keys.is_empty() {
            true => key.to_ascii_lowercase().starts_with("wiremock"),
            false => self.system_keys.iter().any(|regex| regex.matches(key)),
        };
        is_permitted.then(|| self.owner.variable(key)).flatten()
    }
}

pub(super) fn own(filed: &Filed) -> Result<&Path> {
    let shared = || {
        Error::new(Code::Conflict, format!("{} holds a list of mappings, and so is read-only", filed.path.display()))
    };
    if filed.is_shared { Err(shared()) } else { Ok(&filed.path) }
}

/// For a file that may not exist yet.
fn inside(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    let is_plain = !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let nearest = path.ancestors().take_while(|step| *step != folder).find(|step| step.symlink_metadata().is_ok());
    let stays = |step: &Path| Some(dunce::canonicalize(step).ok()?.starts_with(dunce::canonicalize(folder).ok()?));
    match is_plain && nearest.is_none_or(|step| stays(step) == Some(true)) {
        true => Ok(path),
        false => Err(Error::new(Code::Denied, format!("{name} is outside {}", folder.display()))),
    }
}

/// Without its extension.
pub(super) fn file_name(mapping: &Value) -> String {
    let request = &mapping["request"];
    let url = ["url", "urlPattern", "urlPath", "urlPathPattern", "urlPathTemplate"]
        .iter()
        .find_map(|name| request[name].as_str());
    let by_request = || format!("{}-{}", request["method"].as_str().unwrap_or_default(), url.unwrap_or("always"));
    let name = mapping["name"].as_str().filter(|name| !name.is_empty()).map_or_else(by_request, str::to_owned);
    format!("{}-{}", safe_name(&name).trim_start_matches('.'), mapping["id"].as_str().unwrap_or_default())
}

pub(super) fn safe_name(text: &str) -> String {
    let dashed = decoded(text).replace(char::is_whitespace, "-").to_ascii_lowercase();
    dashed.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c)).take(LONGEST_NAME).collect()
}

pub(super) fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
