//! Whether an action is over, from what each tick saw. It asks no page and reads no clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tapline_browser::{Pending, QUIET};
use tapline_model::{RequestId, Resource};

use super::Unsettled;

/// The longest wait for a document to load, for a response, and for a stream to fall quiet.
const LOAD_CAP: Duration = Duration::from_secs(15);
const REQUEST_CAP: Duration = Duration::from_secs(5);
const STREAM_CAP: Duration = Duration::from_secs(3);
/// The longest wait for the page itself to come to rest, once the network has.
pub(super) const PAGE_CAP: Duration = Duration::from_secs(2);
/// The longest wait for a timer that is expected to bring the result.
const TIMER_CAP: Duration = Duration::from_secs(3);
/// The longest wait for work in slices, for decoding, or for a worker.
const WORK_CAP: Duration = Duration::from_secs(5);
/// A loading indicator that still shows this long after all else has ended is there to stay.
const BUSY_CAP: Duration = Duration::from_secs(2);
/// What began late in a long action has its own time, but none is watched past this.
const LATE_CAP: Duration = Duration::from_secs(8);
const LATE_REQUEST_CAP: Duration = Duration::from_secs(1);
const CALM_TICKS: u32 = 2;
/// From this many calls on, one that came and went between two ticks is a sign of more.
const CHAIN: usize = 4;

#[derive(Default)]
pub(super) struct Tick {
    /// The page changed, has a short timer or an animation left, or did not answer.
    pub changing: bool,
    /// The page has no result to show yet, and a timer that may bring it.
    pub expecting: bool,
    /// Work that the action began is not done, which no timer or request shows.
    pub working: bool,
    /// A loading indicator that the action brought up is showing.
    pub busy: bool,
    pub loading: bool,
    /// The open requests that began since the action did.
    pub pending: Vec<Pending>,
    /// How many calls have begun since the action did.
    pub calls: usize,
    /// Those that a rule is holding.
    pub held: Vec<RequestId>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    KeepWatching,
    Settled,
    GiveUp(Unsettled),
}

pub(super) struct Settling {
    began: Instant,
    minimum: Duration,
    calm_ticks: u32,
    calls: usize,
    /// The last time that a request, a load or a timer was waited for.
    last_waited: Instant,
    /// Since when each has been awaited without a break.
    awaited: HashMap<RequestId, Instant>,
}

impl Settling {
    /// With `has_calm_tick`, the page was seen calm for a frame before the first tick.
    pub(super) fn new(began: Instant, minimum: Duration, has_calm_tick: bool) -> Self {
        Self {
            began,
            minimum,
            calm_ticks: u32::from(has_calm_tick),
            calls: 0,
            last_waited: began,
            awaited: HashMap::new(),
        }
    }

    pub(super) fn decide(&mut self, now: Instant, tick: Tick) -> Decision {
        let Tick { changing, expecting, working, busy, loading, pending, calls, held } = tick;
        let changing = changing | (std::mem::replace(&mut self.calls, calls) < calls && calls >= CHAIN);
        let awaited: Vec<&Pending> = pending.iter().filter(|request| is_awaited(request, now)).collect();
        let since = |request: &Pending| self.awaited.get(&request.id).copied().unwrap_or(now);
        self.awaited = awaited.iter().map(|request| (request.id, since(request))).collect();
        let cap = |request: &&Pending| {
            let (cap, own) = if request.responded { (STREAM_CAP, STREAM_CAP) } else { (REQUEST_CAP, LATE_REQUEST_CAP) };
            cap.max((self.awaited[&request.id] - self.began + own).min(LATE_CAP))
        };
        let network_cap = awaited.iter().map(cap).chain(loading.then_some(LOAD_CAP)).max();
        if network_cap.is_some() && !held.is_empty() {
            return Decision::GiveUp(Unsettled { held, ..Unsettled::default() });
        }
        let is_waiting = network_cap.is_some() || expecting || working;
        if is_waiting {
            self.last_waited = now;
        }
        let is_busy = busy && now < self.last_waited + BUSY_CAP;
        if is_busy && !is_waiting && now < self.began + LOAD_CAP {
            self.calm_ticks = 0;
            return Decision::KeepWatching;
        }
        self.calm_ticks = if changing || is_waiting { 0 } else { self.calm_ticks + 1 };

        if now < self.began + self.minimum {
            return Decision::KeepWatching;
        }
        if self.calm_ticks >= CALM_TICKS {
            return Decision::Settled;
        }
        if expecting && network_cap.is_none() && now >= self.began + TIMER_CAP {
            return Decision::GiveUp(Unsettled { timer: true, ..Unsettled::default() });
        }
        let deadline = match network_cap {
            Some(cap) => self.began + if working { cap.max(WORK_CAP) } else { cap },
            None if working => self.began + WORK_CAP,
            // A page that polls would put this off for ever.
            None => (self.last_waited + PAGE_CAP).min(self.began + LOAD_CAP),
        };
        if now < deadline || self.calm_ticks > 0 {
            return Decision::KeepWatching;
        }
        let mut requests: Vec<RequestId> = awaited.iter().map(|request| request.id).collect();
        requests.sort();
        Decision::GiveUp(Unsettled { changing: network_cap.is_none(), requests, loading, ..Unsettled::default() })
    }
}

/// Nothing on the page waits for a beacon or an icon, and a video is never done. A response that has begun, such as
/// a stream, is followed until it is at rest.
fn is_awaited(request: &Pending, now: Instant) -> bool {
    !matches!(request.resource, Resource::Ping | Resource::Media | Resource::Other)
        && (!request.responded || request.asked.is_some() || now < request.last_heard + QUIET)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK_MS: u64 = 20;

    /// When watching ends, in milliseconds, and how. `see` gets the time so far and the clock.
    fn watch(minimum_ms: u64, see: impl Fn(u64, Instant) -> Tick) -> (u64, Decision) {
        let began = Instant::now();
        let mut settling = Settling::new(began, Duration::from_millis(minimum_ms), false);
        for ms in (TICK_MS..60_000).step_by(TICK_MS as usize) {
            let now = began + Duration::from_millis(ms);
            match settling.decide(now, see(ms, now)) {
                Decision::KeepWatching => {}
                decision => return (ms, decision),
            }
        }
        panic!("it was still watching after a minute");
    }

    fn open(resource: Resource, responded: bool, last_heard: Instant) -> Tick {
        Tick {
            pending: vec![Pending { id: RequestId(1), resource, responded, last_heard, asked: None }],
            ..Tick::default()
        }
    }

    fn waiting_for_request() -> Decision {
        Decision::GiveUp(Unsettled { requests: vec![RequestId(1)], ..Unsettled::default() })
    }

    #[test]
    fn it_takes_two_calm_ticks_in_a_row_and_the_minimum() {
        assert_eq!(watch(0, |_, _| Tick::default()), (40, Decision::Settled));
        assert_eq!(watch(0, |ms, _| Tick { changing: ms == 40, ..Tick::default() }), (80, Decision::Settled));
        assert_eq!(watch(500, |_, _| Tick::default()), (500, Decision::Settled));
    }

    #[test]
    fn a_request_is_awaited_and_named_if_it_never_ends() {
        let slow = |ms, now| if ms <= 3000 { open(Resource::Fetch, false, now) } else { Tick::default() };
        assert_eq!(watch(0, slow), (3040, Decision::Settled));
        assert_eq!(watch(0, |_, now| open(Resource::Fetch, false, now)), (5000, waiting_for_request()));
        assert_eq!(watch(0, |_, now| open(Resource::Ping, false, now)), (40, Decision::Settled));
    }

    #[test]
    fn a_chain_of_calls_too_quick_to_be_seen_open_is_not_calm() {
        let until = |last: u64| move |ms: u64, _| Tick { calls: 4 * ms.min(last) as usize, ..Tick::default() };
        assert_eq!(watch(0, until(200)), (240, Decision::Settled));
        assert_eq!(watch(0, |_, _| Tick { calls: 1, ..Tick::default() }), (40, Decision::Settled));
    }

    #[test]
    fn a_stream_is_followed_only_while_it_is_busy() {
        assert_eq!(watch(0, |_, now| open(Resource::Fetch, true, now)), (3020, waiting_for_request()));
        assert_eq!(watch(0, |_, now| open(Resource::Fetch, true, now - QUIET)), (40, Decision::Settled));
    }

    #[test]
    fn work_is_followed_to_its_end_and_an_indicator_for_a_while() {
        assert_eq!(watch(0, |ms, _| Tick { working: ms <= 4000, ..Tick::default() }), (4040, Decision::Settled));
        let changing = Decision::GiveUp(Unsettled { changing: true, ..Unsettled::default() });
        assert_eq!(watch(0, |_, _| Tick { working: true, ..Tick::default() }), (5000, changing));
        assert_eq!(watch(0, |ms, _| Tick { busy: ms <= 900, ..Tick::default() }), (940, Decision::Settled));
        assert_eq!(watch(0, |_, _| Tick { busy: true, ..Tick::default() }), (2020, Decision::Settled));
    }

    #[test]
    fn a_held_request_ends_the_watch_at_once() {
        let held = vec![RequestId(1)];
        let ended = watch(500, |_, now| Tick { held: held.clone(), ..open(Resource::Fetch, false, now) });
        assert_eq!(ended, (20, Decision::GiveUp(Unsettled { held, ..Unsettled::default() })));
    }

    #[test]
    fn what_never_ends_is_given_up_with_its_reason() {
        let unsettled = |ms, what| (ms, Decision::GiveUp(what));
        let changing = Unsettled { changing: true, ..Unsettled::default() };
        assert_eq!(watch(0, |_, _| Tick { changing: true, ..Tick::default() }), unsettled(2000, changing));
        let timer = Unsettled { timer: true, ..Unsettled::default() };
        assert_eq!(watch(0, |_, _| Tick { expecting: true, ..Tick::default() }), unsettled(3000, timer));
        let loading = Unsettled { loading: true, ..Unsettled::default() };
        assert_eq!(watch(0, |_, _| Tick { loading: true, ..Tick::default() }), unsettled(15_000, loading));
    }

    #[test]
    fn a_page_that_polls_and_never_rests_is_not_called_settled() {
        let polling = |ms, now| {
            let tick = if ms % 1000 == 0 { open(Resource::Fetch, false, now) } else { Tick::default() };
            Tick { changing: true, ..tick }
        };
        assert_eq!(watch(0, polling), (8000, waiting_for_request()));
    }
}
