//! JSON or YAML as people save it, to a value and back.

use std::path::Path;

use serde_json::Value;
use serde_saphyr::UserMessageFormatter;
use serde_saphyr::budget::BudgetBreach;
use tapline_model::{Code, Context, Error, Result, too_deep};

use crate::stack::deep;

pub const MAX_BYTES: usize = 512 << 20;
const MAX_DEPTH: usize = 128;
/// Reading YAML takes over a microsecond a node, too long to find out that way that a document has too many.
const MAX_YAML_SEPARATORS: usize = 10_000_000;
/// What all of a document's aliases may expand to, in nodes.
const MAX_ALIASED: usize = 1_000_000;
/// And in text, so that a small file cannot take much memory.
const MAX_ALIASED_BYTES: usize = 32 << 20;

/// The caller has checked that the client may read `path`.
pub fn load(path: &Path) -> Result<Value> {
    parse(&read(path)?).map_err(|error| error.within(path.display()))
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
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    // A byte order mark selects UTF-16, which Windows PowerShell writes.
    let (text, _, is_broken) = encoding_rs::UTF_8.decode(bytes);
    if is_broken {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        return Err(Error::invalid(format!("line {line} is not UTF-8")).hint("save the file as UTF-8"));
    }
    if text.trim_start().starts_with("```") {
        return Err(Error::invalid("line 1 is the fence of a Markdown code block").hint("leave out the lines with ```"));
    }
    if is_json(&text) { json(&text) } else { yaml(&text) }
}

/// YAML's flow style starts with a bracket too, but with no quote or comment after it.
fn is_json(text: &str) -> bool {
    let start = text.trim_start();
    let inside = start.trim_start_matches(['{', '[', ' ', '\t', '\r', '\n']);
    let is_comment = inside.starts_with("//") || inside.starts_with("/*");
    let is_json_value = inside.is_empty() || inside.starts_with(|c: char| "\"]}".contains(c) || c.is_ascii_digit());
    is_comment || (start.starts_with(['{', '[']) && is_json_value)
}

/// With the comments and trailing commas that editors allow in a configuration file.
fn json(text: &str) -> Result<Value> {
    // Most files have none, and a large one is then spared a copy.
    if let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    let bare = plain_json(text.as_bytes());
    let read = serde_json::from_str(&bare).or_code(Code::InvalidArgument, "not valid JSON");
    read.map_err(|error| too_deep(&bare).unwrap_or(error))
}

/// A JSON file as text, with blanks for its comments and trailing commas.
pub fn plain_json(bytes: &[u8]) -> String {
    let mut text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
    // It leaves lines where they were, and whatever it stumbles on is reported by the parser.
    _ = json_strip_comments::strip(&mut text);
    text
}

fn yaml(text: &str) -> Result<Value> {
    check_separators(text)?;
    deep(|| bounded_yaml(text))?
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

fn bounded_yaml(text: &str) -> Result<Value> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        leading_zero_numbers_as_strings: true,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            // The separators and the aliases bound these.
            max_nodes: usize::MAX,
            max_events: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            max_total_scalar_bytes: MAX_BYTES.min(text.len() * 2 + MAX_ALIASED_BYTES),
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let passed = match error.original_error() {
            serde_saphyr::Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
                format!("nests deeper than {MAX_DEPTH} levels")
            }
            serde_saphyr::Error::Budget { .. } | serde_saphyr::Error::AliasReplayLimitExceeded { .. } => {
                format!(
                    "has anchors or aliases that come to more than {MAX_ALIASED} nodes or {} MiB",
                    MAX_ALIASED_BYTES >> 20
                )
            }
            _ => {
                return Error::invalid(format!(
                    "not valid YAML: {}",
                    error.render_with_formatter(&UserMessageFormatter)
                ));
            }
        };
        Error::new(Code::TooLarge, format!("the YAML {passed}"))
    })
}

/// Refuses what could not be read back.
pub fn to_yaml(value: &Value) -> Result<String> {
    let yaml = deep(|| serde_saphyr::to_string(value).or_code(Code::Internal, "writing YAML"))??;
    check_separators(&yaml).map(|()| yaml)
}

pub(crate) fn too_large() -> Error {
    Error::new(Code::TooLarge, format!("a document may take {} MiB", MAX_BYTES >> 20))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(text: impl AsRef<[u8]>) -> String {
        parse(text.as_ref()).unwrap_err().message
    }

    #[test]
    fn marks_and_line_ends_change_nothing() {
        let wide: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for text in [&wide[..], "\u{feff}{\"a\":\"é\"}\r\n".as_bytes(), "{a: é}".as_bytes()] {
            assert_eq!(parse(text), Ok(json!({ "a": "é" })));
        }
    }

    #[test]
    fn comments_and_trailing_commas_change_nothing() {
        assert_eq!(parse(b"// Ours.\n{\"a\": [\"//,]\",], /* more */}"), Ok(json!({ "a": ["//,]"] })));
    }

    #[test]
    fn the_first_characters_decide_the_language_and_a_fence_is_refused() {
        assert_eq!(parse(b"/pets: {get: 1}"), Ok(json!({ "/pets": { "get": 1 } })));
        assert!(refusal("{\"a\": b}").starts_with("not valid JSON"));
        assert_eq!(refusal("```yaml\na: 1\n```"), "line 1 is the fence of a Markdown code block");
    }

    #[test]
    fn yaml_keeps_words_and_merges_keys() {
        let read = parse(b"a: &a {country: no, zip: 01234, 200: on}\nb: {<<: *a}").unwrap();
        assert_eq!(read["b"], json!({ "country": "no", "zip": "01234", "200": "on" }));
    }

    #[test]
    fn every_item_of_a_long_list_may_have_an_anchor_and_a_merge() {
        let items: String = (0..50_001).map(|n| format!("- &a{n} {{<<: *base}}\n")).collect();
        let read = parse(format!("- &base {{a: 1}}\n{items}").as_bytes()).unwrap();
        assert_eq!(read[50_001], json!({ "a": 1 }));
    }

    #[test]
    fn what_is_written_reads_back() {
        let value =
            json!(["no", "1", "null", "", " a\n b \n\n", "a\r\nb", "\u{0}\u{85}", "*", "0x1f", 1.5, {}, { "1": [] }]);
        assert_eq!(parse(to_yaml(&value).unwrap().as_bytes()), Ok(value));
    }

    #[test]
    fn what_would_not_read_back_is_not_written() {
        assert_eq!(to_yaml(&json!(",".repeat(MAX_YAML_SEPARATORS + 2))).unwrap_err().code, Code::TooLarge);
    }

    #[test]
    fn an_error_speaks_of_the_file_and_not_of_the_parser() {
        assert_eq!(
            refusal("a: 1\na: 2"),
            "not valid YAML: duplicate mapping key `a` is not allowed here at line 2, column 1"
        );
        assert!(refusal("a: 1\n---\na: 2").contains("only single YAML document expected"));
    }

    #[test]
    fn an_error_names_the_line() {
        for text in [&b"{\n\"a\": 1,\n\"b\" 2}"[..], b"a: 1\nb: 2\nb: 3", b"a: 1\nb: 2\nc: caf\xe9"] {
            assert!(refusal(text).contains("line 3"), "{}", refusal(text));
        }
    }

    #[test]
    fn nesting_and_aliases_are_bounded() {
        let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, vec![format!("*a{n}"); 9].join(","));
        let bomb = "a0: &a0 x\n".to_owned() + &(0..12).map(level).collect::<String>();
        let long = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), vec!["*a"; 5000].join(","));
        let link = |n: usize| format!("a{}: &a{} [*a{n}]\n", n + 1, n + 1);
        let chain = "a0: &a0 x\n".to_owned() + &(0..300).map(link).collect::<String>();
        for text in [bomb, long, chain, "[".repeat(100_000), "{\"a\":".repeat(100_000), "- ".repeat(100_000)] {
            let said = refusal(text);
            assert!(["128 levels", "aliases", "127 levels"].iter().any(|cause| said.contains(cause)), "{said}");
        }
    }
}
