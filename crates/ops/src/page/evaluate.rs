//! Running a script in the page.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, Result, Script, Target};
use tapline_proof::step::Meaning;

use crate::arguments::check_ms;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Effect, Group, Needs, Spec};

const PROOF_TIMEOUT: Duration = Duration::from_millis(500);

/// Run JavaScript in the page; gives its result and effects.
///
/// Promises are awaited. Known secrets are masked in the result, but a script can read and encode anything that the
/// page can.
#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct Evaluate {
    /// An expression, statements, or a function to call.
    #[schemars(extend("obvious" = true))]
    expression: String,
    /// An element, passed as `el`.
    ///
    /// A function gets it as its argument too. The script runs in that element's frame.
    target: Option<Target>,
    /// End the script after this long (30000).
    #[schemars(extend("obvious" = true))]
    timeout_ms: Option<u64>,
    /// Stop the script before anything that could change the page. A read-only client's scripts always run so.
    ///
    /// The browser is the judge. Nothing is awaited, and statements give a result only by `return`.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    pure: bool,
}

impl Operation for Evaluate {
    const SPEC: Spec = Spec::acts("evaluate", Group::Page)
        .needs(Needs::Action)
        .by_default()
        .confinable()
        .example(r#"{"expression":"el.validity.valid","target":"e7"}"#);
    type Output = Effects;

    fn effect(&self) -> Effect {
        if self.pure { Effect::Reads } else { Effect::Acts }
    }

    fn confine(&mut self) {
        self.pure = true;
    }

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Evaluate(self.script()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        let tab = cx.tab()?;
        let mut script = self.script();
        // A saved flow may leave out a script only with this proof.
        if !self.pure && !cx.in_flow {
            let proof =
                tokio::time::timeout(PROOF_TIMEOUT, tab.guard(async { Ok(tab.page().only_reads(&script).await) }));
            script.only_reads = matches!(proof.await, Ok(Ok(true)));
        }
        cx.perform_in(&tab, Action::Evaluate(script)).await
    }
}

impl Evaluate {
    fn script(&self) -> Script {
        let Self { expression, target, timeout_ms, pure } = self.clone();
        Script { expression, target, timeout_ms, pure, only_reads: false }
    }
}
