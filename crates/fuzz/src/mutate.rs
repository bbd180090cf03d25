//! Valid input, with a few things wrong with it.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// What means something to one parser or another, and what breaks arithmetic and slicing.
const TOKENS: &[&str] = &[
    "\"",
    "'",
    "\\",
    "/",
    "//",
    "*",
    "**",
    "?",
    "&",
    "=",
    ":",
    ",",
    ".",
    "..",
    "-",
    "+",
    " ",
    "\n",
    "\r",
    "\0",
    "#",
    "%",
    "%ff",
    "%C3",
    "@",
    "$",
    "^",
    "|",
    "!",
    "~",
    "<",
    ">",
    ">>",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "{{",
    "}}",
    "0",
    "-1",
    "999",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "99999999999999999999",
    "1e999",
    "é",
    "😀",
    "İ",
    "\u{feff}",
    "\u{a0}",
    "re:",
    "://",
    "\\u",
    "\\Q",
    "\\p{",
    "(?",
    "null",
    "&#x",
    "<!",
    "]]>",
];

pub fn text(seeds: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edit = (any::<Index>(), 0..4usize, any::<Index>(), select(TOKENS), 0..4u8);
    (select(seeds), select(seeds), prop::collection::vec(edit, 0..5)).prop_map(|(seed, other, edits)| {
        let (mut chars, other): (Vec<_>, Vec<_>) = (seed.chars().collect(), other.chars().collect());
        for (at, length, from, token, kind) in edits {
            let start = at.index(chars.len() + 1);
            let (end, put) = match kind {
                0 => (start + length, Vec::new()),
                1 => (start, other.iter().skip(from.index(other.len())).take(4 * length + 1).copied().collect()),
                2 if length == 0 => (chars.len(), Vec::new()),
                _ => (start + length / 2, token.chars().collect()),
            };
            chars.splice(start..end.min(chars.len()), put);
        }
        chars.into_iter().collect()
    })
}

/// Each edit picks one value anywhere in the document, and replaces it, alters it or takes it out.
pub fn document(seed: &'static str) -> impl Strategy<Value = Value> {
    let seed: Value = tapline_formats::document::parse(seed.as_bytes()).expect("a seed is valid");
    let odd =
        [json!(null), json!(true), json!(0), json!(-1), json!(0.5), json!(1e300), json!(u64::MAX), json!(i64::MIN)];
    let odd =
        [&odd[..], &[json!(70_000), json!(""), json!([]), json!({}), json!([[]]), json!({ "$ref": "#" })]].concat();
    let edit = (any::<Index>(), any::<Index>(), select(odd), select(TOKENS), 0..4u8);
    prop::collection::vec(edit, 0..4).prop_map(move |edits| {
        let mut document = seed.clone();
        for (at, other, odd, token, kind) in edits {
            let mut all = Vec::new();
            pointers(&document, String::new(), &mut all);
            let copy = document.pointer(other.get::<String>(&all)).cloned().unwrap_or_default();
            match (kind, document.pointer_mut(at.get::<String>(&all)).expect("it was just listed")) {
                (0 | 1, Value::String(text)) => {
                    text.insert_str(text.floor_char_boundary(other.index(text.len() + 1)), token)
                }
                (0 | 1, Value::Object(fields)) if !fields.is_empty() => {
                    let name = fields.keys().nth(other.index(fields.len())).cloned().unwrap_or_default();
                    let value = fields.remove(&name).filter(|_| kind == 1);
                    fields.extend(value.map(|value| (name + token, value)));
                }
                (2, value) => *value = copy,
                (_, value) => *value = odd,
            }
        }
        document
    })
}

fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{own}/{}", name.replace('~', "~0").replace('/', "~1")), all);
    }
    for (at, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{own}/{at}"), all);
    }
    all.push(own);
}
