//! What a page's components and layout did, beside what a snapshot shows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::inline;
use crate::{Frame, Variable};

const VALUE_CHARS: usize = 120;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum RenderEvent {
    /// One piece of a component's state, before an action and after it.
    State { component: String, from: Variable, to: Variable },
    /// A component sets this state again as soon as it has rendered.
    Loop {
        component: String,
        state: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        frame: Option<Frame>,
    },
    /// An element makes the page scroll sideways. Lengths are in CSS pixels.
    Overflow { element: String, width: u32, right: u32, viewport: u32 },
}

impl std::fmt::Display for RenderEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::State { component, from, to } => {
                let (name, old, new) = (inline(&from.name, 80), from.shown(VALUE_CHARS), to.shown(VALUE_CHARS));
                write!(f, "{} {name}: {old} → {new}", inline(component, 80))
            }
            Self::Loop { component, state, frame } => {
                write!(f, "{} sets {} again after each render", inline(component, 80), inline(state, 80))?;
                frame.iter().try_for_each(|frame| write!(f, ", at {}", inline(&frame.place(""), 160)))
            }
            Self::Overflow { element, width, right, viewport } => {
                let how = if width > viewport { format!("is {width} px wide") } else { format!("ends at {right} px") };
                write!(f, "{} {how} in a viewport of {viewport} px, so the page scrolls sideways", inline(element, 120))
            }
        }
    }
}
