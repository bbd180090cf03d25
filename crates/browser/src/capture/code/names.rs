//! What a variable of the original source is called in the script that runs.

use std::sync::LazyLock;

use regex::Regex;
use tapline_sources::map::Mapped;

use super::script::Script;
use crate::capture::Feed;

/// How far above a line a name is looked for.
const LINES_ABOVE: u32 = 30;
const MOST_NAMES: usize = 20;

static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#).expect("a valid regex"));
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.?)([\p{L}_$][\w$]*)(?:[?!]?\.([\p{L}_$][\w$]*))?").expect("a valid regex"));

/// The names on a line that are not themselves properties, each with the property that follows it.
pub(super) fn used_on(code: &str) -> Vec<(String, Option<String>)> {
    let code = QUOTED.replace_all(code, " ").replace("...", " ");
    let names = NAME.captures_iter(&code).filter(|name| name[1].is_empty());
    names.map(|name| (name[2].to_owned(), name.get(3).map(|it| it.as_str().to_owned()))).take(MOST_NAMES).collect()
}

impl Script {
    /// By its nearest use at or above that line of that source.
    pub(super) async fn running_name(&self, name: &str, (source, line): (u32, u32), feed: &Feed) -> String {
        let renamed = async {
            let is_near = |mapped: &Mapped| (line.saturating_sub(LINES_ABOVE)..=line).contains(&mapped.line());
            let uses =
                self.map(feed).await?.mappings().filter(|it| it.source_index() == source && it.name() == Some(name));
            let (line, column) = uses.filter(is_near).max_by_key(Mapped::line)?.in_script();
            let line = self.text(feed).await?.lines().nth(line as usize)?;
            let rest: Vec<u16> = line.encode_utf16().skip(column as usize).take(name.len() + 8).collect();
            let found = NAME
                .captures(&String::from_utf16_lossy(&rest))
                .filter(|it| it.get(0).is_some_and(|it| it.start() == 0))
                .map(|it| it[2].to_owned())?;
            // An imported name is written as a module and its property, and the module is not its value.
            let is_rename =
                found.trim_start_matches('_').trim_end_matches(|c: char| c == '$' || c.is_ascii_digit()) == name;
            (is_rename || (self.is_minified() && found.len() <= 3) || found.len() == 1).then_some(found)
        };
        renamed.await.unwrap_or_else(|| name.to_owned())
    }
}
