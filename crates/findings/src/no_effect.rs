//! `no-effect`: a click, a drag or a key press reached the page, and nothing at all came of it.

use tapline_model::text::inline;
use tapline_model::{Action, Button, Entry, Event, EventId, LogOrigin, RenderEvent};

use crate::{Finding, FindingKind, Stretch};

/// Roles on which a click only moves the focus or opens a picker of the browser's own.
const FIELDS: [&str; 6] = ["textbox", "searchbox", "combobox", "spinbutton", "listbox", "slider"];
/// Keys that move the focus, the caret or the view, or do nothing alone.
const QUIET_KEYS: &[&str] = &[
    "tab", "shift", "control", "ctrl", "alt", "meta", "cmd", "capslock", "home", "end", "page", "arrow", "left",
    "right", "up", "down",
];

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let Some(record) = stretch.action().filter(|_| had_no_effect(stretch)) else { return Vec::new() };
    let mut text = format!("{} caused no request, console entry or page change", record.id);
    if !record.handlers.is_empty() {
        text += &format!("; it ran {}", inline(&record.handlers.join(", then "), 400));
    }
    let is_state = |news: &&RenderEvent| matches!(news, RenderEvent::State { .. });
    if let Some(change) = stretch.events.iter().filter_map(Event::render).find(is_state) {
        text += &format!("; only state changed, {change}");
    }
    vec![Finding { kind: FindingKind::NoEffect, ids: vec![EventId::Action(record.id)], text }]
}

/// What only tapline saw is no effect.
fn is_effect(event: &Event) -> bool {
    match &event.entry {
        Entry::Render(_) | Entry::Code(_) | Entry::Probe(_) => false,
        Entry::Console(entry) => entry.origin != LogOrigin::Caught || entry.process.is_some(),
        _ => true,
    }
}

pub fn had_no_effect(stretch: &Stretch) -> bool {
    let Some(record) = stretch.action().filter(|record| record.error.is_none()) else { return false };
    // Closing a socket or giving up a request changes an older event and adds none.
    let ended_one = stretch.all_requests().any(|exchange| exchange.ended > Some(stretch.began()));
    if !stretch.settled || stretch.stirred || stretch.events[1..].iter().any(is_effect) || ended_one {
        return false;
    }
    let role = record.touched.first().and_then(|touched| touched.element.as_ref()).map(|element| element.role.as_str());
    match &record.action {
        Action::Click(click) => click.button == Button::Left && !role.is_some_and(|role| FIELDS.contains(&role)),
        Action::Press(press) => !is_quiet(&press.key.to_ascii_lowercase()),
        Action::Drag(_) => true,
        _ => false,
    }
}

fn is_quiet(combination: &str) -> bool {
    let (modifiers, key) = combination.rsplit_once('+').unwrap_or(("", combination));
    let selects_or_copies = !modifiers.is_empty() && matches!(key, "a" | "c");
    selects_or_copies || QUIET_KEYS.iter().any(|quiet| key.starts_with(quiet))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn press(key: &str) -> Scene {
        Scene::of(json!({"do": "press", "key": key}))
    }

    #[test]
    fn a_dead_button_or_key() {
        for scene in [Scene::click(), press("Enter"), press("Control+s")] {
            scene.says("no-effect a1 caused no request, console entry or page change");
        }
    }

    #[test]
    fn silent_where_nothing_is_expected() {
        ["Shift+Tab", "Control", "ArrowLeft", "Meta+a"].into_iter().for_each(|key| press(key).is_silent());
        Scene::of(json!({"do": "click", "touched": [{"element": {"role": "textbox"}}]})).is_silent();
        Scene::of(json!({"do": "click", "error": {"code": "covered", "message": ""}})).is_silent();
        Scene::of(json!({"do": "hover", "target": "e1"})).is_silent();
    }

    #[test]
    fn silent_if_anything_happened_or_may_yet() {
        Scene::click().change(1, How::Added, "Hi").is_silent();
        Scene::click().after(stream(StreamFormat::Sse).failing(Cause::Cancelled)).is_silent();
        for (settled, stirred) in [(true, true), (false, false)] {
            let mut scene = Scene::click();
            (scene.settled, scene.stirred) = (settled, stirred);
            scene.is_silent();
        }
    }
}
