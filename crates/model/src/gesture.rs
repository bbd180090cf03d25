//! The rarer actions. Each type is also its operation's input, so a stored action is a flow's step as it stands.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Direction, Point, Target, is_default};

/// Drag from one element or point to another, and report what that caused.
///
/// It moves in steps, and serves both HTML5 drag and drop and code that follows the pointer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Drag {
    /// What to pick up.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    /// Where to drop it.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<Target>,
    /// Pixels into `target`, or the viewport.
    #[serde(skip_serializing_if = "is_default")]
    pub x: Option<f64>,
    /// Pixels down, to go with `x`.
    #[serde(skip_serializing_if = "is_default")]
    pub y: Option<f64>,
    /// Pixels into `to`, or the viewport.
    #[serde(skip_serializing_if = "is_default")]
    pub to_x: Option<f64>,
    /// Pixels down, to go with `to_x`.
    #[serde(skip_serializing_if = "is_default")]
    pub to_y: Option<f64>,
}

/// Tap, swipe, pinch or long-press with a finger, and report what that caused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Touch {
    /// What the finger does.
    pub gesture: Stroke,
    /// Where it lands.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    /// Pixels into the target, or the viewport.
    #[serde(default, skip_serializing_if = "is_default")]
    pub x: Option<f64>,
    /// Pixels down, to go with `x`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub y: Option<f64>,
    /// The way that a swiping finger moves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub direction: Option<Direction>,
    /// How far it swipes (200).
    #[serde(default, skip_serializing_if = "is_default")]
    pub pixels: Option<u32>,
    /// Where in the viewport a swipe ends, in place of a direction.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to_x: Option<f64>,
    /// Pixels down, to go with `to_x`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to_y: Option<f64>,
    /// How much a pinch spreads the fingers; below 1 it closes them (2).
    #[serde(default, skip_serializing_if = "is_default")]
    pub scale: Option<f64>,
    /// How long a long press lasts (800).
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stroke {
    Tap,
    Swipe,
    Pinch,
    LongPress,
}

/// Click an element such as "Load more" until it is gone or disabled, and report what that caused.
///
/// The page settles between clicks. It fails if the element is still there after the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exhaust {
    /// The element; by role and name if the page replaces it.
    pub target: Target,
    /// The most clicks (50).
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<u32>,
}

/// Give files to a file input, hidden or not, or to the chooser that an element opens. Reports effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    /// The files; none empties the input. Over MCP they must be within the file roots.
    pub paths: Vec<PathBuf>,
    /// A file input, or what a user would click. By default the page's only file input.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
    /// Where `paths` lead for this client, once they are allowed. Another machine resolves them afresh.
    #[serde(skip)]
    pub allowed: Vec<PathBuf>,
}

/// Change an element's text, HTML or attributes, or remove it. Reports effects.
///
/// The change lasts until the page loads again, or its framework draws over it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DomEdit {
    /// The element; a hidden one by `css=`.
    pub target: Target,
    /// Text in place of its content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub text: Option<String>,
    /// HTML in place of its content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub html: Option<String>,
    /// Attributes to set, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attributes: BTreeMap<String, String>,
    /// Attributes to take off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remove_attributes: Vec<String>,
    /// Take the element out of the page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub remove: bool,
}

/// Change the last CSS rule that has a selector, or add one. Reports effects.
///
/// The change lasts until the page loads again. No file is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CssEdit {
    /// The rule's selector.
    pub selector: String,
    /// Values by property, which may end in !important. An empty value removes the property.
    pub properties: BTreeMap<String, String>,
    /// An element in the frame or shadow root whose rules are meant.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Target>,
}

/// Where a fill puts its text, when it keeps the rest. With nothing set, at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Insertion {
    /// In UTF-16 units.
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<u32>,
    /// The end of what is replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub at_caret: bool,
}

impl Point {
    pub fn of(x: Option<f64>, y: Option<f64>) -> Option<Self> {
        x.zip(y).map(|(x, y)| Self { x, y })
    }

    /// The point that is this share of the way to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        Self { x: self.x + (other.x - self.x) * share, y: self.y + (other.y - self.y) * share }
    }
}
