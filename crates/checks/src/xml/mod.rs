//! XML documents as a flat list of nodes in document order. A DTD is skipped, so no entity is ever expanded or fetched.

mod compare;
mod parse;
mod placeholder;
mod print;

pub(crate) use compare::{COMPARISONS, Expected, Namespaces};
pub(crate) use placeholder::Delimiters;

/// A node's place in its document.
pub type NodeId = usize;

#[derive(Debug)]
pub struct Document {
    pub(crate) nodes: Vec<Node>,
    /// A prefix with no declaration, which only a reader that ignores namespaces accepts.
    pub(crate) unbound_prefix: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Root,
    Element,
    Attribute,
    /// An `xmlns` attribute.
    Declaration,
    Text,
    Cdata,
    Comment,
    Instruction,
}

#[derive(Debug, Default)]
pub(crate) struct Node {
    pub kind: Kind,
    /// As written, with any prefix.
    pub name: String,
    /// The declaration that gives the name its namespace.
    pub declaration: Option<NodeId>,
    pub value: String,
    pub parent: Option<NodeId>,
    pub attributes: Vec<NodeId>,
    pub children: Vec<NodeId>,
    /// One past the last node inside this one.
    pub end: NodeId,
}

impl Node {
    pub fn local_name(&self) -> &str {
        self.name.split_once(':').map_or(&self.name, |(_, local)| local)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Cdata)
    }
}

impl Document {
    pub(crate) fn namespace(&self, id: NodeId) -> &str {
        match self.nodes[id].declaration {
            Some(declaration) => &self.nodes[declaration].value,
            None if self.nodes[id].name.starts_with("xml:") => "http://www.w3.org/XML/1998/namespace",
            None => "",
        }
    }

    /// A node's name as written, or `#text`.
    pub fn name(&self, id: NodeId) -> &str {
        if self.nodes[id].is_text() { "#text" } else { &self.nodes[id].name }
    }

    /// Roughly the bytes that a node takes to print.
    pub fn weight(&self, id: NodeId) -> usize {
        self.nodes[id..self.nodes[id].end].iter().map(|node| node.name.len() + node.value.len() + 2).sum()
    }

    /// All the text inside a node.
    pub fn text(&self, id: NodeId) -> String {
        let node = &self.nodes[id];
        match node.kind {
            Kind::Root | Kind::Element => {
                self.nodes[id..node.end].iter().filter(|node| node.is_text()).map(|node| node.value.as_str()).collect()
            }
            _ => node.value.clone(),
        }
    }

    /// The name and value of each attribute of an element.
    pub fn attributes(&self, id: NodeId) -> impl Iterator<Item = (&str, &str)> {
        self.nodes[id].attributes.iter().map(|&id| (self.nodes[id].name.as_str(), self.nodes[id].value.as_str()))
    }
}
