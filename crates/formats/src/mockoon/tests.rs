//! Environments in, and what their rules then answer.

use serde_json::{Value, json};

use crate::Imported;
use crate::testing::{Mock, input, notes};

fn import(routes: Value) -> Imported {
    let data = json!([{ "id": "b1", "name": "Parcels", "value": "[{{#repeat 2}}{\"id\": {{@index}} }{{/repeat}}]" }]);
    super::read(&input(&json!({ "endpointPrefix": "v1", "routes": routes, "data": data }).to_string())).unwrap()
}

fn route(method: &str, endpoint: &str, responses: Value) -> Value {
    json!({ "type": "http", "method": method, "endpoint": endpoint, "responses": responses })
}

fn answer(body: &str, rules: Value) -> Value {
    json!({ "statusCode": 200, "body": body, "rules": rules })
}

fn rule(target: &str, name: &str, operator: &str, value: &str) -> Value {
    json!({ "target": target, "modifier": name, "operator": operator, "value": value })
}

#[test]
fn rules_choose_a_response_and_the_default_comes_last() {
    let mut both = answer("both", json!([rule("query", "a", "regex", "^x"), rule("params", "id", "equals", "2")]));
    both["rulesOperator"] = "AND".into();
    let either =
        answer("either", json!([rule("body", "user.age", "equals", "7"), rule("body", "name", "regex_i", "ADA")]));
    let unread = answer("never", json!([rule("global_var", "a", "equals", "1")]));
    let imported =
        import(json!([route("all", "parcel(s)?/:id?", json!([answer("usual", json!([])), both, either, unread]))]));
    Mock::of(&imported).answers(&[
        ("GET /v1/parcels/2?a=xy", "200 both"),
        ("GET /v1/parcels/3?a=xy", "200 usual"),
        (r#"POST /v1/parcel {"user":{"age":7}}"#, "200 either"),
        ("POST /v1/parcel name=ada", "200 either"),
        ("GET /parcels", "-"),
    ]);
    assert!(notes(&imported).contains("a rule on global_var"));
}

#[test]
fn sequential_responses_begin_again() {
    let mut route = route("get", "n", json!([answer("1", json!([])), answer("2", json!([]))]));
    route["responseMode"] = "SEQUENTIAL".into();
    Mock::of(&import(json!([route]))).answers(&[
        ("GET /v1/n", "200 1"),
        ("GET /v1/n", "200 2"),
        ("GET /v1/n", "200 1"),
    ]);
}

#[test]
fn templates_are_translated_or_named() {
    let body = "{{urlParam 'id'}} {{queryParam 'q' 'none'}} {{body 'a.0'}} [{{# repeat (queryParam 'n' '1') }}x,{{/ repeat }}]";
    let known = route("post", "t/:id", json!([answer(body, json!([]))]));
    let imported = import(json!([known, route("get", "u", json!([answer("{{jwtPayload 'a'}}", json!([]))]))]));
    Mock::of(&imported).answers(&[(r#"POST /v1/t/4?n=2 {"a":["b"]}"#, "200 4 none b [x,x]"), ("GET /v1/u", "-")]);
    assert_eq!(notes(&imported), "GET /u 200: its template has Mockoon's helper jwtPayload\n");
}

#[test]
fn a_crud_route_is_a_collection() {
    let crud =
        json!({ "type": "crud", "endpoint": "parcels", "responses": [{ "databucketID": "b1", "statusCode": 200 }] });
    Mock::of(&import(json!([crud]))).answers(&[
        (r#"POST /v1/parcels {"kg":1.50}"#, r#"201 {"kg":1.50,"id":2}"#),
        ("GET /v1/parcels/1", r#"200 {"id":1}"#),
    ]);
}

#[test]
fn a_collection_names_the_headers_that_it_loses() {
    let says_so = |name: &str| {
        let responses = json!([{ "databucketID": "b1", "headers": [{ "key": name, "value": "a" }] }]);
        notes(&import(json!([{ "type": "crud", "endpoint": "parcels", "responses": responses }])))
            .contains("without the headers")
    };
    assert_eq!([says_so("X-Total"), says_so("Content-Type")], [true, false]);
}

#[test]
fn a_dot_in_a_query_rule_leads_into_brackets() {
    let chosen = |name: &str| answer(name, json!([rule("query", name, "equals", "1")]));
    let imported =
        import(json!([route("get", "a", json!([answer("usual", json!([])), chosen("f.a"), chosen("f\\.b")]))]));
    Mock::of(&imported).answers(&[("GET /v1/a?f[a]=1", "200 f.a"), ("GET /v1/a?f.b=1", "200 f\\.b")]);
}
