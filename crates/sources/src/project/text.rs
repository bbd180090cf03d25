//! Comparing a source as it runs with a file.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::Regex;

/// What webpack makes of an imported name: `(0,_api_js__WEBPACK_IMPORTED_MODULE_0__.load)`.
static IMPORTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\(0,\w+__WEBPACK_IMPORTED_MODULE_\d+__\.(\w+)\)|\w+__WEBPACK_IMPORTED_MODULE_\d+__\.(\w+)")
        .expect("a valid regex")
});

/// Stands for a text, whatever its line ends, its byte order mark and the space at its end. It is never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(u64);

impl Digest {
    pub fn of(text: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        text.trim_start_matches('\u{feff}').trim_end().lines().for_each(|line| line.hash(&mut hasher));
        Self(hasher.finish())
    }
}

/// Whether at least half of the file's lines are in `running`.
pub fn resembles(running: &str, file: &str) -> bool {
    let running: HashSet<String> = running.lines().map(bare).collect();
    // A bracket alone is in every file.
    let own: Vec<String> = file.lines().map(bare).filter(|line| line.len() > 3).collect();
    let shared = own.iter().filter(|line| running.contains(*line)).count();
    shared > 0 && shared * 2 >= own.len()
}

/// The line of `other` that stands for this line of `text`: the same one among those that read like it, if both texts
/// have as many. Lines count from 1.
pub fn line_like(text: &str, line: u32, other: &str) -> Option<u32> {
    let wanted = bare(text.lines().nth(line.checked_sub(1)? as usize)?);
    let alike = |text: &str| -> Vec<u32> {
        text.lines().zip(1..).filter(|(line, _)| bare(line) == wanted).map(|(_, number)| number).collect()
    };
    let (own, others) = (alike(text), alike(other));
    let index = own.iter().position(|number| *number == line)?;
    (own.len() == others.len()).then(|| others[index])
}

/// Without what a bundler changes in a line that it otherwise keeps.
fn bare(line: &str) -> String {
    let line = line.trim().trim_start_matches("export default ").trim_start_matches("export ");
    if line.contains("__WEBPACK") { IMPORTED.replace_all(line, "$1$2").into_owned() } else { line.to_owned() }
}
