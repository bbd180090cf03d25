//! What a flow or a case needs to know of a tab's past, and the timeline does not hold. It lasts as long as the daemon,
//! and so as long as the browser's state does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tapline_browser::{Tab, Tabs};
use tapline_model::{BrowserState, Result, Seq, TabId, split_origin};

const CALLS_KEPT: usize = 5000;
const STATES_KEPT: usize = 50;
/// A page that hangs must not hold up the navigation that leaves it.
const READ_TIMEOUT: Duration = Duration::from_secs(1);

/// A call that is no action and yet belongs in a flow, such as an expectation.
#[derive(Clone)]
pub struct KeptCall {
    /// The timeline's head when it ended.
    pub after: Seq,
    pub tab: TabId,
    pub operation: &'static str,
    pub args: Map<String, Value>,
    pub end: KeptEnd,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KeptEnd {
    Succeeded,
    /// It ran, and what it checks did not hold.
    Unmet,
    /// It gave an error.
    Failed,
}

pub struct History {
    calls: Mutex<Calls>,
    /// Each with its tab, and the timeline's head just before the navigation.
    states: Mutex<VecDeque<(TabId, Seq, Arc<BrowserState>)>>,
}

struct Calls {
    kept: VecDeque<KeptCall>,
    complete_after: Seq,
}

impl History {
    pub(crate) fn new(head: Seq) -> Self {
        Self { calls: Mutex::new(Calls { kept: VecDeque::new(), complete_after: head }), states: Mutex::default() }
    }

    pub fn keep(&self, call: KeptCall) {
        let mut calls = self.calls.lock();
        calls.kept.push_back(call);
        if calls.kept.len() > CALLS_KEPT
            && let Some(oldest) = calls.kept.pop_front()
        {
            calls.complete_after = oldest.after;
        }
    }

    pub fn calls(&self) -> Vec<KeptCall> {
        self.calls.lock().kept.iter().cloned().collect()
    }

    /// Calls that followed an action at or before this place may be missing.
    pub fn complete_after(&self) -> Seq {
        self.calls.lock().complete_after
    }

    /// Runs a navigation to `url`, and remembers the cookies and storage that the page starts from.
    pub async fn visit<T>(
        &self,
        tabs: &Tabs,
        tab: &Tab,
        head: Seq,
        url: &str,
        navigation: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let origin = split_origin(url).0;
        if !origin.starts_with("http") {
            return navigation.await;
        }
        let read = || tokio::time::timeout(READ_TIMEOUT, tab.guard(tabs.state_for(tab, origin)));
        let before = read().await;
        let arrived = navigation.await?;
        let state = match before {
            Ok(Ok(Some(state))) => Some(state),
            // It could be read only from the page itself, whose scripts have by now run.
            Ok(Ok(None)) => read().await.ok().and_then(Result::ok).flatten(),
            _ => None,
        };
        if let Some(state) = state {
            self.remember(tab.id(), head, state);
        }
        Ok(arrived)
    }

    /// Remembers the cookies and storage that the tab has now, for actions that no navigation of ours comes before.
    pub(crate) async fn note_state(&self, tabs: &Tabs, tab: &Tab, head: Seq) {
        let url = tab.state().url;
        let read = tokio::time::timeout(READ_TIMEOUT, tab.guard(tabs.state_for(tab, split_origin(&url).0)));
        if url.starts_with("http")
            && let Ok(Ok(Some(state))) = read.await
        {
            self.remember(tab.id(), head, state);
        }
    }

    fn remember(&self, tab: TabId, head: Seq, state: BrowserState) {
        let mut states = self.states.lock();
        let same = states.iter().map(|(.., known)| known).find(|known| ***known == state).cloned();
        states.push_back((tab, head, same.unwrap_or_else(|| Arc::new(state))));
        if states.len() > STATES_KEPT {
            states.pop_front();
        }
    }

    /// What the page started from that the tab's action at `action` opened. `previous` is the tab's action before it.
    pub fn state_at(&self, tab: TabId, previous: Seq, action: Seq) -> Option<Arc<BrowserState>> {
        let states = self.states.lock();
        let found = states.iter().rfind(|(own, head, _)| *own == tab && (previous..action).contains(head));
        found.map(|(.., state)| state.clone())
    }
}
