//! Which GraphQL operations a request asks for: by JSON, by a batch of it, by its query, or as a bare document.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tapline_checks::json::parse_exactly;

use crate::Asked;

/// A comment is matched only to be passed over.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:#)[^\n]*|(?:^|[\s}])(?:query|mutation|subscription)\s+([A-Za-z_][A-Za-z0-9_]*)\s*[({@]")
        .expect("a valid regex")
});

#[derive(Debug)]
pub struct Operation {
    pub name: Option<String>,
    pub variables: Value,
}

pub(crate) fn operations(asked: &Asked) -> Vec<Operation> {
    if asked.request.headers.mime() == "application/graphql" {
        return vec![Operation { name: name_in(asked.body.text()), variables: Value::Null }];
    }
    match asked.body.exact_json() {
        Some(Value::Array(batch)) => batch.iter().filter_map(operation).collect(),
        Some(one) => operation(one).into_iter().collect(),
        None => operation(&asked.query().iter().cloned().collect()).into_iter().collect(),
    }
}

fn operation(call: &Value) -> Option<Operation> {
    // A persisted query has a name and no document, and a search's `query` has no braces.
    let document = call["query"].as_str().filter(|document| document.contains('{'));
    let given = call["operationName"].as_str().filter(|name| !name.is_empty());
    let variables = &call["variables"];
    document.or(given).map(|_| Operation {
        name: given.map(str::to_owned).or_else(|| name_in(document?)),
        variables: variables.as_str().and_then(|text| parse_exactly(text).ok()).unwrap_or(variables.clone()),
    })
}

fn name_in(document: &str) -> Option<String> {
    NAMED.captures_iter(document).find_map(|found| Some(found.get(1)?.as_str().to_owned()))
}
