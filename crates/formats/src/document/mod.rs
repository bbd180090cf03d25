//! JSON or YAML as people save it, to a value and back.

mod budget;
mod json;
mod list;
#[cfg(test)]
mod tests;
mod yaml;

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;
use tapline_model::text::regex;
use tapline_model::{Code, Context, Error, Result};
use tapline_rules::json::{held, replace_held, rounded, without_lone_surrogates};

pub(crate) use self::budget::Budget;
pub use self::list::ListText;
use crate::stack::deep;

pub const MAX_BYTES: usize = 512 << 20;
/// Reading YAML takes over a microsecond a node, too long to find out that way that a document has too many.
const MAX_YAML_SEPARATORS: usize = 10_000_000;

/// The caller has checked that the client may read `path`.
pub fn load(path: &Path) -> Result<Value> {
    load_exactly(path).map(rounded)
}

/// Like [`load`], with [held](tapline_rules::json::held) numbers.
pub fn load_exactly(path: &Path) -> Result<Value> {
    parse_exactly(&read(path)?).map_err(|error| error.within(path.display()))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let doing = format!("cannot read {}", path.display());
    let file = path.metadata().or_code(Code::NotFound, &doing)?;
    // A pipe or a device might never end.
    if !file.is_file() {
        return Err(Error::invalid(format!("{} is not a file", path.display())));
    }
    if file.len() > MAX_BYTES as u64 {
        return Err(too_large().within(path.display()));
    }
    std::fs::read(path).or_code(Code::Storage, doing)
}

/// An error names the line. An empty document is `null`.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    parse_exactly(bytes).map(rounded)
}

/// Like [`parse`], with [held](tapline_rules::json::held) numbers.
pub fn parse_exactly(bytes: &[u8]) -> Result<Value> {
    parse_text(&text(bytes)?).map(|parsed| parsed.value)
}

pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    // A byte order mark selects UTF-16, which Windows PowerShell writes.
    let (text, _, is_broken) = encoding_rs::UTF_8.decode(bytes);
    if is_broken {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        return Err(Error::invalid(format!("line {line} is not UTF-8")).hint("save the file as UTF-8"));
    }
    Ok(text)
}

pub(crate) struct Parsed {
    pub value: Value,
    /// Half of a surrogate pair has become U+FFFD.
    pub is_mended: bool,
}

pub(crate) fn parse_text(text: &str) -> Result<Parsed> {
    if text.trim_start().starts_with("```") {
        return Err(Error::invalid("line 1 is the fence of a Markdown code block").hint("leave out the lines with ```"));
    }
    let read = if is_json(text) { lenient_json } else { bounded_yaml };
    match read(text) {
        Ok(value) => Ok(Parsed { value, is_mended: false }),
        Err(error) => match without_lone_surrogates(text) {
            Cow::Owned(mended) if error.code != Code::TooLarge => Ok(Parsed { value: read(&mended)?, is_mended: true }),
            _ => Err(error),
        },
    }
}

/// YAML's flow style starts with a bracket too, but with no quote or comment after it.
pub fn is_json(text: &str) -> bool {
    let start = text.trim_start();
    let inside = start.trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']);
    let is_comment = inside.starts_with("//") || inside.starts_with("/*");
    let is_json_value = inside.is_empty() || inside.starts_with(|c: char| "\"]}".contains(c) || c.is_ascii_digit());
    is_comment || (start.starts_with(['{', '[']) && is_json_value)
}

/// With the comments and trailing commas that editors allow in a configuration file.
fn lenient_json(text: &str) -> Result<Value> {
    // Most files have none, and a large one is then spared a copy.
    match json::read(text) {
        Err(error) if error.code != Code::TooLarge => json::read(&plain_json(text.as_bytes())),
        read => read,
    }
}

/// A JSON file as text, with blanks for its comments and trailing commas.
pub fn plain_json(bytes: &[u8]) -> String {
    let mut text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
    // It leaves lines where they were, and whatever it stumbles on is reported by the parser.
    _ = json_strip_comments::strip(&mut text);
    text
}

fn bounded_yaml(text: &str) -> Result<Value> {
    check_separators(text)?;
    yaml::read(text)
}

/// Counts what can begin a node, wherever it stands. Each begins three at most.
fn check_separators(yaml: &str) -> Result<()> {
    let separates =
        |pair: &&[u8]| matches!(pair, [b',' | b'[' | b'{', _] | [b':' | b'-' | b'?', b' ' | b'\t' | b'\r' | b'\n']);
    if yaml.as_bytes().windows(2).filter(separates).nth(MAX_YAML_SEPARATORS).is_none() {
        return Ok(());
    }
    let message = format!("YAML may have {MAX_YAML_SEPARATORS} commas, brackets, keys and list items, text included");
    Err(Error::new(Code::TooLarge, message).hint("save it as JSON, or in parts"))
}

/// Refuses what could not be read back.
pub fn to_yaml(value: &Value) -> Result<String> {
    let yaml = yaml_text(value.clone())?;
    check_separators(&yaml)?;
    Budget::for_text(yaml.len()).count_all(value)?;
    Ok(yaml)
}

fn yaml_text(mut plain: Value) -> Result<String> {
    // The writer has no way to take a number as text, so a word stands in for each held one.
    let word = format!("held{:032x}n", fastrand::u128(..));
    let mut spellings = Vec::new();
    replace_held(&mut plain, &mut |number| {
        spellings.push(held(number).unwrap_or_default().to_owned());
        format!("{word}{}", spellings.len() - 1).into()
    });
    let yaml = deep(|| serde_saphyr::to_string(&plain).or_code(Code::Internal, "writing YAML"))??;
    let spelling = |found: &regex::Captures| &spellings[found[1].parse::<usize>().expect("written above")];
    Ok(regex(&format!("{word}([0-9]+)")).replace_all(&yaml, spelling).into_owned())
}

pub(crate) fn too_large() -> Error {
    Error::new(Code::TooLarge, format!("a document may take {} MiB", MAX_BYTES >> 20))
}
