//! Finding secrets whose name stands apart from them: HTML fields, XML elements and multipart form parts.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use super::Masking;
use super::names::Class;
use super::pass::{Setting, Span};
use super::values::{is_distinct, secret_parts};
use crate::text::regex;

static TAG: LazyLock<Regex> = LazyLock::new(|| regex(r"<(?i-u:input|meta)\s[^<>]*"));
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"([A-Za-z-]+)\s*=\s*(?:\\*"([^"\\]*)|'([^']*)|([^\s"'\\]+))"#));
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"<([A-Za-z][A-Za-z0-9:_-]{2,})>([^<\n]+)</"));
/// Line breaks may be escaped, as they are once a body has been put on one line.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    let line_break = r"(?:\r?\n|\\r\\n)";
    let headers = format!(r"(?:{line_break}(?i-u:content-)[^\r\n\\]*)*");
    regex(&format!(r#"form-data; name=\\?"([^"\\\r\n]*)\\?"{headers}{line_break}{line_break}((?:[^\r\n\\]|\\[^r])*)"#))
});
/// JSON in an attribute, as server-side frameworks hand a page its data.
static ESCAPED_PAIR: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"&(?:quot|#34);([A-Za-z0-9_-]+)&(?:quot|#34);: ?&(?:quot|#34);((?:[^&"<]|&amp;)+)"#));

pub(super) fn find(text: &str, masking: &Masking) -> Vec<Span> {
    let mut spans = Vec::new();
    if !text.contains('<') && !text.contains("form-data") {
        return spans;
    }
    for tag in TAG.find_iter(text) {
        spans.extend(field(tag.as_str(), masking).into_iter().map(|span| span.shifted(tag.start())));
    }
    let mut add = |pair: Captures, setting: Setting| {
        if let (Some(class), Some(value)) = (masking.classify(&pair[1]), pair.get(2)) {
            spans.extend(secrets(&pair[1], class, value, setting));
        }
    };
    for part in PART.captures_iter(text) {
        add(part, Setting::Field);
    }
    for pair in ESCAPED_PAIR.captures_iter(text) {
        add(pair, Setting::Text);
    }
    for element in ELEMENT.captures_iter(text) {
        // A custom element such as `<forgot-password>` holds words for people.
        if is_distinct(&element[2]) && !element[2].contains(' ') {
            add(element, Setting::Text);
        }
    }
    spans
}

fn secrets(name: &str, class: Class, value: Match, setting: Setting) -> Vec<Span> {
    // A template in a script: `<input name="token" value="${token}">`.
    let is_template = value.as_str().starts_with(['$', '{', '\'']) && value.as_str().contains(['{', '+']);
    let setting = if is_template { Setting::MaybeCode } else { setting };
    let parts = secret_parts(class, value.as_str()).into_iter();
    parts.map(|span| Span { setting, ..span.shifted(value.start()).named(name) }).collect()
}

fn field(tag: &str, masking: &Masking) -> Vec<Span> {
    let mut name = "a password field";
    let mut class = None;
    let mut is_password = false;
    let mut found = None;
    for attribute in ATTRIBUTE.captures_iter(tag) {
        let Some(value) = attribute.iter().skip(2).flatten().next() else { continue };
        match (attribute[1].to_ascii_lowercase().as_str(), value.as_str()) {
            ("type", "submit" | "button" | "checkbox" | "radio") => return Vec::new(),
            ("type", "password") => is_password = true,
            ("name" | "id", given) if class.is_none() => {
                name = given;
                class = masking.classify(given);
            }
            ("value" | "content", _) => found = Some(value),
            _ => {}
        }
    }
    match (if is_password { Some(Class::Secret) } else { class }, found) {
        (Some(class), Some(value)) => secrets(name, class, value, Setting::Field),
        _ => Vec::new(),
    }
}
