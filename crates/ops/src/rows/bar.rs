//! Any event as one small row of a waterfall, of which a reader holds very many.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{
    Entry, Event, EventCause, EventId, Exchange, Frame, Kind, Level, Millis, Redactor, RequestId, Resource, RuleId,
    Seq, TabEvent, TabId, is_default, name_of, split_origin,
};

use super::{describe_action, is_routine};

const TEXT_CHARS: usize = 500;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Bar {
    /// Its place on the timeline.
    pub seq: Seq,
    pub at: Millis,
    pub kind: Kind,
    /// A request's URL; for anything else, what happened.
    pub text: String,
    #[serde(flatten)]
    pub more: BarFacts,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct BarFacts {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<EventId>,
    #[serde(skip_serializing_if = "is_default")]
    tab: Option<TabId>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    /// It has not ended.
    #[serde(skip_serializing_if = "is_default")]
    open: bool,
    /// An action's effects are the rows of its tab up to this place.
    #[serde(skip_serializing_if = "is_default")]
    until: Option<Seq>,
    /// The request that a message belongs to, or that a backend's request is shown under.
    #[serde(skip_serializing_if = "is_default")]
    parent: Option<RequestId>,
    /// It only came while `parent` was under way, which proves no connection.
    #[serde(skip_serializing_if = "is_default")]
    during: bool,
    /// Where in the code it comes from, as `path:line`.
    #[serde(skip_serializing_if = "is_default")]
    place: Option<String>,
    /// The variables that an error's line uses, each as `name=value`.
    #[serde(skip_serializing_if = "is_default")]
    with: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pid: Option<u32>,
    /// The person did it by hand.
    #[serde(skip_serializing_if = "is_default")]
    by_person: bool,
    #[serde(skip_serializing_if = "is_default")]
    level: Option<Level>,
    #[serde(skip_serializing_if = "is_default")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// Why a request has no whole response, its RPC's status, or that it is held.
    #[serde(skip_serializing_if = "is_default")]
    pub note: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    resource: Option<Resource>,
    /// Outside a tab: the program that sent it, or else where it was seen.
    #[serde(skip_serializing_if = "is_default")]
    from: Option<String>,
    /// The rule that answered.
    #[serde(skip_serializing_if = "is_default")]
    rule: Option<RuleId>,
    #[serde(skip_serializing_if = "is_default")]
    size: Option<u64>,
    /// From its start to the response's headers, and to its end.
    #[serde(skip_serializing_if = "is_default")]
    wait_ms: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub ms: Option<i64>,
}

impl Bar {
    /// Takes an event that may be unmasked.
    pub(crate) fn of(mut event: Event, redactor: &Redactor) -> Self {
        let mut made_at = None;
        if let Entry::Request(exchange) = &mut event.entry {
            // None of this shows, and masking it would be most of the work.
            (exchange.request_headers, exchange.request_body) = Default::default();
            let stack = exchange.initiator.take().filter(|_| exchange.resource.is_api()).map(|it| it.stack);
            made_at = stack.and_then(|stack| own_place(&stack));
            if let Some(response) = &mut exchange.response {
                (response.headers, response.body.bytes) = Default::default();
            }
        }
        redactor.event(&mut event);
        let mut more =
            BarFacts { id: event.entry.id(), tab: event.tab, open: Self::is_open(&event), ..BarFacts::default() };
        more.during = event.cause.and_then(EventCause::coinciding_request).is_some();
        if let Some(process) = event.entry.process() {
            (more.from, more.pid) = (Some(process.name.clone()), process.pid);
        }
        more.place = match &event.entry {
            Entry::Console(entry) => own_place(&entry.stack),
            Entry::Statement(statement) => own_place(&statement.stack),
            Entry::Probe(hit) => own_place(std::slice::from_ref(&hit.frame)),
            _ => made_at,
        };
        let text = match &event.entry {
            Entry::Request(exchange) => {
                more.take_from(exchange);
                more.parent = event.parent();
                exchange.url.clone()
            }
            Entry::Action(record) => {
                (more.until, more.failed, more.by_person) = (record.until, record.error.is_some(), record.by_person);
                describe_action(record).split_once(' ').unwrap_or_default().1.to_owned()
            }
            Entry::Console(entry) => {
                (more.level, more.failed) = (Some(entry.level), entry.level == Level::Error || entry.alarm);
                more.with = tapline_sources::main_frame(&entry.stack).map(Frame::used_variables).unwrap_or_default();
                more.parent = event.parent();
                entry.text.clone()
            }
            Entry::Message(message) => {
                (more.parent, more.size) = (Some(message.request), Some(message.size));
                super::MessageRow::of(&event, TEXT_CHARS).map(|row| row.to_string()).unwrap_or_default()
            }
            Entry::Statement(statement) => {
                (more.parent, more.failed) = (event.parent(), statement.error.is_some());
                more.ms = statement.ms.map(|ms| ms.round() as i64);
                statement.brief()
            }
            entry => {
                more.parent = event.parent();
                more.failed = matches!(entry, Entry::Gap(_) | Entry::Tab(TabEvent::Crashed | TabEvent::BrowserLost))
                    || matches!(entry, Entry::Process(news) if news.is_crash());
                let line = crate::timeline::line(&event, "");
                more.failed |= line.starts_with("! ");
                line.trim_start_matches("! ").trim_end_matches(&super::Under::of(&event).link()).to_owned()
            }
        };
        Self { seq: event.seq, at: event.at, kind: event.entry.kind(), text: inline(&text, TEXT_CHARS), more }
    }

    pub(crate) fn is_open(event: &Event) -> bool {
        match &event.entry {
            Entry::Action(record) => record.until.is_none(),
            Entry::Request(exchange) => exchange.is_open(),
            Entry::Dialog(dialog) => dialog.accepted.is_none(),
            Entry::Navigation(navigation) => {
                let is_running = |download: &tapline_model::Download| download.state == Default::default();
                navigation.download.is_some() && navigation.downloaded.as_ref().is_none_or(is_running)
            }
            _ => false,
        }
    }
}

fn own_place(stack: &[Frame]) -> Option<String> {
    let frame = tapline_sources::main_frame(stack).filter(|frame| frame.line > 0 && !frame.library)?;
    Some(inline(&frame.place(split_origin(&frame.url).0), TEXT_CHARS))
}

impl BarFacts {
    fn take_from(&mut self, exchange: &Exchange) {
        let response = exchange.response.as_ref();
        (self.method, self.status) = (Some(exchange.method.clone()), exchange.status());
        self.failed = exchange.is_failed() && !is_routine(exchange);
        (self.rule, self.resource) = (exchange.rule, Some(exchange.resource));
        self.note = (exchange.held.map(|_| "held".to_owned()))
            .or_else(|| exchange.failure.as_ref().map(|failure| inline(&failure.text, 80)))
            .or_else(|| exchange.rpc.as_ref().filter(|rpc| !rpc.is_ok()).map(|_| "RPC error".to_owned()));
        let source = || (!is_default(&exchange.source)).then(|| name_of(&exchange.source));
        self.from = exchange.program.clone().or_else(source);
        self.size = response.map(|response| response.body.size);
        self.ms = exchange.duration_ms();
        // A busy page may tell of the headers only after the browser has had the whole body.
        self.wait_ms =
            response.map(|response| (response.at - exchange.started).min(self.ms.unwrap_or(i64::MAX)).max(0));
    }
}
