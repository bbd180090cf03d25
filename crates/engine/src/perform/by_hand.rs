//! What a person does in one tab, as actions on the timeline.
//!
//! An action gets its place on the task that reads the browser's events, so that it stands before its effects. A task of
//! its own then watches it as any other is watched, until it has settled or the person does the next thing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_browser::{Tab, TabHost};
use tapline_model::{Action, ActionId, ActionRecord, Entry, Event, Seq, Target};
use tapline_page::HandInput;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::Actions;
use super::watching::{Beginning, Watching};
use crate::recorder::next;

/// The release of a press can go unheard, as when it opens a menu of the browser's.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
const ANSWER_WITHIN: Duration = Duration::from_millis(500);
const ARRIVES_WITHIN: Duration = Duration::from_secs(30);

pub(crate) struct Hand {
    scene: Arc<Scene>,
    inputs: UnboundedSender<(Place, HandInput)>,
    following: JoinHandle<()>,
}

struct Scene {
    actions: Actions,
    tab: Arc<Tab>,
    /// The last two actions, since the page may take the last one back.
    recent: Mutex<Vec<Place>>,
}

#[derive(Clone)]
struct Place {
    key: Option<String>,
    id: ActionId,
    beginning: Beginning,
    /// The tab's address before it, and how many documents it had shown.
    url: String,
    documents: u64,
    /// The page's watch for it.
    watch: Option<u64>,
    is_fill: bool,
}

/// The latest action.
struct Open {
    place: Place,
    input: HandInput,
    /// As the last watch of it ended.
    watched: Option<ActionRecord>,
    is_without_effects: bool,
    /// A better target than the page could find.
    renamed: Option<Target>,
}

impl Hand {
    pub(crate) fn new(actions: Actions, tab: Arc<Tab>) -> Self {
        let (scene, (inputs, heard)) =
            (Arc::new(Scene { actions, tab, recent: Mutex::default() }), unbounded_channel());
        Self { following: tokio::spawn(scene.clone().follow(heard)), scene, inputs }
    }

    pub(crate) fn hear(&self, mut input: HandInput) {
        let state = self.scene.tab.state();
        let is_not_theirs = match input.action {
            Action::Dialog(_) => state.standing_answer.is_some(),
            // A popup's first page is its opener's doing.
            Action::Navigate(_) => state.documents == 0 && state.loading,
            _ => false,
        };
        if !is_not_theirs {
            let _ = self.inputs.send((self.scene.place(&mut input), input));
        }
    }

    /// Returns once the last action has settled.
    pub(crate) async fn end(self) {
        drop(self.inputs);
        let _ = self.following.await;
    }
}

impl Scene {
    fn place(&self, input: &mut HandInput) -> Place {
        let (recorder, tab) = (&self.actions.timeline.recorder, self.tab.id());
        let mut recent = self.recent.lock();
        // An agent may have acted since.
        if recent.last().is_some_and(|last| last.beginning.seq != self.actions.latest(tab)) {
            recent.clear();
        }
        if let Some((watch, changes)) = input.earlier.take()
            && recent.last().is_some_and(|last| last.watch == Some(watch))
        {
            for (at, change) in changes {
                recorder.record(Some(tab), at, Entry::Change(change));
            }
        }
        self.tab.input_began();
        self.remember_secret(input);
        // A click or a key that led to a field is part of the fill, unless it has done something itself.
        let is_fill = matches!(input.action, Action::Fill { .. });
        if let Some(last) = recent.last_mut().filter(|last| is_fill && !last.is_fill && last.key == input.key)
            && recorder.attended.read().has_effect_since(tab, last.beginning.seq)
        {
            last.key = None;
        }
        match recent.iter().position(|known| known.key.is_some() && known.key == input.key) {
            Some(index) => recent.truncate(index + 1),
            None => {
                let (id, at, state) =
                    (ActionId(next(&recorder.timeline.counters().actions)), crate::now(), self.tab.state());
                let seq = recorder.timeline.record(Some(tab), at, Entry::Action(Box::new(record_of(id, input))));
                let beginning = Beginning { seq, at, instant: Instant::now() };
                let surplus = recent.len().saturating_sub(1);
                recent.drain(..surplus);
                let key = input.key.clone();
                recent.push(Place {
                    key,
                    id,
                    beginning,
                    url: state.url,
                    documents: state.documents,
                    watch: None,
                    is_fill,
                });
            }
        }
        let place = recent.last_mut().expect("found, or just added");
        (place.watch, place.is_fill) = (input.watch, is_fill);
        self.actions.latest.lock().insert(tab, place.beginning.seq);
        place.clone()
    }

    /// As it stands after each key, since a page may send each of those.
    fn remember_secret(&self, input: &HandInput) {
        let recorder = &self.actions.timeline.recorder;
        if let Some(touched) = input.touched.first()
            && let Some((control, typed)) = touched.element.as_ref().zip(touched.value.as_ref())
            && recorder.redactor.is_typed_secret(control, typed)
        {
            recorder.remember(typed);
        }
    }

    async fn follow(self: Arc<Self>, mut heard: UnboundedReceiver<(Place, HandInput)>) {
        self.remember_state().await;
        let (mut open, mut waiting) = (None::<Open>, None);
        loop {
            if waiting.is_none() {
                waiting = heard.recv().await;
            }
            let Some((place, input)) = waiting.take() else { break };
            let seq = place.beginning.seq;
            let renamed = open.as_ref().filter(|open| open.is_same(seq, &input)).and_then(|open| open.renamed.clone());
            if let Some(earlier) = open.take().filter(|open| open.place.beginning.seq != seq) {
                self.close(earlier, seq);
            }
            let current = open.insert(Open { place, input, watched: None, is_without_effects: false, renamed });
            self.store(current, current.record());
            waiting = self.watch_unless_cut(current, &mut heard).await;
            if waiting.is_none() && current.is_idle_scroll() {
                self.recent.lock().retain(|known| known.beginning.seq != seq);
                self.actions.timeline.recorder.timeline.forget(seq);
                open = None;
            }
        }
        if let Some(last) = open {
            self.close(last, self.actions.timeline.head() + 1);
        }
    }

    /// Gives the input that came meanwhile. More of the same action waits for the watch, and another action ends it.
    async fn watch_unless_cut(
        &self,
        open: &mut Open,
        heard: &mut UnboundedReceiver<(Place, HandInput)>,
    ) -> Option<(Place, HandInput)> {
        if open.input.is_held
            && let Ok(Some(next)) = timeout(LONGEST_HOLD, heard.recv()).await
        {
            return Some(next);
        }
        let (seq, mut more) = (open.place.beginning.seq, None);
        let cut = {
            let mut watch = std::pin::pin!(self.watch(open));
            loop {
                tokio::select! {
                    biased;
                    Some(next) = heard.recv() => match next.0.beginning.seq == seq {
                        true => more = Some(next),
                        false => break Some(next),
                    },
                    () = &mut watch => break None,
                }
            }
        };
        let Some(cut) = cut else { return more };
        if let Some((_, input)) = more {
            (open.input, open.watched) = (input, None);
        }
        Some(cut)
    }

    async fn watch(&self, open: &mut Open) {
        let (tab, page) = (&*self.tab, self.tab.page());
        if let Action::Navigate(_) = open.input.action {
            let _ = timeout(ARRIVES_WITHIN, self.arrival(&open.place)).await;
        }
        let mut watching =
            Watching::of_person(&self.actions, tab, open.record(), open.place.beginning, open.place.documents);
        match open.input.watch {
            Some(watch) => watching.adopt_page(watch, open.input.top_document.as_deref()).await,
            None => {
                watching.resume_page();
                watching.watch_page_late().await;
            }
        }
        if let (Some(named), Some(element), None) = (open.input.action.target(0), open.element(), &open.renamed) {
            open.renamed = timeout(ANSWER_WITHIN, page.name_apart(named, &element)).await.ok().flatten();
        }
        if let (Action::Navigate(navigate), true) = (&mut open.input.action, open.input.is_history_move)
            && let Ok(Some(way)) = timeout(ANSWER_WITHIN, page.way_from(&open.place.url)).await
        {
            navigate.url = way.to_owned();
        }
        if let Ok(performed) = watching.finish(async { Vec::new() }).await {
            open.is_without_effects = performed.observed.events.len() <= 1;
            open.watched = Some(performed.record);
            self.store(open, open.record());
        }
        self.remember_state().await;
    }

    /// Until the browser has begun to show the page, or has given it up.
    async fn arrival(&self, from: &Place) {
        loop {
            sleep(Duration::from_millis(20)).await;
            let state = self.tab.state();
            if state.documents != from.documents || !state.loading || self.tab.obstacle().is_some() {
                return;
            }
        }
    }

    /// The components' state can be read only between the person's inputs.
    async fn remember_state(&self) {
        if self.actions.looks_inside {
            let _ = timeout(ANSWER_WITHIN, self.tab.guard(self.tab.page().remember_state())).await;
        }
    }

    /// `next` is the place of the action that follows it, or of an earlier one if the page has taken it back.
    fn close(&self, open: Open, next: Seq) {
        let recorder = &self.actions.timeline.recorder;
        if next < open.place.beginning.seq {
            return recorder.timeline.forget(open.place.beginning.seq);
        }
        let mut record = open.record();
        record.until = Some(record.until.map_or(next - 1, |until| until.min(next - 1)));
        self.store(&open, record);
    }

    fn store(&self, open: &Open, record: ActionRecord) {
        let Beginning { seq, at, .. } = open.place.beginning;
        let event = Event::new(seq, at, Some(self.tab.id()), Entry::Action(Box::new(record)));
        self.actions.timeline.recorder.timeline.revise(event);
    }
}

impl Open {
    fn record(&self) -> ActionRecord {
        let mut record = record_of(self.place.id, &self.input);
        if let (Some(touched), Some(renamed)) = (record.touched.first_mut(), &self.renamed) {
            touched.durable = Some(renamed.clone());
        }
        match self.watched.clone() {
            Some(watched) => ActionRecord { action: record.action, touched: record.touched, ..watched },
            None => record,
        }
    }

    fn element(&self) -> Option<Target> {
        Some(self.input.touched.first()?.element.as_ref()?.reference?.into())
    }

    fn is_same(&self, seq: Seq, input: &HandInput) -> bool {
        self.place.beginning.seq == seq && self.input.action.target(0) == input.action.target(0)
    }

    /// A step scrolls to its target by itself, so a scroll matters only if the page answered it.
    fn is_idle_scroll(&self) -> bool {
        matches!(self.input.action, Action::Scroll(_)) && self.is_without_effects
    }
}

fn record_of(id: ActionId, input: &HandInput) -> ActionRecord {
    ActionRecord { touched: input.touched.clone(), by_person: true, ..ActionRecord::new(id, input.action.clone()) }
}
