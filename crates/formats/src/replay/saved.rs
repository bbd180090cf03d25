//! The answers that an API client has saved, as rules. They are examples and not a recording, so their order means
//! nothing.
//!
//! Each method and path gets its first success, whatever else is sent. Another answer goes ahead of that for the
//! request that it was saved with, or is switched off if nothing tells the two requests apart.

use serde_json::json;
use tapline_model::text::head;
use tapline_model::{Body, Exchange, Header, Headers, Redactor, Response, form_pairs, is_secret_field, split_origin};
use tapline_rules::json::lacks;
use tapline_rules::{Condition, Named, Rule, When};
use url::form_urlencoded::Serializer;

use super::credentials::Credentials;
use super::{Options, Replay, leaves};
use crate::origin::{capture_name, literal, looseness, without_capture_names};
use crate::variables::{VARIABLE, names_in};
use crate::{Captured, Imported, Note};

/// The variables that have values have been filled in.
#[derive(Clone, Default)]
pub(crate) struct SavedAnswer {
    pub name: String,
    pub folders: Vec<String>,
    pub method: String,
    pub url: String,
    /// Of the segments that are written as `:name`.
    pub path_values: Vec<(String, String)>,
    /// Its headers, its variables and the fields of its authentication, which tell what is a secret.
    pub named_values: Headers,
    pub sent_type: String,
    pub sent: String,
    /// Absent for a request that has no saved answer.
    pub status: Option<u16>,
    pub headers: Headers,
    pub body: String,
}

struct Candidate {
    rule: Rule,
    status: Option<u16>,
}

pub(crate) fn rules_of_saved(all: &[SavedAnswer], options: &Options, redactor: &Redactor) -> Imported {
    let captured: Vec<Captured> = all.iter().map(SavedAnswer::captured).collect();
    let replay = Replay::new(options, Credentials::of(&captured, redactor, options.keeps_secrets));
    let mut imported = Imported::default();
    let mut places = Named::<Vec<Candidate>>::new();
    for (saved, captured) in all.iter().zip(&captured) {
        // A request with no name is called after its URL.
        let saved = SavedAnswer { name: replay.credentials.without_seen(&saved.name, "*"), ..saved.clone() };
        let Some(rule) = replay.noted_rule(captured, &saved.name, &mut imported) else { continue };
        match saved.described(rule, &replay, &mut imported.warnings) {
            Ok(rule) => {
                let url = without_capture_names(rule.when.url.as_ref().map_or("", |url| url.as_str()));
                let place = json!([rule.when.method, url, rule.when.graphql]).to_string();
                places
                    .entry(place)
                    .or_insert_with(|| Vec::with_capacity(1))
                    .push(Candidate { rule, status: saved.status });
            }
            Err(error) => imported.left_out.push(Note::new(&saved.name, error.message)),
        }
    }
    for candidates in places.into_values() {
        let rules = of_one_place(candidates, &mut imported);
        imported.rules.extend(rules);
    }
    imported.rules.sort_by_cached_key(|rule| {
        (rule.when.url.as_ref().map(|url| looseness(url.as_str())), rule.when.graphql.is_none())
    });
    imported
}

impl SavedAnswer {
    /// The origin, the path and the query. A host may be a variable that has no value.
    fn url_parts(&self) -> (String, String, &str) {
        let url = self.url.trim().split('#').next().unwrap_or_default();
        let (mut place, query) = url.split_once('?').unwrap_or((url, ""));
        // A scheme is often written before a variable that has one too.
        if let Some((_, rest)) =
            place.split_once("://").filter(|(_, rest)| rest.starts_with("http") && !split_origin(rest).0.is_empty())
        {
            place = rest;
        }
        let whole =
            if place.contains("://") || place.starts_with('/') { place.to_owned() } else { format!("http://{place}") };
        let (origin, path) = split_origin(&whole);
        (origin.to_owned(), format!("/{}", path.trim_start_matches('/')), query)
    }

    fn captured(&self) -> Captured {
        let is_known = |text: &str| !VARIABLE.is_match(text);
        let known = form_pairs(self.url_parts().2).filter(|(name, value)| is_known(name) && is_known(value));
        let query = Serializer::new(String::new()).extend_pairs(known).finish();
        let response = Response {
            status: self.status.unwrap_or(200),
            mime: self.headers.mime(),
            headers: self.headers.clone(),
            body: Body::keep_at_most(self.headers.charset().encode(&self.body).0.into_owned(), Rule::MAX_BODY_BYTES),
            ..Response::default()
        };
        let mut request_headers = Headers::from_iter([("content-type", &self.sent_type)]);
        let is_secret = |it: &&Header| is_secret_field(&it.name, &it.value) && is_known(&it.value);
        request_headers.0.extend(self.named_values.iter().filter(is_secret).cloned());
        let exchange = Exchange {
            method: self.method.trim().to_ascii_uppercase(),
            url: format!("http://saved.invalid/?{query}"),
            request_headers,
            request_body: Body::keep(self.sent.clone()),
            response: Some(response),
            ended: Some(0),
            ..Exchange::default()
        };
        Captured { exchange, messages: Vec::new() }
    }

    /// `rule` with this one's name and URL.
    fn described(&self, mut rule: Rule, replay: &Replay, warnings: &mut Vec<Note>) -> tapline_model::Result<Rule> {
        let (mut origin, path, _) = self.url_parts();
        let unknown = names_in(&origin).next();
        if let Some(name) = unknown {
            let why = format!("{{{{{name}}}}} has no value, so its path is matched from the root of any origin");
            warnings.push(Note::new(&self.name, why));
            origin.clear();
        }
        if !origin.is_empty() {
            origin = replay.options.origin.of(&origin);
        }
        let path: Vec<String> = path.split('/').map(segment_pattern).collect();
        rule.when.url = Some((origin + &replay.credentials.wildcarded(&path.join("/"))).parse()?);
        for (name, value) in &self.path_values {
            let is_in_path = path.contains(&format!("{{{}}}", capture_name(name)));
            if is_in_path && !value.is_empty() && !VARIABLE.is_match(value) && replay.is_steady(name, value, 0) {
                rule.when.captures.insert(capture_name(name), Condition::equal_to(value));
            }
        }
        warnings.extend(Note::naming(
            &self.name,
            "its answer is served with no value for",
            names_in(&self.body).collect(),
        ));
        rule.name = head(&self.name, 450).to_owned();
        rule.tags =
            self.folders.iter().filter(|name| !name.is_empty()).map(|name| head(name, 100).to_owned()).collect();
        rule.check().map(|()| rule)
    }
}

/// `:id`, `{id}` and a variable that has no value are captures.
fn segment_pattern(segment: &str) -> String {
    if let Some(name) = segment.strip_prefix(':').or(crate::origin::capture(segment)).filter(|name| !name.is_empty()) {
        return format!("{{{}}}", capture_name(name));
    }
    let mut captures = names_in(segment).map(|name| format!("{{{}}}", capture_name(&name)));
    VARIABLE.split(segment).map(|text| literal(text) + &captures.next().unwrap_or_default()).collect()
}

fn of_one_place(candidates: Vec<Candidate>, imported: &mut Imported) -> Vec<Rule> {
    let (mut answered, mut unanswered): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|one| one.status.is_some());
    let placeholder = answered.is_empty().then(|| unanswered.remove(0).rule);
    imported.left_out.extend(unanswered.iter().map(|one| Note::new(&one.rule.name, "it has no saved answer")));
    if let Some(rule) = placeholder {
        let why = "it has no saved answer, so its rule is an empty 200 that is switched off";
        imported.warnings.push(Note::new(&rule.name, why));
        return vec![Rule { when: place_of(&rule.when), enabled: false, ..rule }];
    }
    answered.sort_by_cached_key(|one| (one.status >= Some(300), leaves(&json!(one.rule.when))));
    let mut rules = answered.into_iter().map(|one| one.rule);
    let usual = rules.next().expect("one has an answer");
    let mut taken = vec![json!(usual.when)];
    let (mut on, mut off) = (Vec::new(), Vec::new());
    for rule in rules {
        let when = json!(rule.when);
        // A rule that asks for no more than the usual request has would take that too.
        if lacks(&when, &taken[0]).is_none() || taken.contains(&when) {
            imported
                .warnings
                .push(Note::new(&rule.name, "it is switched off, since another answer has the same request"));
            off.push(Rule { when: place_of(&rule.when), enabled: false, ..rule });
        } else {
            taken.push(when);
            on.push(rule);
        }
    }
    on.sort_by_cached_key(|rule| std::cmp::Reverse(leaves(&json!(rule.when))));
    [off, on, vec![Rule { when: place_of(&usual.when), ..usual }]].concat()
}

fn place_of(when: &When) -> Box<When> {
    let When { method, url, graphql, .. } = when;
    Box::new(When { method: method.clone(), url: url.clone(), graphql: graphql.clone(), ..When::default() })
}
