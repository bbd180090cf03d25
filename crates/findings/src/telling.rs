//! The part of a body that says what went wrong, on one line.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use tapline_model::Body;
use tapline_model::text::regex;
use tapline_model::text::{head, inline};

/// Most telling first.
const KEYS: &[&str] = &[
    "error",
    "errors",
    "message",
    "msg",
    "error_description",
    "errormessage",
    "error_message",
    "detail",
    "details",
    "reason",
    "title",
    "code",
    "errorcode",
    "error_code",
    "success",
    "ok",
];
const SEARCHED_CHARS: usize = 64_000;

static HEADLINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?is)<title\b[^>]*>(.*?)</title|<h1\b[^>]*>(.*?)</h1|<pre\b[^>]*>(.*?)(?:<br|\n\s+at |</pre)")
});
static MARKUP: LazyLock<Regex> = LazyLock::new(|| regex(r"(?is)<script.*?</script>|<style.*?</style>|<[^>]*>"));
static UNSHOWN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?is)<title.*?</title>|<noscript.*?</noscript>|<!--.*?-->"));
static CUT_FIELD: LazyLock<Regex> = LazyLock::new(|| regex(r#""(?:error|message|detail)"\s*:\s*"(?:[^"\\]|\\.)+""#));

/// A small body whole, the error parts of large JSON, or an HTML page's headlines. `None` if empty or binary.
pub fn telling(body: &Body, mime: &str, max_chars: usize) -> Option<String> {
    let text = body.text()?;
    let start = head(text.trim_start_matches('\u{feff}').trim(), SEARCHED_CHARS);
    let line = if let Some(json) = body.json() {
        let whole = compact(start);
        let parts = (whole.chars().count() > max_chars).then(|| error_parts(&json)).flatten();
        parts.map_or(whole, |parts| format!("{parts} …"))
    } else if start.starts_with('<') && (mime.contains("html") || is_document(start)) {
        headlines(start)
    } else {
        let field = CUT_FIELD.find(start).filter(|_| body.truncated && start.starts_with(['{', '[']));
        field.map_or_else(|| squeeze(start), |field| format!("… {} …", field.as_str()))
    };
    (!line.is_empty()).then(|| inline(&line, max_chars))
}

/// A whole page, as opposed to a fragment of one.
pub(crate) fn is_document(text: &str) -> bool {
    let start = head(text.trim_start_matches('\u{feff}').trim_start(), 14).to_ascii_lowercase();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}

/// A page that has scripts and no text.
pub(crate) fn is_shell(html: &str) -> bool {
    html.len() < SEARCHED_CHARS && html.contains("<script") && plain(&UNSHOWN.replace_all(html, "")).is_empty()
}

/// Drops the space between tokens. Printing the parsed value instead would round long numbers.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !c.is_whitespace()
    };
    json.chars().filter(keep).collect()
}

fn error_parts(value: &Value) -> Option<Value> {
    let fields = value.as_object()?;
    let under = |wanted: &&str| fields.iter().find(|(key, value)| key.eq_ignore_ascii_case(wanted) && !value.is_null());
    let narrowed = |value: &Value| error_parts(value).unwrap_or_else(|| value.clone());
    let part = |(key, value): (&String, &Value)| match value {
        Value::Array(items) => (key.clone(), items.iter().take(5).map(narrowed).collect()),
        value => (key.clone(), narrowed(value)),
    };
    let mut parts: Map<_, _> = KEYS.iter().filter_map(under).map(part).collect();
    // A validation message says little without the field that it is about.
    if !parts.is_empty() {
        parts.extend(["field", "loc", "path"].iter().filter_map(under).map(part));
    }
    (!parts.is_empty()).then_some(parts.into())
}

fn headlines(html: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for found in HEADLINE.captures_iter(html).take(3) {
        let line = found.iter().skip(1).flatten().map(|inner| plain(inner.as_str())).collect::<String>();
        lines.retain(|shorter| !line.contains(shorter));
        if !line.is_empty() && !lines.iter().any(|longer| longer.contains(&line)) {
            lines.push(line);
        }
    }
    if lines.is_empty() { plain(html) } else { lines.join(": ") }
}

fn plain(html: &str) -> String {
    let entities = [
        ("&nbsp;", " "),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&amp;", "&"),
    ];
    squeeze(
        &entities.iter().fold(MARKUP.replace_all(html, " ").into_owned(), |text, (from, to)| text.replace(from, to)),
    )
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(body: &str, mime: &str) -> Option<String> {
        telling(&Body::keep_at_most(body.to_owned(), 400), mime, 60)
    }

    #[test]
    fn a_small_body_is_shown_whole() {
        assert_eq!(told("{\n \"a b\": [1.50, \"\\\" c\"]\n}", "").unwrap(), r#"{"a b":[1.50,"\" c"]}"#);
        assert_eq!(told("Bad\n gateway", "text/html").unwrap(), "Bad gateway");
        assert_eq!([told(" \n", ""), told("\u{1}PNG", "")], [None, None]);
    }

    #[test]
    fn large_json_is_reduced_to_its_error() {
        let filler = "x".repeat(100);
        let body = format!(r#"{{"trace":"{filler}","error":{{"stack":"{filler}","code":7,"message":"No"}}}}"#);
        assert_eq!(told(&body, "").unwrap(), r#"{"error":{"message":"No","code":7}} …"#);
        let cut = format!(r#"{{"a":"{filler}","message":"No","b":"{}"}}"#, filler.repeat(4));
        assert_eq!(told(&cut, "").unwrap(), r#"… "message":"No" …"#);
    }

    #[test]
    fn a_page_is_reduced_to_its_headlines() {
        let page = "<!DOCTYPE html><title>Error</title><style>p{}</style><pre>TypeError: a &lt; b<br> at x</pre>";
        assert_eq!(told(page, "").unwrap(), "TypeError: a < b");
        assert_eq!(told("<title>Shop</title><h1>Not <b>found</b></h1>", "text/html").unwrap(), "Shop: Not found");
    }
}
