//! What was done to a page, as data: the same value is executed and stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ActionId, Element, Error, Seq, Target, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Navigate(Navigate),
    Click(Click),
    Hover { target: Target },
    Scroll(Scroll),
    Press(Press),
    Fill { fields: Vec<Field> },
    Dialog(Answer),
    Evaluate(Script),
    Edit(crate::Edit),
    Drag(crate::Drag),
    Touch(crate::Touch),
    Exhaust(crate::Exhaust),
    Upload(crate::Upload),
    DomEdit(crate::DomEdit),
    CssEdit(crate::CssEdit),
}

impl Action {
    /// The target of one of its inputs: a fill has one for each field, and a drag one for each end.
    pub fn target(&self, input: usize) -> Option<&Target> {
        match self {
            Self::Click(Click { target, .. })
            | Self::Scroll(Scroll { target, .. })
            | Self::Press(Press { target, .. })
            | Self::Touch(crate::Touch { target, .. })
            | Self::Upload(crate::Upload { target, .. })
            | Self::CssEdit(crate::CssEdit { target, .. })
            | Self::Evaluate(Script { target, .. }) => target.as_ref(),
            Self::Hover { target }
            | Self::Exhaust(crate::Exhaust { target, .. })
            | Self::DomEdit(crate::DomEdit { target, .. }) => Some(target),
            Self::Drag(drag) => if input == 0 { &drag.target } else { &drag.to }.as_ref(),
            Self::Fill { fields } => fields.get(input)?.target.as_ref(),
            Self::Edit(edit) => edit.target.as_ref(),
            Self::Navigate(_) | Self::Dialog(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Navigate {
    /// A URL, or `back`, `forward` or `reload`.
    pub url: String,
    /// Bypass the cache.
    #[serde(skip_serializing_if = "is_default")]
    pub hard: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Click {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// CSS pixels from the target's top left corner, or from the viewport's when there is no target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub point: Option<Point>,
    #[serde(skip_serializing_if = "is_default")]
    pub button: Button,
    #[serde(skip_serializing_if = "is_default")]
    pub double: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<Modifier>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    #[default]
    Left,
    Right,
    Middle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Modifier {
    Alt,
    Control,
    Meta,
    Shift,
}

/// With a direction, scrolls the target's container, or the page. With a target alone, brings it into view.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scroll {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// How far; most of one screenful when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pixels: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Down,
    Up,
    Left,
    Right,
    Top,
    Bottom,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Press {
    /// A key or a combination, such as `Enter` or `Control+a`.
    pub key: String,
    /// Focused first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Field {
    /// The focused control when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    pub value: String,
    /// Type with key events, one character at a time.
    #[serde(skip_serializing_if = "is_default")]
    pub per_key: bool,
    /// Where the value goes, if it does not replace all of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insert: Option<crate::Insertion>,
}

/// The answer to a JavaScript dialog.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub accept: bool,
    /// What to enter in a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Script {
    /// An expression, statements, or a function to call.
    pub expression: String,
    /// The element that the script receives, as a function's argument and as `el`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// It ran only as far as the browser could prove that it changes nothing.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub pure: bool,
    /// The browser proved, just before it ran, that it changes nothing.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub only_reads: bool,
}

/// An action on the timeline. Its effects are the events after it, up to `until`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "ActionRecord")]
pub struct ActionRecord {
    pub id: ActionId,
    #[serde(flatten)]
    pub action: Action,
    /// What each input reached, in order: one for a click, one for each field of a fill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub touched: Vec<Touched>,
    /// Why the action was refused or broke off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// The element that it was refused for, as a later run would name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_for: Option<Target>,
    /// Absent while the action is running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Seq>,
    /// Nothing was pending or uncaptured when the watch ended, so what did not show did not happen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub complete: bool,
    /// The page did nothing beyond what the timeline shows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unstirred: bool,
    /// For an action that had no effect: the handlers that its input ran, each with its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handlers: Vec<String>,
    /// The person did it by hand, and tapline observed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_person: bool,
}

impl ActionRecord {
    /// Of an action that has just begun.
    pub fn new(id: ActionId, action: Action) -> Self {
        Self {
            id,
            action,
            touched: Vec::new(),
            error: None,
            refused_for: None,
            until: None,
            complete: false,
            unstirred: false,
            handlers: Vec::new(),
            by_person: false,
        }
    }
}

/// The element that an input reached, and the state it was left in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[serde(remote = "Touched")]
pub struct Touched {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub element: Option<Element>,
    /// How a later run would name it, where the given target would not do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub durable: Option<Target>,
    /// A filled control's value, read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The value read back is not the one asked for: the page cut, reformatted or refused it.
    #[serde(skip_serializing_if = "is_default")]
    pub differs: bool,
    /// It is not even that value in another format, or it was typed where only an option would stay.
    #[serde(skip_serializing_if = "is_default")]
    pub not_taken: bool,
    /// What else there is to know, such as how far a scroll went. Page text in it is already quoted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A state that an element can be waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ElementState {
    #[default]
    Visible,
    /// Hidden, or not in the page.
    Gone,
    Enabled,
    Disabled,
    Checked,
    Unchecked,
    Valid,
    Invalid,
}
