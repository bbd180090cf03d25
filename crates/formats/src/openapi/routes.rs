//! A description's operations, each with the requests that are its own.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use tapline_model::text::regex;
use tapline_model::{Result, split_origin};
use tapline_rules::json::{self, at, escape, under};
use tapline_rules::{Condition, OneOrMany, When};

use super::files::{self, Node};
use crate::origin::{capture_name, literal, looseness};
use crate::{Note, Origin};

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
/// AWS API Gateway's operation for every method that has none of its own.
const ANY_METHOD: &str = "x-amazon-apigateway-any-method";

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| regex(r"\{([^{}/]*)\}|[^{]+|\{"));

#[derive(Clone)]
pub(super) struct Route<'a> {
    /// As `GET /pets/{id}`.
    pub title: String,
    pub pointer: String,
    /// In upper case; empty for any.
    pub method: String,
    /// As a pattern.
    pub url: String,
    pub when: When,
    pub item: Node<'a>,
    pub operation: Node<'a>,
}

/// In the order that they are to be tried. `server` takes the place of the description's own.
pub(super) fn routes<'a>(
    root: Node<'a>,
    server: Option<&str>,
    origin: &Origin,
    left_out: &mut Vec<Note>,
) -> Result<Vec<Route<'a>>> {
    let paths = root.get("paths").followed().map_err(|error| under("/paths", error))?;
    if !paths.value.is_object() {
        return Err(at("/paths", "expected the API's paths"));
    }
    let mut routes = Vec::new();
    for (path, item) in paths.fields().filter(|(path, _)| !path.starts_with("x-")) {
        let pointer = format!("/paths/{}", escape(path));
        let item = item.followed().map_err(|error| under(&pointer, error))?;
        if item.remote().is_some() {
            left_out.push(Note::new(path, files::REMOTE));
        }
        for (key, method, operation) in operations(item, path, left_out) {
            let pointer = format!("{pointer}/{key}");
            let within = |error| under(&pointer, error);
            let operation = operation.followed().map_err(within)?;
            let server = server.map_or_else(|| server_of([operation, item, root]), str::to_owned);
            for url in patterns(&server, path, origin) {
                let methods = OneOrMany::from_iter((!method.is_empty()).then(|| method.clone()));
                let when = When { method: methods, ..When::url(url.parse().map_err(within)?) };
                let title = format!("{} {path}", if method.is_empty() { "ANY" } else { &method });
                let mut route =
                    Route { title, pointer: pointer.clone(), method: method.clone(), url, when, item, operation };
                route.ask_for_suffix(path).map_err(within)?;
                routes.push(route);
            }
        }
    }
    routes.sort_by_cached_key(|route| {
        let conditions = route.when.query.len() + route.when.headers.len();
        (looseness(&route.url), std::cmp::Reverse(conditions), route.method.is_empty())
    });
    Ok(routes)
}

/// Each with its pointer from the path, and its method.
fn operations<'a>(item: Node<'a>, path: &str, left_out: &mut Vec<Note>) -> Vec<(String, String, Node<'a>)> {
    let mut all = Vec::new();
    for (key, operation) in item.fields() {
        if METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)) {
            all.push((key.clone(), key.to_ascii_uppercase(), operation));
        } else if key == ANY_METHOD {
            all.push((key.clone(), String::new(), operation));
        } else if key == "additionalOperations" {
            for (method, operation) in operation.fields() {
                all.push((format!("{key}/{}", escape(method)), method.to_ascii_uppercase(), operation));
            }
        } else if operation.value.get("responses").is_some() {
            left_out.push(Note::new(format!("{key} {path}"), "OpenAPI has this method only in additionalOperations"));
        }
    }
    all
}

impl<'a> Route<'a> {
    /// The operation's own first, since those override its path's.
    pub fn parameters(&self) -> Result<Vec<Node<'a>>> {
        let lists = [self.operation, self.item].map(|holder| holder.get("parameters"));
        lists.into_iter().flat_map(Node::items).map(Node::followed).collect()
    }

    /// A description can have a path only once, so some tell operations apart as `/#Action=List` or `/items?mode=all`.
    /// A fragment is never sent: it counts only where it names a parameter.
    fn ask_for_suffix(&mut self, path: &str) -> Result<()> {
        let Some(start) = path.find(['?', '#']) else { return Ok(()) };
        let parameters = self.parameters()?;
        let (query, fragment) = path[start..].split_once('#').unwrap_or((&path[start..], ""));
        for (text, default) in [(query.trim_start_matches('?'), Some("query")), (fragment, None)] {
            for (name, value) in tapline_model::form_pairs(text.trim_end_matches('}')) {
                let declared = parameters.iter().find(|parameter| parameter.value["name"] == *name);
                let condition = if value.is_empty() || value.starts_with('{') {
                    Condition::new(&json!("*")).expect("a wildcard is a condition")
                } else {
                    Condition::equal_to(&value)
                };
                // In `/items{?page}` the parameters are optional.
                let is_optional = path[..start].ends_with('{');
                match default.or(declared.and_then(|parameter| parameter.value["in"].as_str())) {
                    Some("query") if !is_optional => self.when.query.insert(name.into(), condition),
                    Some("header") => self.when.headers.insert(name.into(), condition),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// `holders` may each name servers, and the nearest counts.
fn server_of(holders: [Node; 3]) -> String {
    let mut servers = holders.iter().map(|holder| &holder.value["servers"][0]);
    if let Some(server) = servers.find(|server| server["url"].is_string()) {
        let variables = server["variables"].as_object().into_iter().flatten();
        return variables.fold(json::text(&server["url"]), |url, (name, variable): (_, &Value)| {
            url.replace(&format!("{{{name}}}"), &json::text(&variable["default"]))
        });
    }
    let root = holders[2].value;
    let host = root["host"].as_str().map(|host| format!("{}://{host}/", root["schemes"][0].as_str().unwrap_or("*")));
    host.unwrap_or_default() + root["basePath"].as_str().unwrap_or_default().trim_start_matches('/')
}

/// One, but for the root under a base path: generated clients ask for that with a slash at its end, and people without.
fn patterns(server: &str, path: &str, origin: &Origin) -> Vec<String> {
    let server = server.strip_prefix("//").map_or(server.to_owned(), |rest| format!("*://{rest}"));
    let (own, base) = split_origin(&server);
    let segments = base.split('/').filter(|segment| !matches!(*segment, "" | "."));
    let base: String = segments.map(|segment| format!("/{segment}")).collect();
    let path = path.split(['?', '#']).next().unwrap_or(path).trim_start_matches('/').trim_end_matches('{');
    let mut paths = vec![format!("{base}/{path}")];
    if path.is_empty() && !base.is_empty() {
        paths.push(base);
    }
    let piece = |piece: &Captures| match piece.get(1) {
        Some(name) => format!("{{{}}}", capture_name(name.as_str())),
        None => literal(&piece[0]),
    };
    paths.iter().map(|path| origin.of(own) + &PARAMETER.replace_all(path, piece)).collect()
}
