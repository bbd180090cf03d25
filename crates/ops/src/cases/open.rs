//! Opening a case on a failure that the timeline shows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::{Namespace, Query, RunLog, now};
use tapline_findings::{FindingKind, Symptom, SymptomKind, symptoms};
use tapline_formats::flow::MOST_STEPS;
use tapline_model::{ActionId, CaseId, Code, Error, Event, EventId, Result, Seq, TabId, Target, is_default};

use super::case::{Case, CaseState, Evidence};
use crate::context::Context;
use crate::flows::{Recording, Trace, actions_in, opens_page, screenshot};
use crate::operation::{Operation, Output};
use crate::session::steps;
use crate::text::Text;
use crate::{Group, Spec};

/// A failure that came later than this after its action is watched for that long, and a little more.
const PROMPT_MS: i64 = 300;
const LONGEST_WATCH_MS: i64 = 60_000;

/// Open a case on a failure, with the steps that led to it and what working looks like.
///
/// The steps start at the latest `navigate` before it, after any sign-in. Mocks that answered become steps too.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CaseOpen {
    /// The error (c3), the failed request (r12) or the refused action (a4).
    id: Option<EventId>,
    /// Or a finding's kind: the latest such, or the one at `id`.
    finding: Option<FindingKind>,
    /// The arguments of `expect` that hold once it works, e.g. {"text":"Renewed"}; or a list of them.
    expect: Vec<Map<String, Value>>,
    /// What is wrong, in your words.
    #[serde(default)]
    title: String,
    /// Start the steps at this action instead.
    since: Option<ActionId>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Opened {
    id: CaseId,
    #[serde(flatten)]
    case: Case,
    #[serde(default, skip_serializing_if = "is_default")]
    notes: Vec<String>,
}

/// From the last page that was opened, and before that the visit in which a password was typed.
fn leading_to(mut actions: Vec<Event>) -> Vec<Event> {
    let start_of =
        |actions: &[Event]| actions.iter().rposition(|event| event.action().is_some_and(opens_page)).unwrap_or(0);
    let last_visit = actions.split_off(start_of(&actions));
    let signs_in = |event: &Event| {
        event
            .action()
            .into_iter()
            .flat_map(|record| &record.touched)
            .any(|input| input.element.as_ref().is_some_and(|it| it.sensitive))
    };
    let mut visits = actions.chunk_by(|_, next| !next.action().is_some_and(opens_page));
    let sign_in = visits.rfind(|visit| visit.iter().any(signs_in)).filter(|_| !last_visit.iter().any(signs_in));
    [sign_in.unwrap_or_default(), &last_visit].concat()
}

impl CaseOpen {
    /// The event that the failure is at, and its tab.
    async fn anchor(&self, cx: &Context) -> Result<(Event, TabId)> {
        let namespace = cx.namespace()?;
        let id = match (self.id, self.finding) {
            (Some(id), _) => id,
            (None, kind) => {
                let tabs = namespace.timeline.family(cx.tab()?.id()).await?;
                let recent = leading_to(actions_in(namespace, &tabs, Query::default()).await?);
                let course = namespace
                    .timeline
                    .run_log(&tabs, recent.first().map_or(0, |first| first.seq - 1), namespace.timeline.head())
                    .await?;
                let found = course.findings.iter().rfind(|(_, finding)| Some(finding.kind) == kind);
                let none = || {
                    Error::new(Code::NotFound, "there is no such finding since the tab's latest navigate")
                        .hint("give its action as id too")
                };
                EventId::Action(found.ok_or_else(none)?.0)
            }
        };
        let event = namespace.timeline.find(id, false).await?;
        let parent = match event.parent() {
            Some(parent) => namespace.timeline.find(EventId::Request(parent), false).await?.tab,
            None => None,
        };
        let is_apart = event.exchange().is_some_and(|call| call.source != tapline_model::Source::Tab);
        match event.tab.or(parent) {
            Some(tab) => Ok((event, tab)),
            None if is_apart => Err(Error::invalid(format!("no action led to {id}, so there are no steps to replay"))
                .hint("replay sends a request again")),
            None => Ok((event, cx.tab()?.id())),
        }
    }

    /// The failure, and the events that it is about.
    fn failure(&self, course: &RunLog, all: &[Symptom], id: EventId, last: &Event) -> Result<(Symptom, Vec<EventId>)> {
        let own = all.iter().find(|seen| seen.id == id && seen.finding.is_none() && self.finding.is_none());
        let found = course.findings.iter().rfind(|(action, finding)| {
            (EventId::Action(*action) == id || finding.ids.contains(&id))
                && self.finding.is_none_or(|kind| kind == finding.kind)
        });
        let found = found.and_then(|(_, finding)| {
            Some((all.iter().rfind(|seen| seen.text.ends_with(&finding.text))?.clone(), finding.ids.clone()))
        });
        let is_effect = |seen: &&Symptom| {
            course.events.iter().any(|event| event.seq > last.seq && event.entry.id() == Some(seen.id))
        };
        let effect = all.iter().find(is_effect).filter(|_| matches!(id, EventId::Action(_)) && self.finding.is_none());
        let alone = |seen: &Symptom| (seen.clone(), vec![seen.id]);
        own.map(alone)
            .or(effect.filter(|seen| seen.kind == SymptomKind::Error).map(alone))
            .or(found)
            .or(effect.map(alone))
            .ok_or_else(|| {
                let what = self
                    .finding
                    .map_or("no error, failure, refusal or finding".into(), |kind| format!("no {kind} finding"));
                Error::invalid(format!("{id} shows {what}"))
                    .hint("for a wrong result with no symptom, save a flow with an expect")
            })
    }
}

/// Where the stretch of an action ends: at the next one in these tabs.
async fn end_of(namespace: &Namespace, tabs: &[TabId], action: &Event) -> Result<Seq> {
    let later = actions_in(namespace, tabs, Query { after: action.seq, ..Query::default() }).await?;
    Ok(later.first().map_or(namespace.timeline.head(), |next| next.seq - 1))
}

impl Operation for CaseOpen {
    const SPEC: Spec = Spec::acts("case_open", Group::Cases).example(r#"{"id":"c3","expect":[{"text":"Renewed"}]}"#);
    type Output = Opened;

    fn check(&self, cx: &Context) -> Result<()> {
        if self.id.is_none() && self.finding.is_none() {
            return Err(Error::invalid("case_open needs id or finding"));
        }
        if self.expect.is_empty() {
            return Err(
                Error::invalid("expect is empty").hint(r#"say what working looks like, such as {"text":"Saved"}"#)
            );
        }
        for args in &self.expect {
            cx.inner().prepare("expect", args.clone().into()).map_err(|error| error.within("expect"))?;
            if args
                .get("target")
                .and_then(|target| target.as_str()?.parse().ok())
                .is_some_and(|target: Target| target.has_ref())
            {
                return Err(Error::invalid("expect: a ref does not outlive its page")
                    .hint(r#"name the element, as in button "Save""#));
            }
        }
        Ok(())
    }

    async fn run(self, cx: &Context) -> Result<Opened> {
        let (namespace, (event, tab)) = (cx.namespace()?, self.anchor(cx).await?);
        let (id, tabs) = (event.entry.id().expect("it was found by its id"), namespace.timeline.family(tab).await?);
        let actions = actions_in(namespace, &tabs, Query { until: Some(event.seq), ..Query::default() }).await?;
        let actions = match self.since {
            Some(since) => {
                actions.into_iter().skip_while(|event| event.action().is_some_and(|record| record.id < since)).collect()
            }
            None => leading_to(actions),
        };
        let Some(last) = actions.last().filter(|_| actions.len() < MOST_STEPS / 2) else {
            return Err(Error::invalid(format!(
                "{} actions led to {id}; a case takes 1 to {}",
                actions.len(),
                MOST_STEPS / 2 - 1
            ))
            .hint("give since"));
        };
        let (after, until) = (actions[0].seq - 1, end_of(namespace, &tabs, last).await?);
        let course = namespace.timeline.run_log(&tabs, after, until).await?;
        let all = symptoms(&course.events, &course.findings);
        let (failure, about) = self.failure(&course, &all, id, last)?;

        let mut recording = Recording::of(namespace, &tabs, &actions, true).await?;
        let involved = course.events.iter().filter(|event| event.entry.id().is_some_and(|id| about.contains(&id)));
        let took =
            involved.map(|event| event.exchange().and_then(|call| call.ended).unwrap_or(event.at) - last.at).max();
        let acting = recording
            .steps
            .iter_mut()
            .rfind(|step| steps::read(step).is_ok_and(|(tool, _)| tool.spec.needs == crate::Needs::Action));
        if let Some((step, took)) =
            acting.zip(took.filter(|took| *took > PROMPT_MS && failure.kind != SymptomKind::Refusal))
        {
            let (definition, mut args) = steps::read(step)?;
            args["settle_ms"] = json!(((took + took / 5 + PROMPT_MS) / 100 * 100).min(LONGEST_WATCH_MS));
            *step = steps::write(definition.spec.name, args);
        }
        let steps = std::mem::take(&mut recording.steps);
        self.expect.into_iter().for_each(|args| recording.push(namespace, None, "expect", args.into()));

        let is_showing =
            until == namespace.timeline.head() && cx.tab().is_ok_and(|current| tabs.contains(&current.id()));
        let shot = if is_showing { screenshot(cx).await } else { None };
        let screenshots = shot.map(|path| ("When the case was opened".to_owned(), path)).into_iter().collect();
        let (at, revision, trace) = (now(), cx.client.revision().await, Trace::of(&course));
        let case = Case {
            title: namespace.redactor().text(&self.title).into_owned(),
            state: CaseState::Open,
            failure,
            known: all.into_iter().map(|seen| seen.fingerprint).collect(),
            base_url: recording.base_url,
            steps,
            expect: recording.steps,
            actions: actions.iter().filter_map(Event::action).map(|record| record.id).collect(),
            opened: Evidence { at, revision, tabs, after, until, trace, screenshots },
            attempts: Vec::new(),
        };
        Ok(Opened { id: namespace.cases.add(&case).await?, case, notes: recording.notes })
    }
}

impl Output for Opened {
    fn render(&self, out: &mut Text) {
        out.line(self.case.heading(self.id));
        self.case.render_steps(out);
        self.notes.iter().for_each(|note| out.line(note));
        say!(
            out,
            "replay it now to see it fail, and again after the fix: {}",
            out.call("case_verify", json!({ "id": self.id }))
        );
    }
}
