//! Doing one action and gathering what it caused. `input` sends, and `watching` records and observes.

mod exhaust;
mod input;
mod watching;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tapline_browser::Tab;
use tapline_model::{Action, ActionRecord, Result, Seq, TabId};

use self::input::Input;
use self::watching::Watching;
use crate::{Observed, Timeline, Unsettled};

#[derive(Clone)]
pub struct Actions {
    timeline: Timeline,
    /// Where each tab's latest action is on the timeline.
    latest: Arc<Mutex<HashMap<TabId, Seq>>>,
}

pub struct Performed {
    pub record: ActionRecord,
    pub observed: Observed,
    /// From the first input until the tab settled.
    pub took: Duration,
    pub unsettled: Option<Unsettled>,
    /// The tab shows another document than before.
    pub new_document: bool,
    /// Page changes past the limit. `None` when the page could not tell its changes.
    pub more_changes: Option<usize>,
    /// A script's result. `None` is `undefined`.
    pub value: Option<Value>,
}

impl Actions {
    pub(crate) fn new(timeline: Timeline) -> Self {
        Self { timeline, latest: Arc::default() }
    }

    /// The same actions, with their effects read through another client's masks.
    pub(crate) fn reading(&self, timeline: Timeline) -> Self {
        Self { timeline, latest: self.latest.clone() }
    }

    /// Where the tab's latest action is on the timeline.
    pub fn latest(&self, tab: TabId) -> Seq {
        self.latest.lock().get(&tab).copied().unwrap_or_default()
    }

    /// `settle_for` is the least time to watch; zero skips watching. An action that is refused before any input, or
    /// that fails, is recorded too, and its error returned.
    pub async fn perform(&self, tab: &Tab, action: &Action, settle_for: Option<Duration>) -> Result<Performed> {
        let _turn = tab.turn.lock().await;
        let mut watching = Watching::new(&self.timeline, tab, action, settle_for);
        let mut input = Input { recorder: &self.timeline.recorder, tab, action, watching: &mut watching };
        let value = match input.send().await {
            Ok(value) => value,
            Err(error) => {
                let reached = input.watching.touched().len();
                // An action that reached the page and opened a dialog, or closed the tab, did what it was asked.
                let interrupted = input.watching.has_begun() && tab.obstacle().is_some();
                let unfilled = matches!(action, Action::Fill { fields } if reached < fields.len());
                if !interrupted || unfilled {
                    let refused_for = input.durable(reached).await;
                    return Err(watching.fail(error, refused_for));
                }
                None
            }
        };
        let seq = watching.begin().seq;
        self.latest.lock().insert(tab.id(), seq);
        Ok(Performed { value, ..watching.finish().await? })
    }
}
