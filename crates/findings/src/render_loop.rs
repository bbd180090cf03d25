//! `render-loop`: a component's render leads to its next, without end.

use tapline_model::text::inline;
use tapline_model::{ConsoleEntry, Event, EventId, Level, RenderEvent};
use tapline_sources::framework::{gist, is_render_loop};
use tapline_sources::{is_in_dependency, main_frame};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let entries = || stretch.events.iter().filter_map(Event::page_console).filter(|entry| entry.level >= Level::Warn);
    let told: Vec<_> = entries().filter(|entry| is_render_loop(&entry.text)).collect();
    let seen = stretch.events.iter().filter_map(Event::render).find(|news| matches!(news, RenderEvent::Loop { .. }));
    let in_app = |entry: &ConsoleEntry| main_frame(&entry.stack).filter(|frame| !is_in_dependency(frame)).cloned();
    let text = match (seen, told.first()) {
        (Some(seen), _) => seen.to_string(),
        (None, Some(first)) => {
            // Some frameworks give the place in an entry of its own.
            let frame = told
                .iter()
                .copied()
                .chain(entries())
                .find_map(|entry| in_app(entry).or(entry.component.as_deref().cloned()));
            let at = frame.map(|frame| format!(", at {}", inline(&frame.place(stretch.origin), 160)));
            let said = gist(&first.text);
            let said = said.trim_start_matches("Error: ").trim_start_matches("[Vue warn]: ").split(". ").next();
            format!(
                "{} {}{}",
                first.id,
                inline(said.unwrap_or_default().trim_end_matches('.'), 200),
                at.unwrap_or_default()
            )
        }
        (None, None) => return Vec::new(),
    };
    let ids =
        told.first().map(|entry| EventId::Console(entry.id)).or(stretch.action().map(|it| EventId::Action(it.id)));
    vec![Finding { kind: FindingKind::RenderLoop, ids: ids.into_iter().collect(), text }]
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    #[test]
    fn a_frameworks_word_is_enough_and_another_error_is_not() {
        let said = "Error: Too many re-renders. React limits the number of renders to prevent an infinite loop.";
        Scene::click().error(5, LogOrigin::Exception, said).says("render-loop c1 Too many re-renders");
        Scene::click().error(5, LogOrigin::Console, "Too many requests").is_silent();
    }
}
