//! `equalToXml`: XMLUnit's comparison as WireMock sets it up, and its share of failed comparisons.

use std::collections::{HashMap, VecDeque};

use super::placeholder::{Delimiters, Placeholder};
use super::{Document, Kind, Node, NodeId};
use crate::Invalid;

/// The names that `exemptedComparisons` accepts.
pub const COMPARISONS: &str = "XML_VERSION XML_STANDALONE XML_ENCODING HAS_DOCTYPE_DECLARATION DOCTYPE_NAME \
    DOCTYPE_PUBLIC_ID DOCTYPE_SYSTEM_ID SCHEMA_LOCATION NO_NAMESPACE_SCHEMA_LOCATION NODE_TYPE NAMESPACE_PREFIX \
    NAMESPACE_URI TEXT_VALUE PROCESSING_INSTRUCTION_TARGET PROCESSING_INSTRUCTION_DATA ELEMENT_TAG_NAME \
    ATTR_VALUE_EXPLICITLY_SPECIFIED ELEMENT_NUM_ATTRIBUTES ATTR_VALUE CHILD_NODELIST_LENGTH CHILD_NODELIST_SEQUENCE \
    CHILD_LOOKUP ATTR_NAME_LOOKUP";
const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Namespaces {
    Strict,
    /// Prefixes and declarations are compared as plain text.
    None,
    /// Only local names count.
    Legacy,
}

#[derive(Debug)]
pub struct Expected {
    pub document: Document,
    pub exempt: Vec<String>,
    pub any_order: bool,
    namespaces: Namespaces,
    placeholders: HashMap<NodeId, Placeholder>,
}

impl Expected {
    pub fn new(text: &str, namespaces: Namespaces, delimiters: Option<Delimiters>) -> Result<Self, Invalid> {
        let document = Document::parse(text)?;
        if let (Namespaces::Strict, Some(prefix)) = (namespaces, &document.unbound_prefix) {
            return Err(Invalid::new(format!("Malformed XML: the prefix {prefix} is not bound")));
        }
        let read = |(id, node): (NodeId, &Node)| Some((id, delimiters.as_ref()?.read(&node.value)?));
        let placeholders = document.nodes.iter().enumerate().filter_map(read).collect();
        Ok(Self { document, exempt: Vec::new(), any_order: false, namespaces, placeholders })
    }

    pub fn matches(&self, actual: &Document) -> bool {
        self.share_failed(actual, true) == 0.0
    }

    /// WireMock measures siblings in the order they are written, though it matches them in any.
    pub fn distance(&self, actual: &Document) -> f64 {
        self.share_failed(actual, false)
    }

    fn share_failed(&self, actual: &Document, sorts: bool) -> f64 {
        if self.namespaces == Namespaces::Strict && actual.unbound_prefix.is_some() {
            return 1.0;
        }
        let mut tally = Tally { rules: self, actual, sorts, made: 0, failed: 0 };
        tally.nodes(0, 0);
        f64::from(tally.failed) / f64::from(tally.made.max(1))
    }

    fn name<'n>(&self, node: &'n Node) -> &'n str {
        if self.namespaces == Namespaces::None { &node.name } else { node.local_name() }
    }

    fn ignores(&self, id: NodeId) -> bool {
        matches!(self.placeholders.get(&id), Some(Placeholder::Ignore))
    }
}

struct Tally<'a> {
    rules: &'a Expected,
    actual: &'a Document,
    sorts: bool,
    made: u32,
    failed: u32,
}

impl<'a> Tally<'a> {
    fn note(&mut self, comparison: &str, same: bool) {
        if !self.rules.exempt.iter().any(|exempt| exempt == comparison) {
            self.made += 1;
            self.failed += u32::from(!same);
        }
    }

    fn values(&mut self, comparison: &str, expected: NodeId, actual: NodeId) {
        let text = self.actual.nodes[actual].value.trim();
        let same = match self.rules.placeholders.get(&expected) {
            Some(placeholder) => placeholder.accepts(text),
            None => self.rules.document.nodes[expected].value.trim() == text,
        };
        self.note(comparison, same);
    }

    fn namespace(&self, document: &'a Document, id: NodeId) -> &'a str {
        if self.rules.namespaces == Namespaces::Strict { document.namespace(id) } else { "" }
    }

    fn nodes(&mut self, expected: NodeId, actual: NodeId) {
        let (rules, document) = (self.rules, &self.rules.document);
        let (left, right) = (&document.nodes[expected], &self.actual.nodes[actual]);
        self.note("NODE_TYPE", left.kind == right.kind || rules.placeholders.contains_key(&expected));
        let namespace = self.namespace(document, expected);
        if !namespace.is_empty() {
            self.note("NAMESPACE_URI", namespace == self.actual.namespace(actual));
        }
        match left.kind {
            Kind::Element => {
                self.note("ELEMENT_TAG_NAME", rules.name(left) == rules.name(right));
                self.attributes(expected, actual);
            }
            Kind::Instruction => {
                self.note("PROCESSING_INSTRUCTION_TARGET", left.name == right.name);
                self.values("PROCESSING_INSTRUCTION_DATA", expected, actual);
            }
            Kind::Text | Kind::Cdata => self.values("TEXT_VALUE", expected, actual),
            _ => {}
        }
        if !self.sorts || self.failed == 0 {
            self.children(&self.significant(document, left), &self.significant(self.actual, right));
        }
    }

    fn significant(&self, document: &Document, parent: &Node) -> Vec<NodeId> {
        let counts = |node: &Node| node.kind != Kind::Comment && !(node.is_text() && node.value.trim().is_empty());
        let mut children: Vec<_> = parent.children.iter().copied().filter(|&id| counts(&document.nodes[id])).collect();
        if self.sorts {
            let text = |id| self.rules.any_order.then(|| document.text(id).split_whitespace().collect::<String>());
            children.sort_by_cached_key(|&id| (self.rules.name(&document.nodes[id]), text(id)));
        }
        children
    }

    fn children(&mut self, expected: &[NodeId], actual: &[NodeId]) {
        let only_ignores = matches!(expected, [only] if self.rules.ignores(*only));
        self.note("CHILD_NODELIST_LENGTH", expected.len() == actual.len() || only_ignores && actual.is_empty());
        let family = |node: &Node| usize::from(node.is_text()) + 2 * usize::from(node.kind == Kind::Element);
        let mut waiting: [VecDeque<NodeId>; 3] = Default::default();
        actual.iter().for_each(|&id| waiting[family(&self.actual.nodes[id])].push_back(id));
        for &id in expected {
            match waiting[family(&self.rules.document.nodes[id])].pop_front() {
                Some(partner) => self.nodes(id, partner),
                None => self.note("CHILD_LOOKUP", self.rules.ignores(id)),
            }
        }
    }

    /// Each attribute with the name it is looked up by, and the comparison for it if it locates a schema.
    fn keyed(&self, document: &'a Document, id: NodeId) -> Vec<((&'a str, &'a str), NodeId, Option<&'static str>)> {
        let counts =
            |id: &&NodeId| self.rules.namespaces == Namespaces::None || document.nodes[**id].kind == Kind::Attribute;
        let entry = |&id: &NodeId| {
            let key = (self.namespace(document, id), self.rules.name(&document.nodes[id]));
            let location = match key {
                (SCHEMA_INSTANCE, "schemaLocation") => Some("SCHEMA_LOCATION"),
                (SCHEMA_INSTANCE, "noNamespaceSchemaLocation") => Some("NO_NAMESPACE_SCHEMA_LOCATION"),
                _ => None,
            };
            (key, id, location)
        };
        document.nodes[id].attributes.iter().filter(counts).map(entry).collect()
    }

    fn attributes(&mut self, expected: NodeId, actual: NodeId) {
        let (wanted, found) = (self.keyed(&self.rules.document, expected), self.keyed(self.actual, actual));
        let mut count = 0;
        for (key, id, location) in wanted {
            match found.iter().find(|(other, ..)| *other == key) {
                None if self.rules.ignores(id) => continue,
                None => self.note(location.unwrap_or("ATTR_NAME_LOOKUP"), false),
                Some((_, partner, _)) => {
                    self.note("ATTR_NAME_LOOKUP", true);
                    self.note("NODE_TYPE", true);
                    self.values(location.unwrap_or("ATTR_VALUE"), id, *partner);
                }
            }
            count += usize::from(location.is_none());
        }
        self.note("ELEMENT_NUM_ATTRIBUTES", count == found.iter().filter(|(.., location)| location.is_none()).count());
    }
}
