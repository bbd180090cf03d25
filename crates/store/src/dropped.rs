//! Events that neither the disk nor memory had room for. They keep their numbers, and a gap stands at the first of
//! each run of them, so the gap lies in the very stretch that lacks them.

use tapline_model::{Entry, Event, Gap, Millis, Seq};

const REASON: &str = "the disk was full or too slow, and memory could hold no more events";

#[derive(Default)]
pub(crate) struct Dropped {
    /// In order.
    runs: Vec<Run>,
    /// The last run has grown since its gap was handed out.
    has_grown: bool,
}

struct Run {
    first: Seq,
    last: Seq,
    at: Millis,
}

impl Run {
    fn gap(&self, first: Seq, last: Seq) -> Event {
        let gap = Gap { reason: REASON.into(), dropped: Some(last - first + 1) };
        Event::new(first, self.at, None, Entry::Gap(gap))
    }
}

impl Dropped {
    /// `seq` is the latest number. Gives the gap, if this begins a run.
    pub(crate) fn add(&mut self, seq: Seq) -> Option<Event> {
        if let Some(run) = self.runs.last_mut().filter(|run| run.last + 1 == seq) {
            run.last = seq;
            self.has_grown = true;
            return None;
        }
        let run = Run { first: seq, last: seq, at: crate::now() };
        let gap = run.gap(seq, seq);
        self.runs.push(run);
        Some(gap)
    }

    pub(crate) fn contains(&self, seq: Seq) -> bool {
        self.run_with(seq).is_some()
    }

    /// The latest gap, if its count has changed.
    pub(crate) fn revised_gap(&mut self) -> Option<Event> {
        let run = self.runs.last().filter(|_| std::mem::take(&mut self.has_grown))?;
        Some(run.gap(run.first, run.last))
    }

    /// A gap for a stretch that begins inside a run, and so lacks the run's own.
    pub(crate) fn gap_at_start(&self, first: Seq, last: Seq) -> Option<Event> {
        let run = self.run_with(first).filter(|run| run.first < first && first <= last)?;
        Some(run.gap(first, run.last.min(last)))
    }

    fn run_with(&self, seq: Seq) -> Option<&Run> {
        let index = self.runs.partition_point(|run| run.last < seq);
        self.runs.get(index).filter(|run| run.first <= seq)
    }
}
