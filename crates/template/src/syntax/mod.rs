//! The tree of a template, and how tags nest to make it.

mod tag;

use std::ops::Range;

use tapline_checks::Scanner;

use crate::Fault;
use crate::helpers::Helper;

const MAX_DEPTH: usize = 48;

#[derive(Debug)]
pub enum Node {
    Text(String),
    Tag(Tag),
    Block(Tag, Block),
    /// `{{> name}}`, with what to render if there is no such partial.
    Partial(Tag, Option<Block>),
}

#[derive(Debug)]
pub struct Tag {
    pub at: usize,
    pub name: Path,
    pub helper: Option<Helper>,
    pub arguments: Vec<Expr>,
    pub options: Vec<(String, Expr)>,
    /// The names in `as |item index|`.
    pub bindings: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub body: Vec<Node>,
    pub otherwise: Vec<Node>,
}

#[derive(Debug)]
pub enum Expr {
    Literal(serde_json::Value),
    Path(Path),
    Call(Box<Tag>),
}

#[derive(Debug, Default)]
pub struct Path {
    pub source: String,
    /// How many `../` it starts with.
    pub up: usize,
    /// It starts with `this` or a dot, so outer scopes are not searched.
    pub is_local: bool,
    /// It starts with `@`.
    pub is_data: bool,
    pub names: Vec<String>,
}

/// WireMock hands Handlebars only the text from the first `{{` to the last `}}`, and serves the rest as it is.
pub fn templated_range(source: &str) -> Option<Range<usize>> {
    let (start, last) = (source.find("{{")?, source.rfind("}}")?);
    (start < last).then_some(start..last + 2)
}

pub fn parse(source: &str) -> Result<Vec<Node>, Fault> {
    let Some(range) = templated_range(source) else { return Ok(Vec::new()) };
    let mut parser = Parser { scanner: Scanner::new(&source[..range.end]), depth: 0, trims_next: false };
    parser.scanner.take(range.start);
    let mut nodes = vec![Node::Text(source[..range.start].into())];
    match parser.nodes() {
        Ok((inner, Stop::End)) => nodes.extend(inner),
        Ok(_) => return Err(Fault::from("this closes a block that was never opened").at(parser.scanner.position())),
        Err(fault) => return Err(fault.at(parser.scanner.position())),
    }
    nodes.push(Node::Text(source[range.end..].into()));
    Ok(nodes)
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    depth: usize,
    /// The last tag ended with `~`.
    trims_next: bool,
}

/// What ended a run of nodes.
enum Stop {
    End,
    Else(Option<Tag>),
    Close(String),
}

impl Parser<'_> {
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if self.depth == MAX_DEPTH {
            return Err(format!("nested deeper than {MAX_DEPTH} levels").into());
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    /// Reads up to the next tag and its opening. False at the end.
    fn text(&mut self, nodes: &mut Vec<Node>) -> bool {
        if std::mem::take(&mut self.trims_next) {
            self.scanner.skip_space();
        }
        let mut text = String::new();
        let has_tag = loop {
            let Some(before) = self.scanner.until("{{") else {
                text.push_str(self.scanner.take_while(|_| true));
                break false;
            };
            let Some(before) = before.strip_suffix('\\') else {
                text.push_str(before);
                break true;
            };
            text.extend([before, "{{"]);
            text.extend(self.scanner.until("}}").into_iter().flat_map(|escaped| [escaped, "}}"]));
        };
        if self.scanner.eat("~") {
            text.truncate(text.trim_end().len());
        }
        nodes.extend((!text.is_empty()).then_some(Node::Text(text)));
        has_tag
    }

    fn close(&mut self, extra: &str) -> Result<(), Fault> {
        let has_extra = self.scanner.token(extra);
        self.trims_next = self.scanner.eat("~");
        if !has_extra || !self.scanner.eat("}}") {
            return Err(format!("expected '{extra}}}}}'").into());
        }
        if extra.len() < 2 && !self.trims_next && self.scanner.sees("}") {
            return Err("found '}}}' where '}}' was expected: put a space before the last brace".into());
        }
        Ok(())
    }

    fn closed_tag(&mut self, extra: &str) -> Result<Tag, Fault> {
        let tag = self.tag()?.checked()?;
        self.close(extra).map(|()| tag)
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Stop), Fault> {
        let mut nodes = Vec::new();
        while self.text(&mut nodes) {
            if let Some(stop) = self.stop()? {
                return Ok((nodes, stop));
            }
            if self.scanner.eat("!") {
                self.comment()?;
            } else {
                nodes.push(self.node()?);
            }
        }
        Ok((nodes, Stop::End))
    }

    fn comment(&mut self) -> Result<(), Fault> {
        let is_long = self.scanner.eat("--");
        loop {
            let inside = self.scanner.until("}}").ok_or("the comment is not closed")?;
            self.trims_next = inside.ends_with('~');
            if !is_long || inside.trim_end_matches('~').ends_with("--") {
                return Ok(());
            }
        }
    }

    fn stop(&mut self) -> Result<Option<Stop>, Fault> {
        if self.scanner.eat("/") {
            let name = self.path()?.source;
            return self.close("").map(|()| Some(Stop::Close(name)));
        }
        let mut ahead = self.scanner;
        let is_caret = ahead.eat("^");
        if !(is_caret || ahead.token("else") && ahead.rest().starts_with([' ', '\n', '\t', '~', '}'])) {
            return Ok(None);
        }
        let is_bare = ahead.rest().trim_start().starts_with(['~', '}']);
        if is_caret && !is_bare {
            return Ok(None);
        }
        self.scanner = ahead;
        Ok(Some(Stop::Else(if is_bare { self.close("").map(|()| None)? } else { Some(self.closed_tag("")?) })))
    }

    fn node(&mut self) -> Result<Node, Fault> {
        let sigil = ["{{", "{", "&", "#>", "#*", "#", "^", ">"].into_iter().find(|sigil| self.scanner.eat(sigil));
        Ok(match sigil.unwrap_or_default() {
            "{{" => {
                let tag = self.closed_tag("}}")?;
                let end = format!("{{{{{{{{/{}}}}}}}}}", tag.name.source);
                let raw = self.scanner.until(&end).ok_or("the raw block is not closed")?;
                Node::Block(tag, Block { body: vec![Node::Text(raw.into())], otherwise: Vec::new() })
            }
            "{" => Node::Tag(self.closed_tag("}")?),
            sigil @ (">" | "#>") => {
                let tag = self.tag()?;
                self.close("")?;
                let fallback = (sigil == "#>").then(|| self.block(&tag.name.source)).transpose()?;
                Node::Partial(tag, fallback)
            }
            sigil @ ("#" | "#*" | "^") => {
                let tag = self.closed_tag("")?;
                let Block { body, otherwise } = self.block(&tag.name.source)?;
                Node::Block(
                    tag,
                    if sigil == "^" { Block { body: otherwise, otherwise: body } } else { Block { body, otherwise } },
                )
            }
            _ => Node::Tag(self.closed_tag("")?),
        })
    }

    fn block(&mut self, name: &str) -> Result<Block, Fault> {
        let (body, mut stop) = self.nested(Self::nodes)?;
        let mut otherwise = Vec::new();
        match stop {
            Stop::Else(Some(tag)) => {
                let chained = self.nested(|parser| parser.block(name))?;
                return Ok(Block { body, otherwise: vec![Node::Block(tag, chained)] });
            }
            Stop::Else(None) => (otherwise, stop) = self.nested(Self::nodes)?,
            _ => {}
        }
        match stop {
            Stop::Close(closed) if closed == name => Ok(Block { body, otherwise }),
            _ => Err(format!("expected {{{{/{name}}}}}").into()),
        }
    }
}
