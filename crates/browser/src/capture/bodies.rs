//! Copying bodies out of the browser while it still has them.
//!
//! A body is fetched whole when its request finishes. One that stays open, because it is a stream or because the page
//! never reads it, is followed chunk by chunk instead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use tapline_model::{Body, Category, Exchange, Message, Millis, Resource};
use tapline_rules::{Answer, Asked, Request};

use super::requests::Hop;
use super::{Capture, Feed};
use crate::TabHost;
use tapline_model::framing::Framer;

/// An API response still open this long after its headers is followed.
const LINGER: Duration = Duration::from_millis(30);
const OFF: &str = "capture of bodies is off";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PostData {
    has_post_data: bool,
    post_data_entries: Vec<PostDataEntry>,
}

#[derive(Deserialize)]
struct PostDataEntry {
    /// Absent for a file or a blob.
    bytes: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Progress {
    request_id: String,
    timestamp: f64,
    data: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Content {
    #[serde(alias = "postData")]
    body: String,
    #[serde(default)]
    base64_encoded: bool,
}

/// A response body on its way in.
#[derive(Default)]
pub(super) struct Reading {
    kept: Vec<u8>,
    size: usize,
    /// Chunks that overtook the answer holding everything before them.
    early: Option<Vec<u8>>,
    framer: Option<Framer>,
    unpublished: bool,
    /// The request has finished, and the whole body is being fetched.
    finishing: bool,
}

fn decode(base64: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(base64).unwrap_or_default()
}

/// The browser gives a form with nothing in the place of each file from the disk.
fn files_left_out(exchange: &Exchange, body: &[u8]) -> Option<String> {
    let asked = Asked::new(Request { body: Some(body), ..Request::of(exchange) });
    let empty = asked.parts().iter().filter(|part| part.body.is_empty());
    let names: Vec<_> = empty.filter_map(|part| part.file_name.as_deref()).filter(|name| !name.is_empty()).collect();
    (!names.is_empty()).then(|| format!("the browser does not hand over the content of {}", names.join(", ")))
}

impl Content {
    pub(super) fn into_bytes(self) -> Vec<u8> {
        if self.base64_encoded { decode(&self.body) } else { self.body.into_bytes() }
    }
}

impl PostData {
    /// The body, unless the event holds only part of it.
    pub(super) fn inline(self, owner: &dyn TabHost) -> Option<Body> {
        if !self.has_post_data {
            return Some(Body::default());
        }
        if !owner.captures(Category::Bodies) {
            return Some(Body::missing(OFF));
        }
        self.bytes().map(Body::keep)
    }

    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        let parts: Option<Vec<_>> =
            self.post_data_entries.iter().map(|entry| entry.bytes.as_deref().map(decode)).collect();
        parts.filter(|parts| !parts.is_empty() || !self.has_post_data).map(|parts| parts.concat())
    }
}

impl Feed {
    pub(super) fn fetch_request_body(self: &Arc<Self>, id: String, at: usize) {
        let content = self.session.call::<Content>("Network.getRequestPostData", json!({ "requestId": id }));
        let feed = self.clone();
        self.capture.chore(async move {
            if let Some(bytes) = content.await.ok().map(Content::into_bytes).filter(|bytes| !bytes.is_empty()) {
                feed.revise_hop(&id, at, |exchange| {
                    let missing = files_left_out(exchange, &bytes);
                    exchange.request_body = Body { missing, ..Body::keep(bytes) };
                });
            }
        });
    }

    /// The response's headers have arrived.
    pub(super) fn follow_body(self: &Arc<Self>, id: &str, hop: &mut Hop) {
        let (feed, id) = (self.clone(), id.to_owned());
        if let Some(stream) = &hop.exchange.stream {
            // The browser itself reports an EventSource's messages.
            let framer = (hop.exchange.resource != Resource::EventSource).then(|| Framer::new(stream.format));
            self.read_chunks(id, hop, framer);
        } else if hop.exchange.resource.is_api() && hop.exchange.is_failed() {
            // A page often leaves, or opens a dialog, on seeing the status alone.
            self.read_chunks(id, hop, None);
        } else if hop.exchange.resource.is_api() {
            tokio::spawn(async move {
                tokio::time::sleep(LINGER).await;
                let mut requests = feed.capture.requests.lock();
                if let Some(hop) = requests.hop(&id).filter(|hop| hop.exchange.is_open() && hop.reading.is_none()) {
                    feed.read_chunks(id.clone(), hop, None);
                }
            });
        }
    }

    fn read_chunks(self: &Arc<Self>, id: String, hop: &mut Hop, framer: Option<Framer>) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Buffered {
            buffered_data: String,
        }
        hop.reading = Some(Reading { early: Some(Vec::new()), framer, ..Reading::default() });
        let buffered = self.session.call::<Buffered>("Network.streamResourceContent", json!({ "requestId": id }));
        let capture = self.capture.clone();
        self.capture.chore(async move {
            // It is refused when the request has finished meanwhile.
            let Ok(Buffered { buffered_data }) = buffered.await else { return };
            let mut requests = capture.requests.lock();
            let Some(hop) = requests.hop(&id).filter(|hop| !hop.is_finishing()) else { return };
            let Some(early) = hop.reading.as_mut().and_then(|reading| reading.early.take()) else { return };
            hop.read(&[decode(&buffered_data), early].concat(), capture.owner.now(), &*capture.owner);
            if !hop.exchange.is_open() {
                hop.keep_what_was_read(&*capture.owner);
                hop.publish(&*capture.owner);
            } else if hop.is_whole() {
                hop.finish(capture.owner.now(), None, &*capture.owner);
                requests.retire(&id);
            }
        });
    }

    pub(super) fn data_received(self: &Arc<Self>, event: Progress) {
        let mut requests = self.capture.requests.lock();
        let Some(hop) = requests.hop(&event.request_id) else { return };
        hop.last_heard = Instant::now();
        let Some(chunk) = event.data.as_deref().map(decode) else { return };
        match hop.reading.as_mut().and_then(|reading| reading.early.as_mut()) {
            Some(early) => early.extend(chunk),
            None => hop.read(&chunk, hop.time(event.timestamp), &*self.capture.owner),
        }
        if hop.exchange.is_open() && hop.is_whole() {
            hop.finish(hop.time(event.timestamp), None, &*self.capture.owner);
            requests.retire(&event.request_id);
        }
    }

    pub(super) fn loading_finished(self: &Arc<Self>, Progress { request_id: id, timestamp, .. }: Progress) {
        let owner = &*self.capture.owner;
        let mut requests = self.capture.requests.lock();
        // What finishes under a failed document's id is the browser's error page.
        let may_finish =
            |call: &Exchange| call.is_open() || (call.failure.is_some() && call.resource != Resource::Document);
        let Some(hop) = requests.hop(&id).filter(|hop| may_finish(&hop.exchange)) else { return };
        let (ended, exchange) = (hop.time(timestamp), &hop.exchange);
        let bodiless = exchange.method == "HEAD"
            || exchange.resource == Resource::Preflight
            || matches!(exchange.status(), None | Some(204 | 205 | 304));
        let reading = hop.reading.get_or_insert_default();
        let followed = reading.size > 0 && reading.early.is_none();
        let wanted = hop.seq.is_some() && (owner.captures(Category::Bodies) || reading.framer.is_some());
        if bodiless || followed || !wanted {
            hop.finish(ended, (!bodiless && !followed).then_some(OFF), owner);
            return requests.retire(&id);
        }

        reading.finishing = true;
        if let Some(bytes) = self.capture.cached.lock().get(hop.tab, &hop.exchange) {
            hop.read(&bytes, ended, owner);
            hop.finish(ended, None, owner);
            return requests.retire(&id);
        }
        let content = self.session.call::<Content>("Network.getResponseBody", json!({ "requestId": id }));
        let capture = self.capture.clone();
        self.capture.chore(async move {
            let bytes = content.await.map(Content::into_bytes);
            let mut requests = capture.requests.lock();
            let Some(hop) = requests.hop(&id) else { return };
            // A mocked body never crosses the network, so the browser loses it to a navigation or a read as a blob.
            let bytes = hop.answer.as_ref().and_then(Answer::body).map_or(bytes, |body| Ok(body.to_vec()));
            let bytes = bytes.map(Bytes::from);
            if let Ok(bytes) = &bytes {
                capture.cached.lock().keep(hop.tab, &hop.exchange, bytes);
                hop.read(bytes, ended, &*capture.owner);
            }
            hop.finish(ended, bytes.is_err().then_some("the browser did not keep it"), &*capture.owner);
            requests.retire(&id);
        });
    }
}

impl Hop {
    pub(super) fn is_finishing(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.finishing)
    }

    /// All of a body of known length has been read. If it is `no-store`, the browser says so only once the page reads it.
    fn is_whole(&self) -> bool {
        let headers = self.exchange.response.as_ref().map(|response| &response.headers);
        let length = match self.answer.as_ref().and_then(Answer::body) {
            Some(body) => Some(body.len()),
            _ => headers
                .filter(|headers| headers.get("content-encoding").is_none())
                .and_then(|headers| headers.get("content-length")?.parse().ok()),
        };
        self.exchange.stream.is_none()
            && self.reading.as_ref().is_some_and(|reading| reading.early.is_none() && Some(reading.size) == length)
    }

    fn read(&mut self, chunk: &[u8], at: Millis, owner: &dyn TabHost) {
        let Some(reading) = &mut self.reading else { return };
        reading.kept.extend(&chunk[..chunk.len().min(Body::LIMIT - reading.kept.len())]);
        reading.size += chunk.len();
        reading.unpublished = true;
        let messages = reading.framer.as_mut().map(|framer| framer.push(chunk)).unwrap_or_default();
        messages.into_iter().for_each(|message| self.record_message(message, at, owner));
    }

    fn finish(&mut self, ended: Millis, missing: Option<&str>, owner: &dyn TabHost) {
        let last: Option<Message> = self.reading.as_mut().and_then(|reading| reading.framer.take()?.finish());
        last.into_iter().for_each(|message| self.record_message(message, ended, owner));
        // A request that outlives its page, as a beacon does, was given up too early.
        (self.exchange.ended, self.exchange.failure) = (Some(ended), None);
        if let Some(response) = &mut self.exchange.response {
            response.body = missing.map(Body::missing).unwrap_or_default();
        }
        self.keep_what_was_read(owner);
        self.publish(owner);
    }

    /// Copies the chunks so far into the record. Once the request has ended they are not needed here.
    pub(super) fn keep_what_was_read(&mut self, owner: &dyn TabHost) {
        let (Some(reading), Some(response)) = (&mut self.reading, &mut self.exchange.response) else { return };
        let open = self.exchange.ended.is_none();
        if reading.size > 0 && !reading.kept.is_empty() {
            let bytes = if open { reading.kept.clone() } else { std::mem::take(&mut reading.kept) };
            let (size, truncated) = (reading.size as u64, reading.size > bytes.len());
            let body = Body { size, truncated, missing: None, bytes: bytes.into() };
            response.body = if owner.captures(Category::Bodies) { body } else { Body::missing(OFF) };
        }
        (reading.unpublished, reading.finishing) = (false, reading.finishing && open);
    }
}

impl Capture {
    pub(crate) fn publish_open_bodies(&self) {
        for hop in self.requests.lock().chains().filter_map(|chain| chain.hops.last_mut()) {
            if hop.exchange.is_open() && hop.reading.as_ref().is_some_and(|reading| reading.unpublished) {
                hop.keep_what_was_read(&*self.owner);
                hop.publish(&*self.owner);
            }
        }
    }
}
