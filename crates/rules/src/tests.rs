use serde_json::{Value, json};
use tapline_model::{Headers, Redactor, RuleId};

use super::*;

/// Rule `m1`, answering 200, with `more` laid over it.
fn rule(method: &str, url: &str, more: Value) -> Rule {
    let method = Some(method).filter(|method| !method.is_empty());
    let mut json = json!({"id": "m1", "when": {"url": url, "method": method}, "then": {"do": "respond"}});
    json.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    serde_json::from_value(json).unwrap()
}

fn responding(respond: Value) -> Rule {
    Rule { then: Outcome::Respond(serde_json::from_value(respond).unwrap()), ..rule("", "/x", json!({})) }
}

fn set(rule: Rule) -> RuleSet {
    RuleSet::default().with(rule)
}

fn plan(set: &RuleSet, method: &str, headers: &[(&str, &str)]) -> Option<Plan> {
    set.plan(&Request { method, url: "http://api.test/x?y=1", headers: &headers.iter().copied().collect() })
}

fn wire(plan: Option<Plan>) -> String {
    let Answer::Respond { status, headers, body } = plan.unwrap().answer else { panic!("not a response") };
    let headers: String = headers.iter().map(|header| format!("{}: {}\n", header.name, header.value)).collect();
    format!("{status}\n{}{}", headers.replace("access-control-", "ac-"), String::from_utf8_lossy(&body))
}

const PREFLIGHT: &[(&str, &str)] = &[
    ("Origin", "http://app.test"),
    ("Access-Control-Request-Method", "PUT"),
    ("Access-Control-Request-Headers", "a,b"),
];

#[test]
fn the_top_rule_wins_until_it_is_used_up() {
    let below = set(rule("get", "/x", json!({})));
    let both = below.with(rule("", "/*", json!({"id": "m2", "times": 1})));
    assert_eq!(both.globs(), ["*/*", "*/x*"]);
    let answers = [(); 3].map(|()| plan(&both, "GET", &[]).map(|plan| (plan.rule.0, plan.hits.unwrap())));
    assert_eq!(answers, [Some((2, 1)), Some((1, 1)), Some((1, 2))]);
    assert_eq!(both.globs(), ["*/x*"]);
    assert_eq!(both.without(&[RuleId(2)]).iter().map(|(_, hits)| hits).collect::<Vec<_>>(), [2]);
    assert_eq!(plan(&both, "POST", &[]), None);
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
    assert!(
        served(json!({"body": "{broken"}), "HEAD").ends_with("text/plain; charset=utf-8\ncache-control: no-store\n")
    );
    assert_eq!(served(json!({"status": 204, "body": "x"}), "GET"), "204\ncache-control: no-store\n");
    let headers = json!([{"name": "Content-Type", "value": "a/b"}, {"name": "Content-Encoding", "value": "gzip"}]);
    assert_eq!(
        served(json!({"body": "1", "headers": headers}), "GET"),
        "200\nContent-Type: a/b\ncache-control: no-store\n1"
    );
}

#[test]
fn another_origin_may_read_a_mock_unless_the_rule_says_otherwise() {
    let served = |name, value, cors| {
        let rule = Rule { cors, ..responding(json!({"headers": [{"name": name, "value": value}]})) };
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
    for then in [json!({"do": "respond", "status": 500}), json!({"do": "fail", "fault": "reset"})] {
        for method in ["PUT", ""] {
            let set = set(rule(method, "/x", json!({"then": then, "times": 1, "delay_ms": 50})));
            let preflight = plan(&set, "OPTIONS", PREFLIGHT).filter(|plan| plan.hits.is_none() && plan.delay.is_zero());
            assert_eq!(
                wire(preflight),
                "204\nac-allow-methods: PUT\nac-allow-headers: a,b\nac-max-age: 0\n\
                 ac-allow-origin: http://app.test\nac-allow-credentials: true\n"
            );
            assert_eq!(plan(&set, "PUT", &[]).unwrap().hits, Some(1));
            assert_eq!(plan(&set, "OPTIONS", PREFLIGHT), None);
        }
    }
}

#[test]
fn a_preflight_is_left_to_the_server_or_to_a_rule_for_options() {
    for (method, more) in [("GET", json!({})), ("", json!({"cors": false})), ("", json!({"then": {"do": "forward"}}))] {
        assert_eq!(plan(&set(rule(method, "/x", more)), "OPTIONS", PREFLIGHT), None);
    }
    let refusing = set(rule("OPTIONS", "/x", json!({"id": "m2", "then": {"do": "respond", "status": 403}})));
    assert!(wire(plan(&refusing.with(rule("PUT", "/x", json!({}))), "OPTIONS", PREFLIGHT)).starts_with("403"));
}

fn miss(set: &RuleSet, path: &str) -> Option<String> {
    let request = Request { method: "GET", url: &format!("http://a.test:81{path}"), headers: &Headers::default() };
    set.near_miss(&request, 10).map(|miss| miss.to_string().replace("m1 nearly matched: ", ""))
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
    let used = RuleSet::new(vec![(rule("", "/x", json!({"times": 2})), 2)]);
    assert_eq!(miss(&used, "/x").unwrap(), "m1 would have matched, but is used up after 2 times");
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
    assert_eq!(miss(&set(rule("POST", "/x", json!({"created": 11}))), "/x"), None);
    assert_eq!(miss(&RuleSet::new(vec![(rule("POST", "/x", json!({})), 1)]), "/x"), None);
}

#[test]
fn long_sides_show_where_they_differ() {
    let long = "/segment".repeat(30);
    let text = miss(&set(rule("", &format!("{long}/users"), json!({}))), &format!("{long}/users/")).unwrap();
    assert!(text.contains("/users/, the rule wants …") && text.ends_with("/users"), "{text}");
}

#[test]
fn a_rule_describes_itself() {
    let then = json!({"do": "respond", "body": "{\"ok\":true}"});
    let renew = rule("post", "/api/renew", json!({"then": then, "delay_ms": 300}));
    assert_eq!(renew.to_string(), r#"POST /api/renew → 200 {"ok":true} after 300 ms"#);
    let down = rule("", "/x", json!({"then": {"do": "fail", "fault": "reset"}, "times": 1, "cors": false}));
    assert_eq!(down.to_string(), "/x → fails (reset), 1 time, without CORS");
}

#[test]
fn a_rule_that_cannot_be_served_is_refused() {
    let header = |name, value| responding(json!({"headers": [{"name": name, "value": value}]}));
    assert_eq!(header("X-A", "b c").check(), Ok(()));
    for (rule, reason) in [
        (responding(json!({"status": 101})), "from 200 to 599"),
        (responding(json!({"body": "x".repeat(Rule::MAX_BODY_BYTES + 1)})), "may take 10.0 MB"),
        (header("X A", "b"), "not a header name"),
        (header("X-A", "b\r\nX-B: c"), "line break"),
        (rule("GET,POST", "/x", json!({})), "not an HTTP method"),
        (rule("", "/x", json!({"times": 0})), "at least 1"),
        (rule("", "/x", json!({"delay_ms": 600_001})), "at most 600000"),
    ] {
        assert!(rule.check().unwrap_err().message.contains(reason), "{reason}");
    }
}

#[test]
fn a_masked_rule_is_still_a_rule() {
    let headers = json!([{"name": "Set-Cookie", "value": "sid=s3cret; Path=/"}]);
    let then = json!({"do": "respond", "headers": headers, "body": "{\"token\":\"s3cret\"}"});
    let mut json =
        serde_json::to_value(rule("", "http://u:s3cret@a.test/x?token=s3cret", json!({"then": then}))).unwrap();
    Redactor::new([0; 32]).json(&mut json);
    assert!(!format!("{:?}", serde_json::from_value::<Rule>(json).unwrap()).contains("s3cret"));
}
