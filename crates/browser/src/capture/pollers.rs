//! Telling a poller's request from one that an action caused, by its rhythm.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use tapline_model::{Exchange, TabId};

/// This many requests at an even pace are a poller's.
const BEATS: usize = 4;
/// Anything quicker is a loop or a batch.
const SHORTEST_PERIOD: Duration = Duration::from_millis(90);
const MOST_SERIES: usize = 500;
const MOST_INPUTS: usize = 64;

#[derive(Default)]
pub(super) struct Pollers {
    /// When the latest of each kind of call began, and the browser's id for the last.
    series: HashMap<u64, (VecDeque<Instant>, String)>,
    inputs: VecDeque<(TabId, Instant)>,
}

/// A request that keeps the pace of those before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Poll {
    first: Instant,
    /// The one before it had no answer yet, so there may never be a moment without one.
    overlaps: bool,
}

impl Poll {
    /// A poller that the action itself started may be what brings its result.
    pub(super) fn is_beside_action(self, began: Instant) -> bool {
        self.overlaps || self.first < began
    }
}

impl Pollers {
    pub(super) fn input_began(&mut self, tab: TabId, at: Instant) {
        self.inputs.push_back((tab, at));
        self.inputs.drain(..self.inputs.len().saturating_sub(MOST_INPUTS));
    }

    /// The same for calls from the same code to the same path.
    pub(super) fn kind_of(tab: Option<TabId>, call: &Exchange) -> u64 {
        let mut hasher = DefaultHasher::new();
        (tab, &call.method, call.url.split('?').next()).hash(&mut hasher);
        for frame in call.initiator.iter().flat_map(|initiator| &initiator.stack) {
            (&frame.url, frame.line, frame.column).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn latest(&self, kind: u64) -> Option<&str> {
        self.series.get(&kind).map(|(_, id)| id.as_str())
    }

    pub(super) fn add(&mut self, tab: Option<TabId>, kind: u64, id: &str, at: Instant, overlaps: bool) -> Option<Poll> {
        if self.series.len() >= MOST_SERIES && !self.series.contains_key(&kind) {
            self.series.retain(|_, (times, _)| {
                times.len() > 1 && times.back().is_some_and(|last| (at - *last).as_secs() < 60)
            });
        }
        let (times, latest) = self.series.entry(kind).or_default();
        id.clone_into(latest);
        times.push_back(at);
        times.drain(..times.len().saturating_sub(BEATS));
        let spans: Vec<_> = times.iter().zip(times.iter().skip(1)).map(|(from, to)| *from..*to).collect();
        let gaps = || spans.iter().map(|span| span.end - span.start);
        let (shortest, longest) = (gaps().min()?, gaps().max()?);
        // Clicks that come at an even pace are no poller.
        let has_input =
            |span: &std::ops::Range<Instant>| self.inputs.iter().any(|(of, at)| Some(*of) == tab && span.contains(at));
        let is_own_pace = spans.iter().filter(|span| !has_input(span)).count() >= 2;
        let is_even = times.len() == BEATS && shortest >= SHORTEST_PERIOD && longest <= 2 * shortest;
        (is_even && is_own_pace).then(|| Poll { first: times[0], overlaps })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of these requests is beside an action that began at `action`. All are in milliseconds.
    fn is_ignored(requests: &[u64], inputs: &[u64], action: u64, overlaps: bool) -> bool {
        let (start, tab, mut pollers) = (Instant::now(), TabId(1), Pollers::default());
        let at = |ms: u64| start + Duration::from_millis(ms);
        inputs.iter().for_each(|ms| pollers.input_began(tab, at(*ms)));
        let polls: Vec<_> = requests.iter().map(|ms| pollers.add(Some(tab), 1, "", at(*ms), overlaps)).collect();
        polls.last().copied().flatten().is_some_and(|poll| poll.is_beside_action(at(action)))
    }

    #[test]
    fn a_poller_from_before_is_ignored_and_the_actions_own_only_if_it_overlaps() {
        assert!(is_ignored(&[0, 200, 400, 600], &[550], 550, false));
        assert!(!is_ignored(&[10, 200, 400, 600], &[0], 0, false));
        assert!(is_ignored(&[10, 200, 400, 600], &[0], 0, true));
    }

    #[test]
    fn even_clicks_a_batch_and_a_call_after_a_pause_are_awaited() {
        assert!(!is_ignored(&[10, 210, 410, 610], &[0, 200, 400, 600], 600, false));
        assert!(!is_ignored(&[0, 5, 10, 15], &[], 12, true));
        assert!(!is_ignored(&[0, 200, 400, 600, 3000], &[2990], 2990, false));
    }
}
