//! The timeline for a reader that keeps a copy of it: small rows by their places, and which of them may yet change.

use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Namespace, Query, now};
use tapline_model::{Event, Filter, Millis, Result, Seq};

use crate::arguments::check_range;
use crate::context::Context;
use crate::media::Recordings;
use crate::operation::{Operation, Output};
use crate::rows::Bar;
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Group, Spec};

const ROWS: usize = 60;
const MOST_ROWS: usize = 20_000;
/// A body or a source map can revise an event for this long after its end.
const REVISED_WITHIN: Millis = 2000;
/// Places this close together are read with one query.
const NEAR: Seq = 32;

/// Events with their start and duration.
///
/// The dashboard follows the timeline with it: each call passes the last one's `head` as `after`, and its `unsettled`
/// as `again`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Waterfall {
    /// Such as `since:a4 is:api`.
    #[serde(default)]
    filter: Filter,
    /// Only events after this place.
    #[serde(default)]
    after: Seq,
    /// Only events up to this place.
    until: Option<Seq>,
    /// The most rows (60), the latest.
    limit: Option<usize>,
    /// Earlier places to read too.
    #[serde(default)]
    again: Vec<Seq>,
    /// Read all of this recording's events in place of the timeline.
    recording: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Bars {
    /// In order.
    rows: Vec<Bar>,
    /// The place that was read up to.
    head: Seq,
    /// Events up to this place have been cleared or have expired.
    cut: Seq,
    /// If the limit was reached, the `until` that gives the rows before these.
    earlier: Option<Seq>,
    /// The places read that may yet change, whether or not they match now.
    unsettled: Vec<Seq>,
}

impl Operation for Waterfall {
    const SPEC: Spec = Spec::reads("waterfall", Group::Timeline).example(r#"{"filter":"since:a4"}"#);
    type Output = Bars;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("the length of again", Some(self.again.len()), 0, MOST_ROWS)?;
        check_range("limit", self.limit, 1, MOST_ROWS)
    }

    async fn run(mut self, cx: &Context) -> Result<Bars> {
        let (namespace, mut bars) = (cx.namespace()?, Bars::default());
        cx.allow_long_if(self.limit > Some(ROWS));
        let mut events = Vec::new();
        if let Some(name) = self.recording {
            events = Recordings::events_of(cx, name).await?;
            events.retain(|event| self.filter.matches(event));
        } else {
            let (unsettled, limit) = (Arc::default(), self.limit.unwrap_or(ROWS));
            bars.head = namespace.timeline.head().min(self.until.unwrap_or(Seq::MAX));
            self.again.retain(|seq| (1..=self.after).contains(seq));
            self.again.sort_unstable();
            for near in self.again.chunk_by(|a, b| b - a <= NEAR) {
                let query = self.query(namespace, (near[0] - 1, near[near.len() - 1]), Some(near), &unsettled).await?;
                events.extend(namespace.timeline.read_unmasked(query).await?.events);
            }
            let query = self.query(namespace, (self.after, bars.head), None, &unsettled).await?;
            let new =
                namespace.timeline.read_unmasked(Query { limit: Some(limit), latest: true, ..query }).await?.events;
            bars.earlier = new.first().filter(|_| new.len() == limit).map(|first| first.seq - 1);
            events.extend(new);
            bars.cut = namespace.timeline.cut().await?.map_or(0, |cut| cut.seq);
            bars.unsettled = std::mem::take(&mut *unsettled.lock());
        }
        off_thread(cx, move |_, namespace| {
            Ok(Bars { rows: events.into_iter().map(|event| Bar::of(event, namespace.redactor())).collect(), ..bars })
        })
        .await
    }
}

impl Waterfall {
    /// For the matches in a range, or at some of its places. It notes what is unsettled as it goes by.
    async fn query(
        &self,
        namespace: &Namespace,
        (after, until): (Seq, Seq),
        only: Option<&[Seq]>,
        unsettled: &Arc<Mutex<Vec<Seq>>>,
    ) -> Result<Query> {
        let mut query = namespace.timeline.narrow(Query::default(), &self.filter).await?;
        (query.after, query.until) = (query.after.max(after), Some(query.until.map_or(until, |own| own.min(until))));
        let (matches, only, unsettled) = (query.keep.take(), only.map(<[Seq]>::to_vec), unsettled.clone());
        // What does not match yet must be seen too, to be read again.
        query.sieve = None;
        let recent = now() - REVISED_WITHIN..=now() + REVISED_WITHIN;
        // What the person does next may turn one of their actions into another, or take it back.
        let observed_after = namespace.person.observation().filter(|it| it.until.is_none()).map(|it| it.after);
        query.keep = Some(Box::new(move |event: &Event| {
            if only.as_ref().is_some_and(|only| only.binary_search(&event.seq).is_err()) {
                return false;
            }
            // A listener's request is whole when it ends.
            let ended = event.exchange().filter(|_| event.tab.is_some()).and_then(|exchange| exchange.ended);
            let is_observed = event.action().is_some() && observed_after.is_some_and(|after| event.seq > after);
            if Bar::is_open(event)
                || is_observed
                || ended.or(event.console().map(|_| event.at)).is_some_and(|at| recent.contains(&at))
            {
                unsettled.lock().push(event.seq);
            }
            matches.as_ref().is_none_or(|matches| matches(event))
        }));
        Ok(query)
    }
}

impl Output for Bars {
    fn render(&self, out: &mut Text) {
        let Some(first) = self.rows.first() else { return out.line("no events here") };
        self.earlier.iter().for_each(|until| say!(out, "… for earlier ones, set until to {until}"));
        for Bar { at, text, more, .. } in &self.rows {
            let words = [
                more.failed.then(|| "!".to_owned()),
                Some(format!("{:+} ms", at - first.at)),
                more.id.map(|id| id.to_string()),
                more.method.clone(),
                Some(tapline_model::text::quote(text, 200)),
                more.status.map(|status| status.to_string()),
                more.note.clone(),
                more.ms.map(|ms| format!("in {ms} ms")),
            ];
            out.line(words.into_iter().flatten().collect::<Vec<_>>().join(" "));
        }
    }
}
