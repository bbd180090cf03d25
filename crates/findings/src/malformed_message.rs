//! `malformed-message`: a message that a page expecting JSON cannot parse.

use serde::de::IgnoredAny;
use tapline_model::text::inline;
use tapline_model::{Exchange, Message};

use crate::{Finding, FindingKind, Stretch};

/// Plain text up to this long is taken for a signal, such as `ping` or `[DONE]`.
const SIGNAL_BYTES: usize = 20;
/// What a program sends when it turns a value into text by mistake.
const ACCIDENTS: [&str; 3] = ["undefined", "NaN", "[object Object]"];

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    stretch.streams().filter_map(|exchange| judge(stretch, exchange)).collect()
}

fn judge(stretch: &Stretch, stream: &Exchange) -> Option<Finding> {
    let is_content = |message: &&Message| {
        let text = message.data.trim();
        let is_signal =
            text.len() <= SIGNAL_BYTES && !text.starts_with('{') && !opens_json(text) && !ACCIDENTS.contains(&text);
        !message.binary && !message.truncated && !is_signal
    };
    let (good, bad): (Vec<_>, Vec<_>) = stretch.received(stream.id).filter(is_content).partition(|m| parses(&m.data));
    let received = stretch.received(stream.id).count();
    // Where most messages are something else, the stream is text in pieces, or has a framing of its own.
    let is_json_stream = good.len() >= 2 && good.len() > bad.len();
    let all_look_like_json = good.len() + bad.iter().filter(|m| opens_json(&m.data)).count() > received / 2;
    let greeting = stretch.received(stream.id).next();
    let is_malformed = |message: &&&Message| match opens_json(&message.data) {
        true => is_json_stream || all_look_like_json,
        false => {
            let is_greeting = greeting.is_some_and(|first| std::ptr::eq(first, **message));
            is_json_stream && !is_greeting && good.iter().any(|other| other.event == message.event)
        }
    };
    let mut malformed = bad.iter().filter(is_malformed);
    let first = malformed.next()?;
    let more = match malformed.count() {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    let text =
        format!("{} received a message that is not JSON{more}: {}", stretch.name(stream), inline(&first.data, 160));
    Some(Finding::about(FindingKind::MalformedMessage, [stream.id], text))
}

fn opens_json(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(['{', '[']) && text.trim_start_matches(['{', '[', ' ', '\n']).starts_with(['"', '\''])
}

/// Some servers put several records in a message, one to a line or each ended by a record separator.
fn parses(text: &str) -> bool {
    let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    is_json(text) || text.split(['\n', '\u{1e}']).all(|record| record.trim().is_empty() || is_json(record))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    const GOOD: &str = r#"{"n":1}"#;

    fn socket(messages: &[&str]) -> Scene {
        Scene::click().request(stream(StreamFormat::WebSocket)).messages(messages)
    }

    #[test]
    fn a_message_that_does_not_parse() {
        let line = |data| format!("malformed-message r1 received a message that is not JSON: {data}");
        for data in [r#"{"n":NaN}"#, "undefined", "Warning: division by zero in feed.php"] {
            socket(&[GOOD, GOOD, data]).says(&line(data));
        }
        socket(&["{'n': 1}"]).says(&line("{'n': 1}"));
    }

    #[test]
    fn silent_for_signals_framing_and_text() {
        socket(&["Welcome to the price feed, version 2", GOOD, "ping", GOOD, "", "[DONE]"]).is_silent();
        socket(&[r#"0{"sid":"a","upgrades":[]}"#, "40", r#"42["price",{"n":1,"m":2}]"#]).is_silent();
        socket(&["o", r#"a["{\"n\":1,\"other\":2}"]"#, "h"]).is_silent();
        socket(&["{}\u{1e}", "{\"type\":6}\u{1e}{\"type\":1}\u{1e}"]).is_silent();
        socket(&["CONNECTED\nversion:1.2\n\n\0", "MESSAGE\ndestination:/a\n\n{}\0"]).is_silent();
        socket(&["Here", " is", " JSON:", r#"{"a"#, "\":1}"]).is_silent();
        let cut = Message { request: RequestId(1), data: r#"{"n":"#.into(), truncated: true, ..Message::default() };
        socket(&[GOOD, GOOD]).with(30, Entry::Message(cut)).is_silent();
    }
}
