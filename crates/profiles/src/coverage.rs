//! How much of each script and style sheet was never used.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::TOP;
use crate::spans::Spans;

/// A script or a style sheet, with its ranges as the browser counts them.
pub struct Source {
    pub url: String,
    pub is_script: bool,
    pub text: String,
    pub ranges: Vec<Range>,
}

/// In UTF-16 units. One inside another overrides it.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub start_offset: f64,
    pub end_offset: f64,
    pub count: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub bytes: u64,
    pub unused: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileUsage {
    pub url: String,
    pub is_script: bool,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct CoverageSummary {
    pub scripts: Usage,
    pub styles: Usage,
    /// Those with the most unused bytes.
    pub files: Vec<FileUsage>,
}

impl Source {
    fn used(&self) -> Spans {
        let mut ranges: Vec<_> =
            self.ranges.iter().map(|it| (it.start_offset as i64, it.end_offset as i64, it.count > 0)).collect();
        ranges.sort_by_key(|(start, end, _)| (*start, -end));
        let (mut used, mut open, mut at) = (Vec::new(), vec![(i64::MAX, false)], 0);
        for (start, end, is_used) in ranges.into_iter().chain([(i64::MAX - 1, i64::MAX, false)]) {
            while let Some(&(outer_end, outer_used)) = open.last() {
                let until = outer_end.min(start).max(at);
                used.extend(outer_used.then_some((at, until)));
                at = until;
                if outer_end > start {
                    break;
                }
                open.pop();
            }
            open.push((end, is_used));
        }
        used.into_iter().collect()
    }

    fn unused_bytes(&self, used: &Spans) -> u64 {
        let mut at = 0;
        let unused = self.text.chars().filter(|character| {
            at += character.len_utf16() as i64;
            !used.holds(at - 1)
        });
        unused.map(|character| character.len_utf8() as u64).sum()
    }
}

/// The summary, and the document that DevTools' Coverage panel exports.
pub fn summarise(sources: &[Source]) -> (CoverageSummary, Value) {
    let (mut files, mut document) = (BTreeMap::<_, Usage>::new(), Vec::new());
    let (mut scripts, mut styles) = (Usage::default(), Usage::default());
    for source in sources {
        let used = source.used();
        let (unused, file) = (source.unused_bytes(&used), files.entry((&source.url, source.is_script)).or_default());
        for usage in [file, if source.is_script { &mut scripts } else { &mut styles }] {
            (usage.bytes, usage.unused) = (usage.bytes + source.text.len() as u64, usage.unused + unused);
        }
        let ranges: Vec<_> = used.0.iter().map(|(start, end)| json!({ "start": start, "end": end })).collect();
        document.push(json!({ "url": source.url, "ranges": ranges, "text": source.text }));
    }
    let files = files.into_iter().map(|((url, is_script), usage)| FileUsage { url: url.clone(), is_script, usage });
    let mut files: Vec<_> = files.filter(|file| file.usage.unused > 0).collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.usage.unused));
    files.truncate(TOP);
    (CoverageSummary { scripts, styles, files }, document.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_range_decides_and_bytes_are_not_units() {
        let ranges = [(2, 8, 0), (0, 10, 1), (4, 5, 3)].map(|(start, end, count)| Range {
            start_offset: start.into(),
            end_offset: end.into(),
            count,
        });
        let source =
            Source { url: "a.js".into(), is_script: true, text: "ab😀cdéfghi".into(), ranges: ranges.into() };
        assert_eq!(source.used().0, [(0, 2), (4, 5), (8, 10)]);
        let Usage { bytes, unused } = summarise(&[source]).0.scripts;
        assert_eq!((bytes, unused), (14, 9));
    }
}
