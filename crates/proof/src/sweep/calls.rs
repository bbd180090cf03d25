//! The API calls that a run made, and the rules that answer its writes in later runs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tapline_findings::path_template;
use tapline_model::{Address, Exchange, Headers, Resource, split_origin};
use tapline_rules::{Asked, Condition, Fault, Outcome, Request, Respond, Rule, When};

use crate::replay::SAFE_METHODS;

/// How much of a request's stack tells the code that made it.
const FRAMES: usize = 4;
const UNSAFE: [&str; 4] = ["POST", "PUT", "PATCH", "DELETE"];

/// One endpoint, as one piece of the page's code calls it.
pub(super) struct Call {
    pub when: When,
    pub first: Exchange,
    /// The action that it follows.
    pub step: usize,
    /// The last request that replaces the first, in that step or the next, with its step.
    pub newer: Option<(usize, Exchange)>,
}

impl Call {
    pub(super) fn is_unsafe(&self) -> bool {
        !SAFE_METHODS.contains(&self.first.method.as_str())
    }

    pub(super) fn label(&self) -> String {
        let operation = self.when.graphql.as_ref().map(|name| format!(" ({})", name.wanted())).unwrap_or_default();
        format!("{} {}{operation}", self.first.method, self.when.url.as_ref().map_or("", |url| url.as_str()))
    }
}

pub(super) fn when(request: &Exchange, home: &str) -> Option<When> {
    let origin = split_origin(&request.url).0;
    let path = path_template(&request.url.replace('*', "%2A"));
    let path = path.split('*').enumerate().fold(String::new(), |path, (nth, part)| match nth {
        0 => part.to_owned(),
        1 => format!("{path}{{id}}{part}"),
        nth => format!("{path}{{id{nth}}}{part}"),
    });
    let mut when = When::url(format!("{}{path}", if origin == home { "" } else { origin }).parse().ok()?);
    when.method.0.push(request.method.clone());
    if let [operation] = Asked::new(Request::of(request)).operations() {
        when.graphql = operation.name.as_deref().map(Condition::equal_to);
    }
    Some(when)
}

/// `requests` come with their steps. `next_action` gives the action after a step.
pub(super) fn calls(
    requests: &[(usize, Exchange)],
    home: &str,
    next_action: impl Fn(usize) -> Option<usize>,
) -> Vec<Call> {
    let code = |request: &Exchange| -> Vec<_> {
        let frames = request.initiator.iter().flat_map(|initiator| &initiator.stack).take(FRAMES);
        frames.map(|frame| (frame.url.clone(), frame.line, frame.column)).collect()
    };
    let mut calls: Vec<Call> = Vec::new();
    for (step, request) in requests {
        let is_call = matches!(request.resource, Resource::Fetch | Resource::Xhr) && request.stream.is_none();
        let worked =
            matches!(request.status(), Some(200..=299 | 304)) && Address::of(&request.url).scheme.starts_with("http");
        let Some(when) = when(request, home).filter(|_| is_call && worked) else { continue };
        match calls.iter_mut().find(|call| call.when == when && code(&call.first) == code(request)) {
            None => calls.push(Call { when, first: request.clone(), step: *step, newer: None }),
            // React's strict mode gives up its first fetch of everything, which then has no body to vary.
            Some(call) if !has_whole_body(&call.first) && has_whole_body(request) && request.url == call.first.url => {
                call.first = request.clone();
            }
            Some(call) => {
                let asks_otherwise =
                    (&request.url, &request.request_body.bytes) != (&call.first.url, &call.first.request_body.bytes);
                let is_near = *step == call.step || Some(*step) == next_action(call.step);
                if asks_otherwise && is_near && !tapline_findings::is_command(request) {
                    call.newer = Some((*step, request.clone()));
                }
            }
        }
    }
    calls
}

/// Its answer was JSON, and that is not at hand.
pub(super) fn lacks_json(request: &Exchange) -> bool {
    let is_json = request.response.as_ref().is_some_and(|response| response.mime.ends_with("json"));
    is_json && !has_whole_body(request)
}

fn has_whole_body(request: &Exchange) -> bool {
    request.response_body().is_some_and(|body| !body.truncated && body.missing.is_none())
}

/// The response as it was, cookies included, so that a sign-in still works.
pub(super) fn recorded(request: &Exchange) -> Outcome {
    let Some(response) = &request.response else { return Outcome::Fail(Fault::Reset) };
    let mut headers = response.headers.clone();
    Headers::FRAMING.into_iter().for_each(|name| headers.remove(name));
    let base64 = Some(BASE64_STANDARD.encode(&response.body.bytes));
    Outcome::Respond(Respond {
        status: response.status,
        headers: Respond::named(&headers),
        base64,
        ..Respond::default()
    })
}

/// Each write gets the answers that it had, and one that the first run did not make is blocked.
pub(super) fn guards(requests: &[(usize, Exchange)], home: &str) -> Vec<Rule> {
    let mut answers: Vec<(When, Vec<Outcome>)> = Vec::new();
    for (_, request) in requests.iter().filter(|(_, request)| !SAFE_METHODS.contains(&request.method.as_str())) {
        let Some(when) = when(request, home) else { continue };
        match answers.iter_mut().find(|(known, _)| *known == when) {
            Some((_, outcomes)) => outcomes.push(recorded(request)),
            None => answers.push((when, vec![recorded(request)])),
        }
    }
    let mut others = When::default();
    others.method.0.extend(UNSAFE.map(String::from));
    let known = answers.into_iter().map(|(when, outcomes)| Rule::new(when, Outcome::Sequence(outcomes)));
    known.chain([Rule::new(others, Outcome::Fail(Fault::Blocked))]).collect()
}
