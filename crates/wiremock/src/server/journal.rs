//! The requests that a server has had, bounded in number and in bytes. Writing one makes no JSON.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tapline_model::{Code, Error, Headers, Millis, Result};
use tapline_net::Call;
use tapline_rules::Outcome;
use uuid::Uuid;

use super::Keeping;
use super::logged::{Logged, Packed, headers_json, response_json};
use super::stubs::Stub;
use crate::mapping::present;

const MOST_ENTRIES: usize = 100_000;
const MOST_BYTES: usize = 1 << 30;
/// What an entry's allocations and its place in the queue cost besides their content.
const OVERHEAD: usize = size_of::<Entry>() + 96;

pub(super) struct Journal {
    keeping: Keeping,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// Oldest first, each with the bytes that it is counted as.
    entries: VecDeque<(Arc<Entry>, usize)>,
    bytes: usize,
    /// How many the limits have taken since it was last emptied.
    dropped: usize,
}

pub(super) struct Entry {
    pub id: Uuid,
    pub at: Millis,
    pub by: By,
    request: Packed,
    body: Bytes,
    delay: Duration,
    /// A proxied request has it only once the response is over.
    pub served: OnceLock<Arc<Served>>,
    /// The report of a miss, and what webhooks did.
    pub sub_events: Mutex<Vec<Value>>,
}

pub(super) enum By {
    Mapping(Arc<Stub>),
    /// Of which the journal tells nothing but the status.
    OwnerRule,
    Nothing,
}

#[derive(Default)]
pub(super) struct Served {
    pub status: u16,
    pub headers: Packed,
    pub body: Bytes,
    /// The body is missing or cut short.
    pub is_partial: bool,
}

impl Journal {
    pub fn new(keeping: Keeping) -> Self {
        Self { keeping, kept: Mutex::default() }
    }

    pub fn is_off(&self) -> bool {
        self.keeping == Keeping::None
    }

    /// `more` is what the entry holds besides its request.
    pub fn add(&self, entry: Arc<Entry>, more: usize) {
        let (bytes, mut kept) = (OVERHEAD + entry.request.size() + entry.body.len() + more, self.kept.lock());
        kept.entries.push_back((entry, bytes));
        self.grow(&mut kept, bytes);
    }

    /// An entry has come to hold more.
    pub fn charge(&self, id: Uuid, more: usize) {
        let mut kept = self.kept.lock();
        if let Some((_, bytes)) = kept.entries.iter_mut().rev().find(|(entry, _)| entry.id == id) {
            *bytes += more;
            self.grow(&mut kept, more);
        }
    }

    fn grow(&self, kept: &mut Kept, bytes: usize) {
        kept.bytes += bytes;
        let most_entries = if let Keeping::Latest(most) = self.keeping { most } else { MOST_ENTRIES };
        while kept.entries.len() > most_entries || (kept.bytes > MOST_BYTES && kept.entries.len() > 1) {
            kept.dropped += usize::from(self.keeping == Keeping::All || kept.entries.len() <= most_entries);
            kept.bytes -= kept.entries.pop_front().map_or(0, |(_, bytes)| bytes);
        }
    }

    /// Newest first, or else why a count of them would be short.
    pub fn all(&self) -> Result<Vec<Arc<Entry>>> {
        let entries = self.newest_first();
        match self.kept.lock().dropped {
            0 => Ok(entries),
            dropped => {
                let message =
                    format!("the journal has dropped its {dropped} oldest requests, so the answer would be short");
                let hint = "empty it with DELETE /__admin/requests, or give --max-request-journal-entries to count only the latest";
                Err(Error::new(Code::TooLarge, format!("{message}; {hint}")))
            }
        }
    }

    pub fn clear(&self) {
        *self.kept.lock() = Kept::default();
    }

    /// A copy, so that reading it holds up no request.
    pub fn newest_first(&self) -> Vec<Arc<Entry>> {
        self.kept.lock().entries.iter().rev().map(|(entry, _)| entry.clone()).collect()
    }

    pub fn retain(&self, keeps: impl Fn(&Entry) -> bool) {
        let mut kept = self.kept.lock();
        kept.entries.retain(|(entry, _)| keeps(entry));
        kept.bytes = kept.entries.iter().map(|(_, bytes)| bytes).sum();
    }
}

impl Served {
    pub fn new(status: u16, headers: &Headers, body: Bytes) -> Self {
        Self { status, headers: Packed::new(&[], headers), body, is_partial: false }
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.headers.size() + self.body.len()
    }
}

impl Entry {
    pub fn new(id: Uuid, call: &Call, by: By, delay: Duration) -> Self {
        // A copy, since what was read may have room to spare, which the journal would hold and not count.
        let body = call.body().map(|body| Bytes::copy_from_slice(body)).unwrap_or_default();
        Self {
            id,
            at: call.started,
            by,
            request: Packed::of_call(call),
            body,
            delay,
            served: Default::default(),
            sub_events: Default::default(),
        }
    }

    pub fn request(&self) -> Logged {
        let ([method, url, client_ip, protocol], headers) = self.request.unpack();
        Logged { method, url, client_ip, protocol, headers, body: self.body.clone(), at: self.at }
    }

    pub fn stub(&self) -> Option<&Arc<Stub>> {
        if let By::Mapping(stub) = &self.by { Some(stub) } else { None }
    }

    pub fn was_matched(&self) -> bool {
        !matches!(self.by, By::Nothing)
    }

    /// What WireMock calls a serve event.
    pub fn json(&self) -> Value {
        let served = self.served.get();
        let stand_in = |name: Option<&str>, response: Value| {
            let id = Uuid::nil().to_string();
            present(json!({ "id": id, "name": name, "request": { "method": "ANY" }, "response": response, "uuid": id }))
        };
        let mapping = match &self.by {
            By::Mapping(stub) => stub.mapping(),
            By::OwnerRule => {
                stand_in(Some("a tapline rule"), json!({ "status": served.map_or(200, |served| served.status) }))
            }
            By::Nothing => stand_in(None, json!({ "status": 404, "fromConfiguredStub": false })),
        };
        let mut definition = mapping["response"].clone();
        let response = served.map(|served| {
            let ([], headers) = served.headers.unpack();
            if self
                .stub()
                .is_some_and(|stub| matches!(&stub.live.rule.then, Outcome::Respond(respond) if respond.template))
            {
                fill(&mut definition, &headers, &served.body);
            }
            let mut response = response_json(served.status, &headers, &served.body);
            response["fault"] = definition["fault"].clone();
            present(response)
        });
        let ms = self.delay.as_millis() as u64;
        present(json!({
            "id": self.id.to_string(),
            "request": self.request().json(),
            "responseDefinition": definition,
            "response": response,
            "wasMatched": self.was_matched(),
            "timing": { "addedDelay": ms, "processTime": 0, "responseSendTime": 0, "serveTime": 0, "totalTime": ms },
            "subEvents": *self.sub_events.lock(),
            "stubMapping": mapping,
        }))
    }
}

/// WireMock logs a template's definition as it was filled.
fn fill(definition: &mut Value, headers: &Headers, body: &[u8]) {
    if let Some(text) = definition.get_mut("body") {
        *text = String::from_utf8_lossy(body).into();
    }
    if let (Some(json), Ok(filled)) = (definition.get_mut("jsonBody"), serde_json::from_slice(body)) {
        *json = filled;
    }
    let filled = headers_json(headers);
    for (name, value) in definition.get_mut("headers").and_then(Value::as_object_mut).into_iter().flatten() {
        filled.get(name).into_iter().for_each(|filled| value.clone_from(filled));
    }
}
