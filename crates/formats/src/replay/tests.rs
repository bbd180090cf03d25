//! Traffic in, and what its rules then answer.

use serde_json::{Value, json};
use tapline_model::{Headers, Redactor};
use tapline_rules::{Answer, Content, Imagined, Live, Request, RuleSet};

use super::Options;
use crate::{Imported, Note, har};

const NOW: i64 = 1_740_830_400_000;

/// `request` is a method, a path and perhaps a body.
fn entry(request: &str, answer: &str) -> Value {
    let (method, url, body) = parts(request);
    json!({
        "startedDateTime": "2025-03-01T12:00:00Z",
        "request": { "method": method, "url": url, "postData": { "mimeType": mime(body), "text": body } },
        "response": { "status": 200, "content": { "text": answer, "mimeType": "application/json" } },
    })
}

fn parts(request: &str) -> (&str, String, &str) {
    let mut words = request.splitn(3, ' ');
    let (method, path) = (words.next().unwrap(), words.next().unwrap());
    (
        method,
        if path.starts_with('/') { format!("https://a.test{path}") } else { path.into() },
        words.next().unwrap_or_default(),
    )
}

fn mime(body: &str) -> &str {
    if body.contains('=') { "application/x-www-form-urlencoded" } else { "application/json" }
}

fn import(entries: impl IntoIterator<Item = Value>, options: &Options) -> Imported {
    super::rules(&har::tests::read(entries.into_iter().collect()).unwrap(), options, &Redactor::new([7; 32]))
}

/// Each of `then` is a request and its answer, or `-` for none.
#[track_caller]
fn replays(recorded: &[(&str, &str)], options: &Options, then: &[(&str, &str)]) {
    let rules = import(recorded.iter().map(|(request, answer)| entry(request, answer)), options).rules;
    let set = RuleSet::default().replaced(rules.into_iter().map(|rule| Live::new(rule, 0, 0)).collect(), false);
    for (request, wanted) in then {
        let (method, url, body) = parts(request);
        let headers = Headers::from_iter([("content-type", mime(body))]);
        let plan =
            set.plan(&Request { body: Some(body.as_bytes()), ..Request::new(method, &url, &headers) }, &Imagined(0));
        let got = match plan.map(|plan| plan.answer) {
            Some(Answer::Respond(tapline_rules::Response { content: Content::Whole(body), .. })) => body,
            _ => "-".into(),
        };
        assert_eq!(got, wanted, "{request}");
    }
}

#[test]
fn a_body_that_nests_deeper_than_a_rule_may_is_not_matched_on() {
    for levels in [108, 109, 126, 127, 128, 129] {
        let request = format!("POST /deep {}1{}", "[".repeat(levels), "]".repeat(levels));
        let imported = import([entry(&request, "1")], &Options::default());
        assert_eq!(imported.rules[0].check(), Ok(()));
        assert_eq!(imported.warnings.is_empty(), levels == 108 || !imported.rules[0].when.body.is_empty(), "{levels}");
        replays(&[(&request, "1")], &Options::default(), &[(&request, "1")]);
    }
}

#[test]
fn responses_come_in_their_recorded_order() {
    let recorded = [("GET /n", "1"), ("PUT /n", "ok"), ("GET /n", "1"), ("GET /n", "2")];
    replays(&recorded, &Options::default(), &[&recorded[..], &[("GET /n", "2")]].concat());
}

#[test]
fn what_is_volatile_or_secret_is_not_matched_and_the_rest_is() {
    let first = format!("GET /q?page=1&_=17&at={NOW}&access_token=k9Xq7Lm2Zt&cursor=a");
    let recorded = [("GET /q", "bare"), (&*first, "one"), ("GET /q?tag=a&tag=b", "tags"), ("GET /a*{b}/:c", "odd")];
    let then = [
        ("GET /q?cursor=z&at=5&page=1&access_token=other", "one"),
        ("GET /q?page=2", "-"),
        ("GET /q?_=9", "bare"),
        ("GET /q?tag=b&tag=a", "tags"),
        ("GET /q?tag=a", "-"),
        ("GET /a*%7Bb%7D/:c", "odd"),
        ("GET /axb/d", "-"),
    ];
    replays(&recorded, &Options { ignore: vec!["cursor".into()], ..Options::default() }, &then);
}

#[test]
fn bodies_are_compared_by_their_fields() {
    let recorded = [
        (r#"POST /s {"q":"a"}"#, "less"),
        (r#"POST /s {"q":"a","n":2,"meta":{"requestId":"x","tab":1}}"#, "more"),
        ("POST /f user=ann&password=tr0ub4dor", "in"),
    ];
    let then = [
        (r#"POST /s { "meta": {"tab": 2}, "n": 2.0, "q": "a" }"#, "more"),
        (r#"POST /s {"q":"a"}"#, "less"),
        (r#"POST /s {"q":"b"}"#, "-"),
        ("POST /f password=other&user=ann", "in"),
        ("POST /f user=bob", "-"),
    ];
    replays(&recorded, &Options { ignore: vec!["meta.tab".into()], ..Options::default() }, &then);
}

#[test]
fn graphql_is_told_apart_by_operation_and_variables() {
    let recorded = [
        (r#"POST /g {"query":"query Me { id }"}"#, "me"),
        (r#"POST /g {"query":"query Pet($n: ID) { id }","variables":{"n":1}}"#, "one"),
        (r#"POST /g {"query":"query Pet($n: ID) { id }","variables":{"n":2}}"#, "two"),
        (r#"POST /g {"query":"{ unnamed }"}"#, "unnamed"),
        (r#"POST /g [{"operationName":"Me"},{"operationName":"Cart"}]"#, "batch"),
        ("GET /g?operationName=Me&extensions=%7B%7D", "got"),
    ];
    let edited =
        [(r#"POST /g {"query":"query Me { id name }"}"#, "me"), (r#"POST /g {"query":"query Cart { id }"}"#, "-")];
    replays(&recorded, &Options::default(), &recorded.iter().rev().chain(&edited).copied().collect::<Vec<_>>());
}

#[test]
fn an_origin_is_kept_dropped_or_remapped() {
    for (origin, answers) in
        [("keep", ["1", "-"]), ("drop", ["1", "1"]), ("https://a.test=http://localhost:3000", ["-", "1"])]
    {
        let then = [("GET /x", answers[0]), ("GET http://localhost:3000/x", answers[1])];
        replays(&[("GET /x", "1")], &Options { origin: origin.parse().unwrap(), ..Options::default() }, &then);
    }
}

#[test]
fn no_credential_is_stored_and_code_and_labels_stay() {
    let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.";
    let body = json!({ "token": "SECRET1abc9", "jwt": format!("{jwt}SECRET2abcdefgh"), "labels": { "password": "Your password" } });
    let mut login = entry(r#"POST /in {"user":"ann","password":"SECRET3xyz"}"#, &body.to_string());
    let header = |name, value| json!({ "name": name, "value": value });
    login["request"]["headers"] = json!([header("authorization", "Bearer SECRET4abcdef12")]);
    login["response"]["headers"] =
        json!([header("set-cookie", "s=SECRET5; HttpOnly\ntheme=dark"), header("location", "/?token=SECRET6ab")]);
    let mut script = entry("GET /by/SECRET1abc9/app.js", "go({token: read(), key: 'SECRET4abcdef12'})");
    script["response"]["content"]["mimeType"] = "text/javascript".into();
    let stored = json!(import([login, script], &Options::default()).rules).to_string();
    assert!(!stored.contains("SECRET") && !stored.contains("masked"), "{stored}");
    for kept in
        [jwt, "Your password", "theme=dark", "s=redacted; HttpOnly", "/by/*/app.js", "{token: read(), key: 'redacted'}"]
    {
        assert!(stored.contains(kept), "{kept} in {stored}");
    }
}

#[test]
fn ordinary_values_stay_and_what_is_replaced_is_named() {
    let mut me = entry("GET /me", r#"{"org":"northwind-trading-europe","token":"PLUM"}"#);
    me["request"]["headers"] = json!([{ "name": "cookie", "value": "last_org=northwind-trading-europe" }]);
    let mut page =
        entry("GET /", r#"<meta name="csrf-token" content="q7Zx4Lm9"><script>go({apiKey:"Lm9q7Zx4"})</script>"#);
    page["response"]["content"]["mimeType"] = "text/html".into();
    page["response"]["headers"] = json!([{ "name": "set-cookie", "value": "sid=1; HttpOnly" }]);
    let Imported { rules, replaced, .. } = import([me, page], &Options::default());
    assert_eq!(json!(rules[0].then)["respond"]["body"], r#"{"org":"northwind-trading-europe","token":"PLUM"}"#);
    assert!(!json!(rules).to_string().contains("q7Zx"));
    assert_eq!(replaced, [Note::new("GET /", r#"answers with "redacted" in place of apiKey, cookie sid, csrf-token"#)]);
}

#[test]
fn an_ordinary_value_under_token_tells_requests_apart() {
    let recorded = [("GET /price?token=ETH", "1"), ("GET /price?token=BTC", "2")];
    replays(&recorded, &Options::default(), &[recorded[1], recorded[0]]);
}

#[test]
fn recordings_are_merged_only_if_their_answers_allow_it() {
    let (first, second) = ("GET /price?timestamp=1577836800", "GET /price?timestamp=1609459200");
    let recorded = [(first, "1"), (second, "2")];
    replays(&recorded, &Options::default(), &[recorded[1], recorded[1], recorded[0], ("GET /price?timestamp=5", "1")]);
    assert_eq!(import([entry(first, "1"), entry(second, "1")], &Options::default()).rules.len(), 1);
    let logins = [entry("POST /in password=tr0ub4dor", "no"), entry("POST /in password=c0rrecth0rse", "yes")];
    let Imported { rules, warnings, .. } = import(logins, &Options::default());
    assert!(rules.len() == 1 && warnings[0].why.ends_with("no rule holds: password"), "{warnings:?}");
}

#[test]
fn what_would_not_be_the_same_is_left_out_with_its_reason() {
    for (response, why) in [
        (json!({ "status": 200, "content": { "text": "[1,", "size": 900 } }), "truncated"),
        (json!({ "status": 200, "content": { "size": 900 } }), "missing"),
        (json!({ "status": 200, "content": { "text": "a" }, "_unfinished": true }), "did not finish"),
        (json!({ "status": -1, "_failureText": "net::ERR_FAILED" }), "it failed"),
        (json!({ "status": 304 }), "cache"),
    ] {
        let Imported { rules, left_out, .. } =
            import([json!({ "request": entry("GET /x", "")["request"], "response": response })], &Options::default());
        assert!(rules.is_empty() && left_out[0].why.contains(why), "{left_out:?}");
    }
}

#[test]
fn a_socket_answers_each_message_with_what_followed_it() {
    let message =
        |kind, ms: i64, data| json!({ "type": kind, "time": (NOW + ms) as f64 / 1000.0, "opcode": 1, "data": data });
    let mut socket = entry("GET wss://a.test/live", "");
    socket["response"] = json!({ "status": 101 });
    socket["_webSocketMessages"] = json!([
        message("receive", 5, "hi"),
        message("send", 20, r#"{"op":"ask","nonce":4}"#),
        message("receive", 50, "42")
    ]);
    let script = json!({ "on_open": { "after_ms": 5, "send": "hi" }, "on_message": [{ "json": { "op": "ask" }, "then": { "after_ms": 30, "send": "42" } }] });
    assert_eq!(json!(import([socket], &Options::default()).rules[0].then), json!({ "socket": script }));
}

#[test]
fn requests_that_differ_past_a_double_are_told_apart() {
    let both =
        [(r#"POST /pay {"wei":100000000000000000001}"#, "1"), (r#"POST /pay {"wei":100000000000000000002}"#, "2")];
    let respelled = (r#"POST /pay {"wei":1.00000000000000000002e20}"#, "2");
    replays(&both, &Options::default(), &[both[1], both[0], respelled, (r#"POST /pay {"wei":1e20}"#, "-")]);
}
