use std::path::Path;

use serde_json::{Value, json};
use tapline_model::Headers;
use tapline_rules::{Imagined, Live, Outcome, Request, Rule, RuleSet};

use super::*;

fn exported(rule: Value) -> (Vec<Value>, Vec<String>) {
    from_rule(&Rule::read(&rule).unwrap())
}

fn answers(rules: Vec<Rule>, requests: &[(&str, &str, &str)]) -> Vec<Option<String>> {
    let set = RuleSet::default().replaced(rules.into_iter().map(|rule| Live::new(rule, 0, 0)).collect(), false);
    let answer = |(method, target, body): &(&str, &str, &str)| {
        let (url, headers) =
            (format!("http://a.test{target}"), Headers::from_iter([("content-type", "application/json")]));
        let request = Request { body: Some(body.as_bytes()), ..Request::new(method, &url, &headers) };
        Some(String::from_utf8_lossy(set.plan(&request, &Imagined(0))?.answer.body()?).into_owned())
    };
    requests.iter().map(answer).collect()
}

#[test]
fn a_rule_and_its_mappings_answer_alike() {
    let ok = json!({ "respond": { "body": "ok" } });
    let sequence = json!({ "sequence": [{ "respond": { "body": "1" } }, { "respond": { "json": [2] } }] });
    let rules = [
        json!({ "when": { "url": "/a/{id}", "captures": { "id": "7" } }, "then": ok }),
        json!({ "when": { "url": "/a/:id?q=x*", "method": ["GET", "POST"] }, "then": ok }),
        json!({ "when": { "url": "*.png" }, "then": ok }),
        json!({ "when": { "url": "/café/*" }, "then": ok }),
        json!({ "when": { "url": "re:^/a/\\d$" }, "then": ok }),
        json!({ "when": { "url": "/a/*" }, "then": sequence }),
        json!({ "when": { "url": "/a/*" }, "then": sequence, "times": 3 }),
        json!({ "when": { "json": { "variables": { "n": 1 } } }, "then": ok, "times": 1 }),
        json!({ "when": { "graphql": "Who", "variables": { "n": 1 } }, "then": ok }),
    ];
    let requests = [
        ("GET", "/a/7", ""),
        ("GET", "/a/8?q=xy", ""),
        ("PUT", "/a/8?q=xy", ""),
        ("GET", "/a/b/c.png", ""),
        ("GET", "/caf%C3%A9/1", ""),
        ("POST", "/g", r#"{"query":"query Who { a }","variables":{"n":1,"m":2}}"#),
        ("POST", "/g", r#"{"query":"query Other { a }","operationName":"Other","variables":{"n":1}}"#),
    ];
    for written in rules {
        let rule = Rule::read(&written).unwrap();
        let back = from_rule(&rule).0.iter().map(|mapping| to_rule(mapping, Path::new("f")).unwrap()).collect();
        let expected = answers(vec![rule], &requests);
        assert!(expected.iter().any(Option::is_some), "{written}");
        assert_eq!(answers(back, &requests), expected, "{written}");
    }
}

#[test]
fn a_mapping_survives_the_round_trip() {
    let mapping = json!({
        "name": "one",
        "request": { "method": "PUT", "urlPathPattern": "/a.+", "headers": { "A": { "contains": "b" } } },
        "response": { "status": 201, "jsonBody": { "a": 1 }, "headers": { "B": ["1", "2"] }, "fixedDelayMilliseconds": 5 },
        "scenarioName": "s",
        "newScenarioState": "next",
    });
    assert_eq!(from_rule(&to_rule(&mapping, Path::new("f")).unwrap()), (vec![mapping], vec![]));
}

#[test]
fn what_wiremock_cannot_do_is_named() {
    let (mappings, lost) = exported(json!({ "when": { "url": "/a" }, "then": { "socket": null } }));
    assert_eq!((mappings.len(), lost), (0, vec!["WireMock cannot script a WebSocket".to_owned()]));
    let (mappings, lost) = exported(json!({ "when": {}, "then": { "respond": { "body": "{}" } }, "probability": 0.5 }));
    assert_eq!((&mappings[0]["response"]["headers"]["Content-Type"], lost.len()), (&json!("application/json"), 1));
}

#[test]
fn an_error_points_into_the_document() {
    let error = |document: Value| read_document(split(document), Path::new("")).unwrap_err().message;
    assert_eq!(
        error(json!({ "mappings": [{}, { "request": { "x": 1 } }] })),
        "/mappings/1/request/x: Unrecognized field \"x\""
    );
    assert!(error(json!([{ "response": { "fault": "mine" } }])).starts_with("/0/response/fault: "));
    assert!(parse(b"\xef\xbb\xbf{ // a\r\n/* b\n */ 'a': ,}").unwrap_err().message.contains("line 3"));
}

#[test]
fn a_json_body_keeps_its_numbers_as_written() {
    let mapping =
        parse(br#"{"response": {"jsonBody": {"a": 10.50, "b": [12345678901234567890123, 1], "c": "1.0"}}}"#).unwrap();
    let Outcome::Respond(respond) = to_rule(&mapping, Path::new("f")).unwrap().then else { panic!("not a response") };
    assert_eq!(respond.body.unwrap(), r#"{"a":10.50,"b":[12345678901234567890123,1],"c":"1.0"}"#);
}

#[test]
fn a_json_body_is_json_in_a_rule_unless_it_is_a_template() {
    let body = |transformers: &[&str]| {
        let mapping = json!({ "response": { "jsonBody": { "a": "{{b}}" }, "transformers": transformers } });
        let Outcome::Respond(respond) = to_rule(&mapping, Path::new("f")).unwrap().then else { panic!("no response") };
        (respond.json.map(|json| json.value()), respond.body)
    };
    assert_eq!(body(&[]), (Some(json!({ "a": "{{b}}" })), None));
    assert_eq!(body(&["response-template"]), (None, Some(r#"{"a":"{{b}}"}"#.into())));
}

#[test]
fn a_normal_mapping_has_its_defaults_and_a_fixed_order() {
    let id = "00000000-0000-4000-8000-000000000001";
    let response = json!({ "headers": { "A": "1" }, "jsonBody": 1, "body": "b", "status": 0, "fault": null });
    let mapping = json!({ "priority": "2", "$schema": "s", "response": response, "uuid": id, "name": "n" });
    let (request, response) =
        (json!({ "method": "ANY" }), json!({ "status": 200, "body": "b", "headers": { "A": "1" } }));
    let wanted = json!({ "id": id, "name": "n", "request": request, "response": response, "uuid": id, "priority": 2 });
    assert_eq!(normal(&mapping).unwrap().to_string(), wanted.to_string());
}

#[test]
fn a_root_folder_is_read_in_the_order_it_is_tried() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(root.path().join("mappings/deep")).unwrap();
    let write = |name: &str, text: &str| std::fs::write(root.path().join("mappings").join(name), text).unwrap();
    write("a.json", r#"{"mappings": [{"name": "first", "priority": 1}, {"name": "fourth"}, {"name": "third"}]}"#);
    write("deep/b.json", r#"{"name": "second"}"#);
    write("._a.json", "junk");
    write("notes.txt", "junk");
    let names: Vec<_> = read_root(root.path()).unwrap().iter().map(|mapping| mapping.rule.name.clone()).collect();
    assert_eq!(names, ["first", "second", "third", "fourth"]);
    write("c.json", "{\n\"name\": }");
    assert!(read_root(root.path()).unwrap_err().message.contains("c.json: expected value at line 2"));
}

#[test]
fn many_mappings_keep_their_order_and_the_first_flaw_is_the_one_named() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("mappings")).unwrap();
    let write = |file: usize, flawed_from: usize| {
        let mapping =
            |at: usize| json!({ (if at < flawed_from { "name" } else { "nme" }): (file * 100 + at).to_string() });
        let text = json!({ "mappings": (0..100).map(mapping).collect::<Vec<_>>() }).to_string();
        std::fs::write(root.path().join(format!("mappings/{file:02}.json")), text).unwrap();
    };
    (0..20).for_each(|file| write(file, 100));
    let names: Vec<_> = read_root(root.path()).unwrap().iter().map(|mapping| mapping.rule.name.clone()).collect();
    assert_eq!(names, (0..2000).rev().map(|n| n.to_string()).collect::<Vec<_>>());
    (9..20).for_each(|file| write(file, 49));
    let refusal = read_root(root.path()).unwrap_err().message;
    assert!(refusal.contains("09.json: /mappings/49/nme"), "{refusal}");
}

#[test]
fn a_flaw_ends_the_reading_of_a_long_list() {
    let list = text::Listed::Parsed((0..100_000).map(Value::from).collect());
    let read = |mapping: &Value| match mapping.as_u64().unwrap() {
        ..5000 => Ok(()),
        5000..10_000 => Err(Flaw::new("flawed")),
        late => panic!("{late} was read"),
    };
    assert_eq!(list.each(read).unwrap_err().pointer, "/5000");
}
