//! A document that is being imported, with the way to the files that it names.

use std::cell::{Cell, RefCell};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tapline_model::text::quote;
use tapline_model::{Code, Context, Error, Result};
use zip::ZipArchive;

use crate::document::{self, MAX_BYTES, too_large};

/// Gives a path in full, with its links resolved, if the client may read it.
pub type Allow<'a> = &'a dyn Fn(&Path) -> Result<PathBuf>;

type Archive = ZipArchive<Cursor<Vec<u8>>>;

pub struct Input<'a> {
    pub value: Value,
    /// Absent for text that was given inline.
    pub path: Option<PathBuf>,
    pub(crate) allow: Allow<'a>,
    archive: Option<RefCell<Archive>>,
    /// How much more may be read from the files that it names.
    room: Cell<usize>,
}

impl<'a> Input<'a> {
    /// JSON, YAML, or a ZIP archive that holds a HAR.
    pub fn open(path: &Path, allow: Allow<'a>) -> Result<Self> {
        let path = allow(path)?;
        let bytes = document::read(&path)?;
        let read = || {
            if !bytes.starts_with(b"PK\x03\x04") {
                return Self::inline(&bytes, allow);
            }
            let mut archive = ZipArchive::new(Cursor::new(bytes)).or_code(Code::InvalidArgument, "not a valid ZIP")?;
            let is_har = |name: &String| name.ends_with(".har") && !name.contains('/');
            let name = (0..archive.len())
                .filter_map(|at| Some(archive.by_index_raw(at).ok()?.enclosed_name()?.to_str()?.to_owned()))
                .find(is_har);
            let name = name.ok_or_else(|| Error::invalid("it holds no .har file"))?;
            let har = unpack(&mut archive, &name, MAX_BYTES)?.ok_or_else(too_large)?;
            Ok(Self { archive: Some(archive.into()), ..Self::inline(&har, allow)? })
        };
        let input = read().map_err(|error| error.within(path.display()))?;
        Ok(Self { path: Some(path), ..input })
    }

    pub fn inline(bytes: &[u8], allow: Allow<'a>) -> Result<Self> {
        Ok(Self { value: document::parse(bytes)?, path: None, allow, archive: None, room: MAX_BYTES.into() })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }

    /// The same error, with the file's name in front.
    pub fn named(&self, error: Error) -> Error {
        self.path.iter().fold(error, |error, path| error.within(path.display()))
    }

    /// A file that came with the document. Someone else's HAR must not reach past its own folder.
    pub(crate) fn attachment(&self, name: &str) -> Result<Vec<u8>> {
        let Some(archive) = &self.archive else {
            let folder = (self.allow)(self.folder().unwrap_or(Path::new("")))?;
            let path = (self.allow)(&folder.join(name))?;
            let is_shown = |inside: &Path| inside.iter().all(|name| !name.as_encoded_bytes().starts_with(b"."));
            if !path.strip_prefix(folder).is_ok_and(is_shown) {
                return Err(Error::new(Code::Denied, format!("{} is hidden or outside its folder", quote(name, 200))));
            }
            return self.read(&path);
        };
        let bytes = unpack(&mut archive.borrow_mut(), name, self.room.get())?.ok_or_else(no_room)?;
        self.count(bytes.len()).map(|()| bytes)
    }

    /// A file that the document names. The caller has checked that the client may read `path`.
    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = document::read(path)?;
        self.count(bytes.len()).map(|()| bytes)
    }

    pub(crate) fn count(&self, bytes: usize) -> Result<()> {
        self.room.set(self.room.get().checked_sub(bytes).ok_or_else(no_room)?);
        Ok(())
    }
}

fn no_room() -> Error {
    let most = MAX_BYTES >> 20;
    Error::new(Code::TooLarge, format!("a document's bodies and the files that it names may take {most} MiB in all"))
}

/// `None` if it is larger than `most`.
fn unpack(archive: &mut Archive, name: &str, most: usize) -> Result<Option<Vec<u8>>> {
    let (doing, mut bytes) = (format!("cannot unpack {}", quote(name, 200)), Vec::new());
    let file = archive.by_name(name).or_code(Code::NotFound, &doing)?;
    file.take(most as u64 + 1).read_to_end(&mut bytes).or_code(Code::InvalidArgument, doing)?;
    Ok((bytes.len() <= most).then_some(bytes))
}
