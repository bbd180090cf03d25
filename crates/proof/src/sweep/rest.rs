//! How long a page under a fault gets to come to rest. A spinner, or a page that says nothing, may be waiting for
//! a retry, and retries back off.

use std::time::Duration;

/// With nothing pending. Libraries' first retries come within this.
const SHORTEST_WAIT: Duration = Duration::from_secs(5);
const LONGEST: Duration = Duration::from_secs(30);

/// Times are from the start of the wait.
#[derive(Default)]
pub(super) struct Rest {
    hits: u64,
    /// When a request was last made or pending.
    last_busy: Duration,
    /// The longest pause before a retry so far.
    backoff: Duration,
}

#[derive(Debug, PartialEq)]
pub(super) enum Decision {
    Wait,
    Judge,
    /// Its time is up, and a request has no response yet.
    StillPending,
}

pub(super) struct Sample {
    pub at: Duration,
    /// How often the fault has struck.
    pub hits: u64,
    pub is_pending: bool,
    /// It shows a spinner, or nothing yet about a call that failed.
    pub is_undecided: bool,
}

impl Rest {
    pub(super) fn decide(&mut self, Sample { at, hits, is_pending, is_undecided }: Sample) -> Decision {
        if hits != self.hits || is_pending {
            self.backoff = self.backoff.max(at - self.last_busy);
            self.last_busy = at;
            self.hits = hits;
        }
        if hits > 0 && !is_undecided {
            return Decision::Judge;
        }
        if at > LONGEST {
            return if is_pending { Decision::StillPending } else { Decision::Judge };
        }
        let allowed = SHORTEST_WAIT.max(self.backoff.mul_f32(2.5));
        if at - self.last_busy > allowed { Decision::Judge } else { Decision::Wait }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a page is judged that retries at these seconds, and gives up at that one.
    fn judged_at(retries: &[u64], gives_up: u64) -> u64 {
        let mut rest = Rest::default();
        let mut decide = |second: u64| {
            let hits = 1 + retries.iter().filter(|at| **at <= second).count() as u64;
            rest.decide(Sample {
                at: Duration::from_secs(second),
                hits,
                is_pending: false,
                is_undecided: second < gives_up,
            })
        };
        (0..).find(|second| decide(*second) == Decision::Judge).unwrap()
    }

    #[test]
    fn retries_that_back_off_are_waited_for() {
        assert_eq!(judged_at(&[1, 3, 7], 7), 7);
        assert_eq!(judged_at(&[3, 9, 21], 21), 21);
    }

    #[test]
    fn a_spinner_with_no_end_is_not() {
        assert_eq!(judged_at(&[], u64::MAX), 6);
        assert_eq!(judged_at(&Vec::from_iter(1..100), u64::MAX), 31);
    }
}
