//! Opening a case on a failure that the timeline shows, or on an expectation that does not hold.

use serde_json::json;
use tapline_engine::{Backend, KeptEnd, Namespace, Query, RunLog, now};
use tapline_findings::{FindingKind, Symptom, SymptomKind, symptoms};
use tapline_model::{ActionId, CaseId, Code, Error, Event, EventId, Result, Seq, Source, TabId, split_origin};

use super::start::{Lead, Start, narrow};
use super::{Case, CaseState, Evidence, judge};
use crate::Operations;
use crate::flow::{Trace, check_lasting, screenshot};
use crate::record::{Purpose, Recording, actions_in};
use crate::step::{MOST_STEPS, Meaning, Step};

/// A failure that came later than this after its action is watched for that long, and a little more.
const PROMPT_MS: i64 = 300;
const LONGEST_WATCH_MS: i64 = 60_000;
/// Each may bring a mock with it.
const MOST_ACTIONS: usize = MOST_STEPS / 2 - 1;

pub struct Opening {
    /// With neither of these, the failure is that the expectation does not hold after the tab's latest action.
    pub id: Option<EventId>,
    pub finding: Option<FindingKind>,
    /// If there is none, those that failed after the last action are taken.
    pub expect: Vec<Step>,
    pub title: String,
    pub since: Option<ActionId>,
}

/// Gives the case as it was stored, and notes on how its steps were made.
pub async fn open(operations: &dyn Operations, opening: Opening) -> Result<(CaseId, Case, Vec<String>)> {
    let (namespace, client) = (operations.namespace(), operations.client());
    let (event, tab) = opening.anchor(operations).await?;
    let id = event.entry.id().expect("it was found by its id");
    let tabs = namespace.timeline.family(tab).await?;
    let all = actions_in(namespace, &tabs, Query { until: Some(event.seq), ..Query::default() }).await?;
    let lead = Lead::of(namespace, &all, opening.since);
    let actions = &lead.actions;
    let Some(last) = actions.last().filter(|_| actions.len() <= MOST_ACTIONS) else {
        let message = format!("{} actions led to {id}; a case takes 1 to {MOST_ACTIONS}", actions.len());
        return Err(Error::invalid(message).hint("give since"));
    };
    let later = actions_in(namespace, &tabs, Query { after: last.seq, ..Query::default() }).await?;
    let (after, until) = (actions[0].seq - 1, later.first().map_or(namespace.timeline.head(), |next| next.seq - 1));
    let log = namespace.timeline.run_log(&tabs, after, until).await?;
    let seen = symptoms(&log.events, &log.findings);

    let (expect, expected) = opening.expectations(operations, &tabs, last.seq..=until)?;
    let (failure, about) = match opening.symptom(&log, &seen, id, last)? {
        Some(found) => found,
        None => (unmet(namespace, id, &expected), Vec::new()),
    };
    let settle_ms = watch_for(&log, &about, last).filter(|_| failure.kind != SymptomKind::Refusal);
    let mut recording = Recording::of(operations, &tabs, actions, Purpose::Case { settle_ms }).await?;
    let expect = expect.into_iter().map(|step| recording.without_secrets(operations, step)).collect();
    let starts = starts(operations, &lead, &mut recording, &log.events, tab).await;

    let is_showing =
        until == namespace.timeline.head() && namespace.tabs.current(client).is_some_and(|it| tabs.contains(&it));
    let shot = if is_showing { screenshot(namespace, client).await } else { None };
    let opened = Evidence {
        at: now(),
        revision: client.revision().await,
        tabs,
        after,
        until,
        trace: Trace::of(&log.events),
        screenshots: shot.map(|path| ("When the case was opened".to_owned(), path)).into_iter().collect(),
    };
    let case = Case {
        title: namespace.redactor().text(&opening.title).into_owned(),
        state: CaseState::Open,
        backend: failure.is_in_backend().then(|| backend_of(namespace, &log, &about)).flatten(),
        failure,
        known: seen.into_iter().map(|seen| seen.fingerprint).collect(),
        unmocked: judge::unmocked(&log.events),
        base_url: recording.base_url,
        starts_from: if starts.is_empty() { None } else { Some(namespace.cases.keep_private(&starts)?) },
        steps: recording.steps,
        expect,
        actions: actions.iter().filter_map(Event::action).map(|record| record.id).collect(),
        opened,
        attempts: Vec::new(),
    };
    Ok((namespace.cases.add(&case).await?, case, recording.notes))
}

impl Opening {
    /// The event that the failure is at, and its tab.
    async fn anchor(&self, operations: &dyn Operations) -> Result<(Event, TabId)> {
        let namespace = operations.namespace();
        let current = || namespace.tabs.get(operations.client(), None).map(|tab| tab.id());
        let id = match self.id {
            Some(id) => id,
            None => EventId::Action(self.latest_action(namespace, current()?).await?),
        };
        let event = namespace.timeline.find(id, false).await?;
        let parent = match event.parent() {
            Some(parent) => namespace.timeline.find(EventId::Request(parent), false).await?.tab,
            None => None,
        };
        match event.tab.or(parent) {
            Some(tab) => Ok((event, tab)),
            None if event.exchange().is_some_and(|call| call.source != Source::Tab) || event.cause.is_some() => {
                let error = Error::invalid(format!("no action led to {id}, so there are no steps to replay"));
                Err(error.hint("replay sends a request again"))
            }
            None => Ok((event, current()?)),
        }
    }

    /// The latest with the finding, if one is asked for.
    async fn latest_action(&self, namespace: &Namespace, tab: TabId) -> Result<ActionId> {
        let tabs = namespace.timeline.family(tab).await?;
        let recent = Lead::of(namespace, &actions_in(namespace, &tabs, Query::default()).await?, None).actions;
        let Some(kind) = self.finding else {
            let last = recent.last().and_then(Event::action).map(|record| record.id);
            return last.ok_or_else(|| Error::new(Code::NotFound, format!("{tab} has no action to open a case on")));
        };
        let after = recent.first().map_or(0, |first| first.seq - 1);
        let log = namespace.timeline.run_log(&tabs, after, namespace.timeline.head()).await?;
        let found = log.findings.iter().rfind(|(_, finding)| finding.kind == kind);
        found.map(|(action, _)| *action).ok_or_else(|| {
            Error::new(Code::NotFound, "there is no such finding since the tab's latest navigate")
                .hint("give its action as id too")
        })
    }

    /// The steps that say what working looks like, and the same in words.
    fn expectations(
        &self,
        operations: &dyn Operations,
        tabs: &[TabId],
        after_last_action: std::ops::RangeInclusive<Seq>,
    ) -> Result<(Vec<Step>, Vec<String>)> {
        let mut steps = self.expect.clone();
        if steps.is_empty() {
            for call in operations.namespace().history.calls() {
                let is_own = tabs.contains(&call.tab) && after_last_action.contains(&call.after);
                let step = Step::new(call.operation, call.args.into());
                steps.retain(|earlier| !is_own || *earlier != step);
                if is_own && call.end == KeptEnd::Unmet {
                    steps.push(step);
                }
            }
        }
        let mut words = Vec::new();
        for step in &steps {
            let meaning = operations.check(step).map_err(|error| error.within("expect"))?.meaning;
            check_lasting(&meaning).map_err(|error| error.within("expect"))?;
            if let Meaning::Expect(expect) = meaning {
                words.extend(expect.describe());
            }
        }
        if words.is_empty() {
            let hint = format!("say what working looks like, such as {}", json!({ "text": "Saved" }));
            return Err(Error::invalid("expect is empty, and no expectation failed after the last action").hint(hint));
        }
        Ok((steps, words))
    }

    /// The failure, and the events that it is about. `None` for a wrong result with no symptom.
    fn symptom(
        &self,
        log: &RunLog,
        seen: &[Symptom],
        id: EventId,
        last: &Event,
    ) -> Result<Option<(Symptom, Vec<EventId>)>> {
        if self.id.is_none() && self.finding.is_none() {
            return Ok(None);
        }
        let finding = log.findings.iter().rfind(|(action, finding)| {
            let is_there = EventId::Action(*action) == id || finding.ids.contains(&id);
            is_there && self.finding.is_none_or(|kind| kind == finding.kind)
        });
        let finding = finding.and_then(|(_, finding)| {
            let text = format!("{}: {}", finding.kind, finding.text);
            Some((seen.iter().rfind(|seen| seen.text == text)?.clone(), finding.ids.clone()))
        });
        if let Some(kind) = self.finding {
            return finding.map(Some).ok_or_else(|| Error::invalid(format!("{id} shows no {kind} finding")));
        }
        let alone = |seen: &Symptom| (seen.clone(), vec![seen.id]);
        if let Some(own) = seen.iter().find(|seen| seen.id == id && seen.finding.is_none()) {
            return Ok(Some(alone(own)));
        }
        let follows =
            |seen: &&Symptom| log.events.iter().any(|event| event.seq > last.seq && event.entry.id() == Some(seen.id));
        let effect = seen.iter().find(follows).filter(|_| matches!(id, EventId::Action(_)));
        Ok(match effect {
            Some(error) if matches!(error.kind, SymptomKind::Error | SymptomKind::Backend) => Some(alone(error)),
            other => finding.or(other.map(alone)),
        })
    }
}

fn backend_of(namespace: &Namespace, log: &RunLog, about: &[EventId]) -> Option<Backend> {
    let mut involved = log.events.iter().filter(|event| event.entry.id().is_some_and(|id| about.contains(&id)));
    let pid = involved.find_map(|event| event.entry.process()?.pid)?;
    let process = namespace.processes.known().into_iter().rfind(|process| process.pid == pid)?;
    Some(Backend::of(&process, namespace.redactor()))
}

fn unmet(namespace: &Namespace, id: EventId, expected: &[String]) -> Symptom {
    let text = namespace.redactor().text(&format!("expected {}", expected.join(" and "))).into_owned();
    Symptom { kind: SymptomKind::Expectation, id, fingerprint: text.clone(), text, finding: None }
}

/// How long a replay must watch the last action, if the failure came late.
fn watch_for(log: &RunLog, about: &[EventId], last: &Event) -> Option<u64> {
    let involved = log.events.iter().filter(|event| event.entry.id().is_some_and(|id| about.contains(&id)));
    let took =
        involved.map(|event| event.exchange().and_then(|call| call.ended).unwrap_or(event.at) - last.at).max()?;
    (took > PROMPT_MS).then(|| ((took + took / 5 + PROMPT_MS) / 100 * 100).min(LONGEST_WATCH_MS) as u64)
}

async fn starts(
    operations: &dyn Operations,
    lead: &Lead,
    recording: &mut Recording,
    run: &[Event],
    tab: TabId,
) -> Vec<Start> {
    let namespace = operations.namespace();
    let opens = |step: &Step| operations.parse(step).is_ok_and(|parsed| matches!(parsed.meaning, Meaning::Open { .. }));
    let first_page = recording.steps.iter().position(opens).unwrap_or(0);
    let mut starts = Vec::new();
    for (index, (action, state)) in lead.states.iter().enumerate() {
        let step = recording.places.get(action).filter(|_| index > 0).copied().unwrap_or(first_page);
        starts.push(Start { step, state: state.clone() });
    }
    if let Some(home) = recording.base_url.as_deref().filter(|_| starts.is_empty()) {
        let read = async {
            let open = namespace.tabs.get(operations.client(), Some(tab))?;
            open.guard(namespace.tabs.in_browser_of(tab)?.state_for(&open, split_origin(home).0)).await
        };
        let note = match read.await {
            Ok(Some(state)) => {
                starts.push(Start { step: first_page, state });
                "it starts from the cookies and storage that the tab has now, since earlier ones are not known"
            }
            _ => "it starts with no cookies or storage, since those of the failing run are not known",
        };
        recording.notes.push(note.into());
    }
    for start in &mut starts {
        narrow(&mut start.state, run);
    }
    starts.retain(|start| !start.is_empty());
    starts
}
