//! Reads an XPath expression.

use super::{Expr, Selected, Step, Test};
use crate::{Invalid, Scanner};

const MAX_DEPTH: usize = 16;
/// Loosest first.
const OPERATORS: &[&[&str]] =
    &[&["or"], &["and"], &["=", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "div", "mod"], &["|"]];
const AXES: &str = "ancestor ancestor-or-self attribute child descendant descendant-or-self following \
    following-sibling namespace parent preceding preceding-sibling self";
const NODE_TESTS: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

pub fn parse(source: &str) -> Result<Expr, Invalid> {
    let mut parser = Parser { scanner: Scanner::new(source), depth: 0 };
    let expression = parser.chain(0).filter(|_| parser.scanner.rest().trim().is_empty());
    let what = if parser.depth > MAX_DEPTH { "nested too deeply" } else { "unexpected text" };
    expression
        .ok_or_else(|| Invalid::new(format!("{source} is not a valid XPath: {what} at {}", parser.scanner.position())))
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    depth: usize,
}

fn any_node(axis: &'static str) -> Step {
    Step { axis, test: Test::Node, predicates: Vec::new() }
}

impl<'a> Parser<'a> {
    fn nested(&mut self, level: usize) -> Option<Expr> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then(|| self.chain(level))?.inspect(|_| self.depth -= 1)
    }

    fn chain(&mut self, level: usize) -> Option<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.path() };
        if level + 1 == OPERATORS.len() && self.scanner.token("-") {
            return Some(Expr::Chain(
                Box::new(Expr::Constant(Selected::Number(0.0))),
                vec![("-", self.nested(level)?)],
            ));
        }
        let (first, mut rest) = (self.chain(level + 1)?, Vec::new());
        while let Some(operator) = operators.iter().find(|operator| self.scanner.token(operator)) {
            rest.push((*operator, self.chain(level + 1)?));
        }
        Some(if rest.is_empty() { first } else { Expr::Chain(Box::new(first), rest) })
    }

    fn name(&mut self) -> Option<&'a str> {
        self.scanner.skip_space();
        self.scanner.peek().filter(|c| c.is_alphabetic() || *c == '_')?;
        Some(self.scanner.take_while(|c| c.is_alphanumeric() || "_-.".contains(c)))
    }

    fn literal(&mut self) -> Option<String> {
        let quote = ["'", "\""].into_iter().find(|quote| self.scanner.token(quote))?;
        self.scanner.until(quote).map(str::to_owned)
    }

    fn path(&mut self) -> Option<Expr> {
        self.scanner.skip_space();
        let mut steps = Vec::new();
        let start = if let Some(rest) = self.scanner.rest().strip_prefix('/') {
            if !rest.trim_start().starts_with(|c: char| c.is_alphabetic() || "/_*@.".contains(c)) {
                self.scanner.bump();
            }
            Expr::Root
        } else if self.sees_primary() {
            Expr::Filtered(Box::new(self.primary()?), self.predicates()?)
        } else {
            steps.push(self.step()?);
            Expr::Context
        };
        while self.scanner.token("/") {
            steps.extend(self.scanner.eat("/").then(|| any_node("descendant-or-self")));
            steps.push(self.step()?);
        }
        Some(if steps.is_empty() { start } else { Expr::Path(Box::new(start), steps) })
    }

    fn sees_primary(&self) -> bool {
        let mut ahead = Parser { ..*self };
        let rest = self.scanner.rest();
        rest.starts_with(['(', '\'', '"'])
            || rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit())
            || ahead.name().is_some_and(|name| !NODE_TESTS.contains(&name)) && ahead.scanner.token("(")
    }

    fn primary(&mut self) -> Option<Expr> {
        if self.scanner.eat("(") {
            return self.nested(0).filter(|_| self.scanner.token(")"));
        }
        if self.scanner.rest().starts_with(['\'', '"']) {
            return self.literal().map(|text| Expr::Constant(Selected::Text(text)));
        }
        let Some(name) = self.name() else {
            let number = self.scanner.take_while(|c| c.is_ascii_digit() || c == '.').parse().ok()?;
            return Some(Expr::Constant(Selected::Number(number)));
        };
        self.scanner.token("(");
        let mut arguments = Vec::new();
        while !self.scanner.token(")") {
            (arguments.is_empty() || self.scanner.eat(",")).then_some(())?;
            arguments.push(self.nested(0)?);
        }
        Some(Expr::Call(name.into(), arguments))
    }

    fn predicates(&mut self) -> Option<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.scanner.token("[") {
            predicates.push(self.nested(0).filter(|_| self.scanner.token("]"))?);
        }
        Some(predicates)
    }

    fn step(&mut self) -> Option<Step> {
        if self.scanner.token(".") {
            return Some(any_node(if self.scanner.eat(".") { "parent" } else { "self" }));
        }
        let mut ahead = Parser { ..*self };
        let axis = match ahead.name() {
            Some(name) if ahead.scanner.token("::") => {
                self.scanner = ahead.scanner;
                AXES.split(' ').find(|axis| *axis == name)?
            }
            _ if self.scanner.eat("@") => "attribute",
            _ => "child",
        };
        Some(Step { axis, test: self.test()?, predicates: self.predicates()? })
    }

    fn test(&mut self) -> Option<Test> {
        let mut name_or_star = || if self.scanner.token("*") { Some("*") } else { self.name() };
        let name = name_or_star()?;
        if self.scanner.eat(":") {
            let local = if self.scanner.eat("*") { "*" } else { self.name()? };
            return Some(Test::Name(Some(name.into()), local.into()));
        }
        if !self.scanner.token("(") {
            return Some(Test::Name(None, name.into()));
        }
        let test = match name {
            "node" => Test::Node,
            "text" => Test::Text,
            "comment" => Test::Comment,
            "processing-instruction" => Test::Instruction(self.literal()),
            _ => return None,
        };
        self.scanner.token(")").then_some(test)
    }
}
