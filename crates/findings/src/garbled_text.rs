//! `garbled-text`: the page printed a value that was not there, right after an API response. Reading a field that was
//! renamed throws nothing, so the response's shape is the only lead.

use tapline_model::text::quote;
use tapline_model::{Action, Event, Exchange, How, Millis};

use crate::stretch::{CLOCK_SLACK, is_call};
use crate::{Finding, FindingKind, Stretch, shape};

/// What JavaScript makes of a missing or mistaken value.
pub const ACCIDENTS: [&str; 4] = ["undefined", "NaN", "[object Object]", "Invalid Date"];
/// Time enough to parse a response and render it.
const SOON: Millis = 250;
/// A text of more words is prose, which may be about these very things.
const MOST_WORDS: usize = 12;
const SHAPE_CHARS: usize = 200;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    // A crash has a finding of its own, and its message may be what the page shows.
    let crashed = stretch.events.iter().filter_map(Event::console).any(|entry| entry.is_crash());
    stretch.events.iter().filter(|_| !crashed).find_map(|event| judge(stretch, event)).into_iter().collect()
}

fn judge(stretch: &Stretch, event: &Event) -> Option<Finding> {
    let change = event.change().filter(|change| matches!(change.how, How::Added | How::Changed))?;
    let texts = [&change.node].into_iter().chain(&change.node.inline).map(|node| node.element.name.as_str());
    let (text, accident) = texts
        .filter(|text| text.split_whitespace().count() <= MOST_WORDS)
        .find_map(|text| Some((text, ACCIDENTS.into_iter().find(|word| has_word(text, word))?)))?;
    if was_given(stretch, accident) {
        return None;
    }
    let is_just_before = |call: &&Exchange| {
        let times = call.response.as_ref().zip(call.ended);
        is_call(call) && times.is_some_and(|(head, ended)| (head.at - CLOCK_SLACK..=ended + SOON).contains(&event.at))
    };
    let with_json = |call| Some((call, Exchange::response_body(call)?.json()?));
    let (call, json) =
        stretch.requests().filter(is_just_before).filter_map(with_json).max_by_key(|(call, _)| call.ended)?;
    let text = format!("{} appeared after {}, whose body is {}", quote(text, 60), call.id, shape(&json, SHAPE_CHARS));
    Some(Finding::about(FindingKind::GarbledText, [call.id], text))
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphabetic) && !text[at + word.len()..].starts_with(char::is_alphabetic)
    })
}

/// The word was typed, or came from the server, so the page is right to show it.
fn was_given(stretch: &Stretch, word: &str) -> bool {
    let typed = stretch.action().is_some_and(|record| match &record.action {
        Action::Fill { fields } => fields.iter().any(|field| field.value.contains(word)),
        _ => false,
    });
    let mut bodies = stretch.requests().filter_map(|call| call.response_body()?.text());
    let mut messages = stretch.events.iter().filter_map(Event::message);
    typed || bodies.any(|body| body.contains(word)) || messages.any(|message| message.data.contains(word))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn shown(body: &str, at: Millis, text: &str) -> Scene {
        Scene::click().request(get(1, "/x", body)).change(at, How::Added, text)
    }

    #[test]
    fn a_renamed_field() {
        (shown(r#"{"cents":1}"#, 20, "Total $NaN").change(20, How::Added, "undefined"))
            .says(r#"garbled-text "Total $NaN" appeared after r1, whose body is {cents}"#);
    }

    #[test]
    fn silent_for_data_a_longer_word_and_a_late_change() {
        shown(r#"["undefined behaviour"]"#, 20, "undefined behaviour").is_silent();
        shown("{}", 20, "NaNoWriMo").is_silent();
        shown("{}", 900, "NaN").is_silent();
    }
}
