//! Requests that wait for someone to say what becomes of them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tapline_model::{Headers, Millis, RequestId, Stage};
use tapline_rules::{Hold, Response};
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Holds(Mutex<BTreeMap<RequestId, (Held, oneshot::Sender<Verdict>)>>);

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub id: RequestId,
    pub stage: Stage,
    pub since: Millis,
    /// When it goes on by itself.
    pub until: Millis,
}

pub enum Verdict {
    Continue(Amendment),
    Respond(Response),
    Abort,
}

/// Changes to the request or the response that is held. The default changes nothing.
#[derive(Debug, Default, PartialEq)]
pub struct Amendment {
    pub method: Option<String>,
    pub url: Option<String>,
    pub status: Option<u16>,
    /// `None` removes one.
    pub headers: Vec<(String, Option<String>)>,
    pub body: Option<Bytes>,
}

struct Release<'a>(&'a Holds, RequestId);

impl Holds {
    /// The request is held from this call until the future ends or is dropped.
    pub fn hold(&self, id: RequestId, hold: Hold) -> impl Future<Output = Verdict> {
        let (sender, verdict) = oneshot::channel();
        let since = crate::now();
        self.0
            .lock()
            .insert(id, (Held { id, stage: hold.at, since, until: since + hold.timeout_ms as Millis }, sender));
        let release = Release(self, id);
        async move {
            let _release = release;
            let given = tokio::time::timeout(Duration::from_millis(hold.timeout_ms), verdict).await;
            given.ok().and_then(Result::ok).unwrap_or(Verdict::Continue(Amendment::default()))
        }
    }

    pub fn list(&self) -> Vec<Held> {
        self.0.lock().values().map(|(held, _)| *held).collect()
    }

    /// False if it is no longer held.
    pub fn answer(&self, id: RequestId, verdict: Verdict) -> bool {
        let waiting = self.0.lock().remove(&id);
        waiting.is_some_and(|(_, sender)| sender.send(verdict).is_ok())
    }
}

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}

impl Verdict {
    /// The exchange is no longer what the two ends made it.
    pub fn interferes(&self) -> bool {
        !matches!(self, Self::Continue(amendment) if *amendment == Amendment::default())
    }
}

impl Amendment {
    pub fn edit_headers(&self, headers: &mut Headers) {
        for (name, value) in &self.headers {
            headers.remove(name);
            value.iter().for_each(|value| headers.push(name, value));
        }
        Headers::FRAMING.iter().filter(|_| self.body.is_some()).for_each(|name| headers.remove(name));
    }
}
