//! Proving that a script only reads, by a trial run that V8 ends before the first thing that could change the page.

use serde_json::json;
use tapline_model::{Code, Result};

use super::{SLOT, Stage};
use crate::world::Outcome;

impl Stage {
    /// False where it cannot be proved, as for a script that awaits.
    pub(super) async fn only_reads(&self, source: &str) -> Result<bool> {
        if self.statements(source).await.is_err_and(|error| error.code == Code::ScriptFailed) {
            return Ok(true);
        }
        let Some(mut body) = self.without_await(source).await? else { return Ok(false) };
        if let Some(element) = &self.element {
            let park = format!("function () {{ {SLOT} = this; }}");
            self.session.send("Runtime.callFunctionOn", json!({ "objectId": element, "functionDeclaration": park }));
            body = format!("const el = {SLOT}; {{ {body}\n}}");
        }
        let mut trial = json!({
            "expression": format!("{{ {body}\n}}"), "throwOnSideEffect": true, "silent": true,
            "objectGroup": self.handles.group, "timeout": self.deadline.as_millis() as u64,
        });
        if let Some(context) = self.context {
            trial["contextId"] = json!(context);
        }
        let outcome = self.session.call_within::<Outcome>(self.deadline * 2, "Runtime.evaluate", trial);
        if let Some(element) = &self.element {
            let unpark = format!("function () {{ delete {SLOT}; }}");
            self.session.send("Runtime.callFunctionOn", json!({ "objectId": element, "functionDeclaration": unpark }));
        }
        let outcome = outcome.await?;
        Ok(match outcome.exception_details {
            // V8 ends a trial with an `EvalError`. What the script throws by itself, it throws before any change.
            Some(thrown) => thrown.exception.and_then(|it| it.class_name).is_some_and(|class| class != "EvalError"),
            None => outcome.result.kind != "function" && outcome.result.subtype.as_deref() != Some("promise"),
        })
    }

    /// The script in a form that ends at once. Statements stay outside a function, where `var` writes to the page.
    async fn without_await(&self, source: &str) -> Result<Option<String>> {
        let argument = if self.element.is_some() { "el" } else { "" };
        let call = format!("(result) => (typeof result === 'function' ? result({argument}) : result)");
        let forms = [
            format!("({call})(({}\n))", source.trim_end_matches(';')),
            source.to_owned(),
            format!("(() => {{ {source}\n}})()"),
        ];
        for form in forms {
            if self.syntax_error(form.clone()).await?.is_none() {
                return Ok(Some(form));
            }
        }
        Ok(None)
    }
}
