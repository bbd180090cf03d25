//! Answering a request that is not for the admin API.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;
use tapline_model::{Headers, Source};
use tapline_net::{Call, GARBAGE, Machine, Record, Reply, carry_out, respond};
use tapline_rules::{Answer, Edits, Fault, Outcome, Plan, Request, Response};
use uuid::Uuid;

use super::journal::{By, Entry, Served};
use super::stubs::Stub;
use super::{Chunking, Server, finish, jetty};
use crate::mapping::shape::new_id;

impl Server {
    pub(super) async fn answer(self: Arc<Self>, mut call: Call) -> Reply {
        let (id, mut id_text) = (new_id(), Uuid::encode_buffer());
        let id_text = &*id.hyphenated().encode_lower(&mut id_text);
        let own = self.owner.plan(&Request { id: id_text, ..call.request(Source::Server) });
        let record = self
            .owner
            .log()
            .map(|log| Record::new(call.exchange(Source::Server, own.as_ref()), Some(log)).on(&call.peer));
        let (mut delay, edits) = match own {
            // To a rule that lets a request through to the server, the mappings are that server.
            Some(Plan { answer: Answer::Forward(edits), delay, .. }) if edits.url.is_none() => (delay, Some(edits)),
            Some(plan) => return Box::pin(self.by_owner(id, call, plan, record.unwrap_or_default())).await,
            None => (Duration::ZERO, None),
        };
        if let Some(headers) = edits.as_ref().and_then(|edits| edits.request_headers.clone()) {
            call.headers = headers;
        }
        if let Some(body) = edits.as_ref().and_then(|edits| edits.request_body.clone()) {
            call.replace_body(body);
        }
        if let Some(response) = self.options.cors.then(|| finish::preflight(&call)).flatten() {
            return respond(&call, response, record.unwrap_or_default()).await;
        }

        let view = self.stubs.read().view();
        let plan = view.rules.plan(&Request { id: id_text, ..call.request(Source::Server) }, &*self.disk);
        let stub = plan.as_ref().and_then(|plan| view.stub(plan.rule)).cloned();
        drop(view);
        let Some((plan, stub)) = plan.zip(stub) else {
            let response = Box::pin(self.missed(id, &call)).await;
            let response = edits.as_deref().and_then(finish::unmatched_operations).unwrap_or(response);
            return self.send(&call, (delay, response), None, edits, record).await;
        };
        delay += plan.delay + self.settings.read().delay(&stub, &*self.disk);
        let entry = Arc::new(Entry::new(id, &call, By::Mapping(stub.clone()), delay));
        if stub.has_webhooks {
            self.clone().call_webhooks(entry.clone(), delay);
        }
        match plan.answer {
            Answer::Respond(mut response) => {
                finish::name_stub(&mut response.headers, &stub);
                let body = finish::at_hand(&mut response.content);
                let served = || Arc::new(Served::new(response.status, &response.headers, body));
                let (served, more) = if stub.is_fixed() {
                    (stub.served.get_or_init(served).clone(), 0)
                } else {
                    let served = served();
                    (served.clone(), served.size())
                };
                self.log(entry, served, more);
                self.send(&call, (delay, response), Some(&stub), edits, record).await
            }
            Answer::Forward(own) => Box::pin(self.proxy(call, entry, (delay, *own), edits, record)).await,
            fault => {
                let mut headers = Headers::default();
                finish::name_stub(&mut headers, &stub);
                self.log(entry, Served::new(200, &headers, Bytes::new()), 0);
                // WireMock sends no chunks on a connection that is to close, so there its garbage is a sound body.
                let closes = call.headers.get("connection").is_some_and(|wish| wish.eq_ignore_ascii_case("close"));
                let fault = match fault {
                    Answer::Fail(Fault::Malformed) if closes => {
                        Answer::Respond(Response::new(200, Headers::default(), GARBAGE))
                    }
                    fault => fault,
                };
                Box::pin(carry_out(
                    call,
                    (delay, fault),
                    self.owner.upstream(),
                    self.disk.clone(),
                    record.unwrap_or_default(),
                ))
                .await
            }
        }
    }

    async fn by_owner(&self, id: Uuid, call: Call, plan: Plan, record: Record) -> Reply {
        let status = if let Answer::Respond(response) = &plan.answer { response.status } else { 200 };
        let entry = Arc::new(Entry::new(id, &call, By::OwnerRule, plan.delay));
        self.log(entry, Served { status, is_partial: true, ..Served::default() }, 0);
        carry_out(call, (plan.delay, plan.answer), self.owner.upstream(), Arc::new(Machine), record).await
    }

    /// Measuring the distance to every mapping takes a while when there are thousands. It goes on if the client leaves.
    async fn missed(self: &Arc<Self>, id: Uuid, call: &Call) -> Response {
        let (server, entry) = (self.clone(), Arc::new(Entry::new(id, call, By::Nothing, Duration::ZERO)));
        let answered = tokio::task::spawn_blocking(move || server.unmatched(entry)).await;
        answered.unwrap_or_else(|failure| Response::text(500, failure.to_string()))
    }

    /// A file of that name, or the report of the nearest mapping. The journal has either as unmatched.
    fn unmatched(&self, entry: Arc<Entry>) -> Response {
        let (request, served) = (entry.request(), Served { status: 404, ..Served::default() });
        if let Some(mut response) = self.static_file(&request) {
            self.log(entry, served, 0);
            // A range is cut from the file itself.
            if request.headers.get("range").is_none() {
                finish::at_hand(&mut response.content);
            }
            return response;
        }
        let report = self.report(&request);
        let data = json!({ "status": 404, "contentType": "text/plain", "report": report });
        entry.sub_events.lock().push(json!({ "type": "REQUEST_NOT_MATCHED", "timeOffsetNanos": 0, "data": data }));
        // The two small maps around the report take about a kilobyte.
        self.log(entry, served, report.len() + 1024);
        Response::new(404, Headers::from_iter([("Content-Type", "text/plain;charset=UTF-8")]), report)
    }

    fn log(&self, entry: Arc<Entry>, served: impl Into<Arc<Served>>, more: usize) {
        if !self.journal.is_off() {
            entry.served.get_or_init(|| served.into());
            self.journal.add(entry, more);
        }
    }

    async fn send(
        &self,
        call: &Call,
        (delay, mut response): (Duration, Response),
        stub: Option<&Stub>,
        edits: Option<Box<Edits>>,
        record: Option<Record>,
    ) -> Reply {
        if let Some(edits) = &edits {
            Box::pin(finish::edit(&mut response, edits)).await;
        }
        if self.options.cors {
            finish::allow_origin(call, &mut response.headers);
        }
        if self.options.gzip {
            let fixed = stub.filter(|stub| stub.is_fixed() && edits.is_none());
            finish::compress(call, &mut response, fixed.map(|stub| &stub.gzipped)).await;
        }
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let has_file = |stub: &Stub| matches!(&stub.live.rule.then, Outcome::Respond(it) if it.body_file.is_some());
        let may_chunk = match self.options.chunking {
            Chunking::Always => true,
            Chunking::BodyFile => stub.is_some_and(has_file),
            Chunking::Never => false,
        };
        jetty::respond(call, response, may_chunk, record.unwrap_or_default()).await
    }
}
