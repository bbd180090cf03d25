//! Doing one action and gathering what it caused.

mod exhaust;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tapline_browser::{Tab, TabHost};
use tapline_model::{
    Action, ActionId, ActionRecord, Category, Code, Entry, Error, Event, Millis, RequestId, Result, Seq, TabId, Target,
    Touched,
};
use tapline_page::{Aimed, Changes, Gesture, Watch};
use tokio::time::timeout;

use crate::recorder::{Recorder, next};
use crate::settle::{Start, settle};
use crate::{Observed, Timeline, Unsettled};

/// How long a target gets to appear and become actionable.
const PATIENCE: Duration = Duration::from_secs(2);
const SCRIPT_DEADLINE: Duration = Duration::from_secs(30);
/// How long the reply waits for the last bodies, source maps and page changes.
const GATHERING: Duration = Duration::from_secs(3);
const LOOK_FOR_HOLDS: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Actions {
    timeline: Timeline,
    /// Where each tab's latest action is on the timeline.
    latest: Arc<Mutex<HashMap<TabId, Seq>>>,
}

pub struct Performed {
    pub record: ActionRecord,
    pub observed: Observed,
    /// From the first input until the tab settled.
    pub took: Duration,
    pub unsettled: Option<Unsettled>,
    /// The tab shows another document than before.
    pub new_document: bool,
    /// Page changes past the limit. `None` when the page could not tell its changes.
    pub more_changes: Option<usize>,
    /// A script's result. `None` is `undefined`.
    pub value: Option<Value>,
}

/// An action under way. Its record is completed however it ends, a cancelled call included.
struct Underway<'a> {
    recorder: Arc<Recorder>,
    tab: &'a Tab,
    action: &'a Action,
    id: ActionId,
    touched: Vec<Touched>,
    error: Option<Error>,
    /// Set at the first input, so that what happens while waiting for the target is not taken for an effect.
    start: Option<(Seq, Millis, Instant)>,
    until: Option<Seq>,
    watch: Option<Watch<'a>>,
    /// The watch began after the page had moved on, so it serves for settling and cannot tell what changed.
    late: bool,
    value: Option<Value>,
    refused_for: Option<Target>,
    complete: bool,
    unstirred: bool,
}

impl Actions {
    pub(crate) fn new(timeline: Timeline) -> Self {
        Self { timeline, latest: Arc::default() }
    }

    /// The same actions, with their effects read through another client's masks.
    pub(crate) fn reading(&self, timeline: Timeline) -> Self {
        Self { timeline, latest: self.latest.clone() }
    }

    /// Where the tab's latest action is on the timeline.
    pub fn latest(&self, tab: TabId) -> Seq {
        self.latest.lock().get(&tab).copied().unwrap_or_default()
    }

    /// `settle_for` is the least time to watch; zero skips watching. An action that is refused before any input, or
    /// that fails, is recorded too, and its error returned.
    pub async fn perform(&self, tab: &Tab, action: &Action, settle_for: Option<Duration>) -> Result<Performed> {
        let _turn = tab.turn.lock().await;
        let documents = tab.state().documents;
        let mut underway = Underway::new(&self.timeline.recorder, tab, action);
        let watching = settle_for != Some(Duration::ZERO);
        let outcome = underway.execute(watching).await;
        // An action that reached the page and opened a dialog, or closed the tab, did what it was asked.
        let interrupted = underway.start.is_some() && tab.obstacle().is_some();
        let unfilled = matches!(action, Action::Fill { fields } if underway.touched.len() < fields.len());
        if let Err(error) = outcome.or_else(|error| if interrupted && !unfilled { Ok(()) } else { Err(error) }) {
            underway.error = Some(error.clone());
            underway.refused_for = underway.durable(underway.touched.len()).await;
            return Err(error.within(underway.id));
        }

        let (seq, at, began) = underway.begin();
        let held = || self.held_since(at);
        self.latest.lock().insert(tab.id(), seq);
        let start = match action {
            // It reads its value back after one.
            Action::Fill { .. } => Start::AfterFrame,
            Action::Navigate(_) if tab.state().documents != documents => Start::Late,
            _ => Start::AtInput,
        };
        let unsettled = match watching {
            true => settle(tab, underway.watch.as_mut(), began, settle_for.unwrap_or_default(), start, held).await,
            false => None,
        };
        let took = began.elapsed();
        let changes = underway.gather(watching).await;
        let (more_changes, stirred) =
            changes.as_ref().map_or((None, true), |changes| (Some(changes.omitted), changes.stirred));
        let scheduled = changes.as_ref().is_some_and(|changes| changes.scheduled);
        for (at, change) in changes.into_iter().flat_map(|changes| changes.list) {
            self.timeline.recorder.record(Some(tab.id()), at, Entry::Change(change));
        }
        let until = self.timeline.head();
        let value = underway.value.take();
        // With part of capture off, or a timer yet to fire, silence proves nothing.
        let complete =
            watching && !scheduled && unsettled.is_none() && tab.obstacle().is_none() && !self.misses_effects();
        (underway.until, underway.complete, underway.unstirred) = (Some(until), complete, !stirred);
        let record = underway.record();
        drop(underway);

        let state = tab.state();
        let observed = self.timeline.observe(tab.id(), &state.url, seq - 1, until).await?;
        let observed = self.timeline.with_findings(observed, complete, stirred).await?;
        Ok(Performed {
            record,
            observed,
            took,
            unsettled,
            new_document: state.documents != documents,
            more_changes,
            value,
        })
    }

    fn held_since(&self, at: Millis) -> Vec<RequestId> {
        self.timeline.recorder.holds.list().iter().filter(|held| held.since >= at).map(|held| held.id).collect()
    }

    fn misses_effects(&self) -> bool {
        self.timeline.capture_off().iter().any(|category| !matches!(category, Category::Bodies | Category::Issues))
    }
}

impl<'a> Underway<'a> {
    fn new(recorder: &Arc<Recorder>, tab: &'a Tab, action: &'a Action) -> Self {
        let id = ActionId(next(&recorder.timeline.counters().actions));
        let (touched, error, start, until, watch, late, value, refused_for, complete, unstirred) = Default::default();
        let recorder = recorder.clone();
        Self {
            recorder,
            tab,
            action,
            id,
            touched,
            error,
            start,
            until,
            watch,
            late,
            value,
            refused_for,
            complete,
            unstirred,
        }
    }

    /// For an action that takes its target without aiming at it.
    async fn name_target(&mut self) {
        let durable = self.durable(0).await;
        self.touched.extend(durable.is_some().then(|| Touched { durable, ..Touched::default() }));
    }

    /// For a target that was not aimed at, or not with success.
    async fn durable(&self, input: usize) -> Option<Target> {
        let target = self.action.target(input).filter(|target| target.has_ref())?;
        timeout(PATIENCE, self.tab.durable(target)).await.ok()?.ok()?
    }

    async fn execute(&mut self, watching: bool) -> Result<()> {
        let tab = self.tab;
        let gestures = match self.action {
            Action::Click(click) => vec![Gesture::Click(click)],
            Action::Hover { target } => vec![Gesture::Hover(target)],
            Action::Scroll(scroll) => vec![Gesture::Scroll(scroll)],
            Action::Press(press) => vec![Gesture::Press(press)],
            Action::Fill { fields } => fields.iter().map(Gesture::Fill).collect(),
            Action::Touch(touch) => vec![Gesture::Touch(touch)],
            Action::Upload(upload) => vec![Gesture::Upload(upload)],
            Action::DomEdit(edit) => vec![Gesture::DomEdit(edit)],
            Action::CssEdit(edit) => vec![Gesture::CssEdit(edit)],
            Action::Exhaust(exhaust) => return self.exhaust(exhaust).await,
            Action::Drag(drag) => {
                // Named first: the drop may change what it is called.
                let durable = self.durable(1).await;
                self.input(tab.guard(tab.page().aim(Gesture::Drag(drag), PATIENCE)).await?, None).await?;
                self.touched.push(Touched { durable, ..Touched::default() });
                return Ok(());
            }
            Action::Navigate(navigate) => {
                let ((_, at, _), documents) = (self.begin(), tab.state().documents);
                let is_held = async {
                    while !self.recorder.holds.list().iter().any(|held| held.since >= at) {
                        tokio::time::sleep(LOOK_FOR_HOLDS).await;
                    }
                };
                // A document that is held does not arrive, and whoever could let it go is waiting for this reply.
                tokio::select! {
                    arrived = tab.navigate(navigate) => arrived?,
                    () = is_held => return Ok(()),
                }
                match watching {
                    true if tab.state().documents != documents => {
                        self.watch_late(tab.page().watch_new_document()).await
                    }
                    true => self.watch_late(tab.page().watch()).await,
                    false => {}
                }
                return Ok(());
            }
            Action::Dialog(answer) => {
                // The page answers nothing until the dialog has gone. A watch that saw it open is still there.
                self.watch = tab.page().resume_watch();
                self.begin();
                tab.answer_dialog(answer).await?;
                if watching && self.watch.is_none() {
                    self.watch_late(tab.page().watch()).await;
                }
                return Ok(());
            }
            Action::Edit(edit) => {
                self.name_target().await;
                self.watch = Some(tab.guard(tab.page().watch()).await?);
                self.begin();
                return tab.guard(tab.page().edit(edit)).await;
            }
            Action::Evaluate(script) => {
                self.name_target().await;
                self.watch = Some(tab.guard(tab.page().watch()).await?);
                self.begin();
                let deadline = script.timeout_ms.map_or(SCRIPT_DEADLINE, Duration::from_millis);
                self.value = tab.guard(tab.page().evaluate(script, deadline)).await?.value;
                return Ok(());
            }
        };
        let total = gestures.len();
        for (index, gesture) in gestures.into_iter().enumerate() {
            let typed = if let Gesture::Fill(field) = &gesture { Some(field.value.as_str()) } else { None };
            let input = async {
                let aimed = tab.guard(tab.page().aim(gesture, PATIENCE)).await?;
                self.input(aimed, typed).await
            };
            input.await.map_err(|error| match index {
                0 if total == 1 => error,
                0 => error.within(format_args!("field 1 of {total}")),
                _ => error.within(format_args!("field {} of {total} (those before it were filled)", index + 1)),
            })?;
        }
        Ok(())
    }

    async fn input(&mut self, aimed: Aimed<'a>, typed: Option<&str>) -> Result<()> {
        let reached = aimed.reaches();
        if let Some((control, secret)) = reached.element.as_ref().zip(typed)
            && self.recorder.redactor.is_typed_secret(control, secret)
        {
            self.recorder.remember(secret);
        }
        if self.watch.is_none() {
            self.watch = Some(self.tab.guard(self.tab.page().watch()).await?);
        }
        self.touched.push(reached);
        self.begin();
        let touched = self.tab.guard(aimed.perform()).await?;
        *self.touched.last_mut().expect("just pushed") = touched;
        Ok(())
    }

    /// A document that is still arriving may not answer yet; settling then goes by its requests.
    async fn watch_late(&mut self, watch: impl Future<Output = Result<Watch<'a>>>) {
        self.late = true;
        self.watch = timeout(GATHERING, self.tab.guard(watch)).await.ok().and_then(Result::ok);
    }

    fn begin(&mut self) -> (Seq, Millis, Instant) {
        let (entry, tab, at) = (Entry::Action(Box::new(self.record())), self.tab_id(), crate::now());
        *self.start.get_or_insert_with(|| (self.recorder.timeline.record(tab, at, entry), at, Instant::now()))
    }

    /// The page's changes, unless it cannot tell them or a snapshot of a new document will.
    async fn gather(&mut self, watching: bool) -> Option<Changes> {
        let tab = self.tab;
        if tab.state().dialog.is_some() && !self.late {
            self.watch.take().into_iter().for_each(Watch::suspend);
        }
        let watch = self.watch.take().filter(|_| watching && !self.late);
        let changes = async { timeout(GATHERING, tab.guard(watch?.finish())).await.ok()?.ok() };
        let captured = async {
            tab.captured().await;
            Ok(())
        };
        tokio::join!(changes, timeout(GATHERING, tab.guard(captured))).0
    }

    fn tab_id(&self) -> Option<TabId> {
        Some(self.tab.id())
    }

    fn record(&self) -> ActionRecord {
        let mut action = self.action.clone();
        if let Action::Fill { fields } = &mut action {
            // Until its control is found, there is no telling whether a value is a password.
            fields.iter_mut().skip(self.touched.len()).for_each(|field| field.value.clear());
        }
        ActionRecord {
            id: self.id,
            action,
            touched: self.touched.clone(),
            error: self.error.clone(),
            refused_for: self.refused_for.clone(),
            until: self.until,
            complete: self.complete,
            unstirred: self.unstirred,
        }
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        let (seq, at, _) = self.begin();
        if self.until.is_none() {
            self.until = Some(self.recorder.timeline.head());
            self.error.get_or_insert_with(|| Error::new(Code::Cancelled, "the call was cancelled"));
        }
        self.recorder.timeline.revise(Event {
            seq,
            at,
            tab: self.tab_id(),
            entry: Entry::Action(Box::new(self.record())),
        });
    }
}
