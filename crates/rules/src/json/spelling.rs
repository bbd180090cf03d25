//! JSON text to a value and back, with each number as it was written.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use tapline_checks::json::number::{MARK, held, in_json, plain};

/// `None` unless `bytes` are JSON. Half of a surrogate pair becomes U+FFFD.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}');
    serde_json::from_str(&with_held_numbers(&without_lone_surrogates(text))).ok()
}

/// JSON that reads as held numbers where plain ones would lose their spelling. Lines stay where they were.
pub fn with_held_numbers(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut rewritten = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if *byte == b'"' {
            at = end_of_string(bytes, at);
        } else if matches!(byte, b'-' | b'0'..=b'9') {
            at += bytes[at..]
                .iter()
                .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                .count();
            let spelling = &json[start..at];
            let is_short = spelling.len() < 19 && spelling.bytes().all(|byte| byte.is_ascii_digit());
            let is_key = json[at..].trim_start().starts_with(':');
            if !is_short && !is_key && plain(spelling).is_none() && in_json(spelling).as_deref() == Some(spelling) {
                rewritten.push_str(&json[copied..start]);
                rewritten.push_str(&format!("\"{MARK}{spelling}\""));
                copied = at;
            }
        }
    }
    if copied == 0 { json.into() } else { (rewritten + &json[copied..]).into() }
}

/// The place after the closing quote.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found + 1;
        if bytes[at - 1] == b'"' {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

/// `JSON.stringify` writes a cut emoji as an escape that no Unicode text can hold. Each becomes that of U+FFFD.
pub fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut paired = None;
    for at in memchr::memmem::find_iter(text.as_bytes(), "\\u") {
        let Some(unit @ 0xd800..=0xdfff) = unit_at(at) else { continue };
        let is_escaped = text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        if is_escaped || paired == Some(at) {
            continue;
        }
        if unit < 0xdc00 && matches!(unit_at(at + 6), Some(0xdc00..=0xdfff)) {
            paired = Some(at + 6);
        } else {
            mended.to_mut().replace_range(at..at + 6, "\\ufffd");
        }
    }
    mended
}

/// As compact JSON.
pub fn write(value: &Value) -> String {
    let text = value.to_string();
    if text.contains(MARK) { serde_json::to_string(&Released(value)).expect("a value is JSON") } else { text }
}

pub fn write_pretty(value: &Value) -> String {
    serde_json::to_string_pretty(&Released(value)).expect("a value is JSON")
}

struct Released<'a>(&'a Value);

impl Serialize for Released<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Released)),
            Value::Object(fields) => serializer.collect_map(fields.iter().map(|(key, field)| (key, Released(field)))),
            other => match held(other).and_then(in_json).and_then(|number| RawValue::from_string(number).ok()) {
                Some(number) => number.serialize(serializer),
                None => other.serialize(serializer),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_is_written_as_it_was_read() {
        let text =
            r#"{"a\"1.10":[1.10,1e3,-0,1e400,123456789012345678901234567890,0.1000000000000000000001,7,"1.10"]}"#;
        assert_eq!(write(&parse(text.as_bytes()).unwrap()), text);
        for broken in ["[01.10]", "[1.]", "{1.10:1}", "[\"\\"] {
            assert_eq!(parse(broken.as_bytes()), None, "{broken}");
        }
    }

    #[test]
    fn only_half_of_a_pair_is_replaced() {
        let read = parse(br#""\ud83d \ud83d\ude00 \ude00 \\ud83d \ud83d\ud83d\ude00""#);
        assert_eq!(read, Some("\u{fffd} 😀 \u{fffd} \\ud83d \u{fffd}😀".into()));
    }
}
