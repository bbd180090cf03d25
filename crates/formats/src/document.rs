//! JSON or YAML as people save it, to a value and back.

use std::io::Read;
use std::path::Path;

use serde_json::Value;
use tapline_model::{Code, Context, Error, Result};

pub const MAX_BYTES: usize = 512 << 20;
const MAX_DEPTH: usize = 128;
const MAX_YAML_NODES: usize = 10_000_000;
/// What all of a document's aliases may expand to, in nodes.
const MAX_ALIASED: usize = 1_000_000;

/// The caller has checked that the client may read `path`.
pub fn load(path: &Path) -> Result<Value> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES as u64) {
        return Err(too_large().within(path.display()));
    }
    let bytes = read().or_code(Code::NotFound, format_args!("cannot read {}", path.display()))?;
    parse(&bytes).map_err(|error| error.within(path.display()))
}

/// An error names the line. An empty document is `null`.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let start = text.trim_start().trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']);
    // YAML's flow style starts with a bracket too, but seldom quotes its first key.
    if text.trim_start().starts_with(['{', '[']) && start.starts_with('"') {
        return serde_json::from_str(&text).or_code(Code::InvalidArgument, "not valid JSON");
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        leading_zero_numbers_as_strings: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_YAML_NODES,
            max_events: 3 * MAX_YAML_NODES,
            max_total_scalar_bytes: MAX_BYTES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
    };
    serde_saphyr::from_str_with_options(&text, options).or_code(Code::InvalidArgument, "not valid YAML")
}

pub fn to_yaml(value: &Value) -> Result<String> {
    serde_saphyr::to_string(value).or_code(Code::Internal, "writing YAML")
}

fn too_large() -> Error {
    Error::new(Code::TooLarge, format!("a document may take {} MiB", MAX_BYTES >> 20))
}
