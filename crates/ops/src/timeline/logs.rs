//! Console entries and errors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Query;
use tapline_model::text::inline;
use tapline_model::{Category, ConsoleEntry, ConsoleId, EventId, Filter, Kind, Result};

use super::listing::{Headings, Listing, check_limit};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{Happened, LogRow, render_stack};
use crate::text::Text;
use crate::{Group, Spec};

const ROWS: usize = 30;

/// The latest console entries, errors and backend output.
///
/// `source:process` gives those of the programs under `tapline exec`, and `under:r12` those for one request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Logs {
    /// E.g. level:error since:a4 "text".
    #[serde(default)]
    filter: Filter,
    /// One entry whole, with its stack and variables.
    id: Option<ConsoleId>,
    /// The most entries to list (30).
    #[schemars(extend("obvious" = true))]
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct LogList {
    #[serde(flatten)]
    listing: Listing,
    entries: Vec<LogRow>,
    /// The one asked for by `id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entry: Option<ConsoleEntry>,
}

impl Operation for Logs {
    const SPEC: Spec = Spec::reads("logs", Group::Timeline)
        .needed_for("backend server exception error 500 crash stack trace traceback output printed console")
        .by_default()
        .example(r#"{"filter":"level:error since:a4"}"#);
    type Output = LogList;

    fn check(&self, _: &Context) -> Result<()> {
        check_limit(self.limit)
    }

    async fn run(self, cx: &Context) -> Result<LogList> {
        if let Some(id) = self.id.or_else(|| self.filter.to_string().parse().ok()) {
            let event = cx.namespace()?.timeline.find(EventId::Console(id), false).await?;
            let entries = Vec::from_iter(event.console().map(|entry| LogRow::of(&event, entry)));
            return Ok(LogList {
                listing: Listing { origin: Happened::origin(cx)?, ..Listing::default() },
                entries,
                entry: event.console().cloned(),
            });
        }
        cx.allow_long_if(self.limit > Some(ROWS));
        let query = Query { kind: Some(Kind::Console), limit: self.limit.or(Some(ROWS)), ..Query::default() };
        let (listing, events) =
            Listing::read(cx, query, self.filter, &[Category::Console, Category::Errors, Category::Issues]).await?;
        let mut entries: Vec<LogRow> = Vec::new();
        for row in events.iter().filter_map(|event| Some(LogRow::of(event, event.console()?))) {
            match entries.last_mut().filter(|last| last.is_like(&row)) {
                Some(last) => last.repeats += 1,
                None => entries.push(row),
            }
        }
        Ok(LogList { listing, entries, entry: None })
    }
}

impl Output for LogList {
    fn render(&self, out: &mut Text) {
        let origin = &self.listing.origin;
        self.listing.render(out, "logs", self.entries.first().map(|row| EventId::Console(row.id)));
        let mut headings = Headings::new(self.entries.iter().map(|row| row.tab));
        for row in &self.entries {
            headings.before(out, row.tab, row.at);
            out.line(row.line(origin));
            match &self.entry {
                Some(entry) => {
                    out.block(if row.truncated { &entry.text } else { "" });
                    render_stack(out, &entry.stack, origin);
                    for cause in &entry.causes {
                        say!(out, "from {}", inline(&cause.text, 400));
                        render_stack(out, &cause.stack, origin);
                    }
                }
                None => row.render_details(out),
            }
        }
    }
}
