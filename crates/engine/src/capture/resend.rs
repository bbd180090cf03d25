//! Sending a captured request again, under the namespace's rules.

use std::time::Duration;

use tapline_model::{Category, Code, Error, Event, EventId, Exchange, RequestId, Result, Source};
use tapline_net::Upstream;
use tapline_rules::{Answer, Request};
use tapline_store::Query;

use super::Capture;
use crate::Client;

impl Capture {
    /// Gives the id of its row. Rules take it for a request from where its original came.
    pub async fn resend(&self, client: &Client, request: Exchange, within: Duration) -> Result<RequestId> {
        if self.off().contains(&Category::Requests) {
            let error = Error::new(Code::Conflict, "capture of requests is off, so the answer would be lost");
            return Err(error.next("see how to switch it on", "help", serde_json::json!({ "topic": "capture" })));
        }
        let (upstream, source) = (Upstream::routed(client.routing()?), self.first_source(request.replay_of).await);
        let request = Exchange { source: Source::Replay, started: crate::now(), ..request };
        let plan = self.recorder.rules.plan(&Request { source, ..Request::of(&request) });
        // Whoever could let a held request go is waiting for this one.
        let plan = plan.filter(|plan| !matches!(plan.answer, Answer::Hold(_)));
        Ok(tapline_net::resend(request, plan, &upstream, self.recorder.clone(), within).await?.id)
    }

    async fn first_source(&self, mut original: Option<RequestId>) -> Source {
        while let Some(id) = original
            && let Ok(found) = self.recorder.timeline.read(Query::id(EventId::Request(id))).await
            && let Some(exchange) = found.events.last().and_then(Event::exchange)
        {
            if exchange.source != Source::Replay {
                return Request::of(exchange).source;
            }
            original = exchange.replay_of.filter(|earlier| *earlier < id);
        }
        Source::Tab
    }
}
