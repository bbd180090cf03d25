//! The SQL statements that backends ran.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Query;
use tapline_model::text::inline;
use tapline_model::{Category, EventId, Filter, Kind, Result, Statement, StatementId};

use super::listing::{Headings, Listing, check_limit};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{StatementRow, render_stack};
use crate::text::Text;
use crate::{Group, Spec};

const ROWS: usize = 40;
/// Without a `limit`, this many are read, since runs of like ones fold into one row.
const FOLDED_AMONG: usize = 2000;
/// A shorter run is worth its rows.
const FOLD_FROM: usize = 4;
const WHOLE_CHARS: usize = 6000;

/// The SQL that backends under `tapline exec` ran: values, rows, time, transaction and the app's line.
///
/// A run of statements that differ only in their values is one row, unless `limit` is given.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Queries {
    /// E.g. under:r12 is:write is:failed since:a4 "orders".
    #[serde(default)]
    filter: Filter,
    /// One statement whole, such as `s7`.
    id: Option<StatementId>,
    /// The most statements to list (40).
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct QueryList {
    #[serde(flatten)]
    listing: Listing,
    statements: Vec<StatementRow>,
    /// The one asked for by `id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    statement: Option<Statement>,
    /// That one with its values in their places.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    filled: Option<String>,
}

impl Operation for Queries {
    const SPEC: Spec = Spec::reads("queries", Group::Timeline)
        .needed_for("sql database query statement orm n+1 transaction commit slow")
        .example(r#"{"filter":"under:r12 is:write"}"#);
    type Output = QueryList;

    fn check(&self, _: &Context) -> Result<()> {
        check_limit(self.limit)
    }

    async fn run(self, cx: &Context) -> Result<QueryList> {
        let namespace = cx.namespace()?;
        if let Some(id) = self.id.or_else(|| self.filter.to_string().parse().ok()) {
            let event = namespace.timeline.find(EventId::Statement(id), false).await?;
            let statement = event.statement().cloned();
            let statements = Vec::from_iter(statement.as_ref().map(|statement| StatementRow::of(&event, statement)));
            let filled = statement.as_ref().map(Statement::filled);
            return Ok(QueryList { listing: Listing::default(), statements, statement, filled });
        }
        cx.allow_long_if(self.limit > Some(ROWS));
        let query = Query { kind: Some(Kind::Statement), limit: self.limit.or(Some(FOLDED_AMONG)), ..Query::default() };
        let (mut listing, events) = Listing::read(cx, query, self.filter, &[Category::Statements]).await?;
        if events.is_empty() && listing.filter.is_empty() && !namespace.processes.any_running() {
            listing.why_empty = Some("there are none: start the backend with `tapline exec -- COMMAND`".into());
        }
        let shaped: Vec<_> = events
            .iter()
            .filter_map(|event| Some((event, event.statement()?)))
            .map(|(event, it)| (event, it, it.shape()))
            .collect();
        let mut statements = Vec::new();
        for run in shaped.chunk_by(|a, b| (a.0.cause, &a.1.error, &a.2) == (b.0.cause, &b.1.error, &b.2)) {
            let folds = self.limit.is_none() && run.len() >= FOLD_FROM;
            for (event, statement, _) in if folds { &run[..1] } else { run } {
                let row = StatementRow::of(event, statement);
                let more = run.iter().map(|(_, statement, _)| statement.more).sum();
                statements.push(if folds { StatementRow { repeats: run.len() - 1, more, ..row } } else { row });
            }
        }
        let surplus = statements.len().saturating_sub(self.limit.unwrap_or(ROWS));
        listing.earlier += statements.drain(..surplus).map(|row| row.repeats + 1).sum::<usize>();
        Ok(QueryList { listing, statements, statement: None, filled: None })
    }
}

impl Output for QueryList {
    fn render(&self, out: &mut Text) {
        self.listing.render(out, "queries", self.statements.first().map(|row| EventId::Statement(row.id)));
        let mut headings = Headings::new(self.statements.iter().map(|row| row.tab));
        for row in &self.statements {
            headings.before(out, row.tab, row.at);
            out.line(row.line());
        }
        if let Some((statement, filled)) = self.statement.as_ref().zip(self.filled.as_ref()) {
            if self.statements.iter().all(|row| row.sql != *filled) {
                say!(out, "  {}", inline(filled, WHOLE_CHARS));
            }
            render_stack(out, &statement.stack, "");
        }
    }
}
