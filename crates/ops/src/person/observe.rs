//! Turning what the person does by hand into actions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Front, Observation, PersonNews, Query, Span};
use tapline_model::text::count;
use tapline_model::{ActionId, ActionRecord, Code, Error, Event, Kind, Result, TabId, Unseen, is_default};

use crate::context::Context;
use crate::control::Question;
use crate::operation::{Operation, Output};
use crate::rows::{Happened, describe_action};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const MOST_STEPS: usize = 200;
/// With more steps than this, only those with a problem and the last have their effects told.
const FEW_STEPS: usize = 6;

/// Start to record what the person does by hand in a tab and its popups, as actions with their effects.
///
/// The page shows that it is observed. In the person's own browser, they are asked first. A headless browser's tab is in the
/// dashboard's Live view.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ObserveStart {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Observing {
    tab: TabId,
    /// The browser is headless, and no dashboard is open.
    needs_dashboard: bool,
}

impl Operation for ObserveStart {
    const SPEC: Spec = Spec::acts("observe_start", Group::Person)
        .needed_for("user person human shows reproduce demonstrate by hand manual watch record codegen")
        .needs(Needs::Tab);
    type Output = Observing;

    async fn run(self, cx: &Context) -> Result<Observing> {
        let (namespace, tab) = (cx.namespace()?, cx.tab()?);
        if !cx.client.is_user() && namespace.tabs.browser_status(&cx.client)?.attached {
            let wish = format!("record what you click and type in {}, which is at {}", tab.id(), tab.state().url);
            cx.ask(Self::SPEC.name, &json!({}), Question::once(wish)).await?;
        }
        namespace.person.observe(namespace, &cx.client, &tab).await?;
        Ok(Observing { tab: tab.id(), needs_dashboard: super::needs_dashboard(cx)? })
    }
}

impl Output for Observing {
    fn render(&self, out: &mut Text) {
        say!(out, "observing {}; when the person is done: {}", self.tab, out.call("observe_stop", json!({})));
        if self.needs_dashboard {
            out.line("the browser is headless: ask them to run `tapline dashboard`, and open Live");
        }
    }
}

/// End the observing, and tell the person's steps with their problems.
///
/// If it has ended already, it tells that one again.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ObserveStop {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Shown {
    tab: TabId,
    steps: Vec<ShownStep>,
    /// Earlier steps than these.
    #[serde(default, skip_serializing_if = "is_default")]
    more: usize,
    /// What selects all of the steps, for `flow_save` and `timeline`.
    filter: Option<String>,
    /// How many of the steps' requests have no response yet.
    #[serde(default, skip_serializing_if = "is_default")]
    unanswered: usize,
    /// What could not be observed.
    #[serde(default, skip_serializing_if = "is_default")]
    unseen: Vec<Unseen>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ShownStep {
    action: ActionRecord,
    tab: Option<TabId>,
    /// Up to the next action.
    #[serde(flatten)]
    happened: Happened,
}

impl Operation for ObserveStop {
    const SPEC: Spec = Spec::acts("observe_stop", Group::Person);
    type Output = Shown;

    async fn run(self, cx: &Context) -> Result<Shown> {
        let namespace = cx.namespace()?;
        let timeline = &namespace.timeline;
        let Some(Observation { tabs, after, until, .. }) = namespace.person.end_observation().await else {
            return Err(Error::new(Code::NotFound, "nothing was observed").next(
                "start that",
                "observe_start",
                json!({}),
            ));
        };
        if matches!(cx.client.front, Front::Dashboard) {
            namespace.person.announce(PersonNews::Observed);
        }
        timeline.hear_from_backends().await;
        let (tab, until) = (tabs[0], until.unwrap_or_else(|| timeline.head()));
        let span = Span { after, until: Some(until), tabs: Some(tabs) };
        let query = Query { limit: Some(MOST_STEPS), latest: true, count: true, ..span.query(Kind::Action, |_| true) };
        let found = timeline.read(query).await?;
        let (mut steps, mut unanswered) = (Vec::new(), 0);
        for (index, event) in found.events.iter().enumerate() {
            let Some(action) = event.action().cloned() else { continue };
            let next = found.events[index + 1..].iter().find(|next| next.tab == event.tab);
            let observed = timeline.effects_until(event, next.map_or(until, |next| next.seq - 1)).await?;
            let calls = observed.events.iter().filter_map(Event::exchange).filter(|call| !call.resource.is_asset());
            unanswered += calls.filter(|call| call.is_open() && call.response.is_none()).count();
            steps.push(ShownStep { action, tab: event.tab, happened: Happened::of(cx, &observed)? });
        }
        let first = timeline.read(Query { limit: Some(1), ..span.query(Kind::Action, |_| true) }).await?.events;
        let first = first.first().and_then(Event::action).map(|record| record.id);
        let filter = first.zip(steps.last()).map(|(first, last)| format!("since:{first} until:{}", last.action.id));
        // The steps that follow belong in the tab that was shown.
        let _ = namespace.tabs.get(&cx.client, Some(tab));
        Ok(Shown { tab, steps, more: found.more, filter, unanswered, unseen: timeline.unseen(&span, &[]).await? })
    }
}

impl ShownStep {
    /// Its effects, and whether they have a problem.
    fn effects(&self, out: &Text) -> (String, bool) {
        let mut own = Text::new(out.front());
        self.happened.clone().lean(false).render(&mut own, Some(self.action.id));
        let text = own.finish();
        let has_problem = text.lines().any(|line| line.trim_start().starts_with("! "));
        (text, has_problem)
    }
}

impl Output for Shown {
    fn render(&self, out: &mut Text) {
        let effects: Vec<_> = self.steps.iter().map(|step| step.effects(out)).collect();
        let troubled: Vec<ActionId> =
            self.steps.iter().zip(&effects).filter(|(_, (_, has))| *has).map(|(step, _)| step.action.id).collect();
        let steps = count(self.steps.len() + self.more, "step");
        match troubled.len() {
            _ if self.steps.is_empty() => say!(out, "the person did nothing in {}", self.tab),
            0 if self.unseen.is_empty() && self.unanswered == 0 => {
                say!(out, "observed {steps} in {}, and saw no problem", self.tab)
            }
            0 => say!(out, "observed {steps} in {}, but not all that they caused", self.tab),
            troubled => say!(out, "observed {steps} in {}, {troubled} with a problem", self.tab),
        }
        if !self.unseen.is_empty() {
            say!(out, "! {}", Unseen::list(&self.unseen));
        }
        if self.unanswered > 0 {
            let again = out.call("observe_stop", json!({}));
            say!(out, "no response yet to {}; to look again: {again}", count(self.unanswered, "request"));
        }
        if self.more > 0 {
            say!(out, "… {}, not looked at", count(self.more, "earlier step"));
        }
        let (mut tab, mut is_any_spared) = (Some(self.tab), false);
        for (index, (step, (text, has_problem))) in self.steps.iter().zip(&effects).enumerate() {
            let place = step.tab.filter(|_| std::mem::replace(&mut tab, step.tab) != step.tab);
            let by = if step.action.by_person { "" } else { ", by a call" };
            let heading = describe_action(&ActionRecord { by_person: false, ..step.action.clone() });
            say!(out, "{heading}{}{by}", place.map(|tab| format!(" in {tab}")).unwrap_or_default());
            if *has_problem || self.steps.len() <= FEW_STEPS || index + 1 == self.steps.len() {
                text.lines().for_each(|line| say!(out, "  {line}"));
            } else {
                is_any_spared |= !text.is_empty();
            }
        }
        if let Some(first) = self.steps.first().filter(|_| is_any_spared) {
            say!(out, "the other steps' effects: {}", out.call("action", json!({ "id": first.action.id })));
        }
        if let Some(filter) = &self.filter {
            say!(
                out,
                "to keep it: {}",
                out.call("flow_save", json!({ "path": "tapline/NAME.yaml", "filter": filter }))
            );
        }
    }
}
