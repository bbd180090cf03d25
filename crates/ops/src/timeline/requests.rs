//! Requests, one short row each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Query;
use tapline_model::text::count;
use tapline_model::{Category, Event, EventId, Filter, Kind, Result};

use super::listing::{Headings, Listing, check_limit};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{RequestRow, is_routine};
use crate::text::Text;
use crate::{Group, Spec};

const ROWS: usize = 40;

/// The latest requests, one row each.
///
/// With no filter, assets that loaded and preflights that passed are only counted.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Requests {
    /// E.g. POST /api/* status:5xx is:failed since:a4 "text".
    #[serde(default)]
    filter: Filter,
    /// The most requests to list (40).
    #[schemars(extend("obvious" = true))]
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RequestList {
    #[serde(flatten)]
    listing: Listing,
    requests: Vec<RequestRow>,
    /// Assets and preflights since the first row that have none of their own.
    routine: usize,
}

impl Operation for Requests {
    const SPEC: Spec = Spec::reads("requests", Group::Timeline)
        .needed_for("network failed api calls traffic xhr fetch")
        .by_default()
        .example(r#"{"filter":"/api/* is:failed"}"#);
    type Output = RequestList;

    fn check(&self, _: &Context) -> Result<()> {
        check_limit(self.limit)
    }

    async fn run(self, cx: &Context) -> Result<RequestList> {
        cx.allow_long_if(self.limit > Some(ROWS));
        let (namespace, folds) = (cx.namespace()?, self.filter.is_empty());
        let requests = |routine: bool, limit| Query {
            kind: Some(Kind::Request),
            keep: folds.then_some(Box::new(move |event: &Event| event.exchange().is_some_and(is_routine) == routine)),
            limit: Some(limit),
            ..Query::default()
        };
        let (listing, events) =
            Listing::read(cx, requests(false, self.limit.unwrap_or(ROWS)), self.filter, &[Category::Requests]).await?;
        let after = events.first().map_or(0, |event| event.seq);
        let routine = if folds {
            namespace.timeline.read(Query { after, count: true, ..requests(true, 0) }).await?.more
        } else {
            0
        };
        let rules = namespace.rules.set();
        let requests =
            events.iter().filter_map(|event| Some(RequestRow::of(event, event.exchange()?, &rules))).collect();
        Ok(RequestList { listing, requests, routine })
    }
}

impl Output for RequestList {
    fn render(&self, out: &mut Text) {
        self.listing.render(out, "requests", self.requests.first().map(|row| EventId::Request(row.id)));
        let mut headings = Headings::new(self.requests.iter().map(|row| row.tab));
        for row in &self.requests {
            headings.before(out, row.tab, row.at);
            out.line(row.line(&self.listing.origin, true));
            row.render_details(out);
        }
        if self.routine > 0 {
            say!(
                out,
                "and {}: {}",
                count(self.routine, "routine request"),
                out.call("requests", json!({ "filter": "-is:api" }))
            );
        }
    }
}
