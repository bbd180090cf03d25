//! A mapping that passes its request on. The response streams through, and the journal gets a copy when it is over.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tapline_model::{Exchange, Headers, Source};
use tapline_net::{Call, Record, Reply, carry_out, respond};
use tapline_rules::{Answer, Edits, Response};

use super::journal::{Entry, Served};
use super::{Server, finish};
use crate::mapping::items;

impl Server {
    /// `further` are the edits of an owner's rule that let the request through.
    pub(super) async fn proxy(
        self: Arc<Self>,
        call: Call,
        entry: Arc<Entry>,
        (delay, mut edits): (Duration, Edits),
        further: Option<Box<Edits>>,
        record: Option<Record>,
    ) -> Reply {
        self.journal.add(entry.clone(), 0);
        let url = edits.url.clone().unwrap_or_default();
        let permit =
            self.outgoing.clone().try_acquire_owned().map_err(|_| "too many requests are being passed on".to_owned());
        let permit = match self.owner.may_reach(&url).map_err(|denied| denied.to_string()).and(permit) {
            Ok(permit) => permit,
            Err(why) => {
                let text = format!("tapline did not proxy the request to {url}: {why}\n");
                let served = Served::new(500, &Headers::default(), text.clone().into());
                entry.served.get_or_init(|| Served { is_partial: true, ..served }.into());
                return respond(&call, Response::text(500, text), record.unwrap_or_default()).await;
            }
        };
        self.adjust(&call, &entry, &mut edits, further);

        let record = record.unwrap_or_else(|| Record::new(call.exchange(Source::Server, None), None));
        let (server, logged, to) = (self.clone(), entry.clone(), url.clone());
        record.on_end(move |exchange| {
            let served = logged.served.get_or_init(|| served(exchange, &to).into());
            server.journal.charge(logged.id, served.size());
            server.write_mapping(&logged);
            drop(permit);
        });
        let forward = (delay, Answer::Forward(Box::new(edits)));
        let mut reply = carry_out(call, forward, self.owner.upstream(), self.disk.clone(), record).await;
        // WireMock says 500 where a proxy would say 502.
        if let (Reply::Response(response), Some(500)) = (&mut reply, entry.served.get().map(|served| served.status)) {
            *response.status_mut() = 500.try_into().unwrap_or_default();
        }
        reply
    }

    fn adjust(&self, call: &Call, entry: &Entry, edits: &mut Edits, further: Option<Box<Edits>>) {
        // WireMock sends an additional header beside the client's own, where a rule replaces it.
        if let (Some(headers), Some(stub)) = (&mut edits.request_headers, entry.stub()) {
            let mapping = stub.mapping();
            let removed =
                items(&mapping["response"]["removeProxyRequestHeaders"]).iter().filter_map(|name| name.as_str());
            let mut own = call.headers.clone();
            removed.chain(["host", "user-agent"]).for_each(|name| own.remove(name));
            own.0.retain(|header| !headers.0.contains(header));
            headers.0.splice(..0, own.0);
        }
        if self.options.cors {
            finish::allow_origin(call, &mut edits.add);
        }
        if let Some(further) = further {
            (edits.status, edits.merge, edits.batch) = (further.status, further.merge, further.batch);
            edits.request_headers = edits.request_headers.take().or(further.request_headers);
            further.remove.iter().for_each(|name| edits.add.remove(name));
            edits.remove.extend(further.remove);
            edits.add.0.extend(further.add.0);
        }
        edits.remove.extend(edits.add.iter().map(|header| header.name.clone()));
    }
}

fn served(exchange: &Exchange, url: &str) -> Served {
    let Some(response) = &exchange.response else {
        let why = exchange.failure.as_ref().map_or("", |failure| &failure.text);
        let text = format!("tapline could not proxy the request to {url}: {why}");
        return Served { is_partial: true, ..Served::new(500, &Headers::default(), text.into()) };
    };
    // The copy is decoded.
    let mut headers = response.headers.clone();
    headers.remove("content-encoding");
    let is_partial = response.body.truncated || response.body.missing.is_some() || exchange.failure.is_some();
    Served { is_partial, ..Served::new(response.status, &headers, Bytes::copy_from_slice(&response.body.bytes)) }
}
