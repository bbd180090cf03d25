//! Dragging, touching, and clicking until gone.

use tapline_model::{Action, Direction, Drag, Error, Exhaust, Result, Stroke, Target, Touch};
use tapline_proof::step::Meaning;

use crate::arguments::check_range;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

impl Operation for Drag {
    const SPEC: Spec = Spec::acts("drag", Group::Input)
        .needs(Needs::Action)
        .positional(2)
        .example(r#"{"target":"listitem \"Milk\"","to":"list \"Done\""}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        check_place(["target", "x", "y"], &self.target, self.x, self.y)?;
        check_place(["to", "to_x", "to_y"], &self.to, self.to_x, self.to_y)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Drag(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::Drag(self)).await
    }
}

impl Operation for Touch {
    const SPEC: Spec = Spec::acts("touch", Group::Input)
        .needs(Needs::Action)
        .positional(2)
        .example(r#"{"gesture":"swipe","target":"css=.carousel","direction":"left"}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        let swipes = self.gesture == Stroke::Swipe;
        let (has_way, has_end) = (self.direction.is_some() || self.pixels.is_some(), self.to_x.or(self.to_y).is_some());
        if swipes && !has_end && matches!(self.direction, None | Some(Direction::Top | Direction::Bottom)) {
            return Err(Error::invalid("a swipe needs a direction: up, down, left or right; or to_x and to_y"));
        }
        let strays = [
            (self.to_x.is_some() != self.to_y.is_some(), "to_x and to_y go together"),
            (has_end && (has_way || !swipes), "to_x and to_y are for a swipe with no direction"),
            (!swipes && has_way, "direction and pixels are for swipe"),
            (self.gesture != Stroke::Pinch && self.scale.is_some(), "scale is for pinch"),
            (self.gesture != Stroke::LongPress && self.hold_ms.is_some(), "hold_ms is for long_press"),
        ];
        if let Some((_, why)) = strays.into_iter().find(|(stray, _)| *stray) {
            return Err(Error::invalid(why));
        }
        check_range("pixels", self.pixels, 1, 10_000)?;
        check_range("scale", self.scale, 0.1, 10.0)?;
        check_range("hold_ms", self.hold_ms, 1, 30_000)?;
        check_place(["target", "x", "y"], &self.target, self.x, self.y)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Touch(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::Touch(self)).await
    }
}

impl Operation for Exhaust {
    const SPEC: Spec =
        Spec::acts("exhaust", Group::Input).needs(Needs::Action).example(r#"{"target":"button \"Load more\""}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("limit", self.limit, 1, 1000)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Exhaust(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        cx.perform(Action::Exhaust(self)).await
    }
}

fn check_place(names: [&str; 3], target: &Option<Target>, x: Option<f64>, y: Option<f64>) -> Result<()> {
    let [element, across, down] = names;
    match (target, x, y) {
        (_, Some(_), Some(_)) | (Some(_), None, None) => Ok(()),
        (None, None, None) => Err(Error::invalid(format!("give {element}, or {across} and {down}"))),
        _ => Err(Error::invalid(format!("{across} and {down} go together"))),
    }
}
