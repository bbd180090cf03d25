//! Where a run is on the timeline, and what stood in for servers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::count;
use tapline_model::{CodeEvent, Event, EventId, RuleId, is_default};

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trace {
    /// A filter for its events.
    pub filter: String,
    /// The namespace's rules that answered.
    #[serde(skip_serializing_if = "is_default")]
    pub mocks: BTreeSet<RuleId>,
    /// How many requests the flow's own rules answered.
    #[serde(skip_serializing_if = "is_default")]
    pub own_mocks: usize,
    /// The edited files that it was the first to run.
    #[serde(skip_serializing_if = "is_default")]
    pub updated: Vec<String>,
}

impl Trace {
    pub fn of(events: &[Event]) -> Self {
        let mut trace = Self::default();
        if let (Some(first), Some(last)) = (events.iter().find_map(Event::action), last_id(events)) {
            trace.filter = format!("since:{} until:{last}", first.id);
        }
        for rule in events.iter().filter_map(Event::exchange).filter_map(|call| call.rule.or(call.delayed_by)) {
            if rule == RuleId::OF_FLOW {
                trace.own_mocks += 1;
            } else {
                trace.mocks.insert(rule);
            }
        }
        for news in events.iter().filter_map(Event::code) {
            if let CodeEvent::Updated { files } = news {
                trace.updated.extend(files.iter().cloned());
            }
        }
        trace
    }

    /// `None` if no edit came before it.
    pub fn update(&self) -> Option<CodeEvent> {
        (!self.updated.is_empty()).then(|| CodeEvent::Updated { files: self.updated.clone() })
    }

    /// ` (since:a2 until:a3)`, or nothing for a run with no action.
    pub fn stretch(&self) -> String {
        if self.filter.is_empty() { String::new() } else { format!(" ({})", self.filter) }
    }

    /// `None` if no mock answered.
    pub fn mocked(&self) -> Option<String> {
        let mut all: Vec<_> = self.mocks.iter().map(ToString::to_string).collect();
        if self.own_mocks > 0 {
            all.push(format!("its own ({})", count(self.own_mocks, "request")));
        }
        (!all.is_empty()).then(|| format!("mocks that answered: {}", all.join(", ")))
    }
}

/// `until:` an action takes in its effects, and what came later has an id of its own.
fn last_id(events: &[Event]) -> Option<EventId> {
    let (seq, id) = events.iter().rev().find_map(|event| Some((event.seq, event.entry.id()?)))?;
    let watched = events.iter().rev().filter_map(Event::action).find_map(|action| Some((action.id, action.until?)));
    match watched {
        Some((action, until)) if seq <= until => Some(EventId::Action(action)),
        _ => Some(id),
    }
}
