//! The connections that are open: numbering their messages, and keeping the first and the latest of those, so that one
//! busy socket cannot push all else off the timeline.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use tapline_model::{Message, RequestId, Seq};
use tapline_net::Flowing;

const FIRST_KEPT: u64 = 1000;
const LATEST_KEPT: usize = 5000;

#[derive(Default)]
pub(crate) struct Streams {
    counts: Mutex<HashMap<RequestId, Count>>,
    flowing: Mutex<HashMap<RequestId, Flowing>>,
}

#[derive(Default)]
struct Count {
    messages: u64,
    latest: VecDeque<Seq>,
}

impl Streams {
    /// Numbers the message and has it recorded. Gives its place, and that of the one that must go for it.
    pub(crate) fn add(&self, message: Message, record: impl FnOnce(Message) -> Seq) -> (Seq, Option<Seq>) {
        let mut counts = self.counts.lock();
        let count = counts.entry(message.request).or_default();
        count.messages += 1;
        let seq = record(Message { number: count.messages, ..message });
        count.latest.extend((count.messages > FIRST_KEPT).then_some(seq));
        (seq, (count.latest.len() > LATEST_KEPT).then(|| count.latest.pop_front()).flatten())
    }

    pub(crate) fn end(&self, id: RequestId) {
        self.counts.lock().remove(&id);
    }

    pub(crate) fn follow(&self, id: RequestId, flowing: Flowing) {
        let mut all = self.flowing.lock();
        // Sweeping only when the map would grow keeps the cost for each request constant.
        if all.len() == all.capacity() {
            all.retain(|_, flowing| !flowing.is_over());
        }
        all.insert(id, flowing);
    }

    /// Records the bodies of a listener's open request as far as they have come.
    pub(crate) fn publish(&self, id: RequestId) {
        let flowing = self.flowing.lock().get(&id).cloned();
        flowing.iter().for_each(Flowing::publish);
    }
}
