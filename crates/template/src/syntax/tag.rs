//! The inside of a tag: a name, its arguments and its options.

use serde_json::Value as Json;

use super::{Expr, Parser, Path, Tag};
use crate::{Fault, helpers};

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || !c.is_ascii() || "_$-:?@".contains(c)
}

impl Tag {
    /// Refuses arguments to something that is not a helper.
    pub(super) fn checked(self) -> Result<Self, Fault> {
        if self.helper.is_none() && !(self.arguments.is_empty() && self.options.is_empty()) {
            return Err(Fault::from(format!("could not find helper: '{}'", self.name.source)).at(self.at));
        }
        Ok(self)
    }
}

impl Parser<'_> {
    pub(super) fn tag(&mut self) -> Result<Tag, Fault> {
        self.scanner.skip_space();
        let at = self.scanner.position();
        let Expr::Path(name) = self.expression()? else { return Err("expected a name".into()) };
        let helper = helpers::find(&name.source);
        let mut tag = Tag { at, name, helper, arguments: Vec::new(), options: Vec::new(), bindings: Vec::new() };
        loop {
            self.scanner.skip_space();
            if self.scanner.rest().starts_with(['}', '~', ')']) {
                return Ok(tag);
            }
            let mut ahead = self.scanner;
            let word = ahead.take_while(is_name_char);
            if word == "as" && ahead.token("|") {
                tag.bindings = ahead.until("|").ok_or("expected '|'")?.split_whitespace().map(str::to_owned).collect();
                self.scanner = ahead;
            } else if !word.is_empty() && ahead.token("=") {
                self.scanner = ahead;
                tag.options.push((word.into(), self.expression()?));
            } else {
                tag.arguments.push(self.expression()?);
            }
        }
    }

    fn expression(&mut self) -> Result<Expr, Fault> {
        if self.scanner.token("(") {
            let tag = self.nested(Self::tag)?.checked()?;
            return if self.scanner.token(")") { Ok(Expr::Call(Box::new(tag))) } else { Err("expected ')'".into()) };
        }
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.scanner.eat(quote)) {
            return self.string(quote).map(|text| Expr::Literal(text.into()));
        }
        let path = self.path()?;
        let word = path.source.as_str();
        let is_number = word.chars().all(|c| c.is_ascii_digit() || "-.".contains(c));
        Ok(match (word, word.parse::<i32>(), word.parse::<f64>()) {
            ("true" | "false", ..) => Expr::Literal((word == "true").into()),
            ("null", ..) => Expr::Literal(Json::Null),
            (_, Ok(number), _) => Expr::Literal(number.into()),
            (_, _, Ok(number)) if is_number => Expr::Literal(number.into()),
            _ => Expr::Path(path),
        })
    }

    /// Only the quote itself can be escaped, so a regex needs no doubled backslashes.
    fn string(&mut self, quote: &str) -> Result<String, Fault> {
        let mut text = String::new();
        loop {
            let part = self.scanner.until(quote).ok_or("the string is not closed")?;
            match part.strip_suffix('\\') {
                Some(part) if self.scanner.rest().contains(quote) => text.extend([part, quote]),
                _ => return Ok(text + part),
            }
        }
    }

    pub(super) fn path(&mut self) -> Result<Path, Fault> {
        self.scanner.skip_space();
        let start = self.scanner;
        let mut path = Path { is_data: self.scanner.eat("@"), ..Path::default() };
        while self.scanner.eat("..") {
            path.up += 1;
            self.scanner.eat("/");
        }
        path.is_local = self.scanner.eat("./") || self.scanner.eat(".") || path.up > 0;
        loop {
            if self.scanner.eat("[") {
                path.names.push(self.scanner.until("]").ok_or("expected ']'")?.into());
            } else {
                match self.scanner.take_while(is_name_char) {
                    "" if path.is_local && path.names.is_empty() => break,
                    "" => return Err("expected a name".into()),
                    "this" if path.names.is_empty() => path.is_local = true,
                    name => path.names.push(name.into()),
                }
            }
            if !self.scanner.eat(".") && !self.scanner.eat("/") {
                break;
            }
        }
        path.source = start.rest()[..self.scanner.position() - start.position()].into();
        Ok(path)
    }
}
