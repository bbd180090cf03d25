//! Saying why a rule did not act on a request that it is meant for.

use tapline_model::{Exchange, ServedFrom, Worker};
use tapline_rules::Request;

use super::Feed;

/// How a response came, as far as its record does not say.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub was_prefetched: bool,
    /// A service worker got it with a request of its own, on which the rules have had their turn.
    pub was_passed_on: bool,
}

impl Feed {
    /// The rules have been asked about a paused request.
    pub(super) fn note_asked(&self, id: &str, request: &Request, is_ruled: bool) {
        let owner = &*self.capture.owner;
        let is_unread = !is_ruled && request.body.is_none();
        let rule = is_unread.then(|| owner.passed_over(self.tab, request, owner.now())).flatten();
        self.capture.requests.lock().chain(id).was_paused = true;
        if let Some(rule) = rule {
            let why =
                "it reads the body, and the browser does not hand over one with a file, a stream or too many bytes";
            self.remark(id, format!("{} was not tried: {why}", rule.label()));
        }
    }

    /// Puts `remark` on the row of a request that has not ended.
    pub(super) fn remark(&self, id: &str, remark: String) {
        let mut requests = self.capture.requests.lock();
        let chain = requests.chain(id);
        chain.remark = Some(remark);
        chain.pair(&*self.capture.owner);
    }

    /// For a request that was answered without ever being paused.
    pub(super) fn explain_unruled(&self, exchange: &mut Exchange, way: Way) {
        let why = match (exchange.response.as_ref().and_then(|response| response.served_from), self.worker) {
            (Some(ServedFrom::ServiceWorker), _) if way.was_passed_on => return,
            (Some(ServedFrom::ServiceWorker), _) => {
                "a service worker answered by itself; remove its handler, or clear the storage `workers`"
            }
            _ if way.was_prefetched => "the page had prefetched it; load that page again",
            (Some(ServedFrom::Cache), _) => "the page had it in memory; reload it",
            (None, Some(Worker::Shared)) => "the shared worker started before any rule existed; start it again",
            (None, _) => return,
        };
        let rule = self.capture.owner.passed_over(self.tab, &Request::of(exchange), exchange.started);
        exchange.remark = rule.map(|rule| format!("{} did not apply: {why}", rule.label()));
    }
}
