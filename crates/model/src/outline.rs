//! A page as replies show it: one line for each node, in snapshots and in changes alike.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::quote;
use crate::{Ref, is_default};

/// The most characters of a name, text or value that a line shows.
const LINE_TEXT: usize = 2000;

/// An element as a target would name it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Element {
    /// An ARIA role, or `text` for a run of text, `clickable` for a control that has no role, or `…` for
    /// a remark of ours, whose words are its node's states.
    pub role: String,
    /// The accessible name, or the text.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<Ref>,
    /// Its value is a password or the like, and is masked on the way out.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
}

/// One line of a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[serde(remote = "Node")]
pub struct Node {
    #[serde(skip_serializing_if = "is_default")]
    pub depth: u32,
    #[serde(flatten)]
    pub element: Element,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// In our own words, such as `disabled` or `checked`. Page text in one is already quoted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    /// Children that share this line, such as the cells of a row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inline: Vec<Node>,
}

/// A line of the page with nothing in it that differs from run to run, such as a ref.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Shown {
    pub role: String,
    pub text: String,
    pub loading: bool,
}

/// A difference in what the page shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PageChange {
    pub how: How,
    pub node: Node,
    /// The node is a loading indicator: a spinner, a busy region, or text such as "Loading…".
    #[serde(default, skip_serializing_if = "is_default")]
    pub loading: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// It appeared and is still there.
    Added,
    Removed,
    /// The same element has another name, value or state.
    Changed,
    /// It appeared and went again.
    Transient,
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.role)?;
        if !self.name.is_empty() {
            write!(f, " {}", quote(&self.name, LINE_TEXT))?;
        }
        self.reference.iter().try_for_each(|reference| write!(f, " {reference}"))
    }
}

/// The line without its indentation.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.element.fmt(f)?;
        if let Some(value) = &self.value {
            write!(f, " = {}", quote(value, LINE_TEXT))?;
        }
        self.states.iter().try_for_each(|state| write!(f, " {state}"))?;
        for (index, child) in self.inline.iter().enumerate() {
            f.write_str(if index == 0 { ": " } else { " | " })?;
            // The quotes already say that it is text, and a table has many cells.
            if child.element.role == "text" && child.element.reference.is_none() && child.states.is_empty() {
                f.write_str(&quote(&child.element.name, LINE_TEXT))?;
            } else {
                child.fmt(f)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for PageChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.how {
            How::Added => write!(f, "+ {}", self.node),
            How::Removed => write!(f, "- {}", self.node),
            How::Changed => write!(f, "~ {}", self.node),
            How::Transient => write!(f, "± {} (came and went)", self.node),
        }
    }
}
