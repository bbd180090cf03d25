//! `overflow`: an element makes the page scroll sideways.

use tapline_model::{Event, EventId, RenderEvent};

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let ids: Vec<_> = stretch.action().map(|action| EventId::Action(action.id)).into_iter().collect();
    let wide =
        stretch.events.iter().filter_map(Event::render).filter(|news| matches!(news, RenderEvent::Overflow { .. }));
    wide.map(|news| Finding { kind: FindingKind::Overflow, ids: ids.clone(), text: news.to_string() }).collect()
}
