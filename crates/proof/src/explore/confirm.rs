//! Replaying a failure in a fresh context, and cutting it down to its shortest steps.

use serde_json::json;
use tapline_model::Code;

use super::sight::Sight;
use super::suspects::{Suspect, is_explained};
use super::walk::Walk;
use super::{Explorer, Found};
use crate::Verdict;
use crate::step::Step;

const MOST_REPLAYS: usize = 30;
/// A check that fails waits this long for it to come true.
const CHECK_MS: u64 = 1000;

/// How a replay ended. Of several, the greatest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Replay {
    #[default]
    Untried,
    /// It did not get through its steps, or could not see what they did.
    Unfinished,
    Passed,
    /// The page explained the failure, or the exploration's own guard caused it.
    Excused,
    Failed,
}

impl Explorer<'_> {
    /// `ways` are the steps that may lead to it, the shortest first.
    pub(super) async fn confirm(&self, suspect: Suspect, from: &Sight, ways: Vec<Vec<Step>>) {
        if !self.notes.lock().suspect(&suspect) {
            return;
        }
        let (mut shown, mut best) = (None, Replay::Untried);
        for (_, steps) in ways.iter().enumerate().filter(|(at, steps)| !ways[..*at].contains(steps)) {
            best = best.max(self.replay(&suspect, steps).await);
            if best == Replay::Failed {
                shown = Some(steps.clone());
                break;
            }
        }
        let Some(steps) = shown else { return self.notes.lock().dismiss(&suspect, best) };
        self.notes.lock().found(Found {
            suspect,
            steps,
            state: from.state,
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
                    if self.replay(suspect, &shorter).await == Replay::Failed {
                        steps = shorter;
                        self.notes.lock().found[at].steps.clone_from(&steps);
                    }
                }
                end = start;
            }
            size /= 2;
        }
    }

    async fn replay(&self, suspect: &Suspect, steps: &[Step]) -> Replay {
        let Ok(mut walk) = Walk::begin(self).await else { return Replay::Unfinished };
        let replay = match &suspect.check {
            None => replay_hindered(&mut walk, steps).await,
            Some(check) => replay_checked(&mut walk, steps, check.clone(), suspect.needs_silence).await,
        };
        walk.run.trial.end().await;
        replay.unwrap_or(Replay::Unfinished)
    }
}

/// Its last step should be refused.
async fn replay_hindered(walk: &mut Walk<'_>, steps: &[Step]) -> Option<Replay> {
    let (last, first) = steps.split_last()?;
    if !walk.follow(first).await {
        return None;
    }
    match walk.take(last).await.outcome.code {
        Some(Code::Covered | Code::NotActionable) => Some(Replay::Failed),
        Some(_) => None,
        None => Some(Replay::Passed),
    }
}

async fn replay_checked(walk: &mut Walk<'_>, steps: &[Step], mut check: Step, needs_silence: bool) -> Option<Replay> {
    let (early, late) = steps.split_at(if needs_silence { steps.len().checked_sub(1)? } else { 0 });
    if !walk.follow(early).await {
        return None;
    }
    if !early.is_empty() {
        walk.news().await.ok()?;
    }
    let before = walk.texts().await;
    // A crash ends the step that caused it.
    if !walk.follow(late).await && walk.tab.state().end.is_none() {
        return None;
    }
    let news = walk.news().await.ok()?;
    if news.was_restrained || (needs_silence && is_explained(&news.log.events, &before)) {
        return Some(Replay::Excused);
    }
    check.args["timeout_ms"] = json!(CHECK_MS);
    match walk.take(&check).await.outcome.verdict {
        Verdict::Failed => Some(Replay::Failed),
        Verdict::Passed => Some(Replay::Passed),
        Verdict::Inconclusive => None,
    }
}
