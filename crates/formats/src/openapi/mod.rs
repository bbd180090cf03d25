//! An OpenAPI 2.0 to 3.2 description as rules: one for each operation's success, and a switched-off one ahead
//! of it for each other response and example.

mod bodies;
pub mod contract;
mod crud;
mod examples;
mod files;
mod flatten;
mod generate;
mod responses;
mod routes;
pub(crate) mod scalars;
mod schemas;
#[cfg(test)]
mod served_tests;
mod shape;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::HashMap;

use serde_json::{Value, json};
use tapline_model::Result;
use tapline_model::text::head;
use tapline_rules::json::{self, at, under};
use tapline_rules::{Outcome, Rule};

use self::files::{Files, Node};
use self::responses::{Responder, Variant};
use self::routes::Route;
use crate::origin::without_capture_names;
use crate::{Imported, Input, Note, Origin};

#[derive(Clone, Debug)]
pub struct Options {
    /// The same seed gives the same data.
    pub seed: u64,
    /// A list and its items are kept as a collection.
    pub stateful: bool,
    pub origin: Origin,
}

struct Operation<'a> {
    route: Route<'a>,
    success: Rule,
    /// Of the success's body.
    schema: Node<'a>,
    others: Vec<Rule>,
}

pub fn read(input: &Input, options: &Options) -> Result<Imported> {
    check_version(&input.value)?;
    let files = Files::of(input)?;
    let root = files.root();
    let mut responder = Responder::new(&files, options.seed);
    let mut imported = Imported::default();
    let mut operations = Vec::new();
    for route in routes::routes(root, None, &options.origin, &mut imported.left_out)? {
        let mut warnings = Vec::new();
        let variants = responder.variants(route.operation, &mut warnings);
        let variants = variants.map_err(|error| under(&route.pointer, error))?;
        imported.warnings.extend(warnings.into_iter().map(|why| Note::new(&route.title, why)));
        for (name, _) in route.operation.get("callbacks").fields() {
            imported.left_out.push(Note::new(format!("{} {name}", route.title), "no rule sends a callback"));
        }
        operations.extend(Operation::of(route, variants, &mut imported.left_out));
    }
    for (name, _) in root.get("webhooks").fields().chain(root.get("x-webhooks").fields()) {
        imported.left_out.push(Note::new(name, "no rule sends a webhook"));
    }
    if version(root.value).strip_prefix("3.").is_some_and(|minor| !minor.starts_with(['0', '1', '2'])) {
        imported.warnings.push(Note::new("/openapi", "it is read as 3.2, and what is newer than that is passed over"));
    }
    if options.stateful {
        imported.warnings.extend(crud::make_stateful(&mut operations));
    }
    imported.rules = in_order(operations, &mut imported.warnings);
    imported.drop_repeated_notes();
    Ok(imported)
}

fn version(root: &Value) -> String {
    json::text(root.get("swagger").unwrap_or(&root["openapi"])).trim().to_owned()
}

fn check_version(root: &Value) -> Result<()> {
    let (key, known) = if root.get("swagger").is_some() { ("swagger", '2') } else { ("openapi", '3') };
    if version(root).starts_with(known) {
        return Ok(());
    }
    Err(at(format!("/{key}"), format!("tapline reads 2.0, 3.0, 3.1 and 3.2, not {}", json::write(&root[key]))))
}

impl<'a> Operation<'a> {
    /// The first variant that can be served is the success.
    fn of(route: Route<'a>, variants: Vec<Variant<'a>>, left_out: &mut Vec<Note>) -> Option<Self> {
        let described = route.operation.value;
        let name = head(described["operationId"].as_str().unwrap_or(&route.title), 300);
        let tags = described["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut success = None;
        let mut others = Vec::new();
        for Variant { label, respond, schema } in variants {
            let rule = Rule {
                name: name.to_owned(),
                tags: tags.clone().map(|tag| head(tag, 100).to_owned()).collect(),
                ..Rule::new(route.when.clone(), Outcome::Respond(respond))
            };
            match rule.check() {
                Err(error) => left_out.push(Note::new(format!("{} {label}", route.title), error.message)),
                Ok(()) if success.is_none() => success = Some((rule, schema)),
                Ok(()) => others.push(Rule { name: format!("{name} {}", head(&label, 150)), enabled: false, ..rule }),
            }
        }
        success.map(|(success, schema)| Self { route, success, schema, others })
    }
}

/// An operation that no request tells from an earlier one is switched off, and goes ahead of that.
fn in_order(operations: Vec<Operation>, warnings: &mut Vec<Note>) -> Vec<Rule> {
    let mut places: HashMap<String, (usize, String)> = HashMap::new();
    let mut rules: Vec<Vec<Rule>> = Vec::new();
    for Operation { route, mut success, mut others, .. } in operations {
        let requests = json!([route.method, without_capture_names(&route.url), route.when.query, route.when.headers]);
        match places.get(&requests.to_string()) {
            Some((place, first)) => {
                warnings.push(Note::new(
                    route.title,
                    format!("it is switched off, since its requests look like those of {first}"),
                ));
                success.enabled = false;
                others.push(success);
                rules[*place].splice(0..0, others);
            }
            None => {
                places.insert(requests.to_string(), (rules.len(), route.title));
                others.push(success);
                rules.push(others);
            }
        }
    }
    rules.concat()
}
