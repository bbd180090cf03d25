//! Replaying a failure in a fresh context, and cutting it down to its shortest steps.

use serde_json::json;
use tapline_model::Code;

use super::suspects::Suspect;
use super::walk::Walk;
use super::{Explorer, Found};
use crate::Verdict;
use crate::step::Step;

const MOST_REPLAYS: usize = 8;
/// A check that fails waits this long for it to come true.
const CHECK_MS: u64 = 1000;

impl Explorer<'_> {
    /// `ways` are the steps that may lead to it, the shortest first.
    pub(super) async fn confirm(&self, suspect: Suspect, mut ways: Vec<Vec<Step>>) {
        if !self.notes.lock().suspect(&suspect) {
            return;
        }
        ways.dedup();
        let mut shown = None;
        for steps in ways {
            if self.shows(&suspect, &steps).await {
                shown = Some(steps);
                break;
            }
        }
        let Some(steps) = shown else { return self.notes.lock().dismiss(&suspect) };
        self.notes.lock().found(Found { suspect, steps, after: self.began.elapsed(), is_shortened: false });
    }

    /// Cuts down each failure that has been found so far.
    pub(super) async fn shorten_all(&self) {
        loop {
            let next = self.notes.lock().found.iter_mut().enumerate().find(|(_, found)| !found.is_shortened).map(
                |(at, found)| {
                    found.is_shortened = true;
                    (at, found.suspect.clone(), found.steps.clone())
                },
            );
            let Some((at, suspect, steps)) = next else { return };
            self.shorten(at, &suspect, steps).await;
        }
    }

    async fn shorten(&self, at: usize, suspect: &Suspect, mut steps: Vec<Step>) {
        // The first step opens the page, and the last one fails.
        for next in (1..steps.len().saturating_sub(1)).rev().take(MOST_REPLAYS) {
            let mut shorter = steps.clone();
            let left_out = shorter.remove(next);
            // Without it, a check of what it typed would fail for ever.
            let is_checked = suspect.check.as_ref().is_some_and(|check| check.args.get("same_after_reload").is_some());
            if !(is_checked && left_out.operation != "click") && self.shows(suspect, &shorter).await {
                steps = shorter;
                self.notes.lock().found[at].steps.clone_from(&steps);
            }
        }
    }

    async fn shows(&self, suspect: &Suspect, steps: &[Step]) -> bool {
        let (Ok(mut walk), Some((last, first))) = (Walk::begin(self).await, steps.split_last()) else { return false };
        let has_failed = match &suspect.check {
            None => {
                let is_hindered = |code| matches!(code, Some(Code::Covered | Code::NotActionable));
                walk.follow(first).await && is_hindered(walk.take(last).await.outcome.code)
            }
            Some(check) => {
                let mut check = check.clone();
                check.args["timeout_ms"] = json!(CHECK_MS);
                let has_arrived = walk.follow(steps).await || walk.tab.state().end.is_some();
                // An error that the guard caused is not the app's.
                let is_free = walk.news().await.is_ok_and(|news| !news.was_restrained);
                has_arrived && is_free && walk.take(&check).await.outcome.verdict == Verdict::Failed
            }
        };
        walk.run.trial.end().await;
        has_failed
    }
}
