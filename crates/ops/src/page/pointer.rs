//! Clicking, hovering and scrolling.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::{Action, Button, Direction, Error, Modifier, Point, Result, Target};
use tapline_proof::step::Meaning;

use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

/// Click, and report what that caused: requests, errors, page changes.
///
/// It scrolls to the target and waits up to 2 s for it to be visible, enabled and still. A covered target is refused.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Click {
    /// A ref (e7), role "name" (button "Save"), text "…" or css=…; narrow with `>>`.
    target: Option<Target>,
    /// Click twice.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    double: bool,
    /// The mouse button (left).
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    button: Button,
    /// Keys to hold down.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    modifiers: Vec<Modifier>,
    /// Pixels into the target, or the viewport.
    x: Option<f64>,
    /// Pixels down, to go with `x`.
    #[schemars(extend("obvious" = true))]
    y: Option<f64>,
}

impl Operation for Click {
    const SPEC: Spec =
        Spec::acts("click", Group::Page).needs(Needs::Action).by_default().example(r#"{"target":"button \"Save\""}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        match (&self.target, self.x, self.y) {
            (_, Some(_), Some(_)) | (Some(_), None, None) => Ok(()),
            (None, None, None) => Err(Error::invalid("click needs a target, or x and y")
                .hint(r#"a target is a ref (e7), or like button "Save""#)),
            _ => Err(Error::invalid("x and y go together")),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(self.action())
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(self.action()).await
    }
}

impl Click {
    fn action(&self) -> Action {
        Action::Click(tapline_model::Click {
            target: self.target.clone(),
            point: Point::of(self.x, self.y),
            button: self.button,
            double: self.double,
            modifiers: self.modifiers.clone(),
        })
    }
}

/// Move the pointer onto an element, and report what that caused.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Hover {
    /// The element.
    target: Target,
}

impl Operation for Hover {
    const SPEC: Spec =
        Spec::acts("hover", Group::Page).needs(Needs::Action).example(r#"{"target":"link \"Products\""}"#);
    type Output = Effects;

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Hover { target: self.target.clone() })
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::Hover { target: self.target }).await
    }
}

/// Scroll the page or a container, or bring an element into view.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Scroll {
    /// Which way (down, when there is no target).
    direction: Option<Direction>,
    /// With a direction, the container or anything in it. Without one, the element to bring into view.
    target: Option<Target>,
    /// How far; most of a screenful by default.
    pixels: Option<u32>,
}

impl Operation for Scroll {
    const SPEC: Spec =
        Spec::acts("scroll", Group::Page).needs(Needs::Action).example(r#"{"direction":"down","target":"dialog"}"#);
    type Output = Effects;

    fn meaning(&self) -> Meaning {
        Meaning::Input(self.action())
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(self.action()).await
    }
}

impl Scroll {
    fn action(&self) -> Action {
        let direction = self.direction.or((self.target.is_none() || self.pixels.is_some()).then_some(Direction::Down));
        Action::Scroll(tapline_model::Scroll { target: self.target.clone(), direction, pixels: self.pixels })
    }
}
