//! Templates against answers recorded from WireMock 3.13.2, at their limits, and on arbitrary text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tapline_checks::JavaRegex;
use tapline_model::Headers;
use tapline_template::{Input, Part, Template};

/// When the answers were recorded.
const NOW: i64 = 1_798_233_598_000;

fn render(source: &str) -> Result<String, String> {
    Template::new(source).render(&Input { url: "https://h.test/a/b", now_ms: NOW, ..Input::default() })
}

/// A row sets the request's body, or has a template and its output, which is null for a 500.
#[test]
fn renders_as_wiremock_does() {
    let headers = Headers::from_iter([
        ("Host", "h.test:81"),
        ("X-A", "h"),
        ("Cookie", "c=k; d=1; d=2"),
        ("Content-Type", "text/plain; charset=UTF-8"),
        ("Accept-Encoding", "identity"),
        ("Content-Length", "119"),
    ]);
    let mut body = String::new();
    for line in include_str!("recorded.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let Some(source) = row["template"].as_str() else {
            body = row["body"].as_str().unwrap().into();
            continue;
        };
        let output = Template::new(source).render(&Input {
            method: "POST",
            url: "http://h.test:81/m/z%20y/w?a=1&a=2&b=x+y%21&c&n=7",
            headers: &headers.0,
            body: body.as_bytes(),
            client_ip: "127.0.0.1",
            path_parameters: &[("id".into(), "z%20y".into()), ("0".into(), "w".into())],
            parameters: Some(&json!({"p": "P", "n": 2, "l": [1, "a"], "m": {"a": 1, "b": [2]}})),
            now_ms: NOW,
            hostname: "vm",
            ..Input::default()
        });
        assert_eq!(output.as_deref().ok(), row["gives"].as_str(), "{source}");
    }
}

#[test]
fn sees_what_the_caller_adds() {
    let extra = json!({"message": {"body": "hi"}});
    let input = Input {
        url: "https://h.test/a/b",
        request_name: Some("originalRequest"),
        parts: &[Part { name: "f", headers: &[], body: b"x" }],
        extra: extra.as_object(),
        system_value: Some(&|kind, key| Some(format!("{kind}:{key}"))),
        ..Input::default()
    };
    let source = "{{#with originalRequest}}{{port}} {{path.[1]}} {{parts.f.body}}{{/with}} {{message.body}} {{systemValue key='K'}}";
    assert_eq!(Template::new(source).render(&input).unwrap(), "443 b x hi ENVIRONMENT:K");
}

#[test]
fn random_values_have_their_shape_and_follow_the_seed() {
    let template = Template::new(
        "{{randomValue type='UUID'}} {{randomValue length=5 type='NUMERIC'}} {{randomDecimal lower=1 upper=2}}",
    );
    let [first, again, other] = [1, 1, 2].map(|seed| template.render(&Input { seed, ..Input::default() }).unwrap());
    assert!(JavaRegex::new(r"\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12} \d{5} 1\.\d+").unwrap().matches(&first), "{first}");
    assert!(first == again && first != other);
}

#[test]
fn names_the_place_of_a_problem() {
    assert_eq!(Template::new("a\n {{nope 1}}").problem(), Some("2:3: could not find helper: 'nope'"));
    assert!(Template::new("{{#if").is_literal() && Template::new("{{#if").problem().is_none());
}

#[test]
fn refuses_what_is_beyond_its_limits() {
    for (source, complaint) in [
        ("{{#if a}}".repeat(5000), "nested deeper"),
        (format!("{{{{val {}}}}}", "(val ".repeat(5000)), "nested deeper"),
        ("{{#*inline 'p'}}{{> p}}{{/inline}}{{> p}}".into(), "nested deeper"),
        ("{{#each (range 1 999)}}{{val (array v) assign='v'}}{{/each}}".into(), "nested deeper"),
        ("{{range 1 2000000000}}".into(), "more than 100000 items"),
        ("{{randomValue length=2000000000}}".into(), "larger than"),
        ("{{#each (range 1 99)}}{{val (array v v) assign='v'}}{{/each}}".into(), "larger than"),
        ("{{#each (range 1 9999)}}{{#each (range 1 9999)}}{{/each}}{{/each}}".into(), "too much work"),
    ] {
        let error = render(&source).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}

const HELPER: &str = "math|range|arrayAdd|arrayRemove|arrayJoin|join|substring|abbreviate|wordWrap|center|stringFormat|\
    numberFormat|dateFormat|date|parseDate|jsonPath|jsonRemove|jsonArrayAdd|xPath|regexExtract|urlEncode|pickRandom|each";
const ARGUMENT: &str = r"( (-?[0-9]|1\.5|x|\(now\)|\(array 1\)|(size|format|offset|position)=2|'\[1\]'|'[%$.#0,Edsfyé/*\[\]-]{0,4}')){0,4}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_problem_is_what_rendering_reports(source in r"(\{\{|\}\}|[{}#/^>!~()'\[\]|=.@\\ aé1]|if|else|as){0,14}") {
        let output = render(&source);
        if let Some(problem) = Template::new(&source).problem() {
            prop_assert_eq!(output, Err(problem.to_owned()));
        }
    }

    #[test]
    fn a_helper_renders_or_names_its_place(helper in HELPER, arguments in ARGUMENT) {
        let output = render(&["{{", &helper, &arguments, "}}"].concat());
        prop_assert!(output.err().is_none_or(|error| error.starts_with("1:")));
    }
}
