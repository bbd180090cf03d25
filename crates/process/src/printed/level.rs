//! How serious a line says it is. Being on stderr says nothing: many servers log everything there.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::Level;
use tapline_model::text::head;
use tapline_model::text::regex;

/// A level stands near the start, after a time or a name at most.
const START_CHARS: usize = 80;

/// In capitals as a word of its own; in any case in brackets, as `level=`, or before a colon at the very start.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let words = "fatal error|parse error|error|fatal|critical|severe|fail|crit|warning|warn|info|notice|debug|trace";
    let capitals = words.to_uppercase().replace("|FAIL|", "|");
    regex(&format!(
        r#"(?:^|[\s\[|:])({capitals})(?:$|[\s\]|:])|(?i:\[({words})\]|\blevel="?({words})\b|^(?:\[[^\]]*\] |\(node:\d+\) )*(?:PHP )?(?:[A-Z]\w*?)??({words})(?:\[\w+\])?:)|^\s*([⨯⚠])"#
    ))
});
/// A line of an access log, or Django's note of a status.
static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) /\S*(?: HTTP/[\d.]+)?"? [1-5]\d\d(?:$| [\d-]| in \d| [A-Z][A-Za-z ]+$)|\[[1-5]\d\d\]: [A-Z]+ /|(?:^|[\s:])(?:Internal Server Error|Not Found|Forbidden|Bad Request|Unauthorized|Service Unavailable): /\S*$"#,
    )
});

pub(super) fn of(line: &str) -> Option<Level> {
    let found = MARK.captures(head(line, START_CHARS))?;
    named(found.iter().skip(1).flatten().next()?.as_str())
}

pub(super) fn named(name: &str) -> Option<Level> {
    Some(match name.to_lowercase().as_str() {
        "error" | "fatal" | "fatal error" | "parse error" | "critical" | "crit" | "severe" | "fail" | "panic" | "⨯" => {
            Level::Error
        }
        "warn" | "warning" | "⚠" => Level::Warn,
        "info" | "information" | "notice" => Level::Info,
        "debug" | "trace" | "verbose" => Level::Debug,
        _ => return None,
    })
}

/// It says no more than the request's own row does.
pub(crate) fn is_access_log(text: &str) -> bool {
    !text.contains('\n') && ACCESS.is_match(text)
}
