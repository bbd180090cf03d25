//! The part of the timeline that an expectation is about, and what may be missing from it.

use tapline_engine::{Namespace, Query, Tab};
use tapline_model::text::quote;
use tapline_model::{Category, Entry, Event, Filter, Kind, Response, Result, Seq, TabId, name_of};

use super::recording::opens_page;
use crate::context::Context;

/// The events of these tabs, and of no tab, after a place.
pub(super) struct Reach {
    pub tabs: Vec<TabId>,
    pub after: Seq,
}

impl Reach {
    /// All of a flow's run; outside one, the tab and its popups since its latest `navigate`.
    pub(super) async fn of_run(cx: &Context, tab: &Tab) -> Result<Self> {
        let (namespace, own) = (cx.namespace()?, Some(tab.id()));
        let (tabs, start) = match cx.client.trial_tabs() {
            Some(tabs) => {
                let first = tabs.first().copied();
                let keep = Box::new(move |event: &Event| event.tab == first);
                (tabs, Query { kind: Some(Kind::Tab), keep: Some(keep), ..Query::default() })
            }
            None => {
                let keep = Box::new(move |event: &Event| event.tab == own && event.action().is_some_and(opens_page));
                let start = Query { kind: Some(Kind::Action), keep: Some(keep), latest: true, ..Query::default() };
                (namespace.timeline.family(tab.id()).await?, start)
            }
        };
        let start = namespace.timeline.read(Query { limit: Some(1), ..start }).await?.events.pop();
        Ok(Self { tabs, after: start.map_or(0, |event| event.seq) })
    }

    pub(super) fn query(&self, kind: Kind, keep: fn(&Event) -> bool) -> Query {
        let tabs = self.tabs.clone();
        let keep = move |event: &Event| event.tab.is_none_or(|tab| tabs.contains(&tab)) && keep(event);
        Query { after: self.after, kind: Some(kind), keep: Some(Box::new(keep)), ..Query::default() }
    }
}

/// A call that has no response yet, and that the filter would match if it got a 500.
pub(super) async fn may_yet_match(namespace: &Namespace, filter: &Filter, reach: &Reach) -> Result<Option<Event>> {
    let waits = |event: &Event| event.exchange().is_some_and(|it| it.resource.is_api() && it.is_waiting());
    let waiting = namespace.timeline.read(reach.query(Kind::Request, waits)).await?.events;
    let matches = namespace.timeline.narrow(Query::default(), filter).await?.keep;
    let would_match = |event: &Event| {
        let mut failed = event.clone();
        if let Entry::Request(call) = &mut failed.entry {
            (call.response, call.ended) = (Some(Response { status: 500, ..Response::default() }), Some(call.started));
        }
        matches.as_ref().is_none_or(|matches| matches(&failed))
    };
    Ok(waiting.into_iter().find(would_match))
}

/// Why the timeline may lack events of these categories.
pub(super) async fn blind(namespace: &Namespace, after: Seq, needed: &[Category]) -> Result<Option<String>> {
    let off = namespace.capture.off().into_iter().find(|off| needed.contains(off));
    let gap = namespace
        .timeline
        .read(Query { after, kind: Some(Kind::Gap), limit: Some(1), ..Query::default() })
        .await?
        .events
        .pop();
    let cut = namespace.timeline.cut().await?.filter(|cut| cut.seq > after);
    Ok(match (off, gap.map(|event| event.entry), cut) {
        (Some(off), ..) => Some(format!("capture is off for {}", name_of(&off))),
        (_, Some(Entry::Gap(gap)), _) => Some(format!("capture has a gap: {}", quote(&gap.reason, 200))),
        (.., cut) => cut.map(|_| "part of the timeline has gone".into()),
    })
}
