//! Reaching any operation by name, so that a tool list can stay short.

use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tapline_model::{Error, Result};
use tapline_proof::step::{Meaning, Outcome, StepResult};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::registry::Prepared;
use crate::text::Text;
use crate::{Effect, Group, Spec, definition, jobs, pipeline};

async fn run(cx: &Context, prepared: Prepared) -> Result<StepResult> {
    Ok(cx.step_result(prepared.definition.spec.name, Ok(prepared.run(cx).await?)))
}

impl Output for StepResult {
    fn render(&self, out: &mut Text) {
        let unrendered = self
            .output
            .as_ref()
            .and_then(|output| definition(&self.tool).and_then(|tool| tool.render(output, out)).err());
        self.error.iter().chain(&unrendered).for_each(|error| out.error(error));
    }

    fn outcome(&self) -> Outcome {
        self.outcome.clone()
    }
}

/// Any reading operation by name; see help.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    /// The operation's name.
    #[schemars(extend("obvious" = true))]
    tool: String,
    /// Its arguments.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    args: Map<String, Value>,
}

impl Read {
    fn prepare(&self, cx: &Context) -> Result<(Context, Prepared)> {
        let mut inner = cx.inner();
        inner.readonly = true;
        inner.prepare(&self.tool, self.args.clone().into()).map(|prepared| (inner, prepared))
    }
}

impl Operation for Read {
    const SPEC: Spec = Spec::reads("read", Group::Session)
        .by_default()
        .positional(2)
        .example(r#"{"tool":"timeline","args":{"filter":"since:a4"}}"#);
    type Output = StepResult;

    fn check(&self, cx: &Context) -> Result<()> {
        self.prepare(cx).map(drop)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Other
    }

    async fn run(self, cx: &Context) -> Result<StepResult> {
        let (inner, prepared) = self.prepare(cx)?;
        run(&inner, prepared).await
    }
}

/// Any operation by name; see help.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Call {
    /// The operation's name.
    #[schemars(extend("obvious" = true))]
    tool: String,
    /// Its arguments.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    args: Map<String, Value>,
    /// Return at once, with a job.
    #[serde(default)]
    background: bool,
}

impl Operation for Call {
    const SPEC: Spec = Spec::destroys("call", Group::Session)
        .by_default()
        .positional(2)
        .example(r#"{"tool":"rule_delete","args":{"id":"m2"}}"#);
    type Output = StepResult;

    /// The inner call is judged by itself.
    fn effect(&self) -> Effect {
        Effect::Reads
    }

    fn check(&self, cx: &Context) -> Result<()> {
        if self.background && cx.in_flow {
            return Err(Error::invalid("a job would outlast the flow, so background cannot be in a step"));
        }
        if self.background && cx.engine.is_private() && cx.client.is_user() {
            return Err(
                Error::invalid("with --no-daemon, a job would end with this command").hint("leave out one of the two")
            );
        }
        cx.inner().prepare(&self.tool, self.args.clone().into()).map(drop)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Other
    }

    async fn run(self, cx: &Context) -> Result<StepResult> {
        let mut inner = cx.inner();
        let prepared = inner.prepare(&self.tool, self.args.into())?;
        if !self.background {
            return run(&inner, prepared).await;
        }
        (inner.extras, inner.progress) = Default::default();
        let running = prepared.definition;
        let (answering, report) =
            jobs::promote(&inner, running, Instant::now(), pipeline::guarded(&inner, prepared.run(&inner)))?;
        Ok(cx.step_result(answering.spec.name, Ok(report)))
    }
}
