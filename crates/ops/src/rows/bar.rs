//! Any event as one small row of a waterfall, of which a reader holds very many.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{
    Entry, Event, EventId, Exchange, Kind, Level, Millis, Redactor, RequestId, Resource, RuleId, Seq, TabEvent, TabId,
    is_default, name_of,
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
        if let Entry::Request(exchange) = &mut event.entry {
            // None of this shows, and masking it would be most of the work.
            (exchange.request_headers, exchange.request_body, exchange.initiator) = Default::default();
            if let Some(response) = &mut exchange.response {
                (response.headers, response.body.bytes) = Default::default();
            }
        }
        redactor.event(&mut event);
        let mut more =
            BarFacts { id: event.entry.id(), tab: event.tab, open: Self::is_open(&event), ..BarFacts::default() };
        let text = match &event.entry {
            Entry::Request(exchange) => {
                more.take_from(exchange);
                more.parent = event.parent();
                exchange.url.clone()
            }
            Entry::Action(record) => {
                (more.until, more.failed) = (record.until, record.error.is_some());
                describe_action(record).split_once(' ').unwrap_or_default().1.to_owned()
            }
            Entry::Console(entry) => {
                (more.level, more.failed) = (Some(entry.level), entry.level == Level::Error);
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
                crate::timeline::line(&event, "").trim_start_matches("! ").to_owned()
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
        self.wait_ms = response.map(|response| (response.at - exchange.started).max(0));
        self.ms = exchange.duration_ms();
    }
}
