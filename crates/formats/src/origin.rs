//! What becomes of the origin that a URL was recorded or documented with.

use std::str::FromStr;

use tapline_model::text::quote;
use tapline_model::{Address, Error, Result, split_origin};
use tapline_rules::Rule;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Keep,
    /// The path matches on any origin.
    Drop,
    /// From the first to the second. With no first, from any.
    Remap(Vec<(Option<String>, String)>),
}

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let origin = |text: &str| {
            let url = url::Url::parse(text.trim()).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
            url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
                Error::invalid(format!("{} is not an origin", quote(text, 100)))
                    .hint("give keep, drop, an origin such as http://localhost:3000, or OLD=NEW")
            })
        };
        let pair = |text: &str| match text.split_once('=') {
            Some((from, to)) => Ok((Some(origin(from)?), origin(to)?)),
            None => Ok((None, origin(text)?)),
        };
        match text.trim() {
            "keep" => Ok(Self::Keep),
            "drop" => Ok(Self::Drop),
            pairs => pairs.split(',').map(pair).collect::<Result<_>>().map(Self::Remap),
        }
    }
}

impl Origin {
    /// What stands in front of the path in place of `origin`. A WebSocket follows its HTTP origin.
    pub(crate) fn of(&self, origin: &str) -> String {
        let Self::Remap(pairs) = self else { return if *self == Self::Keep { origin.into() } else { String::new() } };
        let (is_socket, own) = (origin.starts_with("ws"), Address::of(origin));
        let is_own = |from: &String| {
            let from = Address::of(from);
            from.host.eq_ignore_ascii_case(own.host) && from.port() == own.port()
        };
        match pairs.iter().find(|(from, _)| from.as_ref().is_none_or(is_own)) {
            Some((_, to)) if is_socket => to.replacen("http", "ws", 1),
            Some((_, to)) => to.clone(),
            None => origin.to_owned(),
        }
    }

    /// A URL or a pattern that has no origin stays as it is. `root` stands in for the path of a bare, dropped origin.
    pub(crate) fn url(&self, url: &str, root: &str) -> String {
        match split_origin(url) {
            ("", _) => url.to_owned(),
            (_, rest) if *self == Self::Drop && !rest.starts_with('/') => format!("{root}{rest}"),
            (origin, rest) => self.of(origin) + rest,
        }
    }

    pub fn apply(&self, rule: &mut Rule) -> Result<()> {
        rule.when.url = rule.when.url.as_ref().map(|url| self.url(url.as_str(), "/*").parse()).transpose()?;
        Ok(())
    }
}

/// A path as a pattern in which nothing is a wildcard or a capture.
pub(crate) fn literal(path: &str) -> String {
    path.replace('*', "%2A").replace('{', "%7B").replace("/:", "/%3A")
}

/// The name that a pattern can give a parameter of another format.
pub(crate) fn capture_name(parameter: &str) -> String {
    let name = parameter.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// The name of the capture that is all of `segment`.
pub(crate) fn capture(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}').filter(|name| !name.contains('{'))
}

/// The same for two patterns that match the same URLs.
pub(crate) fn without_capture_names(pattern: &str) -> String {
    pattern.split('{').map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest)).collect::<Vec<_>>().join("{}")
}

/// Sorts `/pets/mine` before `/pets/{id}.json`, and that before `/pets/{id}`.
pub(crate) fn looseness(pattern: &str) -> Vec<u8> {
    let rank = |segment: &str| u8::from(segment.contains('{')) + u8::from(capture(segment).is_some());
    let mut ranks: Vec<u8> = split_origin(pattern).1.split('/').map(rank).collect();
    while ranks.pop_if(|rank| *rank == 0).is_some() {}
    ranks
}
