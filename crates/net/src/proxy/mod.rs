//! The intercepting proxy: forward, by `CONNECT` or by whole URLs, or in reverse for one upstream.

mod front;
pub(crate) mod preface;
pub(crate) mod program;
mod tunnel;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::RwLock;
use tapline_model::{Exchange, Phase, Resource, Source, Stage, UrlPattern};
use tapline_rules::{Answer, Edits, Fault, Plan, Request, Response};

pub use self::front::Front;
use self::preface::Preface;
use crate::chain::VIA;
use crate::hold::{Holds, Verdict};
use crate::wire::Wire;
use crate::{
    Authority, Call, Handler, Log, Machine, Peer, Record, Reply, Upstream, answer, carry_out, forward, respond,
};

/// The largest request body that is held back for a rule to read. A larger one streams through, and matches no such
/// rule, which its row then says.
const RULED_BODY_LIMIT: usize = 32 << 20;

/// Whoever the proxy works for. None of its methods may block.
pub trait Host: Log + 'static {
    fn wants_body(&self, request: &Request) -> bool;
    fn plan(&self, request: &Request, program: Option<&str>) -> Option<Plan>;
    fn holds(&self) -> &Holds;
}

pub struct Proxy {
    pub host: Arc<dyn Host>,
    pub upstream: Arc<Upstream>,
    pub authority: Arc<Authority>,
    /// In reverse mode, the URL that every request's path is added to.
    pub reverse: Option<String>,
    /// Hosts that are relayed untouched.
    pub excluded: Arc<RwLock<Vec<UrlPattern>>>,
    /// How long a client has for a handshake or a request's head.
    pub patience: Duration,
    pub counts: Counts,
    /// It serves while the daemon is away, and so keeps no connection that the daemon's proxy could have.
    pub is_stand_in: bool,
}

#[derive(Default)]
pub struct Counts {
    pub connections: AtomicU64,
    /// Those of them that `exec` relayed.
    pub through_exec: AtomicU64,
    pub requests: AtomicU64,
    pub relayed: AtomicU64,
    /// Clients that would not take our certificate.
    pub distrusted: AtomicU64,
}

impl Handler for Proxy {
    const FORWARDS: bool = true;

    fn patience(&self) -> Duration {
        self.patience
    }

    async fn greet(self: Arc<Self>, mut wire: Wire, mut peer: Peer) -> Option<(Wire, Peer)> {
        self.counts.connections.fetch_add(1, Relaxed);
        if self.reverse.is_none() {
            peer.preface = tokio::time::timeout(self.patience, Preface::read(&mut wire)).await.ok()?.map(Arc::new);
        }
        self.counts.through_exec.fetch_add(u64::from(peer.via().is_some()), Relaxed);
        if !self.is_stand_in {
            program::name(&peer);
        }
        match peer.preface.as_ref().and_then(|preface| preface.to.as_deref()?.parse().ok()) {
            Some(server) => tunnel::serve(self, wire, peer, &server).await,
            None => return Some((wire, peer)),
        }
        None
    }

    async fn handle(self: Arc<Self>, call: Call) -> Reply {
        let closes = self.is_stand_in && call.parts.version < hyper::Version::HTTP_2;
        let mut reply = self.answer(call).await;
        if let (Reply::Response(response), true) = (&mut reply, closes) {
            response.headers_mut().insert(hyper::header::CONNECTION, hyper::header::HeaderValue::from_static("close"));
        }
        reply
    }

    fn refused(&self, peer: &Peer, phase: Phase, why: String) {
        self.counts.distrusted.fetch_add(u64::from(phase == Phase::ClientTls), Relaxed);
        let place = peer.tunnel.clone().unwrap_or_else(|| peer.local.to_string());
        self.record(connection(&place, peer), peer).fail(phase, why);
    }
}

impl Proxy {
    async fn answer(self: Arc<Self>, mut call: Call) -> Reply {
        if call.headers.all("via").any(|via| via.contains(&*VIA)) {
            return self.refuse(&call, 508, "proxy loop: the upstream proxy sent the request back here").await;
        }
        match (&self.reverse, &call.peer.tunnel) {
            (None, None) if call.method == "CONNECT" => return tunnel::open(self, call),
            (None, None) if !call.is_for_proxy() => {
                let why = "this is a proxy's port: name it in HTTP_PROXY, or start a reverse proxy with upstream";
                return self.refuse(&call, 400, why).await;
            }
            (Some(base), _) => call.send_to(base),
            _ => {}
        }
        let upstream = self.upstream(&call.peer);
        if is_for_exec(&call) {
            return forward::forward(call, Edits::default(), &upstream, Record::default(), None).await;
        }
        if self.excludes(&call.url) || crate::dashboard::is_at(&call.url) {
            return self.pass_unseen(call).await;
        }
        self.counts.requests.fetch_add(1, Relaxed);
        let mut remark = None;
        if call.body().is_none() && self.host.wants_body(&call.request(Source::Proxy)) {
            match call.read_body(RULED_BODY_LIMIT).await.map(drop) {
                Err(error) => return self.refuse(&call, 400, &format!("the request's body broke off: {error}")).await,
                Ok(()) if call.is_bomb() => {
                    return self.refuse(&call, 413, "a decompression bomb: the body decodes to more than 32 MiB").await;
                }
                Ok(()) if call.body().is_none() => {
                    remark = Some("its body is over 32 MiB, so the rules that read it were not tried".to_owned());
                }
                Ok(()) => {}
            }
        }
        let plan = self.host.plan(&call.request(Source::Proxy), call.peer.program(&call.headers).as_deref());
        if plan.as_ref().is_some_and(|plan| !matches!(plan.answer, Answer::Forward(_))) {
            // The server will not read it, and the record should still have it.
            let _ = call.read_body(RULED_BODY_LIMIT).await;
        }
        let mut exchange = call.exchange(Source::Proxy, plan.as_ref());
        exchange.remark = remark;
        let record = self.record(exchange, &call.peer);
        match plan {
            None => forward::forward(call, Edits::default(), &upstream, record, None).await,
            Some(Plan { answer: Answer::Hold(hold), delay, .. }) => {
                tokio::time::sleep(delay).await;
                Box::pin(self.hold(call, hold, record)).await
            }
            Some(plan) => {
                Box::pin(carry_out(call, (plan.delay, plan.answer), &upstream, Arc::new(Machine), record)).await
            }
        }
    }

    /// Servers are trusted as the client would trust them.
    fn upstream(&self, peer: &Peer) -> Arc<Upstream> {
        match peer.preface.as_deref() {
            Some(Preface { ca, insecure, .. }) if ca.is_some() || *insecure => {
                self.upstream.trusting(ca.as_deref().unwrap_or_default(), *insecure)
            }
            _ => self.upstream.clone(),
        }
    }

    fn record(&self, exchange: Exchange, peer: &Peer) -> Record {
        Record::new(exchange, Some(self.host.clone())).on(peer)
    }

    fn excludes(&self, url: &str) -> bool {
        self.excluded.read().iter().any(|hosts| hosts.matches(&format!("{}/", tapline_model::split_origin(url).0)))
    }

    async fn refuse(&self, call: &Call, status: u16, why: &str) -> Reply {
        self.record(call.exchange(Source::Proxy, None), &call.peer).fail(Phase::Request, why.to_owned());
        let mut response = Response::text(status, format!("tapline: {why}\n"));
        response.headers.push("connection", "close");
        respond(call, response, Record::default()).await
    }

    /// Plain HTTP to an excluded host has no tunnel to relay, so it is forwarded with only its sizes noted.
    async fn pass_unseen(&self, call: Call) -> Reply {
        self.counts.relayed.fetch_add(1, Relaxed);
        let address = tapline_model::Address::of(&call.url);
        let row = self.record(connection(&format!("{}:{}", address.host, address.port()), &call.peer), &call.peer);
        row.relays(tunnel::EXCLUDED);
        let unlisted = Record::new(call.exchange(Source::Proxy, None), None);
        unlisted.on_end(move |exchange| {
            row.relayed(exchange.request_body.size, exchange.response_body().map_or(0, |body| body.size));
            row.edit(|row| row.failure.clone_from(&exchange.failure));
            row.end();
        });
        let upstream = self.upstream(&call.peer);
        forward::forward(call, Edits::default(), &upstream, unlisted, None).await
    }

    async fn hold(&self, mut call: Call, hold: tapline_rules::Hold, record: Record) -> Reply {
        let (holds, upstream) = (self.host.holds(), self.upstream(&call.peer));
        if hold.at == Stage::Response {
            return forward::forward(call, Edits::default(), &upstream, record, Some((holds, hold))).await;
        }
        match record.hold(holds, hold).await {
            Verdict::Abort => answer::abort(&record, Fault::Reset),
            Verdict::Respond(response) => respond(&call, response, record).await,
            Verdict::Continue(amendment) => {
                let url = call.amend(amendment);
                let Exchange { method, request_headers, request_body, .. } = call.exchange(Source::Proxy, None);
                record.edit(|sent| {
                    (sent.method, sent.request_headers, sent.request_body) = (method, request_headers, request_body);
                    sent.url = url.clone().unwrap_or_else(|| call.url.clone());
                });
                forward::forward(call, Edits { url, ..Edits::default() }, &upstream, record, None).await
            }
        }
    }
}

/// A program's OTLP export, on its way to the `exec` that runs it.
fn is_for_exec(call: &Call) -> bool {
    let Some(port) = call.peer.via().and_then(|via| via.otlp_port) else { return false };
    let address = tapline_model::Address::of(&call.url);
    address.host == "127.0.0.1" && address.port().parse() == Ok(port)
}

/// The row of a connection whose requests, if it has any, are not seen.
fn connection(authority: &str, peer: &Peer) -> Exchange {
    Exchange {
        source: Source::Proxy,
        resource: Resource::Tunnel,
        method: "CONNECT".into(),
        url: format!("tcp://{authority}"),
        program: peer.program(&Default::default()),
        started: crate::now(),
        ..Exchange::default()
    }
}
