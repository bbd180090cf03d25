//! Any stretch of the timeline, in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Query;
use tapline_model::text::inline;
use tapline_model::{Category, CodeEvent, Entry, Event, Filter, RenderEvent, Result, name_of};
use tapline_rules::RuleSet;

use super::listing::{Headings, Listing, check_limit};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{
    LogRow, MessageRow, ProbeRow, RequestRow, StatementRow, Under, describe_action, describe_dialog, describe_gap,
    describe_navigation, describe_process, describe_tab,
};
use crate::text::Text;
use crate::{Group, Spec};

const ROWS: usize = 60;

/// Everything in order: actions, requests, messages, console entries, statements, navigations, dialogs, and changes of
/// the page and of its components' state.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Timeline {
    /// Such as `since:a4 until:a6 -is:asset`.
    #[serde(default)]
    filter: Filter,
    /// The most events to list (60), the latest.
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct EventList {
    #[serde(flatten)]
    listing: Listing,
    events: Vec<Event>,
}

impl Operation for Timeline {
    const SPEC: Spec = Spec::reads("timeline", Group::Timeline)
        .needed_for("history happened order")
        .example(r#"{"filter":"since:a4"}"#);
    type Output = EventList;

    fn check(&self, _: &Context) -> Result<()> {
        check_limit(self.limit)
    }

    async fn run(self, cx: &Context) -> Result<EventList> {
        cx.allow_long_if(self.limit > Some(ROWS));
        let query = Query { limit: self.limit.or(Some(ROWS)), ..Query::default() };
        let (listing, events) = Listing::read(cx, query, self.filter, &Category::ALL).await?;
        Ok(EventList { listing, events })
    }
}

impl Output for EventList {
    fn render(&self, out: &mut Text) {
        self.listing.render(out, "timeline", self.events.iter().find_map(|event| event.entry.id()));
        let mut headings = Headings::new(self.events.iter().map(|event| event.tab));
        for event in &self.events {
            headings.before(out, event.tab, event.at);
            out.line(line(event, &self.listing.origin));
        }
    }
}

pub(crate) fn line(event: &Event, origin: &str) -> String {
    match &event.entry {
        Entry::Action(record) => match &record.error {
            Some(error) => format!(
                "! {} failed, {}: {}",
                describe_action(record),
                name_of(&error.code),
                inline(&error.message, 200)
            ),
            None => describe_action(record),
        },
        Entry::Request(exchange) => RequestRow::of(event, exchange, &RuleSet::default()).line(origin, true),
        Entry::Message(message) => {
            MessageRow::of(event, MessageRow::BRIEF).map(|row| format!("{} {row}", message.request)).unwrap_or_default()
        }
        Entry::Console(entry) => LogRow::of(event, entry).line(origin),
        Entry::Navigation(navigation) => describe_navigation(navigation, origin),
        Entry::Dialog(dialog) => describe_dialog(dialog),
        Entry::Tab(news) => describe_tab(event.tab, news),
        Entry::Change(change) => change.to_string(),
        Entry::Gap(gap) => describe_gap(gap),
        Entry::Statement(statement) => StatementRow::of(event, statement).line(),
        Entry::Process(news) => describe_process(news),
        Entry::Code(news @ (CodeEvent::Updated { .. } | CodeEvent::Unchecked)) => news.to_string(),
        Entry::Code(_) => {
            let findings = tapline_findings::of_code(std::slice::from_ref(event));
            findings.iter().map(|finding| format!("! {} {}", finding.kind, finding.text)).collect()
        }
        Entry::Render(news) => match **news {
            RenderEvent::State { .. } => format!("state {news}"),
            RenderEvent::Loop { .. } => format!("! render-loop {news}"),
            RenderEvent::Overflow { .. } => format!("! overflow {news}"),
        },
        Entry::Probe(hit) => ProbeRow::of(event, hit).words() + &Under::of(event).link(),
    }
}
