//! Descriptions in, and what their rules then answer.

use super::Options;
use crate::testing::{Mock, input, notes};
use crate::{Imported, Origin};

fn import(text: &str, stateful: bool) -> Imported {
    super::read(&input(text), &Options { seed: 0, stateful, origin: Origin::Drop }).unwrap()
}

/// The body that a media type gives, and what the import says.
fn body(kind: &str, media: &str) -> (String, String) {
    let imported = import(
        &format!(
            "{{openapi: 3.2.0, paths: {{/a: {{get: {{responses: {{200: {{content: {{'{kind}': {media}}}}}}}}}}}}}}}"
        ),
        false,
    );
    (Mock::of(&imported).answer("GET /a")[4..].to_owned(), notes(&imported))
}

#[test]
fn version_3_2_is_read() {
    let imported = import(
        "
openapi: 3.2.0
$self: https://a.test/api.yaml
webhooks: {moved: {}}
paths:
  /a:
    query: {responses: {200: {content: {application/json: {$ref: 'https://a.test/api.yaml#/components/mediaTypes/A'}}}}}
    additionalOperations:
      COPY: {responses: {201: {content: {application/json: {schema: {$ref: 'urn:n'}}}}}}
components:
  mediaTypes: {A: {examples: {one: {dataValue: [1.10, 18446744073709551617]}}}}
  schemas: {N: {$id: 'urn:n', const: 2}}
",
        false,
    );
    Mock::of(&imported).answers(&[("QUERY /a", "200 [1.10,18446744073709551617]"), ("COPY /a", "201 2")]);
    assert_eq!(notes(&imported), "moved: no rule sends a webhook\n");
}

#[test]
fn a_body_is_written_in_its_media_type() {
    let event = "{itemSchema: {required: [data], properties: {event: {const: e}, data: {type: string, contentSchema: {const: [1]}}}}}";
    let parcel = "{schema: {xml: {name: p, namespace: 'urn:p'}, properties: {id: {const: 1, xml: {attribute: true}}, \
        to: {const: 'A & B'}, tags: {xml: {wrapped: true}, items: {const: t, xml: {name: tag}}}}}}";
    for (kind, media, wanted) in [
        ("application/jsonl", "{itemSchema: {const: {a: 1}}}", "{\"a\":1}\n{\"a\":1}\n"),
        ("text/event-stream", event, "event: e\ndata: [1]\n\nevent: e\ndata: [1]\n\n"),
        ("application/json", "{examples: {a: {dataValue: 1, serializedValue: ' 1.0'}}}", " 1.0"),
        ("text/csv", "{example: [{a: 1, b: 'x,y'}]}", "a,b\r\n1,\"x,y\"\r\n"),
        ("text/plain", "{example: 1.10}", "1.10"),
        ("text/plain", "{schema: {properties: {a: {const: 1}}}}", "{\"a\":1}"),
        (
            "application/xml",
            parcel,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<p xmlns=\"urn:p\" id=\"1\"><to>A &amp; B</to><tags><tag>t</tag></tags></p>\n",
        ),
    ] {
        assert_eq!(body(kind, media), (wanted.to_owned(), String::new()));
    }
}

#[test]
fn a_bad_example_costs_only_itself() {
    let zip = "zip: {type: string, enum: ['1'], example: 5}";
    for (media, warning) in [
        (
            format!("{{schema: {{properties: {{unit: {{type: string, example: EUR}}, {zip}}}}}}}"),
            "the example of zip is not used",
        ),
        (
            format!("{{schema: {{example: {{unit: EUR, zip: 1}}, properties: {{unit: {{type: string}}, {zip}}}}}}}"),
            "only part of the example",
        ),
        (
            "{examples: {a: {$ref: '#/gone'}, b: {value: {unit: EUR, zip: '1'}}}}".to_owned(),
            "the example a is not used",
        ),
    ] {
        let (body, said) = body("application/json", &media);
        assert!(body == r#"{"unit":"EUR","zip":"1"}"# && said.contains(warning), "{body} {said}");
    }
}

#[test]
fn no_route_is_lost_or_shadowed_in_silence() {
    let imported = import(
        "
openapi: 3.0.3
servers: [{url: /v1}]
paths:
  /: {get: {responses: {200: {}}}}
  /#Action=List: {get: {parameters: [{name: Action, in: query}], responses: {201: {}}}}
  /a/{id}: {get: {responses: {202: {}}}}
  /a/{name}#old: {get: {responses: {203: {}}}}
  /a/{id}?all: {get: {responses: {206: {}}}}
",
        false,
    );
    Mock::of(&imported).answers(&[
        ("GET /v1/", "200 "),
        ("GET /v1", "200 "),
        ("GET /v1/?Action=List", "201 "),
        ("GET /v1/a/1", "202 "),
        ("GET /v1/a/1?all", "206 "),
    ]);
    assert_eq!(
        notes(&imported),
        "GET /a/{name}#old: it is switched off, since its requests look like those of GET /a/{id}\n"
    );
}

#[test]
fn a_collection_answers_as_its_description_says() {
    let imported = import(
        "
openapi: 3.0.3
x-item: &item {required: [id, owner], properties: {id: {type: string, example: p-09}, owner: {example: Ada}}}
paths:
  /a:
    get: {responses: {200: {content: {application/json: {schema: {properties: {total: {example: 9}, rows: {items: *item}}}}}}}}
    post:
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {properties: {kg: {type: number}, pin: {writeOnly: true}}}}}}
      responses: {201: {content: {application/json: {schema: {properties: {data: *item}}}}}}
  /a/{id}:
    put: {responses: {200: {content: {application/json: {schema: *item}}}}}
    delete: {responses: {200: {content: {application/json: {example: {ok: true}}}}, 404: {content: {application/json: {example: {code: 4}}}}}}
",
        true,
    );
    Mock::of(&imported).answers(&[
        ("POST /a kg=1.50&pin=1", r#"201 {"data":{"kg":1.50,"id":"p-10","owner":"Ada"}}"#),
        ("PUT /a/p-10 {}", r#"200 {"id":"p-10","owner":"Ada"}"#),
        ("DELETE /a/p-09", r#"200 {"ok":true}"#),
        ("DELETE /a/p-09", r#"404 {"code":4}"#),
        ("GET /a", r#"200 {"total":1,"rows":[{"id":"p-10","owner":"Ada"}]}"#),
    ]);
}

#[test]
fn a_property_that_can_have_no_value_costs_only_itself() {
    let schema = "{schema: {type: object, properties: {name: {example: Rex}, size: {type: string, enum: [1, 2]}}}}";
    let (body, notes) = body("application/json", schema);
    assert_eq!(body, r#"{"name":"Rex"}"#);
    assert!(notes.contains("at /size, which is left out"), "{notes}");
}
