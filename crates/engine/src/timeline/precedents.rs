//! Earlier answers to the calls of a stretch, for `shape-changed`. Every action pays for the search, so it is bounded.

use std::collections::{HashMap, HashSet};

use tapline_findings::question;
use tapline_model::{Event, Kind, Result, Seq};
use tapline_store::Query;

use super::Timeline;

/// How many events back the search goes.
const LOOK_BACK: Seq = 2000;
const MOST_OF_A_CALL: usize = 3;
const MOST: usize = 30;

impl Timeline {
    pub(crate) async fn precedents(&self, before: Seq, events: &[Event]) -> Result<Vec<Event>> {
        let asked: HashSet<_> = events.iter().filter_map(|event| question(event.exchange()?)).collect();
        if asked.is_empty() {
            return Ok(Vec::new());
        }
        let keep = Box::new(|event: &Event| event.exchange().and_then(question).is_some());
        let query = Query { after: before.saturating_sub(LOOK_BACK), until: Some(before), ..Query::default() };
        let found = self.read_unmasked(Query { kind: Some(Kind::Request), keep: Some(keep), ..query }).await?;
        let (mut taken, mut places) = (HashMap::<_, usize>::new(), Vec::new());
        for event in found.events.iter().rev() {
            let Some(mut call) = event.exchange().and_then(question) else { continue };
            // The stretch is masked already.
            call.1 = self.redactor().text(&call.1).into_owned();
            if asked.contains(&call) && places.len() < MOST {
                let taken = taken.entry(call).or_default();
                *taken += 1;
                places.extend((*taken <= MOST_OF_A_CALL).then_some(event.seq));
            }
        }
        places.reverse();
        self.events_at(&places).await
    }
}
