//! The collections of API clients. Each reader gives the requests with their saved answers, of which
//! [`crate::replay`] makes rules.

pub(crate) mod bru;
pub mod bruno;
pub mod insomnia;
pub mod postman;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};
use tapline_model::{Headers, Redactor, is_secret_name};
use tapline_rules::json;
use url::form_urlencoded::Serializer;

use crate::captured::status;
use crate::replay::{self, SavedAnswer};
use crate::variables::Variables;
use crate::{Imported, Note};

const NOT_HTTP: &str = "it is not an HTTP request";
const BAD_STATUS: &str = "its status is not a number";

#[derive(Default)]
pub struct Collection {
    answers: Vec<SavedAnswer>,
    /// What has become rules in another way, and the notes so far.
    imported: Imported,
}

/// What a request has from the folders that it is in.
#[derive(Clone, Default)]
struct Scope {
    folders: Vec<String>,
    variables: Variables,
    /// The variables that are marked as secret, and the fields of each authentication.
    credentials: Headers,
}

impl Collection {
    pub fn into_rules(self, options: &replay::Options, redactor: &Redactor) -> Imported {
        let mut imported = replay::rules_of_saved(&self.answers, options, redactor);
        imported.rules.extend(self.imported.rules);
        imported.left_out.extend(self.imported.left_out);
        imported.warnings.extend(self.imported.warnings);
        imported
    }

    fn leave_out(&mut self, name: &str, why: &str) {
        self.imported.left_out.push(Note::new(name, why));
    }

    /// Adds `answer` with the status that `written` gives, or else 200.
    fn add(&mut self, mut answer: SavedAnswer, written: &Value) {
        answer.status = status(written);
        match answer.status {
            Some(_) => self.answers.push(answer),
            None => self.leave_out(&answer.name, BAD_STATUS),
        }
    }
}

impl Scope {
    fn fill(&self, value: &Value) -> String {
        self.variables.fill(&text(value))
    }

    /// An empty value is one that was kept out of the export.
    fn define(&mut self, list: &Value) {
        self.variables.0.extend(pairs(list).filter(|(_, value)| !value.is_empty()));
        for marked in items(list).filter(|variable| variable["type"] == "secret" || variable["secret"] == true) {
            self.credentials.push("secret", self.fill(&marked["value"]));
        }
    }

    /// Its fields are an object's, or a list of keys and values, at any depth.
    fn authenticate(&mut self, auth: &Value) {
        if auth["key"].is_string() && auth["value"].is_string() {
            // An API key stands under `value`, beside the name that it is sent by.
            let name = if auth["key"] == "value" { "secret".into() } else { text(&auth["key"]) };
            return self.credentials.push(name, self.fill(&auth["value"]));
        }
        items(auth).for_each(|item| self.authenticate(item));
        for (name, field) in auth.as_object().into_iter().flatten() {
            if field.is_string() { self.credentials.push(name, self.fill(field)) } else { self.authenticate(field) }
        }
    }

    fn with_auth(&self, auth: &Value) -> Self {
        let mut scope = self.clone();
        scope.authenticate(auth);
        scope
    }

    fn filled_pairs(&self, list: &Value) -> Vec<(String, String)> {
        pairs(list).map(|(name, value)| (name, self.variables.fill(&value))).collect()
    }

    fn form(&self, list: &Value) -> String {
        Serializer::new(String::new()).extend_pairs(self.filled_pairs(list)).finish()
    }

    fn request(&self, name: &str, method: &Value, url: String) -> SavedAnswer {
        let method = Some(text(method)).filter(|method| !method.is_empty()).unwrap_or("GET".into());
        let name = if name.is_empty() {
            format!("{method} {}", url.split('?').next().unwrap_or_default())
        } else {
            name.to_owned()
        };
        let mut named_values: Headers = self.variables.0.iter().filter(|(name, _)| is_secret_name(name)).collect();
        named_values.0.extend(self.credentials.0.iter().cloned());
        SavedAnswer { name, folders: self.folders.clone(), method, url, named_values, ..SavedAnswer::default() }
    }

    fn graphql(&self, call: &Value) -> String {
        let variables = json::parse(self.fill(&call["variables"]).as_bytes());
        json::write(&json!({ "query": call["query"], "variables": variables }))
    }

    fn headers(&self, list: &Value) -> Headers {
        self.filled_pairs(list).into_iter().collect()
    }
}

impl SavedAnswer {
    fn send_headers(&mut self, headers: Headers) {
        self.sent_type = headers.mime();
        self.named_values.0.extend(headers.0);
    }

    /// The fields of a multipart form are matched as those of any other.
    fn send_form(&mut self, form: String) {
        self.sent_type = "application/x-www-form-urlencoded".into();
        self.sent = form;
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Empty for `null`.
fn text(value: &Value) -> String {
    if value.is_null() { String::new() } else { json::text(value) }
}

/// The names and values of a list's entries that are switched on.
fn pairs(list: &Value) -> impl Iterator<Item = (String, String)> {
    let is_on = |entry: &&Value| entry["disabled"] != true && entry["enabled"] != false && entry["type"] != "file";
    let pair = |entry: &Value| {
        let name = ["key", "name", "id"].into_iter().find_map(|key| entry.get(key));
        (name.map(text).unwrap_or_default(), text(&entry["value"]))
    };
    items(list).filter(is_on).map(pair).filter(|(name, _)| !name.is_empty())
}

/// `List pets: Empty`
fn answer_name(request: &str, answer: &Value) -> String {
    match text(answer) {
        answer if answer.is_empty() || answer == request => request.to_owned(),
        answer => format!("{request}: {answer}"),
    }
}
