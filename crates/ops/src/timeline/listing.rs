//! What `logs`, `requests` and `timeline` share: the latest matches, how many came before, and why there are none.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{CutReason, Query, now};
use tapline_model::{Category, Code, Error, Event, EventId, Filter, Millis, Result, TabId, is_default, name_of};

use crate::arguments::check_range;
use crate::context::Context;
use crate::rows::Happened;
use crate::text::{Text, ago};

const MOST_ROWS: usize = 100_000;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Listing {
    /// The current tab's origin, which the text leaves out of URLs.
    pub origin: String,
    pub filter: Filter,
    /// Matches before the first row.
    pub earlier: usize,
    /// They were too far back to count, so there may be more than `earlier`.
    #[serde(skip_serializing_if = "is_default")]
    pub or_more: bool,
    /// Why there are no rows.
    #[serde(skip_serializing_if = "is_default")]
    pub why_empty: Option<String>,
    /// Older matches may have been dropped to keep the timeline within its size.
    #[serde(skip_serializing_if = "is_default")]
    pub expired: bool,
    /// The categories that this listing would show, but that are not being captured.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capture_off: Vec<Category>,
}

pub(super) fn check_limit(limit: Option<usize>) -> Result<()> {
    check_range("limit", limit, 1, MOST_ROWS)
}

impl Listing {
    /// `query` has the kind and the limit.
    pub(super) async fn read(
        cx: &Context,
        query: Query,
        filter: Filter,
        categories: &[Category],
    ) -> Result<(Self, Vec<Event>)> {
        let (listing, events) = Self::gather(cx, query, filter, categories).await?;
        cx.shows(&events);
        Ok((listing, events))
    }

    /// The same for a reply that does not tell each event, which leaves them news.
    pub(super) async fn gather(
        cx: &Context,
        query: Query,
        filter: Filter,
        categories: &[Category],
    ) -> Result<(Self, Vec<Event>)> {
        let (namespace, kind) = (cx.namespace()?, query.kind);
        if let Some(tab) = filter.last_tab().filter(|tab| !namespace.timeline.has_had(*tab)) {
            return Err(Error::new(Code::NoTab, format!("there has been no tab {tab}")).next(
                "list them",
                "tabs",
                json!({}),
            ));
        }
        let query = Query { latest: true, count: true, roughly: true, ..query };
        let found = namespace.timeline.read(namespace.timeline.narrow(query, &filter).await?).await?;
        let (cut, mut why_empty) = (namespace.timeline.cut().await?.map(|cut| cut.reason), None);
        let reaches_cut = !found.events.is_empty() && found.more == 0 && filter.since().is_none();
        let expired = reaches_cut && cut == Some(CutReason::Quota);
        if found.events.is_empty() {
            let any =
                !namespace.timeline.read(Query { kind, limit: Some(1), ..Query::default() }).await?.events.is_empty();
            why_empty = Some(match cut {
                None | Some(CutReason::Cleared) if any => "nothing matches",
                Some(_) if any => "nothing matches, and older events have expired",
                Some(CutReason::Cleared) => "nothing since the timeline was cleared",
                Some(_) => "nothing is left: older events have expired",
                None if !namespace.proxies.list().is_empty() && !namespace.processes.any_running() => {
                    "there has been none; status says why the proxy may get nothing"
                }
                None if namespace.timeline.head() == 0 => "nothing has been captured: no page has been opened",
                None => "there has been none",
            });
        }
        let capture_off =
            namespace.capture.off().into_iter().filter(|category| categories.contains(category)).collect();
        let why_empty = why_empty.map(str::to_owned);
        let (origin, earlier, or_more) = (Happened::origin(cx)?, found.more, found.or_more);
        Ok((Self { origin, filter, earlier, or_more, why_empty, expired, capture_off }, found.events))
    }

    /// Why rows may be missing.
    pub(super) fn render_caveats(&self, out: &mut Text) {
        self.why_empty.iter().for_each(|why| out.line(why));
        if !self.capture_off.is_empty() {
            let names: Vec<_> = self.capture_off.iter().map(name_of).collect();
            say!(out, "capture is off for {}: {}", names.join(", "), out.call("capture", json!({ "on": names })));
        }
        if self.expired {
            out.line("… older events have expired, to stay within retention_mb");
        }
    }

    /// The lines before the rows. `first` is the first row that has an id.
    pub(super) fn render(&self, out: &mut Text, tool: &str, first: Option<EventId>) {
        self.render_caveats(out);
        if self.earlier > 0 {
            let terms = self.filter.to_string();
            let terms = terms
                .split(' ')
                .filter(|term| !term.is_empty() && !term.to_lowercase().starts_with("until:"))
                .map(str::to_owned);
            let filter: Vec<_> = terms.chain(first.map(|id| format!("until:{id}"))).collect();
            let how = first.map_or("raise limit".into(), |_| out.call(tool, json!({ "filter": filter.join(" ") })));
            say!(out, "… {}{} earlier: {how}", self.earlier, if self.or_more { " or more" } else { "" });
        }
    }
}

/// Heads each run of rows that is old, or from another tab than the run before, so that no row has to say so.
pub(super) struct Headings {
    several_tabs: bool,
    last: (Option<TabId>, Option<String>),
}

impl Headings {
    pub(super) fn new(tabs: impl Iterator<Item = Option<TabId>>) -> Self {
        let mut tabs = tabs.flatten();
        Self { several_tabs: tabs.next().is_some_and(|first| tabs.any(|tab| tab != first)), last: (None, None) }
    }

    pub(super) fn before(&mut self, out: &mut Text, tab: Option<TabId>, at: Millis) {
        let next = (tab.filter(|_| self.several_tabs).or(self.last.0), ago(at, now()));
        if next != self.last {
            let when = next.1.clone().or(self.last.1.as_ref().map(|_| "just now".to_owned()));
            say!(
                out,
                "{}:",
                next.0.map(|tab| format!("in {tab}")).into_iter().chain(when).collect::<Vec<_>>().join(", ")
            );
            self.last = next;
        }
    }
}
