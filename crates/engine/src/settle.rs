//! Deciding when an action is over: on what the page and its requests do, never on a fixed sleep.
//!
//! It is over after two calm ticks in a row. A tick is calm when the page did not change, has no short timer or
//! finite animation left from the action, is not loading, and none of the requests begun since is awaited. This is a
//! heuristic: it cannot foresee a worker's reply, a server's push or a long timer, which is what `wait` is for.
//! Timers in between are waited for only while the page has no result to show.

use std::time::{Duration, Instant};

use tapline_browser::{Pending, QUIET, Tab};
use tapline_model::{RequestId, Resource};
use tapline_page::{Activity, Watch};
use tokio::time::{sleep, timeout_at};

/// The longest wait for a document to load, for a response, and for a stream to fall quiet.
const LOAD_CAP: Duration = Duration::from_secs(15);
const REQUEST_CAP: Duration = Duration::from_secs(5);
const STREAM_CAP: Duration = Duration::from_secs(3);
/// The longest wait for the page itself to come to rest, once the network has.
const PAGE_CAP: Duration = Duration::from_secs(2);
/// The longest wait for a timer that is expected to bring the result.
const TIMER_CAP: Duration = Duration::from_secs(3);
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
    let (mut calm_ticks, mut network_rested) = (0, from);
    if let Some(watch) = &mut watch {
        // What the input itself changed is over, and need not cost the first tick its calm.
        let seen = timeout_at((from + PAGE_CAP).into(), tab.guard(watch.look())).await;
        let was_tick = |seen: Activity| match start {
            Start::AtInput => false,
            Start::AfterFrame => true,
            Start::Late => seen.untouched,
        };
        let is_calm = matches!(seen, Ok(Ok(seen)) if was_tick(seen) && !seen.is_changing() && !seen.expecting);
        calm_ticks = u32::from(is_calm && !tab.state().loading && tab.pending(began).is_empty());
    }
    loop {
        let mut expecting = false;
        let tick = async {
            match &mut watch {
                Some(watch) => watch.tick().await.map(|seen| {
                    expecting = seen.expecting;
                    seen.is_changing()
                }),
                None => {
                    sleep(FRAME).await;
                    Ok(false)
                }
            }
        };
        // A page gives no tick while it is busy in a script, or while the server has not answered a navigation.
        let changing = match timeout_at((Instant::now() + PAGE_CAP).into(), tab.guard(tick)).await {
            Ok(Ok(changing)) => changing,
            Ok(Err(_)) if tab.obstacle().is_some() => return None,
            Ok(Err(_)) => {
                sleep(FRAME).await;
                true
            }
            Err(_) => true,
        };

        let (now, loading) = (Instant::now(), tab.state().loading);
        let awaited: Vec<Pending> = tab.pending(began).into_iter().filter(|request| is_awaited(request, now)).collect();
        if let (held @ [_, ..], false) = (&held()[..], awaited.is_empty() && !loading) {
            return Some(Unsettled { held: held.to_vec(), ..Unsettled::default() });
        }
        let cap = |request: &Pending| if request.responded { STREAM_CAP } else { REQUEST_CAP };
        let network_cap = awaited.iter().map(cap).chain(loading.then_some(LOAD_CAP)).max();
        if network_cap.is_some() || expecting {
            network_rested = now;
        }
        calm_ticks = if changing || expecting || network_cap.is_some() { 0 } else { calm_ticks + 1 };
        if now < from + minimum {
            continue;
        }
        if calm_ticks >= 2 {
            return None;
        }
        if expecting && network_cap.is_none() && now >= from + TIMER_CAP {
            return Some(Unsettled { timer: true, ..Unsettled::default() });
        }
        let deadline = match network_cap {
            Some(cap) => from + cap,
            // A page that polls would put this off for ever.
            None => (network_rested + PAGE_CAP).min(from + LOAD_CAP),
        };
        if now >= deadline && calm_ticks == 0 {
            let mut requests: Vec<RequestId> = awaited.iter().map(|request| request.id).collect();
            requests.sort();
            return Some(Unsettled { changing: network_cap.is_none(), requests, loading, ..Unsettled::default() });
        }
    }
}

/// Nothing on the page waits for a beacon or an icon, and a video is never done. A response that has begun, such as
/// a stream, is followed until it is at rest.
fn is_awaited(request: &Pending, now: Instant) -> bool {
    !matches!(request.resource, Resource::Ping | Resource::Media | Resource::Other)
        && (!request.responded || now < request.last_heard + QUIET)
}
