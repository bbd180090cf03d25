//! What can stand between an input and its target, and how each is explained.

use serde::Deserialize;
use serde_json::json;
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Element, Error};

use crate::Page;
use crate::line::Line;
use crate::world::World;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    Gone,
    Hidden { by: String },
    Clipped { by: String },
    Disabled,
    ReadOnly,
    Inert,
    Outside,
    NoPointer,
    NativeOption,
    Unfocusable,
    LosesFocus,
    Unfillable,
    File,
    Covered { by: String, line: Option<Box<Line>> },
}

impl Page {
    pub(crate) fn refusal(&self, world: &World, element: &Element, obstacle: Obstacle) -> Error {
        let refuse = |why: &str, hint: &str| Error::new(Code::NotActionable, format!("{element} {why}")).hint(hint);
        match obstacle {
            Obstacle::Gone => Error::new(Code::StaleRef, "the element left the page").next(
                "see what is there now",
                "snapshot",
                json!({}),
            ),
            Obstacle::Hidden { by } => refuse(&format!("is hidden, by {}", inline(&by, 80)), "open what holds it"),
            Obstacle::Clipped { by } => refuse(
                &format!("is clipped by {}, and no scrollbar brings it into view", inline(&by, 100)),
                "if a hover, a drag, the wheel or a button moves it there, do that first; or else fix the layout",
            ),
            Obstacle::Disabled => refuse("is disabled", "do what enables it first, such as completing its form"),
            Obstacle::ReadOnly => refuse("is read-only", "if it opens a picker, click it instead"),
            Obstacle::Inert => refuse("is inert, or behind a modal", "close the modal first"),
            Obstacle::Outside => refuse("cannot be scrolled into view", "open what holds it, or use the keyboard"),
            Obstacle::NoPointer => refuse("takes no pointer events", "it may be disabled by its style"),
            Obstacle::NativeOption => refuse("is in a native select", "fill the select with the option's label"),
            Obstacle::Unfocusable => refuse("cannot take the focus", "click it, or press the key with no target"),
            Obstacle::LosesFocus => {
                refuse("loses the focus to another element, so nothing was typed", "see which has it")
            }
            Obstacle::Unfillable => refuse("is not a control that takes a value", "name the field itself, or click it"),
            Obstacle::File => refuse("is a file input", "it takes files, not text"),
            Obstacle::Covered { by, line } => {
                let mut message = format!("{element} is covered by {}", inline(&by, 80));
                if let Some(line) = line {
                    let Element { role, name, reference, .. } = self.show(world, &line).element;
                    let name = if name.is_empty() { name } else { format!(" {}", quote(&name, 80)) };
                    message += &format!(" ({role}{name}{})", reference.map(|it| format!(" {it}")).unwrap_or_default());
                }
                Error::new(Code::Covered, message)
                    .hint("a user's click would land on that; dismiss it, or fix the layout")
            }
        }
    }
}

impl Obstacle {
    /// Waiting will not help.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::NativeOption | Self::Unfillable | Self::File)
    }
}
