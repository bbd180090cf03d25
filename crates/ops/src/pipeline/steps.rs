//! The pipeline as `proof` reaches it: a step is read, held to policy and run as any other call is.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};
use tapline_engine::{Client, KeptCall, KeptEnd, Namespace};
use tapline_model::{Error, Result};
use tapline_proof::Operations;
use tapline_proof::step::{Meaning, Parsed, Step, StepResult};
use tapline_rules::Rule;

use crate::context::Context;
use crate::registry::{Prepared, Produced};
use crate::rules::Mock;
use crate::{Definition, arguments, definition};

pub(crate) struct Steps {
    caller: Context,
    /// What each step runs in. Its pictures and progress go nowhere.
    inner: Context,
    namespace: Arc<Namespace>,
}

impl Context {
    pub(crate) fn steps(&self) -> Result<Steps> {
        let mut inner = self.inner();
        inner.in_flow = true;
        inner.midway = true;
        inner.extras = Arc::default();
        inner.progress = Default::default();
        Ok(Steps { caller: self.clone(), inner, namespace: self.namespace()?.clone() })
    }

    /// Its variables have been filled in.
    pub(crate) fn prepare_step(&self, step: &Step) -> Result<Prepared> {
        let (definition, args) = named(step)?;
        if let Some(name) = arguments::decimal_for_text(definition.arguments(), &args).filter(|_| self.in_flow) {
            return Err(Error::invalid(format!("{name} is a number, in which 1.10 and 1.1 are the same"))
                .hint("put it in quotes"));
        }
        self.prepare(definition.spec.name, args)
    }

    pub(crate) fn step_result(&self, tool: &str, result: Result<Produced>) -> StepResult {
        match result {
            Ok(Produced { output, outcome }) => StepResult::of_output(tool, output, outcome),
            Err(error) => StepResult::of_error(tool, self.spelled(error)),
        }
    }

    /// Runs a call, and keeps it in the history that flows and cases are made from.
    pub(crate) async fn keeping(
        &self,
        operation: &'static str,
        mut args: Map<String, Value>,
        meaning: &Meaning,
        call: impl Future<Output = Result<Produced>>,
    ) -> Result<Produced> {
        let before = self.tab().ok();
        if let Some((target, tab)) = meaning.targets().into_iter().find(|target| target.has_ref()).zip(before.as_ref())
            && let Ok(Some(durable)) = tab.durable(target).await
        {
            args.insert("target".into(), json!(durable));
        }
        let produced = call.await;
        let end = match &produced {
            Ok(produced) if produced.outcome.is_failure() => KeptEnd::Unmet,
            Ok(_) => KeptEnd::Succeeded,
            Err(_) => KeptEnd::Failed,
        };
        // The call may have closed its tab, or opened the first.
        if let Some(tab) = before.or_else(|| self.tab().ok()) {
            let namespace = self.namespace()?;
            namespace.history.keep(KeptCall { after: namespace.timeline.head(), tab: tab.id(), operation, args, end });
        }
        produced
    }
}

impl Steps {
    /// For steps that are only read, and so need no leave to act.
    pub(crate) fn never_run(mut self) -> Self {
        self.inner.readonly = false;
        self
    }
}

impl Operations for Steps {
    fn client(&self) -> &Arc<Client> {
        &self.caller.client
    }

    fn namespace(&self) -> &Arc<Namespace> {
        &self.namespace
    }

    fn parse(&self, step: &Step) -> Result<Parsed> {
        let (definition, args) = named(step)?;
        Ok(definition.parse(args)?.parsed())
    }

    fn check(&self, step: &Step) -> Result<Parsed> {
        Ok(self.inner.prepare_step(step)?.parsed())
    }

    fn run<'a>(&'a self, client: &'a Arc<Client>, step: &'a Step, settle_ms: Option<u64>) -> BoxFuture<'a, StepResult> {
        Box::pin(async move {
            let mut cx = self.inner.clone();
            cx.client = client.clone();
            match cx.prepare_step(step) {
                Ok(mut prepared) => {
                    prepared.scoped.settle_ms = settle_ms.or(prepared.scoped.settle_ms);
                    cx.step_result(prepared.definition.spec.name, prepared.run(&cx).await)
                }
                Err(error) => cx.step_result(&step.operation, Err(error)),
            }
        })
    }

    fn shorten(&self, mut step: Step) -> Step {
        let first = definition(&step.operation).ok().and_then(|definition| definition.arguments().first());
        let only = step.args.as_object().filter(|args| args.len() == 1);
        if let Some(value) =
            only.zip(first).and_then(|(args, first)| args.get(&first.name)).filter(|it| !it.is_object())
        {
            step.args = value.clone();
        }
        step
    }

    fn step_for(&self, rule: &Rule) -> Step {
        let call = Mock::call_for(rule);
        Step::new(&call.tool, call.args)
    }

    fn report(&self, done: u64, total: u64, message: String) {
        self.caller.report(done, total, message);
    }
}

/// A step may give its first argument alone.
fn named(step: &Step) -> Result<(&'static Definition, Value)> {
    let definition = definition(&step.operation)?;
    let args = step.args.clone();
    Ok(match definition.arguments().first().filter(|_| !args.is_null() && !args.is_object()) {
        Some(first) => (definition, json!({ &first.name: args })),
        None => (definition, args),
    })
}
