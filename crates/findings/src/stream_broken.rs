//! `stream-broken`: a stream that had opened ended in a way that the page did not ask for.

use tapline_model::text::{inline, quote};
use tapline_model::{Cause, Close, Entry, Exchange, Message, TabEvent};

use crate::{Finding, FindingKind, Stretch};

const FAREWELLS: [&str; 9] = ["done", "end", "complete", "completed", "finish", "finished", "close", "stop", "eof"];

const COMPLAINTS: [&str; 9] =
    ["error", "fail", "expired", "invalid", "unauth", "forbidden", "denied", "limit", "required"];

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    // One that never opened is a failed request, and has its own line.
    let opened = stretch.streams().filter(|exchange| matches!(exchange.status(), Some(101 | 200..=203 | 206)));
    opened.filter_map(|exchange| judge(stretch, exchange)).collect()
}

fn judge(stretch: &Stretch, exchange: &Exchange) -> Option<Finding> {
    let stream = exchange.stream.as_ref()?;
    let is_stale = stream.error_at.or(exchange.ended).is_some_and(|at| at < stretch.began());
    let last = stretch.received(exchange.id).last();
    if is_stale || page_left(stretch, exchange) || last.is_some_and(is_farewell) {
        return None;
    }
    let how = match (&stream.close, &exchange.failure) {
        (Some(close), _) => closed(close)?,
        (None, Some(failure)) if failure.cause == Cause::Network => {
            format!("broke off ({})", inline(&failure.text, 60))
        }
        _ => {
            stream.error_at.map(|_| "ended while the page was listening, so its EventSource saw an error".to_owned())?
        }
    };
    let last = last.map(|message| {
        let event = message.event.as_ref().map(|event| format!("{} ", inline(event, 40))).unwrap_or_default();
        format!("; last message: {event}{}", if message.binary { "binary".into() } else { inline(&message.data, 120) })
    });
    let text = format!("{} {how}{}", stretch.name(exchange), last.unwrap_or_default());
    Some(Finding::about(FindingKind::StreamBroken, [exchange.id], text))
}

/// `None` for a normal close. Codes from 3000 are the app's own, and are clear only if they are registered, mirror
/// an HTTP error, or come with a reason that names a failure.
fn closed(Close { code, reason }: &Close) -> Option<String> {
    let meaning = match code {
        1006 => " (connection lost)",
        1011 => " (server error)",
        1002..=1004 | 1007..=1015 | 3000 | 3003 | 3008 | 4400..=4599 => "",
        3000.. if COMPLAINTS.iter().any(|word| reason.to_lowercase().contains(word)) => "",
        _ => return None,
    };
    let reason = if reason.is_empty() { String::new() } else { format!(" {}", quote(reason, 80)) };
    Some(format!("closed with code {code}{meaning}{reason}"))
}

/// The document that owned the stream went away, and took it along.
fn page_left(stretch: &Stretch, stream: &Exchange) -> bool {
    stretch.events.iter().filter(|event| event.at > stream.started).any(|event| match &event.entry {
        Entry::Navigation(navigation) => !navigation.same_document && !navigation.in_frame,
        Entry::Tab(what) => !matches!(what, TabEvent::Opened { .. }),
        _ => false,
    })
}

/// The server said that it had finished. An `EventSource` reports even that as an error if it is left open.
fn is_farewell(message: &Message) -> bool {
    let is_word = |text: &str| FAREWELLS.contains(&text.trim_matches(['[', ']', '"', ' ']).to_lowercase().as_str());
    let json: serde_json::Value = serde_json::from_str(&message.data).unwrap_or_default();
    let kinds = ["type", "status", "event"].into_iter().filter_map(|key| json[key].as_str());
    let mut kinds = kinds.chain(message.event.as_deref()).filter_map(|kind| kind.rsplit(['_', '.']).next());
    is_word(&message.data) || json["done"] == true || kinds.any(is_word)
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn closed(code: u16) -> Exchange {
        let mut socket = stream(StreamFormat::WebSocket).status_is(101).lasting(0, 30);
        socket.stream.as_mut().unwrap().close = Some(Close { code, reason: String::new() });
        socket
    }

    fn errored(at: Millis) -> Exchange {
        let mut source = stream(StreamFormat::Sse);
        source.stream.as_mut().unwrap().error_at = Some(at);
        source
    }

    #[test]
    fn three_ways_to_break() {
        Scene::click().after(closed(1006)).says("stream-broken r1 /live closed with code 1006 (connection lost)");
        (Scene::click().request(stream(StreamFormat::Ndjson).failing(Cause::Network)))
            .says("stream-broken r1 broke off (net::ERR_FAILED)");
        Scene::click().request(errored(30)).messages(&["1", r#"{"step":2}"#]).says(
            "stream-broken r1 ended while the page was listening, so its EventSource saw an error; \
             last message: {\"step\":2}",
        );
    }

    #[test]
    fn silent_for_an_end_that_was_meant() {
        [1000, 1001, 1005, 4000].into_iter().for_each(|code| Scene::click().request(closed(code)).is_silent());
        Scene::click().request(stream(StreamFormat::Sse).failing(Cause::Cancelled)).is_silent();
        Scene::click().request(errored(30)).messages(&["[DONE]"]).is_silent();
        Scene::click().request(errored(30).status_is(204)).is_silent();
        Scene::click().after(closed(1006)).with(40, Entry::Navigation(Navigation::default())).is_silent();
    }

    #[test]
    fn silent_for_a_break_before_the_action() {
        Scene::click().after(errored(-5)).change(1, How::Added, "Hi").is_silent();
    }

    #[test]
    fn an_apps_own_code_goes_by_its_reason() {
        let because = |reason: &str| {
            let mut socket = closed(4001);
            socket.stream.as_mut().unwrap().close = Some(Close { code: 4001, reason: reason.into() });
            Scene::click().request(socket)
        };
        because("Token expired").says(r#"stream-broken r1 closed with code 4001 "Token expired""#);
        because("Left the room").is_silent();
    }
}
