//! A flow's verdict. Its steps have each judged what they looked at; this adds what none of them could know.

use tapline_model::text::inline;
use tapline_model::{Event, Exchange, Resource, Source, Unseen, UnseenKind, split_origin};

use crate::Verdict;
use crate::step::Outcome;

/// What is known of one run.
#[derive(Clone, Default)]
pub struct Evidence<'a> {
    /// Of the step that it ended at, if it did not get through.
    pub stop: Option<&'a Outcome>,
    pub events: &'a [Event],
    /// What the timeline lacks of it.
    pub gaps: &'a [Unseen],
    /// Its mocks of a backend's calls that no request met, in words.
    pub unmet_backend_mocks: &'a [String],
    /// Other runs went on at the same time.
    pub overlapped: bool,
}

impl Evidence<'_> {
    pub fn judge(&self) -> (Verdict, Vec<Unseen>) {
        if let Some(stop) = self.stop {
            return (stop.verdict, stop.unseen.clone());
        }
        let mut unseen = self.gaps.to_vec();
        unseen.extend(app_down(self.events));
        for mock in self.unmet_backend_mocks {
            let text = format!("no request met its mock {mock}, so the backend may have made the real call");
            unseen.push(Unseen::new(UnseenKind::Backend, text));
        }
        if self.overlapped && self.events.iter().any(|event| event.tab.is_none() && event.entry.id().is_some()) {
            let text = "a service worker's events and mocks are shared by runs that go at once; use jobs 1";
            unseen.push(Unseen::new(UnseenKind::Shared, text));
        }
        (Verdict::of(false, &unseen), unseen)
    }
}

/// The first request to the app's own origin that found nothing listening, and was not answered there later.
pub(crate) fn app_down(events: &[Event]) -> Option<Unseen> {
    let calls = || events.iter().filter_map(Event::exchange).filter(|call| call.source == Source::Tab);
    let page = calls().find(|call| call.resource == Resource::Document && call.rule.is_none())?;
    let is_own = |call: &&Exchange| call.rule.is_none() && split_origin(&call.url).0 == split_origin(&page.url).0;
    let is_refused =
        |call: &&Exchange| call.failure.as_ref().is_some_and(|it| it.text.contains("ERR_CONNECTION_REFUSED"));
    let last_answer = calls().filter(is_own).rfind(|call| call.response.is_some()).map(|call| call.id);
    let refused = calls().filter(is_own).filter(is_refused).find(|call| Some(call.id) > last_answer)?;
    let origin = inline(split_origin(&refused.url).0, 100);
    Some(Unseen::new(
        UnseenKind::Unreachable,
        format!("the app went down: {} found nothing listening at {origin}", refused.id),
    ))
}
