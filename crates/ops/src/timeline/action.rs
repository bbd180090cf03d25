//! One action again, with what it did inside the page.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{ActionId, ActionRecord, Event, EventId, RenderEvent, Result, name_of};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::{Happened, describe_action};
use crate::text::Text;
use crate::{Group, Spec};

/// One action's effects again, with the components whose state it changed, from what to what.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Action {
    /// The action, such as `a4`.
    id: ActionId,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ActionAccount {
    action: ActionRecord,
    #[serde(flatten)]
    happened: Happened,
    state: Vec<RenderEvent>,
}

impl Operation for Action {
    const SPEC: Spec = Spec::reads("action", Group::Timeline)
        .needed_for("component state changed react vue svelte angular store rerender effects again")
        .example(r#"{"id":"a4"}"#);
    type Output = ActionAccount;

    async fn run(self, cx: &Context) -> Result<ActionAccount> {
        let timeline = &cx.namespace()?.timeline;
        let event = timeline.find(EventId::Action(self.id), false).await?;
        let observed = timeline.effects_of(&event).await?;
        let state =
            observed.events.iter().filter_map(Event::render).filter(|it| matches!(it, RenderEvent::State { .. }));
        Ok(ActionAccount {
            action: event.action().expect("an action's id finds an action").clone(),
            state: state.cloned().collect(),
            happened: Happened::of(cx, &observed)?,
        })
    }
}

impl Output for ActionAccount {
    fn render(&self, out: &mut Text) {
        let heading = describe_action(&self.action);
        match &self.action.error {
            Some(error) => say!(out, "! {heading} failed, {}: {}", name_of(&error.code), inline(&error.message, 400)),
            None => out.line(heading),
        }
        self.happened.render(out, Some(self.action.id));
        self.state.iter().for_each(|change| say!(out, "state {change}"));
        if self.state.is_empty() && self.action.error.is_none() {
            out.line("no change of state was seen; it is read in development builds of React, Vue, Svelte and Angular");
        }
    }
}
