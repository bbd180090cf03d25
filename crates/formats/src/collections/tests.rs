//! Collections in, and what their rules then answer.

use serde_json::{Value, json};
use tapline_model::Redactor;

use super::{bruno, insomnia, postman};
use crate::testing::{Mock, input, notes};
use crate::{Format, Imported, Origin, openapi, replay};

fn import(text: &str, format: Format) -> Imported {
    let input = input(text);
    assert_eq!(Format::of(&input), Ok(format));
    let collection = match format {
        Format::Postman => postman::read(&input.value),
        Format::Bruno => bruno::read(&input.value),
        _ => insomnia::read(&input, &openapi::Options { seed: 0, stateful: false, origin: Origin::Drop }),
    };
    collection
        .unwrap()
        .into_rules(&replay::Options { origin: Origin::Drop, ..Default::default() }, &Redactor::new([1; 32]))
}

fn saved(name: &str, request: Value, code: u16, body: &str) -> Value {
    json!({ "name": name, "originalRequest": request, "code": code, "body": body })
}

#[test]
fn postman_gives_the_success_unless_another_answer_has_the_request() {
    let of_id = |id: &str| json!({ "url": { "host": ["{{base}}"], "path": ["parcels", ":id"], "variable": [{ "key": "id", "value": id }] } });
    let post =
        |raw: &str| json!({ "method": "POST", "url": "{{base}}/parcels", "body": { "mode": "raw", "raw": raw } });
    let items = json!([
        { "name": "One", "response": [saved("Gone", of_id("0"), 404, "gone"), saved("Fine", of_id("7"), 200, "7"), saved("Down", of_id("7"), 503, "")] },
        { "name": "Mine", "request": "{{base}}/parcels/mine", "response": [{ "code": 200, "body": "mine" }] },
        { "name": "Add", "response": [saved("Made", post(r#"{"kg":1}"#), 201, "made"), saved("Heavy", post(r#"{"kg":99}"#), 422, "heavy"), saved("Empty", post("{}"), 400, "")] },
        { "name": "Later", "request": "{{other}}/later" },
    ]);
    let collection = json!({ "item": [{ "name": "Parcels", "item": items }], "variable": [{ "key": "base", "value": "https://a.test/v1" }] });
    let imported = import(&collection.to_string(), Format::Postman);
    let mock = Mock::of(&imported);
    mock.answers(&[
        ("GET /v1/parcels/3", "200 7"),
        ("GET /v1/parcels/0", "404 gone"),
        ("GET /v1/parcels/mine", "200 mine"),
        (r#"POST /v1/parcels {"kg":5}"#, "201 made"),
        (r#"POST /v1/parcels {"kg":99}"#, "422 heavy"),
        ("GET /later", "-"),
    ]);
    let said = notes(&imported);
    for part in [
        "One: Down: it is switched off",
        "Add: Empty: it is switched off",
        "{{other}} has no value",
        "Later: it has no saved answer",
    ] {
        assert!(said.contains(part), "{part} in {said}");
    }
}

#[test]
fn a_saved_secret_reaches_no_rule() {
    let request = json!({ "url": "https://a.test/me?api_key=Zx81kq0PlmB7" });
    let answer = saved("Me", request, 200, r#"{"access_token":"q7Zx4Lm9q7Zx4Lm9"}"#);
    let imported = import(&json!({ "item": [{ "response": [answer] }] }).to_string(), Format::Postman);
    assert!(!json!(imported.rules).to_string().contains("Zx") && imported.replaced.len() == 1);
}

#[test]
fn a_bru_file_gives_its_examples_whatever_its_line_ends() {
    let bru = "meta {\n  name: List\n  type: http\n}\n\nget {\n  url: http://a.test/parcels\n}\n\nexample {\n  name: Page\n  \n  request: {\n    url: http://a.test/parcels?page=2\n    method: GET\n  }\n\n  response: {\n    status: {\n      code: 206\n    }\n\n    body: {\n      content: '''\n        {\n          \"a\": 1.10\n        }\n      '''\n    }\n  }\n}\n";
    for text in [bru.to_owned(), bru.replace('\n', "\r\n")] {
        Mock::of(&import(&text, Format::Bruno)).answers(&[("GET /parcels", "206 {\n  \"a\": 1.10\n}")]);
    }
    assert!(super::bru::item("meta {\n  name: a\n").unwrap_err().message.contains("line 1 is never closed"));
}

#[test]
fn open_collection_is_read_as_bruno() {
    let text = "opencollection: 1.0.0\nitems:\n- info: {name: A, type: http}\n  http: {method: PUT, url: 'a.test/a'}\n  examples: [{response: {status: 202, body: {data: ok}}}]\n- info: {name: B, type: grpc}";
    let imported = import(text, Format::Bruno);
    Mock::of(&imported).answers(&[("PUT /a", "202 ok")]);
    assert_eq!(notes(&imported), "B: it is not an HTTP request\n");
}

#[test]
fn insomnia_gives_its_mocks_and_its_description_and_names_the_rest() {
    let resources = json!([
        { "_id": "w", "_type": "workspace" },
        { "_id": "e", "parentId": "w", "_type": "environment", "data": { "api": { "url": "http://a.test/v2" } } },
        { "_id": "r", "parentId": "w", "_type": "request", "name": "Ask", "method": "GET", "url": "{{ _.api.url }}/ask" },
        { "_type": "mock_route", "name": "/tea", "method": "GET", "statusCode": 418, "body": "pot" },
        { "_type": "api_spec", "contents": "openapi: 3.0.0\npaths: {/a: {get: {responses: {204: {}}}}}" },
    ]);
    let imported = import(&json!({ "__export_format": 4, "resources": resources }).to_string(), Format::Insomnia);
    Mock::of(&imported).answers(&[("GET /tea", "418 pot"), ("GET /a", "204 "), ("GET /v2/ask", "-")]);
    assert!(
        imported.rules.iter().any(|rule| rule.when.reach().contains("/v2/ask"))
            && notes(&imported).contains("Ask: it has no")
    );

    let mock = "type: mock.insomnia.rest/5.0\nroutes: [{name: /tea, method: POST, statusCode: 201, body: made}]";
    Mock::of(&import(mock, Format::Insomnia)).answers(&[("POST /tea", "201 made")]);
}

#[test]
fn what_a_collection_signs_in_with_stays_out_of_its_rules() {
    let secrets = ["Zq81hdJ27dnQ0xLp", "Hh27dnQ0xLpZq81d", "tk9Xq7Lm2Zt41vBn", "Lm2Zt41vBntk9Xq7"];
    let request = json!({
        "url": "https://a.test/k/{{partner}}/x",
        "header": [{ "key": "X-Api-Key", "value": secrets[1] }],
        "auth": { "type": "bearer", "bearer": [{ "key": "token", "value": secrets[2] }] },
    });
    let collection = json!({
        "item": [{ "request": request, "response": [{ "code": 200, "body": format!("{} {{{{host}}}}", secrets.join(" ")) }] }],
        "variable": [{ "key": "partner", "value": secrets[0], "type": "secret" }, { "key": "host", "value": "parcels.test" }],
        "auth": { "type": "apikey", "apikey": [{ "key": "key", "value": "X-Partner" }, { "key": "value", "value": secrets[3] }] },
    });
    let imported = import(&collection.to_string(), Format::Postman);
    let written = json!(imported.rules).to_string();
    assert!(!secrets.iter().any(|secret| written.contains(secret)), "{written}");
    assert!(Mock::of(&imported).answer("GET /k/any/x").ends_with(" parcels.test"));
}

#[test]
fn a_saved_answer_is_served_in_its_charset() {
    let header = json!([{ "key": "Content-Type", "value": "text/plain; charset=ISO-8859-1" }]);
    let item =
        json!([{ "request": "https://a.test/a", "response": [{ "code": 200, "body": "café", "header": header }] }]);
    let imported = import(&json!({ "item": item }).to_string(), Format::Postman);
    assert_eq!(json!(imported.rules[0].then)["respond"]["base64"], "Y2Fm6Q==");
}
