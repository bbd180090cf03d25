//! Keeping a page from what no rule can stop: leaving its origin, and writing to a socket that is open already.

use futures_util::future::{OptionFuture, join_all};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::TabId;

use super::intercept::ACKNOWLEDGE;
use super::{Capture, Feed};

#[derive(Clone, Serialize)]
pub struct Leash {
    /// The tab's own document stays on it.
    pub origin: String,
    /// Messages on WebSockets are dropped.
    pub holds_messages: bool,
}

/// What a page has tried in vain.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Restrained {
    Leaving,
    Message,
}

pub(super) struct Leashed {
    leash: Leash,
    restrained: Vec<Restrained>,
}

impl Capture {
    /// It holds for as long as the tab lasts.
    pub(crate) async fn leash(&self, tab: TabId, leash: Leash) {
        self.leashes.lock().insert(tab, Leashed { leash, restrained: Vec::new() });
        join_all(self.feeds_of(tab).iter().map(|feed| feed.apply_leash())).await;
        self.intercept_again().await;
    }

    /// Each kind once, since the last call.
    pub(crate) fn take_restrained(&self, tab: TabId) -> Vec<Restrained> {
        self.leashes.lock().get_mut(&tab).map(|it| std::mem::take(&mut it.restrained)).unwrap_or_default()
    }
}

impl Feed {
    /// The origin that its own document must stay on. A page cannot stop a redirect, so interception does that.
    pub(super) fn leashed_to(&self) -> Option<String> {
        Some(self.capture.leashes.lock().get(&self.tab.filter(|_| self.is_top)?)?.leash.origin.clone())
    }

    pub(super) fn apply_leash(&self) -> impl Future<Output = ()> + use<> {
        let leash = self.tab.and_then(|tab| Some(self.capture.leashes.lock().get(&tab)?.leash.clone()));
        let told = leash.map(|leash| {
            let function = crate::exported(include_str!("../../js/leash.js"));
            let source = format!("({function})({});\n//# sourceURL=tapline://leash.js", json!(leash));
            let (method, params) = match self.worker {
                Some(_) => ("Runtime.evaluate", json!({ "expression": source })),
                None => ("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source, "runImmediately": true })),
            };
            self.session.call_within::<Ignored>(ACKNOWLEDGE, method, params)
        });
        async { drop(OptionFuture::from(told).await) }
    }

    pub(super) fn note_restrained(&self, what: Restrained) {
        let mut leashes = self.capture.leashes.lock();
        if let Some(leashed) =
            self.tab.and_then(|tab| leashes.get_mut(&tab)).filter(|it| !it.restrained.contains(&what))
        {
            leashed.restrained.push(what);
        }
    }
}
