//! Running a user's script among the page's own, and making its result readable.

mod proof;
mod pure;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tapline_cdp::{Ignored, Session};
use tapline_model::text::inline;
use tapline_model::{Code, Context, Error, Ref, Result, Script};

use crate::resolve::care_for;
use crate::world::{Handles, Outcome, Remote, Resolved, Thrown};
use crate::{Page, despite_navigation, link};

/// A page that does not answer in this time, once a script's deadline has passed, is still running it.
const STUCK: Duration = Duration::from_millis(250);
/// A script that takes longer is not proved to only read.
const PROOF_TIME: Duration = Duration::from_millis(200);
/// Carries the target from one command to the next; the script's first statement removes it.
const SLOT: &str = "globalThis[Symbol.for('tapline.el')]";

#[derive(Clone, Debug, PartialEq)]
pub struct Evaluated {
    /// `None` is `undefined`.
    pub value: Option<Value>,
}

/// Where a script runs.
pub(crate) struct Stage {
    session: Session,
    context: Option<i64>,
    element: Option<String>,
    handles: Handles,
    deadline: Duration,
}

impl Page {
    /// Runs an expression, statements, or a function to call, in the page's main world; in the target's frame if
    /// there is a target.
    pub async fn evaluate(&self, script: &Script, deadline: Duration) -> Result<Evaluated> {
        let stage = despite_navigation(|| self.stage(script, deadline)).await?;
        let (source, is_pure, dialogs) = (script.expression.trim().to_owned(), script.pure, self.dialogs.clone());
        let dialogs_before = dialogs.load(Relaxed);
        // A task of its own, so that the deadline holds though the call is cancelled.
        let run = tokio::spawn(async move {
            let running = async { if is_pure { stage.run_pure(&source).await } else { stage.run(&source).await } };
            match tokio::time::timeout(deadline, running).await {
                Ok(result) => result,
                Err(_) if dialogs.load(Relaxed) != dialogs_before => {
                    Err(Error::new(Code::Timeout, "the script is waiting for a dialog"))
                }
                Err(_) => Err(stage.give_up().await),
            }
        });
        run.await.or_code(Code::Internal, "running the script")?
    }

    /// Whether the browser can prove that the script, run now, changes nothing. Finding out changes nothing either.
    pub async fn only_reads(&self, script: &Script) -> bool {
        match self.stage(script, PROOF_TIME).await {
            Ok(stage) => stage.only_reads(script.expression.trim()).await.unwrap_or(false),
            Err(_) => false,
        }
    }

    pub(crate) async fn stage(&self, script: &Script, deadline: Duration) -> Result<Stage> {
        let on = |session: &Session| Stage {
            session: session.clone(),
            context: None,
            element: None,
            handles: Handles::new(session),
            deadline,
        };
        let Some(target) = &script.target else { return Ok(on(&self.session)) };
        let view = self.survey(care_for(Some(target))).await?;
        let found = self.resolve(&view, target).await?;
        let world = &view.frames[found.frame].world;
        let mut stage = on(&world.session);
        if found.frame != 0 {
            let context = self.frames.lock().contexts.get(&(world.session.id().clone(), world.frame.clone())).copied();
            stage.context = Some(context.ok_or_else(|| {
                Error::new(Code::Browser, "the target's frame runs no scripts").hint("take a snapshot of it instead")
            })?);
        }
        let node = world.describe(found.node).await?.backend_node_id;
        let node = json!({ "backendNodeId": node, "objectGroup": stage.handles.group });
        stage.element = world.session.call::<Resolved>("DOM.resolveNode", node).await?.object.object_id;
        Ok(stage)
    }
}

impl Stage {
    /// Calls one of our own functions with the element, if there is one, and `argument`.
    pub(crate) async fn call_with_element(&self, function: &str, argument: Value) -> Result<Value> {
        let (this, element) = match &self.element {
            Some(element) => (Some(element.clone()), json!({ "objectId": element })),
            None => (self.call("Runtime.evaluate", json!({ "expression": "({})" }), "").await?.object_id, json!({})),
        };
        let command = json!({
            "objectId": this, "functionDeclaration": function, "returnByValue": true,
            "arguments": [element, { "value": argument }],
        });
        Ok(self.call("Runtime.callFunctionOn", command, "").await?.value)
    }

    async fn run(&self, source: &str) -> Result<Evaluated> {
        let mut body = self.statements(source).await?;
        if let Some(element) = &self.element {
            let park = format!("function () {{ {SLOT} = this; }}");
            self.session.send("Runtime.callFunctionOn", json!({ "objectId": element, "functionDeclaration": park }));
            body = format!("const el = {SLOT}; void delete {SLOT}; {{ {body}\n}}");
        }
        // The block keeps the script's declarations from colliding with the page's, or with the next script's.
        let mut command = json!({ "expression": format!("{{ {body}\n}}"), "replMode": true, "userGesture": true });
        // Chrome ignores this. The extension may not end a script later, and makes a time limit of it.
        command["limitMs"] = json!((self.deadline + 6 * STUCK).as_millis() as u64);
        if let Some(context) = self.context {
            command["contextId"] = json!(context);
        }
        let result = self.call("Runtime.evaluate", command, source).await?;
        let Some(object) = &result.object_id else { return Ok(primitive(result)) };

        // A function that the script merely mentions, such as `fetch`, is shown and not called.
        let called = result.kind == "function" && result.description.as_deref().is_some_and(|it| source.contains(it));
        let element = self.element.as_ref().map_or(json!({}), |element| json!({ "objectId": element }));
        let command = json!({
            "objectId": object, "functionDeclaration": *link::READABLE, "returnByValue": true, "userGesture": true,
            "arguments": [{ "objectId": object }, { "value": called }, element],
        });
        Ok(primitive(self.call("Runtime.callFunctionOn", command, source).await?))
    }

    /// Statements whose completion value is the script's result. Trying forms by running them could run one twice.
    async fn statements(&self, source: &str) -> Result<String> {
        // Awaiting at once keeps a rejection from being logged as the page's own unhandled one.
        let expression = format!("await ({}\n)", source.trim_end_matches(';'));
        if self.syntax_error(format!("async () => {expression}")).await?.is_none() {
            return Ok(expression);
        }
        // Only a function may `return`. Outside one the compiler rejects `await` too, which the console's mode allows.
        let plain = source.replace("for await", "for").replace("await", "void");
        let Some(thrown) = self.syntax_error(plain).await? else { return Ok(source.to_owned()) };
        let function = format!("(async () => {{ {source}\n}})()");
        match self.syntax_error(function.clone()).await? {
            None => Ok(format!("await {function}")),
            Some(inside) => Err(failure(if source.contains("return") { inside } else { thrown }, source)),
        }
    }

    async fn syntax_error(&self, source: String) -> Result<Option<Thrown>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Compiled {
            exception_details: Option<Thrown>,
        }
        let script = json!({ "expression": source, "sourceURL": "", "persistScript": false });
        Ok(self.session.call::<Compiled>("Runtime.compileScript", script).await?.exception_details)
    }

    async fn call(&self, method: &'static str, mut command: Value, source: &str) -> Result<Remote> {
        command["objectGroup"] = json!(self.handles.group);
        command["awaitPromise"] = json!(true);
        match self.session.call_within::<Outcome>(self.deadline + STUCK, method, command).await {
            Ok(Outcome { exception_details: Some(thrown), .. }) => Err(failure(thrown, source)),
            Ok(outcome) => Ok(outcome.result),
            Err(tapline_cdp::Error::Refused { message, .. }) => {
                Err(Error::new(Code::ScriptFailed, format!("the script's result was lost: {}", inline(&message, 200)))
                    .hint("if it navigates, let it return first"))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Terminating an idle page would end its next script instead, so this first asks whether it is stuck.
    async fn give_up(&self) -> Error {
        let seconds = self.deadline.as_secs_f32();
        let ping = self.session.call_within::<Ignored>(STUCK, "Runtime.evaluate", json!({ "expression": "0" }));
        if ping.await.is_ok() {
            return Error::new(Code::Timeout, format!("the script's promise did not settle within {seconds} s"))
                .hint("return sooner, or allow more time");
        }
        let ended = self.session.call_within::<Ignored>(40 * STUCK, "Runtime.terminateExecution", json!({})).await;
        if let Err(tapline_cdp::Error::Declined(why)) = ended {
            return why;
        }
        Error::new(Code::Timeout, format!("the script was still running after {seconds} s, and was terminated"))
            .hint("look for an endless loop")
    }
}

fn primitive(result: Remote) -> Evaluated {
    let value = result.unserializable_value.map_or(result.value, Value::String);
    Evaluated { value: (result.kind != "undefined").then_some(value) }
}

fn failure(thrown: Thrown, source: &str) -> Error {
    let what = match thrown.exception {
        Some(Remote { description: Some(description), subtype, .. }) if subtype.as_deref() == Some("error") => {
            description.split("\n    at ").next().unwrap_or_default().to_owned()
        }
        Some(Remote { description: Some(description), .. }) => description,
        Some(Remote { value, .. }) => value.to_string(),
        None => thrown.text,
    };
    let error = Error::new(Code::ScriptFailed, format!("the script threw {}", inline(&what, 600)));
    match ref_in(source) {
        Some(reference) => error.hint(format!(
            "a ref is not a selector or a variable: pass {reference} as `target`, and the script gets it as `el`"
        )),
        None => error,
    }
}

/// A ref that the script treats as something of the page's.
fn ref_in(source: &str) -> Option<Ref> {
    let mut words = source.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$'));
    words.find_map(|word| word.parse().ok().filter(|_| word.starts_with('e')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_is_noticed_only_as_a_word_of_its_own() {
        assert_eq!(ref_in("document.querySelector('[ref=e7]')"), Some(Ref(7)));
        assert_eq!(ref_in("e12.click()"), Some(Ref(12)));
        assert_eq!(ref_in("page2.size = 1e3 + $e4 + E5"), None);
    }
}
