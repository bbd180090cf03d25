//! Everything that went wrong in a run, each with a fingerprint that another run of the same fault has too.
//!
//! Fingerprints are stored with cases, so a change to them needs a migration.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::regex;
use tapline_model::text::{head, inline};
use tapline_model::{
    ActionId, ActionRecord, Address, Cause, ConsoleEntry, Event, EventId, Exchange, Level, Resource, Source, Statement,
    name_of,
};

use crate::stretch::is_2xx;
use crate::{Finding, FindingKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Symptom {
    pub kind: SymptomKind,
    /// Where it showed. For a finding, the action that it followed.
    pub id: EventId,
    pub text: String,
    /// Free of line numbers, ids, hosts and build hashes.
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<FindingKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SymptomKind {
    /// In the console.
    Error,
    Request,
    /// A backend's own request.
    Upstream,
    /// An error, or a statement that failed, inside a backend.
    Backend,
    /// A request that failed, and worked when the page repeated it.
    Retried,
    Refusal,
    Finding,
    /// A wrong result with no other sign. Only a case has it.
    Expectation,
}

static ORIGIN: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:https?|wss?)://[^/\s]+"));
/// Numbers and ids, with what joins their parts.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\b(?:\w*\d\w*|[a-f]{4,})\b(?:[-:.](?:\w*\d\w*|[a-f]{4,})\b)*"));
static BUILD_HASH: LazyLock<Regex> = LazyLock::new(|| regex(r"[-.][\w-]{8,}(\.\w+)$"));

pub fn symptoms(events: &[Event], findings: &[(ActionId, Finding)]) -> Vec<Symptom> {
    let requests = || events.iter().filter_map(Event::exchange);
    let of_event = |event: &Event| {
        let error = event.console().filter(|entry| entry.level == Level::Error && !entry.about_request);
        let failed = event.exchange().filter(|call| call.is_failed() && !is_browsers_own(call) && !crate::is_hop(call));
        let is_retried =
            |call: &Exchange| requests().any(|later| later.id > call.id && repeats(later, call) && is_2xx(later));
        (error.map(of_error))
            .or_else(|| failed.map(|call| of_request(call, is_retried(call))))
            .or_else(|| of_statement(event.statement()?))
            .or_else(|| of_refusal(event.action()?))
    };
    // Old code makes a run count for nothing, which its verdict says.
    let is_of_app = |(_, finding): &&(ActionId, Finding)| finding.kind != FindingKind::StaleCode;
    let of_finding = |(action, finding): &(ActionId, Finding)| {
        let about = requests().find(|call| finding.ids.first() == Some(&EventId::Request(call.id)));
        Symptom {
            kind: SymptomKind::Finding,
            id: EventId::Action(*action),
            text: format!("{}: {}", finding.kind, finding.text),
            fingerprint: format!("{} {}", finding.kind, about.map(endpoint).unwrap_or_default()).trim_end().to_owned(),
            finding: Some(finding.kind),
        }
    };
    events.iter().filter_map(of_event).chain(findings.iter().filter(is_of_app).map(of_finding)).collect()
}

/// One endpoint may serve many operations, as in GraphQL.
fn repeats(later: &Exchange, call: &Exchange) -> bool {
    (&later.method, &later.url, &later.request_body) == (&call.method, &call.url, &call.request_body)
}

/// A request that may yet fail: a write, or one to the endpoint of `failure`, that has no response so far.
pub fn undecided<'a>(events: &'a [Event], failure: &Symptom) -> Option<&'a Exchange> {
    let is_about = |call: &Exchange| format!(" {} ", failure.fingerprint).contains(&format!(" {} ", endpoint(call)));
    let mut waiting = events.iter().filter_map(Event::exchange).filter(|call| call.is_waiting());
    waiting.find(|call| is_about(call) || (call.resource.is_api() && crate::is_command(call)))
}

/// A preflight's failure is its request's too.
fn is_browsers_own(call: &Exchange) -> bool {
    call.resource == Resource::Preflight || Address::of(&call.url).raw_path == "/favicon.ico"
}

fn of_error(entry: &ConsoleEntry) -> Symptom {
    let line = head(entry.text.lines().next().unwrap_or_default(), 300);
    let frame = tapline_sources::main_frame(&entry.stack);
    let place = frame.map(|frame| frame.place(tapline_model::split_origin(&frame.url).0));
    let file = frame.map(|frame| frame.file(tapline_model::split_origin(&frame.url).0)).unwrap_or_default();
    let file = file.rsplit('/').next().unwrap_or_default();
    let steady = |text: &str| VARYING.replace_all(&ORIGIN.replace_all(text, ""), "#").into_owned();
    let at = place.as_ref().map(|place| format!(" at {}", inline(place, 160))).unwrap_or_default();
    Symptom {
        kind: if entry.process.is_some() { SymptomKind::Backend } else { SymptomKind::Error },
        id: EventId::Console(entry.id),
        text: inline(line, 300) + &at,
        fingerprint: format!("{} in {}", steady(line), steady(&BUILD_HASH.replace(file, "$1"))),
        finding: None,
    }
}

fn of_statement(statement: &Statement) -> Option<Symptom> {
    let error = statement.error.as_deref()?.lines().next().unwrap_or_default();
    Some(Symptom {
        kind: SymptomKind::Backend,
        id: EventId::Statement(statement.id),
        text: format!("{} failed: {}", inline(&statement.brief(), 120), inline(error, 200)),
        fingerprint: format!("{} in {}", VARYING.replace_all(head(error, 300), "#"), head(&statement.shape(), 300)),
        finding: None,
    })
}

impl Symptom {
    /// For an entry that [`symptoms`] leaves out, such as an exception that the page swallowed.
    pub fn of_entry(entry: &ConsoleEntry) -> Self {
        of_error(entry)
    }

    /// Only a process under `exec` could show it.
    pub fn is_in_backend(&self) -> bool {
        self.kind == SymptomKind::Backend
            || matches!(self.finding, Some(FindingKind::NPlusOne | FindingKind::Uncommitted))
    }
}

fn of_request(call: &Exchange, is_retried: bool) -> Symptom {
    let how = match (call.failure.as_ref().map(|failure| &failure.cause), call.status()) {
        (Some(Cause::Cors { .. }), _) => "blocked by CORS".to_owned(),
        (_, Some(status @ 400..)) => status.to_string(),
        _ => "failed".to_owned(),
    };
    let kind = match call.source {
        _ if is_retried => SymptomKind::Retried,
        Source::Tab => SymptomKind::Request,
        _ => SymptomKind::Upstream,
    };
    let text = format!("{} {} {how}", inline(&call.method, 20), inline(Address::of(&call.url).raw_path, 160));
    Symptom {
        kind,
        id: EventId::Request(call.id),
        text,
        fingerprint: format!("{} {how}", endpoint(call)),
        finding: None,
    }
}

fn of_refusal(record: &ActionRecord) -> Option<Symptom> {
    let error = record.error.as_ref()?;
    let target = record.refused_for.as_ref().or(record.action.target(record.touched.len()));
    let code = name_of(&error.code);
    Some(Symptom {
        kind: SymptomKind::Refusal,
        id: EventId::Action(record.id),
        text: format!("{code}: {}", inline(error.message.lines().next().unwrap_or_default(), 300)),
        fingerprint: format!("{code} {}", target.map(ToString::to_string).unwrap_or_default()),
        finding: None,
    })
}

/// Its method, its path without ids, and its GraphQL operation.
pub fn endpoint(call: &Exchange) -> String {
    let operation = call.request_body.json().and_then(|body| Some(format!(" {}", body["operationName"].as_str()?)));
    format!("{} {}{}", call.method, path_template(&call.url), operation.unwrap_or_default())
}

/// The URL's path, with `*` for each segment that is an id.
pub fn path_template(url: &str) -> String {
    let is_id = |segment: &str| {
        let digits = segment.bytes().filter(u8::is_ascii_digit).count();
        let is_word = segment.starts_with(char::is_alphabetic) && digits <= 2 && segment.len() < 12;
        segment.contains("[masked") || (digits > 0 && !is_word)
    };
    let segments = Address::of(url).raw_path.split('/');
    segments.map(|segment| if is_id(segment) { "*" } else { segment }).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use tapline_model::Frame;

    use super::*;

    fn print(text: &str, url: &str, line: u32) -> String {
        let stack = vec![Frame { url: url.into(), line, ..Frame::default() }];
        of_error(&ConsoleEntry { text: text.into(), stack, ..ConsoleEntry::default() }).fingerprint
    }

    #[test]
    fn an_error_is_known_again_after_a_rebuild_on_another_host() {
        let before = print(
            "Error: order 3f2a9c1e-77b0-4abc-beef-0123456789ab missing at http://a.test:1/o/17",
            "http://a.test:1/assets/index-BxKqaZpw.js?v=1",
            9,
        );
        let after = print(
            "Error: order 00000000-1111-4222-8333-444444444444 missing at https://b.test/o/9",
            "https://b.test/assets/index-D4_9xYz1.js",
            120,
        );
        assert_eq!([&before, &after], ["Error: order # missing at /o/# in index.js"; 2]);
    }

    #[test]
    fn another_message_or_file_is_another_error() {
        let first = print("TypeError: reading 'name'", "http://a.test/cart.js", 1);
        assert_ne!(first, print("TypeError: reading 'price'", "http://a.test/cart.js", 1));
        assert_ne!(first, print("TypeError: reading 'name'", "http://a.test/list.js", 1));
    }

    #[test]
    fn a_path_keeps_its_words_and_loses_its_ids() {
        assert_eq!(path_template("http://a.test/v2/oauth2/users/17/orders/A-1001?x=1"), "/v2/oauth2/users/*/orders/*");
    }
}
