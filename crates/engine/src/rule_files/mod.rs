//! Reading rules from a file, a folder or a text, in whichever format it is.

mod fetch;
pub mod wiremock;

use std::path::{Path, PathBuf};

use tapline_formats::collections::{bruno, insomnia, postman};
use tapline_formats::{Format, Imported, Input, Note, Origin, har, mockoon, mockpro, native, openapi, replay, trace};
use tapline_model::{Code, Error, Redactor, Result};

pub use self::fetch::fetch;
use crate::Files;

#[derive(Clone, Copy)]
pub enum Document<'a> {
    /// A file, a WireMock root folder or a Bruno collection.
    Path(&'a Path),
    Text(&'a str),
    /// What a URL gave.
    Fetched(&'a [u8]),
}

pub struct Options {
    /// Told from the content when absent.
    pub format: Option<Format>,
    /// When absent, the origins of descriptions and collections are dropped.
    pub origin: Option<Origin>,
    /// For traffic: more fields not to match on.
    pub ignore: Vec<String>,
    /// For OpenAPI.
    pub seed: u64,
    pub stateful: bool,
}

pub struct RuleFile {
    pub format: Format,
    pub imported: Imported,
    /// Where the paths in its rules start.
    pub folder: Option<PathBuf>,
}

impl Options {
    pub fn for_traffic(&self) -> replay::Options {
        replay::Options {
            ignore: self.ignore.clone(),
            origin: self.origin.clone().unwrap_or_default(),
            keeps_secrets: false,
        }
    }
}

pub fn read(document: Document, options: &Options, files: &Files, redactor: &Redactor) -> Result<RuleFile> {
    let readable = |path: &Path| files.readable(path);
    let input = match document {
        Document::Text(text) => Input::inline(text.as_bytes(), &readable)?,
        Document::Fetched(bytes) => Input::inline(bytes, &|_| Err(not_at_hand()))?,
        Document::Path(path) => {
            let path = files.readable(path)?;
            if !path.is_dir() {
                Input::open(&path, &readable)?
            } else if options.format.map_or_else(|| bruno::is_folder(&path), |format| format == Format::Bruno) {
                let input = bruno::open_folder(&path, &readable)?;
                return convert(Format::Bruno, document, input, options, redactor);
            } else if matches!(options.format, None | Some(Format::WireMock)) {
                let imported = with_origin(wiremock::read_folder(&path, files)?, options)?;
                return Ok(RuleFile { format: Format::WireMock, imported, folder: None });
            } else {
                return Err(Error::invalid(format!("{} is not a file", path.display())));
            }
        }
    };
    let path = input.path.clone();
    let format = options.format.map_or_else(|| Format::of(&input), Ok);
    let file = format.and_then(|format| convert(format, document, input, options, redactor));
    file.map_err(|error| path.iter().fold(error, |error, path| error.within(path.display())))
}

fn not_at_hand() -> Error {
    Error::new(Code::Denied, "a document from a URL cannot name a file")
        .hint("save it with its files, and give its path")
}

fn convert(
    format: Format,
    document: Document,
    mut input: Input,
    options: &Options,
    redactor: &Redactor,
) -> Result<RuleFile> {
    let folder = input.folder().map(Path::to_owned);
    let origin = options.origin.clone().unwrap_or(Origin::Drop);
    let described = openapi::Options { seed: options.seed, stateful: options.stateful, origin: origin.clone() };
    let saved = replay::Options { origin, ..options.for_traffic() };
    let mut imported = match format {
        Format::Har | Format::Trace => {
            return Ok(RuleFile { format, imported: of_traffic(format, input, options, redactor)?, folder });
        }
        Format::OpenApi => openapi::read(&input, &described)?,
        Format::Tapline => with_origin(native::read(input.value.take())?, options)?,
        Format::MockPro => with_origin(mockpro::read(&input.value)?, options)?,
        Format::WireMock => with_origin(wiremock::read_document(document, &mut input)?, options)?,
        Format::Mockoon => mockoon::read(&input)?,
        Format::Postman => {
            let collection = postman::read(&input.value.take())?;
            collection.into_rules(&saved, redactor)
        }
        Format::Bruno => {
            let collection = bruno::read(&input.value.take())?;
            collection.into_rules(&saved, redactor)
        }
        Format::Insomnia => {
            let collection = insomnia::read(&input, &described)?;
            input.value.take();
            collection.into_rules(&saved, redactor)
        }
    };
    imported.warnings.extend(input.changes());
    if matches!(document, Document::Fetched(_)) {
        leave_out_files(&mut imported);
    }
    Ok(RuleFile { format, imported, folder })
}

fn of_traffic(format: Format, input: Input, options: &Options, redactor: &Redactor) -> Result<Imported> {
    let (captured, warnings) = if format == Format::Trace {
        let mut trace = trace::read(&input)?;
        let warnings = std::mem::take(&mut trace.warnings);
        (trace.into_requests(), warnings)
    } else {
        (har::read(&input)?, Vec::from_iter(input.changes()))
    };
    // The file's text is as large as the rules will be.
    drop(input);
    let mut imported = replay::rules(&captured, &options.for_traffic(), redactor);
    imported.warnings.extend(warnings);
    Ok(imported)
}

/// Whoever answers at a URL must not choose which local files are served.
fn leave_out_files(imported: &mut Imported) {
    for rule in imported.rules.extract_if(.., |rule| !rule.then.paths_mut().is_empty()) {
        imported.left_out.push(Note::new(rule.when.reach(), not_at_hand().message));
    }
}

fn with_origin(mut imported: Imported, options: &Options) -> Result<Imported> {
    let origin = options.origin.clone().unwrap_or_default();
    for rule in &mut imported.rules {
        origin.apply(rule)?;
    }
    Ok(imported)
}
