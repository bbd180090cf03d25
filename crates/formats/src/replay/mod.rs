//! Captured traffic as rules that play it back.
//!
//! Requests that differ only in what is volatile or secret share a rule, whose responses come in recorded order.

mod credentials;
mod matcher;
mod response;
mod socket;
mod steady;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::{Value, json};
use tapline_model::text::head;
use tapline_model::{Address, Exchange, Redactor, Resource, STAND_IN, Source};
use tapline_rules::{Condition, Named, Outcome, Rule, When};

use self::credentials::Credentials;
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
}

/// `all` is unmasked, since a mask would match nothing. No secret that `redactor` recognises reaches a rule, unless the options
/// say so.
pub fn rules(all: &[Captured], options: &Options, redactor: &Redactor) -> Imported {
    let replay = Replay { options, credentials: Credentials::of(all, redactor, options.keeps_secrets) };
    let (mut imported, mut places) = (Imported::default(), Named::<Named<(When, Vec<Outcome>)>>::new());
    for captured in all {
        let (about, mut warnings) = (replay.name(&captured.exchange), Vec::new());
        let rule = replay.rule(captured, &mut warnings);
        let replaced = replay.credentials.take_replaced();
        match rule {
            Ok(Rule { when, then, .. }) => {
                let (place, mut identity) =
                    (json!([when.method, when.url, matches!(then, Outcome::Socket(_))]), json!(when));
                identity.sort_all_objects();
                let rules = places.entry(place.to_string()).or_default();
                rules.entry(identity.to_string()).or_insert((when, Vec::new())).1.push(then);
                imported.warnings.extend(warnings.into_iter().map(|why| Note::new(&about, why)));
                imported.replaced.extend(Note::naming(
                    &about,
                    &format!("answers with \"{STAND_IN}\" in place of"),
                    replaced,
                ));
            }
            Err(why) => imported.left_out.push(Note::new(about, why)),
        }
    }
    imported.rules = places.into_values().flat_map(|rules| of_one_place(rules.into_values().collect())).collect();
    imported.rules.sort_by_key(|rule| rule.when.url.as_ref().is_some_and(|url| url.as_str().contains('*')));
    imported
}

impl Replay<'_> {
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
fn of_one_place(mut rules: Vec<(When, Vec<Outcome>)>) -> Vec<Rule> {
    rules.sort_by_cached_key(|(when, _)| Reverse(leaves(&json!(when))));
    let names: BTreeSet<String> = rules.iter().flat_map(|(when, _)| when.query.keys().cloned()).collect();
    let absent = Condition::new(&json!({ "absent": true })).expect("a known operator");
    let rule = |(mut when, mut steps): (When, Vec<Outcome>)| {
        for name in names.iter().filter(|_| names.len() <= MOST_ABSENT) {
            when.query.entry(name.clone()).or_insert_with(|| absent.clone());
        }
        // The last is repeated anyway.
        while matches!(&steps[..], [.., before, last] if before == last) {
            steps.pop();
        }
        Rule::new(when, if steps.len() == 1 { steps.remove(0) } else { Outcome::Sequence(steps) })
    };
    rules.into_iter().map(rule).collect()
}

fn leaves(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(leaves).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(leaves).sum::<usize>(),
        _ => 1,
    }
}
