//! Asking the processes under `exec` what has run in them.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tapline_process::{CheckedPaths, CoverageOrder, Order, ProcessRuns};
use tapline_sources::coverage::Language;
use tokio::sync::OwnedMutexGuard;

use super::Runs;

const SERVERS_ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// A process with no port may be one that only waits for its child, and never looks.
const OTHERS_ANSWER_WITHIN: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(20);

pub(super) struct Answer {
    pub pid: u32,
    /// It is no worker's.
    pub is_main: bool,
    pub runs: ProcessRuns,
}

#[derive(Default)]
pub(crate) struct Answers {
    pub runs: Vec<ProcessRuns>,
    /// Those of the servers that answered.
    pub languages: Vec<Language>,
    /// A server did not.
    pub is_partial: bool,
}

impl Runs {
    /// With the number that the next order will have.
    pub(crate) async fn turn_to_count(&self) -> (OwnedMutexGuard<()>, u64) {
        let turn = self.counting.clone().lock_owned().await;
        self.flush(true).await;
        (turn, self.last_order.load(Relaxed) + 1)
    }

    /// What has run since the last call.
    pub(crate) async fn take_counts(&self, order: &CoverageOrder) -> Answers {
        let (number, began) = (self.order_counts(order), Instant::now());
        let mut answers = loop {
            let (mut answers, mut is_anyone_owed) = (Answers::default(), false);
            for run in self.running() {
                let state = run.state.lock();
                for process in state.processes.iter().filter(|process| process.exit.is_none()) {
                    let Some(runtime) = &process.preload else { continue };
                    let is_its = |it: &Answer| it.pid == process.pid && it.is_main && it.runs.number == number;
                    let (has_answered, is_server) = (state.counts.iter().any(is_its), !process.ports.is_empty());
                    is_anyone_owed |= !has_answered;
                    answers.is_partial |= is_server && !has_answered;
                    if is_server && has_answered {
                        let is_node = runtime.starts_with("node");
                        answers.languages.push(if is_node { Language::JavaScript } else { Language::Python });
                    }
                }
            }
            let patience = if answers.is_partial { SERVERS_ANSWER_WITHIN } else { OTHERS_ANSWER_WITHIN };
            if !is_anyone_owed || began.elapsed() > patience {
                break answers;
            }
            tokio::time::sleep(POLL).await;
        };
        for run in self.running() {
            answers.runs.extend(run.state.lock().counts.drain(..).map(|answer| answer.runs));
        }
        answers
    }

    /// `lines` are those that have been checked.
    pub(crate) fn stop_counting(&self, lines: &CheckedPaths) {
        let mut order = CoverageOrder::default();
        if let Some(kept) = &mut *self.checked_from_start.lock() {
            kept.clone_from(lines);
            order.lines.clone_from(lines);
        }
        self.order_counts(&order);
    }

    /// Gives it its number.
    fn order_counts(&self, order: &CoverageOrder) -> u64 {
        let number = crate::recorder::next(&self.last_order);
        for run in self.running() {
            run.order(Order::Cover(CoverageOrder { number, ..order.clone() }));
        }
        number
    }
}
