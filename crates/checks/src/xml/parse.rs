//! Builds a document from tokens, and checks that it is well formed.

use xmlparser::{ElementEnd, Token, Tokenizer};

use super::{Document, Kind, Node, NodeId};
use crate::{Invalid, Scanner};

const MAX_DEPTH: usize = 128;
const MAX_ATTRIBUTES: usize = 256;

impl Document {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let mut builder = Builder {
            document: Document { nodes: vec![Node::default()], unbound_prefix: None },
            open: Vec::new(),
            declarations: Vec::new(),
        };
        let malformed = |what| Invalid::new(format!("Malformed XML: {what}"));
        for token in Tokenizer::from(text) {
            token.map_err(|error| error.to_string()).and_then(|token| builder.add(token)).map_err(malformed)?;
        }
        let mut document = builder.document;
        if !builder.open.is_empty() || document.nodes.iter().all(|node| node.kind != Kind::Element) {
            return Err(malformed("the root element is missing or not closed".into()));
        }
        document.nodes[0].end = document.nodes.len();
        Ok(document)
    }
}

struct Builder {
    document: Document,
    open: Vec<NodeId>,
    /// The `xmlns` attributes in scope, outermost first.
    declarations: Vec<NodeId>,
}

fn qualified(prefix: &str, local: &str) -> String {
    if prefix.is_empty() { local.into() } else { format!("{prefix}:{local}") }
}

impl Builder {
    fn push(&mut self, kind: Kind, name: String, value: String) -> NodeId {
        let (nodes, parent) = (&mut self.document.nodes, self.open.last().copied().unwrap_or(0));
        let id = nodes.len();
        nodes.push(Node { kind, name, value, parent: Some(parent), end: id + 1, ..Node::default() });
        match kind {
            Kind::Attribute | Kind::Declaration => nodes[parent].attributes.push(id),
            _ => nodes[parent].children.push(id),
        }
        id
    }

    fn add(&mut self, token: Token) -> Result<(), String> {
        match token {
            Token::ElementStart { .. } if self.open.len() == MAX_DEPTH => {
                return Err(format!("nested deeper than {MAX_DEPTH} levels"));
            }
            Token::ElementStart { prefix, local, .. } => {
                let id = self.push(Kind::Element, qualified(&prefix, &local), String::new());
                self.open.push(id);
            }
            Token::Attribute { prefix, local, value, .. } => self.attribute(qualified(&prefix, &local), &value)?,
            Token::ElementEnd { end, .. } => self.end_tag(end)?,
            Token::Text { text } => _ = self.push(Kind::Text, String::new(), unescape(&one_break(&text))?),
            Token::Cdata { text, .. } => _ = self.push(Kind::Cdata, String::new(), one_break(&text)),
            Token::Comment { text, .. } => _ = self.push(Kind::Comment, String::new(), text.to_string()),
            Token::ProcessingInstruction { target, content, .. } => {
                self.push(Kind::Instruction, target.to_string(), content.map(|c| c.to_string()).unwrap_or_default());
            }
            _ => {}
        }
        Ok(())
    }

    fn attribute(&mut self, name: String, value: &str) -> Result<(), String> {
        let element = self.open.last().copied().unwrap_or(0);
        if self.document.attributes(element).any(|(other, _)| other == name) {
            return Err(format!("the attribute {name} is repeated"));
        }
        if self.document.nodes[element].attributes.len().max(self.declarations.len()) == MAX_ATTRIBUTES {
            return Err(format!("more than {MAX_ATTRIBUTES} attributes or namespaces on an element"));
        }
        let declares = name == "xmlns" || name.starts_with("xmlns:");
        let value = unescape(&one_break(value).replace(['\n', '\t'], " "))?;
        let id = self.push(if declares { Kind::Declaration } else { Kind::Attribute }, name, value);
        self.declarations.extend(declares.then_some(id));
        Ok(())
    }

    fn end_tag(&mut self, end: ElementEnd) -> Result<(), String> {
        let element = *self.open.last().ok_or("an end tag has no start")?;
        if let ElementEnd::Close(prefix, local) = end {
            let name = &self.document.nodes[element].name;
            if *name != qualified(&prefix, &local) {
                return Err(format!("the element {name} is not closed"));
            }
        } else {
            (element..self.document.nodes.len()).for_each(|id| self.resolve(id));
        }
        if !matches!(end, ElementEnd::Open) {
            self.open.pop();
            self.declarations.truncate(self.declarations.partition_point(|&id| id < element));
            self.document.nodes[element].end = self.document.nodes.len();
        }
        Ok(())
    }

    fn resolve(&mut self, id: NodeId) {
        let nodes = &self.document.nodes;
        let prefix = nodes[id].name.split_once(':').map(|(prefix, _)| prefix);
        if nodes[id].kind == Kind::Declaration || nodes[id].kind == Kind::Attribute && prefix.is_none() {
            return;
        }
        let declaration =
            self.declarations.iter().copied().rfind(|&id| nodes[id].name.strip_prefix("xmlns:") == prefix);
        if declaration.is_none() && prefix.is_some_and(|prefix| prefix != "xml") {
            self.document.unbound_prefix = prefix.map(str::to_owned);
        }
        self.document.nodes[id].declaration = declaration;
    }
}

fn one_break(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn unescape(text: &str) -> Result<String, String> {
    let (mut scanner, mut out) = (Scanner::new(text), String::new());
    while let Some(before) = scanner.until("&") {
        let name = scanner.until(";").ok_or("a bare &")?;
        let code = match name {
            "lt" => Some(60),
            "gt" => Some(62),
            "amp" => Some(38),
            "quot" => Some(34),
            "apos" => Some(39),
            _ if name.starts_with("#x") => u32::from_str_radix(&name[2..], 16).ok(),
            _ => name.strip_prefix('#').and_then(|digits| digits.parse().ok()),
        };
        out.push_str(before);
        out.push(code.and_then(char::from_u32).ok_or_else(|| format!("the entity &{name}; is not built in"))?);
    }
    Ok(out + scanner.rest())
}
