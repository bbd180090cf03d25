//! How far a request is from a pattern, by WireMock's weights, and so which mappings it nearly matched.

mod lines;
mod table;

use std::sync::Arc;

use serde_json::json;
use tapline_checks::{Check, Subject};
use tapline_model::Millis;
use tapline_rules::{Asked, Condition, Fields, When};

use super::Server;
use super::logged::Logged;
use super::stubs::Stub;

const NEAREST: usize = 3;
/// Headers, query, form, cookies, body, parts and path parameters weigh 1 each.
const DETAILS: f64 = 7.0;

impl Server {
    pub(super) fn nearest_stubs(&self, request: &Logged) -> Vec<(Arc<Stub>, f64)> {
        let (stubs, asked): (Vec<_>, _) = (self.stubs.read().iter().cloned().collect(), request.asked());
        nearest(stubs, |stub| distance(&stub.live.rule.when, &asked))
    }

    /// The body of a 404.
    pub(super) fn report(&self, request: &Logged) -> String {
        let Some((stub, _)) = self.nearest_stubs(request).into_iter().next() else {
            return "No response could be served as there are no stub mappings in this WireMock instance.".into();
        };
        let state = stub.live.rule.scenario.as_ref().map(|scenario| self.stubs.read().states.state(&scenario.name));
        table::draw(&lines::compare(&stub, &request.asked(), state))
    }
}

/// Of equals, the earlier.
pub(super) fn nearest<T>(all: Vec<T>, distance: impl Fn(&T) -> f64) -> Vec<(T, f64)> {
    let mut measured: Vec<_> = all.into_iter().map(|each| (distance(&each), each)).collect();
    measured.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    measured.into_iter().take(NEAREST).map(|(distance, each)| (each, distance)).collect()
}

/// From 0 to 1. The details count only once the request line fits.
pub(super) fn distance(when: &When, asked: &Asked) -> f64 {
    let (now, request, address) = (tapline_net::now(), asked.request, &asked.address);
    let of = |condition: &Option<Condition>, got: &str| {
        condition.as_ref().map_or(0.0, |wanted| away(wanted.check(), &[got], now))
    };
    let by_template =
        when.path_template.as_ref().and_then(|path| Check::from_json(&json!({ "matchesPathTemplate": path })).ok());
    let url = of(&when.path, address.raw_path)
        + of(&when.path_and_query, address.target)
        + by_template.map_or(0.0, |check| away(&check, &[address.raw_path], now));
    let line = [
        (3.0, f64::from(when.scheme.as_ref().is_some_and(|scheme| scheme != address.scheme))),
        (10.0, of(&when.host, address.host)),
        (10.0, f64::from(when.port.is_some_and(|port| address.port().parse() != Ok(port)))),
        (3.0, of(&when.client_ip, request.client_ip)),
        (10.0, url),
        (3.0, f64::from(!takes_method(when, request.method))),
    ];
    let (weights, off) =
        line.iter().fold((0.0, 0.0), |(weights, off), (weight, away)| (weights + weight, off + weight * away));
    if off > 0.0 {
        return off / weights;
    }
    let named = |all: &Fields<Condition>, field| {
        mean(all.iter().map(|(name, wanted)| away(wanted.check(), &values(field, name, when, asked), now)))
    };
    let body = &[&asked.body][..usize::from(!asked.body.bytes().is_empty())];
    let details = Field::ALL.map(|field| named(field.of(when), field)).iter().sum::<f64>()
        + mean(when.body.iter().map(|wanted| wanted.check().distance(body, now)))
        + mean(when.multipart.iter().map(|wanted| f64::from(!lines::has_part(wanted, asked, now))));
    details / (weights + DETAILS)
}

/// The parts of a request that are found by name.
#[derive(Clone, Copy, PartialEq)]
enum Field {
    Header,
    PathParameter,
    Query,
    Form,
    Cookie,
}

impl Field {
    const ALL: [Self; 5] = [Self::Header, Self::PathParameter, Self::Query, Self::Form, Self::Cookie];

    fn of(self, when: &When) -> &Fields<Condition> {
        [&when.headers, &when.captures, &when.query, &when.form, &when.cookies][self as usize]
    }
}

fn values(field: Field, name: &str, when: &When, asked: &Asked) -> Vec<String> {
    fn under(name: &str, pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>) -> Vec<String> {
        pairs.into_iter().filter(|(key, _)| key.as_ref() == name).map(|(_, value)| value.into()).collect()
    }
    match field {
        Field::Header => asked.request.headers.all(name).map(str::to_owned).collect(),
        Field::PathParameter => under(name, when.captured(asked)),
        Field::Query => under(name, asked.query().iter().cloned()),
        Field::Form => under(name, asked.form()),
        Field::Cookie => under(name, asked.cookies()),
    }
}

fn takes_method(when: &When, method: &str) -> bool {
    when.method.is_empty() || when.method.iter().any(|wanted| wanted == method)
}

fn with_subjects<T>(values: &[impl AsRef<str>], test: impl FnOnce(&[&Subject]) -> T) -> T {
    let subjects: Vec<_> = values.iter().map(|value| Subject::new(value.as_ref().as_bytes())).collect();
    test(&subjects.iter().collect::<Vec<_>>())
}

fn away(check: &Check, values: &[impl AsRef<str>], now: Millis) -> f64 {
    with_subjects(values, |subjects| check.distance(subjects, now))
}

fn mean(distances: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = distances.len().max(1) as f64;
    distances.fold(0.0, |sum, distance| sum + distance) / count
}
