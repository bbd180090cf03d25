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
        if let Some(stale) = Unseen::stale_code(self.events) {
            return (Verdict::Inconclusive, vec![stale]);
        }
        if let Some(stop) = self.stop {
            return (stop.verdict, stop.unseen.clone());
        }
        let mut unseen = self.gaps.to_vec();
        unseen.extend(self.events.iter().filter_map(Event::code).find_map(Unseen::of_code));
        unseen.extend(app_down(self.events));
        if let Some(write) = unanswered_write(self.events) {
            let text = format!("{} has had no response, and may yet fail", write.id);
            unseen.push(Unseen::new(UnseenKind::Response, text));
        }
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

/// One that a rule keeps waiting is meant to have no response.
pub(super) fn unanswered_write(events: &[Event]) -> Option<&Exchange> {
    events.iter().filter_map(Event::exchange).find(|call| {
        let is_real = call.source == Source::Tab && call.rule.or(call.delayed_by).is_none();
        is_real && call.resource.is_api() && call.is_waiting() && tapline_findings::is_command(call)
    })
}

pub(crate) fn app_down(events: &[Event]) -> Option<Unseen> {
    nothing_listening(events).or_else(|| only_a_gateway(events))
}

/// The last page of the run is a gateway's word that it has no app behind it.
fn only_a_gateway(events: &[Event]) -> Option<Unseen> {
    let mut pages = events.iter().filter_map(Event::exchange).filter(|call| call.resource == Resource::Document);
    let first = pages.next()?;
    let last = pages.rfind(|page| split_origin(&page.url).0 == split_origin(&first.url).0).unwrap_or(first);
    let status = last.status().filter(|status| (502..=504).contains(status) && last.rule.is_none())?;
    Some(Unseen::new(UnseenKind::Unreachable, format!("the app is down: its page {} was a {status}", last.id)))
}

/// The first request to the app's own origin that found nothing listening, and was not answered there later.
fn nothing_listening(events: &[Event]) -> Option<Unseen> {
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
