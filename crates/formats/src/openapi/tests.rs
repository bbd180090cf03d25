//! Descriptions in, rules out.

use std::path::Path;

use serde_json::{Value, json};
use tapline_checks::schema_errors;
use tapline_model::Result;

use super::Options;
use crate::{Imported, Input, Origin};

fn import(text: &str, seed: u64, origin: Origin) -> Result<Imported> {
    super::read(
        &Input::inline(text.as_bytes(), &|path: &Path| Ok(path.to_owned()))?,
        &Options { seed, stateful: false, origin },
    )
}

/// A description whose one response is the schema `A`.
fn of_schemas(schemas: &Value) -> String {
    let response = json!({ "content": { "application/json": { "schema": { "$ref": "#/$defs/A" } } } });
    json!({ "openapi": "3.1.0", "paths": { "/a": { "get": { "responses": { "200": response } } } }, "$defs": schemas })
        .to_string()
}

fn data(schemas: &Value, seed: u64) -> (Value, Vec<String>) {
    let Imported { rules, warnings, .. } = import(&of_schemas(schemas), seed, Origin::Drop).unwrap();
    (json!(rules[0])["then"]["respond"]["json"].take(), warnings.into_iter().map(|note| note.why).collect())
}

fn to(name: impl std::fmt::Display) -> Value {
    json!({ "$ref": format!("#/$defs/{name}") })
}

#[test]
fn examples_defaults_the_base_path_and_every_part_of_all_of_count() {
    let spec = "
openapi: 3.0.3
servers: [{url: 'https://{host}/{v}/', variables: {host: {default: api.test}, v: {default: v2}}}]
paths:
  /pets/{pet.id}:
    get:
      operationId: getPet
      responses:
        default: {content: {application/problem+json: {example: {title: Oops}}}}
        200: {content: {text/xml: {}, application/json: {examples: {cat: {value: Tom}, dog: {$ref: '#/dog'}}}}}
  /pets/mine:
    get:
      responses:
        default:
          headers: {X-Total: {schema: {type: integer, example: 4}}}
          content:
            application/json:
              schema:
                allOf:
                  - {properties: {id: {type: integer}}, example: {id: 7}}
                  - {required: [pin], properties: {age: {type: integer, minimum: 2, exclusiveMinimum: true, maximum: 3, nullable: true}, pin: {writeOnly: true}}}
dog: {value: Rex}
";
    let Imported { rules, warnings, .. } = import(spec, 0, Origin::Keep).unwrap();
    let rows: Value =
        rules.iter().map(|rule| json!([rule.name, rule.enabled, rule.when.url, json!(rule.then)["respond"]])).collect();
    let (mine, one) = ("https://api.test/v2/pets/mine", "https://api.test/v2/pets/{pet_id}");
    let problem = json!({ "status": 500, "headers": { "content-type": "application/problem+json" }, "json": { "title": "Oops" } });
    let wanted = json!([
        ["GET /pets/mine", true, mine, { "headers": { "X-Total": "4" }, "json": { "id": 7, "age": 3 } }],
        ["getPet 200 dog", false, one, { "json": "Rex" }],
        ["getPet default", false, one, problem],
        ["getPet", true, one, { "json": "Tom" }],
    ]);
    assert_eq!((rows, warnings), (wanted, Vec::new()));
}

#[test]
fn version_2_has_its_own_places_for_the_same_things() {
    let spec = "{swagger: 2.0, host: a.test, basePath: /v1, paths: {/a: {get: {responses: {200: {schema: {enum: [1]}}, 404: {examples: {text/plain: gone}}}}}}}";
    let rules = json!(import(spec, 0, Origin::Drop).unwrap().rules);
    assert_eq!(
        [&rules[1]["when"]["url"], &rules[1]["then"]["respond"]["json"], &rules[0]["then"]["respond"]["body"]],
        [&json!("/v1/a"), &json!(1), &json!("gone")]
    );
}

#[test]
fn data_holds_to_its_schema_under_any_seed() {
    let kind = |name: &str| json!({ "type": "object", "required": [name], "properties": { name: { "type": "boolean" } }, "additionalProperties": false });
    let properties = json!({
        "code": { "type": "string", "pattern": "^[A-Z]{3}-\\d+(x|y)?$", "minLength": 9 },
        "short": { "type": "string", "maxLength": 2, "example": "too long" },
        "small": { "type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01 },
        "below": { "type": "integer", "maximum": -5, "multipleOf": 7 },
        "set": { "type": "array", "items": { "enum": [1, 2, 3] }, "minItems": 3, "uniqueItems": true },
        "pair": { "prefixItems": [{ "const": 1 }, { "type": ["null", "string"] }], "items": false },
        "map": { "additionalProperties": { "type": "integer" }, "minProperties": 2 },
        "either": { "oneOf": [kind("a"), kind("b")] },
        "both": { "allOf": [{ "type": "number", "minimum": 10 }, { "type": "integer", "minimum": 3, "maximum": 11 }] },
    });
    let names: Vec<_> = properties.as_object().unwrap().keys().collect();
    let schemas = json!({ "A": { "required": names, "properties": properties } });
    for seed in 0..20 {
        let (made, warnings) = data(&schemas, seed);
        assert_eq!(schema_errors(&schemas["A"], &made).unwrap(), [""; 0], "{made}");
        assert_eq!(warnings, [r#"the example of short is not used: "too long" is longer than 2 characters"#]);
    }
    assert!(data(&schemas, 1) == data(&schemas, 1) && data(&schemas, 1) != data(&schemas, 2));
}

#[test]
fn a_discriminator_names_its_alternative() {
    let pet = json!({ "anyOf": [to("Cat")], "discriminator": { "propertyName": "kind", "mapping": { "cat": "#/$defs/Cat" } }, "properties": { "kind": { "type": "string" } } });
    assert_eq!(data(&json!({ "A": pet, "Cat": { "allOf": [to("A")] } }), 0).0, json!({ "kind": "cat" }));
}

#[test]
fn recursion_ends_and_deep_arrays_stay_small() {
    let list = |items| json!({ "type": "array", "items": items });
    let properties = json!({ "children": list(to("A")), "parent": { "anyOf": [to("A"), { "type": "null" }] }, "grid": list(list(list(json!({ "type": "integer" })))) });
    let schemas = json!({ "A": { "required": ["children", "parent", "grid"], "properties": properties } });
    let (made, warnings) = data(&schemas, 0);
    assert!(warnings.is_empty() && made["grid"][0][0][0].is_number() && made.to_string().len() < 1000, "{made}");
    assert_eq!([&made["children"][0]["children"], &made["parent"]["parent"]], [&json!([]), &Value::Null]);
}

#[test]
fn what_passes_a_budget_is_a_warning_on_its_operation() {
    let wide = |required: bool| {
        let names: Vec<_> = (0..10).map(|n| format!("p{n}")).collect();
        let level = |n: usize| json!({ "required": names[..10 * usize::from(required)], "properties": names.iter().map(|name| (name, to(n + 1))).collect::<Value>() });
        (0..30)
            .map(|n| (n.to_string(), level(n)))
            .chain([("30".into(), json!({})), ("A".into(), to(0))])
            .collect::<Value>()
    };
    for (schemas, why) in [
        (wide(false), "optional data was left out"),
        (wide(true), "requires more than the budgets"),
        (json!({ "A": { "required": ["a"], "properties": { "a": to("A") } } }), "requires more than the budgets"),
        (json!({ "A": { "type": "array", "minItems": 4_000_000_000_u64 } }), "requires more than the budgets"),
        (json!({ "A": { "type": "integer", "minimum": 2, "maximum": 1 } }), "breaks the schema"),
        (json!({ "A": { "$ref": "https://schemas.test/a.json" } }), "never fetched"),
    ] {
        let (made, warnings) = data(&schemas, 0);
        assert!(
            warnings.iter().any(|warning| warning.contains(why)) && made.to_string().len() < 100_000,
            "{why}: {warnings:?}"
        );
    }
}

#[test]
fn long_chains_and_loops_of_schemas_end() {
    let forms: [fn(Value) -> Value; 3] = [
        |next| json!({ "allOf": [next] }),
        |next| json!({ "required": ["a"], "properties": { "a": next } }),
        |next| json!({ "properties": { "a": next } }),
    ];
    for (form, length) in forms.into_iter().flat_map(|form| [1, 40, 1000].map(|length| (form, length))) {
        let chain = (0..length).map(|n| (n.to_string(), form(to((n + 1) % length))));
        assert!(data(&chain.chain([("A".into(), to(0))]).collect(), 0).0.is_object());
    }
}

#[test]
fn a_broken_reference_is_pointed_at() {
    for (schema, why) in
        [(to("B"), "nothing is there"), (to("A"), "circle"), (json!({ "$ref": "none.yaml" }), "cannot read")]
    {
        let message = import(&of_schemas(&json!({ "A": schema })), 0, Origin::Drop).unwrap_err().message;
        assert!(message.starts_with("/paths/~1a/get/responses/200: $ref") && message.contains(why), "{message}");
    }
}
