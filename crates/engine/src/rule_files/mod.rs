//! Reading rules from a file, a folder or a text, in whichever format it is.

pub mod wiremock;

use std::path::{Path, PathBuf};

use tapline_formats::{Format, Imported, Input, Origin, har, mockpro, native, openapi, replay};
use tapline_model::{Redactor, Result};

use crate::Files;

#[derive(Clone, Copy)]
pub enum Document<'a> {
    /// A file, or a WireMock root folder.
    Path(&'a Path),
    Text(&'a str),
}

pub struct Options {
    /// Told from the content when absent.
    pub format: Option<Format>,
    /// When absent, only OpenAPI's origin is dropped.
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
        Document::Path(path) => {
            let path = files.readable(path)?;
            if path.is_dir() && matches!(options.format, None | Some(Format::WireMock)) {
                let imported = with_origin(wiremock::read_folder(&path, files)?, options)?;
                return Ok(RuleFile { format: Format::WireMock, imported, folder: None });
            }
            Input::open(&path, &readable)?
        }
    };
    convert(document, &input, options, redactor).map_err(|error| input.named(error))
}

fn convert(document: Document, input: &Input, options: &Options, redactor: &Redactor) -> Result<RuleFile> {
    let format = match options.format {
        Some(format) => format,
        None => Format::of(&input.value)?,
    };
    let imported = match format {
        Format::Har => replay::rules(&har::read(input)?, &options.for_traffic(), redactor),
        Format::OpenApi => {
            let origin = options.origin.clone().unwrap_or(Origin::Drop);
            openapi::read(input, &openapi::Options { seed: options.seed, stateful: options.stateful, origin })?
        }
        Format::Tapline => with_origin(native::read(&input.value)?, options)?,
        Format::MockPro => with_origin(mockpro::read(&input.value)?, options)?,
        Format::WireMock => with_origin(wiremock::read_document(document, input)?, options)?,
    };
    Ok(RuleFile { format, imported, folder: input.folder().map(Path::to_owned) })
}

fn with_origin(mut imported: Imported, options: &Options) -> Result<Imported> {
    let origin = options.origin.clone().unwrap_or_default();
    for rule in &mut imported.rules {
        origin.apply(rule)?;
    }
    Ok(imported)
}
