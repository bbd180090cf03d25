//! Filling controls and pressing keys.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, Error, Result, Target};
use tapline_proof::step::Meaning;

use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

/// Set any control: text, select, checkbox ("true"), date, contenteditable. Reports effects.
///
/// The value is read back, and the reply says so if the page kept another. A select takes an option's label or value;
/// where those are ambiguous, `label=…`, `value=…` or `nth=…`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Fill {
    /// As in click; default the focused control.
    target: Option<Target>,
    /// What it should hold; empty to clear it.
    #[schemars(extend("obvious" = true))]
    value: Option<String>,
    /// Type with key events.
    #[serde(default)]
    per_key: bool,
    /// Several controls at once.
    #[serde(default)]
    fields: Vec<Field>,
}

#[derive(Deserialize, JsonSchema)]
struct Field {
    #[schemars(extend("obvious" = true))]
    target: Option<Target>,
    #[schemars(extend("obvious" = true))]
    value: String,
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    per_key: bool,
}

impl Operation for Fill {
    const SPEC: Spec = Spec::acts("fill", Group::Page)
        .needed_for("type enter field input select choose checkbox form")
        .needs(Needs::Action)
        .by_default()
        .positional(2)
        .example(r#"{"target":"textbox \"Email\"","value":"ada@example.test"}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        match (self.value.is_some(), self.fields.is_empty()) {
            (false, true) => {
                Err(Error::invalid("fill needs value, or fields").hint("to clear a control, give an empty value"))
            }
            (has_value, false) if has_value || self.target.is_some() => {
                Err(Error::invalid("give either target and value, or fields"))
            }
            _ => Ok(()),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(self.action())
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(self.action()).await
    }
}

impl Fill {
    fn action(&self) -> Action {
        let one = self.value.clone().map(|value| Field { target: self.target.clone(), value, per_key: false });
        let field = |field: &Field| tapline_model::Field {
            target: field.target.clone(),
            value: field.value.clone(),
            per_key: field.per_key || self.per_key,
            insert: None,
        };
        Action::Fill { fields: one.iter().chain(&self.fields).map(field).collect() }
    }
}

/// Press a key or combination. Reports effects.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Press {
    /// E.g. Enter, Control+a.
    ///
    /// `ControlOrMeta` is Command on macOS and Control elsewhere.
    key: String,
    /// Focus this first.
    target: Option<Target>,
}

impl Operation for Press {
    const SPEC: Spec = Spec::acts("press", Group::Page).needs(Needs::Action).by_default().example(r#"{"key":"Enter"}"#);
    type Output = Effects;

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Press(tapline_model::Press { key: self.key.clone(), target: self.target.clone() }))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::Press(tapline_model::Press { key: self.key, target: self.target })).await
    }
}
