use super::*;

fn pattern(text: &str) -> UrlPattern {
    text.parse().unwrap()
}

#[test]
fn a_url_comes_apart() {
    for (url, parts) in [
        ("https://u:p@a.test:8/x/é?y=?#z?", ["https", "a.test", "8", "/x/é", "y=?", "/x/é?y=?"]),
        ("ws://[::1]", ["ws", "[::1]", "80", "/", "", "/"]),
        ("http://[::1]:9#/a", ["http", "[::1]", "9", "/", "", "/"]),
        ("https://é.test:/@b:1", ["https", "é.test", "443", "/@b:1", "", "/@b:1"]),
        ("blob:http://a.test/1", ["", "", "", "blob:http://a.test/1", "", "blob:http://a.test/1"]),
        ("/go?to=http://a.test", ["", "", "", "/go", "to=http://a.test", "/go?to=http://a.test"]),
        ("", ["", "", "", "/", "", "/"]),
    ] {
        let it = Address::of(url);
        assert_eq!([it.scheme, it.host, it.port(), it.raw_path, it.query, it.target], parts);
    }
}

/// A pattern, the URLs that it matches, and those that it does not.
const CASES: &[(&str, &[&str], &[&str])] = &[
    ("/api/users", &["http://a.test/api/users?x=1#y"], &["http://a.test/api/users/", "http://a.test/v1/api/users"]),
    ("/", &["http://a.test/", "http://a.test/?x"], &["http://a.test/x"]),
    ("*", &["http://a.test/", "wss://b.test:1/x?y"], &[]),
    ("api/users", &["http://a.test/api/users", "http://a.test/v1/api/users"], &["http://a.test/myapi/users"]),
    ("**/api/users", &["http://a.test/api/users", "http://a.test/v/api/users"], &["http://a.test/?to=/api/users"]),
    ("/api/**/edit", &["http://a.test/api/edit", "http://a.test/api/a/b/edit"], &["http://a.test/api/credit"]),
    ("/api/*", &["http://a.test/api/a/b"], &["http://a.test/apis"]),
    ("/users/{id}", &["http://a.test/users/7", "http://a.test/users/a%2fb"], &["http://a.test/users/7/posts"]),
    ("/users/:id/posts", &["http://a.test/users/7/posts"], &["http://a.test/users//posts"]),
    ("/v1/jobs:run", &["http://a.test/v1/jobs:run", "http://a.test/v1/jobs%3Arun"], &["http://a.test/v1/jobs:x"]),
    ("localhost:3000/api", &["http://localhost:3000/api"], &["http://localhost:30001/api", "http://localhost/api"]),
    ("localhost/api", &["http://localhost:5173/api"], &["http://a.test/localhost/api"]),
    (":3000/api", &["http://127.0.0.1:3000/api"], &["http://127.0.0.1:3001/api"]),
    ("[::1]:80/x", &["http://[::1]/x"], &["http://[::1]:81/x"]),
    ("*.test/api/*", &["https://a.b.test:8443/api/x"], &["https://a.test.example/api/x", "http://b/a.test/api/x"]),
    ("HTTPS://A.Test:443/X", &["https://a.test/X", "https://u:p@a.test/X"], &["https://a.test/x", "http://a.test/X"]),
    ("https://a.test", &["https://a.test/", "https://a.test:443/x"], &["https://a.test:8443/", "https://a.tests/"]),
    ("http://localhost:*/x", &["http://localhost:1/x", "http://localhost/x"], &["http://localhost:1/y"]),
    ("http://*/x", &["http://a.test:1/x"], &["https://a.test/x"]),
    ("//a.test/x", &["wss://a.test/x"], &["wss://b.test/x"]),
    ("*.png", &["http://a.test/img/a.png?v=1"], &["http://a.test/a.png.js"]),
    ("*metrics*", &["http://metrics.test/", "http://a.test/v1/metrics/x"], &["http://a.test/"]),
    ("a.test", &["http://a.test:1/x"], &["http://b.test/x"]),
    ("v1.2/users", &["http://a.test/v1.2/users"], &[]),
    ("/s?q=a b&page", &["http://a.test/s?page=2&x&q=a+b", "http://a.test/s?q=a%20b&page"], &["http://a.test/s?q=a+b"]),
    ("/s?q=la*", &["http://a.test/s?q=x&q=lamp"], &["http://a.test/s?q=desk"]),
    ("/s?*", &["http://a.test/s?q=x"], &["http://a.test/t"]),
    ("/café/a b#top", &["http://a.test/caf%C3%A9/a%20b", "http://a.test/caf%c3%a9/a%20b"], &["http://a.test/cafe/a"]),
    ("/caf%C3%A9", &["http://a.test/café"], &[]),
    ("http://bücher.test/", &["http://xn--bcher-kva.test/"], &[]),
    ("bücher.test", &["http://xn--bcher-kva.test/"], &[]),
    (r"re:^/users/\d+$", &["http://a.test/users/7"], &["http://a.test/users/x"]),
    (r"re:^https://a\.test/.*x=1", &["https://a.test/?x=1"], &["https://b.test/?x=1"]),
];

#[test]
fn patterns_match_as_people_mean_them() {
    for (source, hits, misses) in CASES {
        hits.iter().for_each(|url| assert!(pattern(source).matches(url), "{source} should match {url}"));
        misses.iter().for_each(|url| assert!(!pattern(source).matches(url), "{source} should not match {url}"));
    }
}

#[test]
fn a_glob_lets_through_whatever_its_pattern_matches() {
    let urls = || CASES.iter().flat_map(|(_, hits, misses)| hits.iter().chain(*misses));
    for pattern in CASES.iter().map(|(source, ..)| pattern(source)) {
        let glob = Regex::new(&format!("^{}$", regex::escape(&pattern.glob()).replace(r"\*", ".*"))).unwrap();
        for url in urls().filter(|url| pattern.matches(url)) {
            assert!(glob.is_match(url), "{pattern} matches {url}, but {} does not", pattern.glob());
        }
    }
}

#[test]
fn a_glob_is_narrow() {
    assert_eq!(pattern("/api/users/{id}?x=1").glob(), "*/api/users/*");
    assert_eq!(pattern("http://localhost:3000/api").glob(), "http://*localhost:3000/api*");
    assert_eq!(pattern("*.png").glob(), "*.png*");
}

#[test]
fn captures_are_named_and_decoded() {
    let captures = |source, url| format!("{:?}", pattern(source).captures(url));
    assert_eq!(captures("/u/{id}?q={q}", "http://a.test/u/a%20b?q=c+d"), r#"Some([("id", "a b"), ("q", "c d")])"#);
    assert_eq!(captures(r"re:/u/(?<id>\d+)", "http://a.test/u/7"), r#"Some([("id", "7")])"#);
    assert_eq!(captures("/u/{id}", "http://a.test/v/7"), "None");
}

#[test]
fn a_bad_pattern_says_what_is_wrong() {
    let long = "/x".repeat(UrlPattern::MAX_LEN);
    for (source, reason) in [
        (" ", "it is empty"),
        ("re:(", "unclosed group"),
        ("re:(?:\\w{500}){500}", "more than 1 MiB"),
        ("GET /api", "give GET as the method"),
        ("localhost:99999/x", "is not a port"),
        ("/a\nb", "line break"),
        (&long, "longer than 8192 bytes"),
    ] {
        let error = source.parse::<UrlPattern>().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
