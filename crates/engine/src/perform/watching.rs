//! Watching one action: its record on the timeline, settling, and what it caused. It knows nothing of who gives the
//! input.

use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use tapline_browser::{Tab, TabHost};
use tapline_findings::had_no_effect;
use tapline_model::{
    Action, ActionId, ActionRecord, Category, Code, CodeEvent, Entry, Error, Event, Millis, RenderEvent, RequestId,
    Result, Seq, Target, Touched,
};
use tapline_page::{Changes, Watch};
use tokio::time::timeout;

use super::{Actions, Performed, inside, record_news};
use crate::recorder::next;
use crate::settle::{Start, settle};
use crate::{Observed, Timeline, Unsettled};

/// How long the reply waits for the last bodies, source maps and page changes.
const GATHERING: Duration = Duration::from_secs(3);

/// An action under way. Its record is completed however it ends, a cancelled call included.
pub(super) struct Watching<'a> {
    timeline: &'a Timeline,
    tab: &'a Tab,
    record: ActionRecord,
    /// The least time to watch. With zero, the action is only recorded.
    settle_for: Option<Duration>,
    /// How many documents the tab had shown before.
    documents: u64,
    beginning: Option<Beginning>,
    page: Option<Watch<'a>>,
    /// The page was watched only after it had moved on, which serves for settling and cannot tell what changed.
    is_late: bool,
    looks_inside: bool,
}

/// The first input. What happens before it, while the target is waited for, is no effect of the action.
#[derive(Clone, Copy)]
pub(super) struct Beginning {
    pub seq: Seq,
    pub at: Millis,
    pub instant: Instant,
}

impl<'a> Watching<'a> {
    pub(super) fn new(
        timeline: &'a Timeline,
        tab: &'a Tab,
        action: &Action,
        settle_for: Option<Duration>,
        looks_inside: bool,
    ) -> Self {
        let record = ActionRecord::new(ActionId(next(&timeline.recorder.timeline.counters().actions)), action.clone());
        let documents = tab.state().documents;
        // Nothing tells which of a gesture's many moves a pause has lost.
        tab.pause_at_throws(looks_inside && !matches!(action, Action::Drag(_) | Action::Touch(_) | Action::Scroll(_)));
        Self { timeline, tab, record, settle_for, documents, beginning: None, page: None, is_late: false, looks_inside }
    }

    /// For an action that is on the timeline already. `documents` is how many the tab had shown before it.
    pub(super) fn of_person(
        actions: &'a Actions,
        tab: &'a Tab,
        record: ActionRecord,
        beginning: Beginning,
        documents: u64,
    ) -> Self {
        let (timeline, looks_inside, beginning) = (&actions.timeline, actions.looks_inside, Some(beginning));
        Self { timeline, tab, record, settle_for: None, documents, beginning, page: None, is_late: false, looks_inside }
    }

    /// Takes over the watch that the page began at the person's input.
    pub(super) async fn adopt_page(&mut self, watch: u64, top_document: Option<&str>) {
        let adopted = self.tab.guard(self.tab.page().adopt_watch(watch, top_document));
        self.page = timeout(GATHERING, adopted).await.ok().and_then(Result::ok);
    }

    /// The elements that the input has reached.
    pub(super) fn touched(&mut self) -> &mut Vec<Touched> {
        &mut self.record.touched
    }

    pub(super) fn has_begun(&self) -> bool {
        self.beginning.is_some()
    }

    /// Starts to note the page's changes, unless that has been started. It comes before [`Self::begin`].
    pub(super) async fn watch_page(&mut self) -> Result<()> {
        if self.page.is_none() {
            let (page, reads_state) = (self.tab.page(), self.looks_inside && self.settles());
            let remembered = OptionFuture::from(reads_state.then(|| page.remember_state()));
            let watch = async {
                let (watch, _) = tokio::join!(page.watch(), remembered);
                page.running().await;
                watch
            };
            self.page = Some(self.tab.guard(watch).await?);
        }
        Ok(())
    }

    /// Takes over from the action that opened a dialog, since the page answers nothing until that has gone.
    pub(super) fn resume_page(&mut self) {
        self.page = self.tab.page().resume_watch();
    }

    /// For a page that could not be watched before the input. A document that is still arriving may not answer yet;
    /// settling then goes by its requests.
    pub(super) async fn watch_page_late(&mut self) {
        if !self.settles() || self.page.is_some() {
            return;
        }
        let (tab, is_new) = (self.tab, self.has_navigated());
        let watch = async { if is_new { tab.page().watch_new_document().await } else { tab.page().watch().await } };
        self.is_late = true;
        self.page = timeout(GATHERING, tab.guard(watch)).await.ok().and_then(Result::ok);
    }

    /// Puts the action on the timeline, unless it is there. What follows is its effects.
    pub(super) fn begin(&mut self) -> Beginning {
        if let Some(beginning) = self.beginning {
            return beginning;
        }
        self.tab.input_began();
        let at = crate::now();
        let entry = Entry::Action(Box::new(self.record_to_store()));
        let seq = self.timeline.recorder.timeline.record(Some(self.tab.id()), at, entry);
        *self.beginning.insert(Beginning { seq, at, instant: Instant::now() })
    }

    /// The requests that a rule has held since the action began.
    pub(super) fn held(&self) -> Vec<RequestId> {
        self.beginning.map_or_else(Vec::new, |beginning| held_since(self.timeline, beginning.at))
    }

    /// Between two inputs of one action, of which the first was at `since`.
    pub(super) async fn settle_midway(&mut self, since: Instant) {
        settle(self.tab, self.page.as_mut(), since, Duration::ZERO, Start::AtInput, Vec::new).await;
    }

    /// Records why the action failed, and gives the error under the action's id.
    pub(super) fn fail(mut self, error: Error, refused_for: Option<Target>) -> Error {
        self.record.error = Some(error.clone());
        self.record.refused_for = refused_for;
        error.within(self.record.id)
    }

    /// Waits until the tab has settled, and reads what the action caused. `news` is asked for then.
    pub(super) async fn finish(mut self, news: impl Future<Output = Vec<CodeEvent>>) -> Result<Performed> {
        let (timeline, tab, documents) = (self.timeline, self.tab, self.documents);
        let beginning = self.begin();
        let unsettled = if self.settles() { self.settle(beginning).await } else { None };
        let took = beginning.instant.elapsed();

        let ((changes, rendered), news) = tokio::join!(self.gather(), news);
        record_news(timeline, tab, news);
        let more_changes = changes.as_ref().map(|changes| changes.omitted);
        let stirred = changes.as_ref().is_none_or(|changes| changes.stirred);
        let scheduled = changes.as_ref().is_some_and(|changes| changes.scheduled);
        for (at, change) in changes.into_iter().flat_map(|changes| changes.list) {
            timeline.recorder.record(Some(tab.id()), at, Entry::Change(change));
        }
        for news in rendered {
            timeline.recorder.record(Some(tab.id()), crate::now(), Entry::Render(news.into()));
        }
        if self.settles() {
            timeline.recorder.hear_from_backends(beginning.at).await;
        }
        // With part of capture off, or a timer yet to fire, silence proves nothing.
        let misses_effects =
            timeline.capture_off().iter().any(|off| !matches!(off, Category::Bodies | Category::Issues));
        let complete =
            self.settles() && !scheduled && unsettled.is_none() && tab.obstacle().is_none() && !misses_effects;
        self.record.complete = complete;
        self.record.unstirred = !stirred;

        let state = tab.state();
        let observe = async |until| timeline.observe(tab.id(), &state.url, beginning.seq - 1, until).await;
        let mut until = timeline.head();
        let mut observed = observe(until).await?;
        // The record there is from before the input, which may have reached more since.
        self.replace_record_in(&mut observed);
        if self.looks_inside && had_no_effect(&observed.stretch(complete, stirred)) {
            self.record.handlers = inside::handlers(tab, &self.record).await;
        }
        if inside::record_swallowed(&timeline.recorder, tab, beginning.at, &observed.stretch(complete, stirred)) {
            until = timeline.head();
            observed = observe(until).await?;
        }
        self.record.until = Some(until);
        self.replace_record_in(&mut observed);
        let record = self.record_to_store();
        drop(self);

        let observed = timeline.with_findings(observed, complete, stirred).await?;
        let new_document = state.documents != documents;
        Ok(Performed { record, observed, took, unsettled, new_document, more_changes, value: None })
    }

    fn replace_record_in(&self, observed: &mut Observed) {
        if let Some(event) =
            observed.events.iter_mut().find(|event| event.action().is_some_and(|it| it.id == self.record.id))
        {
            event.entry = Entry::Action(Box::new(self.record_to_store()));
            self.timeline.redactor().event(event);
        }
    }

    fn settles(&self) -> bool {
        self.settle_for != Some(Duration::ZERO)
    }

    fn has_navigated(&self) -> bool {
        matches!(self.record.action, Action::Navigate(_)) && self.tab.state().documents != self.documents
    }

    async fn settle(&mut self, beginning: Beginning) -> Option<Unsettled> {
        let start = match self.record.action {
            // A fill has waited for a frame, to read its value back.
            Action::Fill { .. } => Start::AfterFrame,
            _ if self.has_navigated() => Start::Late,
            _ => Start::AtInput,
        };
        let (timeline, minimum) = (self.timeline, self.settle_for.unwrap_or_default());
        let held = || held_since(timeline, beginning.at);
        settle(self.tab, self.page.as_mut(), beginning.instant, minimum, start, held).await
    }

    /// The page's changes, unless it cannot tell them or a snapshot of a new document will, and what its components
    /// and its layout did.
    async fn gather(&mut self) -> (Option<Changes>, Vec<RenderEvent>) {
        let tab = self.tab;
        if tab.state().dialog.is_some()
            && !self.is_late
            && let Some(page) = self.page.take()
        {
            page.suspend();
        }
        let page = self.page.take().filter(|_| self.settles() && !self.is_late);
        let changes = async { timeout(GATHERING, tab.guard(page?.finish())).await.ok()?.ok() };
        let captured = async {
            tab.captured().await;
            Ok(())
        };
        // A page that is between two documents answers nothing.
        let can_answer = self.settles() && !(tab.state().loading && tab.state().load == tapline_browser::Load::Loaded);
        let state = OptionFuture::from((can_answer && self.looks_inside).then(|| inside::rendered(tab)));
        let overflow = OptionFuture::from(can_answer.then(|| timeout(GATHERING, tab.guard(tab.page().new_overflow()))));
        let (changes, state, overflow, _) =
            tokio::join!(changes, state, overflow, timeout(GATHERING, tab.guard(captured)));
        let overflow = overflow.and_then(|found| found.ok()?.ok()?);
        (changes, state.into_iter().flatten().chain(overflow).collect())
    }

    fn record_to_store(&self) -> ActionRecord {
        let mut record = self.record.clone();
        if let Action::Fill { fields } = &mut record.action {
            // Until its control is found, there is no telling whether a value is a password.
            fields.iter_mut().skip(record.touched.len()).for_each(|field| field.value.clear());
        }
        record
    }
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.tab.pause_at_throws(self.looks_inside && self.tab.is_unattended());
        let Beginning { seq, at, .. } = self.begin();
        if self.record.until.is_none() {
            self.record.until = Some(self.timeline.head());
            if !self.record.by_person {
                self.record.error.get_or_insert_with(|| Error::new(Code::Cancelled, "the call was cancelled"));
            }
        }
        let entry = Entry::Action(Box::new(self.record_to_store()));
        self.timeline.recorder.timeline.revise(Event::new(seq, at, Some(self.tab.id()), entry));
    }
}

fn held_since(timeline: &Timeline, at: Millis) -> Vec<RequestId> {
    timeline.recorder.holds.list().iter().filter(|held| held.since >= at).map(|held| held.id).collect()
}
