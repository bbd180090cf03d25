//! Deciding when an action is over: on what the page and its requests do, never on a fixed sleep.
//!
//! It is over after two calm ticks in a row. A tick is calm when the page did not change, has no short timer, finite
//! animation or other work left from the action, is not loading, and none of the requests begun since is awaited. This
//! is a heuristic: it cannot foresee a server's push or a long timer, which is what `wait` is for. Timers in between
//! are waited for only while the page has no result to show.

mod decision;

use std::time::{Duration, Instant};

use tapline_browser::Tab;
use tapline_model::RequestId;
use tapline_page::Watch;
use tokio::time::{sleep, timeout};

use self::decision::{Decision, PAGE_CAP, Settling, Tick};

/// The pace when there is no page to give ticks.
const FRAME: Duration = Duration::from_millis(16);

/// What was still going on when the watch ended.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Unsettled {
    /// Requests with no response yet, and streams that were still busy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RequestId>,
    /// The document was still loading.
    pub loading: bool,
    /// The page was still changing, or not answering.
    pub changing: bool,
    /// The result had yet to show, and a timer from the action was still running.
    pub timer: bool,
    /// Requests that a rule is holding, which nothing will come of until they are answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<RequestId>,
}

/// Where the action left the page, which says whether a frame has passed before the first look.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    AtInput,
    AfterFrame,
    /// The watch began after the document came.
    Late,
}

/// Watches for at least `minimum`. Returns `None` once the tab has settled, or has stopped for a dialog or an end.
pub(crate) async fn settle(
    tab: &Tab,
    mut watch: Option<&mut Watch<'_>>,
    began: Instant,
    minimum: Duration,
    start: Start,
    held: impl Fn() -> Vec<RequestId>,
) -> Option<Unsettled> {
    let from = Instant::now();
    let has_calm_tick = match &mut watch {
        Some(watch) => {
            is_calm_at_start(tab, watch, start).await && !tab.state().loading && tab.pending(began).is_empty()
        }
        None => false,
    };
    let mut settling = Settling::new(from, minimum, has_calm_tick);
    loop {
        let page = page_tick(tab, watch.as_deref_mut()).await?;
        let tick = Tick {
            loading: tab.state().loading,
            pending: tab.pending(began),
            calls: tab.calls_since(began),
            held: held(),
            ..page
        };
        match settling.decide(Instant::now(), tick) {
            Decision::KeepWatching => {}
            Decision::Settled => return None,
            Decision::GiveUp(unsettled) => return Some(unsettled),
        }
    }
}

/// This first look also takes in what the input itself changed, which is over, and need not cost the first tick its calm.
async fn is_calm_at_start(tab: &Tab, watch: &mut Watch<'_>, start: Start) -> bool {
    let Ok(Ok(seen)) = timeout(PAGE_CAP, tab.guard(watch.look())).await else { return false };
    let was_tick = match start {
        Start::AtInput => false,
        Start::AfterFrame => true,
        Start::Late => seen.untouched,
    };
    was_tick && !seen.is_changing() && !seen.expecting && !seen.busy
}

/// The page's part of the next tick. `None` if the tab has stopped for a dialog or an end.
async fn page_tick(tab: &Tab, watch: Option<&mut Watch<'_>>) -> Option<Tick> {
    let tick = async {
        let Some(watch) = watch else {
            sleep(FRAME).await;
            return Ok(Tick::default());
        };
        watch.tick().await.map(|seen| Tick {
            changing: seen.is_changing(),
            expecting: seen.expecting,
            working: seen.working,
            busy: seen.busy,
            ..Tick::default()
        })
    };
    // A page gives no tick while it is busy in a script, or while the server has not answered a navigation.
    match timeout(PAGE_CAP, tab.guard(tick)).await {
        Ok(Ok(tick)) => return Some(tick),
        Ok(Err(_)) if tab.obstacle().is_some() => return None,
        Ok(Err(_)) => sleep(FRAME).await,
        Err(_) => {}
    }
    Some(Tick { changing: true, ..Tick::default() })
}
