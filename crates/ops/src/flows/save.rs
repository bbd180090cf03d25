//! Turning what was done into a flow file.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Namespace, Query};
use tapline_formats::flow::{Flow, MOST_STEPS, VERSION};
use tapline_formats::{Note, replay};
use tapline_model::text::count;
use tapline_model::{ActionId, Code, Error, Event, Filter, Kind, Result, Source, TabId, is_default, split_origin};

use super::{Recording, Script, actions_in};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::notes::Notes;
use crate::transfer::traffic::with_messages;
use crate::{Effect, Group, Needs, Spec};

const LISTED: usize = 30;

/// Save a tab's actions as a flow file, with the waits and expectations that held and the mocks that answered.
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

/// The tabs' requests from the first action until the one after the last, as rules.
async fn record_traffic(
    namespace: &Namespace,
    tabs: &[TabId],
    actions: &[Event],
    flow: &mut Flow,
    replaced: &mut Vec<Note>,
) -> Result<Vec<Note>> {
    let later =
        actions_in(namespace, tabs, Query { after: actions[actions.len() - 1].seq, ..Query::default() }).await?;
    let query =
        Query { after: actions[0].seq, until: later.first().map(|next| next.seq), bodies: true, ..Query::default() };
    let mut requests = namespace.timeline.read_unmasked(Query { kind: Some(Kind::Request), ..query }).await?.events;
    requests.retain(|event| {
        let is_own = |call: &tapline_model::Exchange| {
            call.source == Source::Tab
                && call.rule.is_none()
                && call.method != "OPTIONS"
                && !call.url.ends_with("/favicon.ico")
        };
        event.tab.is_none_or(|tab| tabs.contains(&tab)) && event.exchange().is_some_and(is_own)
    });
    let all = with_messages(namespace, requests).await?;
    let is_call = |call: &tapline_model::Exchange| call.resource.is_api() || call.method != "GET";
    let (calls, pages): (Vec<_>, Vec<_>) = all.into_iter().partition(|captured| is_call(&captured.exchange));
    let (mut left_out, host) =
        (Vec::new(), flow.base_url.as_ref().and_then(|base| Some(base.split_once("://")?.1.to_owned())));
    for (captured, rules) in [(calls, &mut flow.traffic), (pages, &mut flow.pages)] {
        let imported = replay::rules(&captured, &replay::Options::default(), namespace.redactor());
        left_out.extend(imported.left_out);
        replaced.extend(imported.replaced);
        for mut rule in imported.rules {
            // The app's own paths follow the base URL.
            let origin = rule.when.url.as_ref().map(|url| split_origin(url.as_str()).0);
            if origin.and_then(|origin| Some(origin.split_once("://")?.1)) == host.as_deref() {
                tapline_formats::Origin::Drop.apply(&mut rule)?;
            }
            rules.push(rule);
        }
    }
    Ok(left_out)
}

impl Operation for FlowSave {
    const SPEC: Spec = Spec::destroys("flow_save", Group::Flows)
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
        let Recording { steps, base_url, notes, .. } = Recording::of(namespace, &tabs, &actions, false).await?;
        if steps.len() > MOST_STEPS {
            return Err(
                Error::new(Code::TooLarge, format!("a flow has at most {MOST_STEPS} steps")).hint("narrow the filter")
            );
        }
        let mut flow = Flow { version: Some(VERSION), name: self.name, base_url, steps, ..Flow::default() };
        let mut replaced = Vec::new();
        let left_out = if self.traffic {
            record_traffic(namespace, &tabs, &actions, &mut flow, &mut replaced).await?
        } else {
            Vec::new()
        };
        let is_json = self.path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("json"));
        let text = if is_json { format!("{:#}\n", json!(flow)) } else { flow.write()? };
        Ok(FlowSaved {
            path: cx.client.files().write_whole(&self.path, text.as_bytes(), |_| self.overwrite)?,
            first,
            last,
            steps: (0..flow.steps.len()).map(|index| Script::describe(&flow, index)).collect(),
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
        (self.steps.len() > LISTED).then(|| say!(out, "  and {} more", self.steps.len() - LISTED));
        if !self.variables.is_empty() {
            say!(out, "a run needs values for {}", self.variables.join(", "));
        }
        self.notes.iter().for_each(|note| out.line(note));
        self.left_out.render(out, "not recorded: ");
        self.replaced.render(out, "");
        if !self.steps.iter().any(|step| step.starts_with("expect") || step.starts_with("wait")) {
            out.line("it checks nothing yet: add an expect step, or call expect and save again");
        }
    }
}
