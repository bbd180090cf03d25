//! Turning what was done into a flow file.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::Query;
use tapline_model::text::count;
use tapline_model::{ActionId, Code, Error, Event, Filter, Result, is_default};
use tapline_proof::flow::{Flow, VERSION};
use tapline_proof::record::{Purpose, Recording, Traffic, actions_in, record_traffic};
use tapline_proof::step::MOST_STEPS;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::notes::Notes;
use crate::{Effect, Group, Needs, Spec};

const LISTED: usize = 30;

/// Save a tab's actions as a flow file, with its waits and expectations and the mocks that answered.
///
/// Refs become lasting targets, and secrets become variables.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FlowSave {
    /// The file to write, such as tapline/checkout.yaml.
    path: PathBuf,
    /// Only these actions, e.g. since:a4 until:a9. By default, all of the tab's and its popups'.
    #[serde(default)]
    filter: Filter,
    /// What it shows, for reports; by default the file's name.
    #[serde(default)]
    name: String,
    /// Keep the responses too, so that it runs with the backend down.
    #[serde(default)]
    traffic: bool,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct FlowSaved {
    path: PathBuf,
    first: ActionId,
    last: ActionId,
    /// Each in one line.
    steps: Vec<String>,
    /// Some step is an `expect` or a `wait`.
    has_check: bool,
    /// What a run needs values for.
    variables: Vec<String>,
    /// Rules made from its traffic.
    recorded: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    notes: Vec<String>,
    /// Requests that it cannot play back.
    #[serde(default, skip_serializing_if = "is_default")]
    left_out: Notes,
    /// The secrets that its recorded answers have stand-ins for.
    #[serde(default, skip_serializing_if = "is_default")]
    replaced: Notes,
}

impl Operation for FlowSave {
    const SPEC: Spec = Spec::destroys("flow_save", Group::Flows)
        .needed_for("record regression test")
        .in_flows()
        .needs(Needs::Tab)
        .example(r#"{"path":"tapline/renew.yaml","filter":"since:a4"}"#);
    type Output = FlowSaved;

    fn effect(&self) -> Effect {
        if self.overwrite { Effect::Destroys } else { Effect::Acts }
    }

    async fn run(self, cx: &Context) -> Result<FlowSaved> {
        let namespace = cx.namespace()?;
        let named = match self.filter.since() {
            Some(id) => namespace.timeline.find(id, false).await?.tab,
            None => None,
        };
        let tab = named.or(cx.named_tab()).map_or_else(|| cx.tab().map(|tab| tab.id()), Ok)?;
        let tabs = namespace.timeline.family(tab).await?;
        let actions =
            actions_in(namespace, &tabs, namespace.timeline.narrow(Query::default(), &self.filter).await?).await?;
        let ids: Vec<_> = actions
            .iter()
            .filter_map(Event::action)
            .filter(|record| record.error.is_none())
            .map(|record| record.id)
            .collect();
        let (Some(&first), Some(&last)) = (ids.first(), ids.last()) else {
            let error = Error::new(Code::NotFound, format!("{tab} has no action to save"));
            return Err(error.next("see what there is", "timeline", json!({ "filter": "type:action" })));
        };
        let Recording { steps, base_url, mut notes, has_check, .. } =
            Recording::of(&cx.steps()?, &tabs, &actions, Purpose::Flow).await?;
        if steps.is_empty() {
            return Err(Error::new(Code::NotFound, format!("{tab} has no step to save: {}", notes.join("; "))));
        }
        if steps.len() > MOST_STEPS {
            return Err(
                Error::new(Code::TooLarge, format!("a flow has at most {MOST_STEPS} steps")).hint("narrow the filter")
            );
        }
        let mut flow = Flow { version: Some(VERSION), name: self.name, base_url, steps, ..Flow::default() };
        let Traffic { left_out, replaced, unseen } = if self.traffic {
            record_traffic(namespace, &tabs, &actions, &mut flow).await?
        } else {
            Traffic::default()
        };
        notes.extend(unseen.iter().map(|unseen| format!("! its traffic may lack requests: {unseen}")));
        let is_json = self.path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("json"));
        let text = if is_json { format!("{:#}\n", json!(flow)) } else { flow.to_yaml()? };
        Ok(FlowSaved {
            path: cx.client.files().write_whole(&self.path, text.as_bytes(), |_| self.overwrite)?,
            first,
            last,
            steps: flow.steps.iter().map(ToString::to_string).collect(),
            has_check,
            variables: flow.variables().into_iter().collect(),
            recorded: flow.traffic.len() + flow.pages.len(),
            notes,
            left_out: Notes::of(left_out),
            replaced: Notes::of(replaced),
        })
    }
}

impl Output for FlowSaved {
    fn render(&self, out: &mut Text) {
        let recorded = Some(self.recorded).filter(|n| *n > 0).map(|n| format!(" and {}", count(n, "recorded rule")));
        let steps = count(self.steps.len(), "step");
        say!(
            out,
            "saved {steps}{}, from {} to {}, in {}",
            recorded.unwrap_or_default(),
            self.first,
            self.last,
            self.path.display()
        );
        self.steps.iter().take(LISTED).for_each(|step| out.block(step));
        if self.steps.len() > LISTED {
            say!(out, "  and {} more", self.steps.len() - LISTED);
        }
        if !self.variables.is_empty() {
            say!(out, "a run needs values for {}", self.variables.join(", "));
        }
        self.notes.iter().for_each(|note| out.line(note));
        self.left_out.render(out, "not recorded: ");
        self.replaced.render(out, "");
        if !self.has_check {
            out.line("it checks nothing yet: add an expect step, or call expect and save again");
        }
    }
}
