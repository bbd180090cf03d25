//! Mockoon's environments. Each response of a route becomes the rules that choose it as Mockoon would.

mod conditions;
mod paths;
mod responses;
mod template;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use serde_json::Value;
use tapline_model::text::head;
use tapline_model::{Error, Result, Source};
use tapline_rules::json::{at, text, whole};
use tapline_rules::{Forward, OneOrMany, Outcome, Respond, Rule, Scenario, When};

use crate::{Imported, Input, Note};

struct Environment<'a> {
    written: &'a Value,
    input: &'a Input<'a>,
    imported: Imported,
}

/// One way to a route. A path with optional parts has several.
struct Place<'a> {
    title: String,
    when: When,
    route: &'a Value,
}

pub fn read(input: &Input) -> Result<Imported> {
    let document = &input.value;
    // Before version 1.19, an export was a list of environments.
    let listed = items(&document["data"]).filter(|entry| entry["type"] == "environment").map(|entry| &entry["item"]);
    let all: Vec<&Value> = if document["routes"].is_array() { vec![document] } else { listed.collect() };
    if all.is_empty() {
        return Err(at("/routes", "expected the list of a Mockoon environment's routes"));
    }
    let mut imported = Imported::default();
    for written in all {
        let mut environment = Environment { written, input, imported };
        for route in environment.routes() {
            environment.add_route(route);
        }
        environment.add_proxy();
        imported = environment.imported;
    }
    imported.drop_repeated_notes();
    Ok(imported)
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> Environment<'a> {
    /// They are tried in the order that the folders show them.
    fn routes(&self) -> Vec<&'a Value> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting: Vec<&Value> = items(&self.written["rootChildren"]).rev().collect();
        while let Some(child) = waiting.pop() {
            if !seen.insert(&child["uuid"]) {
                continue;
            }
            match items(&self.written["folders"]).find(|folder| folder["uuid"] == child["uuid"]) {
                Some(folder) => waiting.extend(items(&folder["children"]).rev()),
                None => order.push(&child["uuid"]),
            }
        }
        let mut routes: Vec<&Value> = items(&self.written["routes"]).collect();
        routes.sort_by_cached_key(|route| order.iter().position(|id| **id == route["uuid"]).unwrap_or(usize::MAX));
        routes
    }

    fn add_route(&mut self, route: &'a Value) {
        let path = format!("/{}/{}", word(&self.written["endpointPrefix"]), word(&route["endpoint"]));
        let method = word(&route["method"]).to_ascii_uppercase();
        let is_crud = route["type"] == "crud";
        let kind = if matches!(word(&route["type"]), "" | "http") {
            method.clone()
        } else {
            word(&route["type"]).to_ascii_uppercase()
        };
        let title = format!("{kind} /{}", word(&route["endpoint"]));
        if route["type"] == "ws" {
            return self.imported.left_out.push(Note::new(title, "Mockoon's WebSocket routes are not read"));
        }
        let mut paths = vec![path.clone()];
        paths.extend(is_crud.then(|| format!("{path}/:id")));
        let patterns = match paths.iter().map(|path| paths::patterns(path)).collect::<Result<Vec<_>>>() {
            Ok(patterns) => patterns.concat(),
            Err(error) => return self.imported.left_out.push(Note::new(title, error.message)),
        };
        for url in patterns {
            let method = OneOrMany::from_iter((!is_crud && method != "ALL").then(|| method.clone()));
            self.add_place(&Place { title: title.clone(), when: When { method, ..When::url(url) }, route });
        }
    }

    fn add_place(&mut self, place: &Place) {
        let responses: Vec<&Value> = items(&place.route["responses"]).collect();
        let mode = match word(&place.route["responseMode"]) {
            _ if place.route["randomResponse"] == true => "RANDOM",
            _ if place.route["sequentialResponse"] == true => "SEQUENTIAL",
            mode => mode,
        };
        if matches!(mode, "RANDOM" | "SEQUENTIAL") {
            return self.add_by_turns(place, &responses, mode == "RANDOM");
        }
        let usual = responses.iter().position(|response| response["default"] == true).unwrap_or(0);
        let mut unused = Vec::new();
        let mut rules = Vec::new();
        for (index, response) in responses.iter().enumerate() {
            let has_rules = mode != "DISABLE_RULES" && items(&response["rules"]).next().is_some();
            if has_rules {
                let narrowed = |rule: Rule| {
                    let each = conditions::alternatives(response, &rule.when)?;
                    Ok(each.into_iter().map(|when| Rule { when: Box::new(when), ..rule.clone() }).collect())
                };
                rules.extend(self.rules_of(place, response, narrowed));
            } else if index != usual || mode == "FALLBACK" {
                unused.extend(self.rules_of(place, response, |rule| Ok(vec![Rule { enabled: false, ..rule }])));
            }
        }
        if let Some(response) = responses.get(usual).filter(|_| mode != "FALLBACK") {
            rules.extend(self.rules_of(place, response, |rule| Ok(vec![rule])));
        }
        self.imported.rules.extend(unused.into_iter().chain(rules));
    }

    /// A sequence would stay at its last answer, where Mockoon begins again.
    fn add_by_turns(&mut self, place: &Place, responses: &[&Value], is_random: bool) {
        let made = responses.iter().flat_map(|response| self.rules_of(place, response, |rule| Ok(vec![rule])));
        let mut rules: Vec<Rule> = made.collect();
        let count = rules.len();
        let state = |turn: usize| {
            Some(if turn.is_multiple_of(count) { Scenario::START.to_owned() } else { (turn + 1).to_string() })
        };
        for (turn, rule) in rules.iter_mut().enumerate() {
            if is_random {
                rule.probability = (turn + 1 < count).then(|| 1.0 / (count - turn) as f64);
            } else {
                rule.scenario =
                    Some(Box::new(Scenario { name: place.title.clone(), state: state(turn), next: state(turn + 1) }));
            }
        }
        self.imported.rules.extend(rules);
    }

    /// None if the response cannot be a rule, which is then noted.
    fn rules_of(
        &mut self,
        place: &Place,
        response: &Value,
        finish: impl FnOnce(Rule) -> Result<Vec<Rule>>,
    ) -> Vec<Rule> {
        let label = Some(word(&response["label"])).filter(|label| !label.is_empty());
        let name = format!(
            "{} {}",
            head(&place.title, 300),
            label.map_or(text(&response["statusCode"]), |label| head(label, 40).into())
        );
        let mut warnings = Vec::new();
        let latency = |holder: &Value| whole(&holder["latency"]).unwrap_or(0);
        let rules = self.outcome(place.route, response, &mut warnings).and_then(|then| {
            let rules = finish(Rule {
                name: name.clone(),
                enabled: place.route["enabled"] != false,
                delay_ms: latency(self.written).saturating_add(latency(response)),
                cors: self.written["cors"] != false,
                ..Rule::new(place.when.clone(), then)
            })?;
            rules.iter().try_for_each(Rule::check).map(|()| rules)
        });
        match rules {
            Ok(rules) => {
                self.imported.warnings.extend(warnings.into_iter().map(|why| Note::new(&name, why)));
                rules
            }
            Err(Error { message, .. }) => {
                self.imported.left_out.push(Note::new(name, message));
                Vec::new()
            }
        }
    }

    /// Only for a mock server: in a tab it would take every request of the page.
    fn add_proxy(&mut self) {
        if self.written["proxyMode"] != true {
            return;
        }
        let prefix = format!("/{}", word(&self.written["endpointPrefix"]).trim_matches('/'));
        let forward = Forward {
            to: Some(word(&self.written["proxyHost"]).to_owned()),
            strip_prefix: (self.written["proxyRemovePrefix"] == true && prefix != "/").then_some(prefix),
            request_headers: Respond::named(&responses::headers(&self.written["proxyReqHeaders"])),
            headers: Respond::named(&responses::headers(&self.written["proxyResHeaders"])),
            ..Forward::default()
        };
        let when = When { source: OneOrMany(vec![Source::Server]), ..When::default() };
        let rule = Rule { name: "Proxy mode".into(), ..Rule::new(when, Outcome::Forward(forward)) };
        match rule.check() {
            Ok(()) => {
                self.imported.warnings.push(Note::new(&rule.name, "only a mock server forwards what no route answers"));
                self.imported.rules.push(rule);
            }
            Err(error) => self.imported.left_out.push(Note::new(rule.name, error.message)),
        }
    }
}
