//! Running a script in the page.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, Result, Script, Target};

use crate::arguments::check_ms;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Effect, Group, Needs, Spec};

/// Run JavaScript in the page; gives its result and effects.
///
/// Promises are awaited. Known secrets are masked in the result, but a script can read and encode anything that the
/// page can.
#[derive(Deserialize, JsonSchema)]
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

    async fn run(self, cx: &Context) -> Result<Effects> {
        let Self { expression, target, timeout_ms, pure } = self;
        cx.perform(Action::Evaluate(Script { expression, target, timeout_ms, pure })).await
    }
}
