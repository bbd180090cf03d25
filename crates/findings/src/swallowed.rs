//! Whether an exception that the app threw and caught is worth showing beside a failure that the page reports.

use std::sync::LazyLock;

use regex::Regex;
use tapline_model::{Event, Frame, How, Level};

use crate::Stretch;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b(?:errors?|fail(?:ed|ure)|went wrong|(?:could|can)\s?n[o'’]t|unable|unavailable|sorry|oops|try again)\b";
    Regex::new(words).expect("a valid regex")
});
static ON_PURPOSE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bthrow\b|\breject\(").expect("a valid regex"));

/// `text` and `stack` are the exception's.
pub fn explains_failure(stretch: &Stretch, text: &str, stack: &[Frame]) -> bool {
    let changes = stretch.events.iter().filter_map(Event::change).filter(|change| change.how != How::Removed);
    let changes: Vec<_> =
        changes.map(|change| (change.node.element.role.starts_with("alert"), change.node.to_string())).collect();
    let errors = stretch.events.iter().filter_map(Event::page_console);
    let errors = errors.filter(|entry| entry.level == Level::Error && !entry.about_request && !entry.is_crash());
    let dialogs = stretch.events.iter().filter_map(|event| match &event.entry {
        tapline_model::Entry::Dialog(dialog) => Some((false, dialog.message.clone())),
        _ => None,
    });
    let said: Vec<_> =
        changes.into_iter().chain(dialogs).chain(errors.map(|entry| (true, entry.text.clone()))).collect();

    let is_on_purpose =
        stack.first().and_then(|frame| frame.code.as_deref()).is_some_and(|code| ON_PURPOSE.is_match(code));
    let message = text.split_once(": ").map_or(text, |(_, message)| message);
    let has_failed_request = stretch.requests().any(|call| call.is_failed() && call.resource.is_api());
    // An error that the app makes to refuse a value, or to pass on a status, tells nothing that the reply does not.
    let is_told = is_on_purpose && (has_failed_request || said.iter().any(|(_, words)| words.contains(message)));
    !is_told && said.iter().any(|(is_alert, words)| *is_alert || FAILURE.is_match(words))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    const BUG: (&str, &str) = ("TypeError: a is null", "return a.b;");
    const REFUSAL: (&str, &str) = ("Error: Title is required", "if (!title) throw new Error(required);");

    fn explains(scene: &Scene, (text, code): (&str, &str)) -> bool {
        super::explains_failure(&scene.stretch(), text, &[Frame { code: Some(code.into()), ..Frame::default() }])
    }

    #[test]
    fn it_is_shown_when_the_page_says_that_something_failed() {
        let failed = Scene::click().change(1, How::Added, "Something went wrong");
        assert!(explains(&failed, BUG) && explains(&failed, REFUSAL));
    }

    #[test]
    fn silent_when_all_went_well_or_the_reply_says_as_much() {
        assert!(!explains(&Scene::click().change(1, How::Added, "Saved"), BUG));
        assert!(!explains(&Scene::click().change(1, How::Added, "Error: Title is required"), REFUSAL));
        let refused = Scene::click().request(get(1, "/a", "").status_is(500)).change(1, How::Added, "Saving failed");
        assert!(!explains(&refused, REFUSAL) && explains(&refused, BUG));
    }
}
