//! Postman's collections, versions 2.0 and 2.1.

use serde_json::Value;
use tapline_model::{Headers, Result};
use tapline_rules::json::at;

use super::{Collection, Scope, answer_name, items, text};
use crate::replay::SavedAnswer;

pub fn read(document: &Value) -> Result<Collection> {
    // Postman's API gives it under this key.
    let root = document.get("collection").unwrap_or(document);
    if !root["item"].is_array() {
        return Err(at("/item", "expected the list of a Postman collection's requests"));
    }
    let mut collection = Collection::default();
    add_folder(root, Scope::default(), &mut collection);
    Ok(collection)
}

fn add_folder(folder: &Value, mut scope: Scope, collection: &mut Collection) {
    scope.define(&folder["variable"]);
    scope.authenticate(&folder["auth"]);
    for item in items(&folder["item"]) {
        if item["item"].is_array() {
            let mut inner = scope.clone();
            inner.folders.push(text(&item["name"]));
            add_folder(item, inner, collection);
        } else {
            add_request(item, &scope, collection);
        }
    }
}

fn add_request(item: &Value, scope: &Scope, collection: &mut Collection) {
    let scope = &scope.with_auth(&item["request"]["auth"]);
    let own = request(&text(&item["name"]), &item["request"], scope);
    if items(&item["response"]).next().is_none() {
        if own.url.is_empty() {
            collection.leave_out(&own.name, "it has no URL");
        } else {
            collection.answers.push(own);
        }
        return;
    }
    for response in items(&item["response"]) {
        let name = answer_name(&own.name, &response["name"]);
        let original = Some(request(&name, &response["originalRequest"], scope)).filter(|it| !it.url.is_empty());
        let mut answer = original.unwrap_or_else(|| SavedAnswer { name, ..own.clone() });
        answer.named_values.0.extend(own.named_values.0.iter().cloned());
        answer.headers = headers(&response["header"], scope);
        answer.body = scope.fill(&response["body"]);
        collection.add(answer, &response["code"]);
    }
}

/// A request may be only its URL.
fn request(name: &str, written: &Value, scope: &Scope) -> SavedAnswer {
    let url = if written.is_string() { written } else { &written["url"] };
    let mut request = scope.request(name, &written["method"], scope.variables.fill(&spelled(url)));
    request.path_values = scope.filled_pairs(&url["variable"]);
    request.send_headers(headers(&written["header"], scope));
    let body = &written["body"];
    match body["mode"].as_str().filter(|_| body["disabled"] != true) {
        Some("raw") => request.sent = scope.fill(&body["raw"]),
        Some("graphql") => request.sent = scope.graphql(&body["graphql"]),
        Some(mode @ ("urlencoded" | "formdata")) => request.send_form(scope.form(&body[mode])),
        _ => {}
    }
    request
}

/// Postman goes by the parts, where there are any, and not by `raw`.
fn spelled(url: &Value) -> String {
    if url["host"].is_null() && url["path"].is_null() {
        return text(url.get("raw").unwrap_or(url));
    }
    let joined = |parts: &Value, between: &str| match parts {
        Value::Array(parts) => {
            parts.iter().map(|part| text(part.get("value").unwrap_or(part))).collect::<Vec<_>>().join(between)
        }
        whole => text(whole),
    };
    let scheme = url["protocol"].as_str().map(|scheme| format!("{scheme}://")).unwrap_or_default();
    let port =
        Some(text(&url["port"])).filter(|port| !port.is_empty()).map(|port| format!(":{port}")).unwrap_or_default();
    let path = Some(joined(&url["path"], "/"))
        .filter(|path| !path.is_empty())
        .map(|path| format!("/{}", path.trim_start_matches('/')));
    let query: Vec<String> = super::pairs(&url["query"]).map(|(name, value)| format!("{name}={value}")).collect();
    let query = if query.is_empty() { String::new() } else { format!("?{}", query.join("&")) };
    format!("{scheme}{}{port}{}{query}", joined(&url["host"], "."), path.unwrap_or_default())
}

/// A list, or lines of text.
fn headers(written: &Value, scope: &Scope) -> Headers {
    match written.as_str() {
        Some(lines) => lines
            .lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.trim(), value.trim()))
            .collect(),
        None => scope.headers(written),
    }
}
