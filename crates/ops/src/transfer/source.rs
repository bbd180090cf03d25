//! Reading the document that an import names, in whichever format it is.

use std::path::{Path, PathBuf};

use tapline_engine::{Identity, Namespace};
use tapline_formats::{Format, Imported, Input, Origin, har, mockpro, native, openapi};
use tapline_model::Result;

use super::{RuleImport, wiremock};

/// With the format that it had, and the folder that its paths start from.
pub(super) fn read(
    import: &RuleImport,
    client: &Identity,
    namespace: &Namespace,
) -> Result<(Option<Format>, Imported, Option<PathBuf>)> {
    let files = client.files();
    let allow = |path: &Path| files.readable(path);
    let path = import.path.as_deref().map(allow).transpose()?;
    let may_be_wiremock = import.format.is_none_or(|format| format == Format::WireMock);
    let input = match &path {
        Some(folder) if folder.is_dir() && may_be_wiremock => {
            return Ok((Some(Format::WireMock), moved(wiremock::read_folder(folder, &files)?, import)?, None));
        }
        Some(path) => Input::open(path, &allow),
        None => Input::inline(import.text.as_deref().unwrap_or_default().as_bytes(), &allow),
    }?;
    let read = || {
        let (format, origin) = (import.format.map_or_else(|| Format::of(&input.value), Ok)?, import.origin()?);
        let imported = match format {
            Format::Har => return Ok((format, import.replay(&har::read(&input)?, namespace)?)),
            Format::OpenApi => {
                let (seed, stateful, origin) = (import.seed, import.stateful, origin.unwrap_or(Origin::Drop));
                return Ok((format, openapi::read(&input, &openapi::Options { seed, stateful, origin })?));
            }
            Format::Tapline => native::read(&input.value)?,
            Format::MockPro => mockpro::read(&input.value)?,
            Format::WireMock => wiremock::read_document(&input)?,
        };
        Ok((format, moved(imported, import)?))
    };
    let (format, imported) = read().map_err(|error| input.named(error))?;
    Ok((Some(format), imported, input.folder().map(Path::to_owned)))
}

fn moved(mut imported: Imported, import: &RuleImport) -> Result<Imported> {
    let origin = import.origin()?.unwrap_or_default();
    imported.rules.iter_mut().try_for_each(|rule| origin.apply(rule)).map(|()| imported)
}
