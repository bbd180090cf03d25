//! Slowing the network of service workers and shared workers, which belong to no one tab, along with their pages'.

use futures_util::future::join_all;
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{TabId, Throttle, Worker};

use super::intercept::ACKNOWLEDGE;
use super::{Capture, Feed};

pub(crate) const THROTTLE: &str = "Network.emulateNetworkConditions";

/// A tab's throttle, which holds for the workers of its context.
pub(super) struct Throttled {
    tab: TabId,
    context: String,
    throttle: Throttle,
}

pub(crate) fn conditions(throttle: Option<Throttle>) -> Value {
    let throttle = throttle.unwrap_or_default();
    let bytes_a_second = |kbps: Option<u32>| kbps.map_or(-1, |kbps| i64::from(kbps) * 125);
    json!({
        "offline": throttle.offline, "latency": throttle.latency_ms,
        "downloadThroughput": bytes_a_second(throttle.download_kbps),
        "uploadThroughput": bytes_a_second(throttle.upload_kbps),
    })
}

impl Capture {
    /// The commands are sent at once, and the future waits for their answers.
    pub(crate) fn throttle_workers(
        &self,
        tab: TabId,
        context: &str,
        throttle: Option<Throttle>,
    ) -> impl Future<Output = ()> + use<> {
        let is_changed = {
            let mut throttled = self.throttled.lock();
            let had_one = throttled.extract_if(.., |it| it.tab == tab).count() > 0;
            throttled.extend(throttle.map(|throttle| Throttled { tab, context: context.to_owned(), throttle }));
            had_one || throttle.is_some()
        };
        let feeds = self.feeds.lock();
        let workers = feeds.values().filter(|feed| is_changed && feed.is_shared_worker());
        let tell =
            |feed: &Feed| feed.session.call_within::<Ignored>(ACKNOWLEDGE, THROTTLE, conditions(feed.throttle()));
        let answers = join_all(workers.map(|feed| tell(feed)));
        async { drop(answers.await) }
    }
}

impl Feed {
    fn is_shared_worker(&self) -> bool {
        matches!(self.worker, Some(Worker::Service | Worker::Shared))
    }

    /// The latest that a tab of its context was given.
    fn throttle(&self) -> Option<Throttle> {
        let context = self.context.as_deref().unwrap_or_default();
        self.capture.throttled.lock().iter().rfind(|it| it.context == context).map(|it| it.throttle)
    }

    /// For a worker that has not run yet.
    pub(super) fn inherit_throttle(&self) {
        if let Some(throttle) = self.throttle().filter(|_| self.is_shared_worker()) {
            self.session.send(THROTTLE, conditions(Some(throttle)));
        }
    }
}
