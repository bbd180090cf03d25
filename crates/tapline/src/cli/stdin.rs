//! Standard input in place of an argument that is `-`. Only the command line has one, so it is read here.

use std::io::Read;

use serde_json::Value;
use tapline_formats::document::{self, MAX_BYTES};
use tapline_model::{Code, Context, Error, Result};

/// An operation, the argument that may be `-`, and the one that then gets the text.
const READERS: [(&str, &str, &str); 2] = [("rule_import", "path", "text"), ("replay", "curl", "curl")];

pub(super) fn filled(operation: &str, mut arguments: Value) -> Result<Value> {
    let is_asked = |(name, dash, text): &&(&str, &str, &str)| {
        *name == operation && arguments[dash] == "-" && (dash == text || arguments[text].is_null())
    };
    let Some((_, dash, text)) = READERS.iter().find(is_asked) else { return Ok(arguments) };
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .or_code(Code::Storage, "cannot read standard input")?;
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Error::invalid("standard input is a ZIP archive").hint("give its path"));
    }
    arguments[dash] = Value::Null;
    arguments[text] = document::text(&bytes).map_err(|error| error.within("standard input"))?.into();
    Ok(arguments)
}
