//! A statement in one line: `s7 UPDATE ticket SET closed=true WHERE id=2, 1 row`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline};
use tapline_model::{Event, Millis, Statement, StatementId, StatementKind, TabId, is_default};

use super::{Under, place_of};

const SQL_CHARS: usize = 300;
/// An action's reply gives the duration only of a statement that took this long.
const SLOW_MS: f64 = 100.0;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct StatementRow {
    pub id: StatementId,
    pub at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub tab: Option<TabId>,
    #[serde(flatten)]
    pub under: Under,
    pub kind: StatementKind,
    /// With its values, and shortened.
    pub sql: String,
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub ms: Option<f64>,
    /// Empty if the exception beside it has the message.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// The first statement of its transaction.
    #[serde(skip_serializing_if = "is_default")]
    pub transaction: Option<StatementId>,
    /// The app's line that ran it.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<String>,
    /// How many more like it, with other values, are folded into the row.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: usize,
    /// Further statements of its request that were only counted.
    #[serde(skip_serializing_if = "is_default")]
    pub more: u64,
}

impl StatementRow {
    pub(crate) fn of(event: &Event, statement: &Statement) -> Self {
        Self {
            id: statement.id,
            at: event.at,
            tab: event.tab,
            under: Under::of(event),
            kind: statement.kind(),
            sql: inline(&statement.brief(), SQL_CHARS),
            rows: statement.rows,
            ms: statement.ms,
            error: statement.error.clone(),
            transaction: statement.transaction,
            place: place_of(&statement.stack, ""),
            repeats: 0,
            more: statement.more,
        }
    }

    /// `measured` adds the time, the transaction and the place, whatever they are.
    pub(crate) fn words(&self, measured: bool) -> String {
        if self.sql.is_empty() && self.more > 0 {
            return format!("{} stands for {} past the limit", self.id, count(self.more as usize, "statement"));
        }
        let is_query = matches!(self.kind, StatementKind::Read | StatementKind::Write);
        let mut parts = vec![format!("{} {}", self.id, self.sql)];
        parts.extend(self.rows.filter(|_| is_query && self.error.is_none()).map(|rows| count(rows as usize, "row")));
        parts.extend(self.ms.filter(|ms| measured || *ms >= SLOW_MS).map(|ms| format!("{ms:.1} ms")));
        let joined = self.transaction.filter(|first| measured && *first != self.id);
        parts.extend(joined.map(|first| format!("in the transaction of {first}")));
        let mut line = parts.join(", ");
        match self.error.as_deref() {
            Some("") => line += ", failed",
            Some(error) => line += &format!(", failed: {}", inline(error, 200)),
            None => {}
        }
        if let Some(place) =
            self.place.as_ref().filter(|_| measured || self.error.as_ref().is_some_and(|error| !error.is_empty()))
        {
            line += &format!(" at {place}");
        }
        if self.repeats > 0 {
            line += &format!(" (and {} like it)", self.repeats);
        }
        if self.more > 0 && measured {
            line += &format!(" (and {} past the limit)", count(self.more as usize, "statement"));
        }
        line
    }

    /// In a listing.
    pub(crate) fn line(&self) -> String {
        format!("{}{}{}", if self.error.is_some() { "! " } else { "" }, self.words(true), self.under.link())
    }
}
