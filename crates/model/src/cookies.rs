//! Splitting `Cookie` and `Set-Cookie` headers.

use crate::Headers;

/// One `name=value`, without the spaces around either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CookiePair<'a> {
    pub name: &'a str,
    /// With its quotes, if it has any.
    pub value: &'a str,
    /// The byte of the header at which `value` starts.
    pub value_start: usize,
    /// In a `Set-Cookie`, what follows the value, from its semicolon on.
    pub attributes: &'a str,
}

impl<'a> CookiePair<'a> {
    /// The cookies in a `Cookie` header.
    pub fn sent(header: &'a str) -> impl Iterator<Item = Self> {
        pieces(header, &[';', '\n']).filter_map(|(start, piece)| Self::parse(piece, start))
    }

    /// The cookies in a `Set-Cookie` header. The DevTools protocol joins repeated ones with line breaks.
    pub fn set(header: &'a str) -> impl Iterator<Item = Self> {
        pieces(header, &['\n']).filter_map(|(start, line)| Self::parse(line, start))
    }

    pub fn unquoted(&self) -> &'a str {
        self.value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(self.value)
    }

    /// `text` is at byte `start` of its header.
    fn parse(text: &'a str, start: usize) -> Option<Self> {
        let (pair, attributes) = text.split_at(text.find(';').unwrap_or(text.len()));
        let (name, value) = pair.split_once('=')?;
        let value_start = start + pair.len() - value.trim_start().len();
        Some(Self { name: name.trim(), value: value.trim(), value_start, attributes })
    }
}

/// Each piece with the byte at which it starts.
fn pieces<'a>(text: &'a str, separators: &'static [char]) -> impl Iterator<Item = (usize, &'a str)> {
    let mut next = 0;
    text.split(separators).map(move |piece| {
        let start = next;
        next += piece.len() + 1;
        (start, piece)
    })
}

impl Headers {
    /// A request's cookies. HTTP/2 may send a header for each.
    pub fn cookies_sent(&self) -> impl Iterator<Item = CookiePair<'_>> {
        self.all("cookie").flat_map(CookiePair::sent)
    }

    /// The cookies that a response sets.
    pub fn cookies_set(&self) -> impl Iterator<Item = CookiePair<'_>> {
        self.all("set-cookie").flat_map(CookiePair::set)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cookie_header_is_split_and_a_value_may_hold_an_equals_sign() {
        let headers = Headers::from_iter([("Cookie", "a=1;b = \"x=y\" ; flag; c="), ("cookie", "d=2")]);
        let found: Vec<_> = headers.cookies_sent().map(|cookie| (cookie.name, cookie.unquoted())).collect();
        assert_eq!(found, [("a", "1"), ("b", "x=y"), ("c", ""), ("d", "2")]);
    }

    #[test]
    fn attributes_are_no_cookies_and_each_line_is_one() {
        let header = "é=1; Path=/; HttpOnly\r\nsid= abc";
        let found: Vec<_> = CookiePair::set(header).collect();
        assert_eq!(found.iter().map(|cookie| cookie.name).collect::<Vec<_>>(), ["é", "sid"]);
        assert!(found[0].attributes.starts_with("; Path=/; HttpOnly"));
        assert_eq!(&header[found[1].value_start..], "abc");
    }
}
