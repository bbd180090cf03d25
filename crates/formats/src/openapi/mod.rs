//! An OpenAPI 2.0, 3.0 or 3.1 description as rules: one for each operation's success, and a switched-off one ahead
//! of it for each other response and example.

pub mod contract;
mod crud;
mod files;
mod flatten;
mod generate;
mod responses;
mod scalars;
mod schemas;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use tapline_model::text::head;
use tapline_model::{Result, split_origin};
use tapline_rules::json::{at, escape, under};
use tapline_rules::{OneOrMany, Outcome, Rule, When};

use self::files::{Files, Node};
use self::responses::{Responder, Variant};
use crate::origin::literal;
use crate::{Imported, Input, Note, Origin};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}/]*)\}|[^{]+|\{").expect("a valid regex"));

#[derive(Clone, Debug)]
pub struct Options {
    /// The same seed gives the same data.
    pub seed: u64,
    /// A list and its items are kept as a collection.
    pub stateful: bool,
    pub origin: Origin,
}

struct Operation {
    /// As `GET /pets/{id}`.
    title: String,
    method: &'static str,
    /// As a pattern.
    url: String,
    success: Rule,
    others: Vec<Rule>,
}

pub fn read(input: &Input, options: &Options) -> Result<Imported> {
    check_version(&input.value)?;
    let files = Files::of(input)?;
    let (root, mut responder) = (files.root(), Responder::new(&files, options.seed));
    let (mut imported, mut operations) = (Imported::default(), Vec::new());
    let paths = root.get("paths").followed().map_err(|error| under("/paths", error))?;
    if !paths.value.is_object() {
        return Err(at("/paths", "expected the API's paths"));
    }
    for (path, item) in paths.fields().filter(|(path, _)| !path.starts_with("x-")) {
        let pointer = format!("/paths/{}", escape(path));
        let item = item.followed().map_err(|error| under(&pointer, error))?;
        if item.remote().is_some() {
            imported.left_out.push(Note::new(path, files::REMOTE));
        }
        for (key, operation) in item.fields() {
            let Some(method) = METHODS.into_iter().find(|method| method.eq_ignore_ascii_case(key)) else { continue };
            let (title, mut warnings) = (format!("{} {path}", method.to_ascii_uppercase()), Vec::new());
            let mut read = || {
                let operation = operation.followed()?;
                let url = pattern(path, [operation, item, root], &options.origin);
                let when = When { method: OneOrMany(vec![method.to_ascii_uppercase()]), ..When::url(url.parse()?) };
                let variants = responder.variants(operation, &mut warnings)?;
                let mut others = variants.into_iter().map(|variant| rule(variant, &when, operation.value, &title));
                let success = others.next().expect("an operation has a response")?;
                Ok(Operation { title: title.clone(), method, url, success, others: others.collect::<Result<_>>()? })
            };
            operations.push(read().map_err(|error| under(format!("{pointer}/{key}"), error))?);
            warnings.dedup();
            imported.warnings.extend(warnings.into_iter().map(|why| Note::new(&title, why)));
        }
    }
    if options.stateful {
        imported.warnings.extend(crud::make_stateful(&mut operations));
    }
    operations.sort_by_cached_key(|operation| looseness(&operation.url));
    let rules = |operation: Operation| operation.others.into_iter().chain([operation.success]);
    Ok(Imported { rules: operations.into_iter().flat_map(rules).collect(), ..imported })
}

fn check_version(root: &Value) -> Result<()> {
    let (key, known) = if root.get("swagger").is_some() { ("swagger", '2') } else { ("openapi", '3') };
    match root[key].to_string().trim_matches('"').starts_with(known) {
        true => Ok(()),
        false => Err(at(format!("/{key}"), format!("tapline reads 2.0, 3.0 and 3.1, not {}", root[key]))),
    }
}

fn rule(Variant { label, respond }: Variant, when: &When, operation: &Value, title: &str) -> Result<Rule> {
    let name = head(operation["operationId"].as_str().unwrap_or(title), 300);
    let tags = operation["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let rule = Rule {
        name: label.iter().fold(name.to_owned(), |name, label| format!("{name} {}", head(label, 150))),
        enabled: label.is_none(),
        tags: tags.map(|tag| head(tag, 100).to_owned()).collect(),
        ..Rule::new(when.clone(), Outcome::Respond(respond))
    };
    rule.check().map(|()| rule)
}

/// `holders` may each name servers, and the nearest counts.
fn pattern(path: &str, holders: [Node; 3], origin: &Origin) -> String {
    let root = holders[2].value;
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let server = match holders.iter().map(|holder| &holder.value["servers"][0]).find(|server| server["url"].is_string())
    {
        Some(server) => (server["variables"].as_object().into_iter().flatten())
            .fold(text(&server["url"]), |url, (name, variable)| {
                url.replace(&format!("{{{name}}}"), &text(&variable["default"]))
            }),
        None => {
            let host =
                root["host"].as_str().map(|host| format!("{}://{host}/", root["schemes"][0].as_str().unwrap_or("*")));
            host.unwrap_or_default() + root["basePath"].as_str().unwrap_or_default().trim_start_matches('/')
        }
    };
    let server = server.strip_prefix("//").map_or(server.clone(), |rest| format!("*://{rest}"));
    let (own, base) = split_origin(&server);
    let base = base.split('/').filter(|segment| !matches!(*segment, "" | ".")).map(|segment| format!("/{segment}"));
    let path = format!("{}/{}", base.collect::<String>(), path.trim_start_matches('/'));
    let piece = |piece: &Captures| match piece.get(1) {
        Some(name) => format!("{{{}}}", capture_name(name.as_str())),
        None => literal(&piece[0]),
    };
    // An API's own root is asked for with no slash at its end.
    let path = path
        .strip_suffix('/')
        .filter(|base| !base.is_empty() && path.len() <= server.len() - own.len() + 1)
        .unwrap_or(&path);
    origin.of(own) + &PARAMETER.replace_all(path, piece)
}

fn capture_name(parameter: &str) -> String {
    let name = parameter.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// Sorts `/pets/mine` before `/pets/{id}.json`, and that before `/pets/{id}`.
fn looseness(url: &str) -> Vec<u8> {
    let rank = |segment: &str| u8::from(segment.contains('{')) + u8::from(crud::capture(segment).is_some());
    let mut ranks: Vec<u8> = split_origin(url).1.split('/').map(rank).collect();
    while ranks.pop_if(|rank| *rank == 0).is_some() {}
    ranks
}
