//! What happened in some tabs over many actions, for judging a run and for saving one.

use std::collections::BTreeMap;

use tapline_findings::Finding;
use tapline_model::{
    ActionId, Category, Entry, Event, Kind, Result, Seq, TabEvent, TabId, Unseen, UnseenKind, split_origin,
};
use tapline_store::Query;

use crate::{Backend, Observed, Span, Timeline};

#[derive(Default)]
pub struct RunLog {
    /// Masked, in order.
    pub events: Vec<Event>,
    /// Each with the action that it follows.
    pub findings: Vec<(ActionId, Finding)>,
    /// Why something that happened may not be among the events.
    pub unseen: Vec<Unseen>,
    /// The processes that are running under `exec`.
    pub backends: Vec<Backend>,
}

impl Timeline {
    pub async fn run_log(&self, tabs: &[TabId], after: Seq, until: Seq) -> Result<RunLog> {
        let running = self.recorder.runs.processes().into_iter().filter(|process| process.exit.is_none());
        let backends = running.map(|process| Backend::of(&process, self.redactor())).collect();
        let mut log = RunLog { backends, ..RunLog::default() };
        let mut events = BTreeMap::new();
        for &tab in tabs {
            let observed = self.observe(tab, "", after, until).await?;
            if observed.more > 0 {
                let text = format!("{} events were too many to look at", observed.more);
                log.unseen.push(Unseen::new(UnseenKind::Gap, text));
            }
            log.findings.extend(self.findings(tab, &observed).await?);
            events.extend(observed.events.into_iter().map(|event| (event.seq, event)));
        }
        log.events = events.into_values().collect();
        log.unseen.extend(log.events.iter().filter_map(Event::code).find_map(Unseen::of_code));
        let span = Span { after, until: Some(until), tabs: Some(tabs.to_vec()) };
        log.unseen.extend(self.unseen(&span, &Category::ALL).await?);
        Ok(log)
    }

    /// The tab, the tabs that led to it, and the popups of any of them.
    pub async fn family(&self, tab: TabId) -> Result<Vec<TabId>> {
        let events = self.read(Query { kind: Some(Kind::Tab), ..Query::default() }).await?.events;
        let opened = |event: &Event| match event.entry {
            Entry::Tab(TabEvent::Opened { opener, .. }) => event.tab.zip(opener),
            _ => None,
        };
        let openers: BTreeMap<TabId, TabId> = events.iter().filter_map(opened).collect();
        let root = |tab: TabId| std::iter::successors(Some(tab), |tab| openers.get(tab).copied()).last();
        Ok(root(tab).into_iter().chain(openers.keys().copied().filter(|other| root(*other) == root(tab))).collect())
    }

    /// Each action's stretch runs to the tab's next action, so that what came late is judged too.
    async fn findings(&self, tab: TabId, all: &Observed) -> Result<Vec<(ActionId, Finding)>> {
        let (mut found, mut earlier, mut origin) = (Vec::new(), all.earlier.clone(), String::new());
        for events in all.events.chunk_by(|_, next| next.action().is_none()) {
            for event in events.iter().filter(|event| event.tab == Some(tab)) {
                if let Entry::Navigation(navigation) = &event.entry
                    && !navigation.in_frame
                {
                    origin = split_origin(&navigation.url).0.to_owned();
                }
            }
            if let Some(record) = events[0].action().filter(|record| record.error.is_none()) {
                let (origin, events) = (origin.clone(), events.to_vec());
                let stretch = Observed { origin, events, earlier, ..Observed::default() };
                let stretch = self.with_findings(stretch, record.complete, !record.unstirred).await?;
                found.extend(stretch.findings.into_iter().map(|finding| (record.id, finding)));
                earlier = stretch.earlier;
            }
            let is_own_call =
                |event: &&Event| event.tab.is_some() && event.exchange().is_some_and(|call| !call.resource.is_asset());
            earlier.extend(events.iter().filter(is_own_call).cloned());
        }
        Ok(found)
    }
}
