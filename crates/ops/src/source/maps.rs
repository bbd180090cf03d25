//! A script's source map, inline or in a file beside it.

use sourcemap::{DecodedMap, SourceMap};
use tapline_model::text::inline;

/// A place in an original source, counted from 1.
pub(super) struct Mapped {
    /// As the map spells it.
    pub source: String,
    pub line: u32,
    pub column: u32,
    /// The text of the line, if the map holds its source.
    pub code: Option<String>,
    /// The map marks it as a third party's.
    pub is_ignored: bool,
}

/// Where the script says that its map is. Only a comment at its end counts: a bundler's own code holds the words too.
pub(super) fn reference(script: &str) -> Option<&str> {
    let is_comment = |line: &&str| line.is_empty() || line.starts_with("//") || line.starts_with("/*");
    let lines: Vec<_> = script.lines().rev().map(str::trim).take(20).collect();
    let ending = lines.iter().take(lines.iter().copied().take_while(is_comment).count() + 1);
    ending.into_iter().find_map(|line| {
        let (before, url) = line.rsplit_once(" sourceMappingURL=")?;
        let url = url.trim_end_matches("*/").trim();
        let is_marked = ["//#", "//@", "/*#"].iter().any(|mark| before.ends_with(mark));
        (is_marked && !url.contains(['"', '\'', '`', ' '])).then_some(url)
    })
}

/// The map in a `data:` URL. `None` for any other reference.
pub(super) fn embedded(reference: &str) -> Option<Result<SourceMap, String>> {
    let bytes = data_url::DataUrl::process(reference).ok()?.decode_to_vec();
    Some(
        bytes.map_err(|_| "its inline source map is not valid Base64".to_owned()).and_then(|(bytes, _)| decode(&bytes)),
    )
}

pub(super) fn decode(bytes: &[u8]) -> Result<SourceMap, String> {
    let decoded = sourcemap::decode_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
    let flat = decoded.and_then(|map| match map {
        DecodedMap::Regular(map) => Ok(map),
        DecodedMap::Index(sections) => sections.flatten(),
        DecodedMap::Hermes(map) => Ok((*map).clone()),
    });
    flat.map_err(|error| format!("its source map is not valid: {}", inline(&error.to_string(), 120)))
}

pub(super) fn lookup(map: &SourceMap, line: u32, column: u32) -> Option<Mapped> {
    let (line, column) = (line.checked_sub(1)?, column.saturating_sub(1));
    // A lookup falls back on an earlier line's last mapping, which would point at unrelated code.
    let exact = map.lookup_token(line, column).filter(|token| token.get_dst_line() == line);
    // A frame with no column stands before the line's first mapping.
    let token = exact.or_else(|| map.tokens().find(|token| column == 0 && token.get_dst_line() == line))?;
    Some(Mapped {
        source: token.get_source()?.to_owned(),
        line: token.get_src_line().saturating_add(1),
        column: token.get_src_col().saturating_add(1),
        code: token.get_source_view().and_then(|source| source.get_line(token.get_src_line())).map(str::to_owned),
        is_ignored: map.ignore_list().any(|id| *id == token.get_src_id()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_at_the_end_names_the_map() {
        assert_eq!(reference("a()\r\n//# sourceMappingURL=a.map\r\n//# debugId=1\r\n\r\n"), Some("a.map"));
        assert_eq!(reference("a{}/*# sourceMappingURL=a.map */"), Some("a.map"));
        assert_eq!(reference("x = '//# sourceMappingURL=' + url"), None);
        assert_eq!(reference("//# sourceMappingURL=part.map\nlater()"), None);
    }
}
