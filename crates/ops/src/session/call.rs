//! Reaching any operation by name, so that a tool list can stay short.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_model::{Error, Result, is_default};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::registry::{Prepared, Produced};
use crate::text::Text;
use crate::{Effect, Group, Spec, definition, jobs, pipeline};

/// What another operation gave.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Called {
    pub tool: String,
    /// That operation's own output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output: Option<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Error>,
    #[serde(default, skip_serializing_if = "is_default")]
    failed: bool,
}

impl Called {
    pub(crate) fn of(cx: &Context, tool: &str, result: Result<Produced>) -> Self {
        match result {
            Ok(Produced { output, failed }) => {
                Self { tool: tool.to_owned(), output: Some(output), error: None, failed }
            }
            Err(error) => Self { tool: tool.to_owned(), output: None, error: Some(cx.spelled(error)), failed: true },
        }
    }

    async fn run(cx: &Context, prepared: Prepared) -> Result<Self> {
        Ok(Self::of(cx, prepared.definition.spec.name, Ok(prepared.run(cx).await?)))
    }
}

impl Output for Called {
    fn render(&self, out: &mut Text) {
        let unrendered = self
            .output
            .as_ref()
            .and_then(|output| definition(&self.tool).and_then(|tool| tool.render(output, out)).err());
        self.error.iter().chain(&unrendered).for_each(|error| out.error(error));
    }

    fn is_failure(&self) -> bool {
        self.failed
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
    type Output = Called;

    fn check(&self, cx: &Context) -> Result<()> {
        self.prepare(cx).map(drop)
    }

    async fn run(self, cx: &Context) -> Result<Called> {
        let (inner, prepared) = self.prepare(cx)?;
        Called::run(&inner, prepared).await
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
    type Output = Called;

    /// The inner call is judged by itself.
    fn effect(&self) -> Effect {
        Effect::Reads
    }

    fn check(&self, cx: &Context) -> Result<()> {
        if self.background && cx.engine.is_private() && cx.client.is_user() {
            return Err(
                Error::invalid("with --no-daemon, a job would end with this command").hint("leave out one of the two")
            );
        }
        cx.inner().prepare(&self.tool, self.args.clone().into()).map(drop)
    }

    async fn run(self, cx: &Context) -> Result<Called> {
        let mut inner = cx.inner();
        let prepared = inner.prepare(&self.tool, self.args.into())?;
        if !self.background {
            return Called::run(&inner, prepared).await;
        }
        (inner.extras, inner.progress) = Default::default();
        let running = prepared.definition;
        let (answering, report) =
            jobs::promote(&inner, running, Instant::now(), pipeline::guarded(&inner, prepared.run(&inner)))?;
        Ok(Called::of(cx, answering.spec.name, Ok(report)))
    }
}
