//! No input may make a parser panic or hang, nor may what it accepts break the code that uses it.
//!
//! The suite tries the same few hundred inputs each time. To search further:
//! `PROPTEST_CASES=200000 PROPTEST_RNG_SEED=2 cargo test -p tapline-fuzz`. What it finds goes into that parser's seeds.

mod mutate;

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tapline_checks::{Check, JavaRegex, JsonPath, PathTemplate, Subject};
use tapline_formats::{Imported, Input, document, har, mockpro, native, openapi};
use tapline_model::framing::Framer;
use tapline_model::{
    Body, Entry, Error, Event, Exchange, Filter, Marks, Response, Stream, StreamFormat, Target, TextMarks, UrlPattern,
};
use tapline_proof::flow::Flow;
use tapline_template::Template;

use crate::mutate::{document, text};

const URLS: &[&str] =
    &["https://me@a.test:8443/api/users/7?q=K%C3%B6ln&page#top", "ws://[::1]/live", "file:///a/b.png"];
const PATTERNS: &[&str] =
    &["https://*.test:8443/api/users/{id}?q=K*&page", "**/users/:id", "*.png", "[::1]:80/live", r"re:/(?<id>\d+)\??"];
const FILTERS: &[&str] = &[
    r#"POST,GET /api/* status:>=400,5xx,400-403 -is:mocked since:a4 until:r9 "out \" of""#,
    "host:*.test level:>=warn tab:t2 since:30s type:ws app:node country:de url:'/a b'",
];
const TARGETS: &[&str] = &[r#"dialog "Pay \"now\"" >> button "OK" >> nth=2"#, "css=a[b='>>'] >> e12", "text 'Hi'"];
const JSON_PATHS: &[&str] = &[
    "$..items[?(@.n > 1 && (@.s =~ /a.*/i || !(@.s in ['a', 'b'])))].s",
    "$.items[-1:2]['n','s']",
    "$.items[0,1].n.sum()",
    "$.concat($.s, 'x', 1).length()",
    "$.items.index(1)",
    "$[?(@.items size 2)].items[*].keys()",
];
const REGEXES: &[&str] =
    &[r"(?i)^/a[^\d&&[b-z]]{1,3}?(?<n>\p{Alpha}+)\k<n>(?=x)\Q.*\E\u00e9$", r"\h\R(a|b)*+\x41\0101\cA"];
const XPATHS: &[&str] = &[
    "//a[@k='1' and position() < last()]/b/text()",
    "substring(string(/r/a[2]), 1.5, 2) | count(//b) div 0",
    "/r/a/ancestor::*",
];
const XML: &[&str] =
    &["<?xml version='1.0'?><r xmlns:n='u'><a k='1'><b>x &amp; &#x41;</b></a><n:a><![CDATA[y]]></n:a><!-- z --></r>"];
const TEMPLATES: &[&str] = &[
    "{{#each (range 1 3) as |n|}}{{math n '%' 2}}{{~else}}{{{request.path.[1]}}}{{/each}}{{!-- c --}}",
    "{{now offset='3 days' format='yyyy-MM-dd' timezone='UTC'}} {{date (parseDate '2020-01-02T03:04:05Z') offset='-1 years'}}",
    "{{substring request.url 1 4}} {{randomInt lower=1 upper=5}} {{numberFormat 12.5 '#,##0.00'}} {{jsonPath request.body '$.s'}}",
    "{{#if (eq 1 2)}}a{{else if request.query.q}}{{base64 'QQ==' decode=true}}{{/if}} {{abbreviate 'abcdefg' 5}} {{center 'a' size=5}}",
];
const STREAMS: &[&str] = &[
    "\u{feff}event: a\r\ndata: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"é\",\"tool_calls\":[{\"index\":1}]}}]}\r\n\r\n: c\ndata\n\n",
    "data: {\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"text\":\"a\"}}\n\n",
    "{\"response\":\"a\"}\n\n{\"done\":true}",
];
const RULES: &str = include_str!("../seeds/rules.yaml");
const FLOW: &str = include_str!("../seeds/flow.yaml");

fn config() -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    Config { rng_seed: if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed }, ..config }
}

fn event(url: String) -> Event {
    Event::new(1, 0, None, Entry::Request(Box::new(Exchange { url, ..Exchange::default() })))
}

fn input(document: &Value) -> Option<Input<'static>> {
    Input::inline(document.to_string().as_bytes(), &|_| Err(Error::invalid("no files"))).ok()
}

/// What is imported can be checked, and written in each format.
fn use_rules(imported: tapline_model::Result<Imported>) {
    let Ok(Imported { mut rules, groups, .. }) = imported else { return };
    rules.retain(|rule| rule.check().is_ok());
    let (rules, mut written) = (Vec::from_iter(&rules), Vec::new());
    mockpro::write(&rules, &groups, &mut |_| Ok(())).unwrap();
    let mut file = native::write(&rules, &groups, Path::new("/"), &mut |rule| {
        written.push(rule);
        Ok(())
    })
    .unwrap();
    file["rules"] = written.into();
    let again = native::read(file);
    assert_eq!(again.map(|imported| imported.rules.len()).map_err(|error| error.message), Ok(rules.len()));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn filters(source in text(FILTERS), url in text(URLS)) {
        if let Ok(filter) = source.parse::<Filter>() {
            let (event, mut marks) = (event(url), Marks::default());
            marks.add(&event);
            let is_let_through = filter.sieve().is_none_or(|sieve| sieve.may_hold(&marks, &TextMarks::of([&event])));
            prop_assert!(!filter.matches(&event) || is_let_through);
        }
    }

    #[test]
    fn targets(source in text(TARGETS)) {
        if let Ok(target) = source.parse::<Target>() {
            prop_assert_eq!(target.to_string().parse().ok(), Some(target));
        }
    }

    #[test]
    fn url_patterns(source in text(PATTERNS), url in text(URLS)) {
        if let Ok(pattern) = source.parse::<UrlPattern>() {
            let _ = (pattern.glob(), pattern.compare(&url));
            prop_assert_eq!(pattern.captures(&url).is_some(), pattern.matches(&url));
        }
    }

    #[test]
    fn json_paths(source in text(JSON_PATHS)) {
        let root = json!({ "s": "é", "items": [{ "n": i64::MAX, "s": "a" }, { "n": 2.5, "s": null }] });
        if let Ok(path) = JsonPath::new(&source) {
            let _ = path.read(&root);
            prop_assert!(path.pointers(&root).unwrap_or_default().iter().all(|pointer| pointer.is_empty() || pointer.starts_with('/')));
        }
    }

    #[test]
    fn regexes_and_path_templates(source in text(REGEXES), template in text(&["/a/{id}/b{.x}/**", "/{a}{;b}"])) {
        if let Ok(regex) = JavaRegex::new(&source) {
            prop_assert!(!regex.matches("/aébb") || "/aébb".starts_with(regex.literal_prefix()));
        }
        if let Ok(template) = PathTemplate::new(&template) {
            prop_assert!(template.captures("/a/é/b.c/d").is_none() || "/a/é/b.c/d".starts_with(template.literal_prefix()));
        }
    }

    #[test]
    fn xml_and_xpaths(path in text(XPATHS), xml in text(XML)) {
        for condition in [json!({ "matchesXPath": path }), json!({ "equalToXml": XML[0] })] {
            if let Ok(check) = Check::from_json(&condition) {
                let body = [&Subject::new(xml.as_bytes())];
                prop_assert!(!check.holds(&body, 0) || check.distance(&body, 0) == 0.0);
            }
        }
    }

    #[test]
    fn templates(source in text(TEMPLATES)) {
        let input = tapline_template::Input { url: URLS[0], body: br#"{"s":"a"}"#, ..Default::default() };
        let template = Template::new(&source);
        prop_assert_eq!(template.render(&input), template.render(&input));
    }

    #[test]
    fn a_stream_gives_the_same_messages_wherever_it_is_cut(stream in text(STREAMS), size in 1..9usize) {
        for format in [StreamFormat::Sse, StreamFormat::Ndjson] {
            let messages = |size| {
                let mut framer = Framer::new(format);
                let mut all: Vec<_> = stream.as_bytes().chunks(size).flat_map(|chunk| framer.push(chunk)).collect();
                all.extend(framer.finish());
                all
            };
            prop_assert_eq!(messages(size), messages(usize::MAX));
            let exchange = Exchange { stream: Some(Stream::new(format)), ..Exchange::default() };
            tapline_views::answer::Answer::of(&exchange, &messages(size));
        }
    }

    #[test]
    fn rpc_frames(bytes in prop::collection::vec(prop_oneof![0..24u8, any::<u8>()], 0..40), flag in prop_oneof![0..3u8, Just(128)]) {
        for mime in ["application/grpc", "application/grpc-web-text", "application/connect+proto"] {
            let body = Body::keep([&[flag, 0, 0, 0, bytes.len() as u8], &bytes[..], &bytes].concat());
            let headers: tapline_model::Headers = [("content-type", mime)].into_iter().collect();
            let response = Response { status: 200, mime: mime.into(), headers: headers.clone(), body, ..Response::default() };
            let mut exchange = Exchange { request_headers: headers, response: Some(response), ended: Some(1), ..Exchange::default() };
            exchange.note_rpc();
            prop_assert!(tapline_views::rpc::page(&exchange, &Default::default(), 0, 10).is_some());
        }
    }

    #[test]
    fn files_as_text(source in text(&[RULES, FLOW])) {
        use_rules(document::parse(source.as_bytes()).and_then(native::read));
        if let Ok(Some(flow)) = Flow::read(source.as_bytes()) {
            let again = Flow::read(flow.to_yaml().unwrap().as_bytes()).unwrap().unwrap();
            prop_assert_eq!((flow.variables(), flow.steps), (again.variables(), again.steps));
        }
    }

    #[test]
    fn rules_files(document in document(RULES)) {
        use_rules(native::read(document));
    }

    #[test]
    fn mockpro_files(document in document(include_str!("../seeds/mockpro.yaml"))) {
        use_rules(mockpro::read(&document));
    }

    #[test]
    fn wiremock_mappings(document in document(include_str!("../seeds/mapping.yaml"))) {
        let rule = tapline_wiremock::mapping::to_rule(&document, Path::new("/"));
        use_rules(rule.map(|rule| Imported { rules: vec![rule], ..Imported::default() }));
    }

    #[test]
    fn openapi_specs(document in document(include_str!("../seeds/openapi.yaml")), stateful: bool) {
        let options = openapi::Options { seed: 1, stateful, origin: Default::default() };
        input(&document).into_iter().for_each(|input| use_rules(openapi::read(&input, &options)));
    }

    #[test]
    fn har_files(document in document(include_str!("../seeds/har.yaml"))) {
        if let Some(Ok(captured)) = input(&document).map(|input| har::read(&input)) {
            let again = har::read(&input(&har::write(&captured)).unwrap()).map_err(|error| error.message);
            prop_assert_eq!(again.map(|all| all.len()), Ok(captured.len()));
        }
    }
}

#[test]
fn the_seeds_are_valid() {
    let parsed = |seed: &str| document::parse(seed.as_bytes()).unwrap();
    FILTERS.iter().for_each(|seed| drop(seed.parse::<Filter>().unwrap()));
    TARGETS.iter().for_each(|seed| drop(seed.parse::<Target>().unwrap()));
    PATTERNS.iter().for_each(|seed| drop(seed.parse::<UrlPattern>().unwrap()));
    JSON_PATHS.iter().for_each(|seed| drop(JsonPath::new(seed).unwrap()));
    REGEXES.iter().for_each(|seed| drop(JavaRegex::new(seed).unwrap()));
    TEMPLATES.iter().for_each(|seed| assert_eq!(Template::new(seed).problem(), None));
    native::read(parsed(RULES)).unwrap().rules.iter().for_each(|rule| rule.check().unwrap());
    assert!(Flow::read(FLOW.as_bytes()).unwrap().is_some());
    assert_eq!(mockpro::read(&parsed(include_str!("../seeds/mockpro.yaml"))).unwrap().rules.len(), 1);
    tapline_wiremock::mapping::to_rule(&parsed(include_str!("../seeds/mapping.yaml")), Path::new("/")).unwrap();
    let (spec, options) = (
        input(&parsed(include_str!("../seeds/openapi.yaml"))).unwrap(),
        openapi::Options { seed: 1, stateful: false, origin: Default::default() },
    );
    assert!(openapi::read(&spec, &options).unwrap().rules.len() >= 3);
    assert_eq!(har::read(&input(&parsed(include_str!("../seeds/har.yaml"))).unwrap()).unwrap().len(), 2);
}
