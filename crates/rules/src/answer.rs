//! What a rule does to one request, worked out in full so that carrying it out takes no decisions.

use std::time::Duration;

use bytes::Bytes;
use serde::de::IgnoredAny;
use tapline_model::{Headers, RuleId};

use crate::{Fault, Outcome, Request, Respond, Rule, cors};

/// A rule's body is sent whole and as it is, so headers copied from a real response must not say otherwise.
const FRAMING: [&str; 3] = ["content-length", "content-encoding", "transfer-encoding"];

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub rule: RuleId,
    pub delay: Duration,
    pub answer: Answer,
    /// The rule's count with this request. A preflight answered on a rule's behalf is not counted.
    pub hits: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Respond { status: u16, headers: Headers, body: Bytes },
    Fail(Fault),
    Forward,
}

/// The part of an answer that is the same for every request.
pub(crate) fn prepare(outcome: &Outcome) -> Answer {
    let Respond { status, headers, body } = match outcome {
        Outcome::Respond(respond) => respond,
        Outcome::Fail(fault) => return Answer::Fail(*fault),
        Outcome::Forward => return Answer::Forward,
    };
    let mut headers = headers.clone();
    headers.0.retain(|header| !FRAMING.iter().any(|name| name.eq_ignore_ascii_case(&header.name)));
    let body = if matches!(status, 204 | 205 | 304) { "" } else { body.as_str() };
    if !body.is_empty() {
        headers.fill("content-type", media_type(body));
    }
    // A cached mock would outlive its rule.
    headers.fill("cache-control", "no-store");
    Answer::Respond { status: *status, headers, body: Bytes::copy_from_slice(body.as_bytes()) }
}

pub(crate) fn fit(prepared: &Answer, rule: &Rule, request: &Request) -> Answer {
    let mut answer = prepared.clone();
    if let Answer::Respond { headers, body, .. } = &mut answer {
        if request.method.eq_ignore_ascii_case("HEAD") {
            body.clear();
        }
        if rule.cors {
            cors::allow(request, headers);
        }
    }
    answer
}

fn media_type(body: &str) -> &'static str {
    let start = body.trim_start();
    let is_tag = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '!');
    if serde_json::from_str::<IgnoredAny>(body).is_ok() {
        "application/json"
    } else if start.starts_with("<svg") {
        "image/svg+xml"
    } else if start.starts_with("<?xml") {
        "application/xml"
    } else if start.strip_prefix('<').is_some_and(is_tag) {
        "text/html; charset=utf-8"
    } else if ["data:", "event:"].iter().any(|field| start.starts_with(field)) && body.contains("\n\n") {
        "text/event-stream"
    } else {
        "text/plain; charset=utf-8"
    }
}
