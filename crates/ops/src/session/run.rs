//! Many steps in one call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::Progress;
use tapline_model::text::count;
use tapline_model::{Code, Error, Filter, Result};
use tapline_proof::step::{MOST_STEPS, Meaning, Outcome, Step, StepResult, Variables};
use tokio::sync::watch;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::registry::Prepared;
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

/// Run steps in order, stopping at the first failure.
///
/// All steps are checked before the first runs. A step is an operation's name with its arguments, or with its first
/// argument alone. `${NAME}` reads an environment variable, and `$${NAME}` is that text itself.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Run {
    /// E.g. [{"fill":{"target":"e3","value":"a"}},{"click":"e5"}].
    steps: Vec<Map<String, Value>>,
    /// Keep one per action, as a file.
    #[serde(default)]
    screenshots: bool,
    /// List each action's every request.
    #[serde(default)]
    traffic: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Ran {
    /// How many steps there were.
    total: usize,
    /// Those that ran. Only the last can have failed.
    steps: Vec<RanStep>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct RanStep {
    #[serde(flatten)]
    called: StepResult,
    /// The screenshot and the requests that were asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kept: Vec<StepResult>,
}

impl Run {
    fn prepare(&self, cx: &Context) -> Result<Vec<Prepared>> {
        match self.steps.len() {
            0 => return Err(Error::invalid("steps is empty")),
            n if n > MOST_STEPS => {
                return Err(Error::new(Code::TooLarge, format!("run takes at most {MOST_STEPS} steps, not {n}")));
            }
            _ => {}
        }
        let variables = Variables { given: &Default::default(), client: &cx.client, namespace: cx.namespace()? };
        let prepare = |(index, step): (_, &Map<_, _>)| {
            Step::try_from(Value::from(step.clone()))
                // A flow has filled in its steps' variables already.
                .and_then(|step| if cx.in_flow { Ok(step) } else { step.filled(|name| variables.value(name)) })
                .and_then(|step| cx.prepare_step(&step))
                .map_err(|error| error.within(format_args!("nothing was run, because of step {}", index + 1)))
        };
        self.steps.iter().enumerate().map(prepare).collect()
    }

    /// `cx` shows no pictures: one for every step would fill the reader's context.
    async fn keep(&self, cx: &Context, since: Option<Filter>) -> Vec<StepResult> {
        let wanted = [
            self.screenshots.then(|| ("screenshot", json!({}))),
            since.filter(|_| self.traffic).map(|since| ("requests", json!({ "filter": since }))),
        ];
        let mut kept = Vec::new();
        for (tool, args) in wanted.into_iter().flatten() {
            kept.push(cx.step_result(tool, async { cx.prepare(tool, args)?.run(cx).await }.await));
        }
        kept
    }
}

impl Operation for Run {
    const SPEC: Spec = Spec::destroys("run", Group::Session)
        .by_default()
        .example(r#"{"steps":[{"navigate":"/login"},{"fill":{"target":"textbox \"Password\"","value":"${PASSWORD}"}},{"press":"Enter"}]}"#);
    type Output = Ran;

    /// Each step is judged by itself.
    fn effect(&self) -> Effect {
        Effect::Reads
    }

    fn check(&self, cx: &Context) -> Result<()> {
        self.prepare(&cx.inner()).map(drop)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Other
    }

    async fn run(self, cx: &Context) -> Result<Ran> {
        let mut inner = cx.inner();
        inner.progress = watch::Sender::new(Progress::default());
        let steps = self.prepare(&inner)?;
        // One question covers them all, so that a no leaves nothing half done.
        if cx.needs_approval() && steps.iter().any(|step| step.effect() > Effect::Reads) {
            let args = json!({ "steps": self.steps });
            cx.ask(Self::SPEC.name, &args, cx.question_about(Self::SPEC.name, true, None).await).await?;
            inner.approved = true;
        }
        let mut keeping = inner.clone();
        keeping.extras = Default::default();
        let mut ran = Ran { total: self.steps.len(), steps: Vec::new() };
        for (index, prepared) in steps.into_iter().enumerate() {
            let spec = prepared.definition.spec;
            cx.report(index as u64, ran.total as u64, format!("step {} of {}: {}", index + 1, ran.total, spec.name));
            inner.midway = cx.midway || index + 1 < ran.total;
            let called = cx.step_result(spec.name, prepared.run(&inner).await);
            let since = called.outcome.action.and_then(|id| format!("since:{id}").parse().ok());
            let kept = if spec.needs == Needs::Action || called.failed {
                self.keep(&keeping, since).await
            } else {
                Vec::new()
            };
            ran.steps.push(RanStep { called, kept });
            if ran.outcome().is_failure() {
                break;
            }
        }
        Ok(ran)
    }
}

impl Output for Ran {
    fn render(&self, out: &mut Text) {
        if let Some(last) = self.steps.last().filter(|last| last.called.failed) {
            let unrun = Some(self.total - self.steps.len())
                .filter(|n| *n > 0)
                .map(|n| format!("; {} not run", count(n, "later step")));
            say!(
                out,
                "! step {} of {} ({}) failed{}",
                self.steps.len(),
                self.total,
                last.called.tool,
                unrun.unwrap_or_default()
            );
        }
        for step in &self.steps {
            std::iter::once(&step.called).chain(&step.kept).for_each(|called| called.render(out));
        }
    }

    fn outcome(&self) -> Outcome {
        self.steps.last().map_or(Outcome::passed(), |step| step.called.outcome.clone())
    }
}
