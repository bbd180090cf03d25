//! Putting other people's text into a reply: on one line, cut at a character, and unable to pose as ours.

use std::fmt::Write;

use regex::Regex;

/// One that is written in the source, and so cannot be invalid.
pub fn regex(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid regex")
}

/// A deserializer's complaint, with words in place of the Rust type that it ends with.
pub fn without_rust_types(complaint: &str) -> String {
    let Some((start, wanted)) = complaint.rsplit_once("expected ") else { return complaint.to_owned() };
    let wanted = match wanted {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number, 0 or more",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        other if other.starts_with("struct ") => "an object",
        other => other,
    };
    format!("{start}expected {wanted}")
}

/// `text` in double quotes, escaped as a JSON string and cut to `max` characters.
pub fn quote(text: &str, max: usize) -> String {
    format!("\"{}\"", escape(text, max, &['"', '\\']))
}

/// `text` on one line with no quotes around it, for JSON, URLs and messages that end a line.
pub fn inline(text: &str, max: usize) -> String {
    escape(text, max, &[])
}

fn escape(text: &str, max: usize, also: &[char]) -> String {
    let kept = head(text, max);
    let mut out = String::with_capacity(kept.len());
    for c in kept.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            c if also.contains(&c) => out.extend(['\\', c]),
            c if is_disruptive(c) => write!(out, "\\u{:04x}", c as u32).expect("a String takes any write"),
            c => out.push(c),
        }
    }
    if kept.len() < text.len() {
        out.push('…');
    }
    out
}

/// Control characters, Unicode's line breaks, and the overrides that reorder what a terminal shows.
fn is_disruptive(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The first `max` characters.
pub fn head(text: &str, max: usize) -> &str {
    text.char_indices().nth(max).map_or(text, |(end, _)| &text[..end])
}

/// In bytes.
pub fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// `1 request`, `2 requests`.
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ries"),
        (_, None) => format!("{n} {noun}s"),
    }
}

/// `512 B`, `1.5 KB`, `3.0 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// A limit, which may be a round number of mebibytes: `64 MiB`, `20.0 MB`.
pub fn size_limit(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { size(bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_start_a_line_or_end_the_quote() {
        assert_eq!(quote("a\"\n! r1 \\\u{2028}\u{1b}", 80), r#""a\"\n! r1 \\\u2028\u001b""#);
        assert_eq!(inline("{\"a\":\n1}", 80), r#"{"a":\n1}"#);
    }

    #[test]
    fn text_is_cut_at_a_character() {
        assert_eq!(quote("日本語😀x", 4), "\"日本語😀…\"");
        assert_eq!(quote("日本語😀", 4), "\"日本語😀\"");
    }

    #[test]
    fn nouns_agree_with_their_count() {
        assert_eq!([count(1, "entry"), count(2, "entry"), count(0, "tab")], ["1 entry", "2 entries", "0 tabs"]);
    }
}
