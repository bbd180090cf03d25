//! What a stretch of the timeline may lack. Every verdict on events asks here.

use tapline_model::{Category, Event, Kind, Result, Seq, TabId, Unseen, UnseenKind};
use tapline_store::Query;

use crate::Timeline;

/// One gap is reason enough, and a few say whether they have one cause.
const MOST_NAMED: usize = 3;

/// The events after one place, and up to another or to now.
#[derive(Clone, Debug, Default)]
pub struct Span {
    pub after: Seq,
    pub until: Option<Seq>,
    /// The events of no tab always belong to it. With `None`, so do those of every tab.
    pub tabs: Option<Vec<TabId>>,
}

impl Span {
    /// For its events of one kind that `keep` takes.
    pub fn query(&self, kind: Kind, keep: fn(&Event) -> bool) -> Query {
        let tabs = self.tabs.clone();
        let is_inside = move |event: &Event| match (event.tab, &tabs) {
            (Some(tab), Some(tabs)) => tabs.contains(&tab),
            _ => true,
        };
        let keep = Box::new(move |event: &Event| is_inside(event) && keep(event));
        Query { after: self.after, until: self.until, kind: Some(kind), keep: Some(keep), ..Query::default() }
    }
}

impl Timeline {
    /// Why the span may lack events. `needed` are the categories that the verdict rests on.
    pub async fn unseen(&self, span: &Span, needed: &[Category]) -> Result<Vec<Unseen>> {
        let off = self.capture_off().into_iter().filter(|off| needed.contains(off));
        let mut unseen: Vec<_> = off.map(Unseen::capture_off).collect();
        for kind in [Kind::Gap, Kind::Tab] {
            let query = Query { limit: Some(MOST_NAMED), ..span.query(kind, |event| Unseen::at(event).is_some()) };
            unseen.extend(self.read(query).await?.events.iter().filter_map(Unseen::at));
        }
        if self.cut().await?.is_some_and(|cut| cut.seq > span.after) {
            unseen.push(Unseen::new(UnseenKind::Gap, "part of the timeline has gone"));
        }
        unseen.dedup();
        Ok(unseen)
    }
}
