//! Doing one action and gathering what it caused. `input` sends, and `watching` records and observes.

mod by_hand;
mod exhaust;
mod input;
mod inside;
mod watching;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tapline_browser::{Tab, TabHost};
use tapline_model::{Action, ActionRecord, CodeEvent, Entry, Result, Seq, TabId};

pub(crate) use self::by_hand::Hand;
use self::input::Input;
use self::watching::Watching;
use crate::edits::Edits;
use crate::{Observed, Timeline, Unsettled};

#[derive(Clone)]
pub struct Actions {
    timeline: Timeline,
    /// Where each tab's latest action is on the timeline.
    latest: Arc<Mutex<HashMap<TabId, Seq>>>,
    edits: Arc<Edits>,
    /// Pages are paused at their throws, and their components read.
    looks_inside: bool,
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
    pub(crate) fn new(timeline: Timeline, edits: Edits) -> Self {
        Self { timeline, latest: Arc::default(), edits: Arc::new(edits), looks_inside: true }
    }

    /// The same actions, with their effects read through another client's masks.
    pub(crate) fn reading(&self, timeline: Timeline) -> Self {
        Self { timeline, ..self.clone() }
    }

    pub(crate) fn looking_inside(self, looks_inside: bool) -> Self {
        Self { looks_inside, ..self }
    }

    pub(crate) async fn record_new_build_error(&self, tab: &Tab) {
        record_news(
            &self.timeline,
            tab,
            self.edits.new_build_error(tab).await.map(CodeEvent::BuildError).into_iter().collect(),
        );
    }

    /// Waits for any edit to take effect, and gives what keeps the code on disk from running.
    pub async fn code_problems(&self, tab: &Tab) -> Vec<CodeEvent> {
        let edits = self.edits.catch_up(tab, None).await;
        let (updated, problems) =
            self.edits.news(tab, &edits).await.into_iter().partition(|news| matches!(news, CodeEvent::Updated { .. }));
        record_news(&self.timeline, tab, updated);
        problems
    }

    /// Where the tab's latest action is on the timeline.
    pub fn latest(&self, tab: TabId) -> Seq {
        self.latest.lock().get(&tab).copied().unwrap_or_default()
    }

    /// `settle_for` is the least time to watch; zero skips watching. An action that is refused before any input, or
    /// that fails, is recorded too, and its error returned.
    pub async fn perform(&self, tab: &Tab, action: &Action, settle_for: Option<Duration>) -> Result<Performed> {
        let _turn = tab.turn.lock().await;
        let going_to = if let Action::Navigate(navigate) = action { Some(navigate.url.as_str()) } else { None };
        let edits = self.edits.catch_up(tab, going_to).await;
        let mut watching = Watching::new(&self.timeline, tab, action, settle_for, self.looks_inside);
        let mut input = Input { recorder: &self.timeline.recorder, tab, action, watching: &mut watching };
        let own_input = tab.page().own_input();
        let sent = input.send().await;
        drop(own_input);
        let value = match sent {
            Ok(value) => value,
            Err(error) => {
                let reached = input.watching.touched().len();
                // An action that reached the page and opened a dialog, or closed the tab, did what it was asked.
                let interrupted = input.watching.has_begun() && tab.obstacle().is_some();
                let unfilled = matches!(action, Action::Fill { fields } if reached < fields.len());
                if !interrupted || unfilled {
                    let refused_for = input.durable(reached).await;
                    let error = watching.fail(error, refused_for);
                    record_news(&self.timeline, tab, self.edits.news(tab, &edits).await);
                    return Err(error);
                }
                None
            }
        };
        let seq = watching.begin().seq;
        self.latest.lock().insert(tab.id(), seq);
        let news = async {
            let mut news = self.edits.news(tab, &edits).await;
            // A new page's source maps may still be on their way. The next action or check compares them.
            news.retain(|news| going_to.is_none() || *news != CodeEvent::Unchecked);
            news
        };
        Ok(Performed { value, ..watching.finish(news).await? })
    }
}

/// An update is every client's news.
fn record_news(timeline: &Timeline, tab: &Tab, news: Vec<CodeEvent>) {
    for news in news {
        let tab = (!matches!(news, CodeEvent::Updated { .. })).then(|| tab.id());
        timeline.recorder.record(tab, crate::now(), Entry::Code(news));
    }
}
