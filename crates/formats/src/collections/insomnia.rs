//! Insomnia's exports, formats 4 and 5. A request has no saved answer in them; a mock's routes and a design
//! document's description have.

use std::collections::HashMap;

use serde_json::Value;
use tapline_model::{Error, Result};
use tapline_rules::json::at;

use super::{Collection, NOT_HTTP, Scope, items, text};
use crate::{Input, openapi};

/// Folders are inside each other no deeper than this, unless they are in a circle.
const DEEPEST: usize = 64;
/// How the types begin that are read with a request, or that only the client has a use for.
const PASSED_OVER: [&str; 9] = [
    "workspace",
    "request_group",
    "environment",
    "api_spec",
    "mock",
    "cookie_jar",
    "unit_test",
    "proto_",
    "websocket_payload",
];

pub fn read(input: &Input, options: &openapi::Options) -> Result<Collection> {
    let document = &input.value;
    let mut collection = Collection::default();
    let mut descriptions = Vec::new();
    if let Some(kind) = document["type"].as_str() {
        if !["collection", "spec", "mock"].iter().any(|read| kind.starts_with(read)) {
            return Err(Error::invalid(format!("it is Insomnia's {kind}, which has no requests and no mocks")));
        }
        let (mut scope, environment) = (Scope::default(), &document["environments"]);
        define(&mut scope, "", &environment["subEnvironments"][0]["data"]);
        define(&mut scope, "", &environment["data"]);
        add_children(&document["collection"], &scope, &mut collection);
        items(&document["routes"]).for_each(|route| add_route(route, &mut collection));
        descriptions.push(&document["spec"]["contents"]);
    } else {
        let resources = document["resources"].as_array();
        let resources = resources.ok_or_else(|| at("/resources", "expected the list of an Insomnia export"))?;
        add_resources(resources, &mut collection);
        descriptions.extend(resources.iter().filter(|it| it["_type"] == "api_spec").map(|spec| &spec["contents"]));
    }
    for written in descriptions.into_iter().filter(|written| !text(written).trim().is_empty()) {
        let value = written.as_str().map_or_else(|| Ok(written.clone()), |text| input.parse(text));
        match value.and_then(|value| openapi::read(&Input::of_value(value, input.allow), options)) {
            Ok(described) => {
                collection.imported.rules.extend(described.rules);
                collection.imported.left_out.extend(described.left_out);
                collection.imported.warnings.extend(described.warnings);
            }
            Err(error) => collection.leave_out("its OpenAPI description", &error.message),
        }
    }
    Ok(collection)
}

/// An object's fields are named as `db.host`.
fn define(scope: &mut Scope, prefix: &str, data: &Value) {
    for (name, value) in data.as_object().into_iter().flatten() {
        match value {
            Value::Object(_) => define(scope, &format!("{prefix}{name}."), value),
            _ if text(value).is_empty() => {}
            _ => _ = scope.variables.0.insert(format!("{prefix}{name}"), text(value)),
        }
    }
}

fn enter(scope: &mut Scope, folder: &Value) {
    scope.folders.push(text(&folder["name"]));
    define(scope, "", &folder["environment"]);
}

/// Format 5 is a tree.
fn add_children(children: &Value, scope: &Scope, collection: &mut Collection) {
    for child in items(children) {
        if child.get("method").is_some() {
            add_request(child, scope, collection);
        } else if child.get("url").is_some() {
            collection.leave_out(&text(&child["name"]), NOT_HTTP);
        } else {
            let mut inner = scope.clone();
            enter(&mut inner, child);
            add_children(&child["children"], &inner, collection);
        }
    }
}

/// Format 4 is a list, in which each names its parent.
fn add_resources(resources: &[Value], collection: &mut Collection) {
    let by_id: HashMap<&Value, &Value> = resources.iter().map(|resource| (&resource["_id"], resource)).collect();
    let mut environments = HashMap::new();
    for environment in resources.iter().filter(|resource| resource["_type"] == "environment") {
        environments.entry(&environment["parentId"]).or_insert(environment);
    }
    for resource in resources {
        match resource["_type"].as_str().unwrap_or_default() {
            "mock_route" => add_route(resource, collection),
            "request" => {
                let parent = |child: &Value| by_id.get(&child["parentId"]).copied();
                let parents: Vec<_> =
                    std::iter::successors(parent(resource), |child| parent(child)).take(DEEPEST).collect();
                let mut scope = Scope::default();
                for parent in parents.into_iter().rev() {
                    if parent["_type"] == "request_group" {
                        enter(&mut scope, parent);
                    } else if let Some(base) = environments.get(&parent["_id"]) {
                        define(
                            &mut scope,
                            "",
                            environments.get(&base["_id"]).map_or(&Value::Null, |first| &first["data"]),
                        );
                        define(&mut scope, "", &base["data"]);
                    }
                }
                add_request(resource, &scope, collection);
            }
            kind if kind.ends_with("_request") => collection.leave_out(&text(&resource["name"]), NOT_HTTP),
            kind if PASSED_OVER.iter().any(|start| kind.starts_with(start)) => {}
            kind => collection.leave_out(&text(&resource["name"]), &format!("its type {kind:?} is not read")),
        }
    }
}

fn add_request(written: &Value, scope: &Scope, collection: &mut Collection) {
    let scope = scope.with_auth(&written["authentication"]);
    let mut request = scope.request(&text(&written["name"]), &written["method"], scope.fill(&written["url"]));
    request.named_values.0.extend(scope.headers(&written["headers"]).0);
    request.sent = scope.fill(&written["body"]["text"]);
    if request.url.trim().is_empty() {
        collection.leave_out(&request.name, "it has no URL");
    } else if request.url.split('?').next().is_some_and(|place| place.contains("{%")) {
        collection.leave_out(&request.name, "its URL has a template tag");
    } else {
        collection.answers.push(request);
    }
}

/// A route's name is its path.
fn add_route(route: &Value, collection: &mut Collection) {
    let (scope, path) = (Scope::default(), text(&route["name"]));
    let mut answer = scope.request(&path, &route["method"], format!("/{path}"));
    answer.name = format!("{} {path}", answer.method);
    answer.headers = scope.headers(&route["headers"]);
    if let Some(kind) = route["mimeType"].as_str().filter(|kind| kind.contains('/')) {
        answer.headers.fill("content-type", kind);
    }
    answer.body = text(&route["body"]);
    collection.add(answer, &route["statusCode"]);
}
