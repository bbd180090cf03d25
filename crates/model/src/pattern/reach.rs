//! What a pattern says of the URLs that it matches, without any of them at hand.

use super::address::{Address, is_plain};
use super::template::Template;
use super::{Form, Parts, UrlPattern};

impl UrlPattern {
    fn parts(&self) -> Option<&Parts> {
        if let Form::Parts(parts) = &*self.form { Some(parts) } else { None }
    }

    /// What the path of every match starts with as it is sent, and whether that is all of the path.
    pub fn path_start(&self) -> (&str, bool) {
        let path = self.parts().filter(|parts| !parts.either).and_then(|parts| parts.path.as_ref());
        let Some(text) = path.map(Template::text) else { return ("", false) };
        let literal = Template::start(text);
        let plain = literal.bytes().position(|byte| !is_plain(byte)).unwrap_or(literal.len());
        (&text[..plain], plain == text.len())
    }

    /// The part of the URL's path below the last folder that the pattern spells out: `a/b.js` for `/static/*`.
    pub fn below(&self, url: &str) -> String {
        let path = Address::of(url).path();
        let text = self.parts().and_then(|parts| parts.path.as_ref()).map_or("", Template::text);
        let literal = Template::start(text.trim_start_matches('*'));
        let folder = &literal[..literal.rfind('/').map_or(0, |slash| slash + 1)];
        path.split_once(folder).map_or(&*path, |(_, rest)| rest).trim_start_matches('/').to_owned()
    }

    /// It names `ws:` or `wss:`.
    pub fn is_socket(&self) -> bool {
        self.source.split_once("://").is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "ws" | "wss"))
    }

    /// Whether this surely matches all that `other` does. A regex is covered only by itself and by `*`.
    pub fn covers(&self, other: &Self) -> bool {
        let Some(own) = self.parts().filter(|_| self != other) else { return self == other };
        let any_path = own.path.as_ref().is_none_or(|path| path.text().trim_start_matches('/').chars().eq(['*']));
        let Some(other) = other.parts().filter(|other| !other.either) else {
            return any_path && own.origin.is_none() && own.query.is_empty();
        };
        let origin = own.origin.as_ref().is_none_or(|own| other.origin.as_ref().is_some_and(|other| own.covers(other)));
        let path = own.path.as_ref().zip(other.path.as_ref()).is_some_and(|(own, other)| own.covers(other));
        // One word, such as `a.test`, is taken for a host: that is what someone who confines rules means by it.
        origin && (own.either || any_path || path) && own.query.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> UrlPattern {
        text.parse().unwrap()
    }

    #[test]
    fn a_pattern_covers_only_what_cannot_match_outside_it() {
        let cases = [
            ("/api/*", "/api/users/{id}", true),
            ("/api/*", "https://a.test/api/*?x=1", true),
            ("/api/*", "/api*", false),
            ("/api/*", "api/users", false),
            ("/api/*", "re:^/api/", false),
            ("/api/*", "https://a.test", false),
            ("/api/{id}", "/api/*", false),
            ("localhost:3000/*", "/api/users", false),
            ("localhost:3000", "http://localhost:3000/x", true),
            ("localhost:3000", "localhost/x", false),
            ("https://a.test", "https://a.test:8443/", false),
            ("https://a.test", "a.test/x", false),
            ("*.test", "https://api.shop.test/x", true),
            ("*.test", "*/x.test", false),
            ("*", "re:.", true),
        ];
        for (wide, narrow, expected) in cases {
            assert_eq!(pattern(wide).covers(&pattern(narrow)), expected, "{wide} over {narrow}");
        }
    }

    #[test]
    fn a_folder_gets_the_path_below_the_patterns_own() {
        let below = |text| pattern(text).below("http://a.test/app/static/js/a%20b.js?v=1");
        assert_eq!([below("/app/static/*"), below("static/*"), below("**/static/*.js")], ["js/a b.js"; 3]);
        assert_eq!([below("*"), below("http://a.test")], ["app/static/js/a b.js"; 2]);
    }
}
