//! What an operation is.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tapline_model::Result;
use tapline_proof::step::{Meaning, Outcome};

use crate::context::Context;
use crate::text::Text;

/// The type is the input, and its doc comments are the documentation. Only the first paragraph of each goes into an
/// MCP tool list, where every word is paid for in every conversation.
pub(crate) trait Operation: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const SPEC: Spec;
    type Output: Output;

    /// The effect of this input, which is what policy judges. Never stronger than the spec's.
    fn effect(&self) -> Effect {
        Self::SPEC.effect
    }

    /// Where only reading is allowed, turns the input into one that only reads, if it can be.
    fn confine(&mut self) {}

    /// What an agent must ask the user each time, whatever its settings. It follows "wants to".
    fn always_asks(&self) -> Option<String> {
        None
    }

    /// What it does as a step of a flow.
    fn meaning(&self) -> Meaning {
        if self.effect() == Effect::Reads { Meaning::Reads } else { Meaning::Other }
    }

    /// Refuses what the types cannot, before anything has run.
    fn check(&self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    fn run(self, cx: &Context) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// It is masked as JSON and read back before it renders, so text and `--json` can never differ in what they hide.
pub(crate) trait Output: Serialize + DeserializeOwned + JsonSchema {
    fn render(&self, out: &mut Text);

    /// An operation can run, and have evidence to show, and yet not pass.
    fn outcome(&self) -> Outcome {
        Outcome::passed()
    }

    /// The user has let it show as it is.
    fn is_unmasked(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub group: Group,
    /// The strongest effect that any input has.
    pub effect: Effect,
    pub needs: Needs,
    /// Listed over MCP unless `--tools` says otherwise.
    pub default: bool,
    /// Any input of it can be confined to reading, so a read-only client has it listed.
    pub confinable: bool,
    /// The strongest effect that it may have as a step of a flow, which must not change or destroy what outlasts it.
    pub as_step: Effect,
    /// It is no action, and yet `flow_save` keeps a call of it.
    pub kept: bool,
    /// How many of its first arguments the CLI also takes by position.
    pub positional: usize,
    /// Arguments, as JSON.
    pub example: &'static str,
    /// What someone who needs it might say, beside the words of its description. `help` searches these first.
    pub needed_for: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Reads,
    Acts,
    Destroys,
}

/// What an operation works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    /// A front end can answer it by itself.
    Nothing,
    /// It answers even when the daemon or the store is out of reach, and says so.
    Anything,
    Namespace,
    /// It takes `tab`.
    Tab,
    /// It takes `tab` and `settle_ms`.
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Session,
    Browser,
    Page,
    Input,
    Inspect,
    Person,
    State,
    Timeline,
    Processes,
    Rules,
    Flows,
    Cases,
    Server,
    Proxy,
    Wiremock,
    Replay,
    Source,
    Performance,
    Media,
    Jobs,
    Artifacts,
    Control,
}

impl Group {
    pub const ALL: &[Self] = &[
        Self::Session,
        Self::Browser,
        Self::Page,
        Self::Input,
        Self::Inspect,
        Self::Person,
        Self::State,
        Self::Timeline,
        Self::Processes,
        Self::Rules,
        Self::Flows,
        Self::Cases,
        Self::Server,
        Self::Proxy,
        Self::Wiremock,
        Self::Replay,
        Self::Source,
        Self::Performance,
        Self::Media,
        Self::Jobs,
        Self::Artifacts,
        Self::Control,
    ];

    /// Whether those of its operations that act can set off what is captured.
    pub(crate) fn adds_to_timeline(self) -> bool {
        !matches!(self, Self::Timeline | Self::Rules | Self::Wiremock | Self::Jobs | Self::Artifacts | Self::Control)
    }
}

impl Spec {
    pub(crate) const fn reads(name: &'static str, group: Group) -> Self {
        Self {
            name,
            group,
            effect: Effect::Reads,
            needs: Needs::Namespace,
            default: false,
            confinable: false,
            as_step: Effect::Reads,
            kept: false,
            positional: 1,
            example: "{}",
            needed_for: "",
        }
    }

    pub(crate) const fn acts(name: &'static str, group: Group) -> Self {
        Self { effect: Effect::Acts, ..Self::reads(name, group) }
    }

    pub(crate) const fn destroys(name: &'static str, group: Group) -> Self {
        Self { effect: Effect::Destroys, ..Self::reads(name, group) }
    }

    pub(crate) const fn needs(self, needs: Needs) -> Self {
        let as_step = if matches!(needs, Needs::Action) { Effect::Acts } else { self.as_step };
        Self { needs, as_step, ..self }
    }

    /// It may be a step, as long as it only adds something or keeps to the run's own tabs.
    pub(crate) const fn in_flows(self) -> Self {
        Self { as_step: Effect::Acts, ..self }
    }

    pub(crate) const fn by_default(self) -> Self {
        Self { default: true, ..self }
    }

    pub(crate) const fn confinable(self) -> Self {
        Self { confinable: true, ..self }
    }

    /// All that it changes is in its tab's browser context, and a flow has its own.
    pub(crate) const fn kept(self) -> Self {
        Self { kept: true, as_step: self.effect, ..self }
    }

    pub(crate) const fn positional(self, positional: usize) -> Self {
        Self { positional, ..self }
    }

    pub(crate) const fn needed_for(self, needed_for: &'static str) -> Self {
        Self { needed_for, ..self }
    }

    pub(crate) const fn example(self, example: &'static str) -> Self {
        Self { example, ..self }
    }
}
