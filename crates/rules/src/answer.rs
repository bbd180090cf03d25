//! What a rule does to one request, worked out in full so that carrying it out takes no decisions.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use tapline_model::{Exchange, Headers, RuleId};

use crate::{End, Fault, Hold, Script, json};

#[derive(Clone, Debug)]
pub struct Plan {
    pub rule: RuleId,
    pub delay: Duration,
    pub answer: Answer,
    /// The rule's count with this request. A preflight answered on a rule's behalf is not counted.
    pub hits: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Respond(Response),
    Fail(Fault),
    Forward(Box<Edits>),
    Socket(Box<Script>),
    Hold(Hold),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub status: u16,
    pub reason: Option<String>,
    pub headers: Headers,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Whole(Bytes),
    File(PathBuf),
    Timed(Timed),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Timed {
    /// Each with the wait before it.
    pub chunks: Vec<(Duration, Bytes)>,
    pub end: End,
    /// The headers wait for the first chunk.
    pub late_head: bool,
}

/// What changes on the way to the server and back. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edits {
    pub url: Option<String>,
    /// All of them.
    pub request_headers: Option<Headers>,
    pub status: Option<u16>,
    pub remove: Vec<String>,
    pub add: Headers,
    pub merge: Option<Value>,
    /// What is left of a GraphQL batch once rules have answered some of its operations.
    pub request_body: Option<Bytes>,
    /// Those answers, and `None` in the place of each that the server gives.
    pub batch: Vec<Option<Bytes>>,
}

impl Response {
    pub fn new(status: u16, headers: Headers, body: impl Into<Bytes>) -> Self {
        Self { status, reason: None, headers, content: Content::Whole(body.into()) }
    }

    pub fn text(status: u16, text: impl Into<String>) -> Self {
        Self::new(status, Headers::from_iter([("content-type", "text/plain; charset=utf-8")]), text.into())
    }
}

impl Answer {
    /// The body, if it is all at hand.
    pub fn body(&self) -> Option<&Bytes> {
        if let Self::Respond(Response { content: Content::Whole(body), .. }) = self { Some(body) } else { None }
    }

    /// Notes on a request's record that `rule` did this to it.
    pub fn mark(&self, rule: RuleId, exchange: &mut Exchange) {
        let only_delays =
            matches!(self, Self::Hold(_)) || matches!(self, Self::Forward(edits) if **edits == Edits::default());
        *if only_delays { &mut exchange.delayed_by } else { &mut exchange.rule } = Some(rule);
    }
}

impl Edits {
    /// The largest response that `merge` is applied to.
    pub const MERGE_LIMIT: usize = 32 << 20;
    /// Why a larger one is answered with a 502.
    pub const PAST_MERGE_LIMIT: &str = "the response is larger than 32 MiB, the most that a rule can patch or hold";

    /// The remark on a response for which [`Self::edited`] has nothing.
    pub const NOT_EDITED: &str = "its body is as the server sent it, since it is not the JSON that the rule patches";

    pub fn changes_response(&self) -> bool {
        self.status.is_some() || self.changes_body() || !self.remove.is_empty() || !self.add.is_empty()
    }

    /// Of the response.
    pub fn changes_body(&self) -> bool {
        self.merge.is_some() || !self.batch.is_empty()
    }

    /// The edited form of an unpacked body, unless it is not the JSON that the edits need. `headers` then describe it.
    pub fn edited(&self, body: &[u8], headers: &mut Headers) -> Option<Bytes> {
        let was_recoded = headers.charset().name() != "UTF-8";
        let text = if was_recoded { headers.decode(body) } else { str::from_utf8(body).ok()?.into() };
        let body = text.as_bytes();
        let edited = if self.batch.is_empty() { self.merged(body) } else { crate::batch::join(&self.batch, body) }?;
        if was_recoded {
            let kind = format!("{}; charset=utf-8", headers.mime());
            headers.remove("content-type");
            headers.push("Content-Type", kind);
        }
        Some(edited)
    }

    pub fn edit_head(&self, status: &mut u16, headers: &mut Headers) {
        *status = self.status.unwrap_or(*status);
        self.remove.iter().for_each(|name| headers.remove(name));
        headers.0.extend(self.add.iter().cloned());
    }

    /// The patched form of a decoded body, unless it is not JSON.
    fn merged(&self, body: &[u8]) -> Option<Bytes> {
        let patch = self.merge.as_ref()?;
        let mut value = json::parse(body)?;
        json::merge(&mut value, patch);
        Some(json::write(&value).into())
    }
}
