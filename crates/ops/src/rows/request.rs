//! A request in one line: `! r12 POST /api/renew 500 {"error":"Internal Server Error"}`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_findings::{is_routine, telling};
use tapline_model::rpc::RpcStatus;
use tapline_model::text::{count, inline, quote, size};
use tapline_model::{
    Cause, Event, EventCause, Exchange, Failure, Millis, RequestId, Resource, RuleId, ServedFrom, Stream, TabId,
    Worker, is_default, name_of, short_url, split_origin,
};
use tapline_model::{Phase, Relayed, Source, Stage};
use tapline_rules::{Asked, NearMiss, Request, RuleSet};

use super::MessageRow;
use crate::text::Text;

/// How much of a body a row shows when the request went wrong, and when it did not.
const TELLING_CHARS: usize = 300;
const SMALL_CHARS: usize = 200;
const URL_CHARS: usize = 160;
/// An action's reply gives the duration only of a request that took this long.
const SLOW_MS: i64 = 1000;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct RequestRow {
    pub id: RequestId,
    pub at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub tab: Option<TabId>,
    #[serde(rename = "type")]
    pub resource: Resource,
    pub source: Source,
    /// Outside a tab: the client's program, and its `http/1.1` or `h2`.
    #[serde(skip_serializing_if = "is_default")]
    pub program: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub protocol: Option<String>,
    /// The tab's request whose trace it carries.
    #[serde(skip_serializing_if = "is_default")]
    pub caused_by: Option<RequestId>,
    /// Failing that, a tab's request that was waiting when it began, which proves no connection.
    #[serde(skip_serializing_if = "is_default")]
    pub during: Option<RequestId>,
    /// The request that `replay` sent again as this one.
    #[serde(skip_serializing_if = "is_default")]
    pub replay_of: Option<RequestId>,
    #[serde(skip_serializing_if = "is_default")]
    pub held: Option<Stage>,
    #[serde(skip_serializing_if = "is_default")]
    pub relay: Option<Relayed>,
    #[serde(skip_serializing_if = "is_default")]
    pub remark: Option<String>,
    pub method: String,
    pub url: String,
    /// The names of its GraphQL operations.
    #[serde(skip_serializing_if = "is_default")]
    pub operations: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub rpc: Option<RpcStatus>,
    pub failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<Failure>,
    /// Absent while the request is open.
    #[serde(skip_serializing_if = "is_default")]
    pub duration_ms: Option<i64>,
    /// Of the response's body, in bytes.
    pub size: u64,
    /// The rule that answered.
    #[serde(skip_serializing_if = "is_default")]
    pub rule: Option<RuleId>,
    /// The rule that held it before the server got it.
    #[serde(skip_serializing_if = "is_default")]
    pub delayed_by: Option<RuleId>,
    #[serde(skip_serializing_if = "is_default")]
    pub near_miss: Option<NearMiss>,
    #[serde(skip_serializing_if = "is_default")]
    pub worker: Option<Worker>,
    #[serde(skip_serializing_if = "is_default")]
    pub served_from: Option<ServedFrom>,
    /// The server answered 304.
    #[serde(skip_serializing_if = "is_default")]
    pub revalidated: bool,
    /// Where a redirect led.
    #[serde(skip_serializing_if = "is_default")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub stream: Option<Stream>,
    /// A small response whole, or the telling part of a failed one.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<String>,
    /// What a tab's write, or a request that went wrong, had sent.
    #[serde(skip_serializing_if = "is_default")]
    pub sent: Option<String>,
    /// How many earlier requests like it are folded into the row.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: usize,
    /// The client has just been shown a row that read the same.
    #[serde(skip_serializing_if = "is_default")]
    pub familiar: bool,
    /// It began before the stretch that is being told, and is here for its messages.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub message_count: usize,
    /// The latest of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageRow>,
    /// The line of a backend that made it.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<String>,
}

impl RequestRow {
    pub(crate) fn of(event: &Event, exchange: &Exchange, rules: &RuleSet) -> Self {
        let response = exchange.response.as_ref();
        let asked = Asked::new(Request::of(exchange));
        let could_be_meant = exchange.rule.or(exchange.delayed_by).is_none()
            && !is_routine(exchange)
            && exchange.source != Source::Process;
        let caller = exchange.initiator.as_ref().filter(|_| exchange.source == Source::Proxy && !exchange.passed_on);
        let caller = caller.filter(|caller| caller.stack.iter().any(|frame| !frame.library));
        Self {
            id: exchange.id,
            at: event.at,
            tab: event.tab,
            resource: exchange.resource,
            source: exchange.source,
            program: exchange.program.clone(),
            protocol: exchange.protocol.clone(),
            caused_by: event.cause.and_then(EventCause::traced_request),
            during: event.cause.and_then(EventCause::coinciding_request),
            replay_of: exchange.replay_of,
            held: exchange.held,
            relay: exchange.relay.clone(),
            remark: exchange.remark.clone(),
            method: exchange.method.clone(),
            url: exchange.url.clone(),
            operations: asked.operations().iter().filter_map(|operation| operation.name.clone()).take(8).collect(),
            status: exchange.status(),
            rpc: exchange.rpc.clone(),
            failed: exchange.is_failed(),
            failure: exchange.failure.clone(),
            duration_ms: exchange.duration_ms(),
            size: response.map_or(0, |response| response.body.size),
            rule: exchange.rule,
            delayed_by: exchange.delayed_by,
            near_miss: could_be_meant.then(|| rules.near_miss(&asked.request, exchange.started)).flatten(),
            worker: exchange.worker,
            served_from: response.and_then(|response| response.served_from),
            revalidated: response.is_some_and(|response| response.revalidated),
            location: response
                .filter(|response| response.status / 100 == 3)
                .and_then(|response| Some(response.headers.get("location")?.to_owned())),
            stream: exchange.stream.clone(),
            place: caller.and_then(|caller| super::place_of(&caller.stack, "")),
            ..Self::default()
        }
    }

    /// `suspect` is for a request that a finding is about.
    pub(crate) fn with_bodies(mut self, exchange: &Exchange, suspect: bool) -> Self {
        let wrong = self.failed || suspect || self.held.is_some();
        // An RPC's status has told its error, and only the `rpc` view can read messages that are not plain JSON.
        let is_told = |mime: &str| self.rpc.as_ref().is_some_and(|rpc| !rpc.is_ok() || mime != "application/json");
        if let Some(response) =
            exchange.response.as_ref().filter(|response| exchange.stream.is_none() && !is_told(&response.mime))
        {
            let is_small = exchange.resource.is_api() && response.body.size <= 2 * SMALL_CHARS as u64;
            let line = (wrong || is_small).then(|| telling(&response.body, &response.mime, TELLING_CHARS)).flatten();
            self.body = line.filter(|line| wrong || line.chars().count() <= SMALL_CHARS);
        }
        let is_write = exchange.source == Source::Tab
            && exchange.rpc.is_none()
            && exchange.resource != Resource::Ping
            && tapline_findings::is_command(exchange);
        self.sent = (wrong || is_write).then(|| super::sent::sent(exchange, wrong)).flatten();
        self
    }

    /// Requests with the same key fold into one row.
    pub(crate) fn key(&self) -> impl Eq + std::hash::Hash + use<> {
        let path = self.url.split(['?', '#']).next().unwrap_or_default();
        let (origin, path) = split_origin(path);
        let template: Vec<_> = path
            .split('/')
            .map(|segment| if segment.contains(|c: char| c.is_ascii_digit()) { "" } else { segment })
            .collect();
        let failure = self.failure.as_ref().map(|failure| failure.text.clone());
        (
            self.method.clone(),
            origin.to_owned() + &template.join("/"),
            self.operations.clone(),
            (self.status, self.rpc.as_ref().map(|rpc| rpc.code.clone())),
            failure,
            self.rule,
            (self.source as u8, self.parent(), self.held.is_some()),
        )
    }

    pub(crate) fn parent(&self) -> Option<RequestId> {
        self.caused_by.or(self.during)
    }

    /// `measured` adds the duration and the size, whatever they are.
    pub(crate) fn line(&self, origin: &str, measured: bool) -> String {
        let link =
            self.caused_by.map(|id| format!("(caused by {id})")).or(self.during.map(|id| format!("(during {id})")));
        format!("{}{}", if self.failed { "! " } else { "" }, self.words(origin, measured, link))
    }

    /// Under the row of the request that led to it. That one's `!` speaks for both.
    pub(crate) fn item_under(&self, parent: &Self, origin: &str) -> super::Item {
        let text = format!("{}{}", self.during.map_or("", |_| "during it: "), self.words(origin, false, None));
        super::Item {
            at: self.at,
            turn: usize::MAX,
            is_problem: self.failed && !parent.failed,
            text,
            details: Vec::new(),
        }
    }

    /// With no alarm, time or size, for a line that says those itself.
    pub(crate) fn words_alone(&self, origin: &str) -> String {
        Self { size: 0, replay_of: None, duration_ms: self.duration_ms.map(|_| 0), ..self.clone() }
            .words(origin, false, None)
    }

    fn words(&self, origin: &str, measured: bool, link: Option<String>) -> String {
        let mut words = vec![self.id.to_string()];
        let from = || self.program.as_ref().map_or_else(|| name_of(&self.source), |program| inline(program, 40));
        let of = self.replay_of.map(|original| format!(" of {original}")).unwrap_or_default();
        // Its line says more than its program's name does.
        words.extend(
            (self.source != Source::Tab && (measured || self.place.is_none())).then(|| format!("{}{of}:", from())),
        );
        words.extend(self.worker.map(|worker| format!("{} worker:", name_of(&worker))));
        words.push(if self.resource == Resource::WebSocket { "WS".to_owned() } else { inline(&self.method, 20) });
        // The row that told of a stream's start had its query.
        let url = if self.earlier { self.url.split('?').next().unwrap_or_default() } else { &self.url };
        words.push(inline(short_url(url, origin), URL_CHARS));
        words.extend(
            (!self.operations.is_empty())
                .then(|| format!("({})", inline(&self.operations.join(","), 80).replace(' ', "_"))),
        );
        words.extend(
            self.status.map(|status| if self.revalidated { format!("304, so {status}") } else { status.to_string() }),
        );
        words.extend(self.rpc.as_ref().map(ToString::to_string));
        words.extend(
            self.location.as_ref().map(|location| format!("→ {}", inline(short_url(location, origin), URL_CHARS))),
        );
        words.extend(self.state());
        words.extend(self.rule.map(|rule| format!("mocked by {}", rule.label())));
        words.extend(
            self.delayed_by.map(|rule| format!("{} by {}", self.held.map_or("delayed", |_| "held"), rule.label())),
        );
        words.extend(self.place.as_ref().map(|place| format!("at {place}")));
        words.extend(link);
        words.extend(self.protocol.clone().filter(|_| measured));
        words.extend(self.served_from.map(|from| format!("from {}", name_of(&from).replace('_', " "))));
        words.extend(
            self.duration_ms
                .filter(|ms| measured || (*ms >= SLOW_MS && self.stream.is_none()))
                .map(|ms| format!("{ms} ms")),
        );
        let is_unshown = self.body.is_none() && self.resource.is_api() && self.stream.is_none();
        words.extend((self.size > 0 && (measured || is_unshown)).then(|| size(self.size)));
        words.extend((self.repeats > 0).then(|| format!("(after {} like it)", self.repeats)));
        words.extend(self.body.as_deref().map(set_apart));
        words.join(" ")
    }

    fn state(&self) -> Option<String> {
        let messages = (self.message_count > 0)
            .then(|| count(self.message_count, if self.earlier { "new message" } else { "message" }));
        let close = self.stream.as_ref().and_then(|stream| stream.close.as_ref());
        let relayed = self.relay.as_ref().filter(|_| self.failure.is_none()).map(|Relayed { why, sent, received }| {
            let bytes = self
                .duration_ms
                .map_or("open".into(), |_| format!("{} sent, {} received", size(*sent), size(*received)));
            format!("relayed unread ({}), {bytes}", inline(why, 60))
        });
        let is_tabs = self.source == Source::Tab || self.source == Source::Har;
        let end = match (&self.failure, close) {
            _ if self.held.is_some() => None,
            _ if relayed.is_some() => relayed,
            (_, Some(close)) if close.reason.is_empty() => Some(format!("closed {}", close.code)),
            (_, Some(close)) => Some(format!("closed {} {}", close.code, quote(&close.reason, 120))),
            (Some(Failure { cause: Cause::Cancelled, .. }), _) if !is_tabs => Some("cancelled by the app".into()),
            (Some(Failure { cause: Cause::Interrupted, text }), _) if !is_tabs => {
                Some(format!("cut off: {}", inline(text, 80)))
            }
            (Some(Failure { cause: Cause::Broke { phase }, text }), _) => Some(format!(
                "failed at {}: {}",
                name_of(phase).replace('_', " ").replace("tls", "TLS").replace("dns", "DNS"),
                inline(text, 200)
            )),
            (Some(Failure { cause: Cause::Cancelled, .. }), _) if self.stream.is_some() => {
                Some("closed by the page".into())
            }
            (Some(Failure { cause: Cause::Cancelled, .. }), _) => self.status.is_none().then(|| "cancelled".into()),
            (Some(Failure { cause: Cause::Interrupted, .. }), _) => Some("still open when capture stopped".into()),
            (Some(Failure { cause: Cause::Cors { .. }, .. }), _) => Some("blocked by CORS".into()),
            (Some(Failure { text, .. }), _) => Some(format!("failed: {}", inline(text, 160))),
            _ if self.duration_ms.is_some() => self.stream.as_ref().map(|_| "ended".into()),
            _ if self.status.is_none() => Some("waiting".into()),
            _ if !is_tabs => Some("streaming".into()),
            _ => (self.stream.is_some() || self.body.is_none()).then(|| "open".into()),
        };
        messages.into_iter().chain(end).reduce(|messages, end| format!("{messages}, {end}"))
    }

    /// It says why a rule did not act.
    pub(crate) fn has_remark(&self) -> bool {
        self.near_miss.is_some() || self.remark.is_some()
    }

    /// The lines under the row.
    pub(crate) fn render_details(&self, out: &mut Text) {
        self.render_details_at(out, "  ");
    }

    pub(crate) fn render_details_at(&self, out: &mut Text, indent: &str) {
        self.sent.iter().for_each(|sent| say!(out, "{indent}sent {sent}"));
        self.remark.iter().for_each(|remark| say!(out, "{indent}{}", inline(remark, 200)));
        self.near_miss.iter().for_each(|miss| say!(out, "{indent}{miss}"));
        self.messages.iter().for_each(|message| say!(out, "{indent}{message}"));
        if let Some(stage) = self.held {
            say!(
                out,
                "{indent}its {} waits for {}",
                name_of(&stage),
                out.call("hold_answer", serde_json::json!({ "id": self.id }))
            );
        }
        let exclude =
            || out.call("proxy_exclude", serde_json::json!({ "add": [tapline_model::Address::of(&self.url).host] }));
        match self.failure.as_ref().map(|failure| &failure.cause) {
            Some(Cause::Broke { phase: Phase::ClientTls }) => say!(
                out,
                "{indent}it seems not to trust tapline's certificate: run it under `tapline exec --`, or if it pins one, {}",
                exclude()
            ),
            Some(Cause::Broke { phase: Phase::UpstreamTls }) => {
                say!(out, "{indent}for a private authority, the user can start the proxy with --upstream-ca FILE")
            }
            _ => {}
        }
    }
}

/// JSON shows where it starts. Other text is quoted, so that a body cannot pass for the row's own words.
fn set_apart(body: &str) -> String {
    let is_json = body.starts_with(['{', '[', '"', '…']);
    if is_json { body.to_owned() } else { format!("\"{}\"", body.replace('"', "\\\"")) }
}
