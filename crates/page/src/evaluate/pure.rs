//! Running a script under V8's check for side effects, which ends it before the first thing that could change the page.

use serde_json::{Value, json};
use tapline_model::text::inline;
use tapline_model::{Code, Context, Error, Result};

use super::{Evaluated, Stage};
use crate::link;
use crate::world::Outcome;

/// The check does not cover the evaluation of a function's declaration, so the script is never pasted into one. The
/// constructor only compiles, and refuses a text that would close the function early.
const COMPILE: &str = "function (_, source) {
  const Compiled = (function () {}).constructor;
  try { return new Compiled('el', `return (${source.replace(/;+$/, '')}\n)`); }
  catch { return new Compiled('el', source); }
}";

impl Stage {
    pub(super) async fn run_pure(&self, source: &str) -> Result<Evaluated> {
        let mut anchor = json!({ "expression": "({})" });
        if let Some(context) = self.context {
            anchor["contextId"] = json!(context);
        }
        let anchor = self.call("Runtime.evaluate", anchor, source).await?.object_id;
        let compile =
            json!({ "objectId": anchor, "functionDeclaration": COMPILE, "arguments": [{}, { "value": source }] });
        let script = self.call("Runtime.callFunctionOn", compile, source).await?.object_id;
        let element = self.element.as_ref().map_or(json!({}), |element| json!({ "objectId": element }));
        let run = json!({
            "objectId": script, "functionDeclaration": *link::PURE, "arguments": [element], "throwOnSideEffect": true,
        });
        let outcome: Outcome = self.session.call_within(self.deadline * 2, "Runtime.callFunctionOn", run).await?;
        // The script's own errors are caught, so this can only be the check's.
        let Some(text) = outcome.result.value.as_str().filter(|_| outcome.exception_details.is_none()) else {
            let error =
                Error::new(Code::Denied, "the browser cannot prove that the script changes nothing, so it was stopped");
            return Err(error.hint("only read: no assignment to the page's objects, request, timer or await"));
        };
        let mut ended: Value =
            serde_json::from_str(text).or_code(Code::ScriptFailed, "the script's result was lost")?;
        match ended["threw"].as_str() {
            Some(thrown) => Err(Error::new(Code::ScriptFailed, format!("the script threw {}", inline(thrown, 600)))),
            None => Ok(Evaluated { value: ended.get_mut("value").map(Value::take) }),
        }
    }
}
