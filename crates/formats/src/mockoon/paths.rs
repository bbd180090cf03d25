//! A route's path, in Express's syntax, as patterns.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::text::regex;
use tapline_model::{Error, Result, UrlPattern};

use crate::origin::capture_name;

const MOST_PATTERNS: usize = 32;

/// An escape, an optional group, a parameter, a wildcard, or a character that may be optional.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"\\(?<escaped>.)|\((?<group>[^()|]*)\)\??|\{(?<braced>[^{}]*)\}",
        r"|(?<before>[/.~-]?):(?<name>[A-Za-z_$][\w$]*)(?<times>[?*+]?)|(?<wildcard>\*\w*)|(?<plain>.)(?<optional>\?)?",
    ))
});

/// One for each way to take its optional parts.
pub(super) fn patterns(path: &str) -> Result<Vec<UrlPattern>> {
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let spelled = spellings(&format!("/{}", segments.join("/")))?;
    spelled.iter().map(|path| if path.is_empty() { "/" } else { path }.parse()).collect()
}

fn spellings(path: &str) -> Result<Vec<String>> {
    let mut all = vec![String::new()];
    for piece in PIECE.captures_iter(path) {
        let part = |name: &str| piece.name(name).map(|found| found.as_str());
        let mut ways = if let Some(group) = part("group").or(part("braced")) {
            spellings(group)?
        } else if let Some(name) = part("name") {
            let rest = if matches!(&piece["times"], "*" | "+") {
                "*".to_owned()
            } else {
                format!("{{{}}}", capture_name(name))
            };
            vec![format!("{}{rest}", &piece["before"])]
        } else if part("wildcard").is_some() {
            vec!["*".to_owned()]
        } else if matches!(part("plain"), Some("+" | "(" | ")" | "|" | "[" | "?")) {
            return Err(Error::invalid(format!("its path has a {} that no pattern can express", &piece["plain"])));
        } else {
            vec![part("escaped").or(part("plain")).unwrap_or_default().replace(' ', "%20").replace('*', "%2A")]
        };
        if part("group").or(part("braced")).or(part("optional")).is_some() || matches!(part("times"), Some("?" | "*")) {
            ways.push(String::new());
        }
        all = all.iter().flat_map(|start| ways.iter().map(move |way| format!("{start}{way}"))).collect();
        if all.len() > MOST_PATTERNS {
            return Err(Error::invalid(format!("its path can be written in more than {MOST_PATTERNS} ways")));
        }
    }
    Ok(all)
}
