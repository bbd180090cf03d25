//! What was done in some tabs, as steps that can be done again.
//!
//! Actions come from the timeline, and other calls from the namespace's history. A step is left out only if it is
//! known to have done nothing, and a note says so.

mod prune;
mod secrets;
mod traffic;
mod write;

use std::collections::{HashMap, HashSet};

use serde_json::json;
use tapline_engine::{KeptCall, KeptEnd, Namespace, Query};
use tapline_model::{
    Action, ActionId, ActionRecord, Code, Entry, Error, Event, Exchange, Kind, Result, RuleId, Seq, Source, TabEvent,
    TabId, split_origin,
};

pub(crate) use self::secrets::SecretNames;
pub use self::traffic::{Traffic, record_traffic};
use crate::Operations;
use crate::step::{Meaning, Step};

#[derive(Default)]
pub struct Recording {
    pub steps: Vec<Step>,
    /// The origin of the first page.
    pub base_url: Option<String>,
    /// What was left out or put in, and what will not run as it stands.
    pub notes: Vec<String>,
    /// Some step is an `expect` or a `wait`.
    pub has_check: bool,
    pub(crate) secrets: SecretNames,
    /// The index of each action's step.
    pub(crate) places: HashMap<ActionId, usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Flow,
    /// The last action is kept whatever came of it, and is watched for this long. A case has its own expectations.
    Case {
        settle_ms: Option<u64>,
    },
}

/// A step that has yet to get its tab's number, and variables for its secrets.
struct Draft {
    step: Step,
    meaning: Meaning,
    tab: Option<TabId>,
    action: Option<ActionId>,
    /// It is an action after which nothing happened.
    is_quiet: bool,
    /// Why a run may stop at it.
    warning: Option<&'static str>,
}

struct Recorder<'a> {
    operations: &'a dyn Operations,
    purpose: Purpose,
    recording: Recording,
    drafts: Vec<Draft>,
    /// In the order in which a run would open them.
    tabs: Vec<TabId>,
    saved_mocks: HashSet<RuleId>,
}

/// It goes to a URL, and so owes nothing to the page before.
pub(crate) fn opens_page(record: &ActionRecord) -> bool {
    matches!(&record.action, Action::Navigate(navigate) if navigate.url.contains(':')) && record.error.is_none()
}

/// Those of `query` that are in these tabs, unmasked.
pub async fn actions_in(namespace: &Namespace, tabs: &[TabId], query: Query) -> Result<Vec<Event>> {
    let mut actions = namespace.timeline.read_unmasked(Query { kind: Some(Kind::Action), ..query }).await?.events;
    actions.retain(|event| event.tab.is_some_and(|tab| tabs.contains(&tab)));
    Ok(actions)
}

impl Recording {
    /// `actions` is not empty.
    pub async fn of(operations: &dyn Operations, tabs: &[TabId], actions: &[Event], purpose: Purpose) -> Result<Self> {
        let namespace = operations.namespace();
        let first = &actions[0];
        let all = actions_in(namespace, tabs, Query::default()).await?;
        let mut calls = namespace.history.calls();
        calls.retain(|call| tabs.contains(&call.tab));
        let mut recorder = Recorder {
            operations,
            purpose,
            recording: Self::default(),
            drafts: Vec::new(),
            tabs: first.tab.into_iter().collect(),
            saved_mocks: HashSet::new(),
        };
        if first.seq <= namespace.history.complete_after() {
            recorder.note("! waits, expectations and settings from before the daemon's start are not known");
        }

        let earlier: Vec<_> =
            calls.iter().filter(|call| call.after < first.seq && Some(call.tab) == first.tab).collect();
        let is_tabs_first = all.iter().find(|event| event.tab == first.tab).is_none_or(|event| event.seq == first.seq);
        let mut after_first_page = recorder.add_earlier(&earlier, is_tabs_first);
        if !first.action().is_some_and(opens_page) || recorder.goes_back_to_page_before(actions).await? {
            recorder.open_page_before(first).await?;
            recorder.drafts.append(&mut after_first_page);
        }
        for (index, event) in actions.iter().enumerate() {
            let Some(record) = event.action() else { continue };
            let is_last = index + 1 == actions.len();
            let next = all.get(all.partition_point(|other| other.seq <= event.seq));
            let until: Seq = next.map_or(namespace.timeline.head(), |next| next.seq - 1);
            let query = Query { after: event.seq, until: Some(until), ..Query::default() };
            let mut effects = namespace.timeline.read(query).await?.events;
            effects.retain(|effect| effect.tab.is_none_or(|tab| tabs.contains(&tab)));

            for effect in &effects {
                if let Entry::Gap(gap) = &effect.entry {
                    recorder.note(format!("! steps may be missing after {}: {}", record.id, gap.reason));
                }
            }
            recorder.add_mocks(&effects);
            recorder.add_action(event.tab, record, &effects, is_last);
            recorder.drafts.append(&mut after_first_page);
            if purpose == Purpose::Flow || !is_last {
                let later: Vec<_> = calls.iter().filter(|call| (event.seq..=until).contains(&call.after)).collect();
                recorder.add_calls(&later);
            }
        }
        Ok(recorder.finish())
    }

    /// A step that was not recorded, written as those that were.
    pub(crate) fn without_secrets(&mut self, operations: &dyn Operations, step: Step) -> Step {
        let args = self.secrets.hide(operations.namespace().redactor(), step.args);
        operations.shorten(Step { args, ..step })
    }

    fn relative(&mut self, url: &str) -> String {
        let (origin, path) = split_origin(url);
        // A path that starts with two slashes would name a host.
        let can_be_path = origin.starts_with("http") && !path.starts_with("//");
        if can_be_path && self.base_url.get_or_insert_with(|| origin.into()) == origin {
            return path.into();
        }
        url.into()
    }
}

impl Recorder<'_> {
    fn note(&mut self, note: impl Into<String>) {
        self.recording.notes.push(note.into());
    }

    fn draft(&self, tab: Option<TabId>, step: Step) -> Draft {
        let meaning = self.operations.parse(&step).map_or(Meaning::Other, |parsed| parsed.meaning);
        Draft { step, meaning, tab, action: None, is_quiet: false, warning: None }
    }

    fn draft_of(&self, call: &KeptCall) -> Draft {
        let draft = self.draft(Some(call.tab), Step::new(call.operation, call.args.clone().into()));
        match &draft.meaning {
            // The answer to a dialog that was open is an action of its own.
            Meaning::Dialog { standing: Some(false), .. } => {
                self.draft(draft.tab, Step::new(call.operation, json!({ "standing": false })))
            }
            _ => draft,
        }
    }

    /// Adds what was set up before the first action and still held. Gives the steps that must wait for a tab.
    fn add_earlier(&mut self, calls: &[&KeptCall], had_no_page: bool) -> Vec<Draft> {
        let mut waiting = Vec::new();
        for call in calls.iter().filter(|call| call.end == KeptEnd::Succeeded) {
            let draft = self.draft_of(call);
            match &draft.meaning {
                Meaning::Setting(setting) if had_no_page || setting.subject.outlasts_the_page() => {
                    self.drafts.push(draft)
                }
                Meaning::Dialog { .. } => waiting.push(draft),
                Meaning::Expect(_) | Meaning::Wait(_) => {}
                // A case starts from the cookies and storage that these left.
                Meaning::Setting(_) if self.purpose != Purpose::Flow => {}
                _ => self.note(format!("{} is left out: it came before the first action", call.operation)),
            }
        }
        self.recording.notes.dedup();
        waiting
    }

    /// The latest address that the tab of `first` went to in this stretch of the timeline, among those that `counts`.
    async fn latest_page(
        &self,
        first: &Event,
        (after, until): (Seq, Seq),
        counts: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Result<Option<String>> {
        fn url_of(event: &Event) -> Option<&str> {
            match &event.entry {
                Entry::Navigation(to) if !to.in_frame && to.download.is_none() => Some(&to.url),
                Entry::Tab(TabEvent::Opened { url, .. }) => Some(url),
                _ => None,
            }
        }
        let keep = Box::new(move |event: &Event| url_of(event).is_some_and(&counts));
        let query =
            Query { after, until: Some(until), tab: first.tab, limit: Some(1), latest: true, ..Query::default() };
        let found = self.operations.namespace().timeline.read_unmasked(Query { keep: Some(keep), ..query }).await?;
        Ok(found.events.first().and_then(url_of).map(str::to_owned))
    }

    /// Then a run's history needs that page too.
    async fn goes_back_to_page_before(&self, actions: &[Event]) -> Result<bool> {
        let goes_back = |record: &&ActionRecord| matches!(&record.action, Action::Navigate(to) if to.url == "back");
        let Some(until) = actions.iter().filter_map(Event::action).rfind(goes_back).and_then(|back| back.until) else {
            return Ok(false);
        };
        let first = &actions[0];
        let before = self.latest_page(first, (0, first.seq), |_| true).await?;
        let Some(before) = before.filter(|url| url.starts_with("http")) else { return Ok(false) };
        Ok(self.latest_page(first, (first.seq, until), move |url| url == before).await?.is_some())
    }

    async fn open_page_before(&mut self, first: &Event) -> Result<()> {
        let Some(url) = self.latest_page(first, (0, first.seq), |_| true).await? else {
            return Err(
                Error::invalid("the page that the first action was in is not known").hint("start from a navigate")
            );
        };
        let step = Step::new("navigate", json!({ "url": self.recording.relative(&url) }));
        self.drafts.push(self.draft(None, step));
        self.note("it starts by opening the page that the first action was in, which may have been in another state");
        Ok(())
    }

    /// Adds each rule that answers one of these for the first time.
    fn add_mocks(&mut self, effects: &[Event]) {
        let rule_of = |call: &Exchange| call.rule.or(call.delayed_by);
        let calls = || effects.iter().filter_map(Event::exchange);
        let book = self.operations.namespace().rules.book();
        for id in calls().filter_map(rule_of) {
            if !self.saved_mocks.insert(id) {
                continue;
            }
            let Ok(ranked) = book.get(id) else {
                self.note(format!("! {} answered a request, and is no longer there to be saved", id.label()));
                continue;
            };
            let mut rule = ranked.live.rule.clone();
            if calls().filter(|call| rule_of(call) == Some(id)).all(|call| call.source == Source::Proxy) {
                rule.when.source.0 = vec![Source::Proxy];
            }
            self.drafts.push(self.draft(None, self.operations.step_for(&rule)));
        }
    }

    fn add_action(&mut self, tab: Option<TabId>, record: &ActionRecord, effects: &[Event], is_last: bool) {
        let popups = effects.iter().filter(|effect| matches!(effect.entry, Entry::Tab(TabEvent::Opened { .. })));
        self.tabs.extend(popups.filter_map(|popup| popup.tab));
        let is_the_failure = is_last && self.purpose != Purpose::Flow;
        if let Some(why) = did_nothing(record).filter(|_| !is_the_failure) {
            return self.note(format!("{} is left out: {why}", record.id));
        }
        let redactor = self.operations.namespace().redactor();
        let mut step = write::step_of(record, is_the_failure, &mut self.recording, redactor);
        if let (Purpose::Case { settle_ms: Some(ms) }, true) = (self.purpose, is_last) {
            step.args["settle_ms"] = ms.into();
        }
        let broke_off = record.error.is_some() && !is_the_failure && !matches!(record.action, Action::Fill { .. });
        self.drafts.push(Draft {
            action: Some(record.id),
            is_quiet: effects.is_empty() && record.complete && record.unstirred,
            warning: broke_off.then_some("failed after it may have changed something, so it is kept"),
            ..self.draft(tab, step)
        });
    }

    /// The calls that followed one action.
    fn add_calls(&mut self, calls: &[&KeptCall]) {
        for (index, call) in calls.iter().enumerate() {
            let draft = self.draft_of(call);
            let is_repeated =
                calls[index + 1..].iter().any(|later| (later.operation, &later.args) == (call.operation, &call.args));
            match call.end {
                _ if self.purpose != Purpose::Flow && matches!(draft.meaning, Meaning::Expect(_)) => {}
                KeptEnd::Succeeded => self.drafts.push(draft),
                _ if is_repeated => {}
                KeptEnd::Unmet => {
                    self.drafts.push(Draft { warning: Some("did not hold, so the flow fails until it does"), ..draft });
                }
                KeptEnd::Failed => {
                    let step = self.recording.without_secrets(self.operations, draft.step);
                    self.note(format!("{step} is left out: it gave an error"));
                }
            }
        }
    }

    fn finish(mut self) -> Recording {
        if self.purpose != Purpose::Flow {
            for undone in prune::take_undone(&mut self.drafts) {
                let step = self.recording.without_secrets(self.operations, undone.step);
                self.note(format!("{step} is left out: a later step undoes it, or it undoes one that is left out"));
            }
        }
        let Self { operations, mut recording, drafts, tabs, .. } = self;
        let mut current = tabs.first().copied();
        for (index, mut draft) in drafts.into_iter().enumerate() {
            if let Some(tab) = draft.tab.filter(|tab| Some(*tab) != current) {
                let number = tabs.iter().position(|known| *known == tab).unwrap_or_default() + 1;
                draft.step.args["tab"] = json!(TabId(number as u64));
                current = Some(tab);
            }
            if matches!(draft.meaning, Meaning::CloseTab) {
                current = None;
            }
            let has_ref = draft.meaning.targets().iter().any(|target| target.has_ref());
            let lacks_name = has_ref.then_some("has a ref, for which no lasting name was found: name its element");
            for warning in draft.warning.into_iter().chain(lacks_name) {
                recording.notes.push(format!("! step {} {warning}", index + 1));
            }
            recording.has_check |= draft.meaning.is_check();
            recording.places.extend(draft.action.map(|action| (action, index)));
            let step = recording.without_secrets(operations, draft.step);
            recording.steps.push(step);
        }
        recording
    }
}

/// How it is known that the action left the page as it was.
fn did_nothing(record: &ActionRecord) -> Option<&'static str> {
    match (&record.action, &record.error) {
        (Action::Evaluate(script), _) if script.pure || script.only_reads => Some("its script only reads"),
        (_, None) => None,
        (_, Some(error)) if error.code == Code::ScriptFailed => None,
        (Action::Evaluate(_) | Action::Navigate(_), Some(error)) if error.code == Code::Timeout => None,
        (_, Some(_)) if record.touched.is_empty() => Some("it failed"),
        (_, Some(_)) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_is_left_out_only_with_proof_that_it_did_nothing() {
        let why = |record| did_nothing(&serde_json::from_value(record).unwrap());
        let error = |code| json!({ "code": code, "message": "" });
        assert_eq!(why(json!({ "id": "a1", "do": "evaluate", "expression": "n++" })), None);
        assert_eq!(
            why(json!({ "id": "a1", "do": "evaluate", "expression": "n++; x.y", "error": error("script_failed") })),
            None
        );
        assert_eq!(
            why(json!({ "id": "a1", "do": "evaluate", "expression": "n", "only_reads": true })),
            Some("its script only reads")
        );
        assert_eq!(
            why(json!({ "id": "a1", "do": "click", "target": "e1", "error": error("not_found") })),
            Some("it failed")
        );
        assert_eq!(
            why(json!({ "id": "a1", "do": "fill", "fields": [], "touched": [{}], "error": error("not_found") })),
            None
        );
    }
}
