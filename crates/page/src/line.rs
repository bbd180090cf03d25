//! A line of an outline as a document's script sends it, before it has a ref.

use serde::Deserialize;
use tapline_model::{Element, Node, Ref};

use crate::Page;
use crate::world::{NodeId, World};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Line {
    pub id: NodeId,
    /// It can be acted on or narrowed to, so it is shown with a ref.
    pub handle: bool,
    pub depth: u32,
    pub role: String,
    pub name: String,
    pub value: Option<String>,
    pub sensitive: bool,
    pub states: Vec<State>,
    pub inline: Vec<Line>,
    /// Some of it is in the viewport.
    pub near: bool,
    /// It is in one of many like rows, past the first few.
    pub repeat: bool,
    /// It stands for this many siblings of its role, which the script did not outline.
    pub folded: usize,
    /// No budget is spent on it.
    #[serde(skip)]
    pub is_spare: bool,
}

/// Words of ours, then any page text that goes with them. The text is quoted here, so a page cannot forge a state.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum State {
    Plain(String),
    Quoting(Vec<String>),
}

impl State {
    pub fn spell(&self) -> String {
        match self {
            Self::Plain(words) => words.clone(),
            Self::Quoting(parts) => {
                let texts = parts.iter().skip(1).map(|text| tapline_model::text::quote(text, 120));
                parts.first().cloned().into_iter().chain(texts).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

impl Line {
    pub fn node(&self, reference: &mut impl FnMut(NodeId) -> Ref) -> Node {
        Node {
            depth: self.depth,
            element: Element {
                role: self.role.clone(),
                name: self.name.clone(),
                reference: self.handle.then(|| reference(self.id)),
                sensitive: self.sensitive,
            },
            value: self.value.clone(),
            states: self.states.iter().map(State::spell).collect(),
            inline: self.inline.iter().map(|line| line.node(reference)).collect(),
        }
    }

    pub fn holds(&self, node: NodeId) -> bool {
        self.id == node || self.inline.iter().any(|line| line.holds(node))
    }
}

/// A line in our own words.
pub fn remark(depth: u32, words: String) -> Node {
    Node {
        depth, element: Element { role: "…".into(), ..Element::default() }, states: vec![words], ..Node::default()
    }
}

/// A node for a message, where no value may appear: a message is not masked by field.
pub fn without_secrets(mut node: Node) -> Node {
    node.value = node.value.filter(|_| !node.element.sensitive);
    node.inline = node.inline.into_iter().map(without_secrets).collect();
    node
}

impl Page {
    pub(crate) fn show(&self, world: &World, line: &Line) -> Node {
        let mut refs = self.refs.lock();
        line.node(&mut |node| refs.of(world, node))
    }
}
