//! What an action did inside the page, which no request and no change shows: the state of its components, what its code
//! threw and kept to itself, and the handler that ran to no effect.

use std::time::Duration;

use futures_util::future::join_all;
use tapline_browser::{Tab, TabHost};
use tapline_findings::{Stretch, explains_failure, had_no_effect};
use tapline_model::{
    Action, ActionRecord, ConsoleEntry, Entry, Frame, Level, LogOrigin, Millis, RenderEvent, Target, Variable,
};
use tapline_page::{CodeAt, Loop, Rendered, StateChange};
use tapline_sources::is_in_dependency;
use tokio::time::timeout;

use crate::Recorder;

const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const MOST_STATE_CHANGES: usize = 20;
const MOST_SWALLOWED: usize = 3;
const MOST_HANDLERS: usize = 2;
/// Whether a form was submitted, or a control changed, cannot be told afterwards.
const OF_CLICK: [&str; 5] = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
const OF_KEY: [&str; 3] = ["keydown", "keyup", "keypress"];

/// In the app's own components.
pub(super) async fn rendered(tab: &Tab) -> Vec<RenderEvent> {
    let read = async {
        let Rendered { changes, endless } = tab.page().rendered().await?;
        let places = changes.iter().map(|change| tab.place_of(tab.session_id(), &change.source));
        let places = join_all(places.collect::<Vec<_>>()).await;
        let own = changes.into_iter().zip(places).filter(|(_, place)| !place.as_ref().is_some_and(is_in_dependency));
        let told = |(StateChange { component, name, from, to, .. }, _)| {
            let (from, to) = (Variable { name: name.clone(), value: from }, Variable { name, value: to });
            RenderEvent::State { component, from, to }
        };
        let mut events: Vec<_> = own.take(MOST_STATE_CHANGES).map(told).collect();
        if let Some(Loop { component, state, source, within: (lines, column) }) = endless {
            let mut frame = None;
            if let Some(start) = source.function {
                let column_number = if lines == 0 { start.column_number } else { column };
                let call = CodeAt { line_number: start.line_number + lines, column_number, ..start };
                frame = tab.function_at(tab.session_id(), &call).await;
            }
            events.push(RenderEvent::Loop { component, state, frame });
        }
        Ok(events)
    };
    timeout(ANSWER_WITHIN, tab.guard(read)).await.ok().and_then(Result::ok).unwrap_or_default()
}

/// Records those that may be why the action did nothing, or why the page says that it failed. Says whether there were any.
pub(super) fn record_swallowed(recorder: &Recorder, tab: &Tab, since: Millis, stretch: &Stretch) -> bool {
    let is_idle = had_no_effect(stretch);
    let mut swallowed = tab.take_swallowed(since, |it| is_idle || explains_failure(stretch, &it.text, &it.stack));
    swallowed.truncate(MOST_SWALLOWED);
    for thrown in &swallowed {
        let entry = ConsoleEntry {
            id: recorder.next_console(),
            level: Level::Warn,
            origin: LogOrigin::Caught,
            text: thrown.text.clone(),
            stack: thrown.stack.clone(),
            alarm: true,
            ..ConsoleEntry::default()
        };
        recorder.record(Some(tab.id()), thrown.at, Entry::Console(entry));
    }
    !swallowed.is_empty()
}

/// The app's own that the input reached, nearest first, each as `the onClick handler save at src/Cart.tsx:8`.
pub(super) async fn handlers(tab: &Tab, record: &ActionRecord) -> Vec<String> {
    let element = record.touched.first().and_then(|touched| touched.element.as_ref());
    let Some(target) = element.and_then(|element| element.reference).map(Target::from) else {
        return Vec::new();
    };
    let is_button = element.is_some_and(|element| element.role == "button");
    let hears = |event: &str| {
        let event = event.to_lowercase();
        let event = event.trim_start_matches("on");
        match &record.action {
            Action::Press(press) => {
                OF_KEY.contains(&event)
                    || (is_button && event == "click" && ["enter", "space"].contains(&&*press.key.to_lowercase()))
            }
            _ => OF_CLICK.contains(&event),
        }
    };
    let read = async {
        let mut found: Vec<(String, String, Option<Frame>)> = Vec::new();
        let components = tab.page().components(&target).await?;
        for handler in components.handlers.iter().filter(|handler| hears(&handler.event)) {
            let place = tab.place_of(&components.session, &handler.source).await;
            found.push((handler.event.clone(), handler.name.clone(), place));
        }
        for listener in tab.page().listeners(&target).await?.into_iter().filter(|listener| hears(&listener.event)) {
            if let Some((session, start)) = &listener.start {
                found.push((listener.event, String::new(), tab.function_at(session, start).await));
            }
        }
        Ok(found)
    };
    let found = timeout(ANSWER_WITHIN, tab.guard(read)).await.ok().and_then(Result::ok).unwrap_or_default();
    let origin = tab.state().url;
    let words = |(event, name, place): (String, String, Option<Frame>)| {
        let place = place.filter(|place| !is_in_dependency(place) && !place.minified)?;
        Some(format!("{} at {}", handler_label(&event, &name), place.place(tapline_model::split_origin(&origin).0)))
    };
    found.into_iter().filter_map(words).take(MOST_HANDLERS).collect()
}

/// Its event, and its function's name if someone gave it one.
fn handler_label(event: &str, name: &str) -> String {
    let is_given = !name.is_empty() && name != event && !name.starts_with(['_', '$']) && !name.ends_with("_listener");
    let name = if is_given { format!(" {}", name.trim_start_matches("bound ")) } else { String::new() };
    format!("the {event} handler{name}")
}
