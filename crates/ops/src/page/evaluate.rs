//! Running a script in the page.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, Result, Script, Target};

use crate::arguments::check_ms;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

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
}

impl Operation for Evaluate {
    const SPEC: Spec = Spec::acts("evaluate", Group::Page)
        .needs(Needs::Action)
        .by_default()
        .example(r#"{"expression":"el.validity.valid","target":"e7"}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        let Self { expression, target, timeout_ms } = self;
        cx.perform(Action::Evaluate(Script { expression, target, timeout_ms })).await
    }
}
