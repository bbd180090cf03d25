//! Replaying a failure in a fresh context, and cutting it down to its shortest steps.

use serde_json::json;
use tapline_model::Code;

use super::suspects::{Suspect, is_explained};
use super::walk::{News, Walk};
use super::{Explorer, Found};
use crate::Verdict;
use crate::step::Step;

const MOST_REPLAYS: usize = 30;
/// A check that fails waits this long for it to come true.
const CHECK_MS: u64 = 1000;

impl Explorer<'_> {
    /// `ways` are the steps that may lead to it, the shortest first.
    pub(super) async fn confirm(&self, suspect: Suspect, ways: Vec<Vec<Step>>) {
        if !self.notes.lock().suspect(&suspect) {
            return;
        }
        let mut shown = None;
        for (at, steps) in ways.iter().enumerate() {
            if !ways[..at].contains(steps) && self.shows(&suspect, steps).await {
                shown = Some(steps.clone());
                break;
            }
        }
        let Some(steps) = shown else { return self.notes.lock().dismiss(&suspect) };
        self.notes.lock().found(Found {
            suspect,
            steps,
            after: self.began.elapsed(),
            is_claimed: false,
            is_shortest: false,
        });
    }

    /// Cuts down each failure that has been found so far.
    pub(super) async fn shorten_all(&self) {
        while let Some((at, suspect, steps)) = self.claim_next() {
            self.shorten(at, &suspect, steps).await;
            self.notes.lock().found[at].is_shortest = true;
        }
    }

    fn claim_next(&self) -> Option<(usize, Suspect, Vec<Step>)> {
        let mut notes = self.notes.lock();
        let at = notes.found.iter().position(|found| !found.is_claimed)?;
        let found = &mut notes.found[at];
        found.is_claimed = true;
        Some((at, found.suspect.clone(), found.steps.clone()))
    }

    /// Leaves out ever smaller stretches of the steps, but never the last one.
    async fn shorten(&self, at: usize, suspect: &Suspect, mut steps: Vec<Step>) {
        // Without its typing, a check of what was typed would fail for ever.
        let checks_typing = suspect.check.as_ref().is_some_and(|check| check.args.get("same_after_reload").is_some());
        let (mut size, mut replays) = ((steps.len() / 3).max(1), 0);
        while size > 0 {
            let mut end = steps.len() - 1;
            while end > 0 && replays < MOST_REPLAYS {
                let start = end.saturating_sub(size);
                let shorter = [&steps[..start], &steps[end..]].concat();
                let has_page = start > 0 || steps[0].operation != "navigate" || shorter[0].operation == "navigate";
                let keeps_typing = !checks_typing || steps[start..end].iter().all(|step| step.operation == "click");
                if has_page && keeps_typing {
                    replays += 1;
                    if self.shows(suspect, &shorter).await {
                        steps = shorter;
                        self.notes.lock().found[at].steps.clone_from(&steps);
                    }
                }
                end = start;
            }
            size /= 2;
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
                let (early, late) = steps.split_at(if suspect.needs_silence { first.len() } else { 0 });
                let is_near = walk.follow(early).await && (early.is_empty() || walk.news().await.is_ok());
                let before = walk.texts().await;
                let has_arrived = (is_near && walk.follow(late).await) || walk.tab.state().end.is_some();
                // An error that the guard caused is not the app's.
                let is_excused = |news: News| {
                    news.was_restrained || (suspect.needs_silence && is_explained(&news.log.events, &before))
                };
                has_arrived
                    && !walk.news().await.is_ok_and(is_excused)
                    && walk.take(&check).await.outcome.verdict == Verdict::Failed
            }
        };
        walk.run.trial.end().await;
        has_failed
    }
}
