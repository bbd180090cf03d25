//! Captured traffic as rules that play it back.
//!
//! Requests that differ only in what is volatile or secret share a rule, whose responses come in recorded order.

mod credentials;
mod differences;
mod matcher;
mod response;
mod saved;
mod socket;
mod steady;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tapline_model::text::head;
use tapline_model::{Address, Exchange, Redactor, Resource, STAND_IN, Source};
use tapline_rules::{Condition, Named, Outcome, Rule, When};

use self::credentials::Credentials;
use self::differences::{Alike, Recording};
pub(crate) use self::saved::{SavedAnswer, rules_of_saved};
use crate::{Captured, Imported, Note, Origin};

/// The most query parameters that a rule is made to require the absence of.
const MOST_ABSENT: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// More query parameters, form fields and JSON fields that do not tell one request from another.
    pub ignore: Vec<String>,
    pub origin: Origin,
    /// Answers keep their secrets. No rule matches on one all the same.
    pub keeps_secrets: bool,
}

struct Replay<'a> {
    options: &'a Options,
    credentials: Credentials<'a>,
    /// What may be volatile, and may as well be what was asked for, counts as steady.
    is_narrow: Cell<bool>,
    /// The secrets that have been passed over in a request, by name.
    unmatched: RefCell<BTreeMap<String, String>>,
}

/// `all` is unmasked, since a mask would match nothing. No secret that `redactor` recognises reaches a rule, unless the options
/// say so.
pub fn rules(all: &[Captured], options: &Options, redactor: &Redactor) -> Imported {
    let replay = Replay::new(options, Credentials::of(all, redactor, options.keeps_secrets));
    let mut imported = Imported::default();
    let mut places = Named::<Named<Alike>>::new();
    for captured in all {
        let about = replay.name(&captured.exchange);
        let Some(Rule { when, then, .. }) = replay.noted_rule(captured, &about, &mut imported) else { continue };
        replay.unmatched.take();
        replay.is_narrow.set(true);
        let narrow =
            replay.when(&captured.exchange, &mut Vec::new()).ok().filter(|narrow| *narrow != *when).map(Box::new);
        replay.is_narrow.set(false);
        let mut secrets = replay.unmatched.take();
        secrets.insert("the path".into(), Address::of(&captured.exchange.url).raw_path.to_owned());
        let place = json!([when.method, when.url, matches!(then, Outcome::Socket(_))]);
        // Most places have one recording, and the usual room for four would be most of a large import's memory.
        let alike = places.entry(place.to_string()).or_insert_with(|| Named::with_capacity(1)).entry(identity(&when));
        alike.or_insert(Alike { when, recordings: Vec::with_capacity(1) }).recordings.push(Recording {
            about,
            narrow,
            secrets,
            then,
        });
    }
    for place in places.into_values() {
        let rules = of_one_place(place.into_values().collect(), &mut imported.warnings);
        imported.rules.extend(rules);
    }
    imported.rules.sort_by_key(|rule| rule.when.url.as_ref().is_some_and(|url| url.as_str().contains('*')));
    imported
}

fn identity(when: &When) -> String {
    let mut identity = json!(when);
    identity.sort_all_objects();
    identity.to_string()
}

impl<'a> Replay<'a> {
    fn new(options: &'a Options, credentials: Credentials<'a>) -> Self {
        Self { options, credentials, is_narrow: false.into(), unmatched: RefCell::default() }
    }

    /// Adds to `imported` what there is to say of it, but not the rule.
    fn noted_rule(&self, captured: &Captured, about: &str, imported: &mut Imported) -> Option<Rule> {
        let mut warnings = Vec::new();
        let rule = self.rule(captured, &mut warnings);
        let replaced = self.credentials.take_replaced();
        let rule = rule.map_err(|why| imported.left_out.push(Note::new(about, why))).ok()?;
        imported.warnings.extend(warnings.into_iter().map(|why| Note::new(about, why)));
        imported.replaced.extend(Note::naming(about, &format!("answers with \"{STAND_IN}\" in place of"), replaced));
        Some(rule)
    }

    fn rule(&self, captured: &Captured, warnings: &mut Vec<&'static str>) -> Result<Rule, String> {
        let exchange = &captured.exchange;
        if !matches!(Address::of(&exchange.url).scheme, "http" | "https" | "ws" | "wss") || exchange.method == "CONNECT"
        {
            return Err("it is not a request that a rule can answer".into());
        }
        if exchange.resource == Resource::Preflight {
            return Err("it is a preflight, which the rule for its request answers".into());
        }
        let rule = Rule::new(self.when(exchange, warnings)?, self.outcome(captured, warnings)?);
        rule.check().map(|()| rule).map_err(|error| error.message)
    }

    /// A HAR's entry may have no id that the reader knows.
    fn name(&self, exchange: &Exchange) -> String {
        let path = self.credentials.wildcarded(Address::of(&exchange.url).raw_path);
        let id = if exchange.source == Source::Har { String::new() } else { format!("{} ", exchange.id) };
        format!("{id}{} {}", head(&exchange.method, 20), head(&path, 100))
    }
}

/// The rules for one method and path. One that asks for more goes first, and none takes another's query.
fn of_one_place(mut groups: Vec<Alike>, warnings: &mut Vec<Note>) -> Vec<Rule> {
    groups.sort_by_cached_key(|alike| Reverse(leaves(&json!(alike.when))));
    let names: BTreeSet<String> = groups.iter().flat_map(|alike| alike.when.query.keys().cloned()).collect();
    let absent = Condition::new(&json!({ "absent": true })).expect("a known operator");
    let mut rules: Vec<Rule> = groups.into_iter().flat_map(|alike| differences::rules(alike, warnings)).collect();
    for rule in rules.iter_mut().filter(|_| names.len() <= MOST_ABSENT) {
        for name in &names {
            if rule.when.query.get(name).is_none() {
                rule.when.query.insert(name.clone(), absent.clone());
            }
        }
    }
    rules
}

fn leaves(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(leaves).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(leaves).sum::<usize>(),
        _ => 1,
    }
}
