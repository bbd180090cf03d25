use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use tapline_model::{Headers, Redactor};

use super::*;

const WORLD: &Imagined = &Imagined(10);

/// Rule `m1`, answering 200, with `more` laid over it.
fn rule(method: &str, url: &str, more: Value) -> Rule {
    let method = Some(method).filter(|method| !method.is_empty());
    let mut json = json!({"id": "m1", "when": {"url": url, "method": method}, "then": {"respond": {}}});
    json.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    serde_json::from_value(json).unwrap()
}

fn responding(respond: Value) -> Rule {
    rule("", "/x", json!({"then": {"respond": respond}}))
}

fn all(rules: impl IntoIterator<Item = Arc<Live>>) -> RuleSet {
    RuleSet::default().replaced(rules.into_iter().collect(), false)
}

fn set(rule: Rule) -> RuleSet {
    all([Live::new(rule, 0, 0)])
}

fn pair(first: Rule, second: Rule) -> RuleSet {
    all([first, second].map(|rule| Live::new(rule, 0, 0)))
}

fn plan(set: &RuleSet, method: &str, headers: &[(&str, &str)]) -> Option<Plan> {
    set.plan(&Request::new(method, "http://api.test/x?y=1", &headers.iter().copied().collect()), WORLD)
}

fn wire(plan: Option<Plan>) -> String {
    let answer = plan.unwrap().answer;
    let (Answer::Respond(Response { status, headers, .. }), Some(body)) = (&answer, answer.body()) else {
        panic!("not a whole response")
    };
    let headers: String = headers.iter().map(|header| format!("{}: {}\n", header.name, header.value)).collect();
    format!("{status}\n{}{}", headers.replace("access-control-", "ac-"), String::from_utf8_lossy(body))
}

const PREFLIGHT: &[(&str, &str)] = &[
    ("Origin", "http://app.test"),
    ("Access-Control-Request-Method", "PUT"),
    ("Access-Control-Request-Headers", "a,b"),
];

#[test]
fn the_top_rule_wins_until_it_is_used_up() {
    let both = pair(rule("", "/*", json!({"id": "m2", "times": 1})), rule("get", "/x", json!({})));
    assert_eq!(both.globs(false), ["*/*", "*/x*"]);
    let answers = [(); 3].map(|()| plan(&both, "GET", &[]).map(|plan| (plan.rule.0, plan.hits.unwrap())));
    assert_eq!(answers, [Some((2, 1)), Some((1, 1)), Some((1, 2))]);
    assert_eq!(both.globs(false), ["*/x*"]);
    assert!(plan(&both, "POST", &[]).is_none());
}

#[test]
fn only_a_few_plain_rules_are_quick() {
    let is_quick = |set: &RuleSet| set.is_quick(&Request::new("POST", "http://api.test/x", &Headers::default()));
    let template = json!({"respond": {"body": "{{request.path}}", "template": true}});
    for (more, quick) in [
        (json!({}), true),
        (json!({"then": {"fail": "reset"}}), true),
        (json!({"then": {"forward": {"status": 500}}}), true),
        (json!({"when": {"url": "/other"}, "then": template}), true),
        (json!({"when": {"url": "/x", "method": "PUT"}, "then": template}), true),
        (json!({"then": template}), false),
        (json!({"then": {"sequence": [{"respond": {}}, template]}}), false),
        (json!({"then": {"respond": {"body_file": "a.json"}}}), false),
        (json!({"then": {"file": "public"}}), false),
        (json!({"then": {"forward": {"merge": {"a": 1}}}}), false),
        (json!({"when": {"url": "/x", "json": {"a": 1}}}), false),
    ] {
        assert_eq!(is_quick(&set(rule("", "/x", more.clone()))), quick, "{more}");
    }
    let many = |count| all((0..count).map(|_| Live::new(rule("", "/*", json!({})), 0, 0)));
    assert_eq!([200, 201].map(|count| is_quick(&many(count))), [true, false]);
    let long = Headers::from_iter([("cookie", "a".repeat(4096))]);
    assert!(!many(1).is_quick(&Request::new("GET", "http://api.test/x", &long)));
}

#[test]
fn racing_requests_never_overdraw_a_rule() {
    let set = set(rule("", "/x", json!({"times": 100})));
    let answered: usize = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| (0..100).filter_map(|_| plan(&set, "GET", &[])).count()));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(answered, 100);
}

#[test]
fn a_body_is_typed_by_its_look_and_never_cached() {
    let served = |respond, method| wire(plan(&set(responding(respond)), method, &[]));
    assert_eq!(
        served(json!({"body": "[1]"}), "GET"),
        "200\ncontent-type: application/json\ncache-control: no-store\n[1]"
    );
    assert!(served(json!({"body": "<p>"}), "GET").contains("text/html"));
    assert!(served(json!({"body": "{broken"}), "GET").contains("text/plain"));
    assert!(served(json!({"status": 204, "body": "x"}), "GET").ends_with("no-store\n"));
    let headers = json!({"Content-Type": "a/b", "Content-Encoding": "gzip"});
    assert_eq!(
        served(json!({"body": "1", "headers": headers}), "GET"),
        "200\nContent-Type: a/b\ncache-control: no-store\n1"
    );
}

#[test]
fn another_origin_may_read_a_mock_unless_the_rule_says_otherwise() {
    let served = |name: &str, value, cors| {
        let rule = Rule { cors, ..responding(json!({"headers": {name: value}})) };
        wire(plan(&set(rule), "PUT", &PREFLIGHT[..1])).replace("cache-control: no-store\n", "")
    };
    assert_eq!(
        served("X-Total", "7", true),
        "200\nX-Total: 7\nac-expose-headers: x-total\nac-allow-origin: http://app.test\nac-allow-credentials: true\n"
    );
    assert_eq!(served("Access-Control-Allow-Origin", "*", true), "200\nAccess-Control-Allow-Origin: *\n");
    assert_eq!(served("X-Total", "7", false), "200\nX-Total: 7\n");
}

#[test]
fn a_preflight_passes_at_once_and_uses_no_hit() {
    for then in [json!({"respond": {"status": 500}}), json!({"fail": "reset"})] {
        for method in ["PUT", ""] {
            let set = set(rule(method, "/x", json!({"then": then, "times": 1, "delay_ms": 50})));
            let preflight = plan(&set, "OPTIONS", PREFLIGHT).filter(|plan| plan.hits.is_none() && plan.delay.is_zero());
            assert_eq!(
                wire(preflight),
                "204\nac-allow-methods: PUT\nac-allow-headers: a,b\nac-max-age: 0\n\
                 ac-allow-origin: http://app.test\nac-allow-credentials: true\n"
            );
            assert_eq!(plan(&set, "PUT", &[]).unwrap().hits, Some(1));
            assert!(plan(&set, "OPTIONS", PREFLIGHT).is_none());
        }
    }
}

#[test]
fn a_preflight_is_left_to_the_server_or_to_a_rule_for_options() {
    for (method, more) in [("GET", json!({})), ("", json!({"cors": false})), ("", json!({"then": {"forward": null}}))] {
        assert!(plan(&set(rule(method, "/x", more)), "OPTIONS", PREFLIGHT).is_none());
    }
    let refusing = rule("OPTIONS", "/x", json!({"id": "m2", "then": {"respond": {"status": 403}}}));
    assert!(wire(plan(&pair(rule("PUT", "/x", json!({})), refusing), "OPTIONS", PREFLIGHT)).starts_with("403"));
}

fn miss(set: &RuleSet, path: &str) -> Option<String> {
    set.near_miss(&Request::new("GET", &format!("http://a.test:81{path}"), &Headers::default()), 10)
        .map(|miss| miss.to_string().replace("m1 nearly matched: ", ""))
}

#[test]
fn a_near_miss_names_the_field() {
    for (method, url, path, expected) in [
        ("post", "/api/users", "/api/users", "method is GET, the rule wants POST"),
        ("", "http://a.test/x", "/x", "origin is http://a.test:81, the rule wants http://a.test"),
        ("", "/x?page=2", "/x?page=3", "query is page=3, the rule wants page=2"),
        ("", "/x?page=2", "/x", "query is without page, the rule wants page=2"),
        ("", "/api/users", "/api/users/", "path is /api/users/, the rule wants /api/users"),
        ("", "/api/Users/{id}", "/api/users/7", "path is /api/users/7, the rule wants /api/Users/{id}"),
        ("", "/users", "/api/v2/users", "path is /api/v2/users, the rule wants /users"),
        ("", "/api/usres", "/api/users", "path is /api/users, the rule wants /api/usres"),
        ("", "**/user", "/api/users", "path is /api/users, the rule wants **/user"),
    ] {
        assert_eq!(miss(&set(rule(method, url, json!({}))), path).as_deref(), Some(expected));
    }
    let used = all([Live::new(rule("", "/x", json!({"times": 2})), 0, 2)]);
    assert_eq!(miss(&used, "/x").unwrap(), "it is used up after 2 times");
}

#[test]
fn another_endpoint_is_no_near_miss() {
    for (method, url, path) in [
        ("", "/api/users/7", "/api/users/8"),
        ("", "/api/users", "/api/orders"),
        ("", "/api/users", "/api/users/7"),
        ("", "/api/users", "/users"),
        ("", "/users", "/teams/7/users"),
        ("", "/api/cart", "/api/card"),
        ("", "/api/subscribe", "/api/unsubscribe"),
        ("", "/api/v1/users", "/api/v2/users"),
        ("", "http://b.test/*", "/x"),
        ("POST", "*", "/x"),
        ("POST", "/api/users", "/api/users/"),
    ] {
        assert_eq!(miss(&set(rule(method, url, json!({}))), path), None, "{url} for {path}");
    }
    assert_eq!(miss(&all([Live::new(rule("POST", "/x", json!({})), 11, 0)]), "/x"), None);
    assert_eq!(miss(&all([Live::new(rule("POST", "/x", json!({})), 0, 1)]), "/x"), None);
}

#[test]
fn long_sides_show_where_they_differ() {
    let long = "/segment".repeat(30);
    let text = miss(&set(rule("", &format!("{long}/users"), json!({}))), &format!("{long}/users/")).unwrap();
    assert!(text.contains("/users/, the rule wants …") && text.ends_with("/users"), "{text}");
}

#[test]
fn a_rule_describes_itself() {
    let then = json!({"respond": {"json": {"ok": true}}});
    let renew = rule("post", "/api/renew", json!({"then": then, "delay_ms": 300}));
    assert_eq!(renew.summary(&Redactor::new([0; 32])), r#"POST /api/renew → 200 {"ok":true} after 300 ms"#);
    let down = rule("", "/x", json!({"then": {"fail": "reset"}, "times": 1, "cors": false}));
    assert_eq!(down.summary(&Redactor::new([0; 32])), "/x → fails (reset), 1 time, without CORS");
}

#[test]
fn a_rule_that_cannot_be_served_is_refused() {
    let header = |name: &str, value| responding(json!({"headers": {name: value}}));
    assert_eq!(header("X-A", "b c").check(), Ok(()));
    for (rule, reason) in [
        (responding(json!({"status": 101})), "from 200 to 599"),
        (responding(json!({"body": "x".repeat(Rule::MAX_BODY_BYTES + 1)})), "may take 20.0 MB"),
        (header("X A", "b"), "not a header name"),
        (header("X-A", "b\r\nX-B: c"), "line break"),
        (responding(json!({"body": "{{nosuch 1}}", "template": true})), "/then/respond/body: "),
        (responding(json!({"body": "a", "json": 1})), "only one of"),
        (
            rule("", "/x", json!({"then": {"forward": {"request_headers": {"Content-Length": 1}}}})),
            "how the body is sent",
        ),
        (rule("", "/x", json!({"then": {"sequence": [{"fail": "reset"}, {"file": ""}]}})), "/then/sequence/1/file: "),
        (rule("GET,POST", "/x", json!({})), "not an HTTP method"),
        (rule("", "/x", json!({"times": 0})), "at least 1"),
        (rule("", "/x", json!({"delay_ms": 600_001})), "at most 600000"),
    ] {
        assert!(rule.check().unwrap_err().message.contains(reason), "{reason}");
    }
}

#[test]
fn a_rule_shows_no_secret() {
    let mut json = json!({
        "when": {
            "url": "http://u:s3cret@a.test/x?token=s3cret",
            "headers": {"Authorization": {"or": [{"equalTo": "Bearer s3cret"}, {"absent": true}]}},
            "cookies": {"remember": "s3cret"},
            "query": {"api_key": "s3cret"},
            "multipart": [{"name": "password", "value": "s3cret"}],
        },
        "then": {"respond": {"headers": {"Set-Cookie": ["sid=s3cret; Path=/"]}, "body": "{\"token\":\"s3cret\"}"}},
    });
    let (redactor, rule) = (Redactor::new([0; 32]), Rule::read(&json).unwrap());
    redactor.json(&mut json);
    let misses = rule.when.misses(
        &Asked::new(Request::new("GET", "http://a.test/x?token=s3cret", &Headers::default())),
        false,
        0,
    );
    let shown = format!("{json} {} {:?}", rule.summary(&redactor), &misses[..3]);
    assert!(!shown.contains("s3cret"), "{shown}");
}

#[test]
fn a_scenario_moves_on_once_however_many_race() {
    let step =
        |id, state, next| rule("", "/x", json!({"id": id, "scenario": {"name": "s", "state": state, "next": next}}));
    let set = pair(step("m2", "Sold", None), step("m1", "Started", Some("Sold")));
    let mut answers: Vec<u64> = std::thread::scope(|scope| {
        let threads = [(); 20].map(|()| scope.spawn(|| plan(&set, "GET", &[]).unwrap().rule.0));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    answers.sort();
    assert_eq!(answers[..2], [1, 2]);
}

#[test]
fn what_a_request_holds_stays_text_in_a_template() {
    let echo = "{{request.query.q}}";
    let set = set(responding(json!({"json": {"q": echo}, "headers": {"x-q": echo}, "template": true})));
    let served = wire(set.plan(&Request::new("GET", "http://a.test/x?q=%22%0D%0Ab:1", &Headers::default()), WORLD));
    assert!(served.starts_with("200\nx-q: \"  b:1\n") && served.ends_with(r#"{"q":"\"\r\nb:1"}"#), "{served}");
}

#[test]
fn a_graphql_operation_is_told_in_each_of_its_forms() {
    let when: When = json::read(&json!({"graphql": "Cart", "variables": {"id": 7}})).unwrap();
    let holds = |url: &str, body: &str| {
        let request =
            Request { body: Some(body.as_bytes()), ..Request::new("POST", url, const { &Headers(Vec::new()) }) };
        when.matches(&Asked::new(request), false, 0)
    };
    assert!(holds("/", r##"{"query":"# query Old {\nquery Cart($id: ID) { a }","variables":{"id":7.0,"n":1}}"##));
    assert!(holds("/", r#"[{"operationName":"Me"},{"operationName":"Cart","variables":{"id":7}}]"#));
    assert!(holds("/?operationName=Cart&variables=%7B%22id%22:7%7D", ""));
    assert!(!holds("/", r#"[{"operationName":"Me","variables":{"id":7}},{"operationName":"Cart"}]"#));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_index_agrees_with_a_linear_scan(
        rules in prop::collection::vec((0..5usize, "(/(a|b|ab|%41|é|\\*)){1,2}", prop::option::of("[12]"), any::<bool>()), 1..12),
        path in "(/(a|b|ab|%41|A|%C3%A9)){1,3}(\\?q=[12](&q=2)?)?",
    ) {
        let rules = rules.iter().zip(1..).map(|((form, text, q, longer), id)| {
            let mut when = match form {
                0 => json!({"url": text}),
                1 => json!({"url": text.trim_start_matches('/')}),
                2 => json!({"path": text}),
                3 => json!({"path_and_query": format!("{text}{}", if *longer { "?q=1" } else { "" })}),
                _ => json!({"path_template": text.replace('*', "{x}")}),
            };
            q.iter().for_each(|q| when["query"] = json!({"q": q}));
            Live::new(rule("", "/", json!({"id": format!("m{id}"), "when": when})), 0, 0)
        });
        let (set, url, headers) = (all(rules), format!("http://a.test{path}"), Headers::default());
        let request = Request::new("GET", &url, &headers);
        prop_assert_eq!(set.plan(&request, WORLD).map(|plan| plan.rule), set.explain(&request, WORLD).matching.first().copied());
    }
}

#[test]
fn a_merge_reads_the_charset_and_says_what_it_wrote() {
    let edits = Edits { merge: Some(json!({"b": "€"})), ..Edits::default() };
    let mut headers = Headers::from_iter([("content-type", "application/json; charset=iso-8859-1")]);
    assert_eq!(edits.edited(b"{\"a\":\"\xe9\"}", &mut headers).unwrap(), r#"{"a":"é","b":"€"}"#);
    assert_eq!(headers.get("content-type"), Some("application/json; charset=utf-8"));
    assert_eq!(edits.edited(b"{\"a\":\"\xe9\"}", &mut headers), None);
}

#[test]
fn a_batch_gets_the_cookies_of_each_answer() {
    let answering = |name: &str| {
        let respond = json!({"json": {"data": name}, "headers": {"Set-Cookie": format!("{name}=1")}});
        rule("", "/x", json!({"when": {"graphql": name}, "then": {"respond": respond}}))
    };
    let (body, headers) = (br#"[{"operationName":"a"},{"operationName":"b"}]"#, Headers::default());
    let request = Request { body: Some(body), ..Request::new("POST", "http://api.test/x", &headers) };
    let answer = wire(pair(answering("a"), answering("b")).plan(&request, WORLD));
    assert!(answer.contains("a=1") && answer.contains("b=1") && answer.ends_with(r#"[{"data":"a"},{"data":"b"}]"#));
}
