//! `error-after-response`: a crash right after an API response, with the shape that the code was handed.

use serde_json::Value;
use tapline_model::{ConsoleEntry, Event, EventId, Exchange, Millis};

use crate::stretch::{CLOCK_SLACK, is_call};
use crate::{Finding, FindingKind, Stretch, shape};

/// Time enough to parse a response and render it.
const SOON: Millis = 250;
const SHAPE_CHARS: usize = 200;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let errors = stretch.events.iter().filter_map(|event| Some((event.at, event.page_console()?)));
    for (at, error) in errors.filter(|(_, entry)| entry.is_crash() && !is_about_transport(&entry.text)).take(50) {
        let finding = judge(stretch, at, error);
        findings.extend(finding.filter(|new| findings.iter().all(|old| old.ids[1] != new.ids[1])));
    }
    findings
}

/// The error is that a request failed, so no response can have caused it.
fn is_about_transport(error: &str) -> bool {
    ["Failed to fetch", "AbortError", "Network Error", "ResizeObserver"].iter().any(|sign| error.contains(sign))
}

fn judge(stretch: &Stretch, at: Millis, error: &ConsoleEntry) -> Option<Finding> {
    let calls = stretch.requests().filter(|exchange| is_call(exchange) && exchange.failure.is_none());
    // The page can read a body a little before the browser reports its end.
    let just_before = calls.filter_map(|exchange| {
        let (first, last) = (exchange.response.as_ref()?.at, exchange.ended?);
        (first - CLOCK_SLACK..=last + SOON).contains(&at).then_some((exchange, (at - last).max(0)))
    });
    let (exchange, gap) = just_before.min_by_key(|(exchange, gap)| (!shares_script(exchange, error), *gap))?;
    let is_nearer = |event: &Event| event.message().is_some() && (at - gap..=at).contains(&event.at);
    if stretch.events.iter().any(is_nearer) {
        return None;
    }
    let body = exchange.response_body()?;
    let what = match body.json() {
        Some(json @ (Value::Object(_) | Value::Array(_) | Value::Null)) => shape(&json, SHAPE_CHARS),
        None if body.size == 0 && body.missing.is_none() && error.text.contains("JSON") => "empty".to_owned(),
        _ => return None,
    };
    Some(Finding {
        kind: FindingKind::ErrorAfterResponse,
        ids: vec![EventId::Console(error.id), EventId::Request(exchange.id)],
        text: format!("{} came {gap} ms after {}, whose body is {what}", error.id, exchange.id),
    })
}

/// The script that threw also made the request, which sets it apart from a tracker's call in the same moment.
fn shares_script(exchange: &Exchange, error: &ConsoleEntry) -> bool {
    let mut callers = exchange.initiator.iter().flat_map(|initiator| &initiator.stack);
    callers.any(|caller| error.stack.iter().any(|frame| frame.url == caller.url))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn loaded(body: &str) -> Scene {
        Scene::click().request(get(1, "/x", body))
    }

    #[test]
    fn the_shape_that_the_code_met() {
        let twice =
            |scene: Scene| scene.error(13, LogOrigin::Rejection, "TypeError").error(14, LogOrigin::Exception, "");
        twice(loaded(r#"{"rows":[{"id":1,"cents":2}]}"#))
            .says("error-after-response c1 came 3 ms after r1, whose body is {rows:[{id,cents}×1]}");
        twice(loaded("[]")).says("error-after-response c1 came 3 ms after r1, whose body is []");
        (loaded("").error(9, LogOrigin::Rejection, "SyntaxError: Unexpected end of JSON input"))
            .says("error-after-response c1 came 0 ms after r1, whose body is empty");
    }

    #[test]
    fn silent_for_an_error_that_is_logged_early_late_or_about_the_network() {
        loaded("{}").error(13, LogOrigin::Console, "Warning: key").is_silent();
        loaded("{}").error(2, LogOrigin::Exception, "TypeError").is_silent();
        loaded("{}").error(900, LogOrigin::Exception, "TypeError").is_silent();
        loaded("{}").error(13, LogOrigin::Rejection, "TypeError: Failed to fetch").is_silent();
        loaded("").error(13, LogOrigin::Exception, "TypeError").is_silent();
    }

    #[test]
    fn an_error_that_a_framework_caught() {
        (loaded("[]").error(13, LogOrigin::Console, "ERROR TypeError: rows is undefined"))
            .says("error-after-response c1 came 3 ms after r1, whose body is []");
    }
}
