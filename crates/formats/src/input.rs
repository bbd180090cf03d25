//! A document that is being imported, with the way to the files that it names.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tapline_model::text::quote;
use tapline_model::{Code, Context, Error, Result};
use zip::ZipArchive;

use crate::collections::bru;
use crate::document::{self, Budget, MAX_BYTES, too_large};
use crate::har::Entries;
use crate::{Note, foreign};

/// Gives a path in full, with its links resolved, if the client may read it.
pub type Allow<'a> = &'a dyn Fn(&Path) -> Result<PathBuf>;

type Archive = ZipArchive<Cursor<Vec<u8>>>;

pub struct Input<'a> {
    /// With [held](tapline_rules::json::held) numbers.
    pub value: Value,
    /// Absent for text that was given inline.
    pub path: Option<PathBuf>,
    pub(crate) allow: Allow<'a>,
    /// A HAR's, which `value` then lacks.
    pub(crate) entries: Option<Entries>,
    /// Half of a surrogate pair has become U+FFFD.
    pub(crate) is_mended: Cell<bool>,
    archive: Option<RefCell<Archive>>,
    /// How much more may be read from the files that it names.
    room: Cell<usize>,
    /// And how much memory those may take once they are read.
    budget: RefCell<Budget>,
}

impl<'a> Input<'a> {
    pub fn open(path: &Path, allow: Allow<'a>) -> Result<Self> {
        let path = allow(path)?;
        let input = Self::of_bytes(document::read(&path)?, allow).map_err(|error| error.within(path.display()))?;
        Ok(Self { path: Some(path), ..input })
    }

    pub fn inline(bytes: &[u8], allow: Allow<'a>) -> Result<Self> {
        Self::of_bytes(bytes.to_vec(), allow)
    }

    /// JSON, YAML, Bruno's own language, or a ZIP archive that holds a HAR or a Playwright trace.
    pub fn of_bytes(bytes: Vec<u8>, allow: Allow<'a>) -> Result<Self> {
        if !bytes.starts_with(b"PK\x03\x04") {
            return Self::of_text(bytes, allow);
        }
        let archive = ZipArchive::new(Cursor::new(bytes)).or_code(Code::InvalidArgument, "not a valid ZIP")?;
        let input = Self { archive: Some(archive.into()), ..Self::of_value(Value::Null, allow) };
        if input.is_trace() {
            return Ok(input);
        }
        let Some(name) = input.archived(".har").into_iter().next() else {
            let error = foreign::of_archive(&input.archived(""));
            return Err(error.unwrap_or_else(|| Error::invalid("it holds no .har file and no Playwright trace")));
        };
        let mut archive = input.archive.expect("given above");
        let har = unpack(archive.get_mut(), &name, MAX_BYTES)?.ok_or_else(too_large)?;
        Ok(Self { archive: Some(archive), ..Self::of_text(har, allow)? })
    }

    fn of_text(bytes: Vec<u8>, allow: Allow<'a>) -> Result<Self> {
        if let Some(error) = foreign::of_start(&bytes) {
            return Err(error);
        }
        let text = match document::text(&bytes)? {
            Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).expect("it has been checked"),
            text => {
                let text = text.into_owned();
                drop(bytes);
                text
            }
        };
        if bru::is_bru(&text) {
            return Ok(Self::of_value(serde_json::json!({ "items": [bru::item(&text)?] }), allow));
        }
        match Entries::of(text) {
            Ok(entries) => Ok(Self { entries: Some(entries), ..Self::of_value(Value::Null, allow) }),
            Err(text) => {
                let parsed = document::parse_text(&text)?;
                Ok(Self { is_mended: parsed.is_mended.into(), ..Self::of_value(parsed.value, allow) })
            }
        }
    }

    pub(crate) fn of_value(value: Value, allow: Allow<'a>) -> Self {
        Self {
            value,
            path: None,
            allow,
            entries: None,
            is_mended: false.into(),
            archive: None,
            room: MAX_BYTES.into(),
            budget: Budget::for_text(0).into(),
        }
    }

    /// A document inside this one.
    pub(crate) fn parse(&self, text: &str) -> Result<Value> {
        let parsed = document::parse_text(text)?;
        self.is_mended.set(self.is_mended.get() || parsed.is_mended);
        Ok(parsed.value)
    }

    /// Like [`Self::parse`], for one that stays in memory.
    pub(crate) fn parse_to_keep(&self, text: &str) -> Result<Value> {
        let value = self.parse(text)?;
        self.budget.borrow_mut().count_file(text.len(), &value).map(|()| value)
    }

    /// What reading it has changed so far.
    pub fn changes(&self) -> Option<Note> {
        self.is_mended
            .get()
            .then(|| Note::new("the file", "half of a surrogate pair, as of a cut emoji, became U+FFFD"))
    }

    pub fn is_trace(&self) -> bool {
        !self.archived(".trace").is_empty()
    }

    /// The names at the top of its archive that end so.
    pub(crate) fn archived(&self, ending: &str) -> Vec<String> {
        let Some(mut archive) = self.archive.as_ref().map(RefCell::borrow_mut) else { return Vec::new() };
        let count = archive.len();
        let name_at = |at| Some(archive.by_index_raw(at).ok()?.enclosed_name()?.to_str()?.to_owned());
        (0..count).filter_map(name_at).filter(|name| name.ends_with(ending) && !name.contains('/')).collect()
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
