//! Finding secrets whose name stands apart from them: HTML fields, XML elements and multipart form parts.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::Masking;
use super::names::Class;
use super::pass::{Span, regex};
use super::values::{is_distinct, secret_parts};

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

pub(super) fn find(text: &str, masking: &Masking) -> Vec<Span> {
    let mut spans = Vec::new();
    if !text.contains('<') && !text.contains("form-data") {
        return spans;
    }
    let mut add = |class: Option<Class>, value: Match, offset: usize| {
        let parts = class.map(|class| secret_parts(class, value.as_str())).unwrap_or_default();
        spans.extend(parts.into_iter().map(|span| span.shifted(offset + value.start())));
    };
    for tag in TAG.find_iter(text) {
        if let Some((class, value)) = field(tag.as_str(), masking) {
            add(Some(class), value, tag.start());
        }
    }
    for part in PART.captures_iter(text) {
        part.get(2).into_iter().for_each(|value| add(masking.classify(&part[1]), value, 0));
    }
    // A custom element such as `<forgot-password>` holds words for people.
    for element in ELEMENT.captures_iter(text) {
        let value = element.get(2).filter(|value| is_distinct(value.as_str()) && !value.as_str().contains(' '));
        value.into_iter().for_each(|value| add(masking.classify(&element[1]), value, 0));
    }
    spans
}

fn field<'t>(tag: &'t str, masking: &Masking) -> Option<(Class, Match<'t>)> {
    let (mut class, mut found) = (None, None);
    for attribute in ATTRIBUTE.captures_iter(tag) {
        let value = attribute.iter().skip(2).flatten().next()?;
        match (attribute[1].to_ascii_lowercase().as_str(), value.as_str()) {
            ("type", "submit" | "button" | "checkbox" | "radio") => return None,
            ("type", "password") => class = Some(Class::Secret),
            ("name" | "id", name) => class = class.or(masking.classify(name)),
            ("value" | "content", _) => found = Some(value),
            _ => {}
        }
    }
    class.zip(found)
}
