//! The operators against answers recorded from WireMock 3.13.2, at their limits, and on arbitrary text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tapline_checks::*;

/// When the answers were recorded.
const NOW: i64 = 1_798_232_690_000;

fn holds(check: Value, text: &str) -> bool {
    Check::from_json(&check).unwrap().holds(&[&Subject::new(text.as_bytes())], NOW)
}

/// A case is the values, whether they matched, and the distance if they did not.
#[test]
fn answers_as_wiremock_does() {
    for line in include_str!("recorded.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let check = Check::from_json(&row["check"]);
        assert_eq!(check.is_err(), row["refused"] == true, "{line}");
        let Ok(check) = check else { continue };
        assert_eq!(&check.echo(), row.get("echo").unwrap_or(&row["check"]));
        for case in row["cases"].as_array().unwrap() {
            let texts = case[0].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
            let subjects: Vec<_> = texts.map(|text| Subject::new(text.as_bytes())).collect();
            let values: Vec<_> = subjects.iter().collect();
            assert_eq!(check.holds(&values, NOW), case[1] == true, "{} on {case}", row["check"]);
            let distance = check.distance(&values, NOW);
            assert!(
                case[2].as_f64().is_none_or(|d| (d - distance).abs() < 0.01),
                "{} on {case}: {distance}",
                row["check"]
            );
        }
    }
}

#[test]
fn describes_itself_for_a_miss() {
    for (check, expected) in [
        (json!({"absent": true}), "(absent)"),
        (json!({"and": [{"contains": "q"}, {"contains": "r"}]}), "contains q AND contains r"),
        (json!({"before": "now"}), "now +0 seconds"),
        (json!({"matchesJsonPath": {"expression": "$.a", "equalTo": "2"}}), "$.a [equalTo] 2"),
    ] {
        assert_eq!(Check::from_json(&check).unwrap().expected(), expected);
    }
    let invalid = Check::from_json(&json!({"or": [{"equalTo": "a"}, {"matches": "("}]})).unwrap_err();
    assert_eq!(invalid.pointer, "/or/1/matches");
}

#[test]
fn gives_what_an_index_needs() {
    for (source, prefix) in [(r"^/a\.b/\d+", "/a.b/"), ("/ab?", "/a"), ("/a|/b", ""), ("/a(b|c)", "/a"), ("(?i)/a", "")]
    {
        assert_eq!(JavaRegex::new(source).unwrap().literal_prefix(), prefix);
    }
    let template = PathTemplate::new("/a/{id}/**").unwrap();
    assert_eq!(template.literal_prefix(), "/a/");
    assert_eq!(template.captures("/a/x%20/b/c").unwrap(), [("id".into(), "x%20".into()), ("0".into(), "b/c".into())]);
    assert_eq!(Check::from_json(&json!({"equalTo": "a"})).unwrap().exact_text(), Some("a"));
    assert_eq!(Check::from_json(&json!({"equalTo": "a", "caseInsensitive": true})).unwrap().exact_text(), None);
}

#[test]
fn refuses_a_check_beyond_its_limits() {
    let nest = |open: &str, close: &str| format!("{}a{}", open.repeat(5000), close.repeat(5000));
    for check in [
        (0..40).fold(json!({"equalTo": "a"}), |inner, _| json!({"not": inner})),
        json!({"matches": nest("(", ")")}),
        json!({"matches": "a".repeat(70_000)}),
        json!({"matches": "((a{1000}){1000}){1000}"}),
        json!({"equalToJson": nest("[", "]")}),
        json!({"equalToXml": nest("<a>", "</a>")}),
        json!({"matchesJsonPath": format!("$[?{}]", nest("(", ")"))}),
    ] {
        assert!(Check::from_json(&check).is_err());
    }
    assert!(XPath::new(&nest("(", ")"), Vec::new()).is_err());
    assert!(schema_errors(&json!({"$ref": "other.json"}), &json!(1)).is_err());
    assert_eq!(schema_errors(&json!({"items": {"type": "string"}}), &json!(["a", 1])).unwrap().len(), 1);
}

#[test]
fn gives_up_on_a_value_beyond_its_limits() {
    assert!(!holds(json!({"matches": r"(a|aa)+\1b"}), &"a".repeat(200)));
    assert!(!holds(json!({"matchesJsonPath": "$..a"}), &"[".repeat(100_000)));
    assert!(!holds(json!({"matchesJsonPath": "$..*..*..*..*..*..*..a"}), &("[".repeat(120) + &"]".repeat(120))));
    let deep = "<a>".repeat(120) + &"</a>".repeat(120);
    assert!(holds(json!({"equalToXml": deep}), &deep));
    assert!(!holds(json!({"matchesXPath": "//a[//a[//a[//a[//a]]]]"}), &deep));
    assert!(!holds(json!({"matchesXPath": "/r"}), r#"<!DOCTYPE r [<!ENTITY e "x">]><r>&e;</r>"#));
    assert!(!holds(json!({"matchesJsonSchema": {"$ref": "#", "type": "string"}}), "[]"));
}

#[test]
fn pairs_unordered_arrays_without_trying_every_order() {
    let reversed: Value = (0..20_000).rev().collect();
    assert!(holds(
        json!({"equalToJson": (0..20_000).collect::<Value>(), "ignoreArrayOrder": true}),
        &reversed.to_string()
    ));
    let mut wanted = vec![json!("${json-unit.any-number}"); 200];
    wanted.push(json!("x"));
    assert!(!holds(json!({"equalToJson": wanted, "ignoreArrayOrder": true}), &(0..201).collect::<Value>().to_string()));
    let clashing = json!(["${json-unit.ignore}", "${json-unit.any-string}"]);
    assert!(holds(json!({"equalToJson": clashing, "ignoreArrayOrder": true}), r#"["a", 1]"#));
}

const TEXT: &str = r#"([\[\](){}<>\\/.*?$@:,'"=!&|^ a1é-]|\.\.|\[\?\(|<a>|</a>|\\[Qpuxk0]|yyyy|now ){0,12}"#;

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_measured(operand in TEXT, value in TEXT) {
        let operators = ["matches", "equalToJson", "matchesJsonPath", "equalToXml", "matchesXPath", "matchesPathTemplate", "before"];
        let checks = operators.map(|name| json!({name: operand})).into_iter().chain([json!({"after": "now", "actualFormat": operand})]);
        for check in checks.filter_map(|check| Check::from_json(&check).ok()) {
            for text in [value.as_str(), r#"{"a":[1,{"a":[]}]}"#, "<a a='1'><a/>1</a>"] {
                prop_assert!((0.0..=1.0).contains(&check.distance(&[&Subject::new(text.as_bytes())], NOW)));
            }
        }
    }
}
