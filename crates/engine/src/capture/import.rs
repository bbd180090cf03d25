//! Writing traffic that was captured elsewhere to the timeline.

use std::collections::HashMap;

use tapline_browser::TabHost;
use tapline_formats::Captured;
use tapline_model::{Body, Category, Code, Entry, Error, Event, EventOrigin, Exchange, Message, RequestId, Result};
use tapline_store::Query;

use super::Capture;

/// The writer drops what it cannot keep up with, so it is waited for after about this many bytes.
const BATCH_BYTES: usize = 32 << 20;
const EVENT_BYTES: usize = 1024;

impl Capture {
    /// Gives the requests their new ids, in order. They keep their own times, and raise no notice.
    pub async fn import(&self, all: Vec<Captured>) -> Result<Vec<RequestId>> {
        let recorder = &self.recorder;
        if !recorder.captures(Category::Requests) {
            let error = Error::new(Code::Conflict, "capture of requests is off, so nothing would be kept");
            return Err(error.next("see what is captured", "capture", serde_json::json!({})));
        }
        let (mut ids, mut renamed, mut queued) = (Vec::new(), HashMap::new(), 0);
        for Captured { mut exchange, messages } in all {
            let id = recorder.next_request();
            renamed.insert(std::mem::replace(&mut exchange.id, id), id);
            exchange.redirected_from = exchange.redirected_from.and_then(|old| renamed.get(&old).copied());
            let request = (exchange.started, bound(&mut exchange), recorder.entry(exchange));
            let message = |((at, message), number): ((_, Message), _)| {
                (at, message.data.len(), Entry::Message(Message { request: id, number, ..message }))
            };
            for (at, bytes, entry) in [request].into_iter().chain(messages.into_iter().zip(1..).map(message)) {
                recorder.add(Event { origin: EventOrigin::Import, ..Event::new(0, at, None, entry) });
                queued += EVENT_BYTES + bytes;
                if queued > BATCH_BYTES {
                    queued = 0;
                    recorder.timeline.read(Query { after: recorder.timeline.head(), ..Query::default() }).await?;
                }
            }
            ids.push(id);
            tokio::task::coop::consume_budget().await;
        }
        Ok(ids)
    }
}

/// Cuts its bodies to what a timeline keeps, and gives their length.
fn bound(exchange: &mut Exchange) -> usize {
    let cut = |body: &mut Body| {
        body.truncated |= body.bytes.len() > Body::LIMIT;
        body.bytes.truncate(Body::LIMIT);
        body.bytes.len()
    };
    exchange.bodies_mut().map(cut).sum()
}
