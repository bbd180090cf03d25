//! Source maps: finding a script's, decoding it, and looking a place up in it.

use sourcemap::{DecodedMap, Token};
use tapline_model::split_origin;
use tapline_model::text::inline;
use url::Url;

/// A mapping that starts this many columns before a place does not speak of it. A stub has one for a whole bundle.
const FARTHEST: u32 = 500;

/// A decoded map. An indexed one is flattened.
pub struct SourceMap(sourcemap::SourceMap);

/// A place in an original source. Lines and columns count from 1.
pub struct Mapped<'a> {
    map: &'a sourcemap::SourceMap,
    token: Token<'a>,
}

impl SourceMap {
    /// An error is worded to follow the script's name.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let decoded = sourcemap::decode_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
        let flat = decoded.and_then(|map| match map {
            DecodedMap::Regular(map) => Ok(map),
            DecodedMap::Index(sections) => sections.flatten(),
            DecodedMap::Hermes(map) => Ok((*map).clone()),
        });
        flat.map(Self).map_err(|error| format!("its source map is not valid: {}", inline(&error.to_string(), 120)))
    }

    /// The map in a `data:` URL. `None` for any other reference.
    pub fn embedded(reference: &str) -> Option<Result<Self, String>> {
        match data_url::DataUrl::process(reference).ok()?.decode_to_vec() {
            Ok((bytes, _)) => Some(Self::decode(&bytes)),
            Err(_) => Some(Err("its inline source map is not valid Base64".to_owned())),
        }
    }

    /// The mapping at or before a place in the script, on the same line.
    pub fn lookup(&self, line: u32, column: u32) -> Option<Mapped<'_>> {
        let line = line.checked_sub(1)?;
        let token = self.0.lookup_token(line, column.saturating_sub(1))?;
        // A lookup falls back on an earlier line's last mapping, which would point at unrelated code.
        let is_near = token.get_dst_line() == line && column.saturating_sub(token.get_dst_col()) <= FARTHEST;
        let mapped = Mapped { map: &self.0, token };
        let exists = self.text(token.get_src_id()).is_none_or(str::is_empty) || mapped.code().is_some();
        (is_near && token.has_source() && exists).then_some(mapped)
    }

    /// Each source's name as the map spells it, by its index.
    pub fn sources(&self) -> impl Iterator<Item = (u32, &str)> {
        (0..).zip(self.0.sources())
    }

    pub fn text(&self, source: u32) -> Option<&str> {
        self.0.get_source_contents(source)
    }

    /// By index: whether the source is a third party's, by the map's word or by its folder.
    pub fn libraries(&self) -> Vec<bool> {
        let mut libraries: Vec<bool> = self.0.sources().map(crate::frame_kind::is_dependency).collect();
        for id in self.0.ignore_list() {
            if let Some(is_library) = libraries.get_mut(*id as usize) {
                *is_library = true;
            }
        }
        libraries
    }

    /// In the script's order.
    pub fn mappings(&self) -> impl Iterator<Item = Mapped<'_>> {
        self.0.tokens().filter(Token::has_source).map(|token| Mapped { map: &self.0, token })
    }

    /// For a frame that has no column.
    pub fn first_on_line(&self, line: u32) -> Option<Mapped<'_>> {
        let line = line.checked_sub(1)?;
        let token = self.0.tokens().find(|token| token.get_dst_line() == line)?;
        token.has_source().then_some(Mapped { map: &self.0, token })
    }
}

impl<'a> Mapped<'a> {
    /// As the map spells it.
    pub fn source(&self) -> &'a str {
        self.map.get_source(self.token.get_src_id()).unwrap_or_default()
    }

    pub fn source_index(&self) -> u32 {
        self.token.get_src_id()
    }

    /// Its line and column in the script, counted from 0.
    pub fn in_script(&self) -> (u32, u32) {
        self.token.get_dst()
    }

    /// The original name of the identifier there.
    pub fn name(&self) -> Option<&str> {
        self.token.get_name()
    }

    pub fn line(&self) -> u32 {
        self.token.get_src_line().saturating_add(1)
    }

    pub fn column(&self) -> u32 {
        self.token.get_src_col().saturating_add(1)
    }

    /// The text of the line, if the map holds its source.
    pub fn code(&self) -> Option<&'a str> {
        self.map.get_source_view(self.token.get_src_id())?.get_line(self.token.get_src_line())
    }

    /// The original name of the identifier that starts at exactly this column of the script.
    pub fn name_at(&self, script_column: u32) -> Option<&str> {
        self.token.get_name().filter(|_| self.token.get_dst_col().saturating_add(1) == script_column)
    }

    /// The map marks the source as a third party's.
    pub fn is_ignored(&self) -> bool {
        self.map.ignore_list().any(|id| *id == self.token.get_src_id())
    }
}

/// Where the script says that its map is. Only a comment at its end counts: a bundler's own code holds the words too.
pub fn reference(script: &str) -> Option<&str> {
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

/// A map's source as a path from the project's root, as near as the URLs of the script and its map tell it.
pub fn source_name(script_url: &str, map_url: &str, source: &str) -> String {
    let is_served = |url: &Url| url.scheme().starts_with("http");
    let mut base = Url::parse(script_url).ok().filter(is_served);
    if !map_url.starts_with("data:") {
        base = base.map(|script| script.join(map_url).unwrap_or(script));
    }
    let served = base.and_then(|base| base.join(source).ok()).filter(is_served);
    let name = served.as_ref().map_or(source, Url::path);
    // Bundlers put a scheme and a name of their own in front, as in `webpack://app/./src/a.js`.
    let path = if name.starts_with("file:") { name } else { split_origin(name).1 };
    let is_absolute_path = served.is_none() && path == source && source.starts_with('/');
    if is_absolute_path { path.to_owned() } else { path.trim_start_matches('/').trim_start_matches("./").to_owned() }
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

    #[test]
    fn a_lookup_stays_on_its_line() {
        let json = r#"{"version":3,"sources":["a.ts"],"sourcesContent":["one\ntwo"],"names":["pay"],"mappings":"AAAA;;IACAA"}"#;
        let map = SourceMap::decode(format!("\u{feff}{json}").as_bytes()).unwrap();
        let found = map.lookup(3, 9).unwrap();
        assert_eq!((found.source(), found.line(), found.column(), found.code()), ("a.ts", 2, 1, Some("two")));
        assert_eq!((found.name_at(5), found.name_at(9)), (Some("pay"), None));
        assert!(map.lookup(2, 1).is_none() && map.lookup(3, 1).is_none());
        assert_eq!(map.first_on_line(3).unwrap().line(), 2);
    }

    #[test]
    fn a_stub_is_not_believed() {
        let map = |mappings: &str| {
            let json =
                format!(r#"{{"version":3,"sources":["a.js"],"sourcesContent":["one"],"mappings":"{mappings}"}}"#);
            SourceMap::decode(json.as_bytes()).unwrap()
        };
        assert!(map("AAAA").lookup(1, 40).is_some() && map("AAAA").lookup(1, 90_000).is_none());
        assert!(map("AAKA").lookup(1, 1).is_none());
    }

    #[test]
    fn sources_are_named_from_the_project_root() {
        assert_eq!(source_name("http://a.test/assets/x.js", "x.js.map", "../../src/cart.ts"), "src/cart.ts");
        assert_eq!(source_name("http://a.test/src/ui/App.tsx?t=1", "data:,", "App.tsx"), "src/ui/App.tsx");
        assert_eq!(source_name("http://a.test/main.js", "main.js.map", "webpack://shop/./src/a.js"), "src/a.js");
        assert_eq!(source_name("webpack-internal:///./a.js", "data:,", "/home/ada/shop/a.js"), "/home/ada/shop/a.js");
    }
}
