//! Prints nodes as Java's serializer does.

use super::{Document, Kind, NodeId};

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Document {
    /// A node that XPath selected: the value of a text or an attribute, and indented markup for the rest.
    pub fn show(&self, id: NodeId) -> String {
        match self.nodes[id].kind {
            Kind::Text | Kind::Cdata | Kind::Attribute => self.text(id),
            _ => self.markup(id, Some(0)),
        }
    }

    /// The document indented by two spaces, with a final line break.
    pub fn pretty(&self) -> String {
        self.markup(0, Some(0))
    }

    /// The document with no white space between its elements.
    pub fn compact(&self) -> String {
        self.markup(0, None)
    }

    fn markup(&self, id: NodeId, level: Option<usize>) -> String {
        let mut out = String::new();
        self.write(id, level, &mut out);
        out
    }

    fn write(&self, id: NodeId, level: Option<usize>, out: &mut String) {
        let node = &self.nodes[id];
        let (indent, line_break) = level.map_or((String::new(), ""), |level| ("  ".repeat(level), "\n"));
        let is_blank = |&id: &NodeId| self.nodes[id].kind == Kind::Text && self.nodes[id].value.trim().is_empty();
        let children: Vec<_> = node.children.iter().copied().filter(|child| !is_blank(child)).collect();
        out.push_str(&indent);
        match node.kind {
            Kind::Root => return children.into_iter().for_each(|child| self.write(child, level, out)),
            Kind::Cdata => out.extend(["<![CDATA[", &node.value, "]]>"]),
            Kind::Comment => out.extend(["<!--", &node.value, "-->"]),
            Kind::Instruction => out.extend(["<?", &node.name, " ", &node.value, "?>"]),
            Kind::Element => {
                out.extend(["<", &node.name]);
                let mut attributes: Vec<_> = self.attributes(id).collect();
                attributes.sort_by_key(|(name, _)| (!name.starts_with("xmlns"), *name));
                for (name, value) in attributes {
                    out.extend([" ", name, "=\"", &escape(value).replace('"', "&quot;"), "\""]);
                }
                if children.is_empty() {
                    return out.extend(["/>", line_break]);
                }
                let inner = level.filter(|_| children.iter().any(|&child| !self.nodes[child].is_text()));
                out.extend([">", if inner.is_some() { "\n" } else { "" }]);
                children.into_iter().for_each(|child| self.write(child, inner.map(|level| level + 1), out));
                out.extend([if inner.is_some() { &indent } else { "" }, "</", &node.name, ">"]);
            }
            _ => out.push_str(&escape(&node.value)),
        }
        out.push_str(line_break);
    }
}
