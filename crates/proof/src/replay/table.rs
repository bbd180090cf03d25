//! A table of replays, each with what is expected of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::Namespace;
use tapline_model::{Code, Error, RequestId, Result, Unseen, UnseenKind, is_default};

use super::{Compared, Expected, Outgoing, Overrides, Pair, Side, check_pointers, unmasked};
use crate::Operations;

const MOST_ROWS: usize = 50;

/// A captured request, the changes to send it with, and what should come of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReplayRow {
    /// The captured request, such as `r12`.
    pub id: RequestId,
    /// What to call the row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(flatten)]
    pub overrides: Overrides,
    /// Send nothing, and judge this captured request instead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<RequestId>,
    /// JSON pointers that are not compared.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore: Vec<String>,
    /// What must hold.
    pub expect: Expected,
}

/// The requests that a row stands for. Nothing in them is masked.
#[derive(Clone, Debug, PartialEq)]
pub struct ResolvedRow {
    /// The one whose answer is judged.
    pub request: Outgoing,
    /// The original, if an expectation compares the two.
    pub baseline: Option<Outgoing>,
}

impl ReplayRow {
    /// Refuses a table that could not be run, and names the row at fault.
    pub fn check_table(rows: &[Self]) -> Result<()> {
        if rows.len() > MOST_ROWS {
            return Err(Error::new(Code::TooLarge, format!("a table takes at most {MOST_ROWS} rows")));
        }
        rows.iter().enumerate().try_for_each(|(index, row)| row.check().map_err(in_row(index)))
    }

    fn check(&self) -> Result<()> {
        let changes = Overrides { credentials: false, ..self.overrides.clone() };
        if self.after.is_some() && !is_default(&changes) {
            return Err(Error::invalid("a row with after sends nothing, so it takes no changes"));
        }
        check_pointers("ignore", &self.ignore).and_then(|()| self.expect.check())
    }

    /// What would have to be sent to check the row afresh. It sends nothing.
    pub async fn resolve(&self, namespace: &Namespace) -> Result<ResolvedRow> {
        let unchanged = Overrides { credentials: self.overrides.credentials, ..Overrides::default() };
        let baseline = match self.expect.compares() {
            true => Some(unchanged.apply(&unmasked(namespace, self.id).await?, namespace.redactor())?),
            false => None,
        };
        Ok(ResolvedRow { request: self.outgoing(namespace).await?, baseline })
    }

    async fn outgoing(&self, namespace: &Namespace) -> Result<Outgoing> {
        self.overrides.apply(&unmasked(namespace, self.after.unwrap_or(self.id)).await?, namespace.redactor())
    }
}

fn in_row(index: usize) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("row {}", index + 1))
}

/// Nothing is sent until every row is known to be allowed. A row whose request has gone is inconclusive.
pub async fn run_table(
    operations: &dyn Operations,
    rows: &[ReplayRow],
    confirm: bool,
    timeout_ms: Option<u64>,
) -> Result<Compared> {
    let namespace = operations.namespace();
    let (mut ready, mut pairs) = (Vec::new(), Vec::new());
    for (index, row) in rows.iter().enumerate() {
        let prepared = match row.after {
            Some(_) => Ok(None),
            None => row.outgoing(namespace).await.and_then(|it| it.check_confirmed(confirm).map(|()| Some(it))),
        };
        match prepared {
            Err(error) if error.code != Code::NotFound => return Err(in_row(index)(error)),
            prepared => ready.push(prepared),
        }
    }
    for (index, (row, prepared)) in rows.iter().zip(ready).enumerate() {
        operations.report(index as u64, rows.len() as u64, format!("row {}", index + 1));
        let compared = async {
            let (outgoing, before) = (prepared?, Side::read(namespace, row.id).await?);
            let after = match &outgoing {
                Some(outgoing) => outgoing.send(namespace, operations.client(), timeout_ms).await?,
                None => Side::read(namespace, row.after.unwrap_or(row.id)).await?,
            };
            let withheld = outgoing.map(|outgoing| outgoing.withheld).unwrap_or_default();
            Ok(Pair { withheld, ..Pair::of(before, after, &row.ignore, Some(&row.expect)) })
        };
        let pair = match compared.await {
            Err(Error { code: Code::NotFound, message, .. }) => {
                Pair::lost("the row", Unseen::new(UnseenKind::Gap, message))
            }
            compared => compared.map_err(in_row(index))?,
        };
        pairs.push(Pair { name: row.name.clone(), ..pair });
    }
    Ok(Compared { pairs, checks: Vec::new() })
}
