//! Reads a JSONPath and the filters inside it.

use serde_json::Value;

use super::filter::{Filter, Operand, RELATIONS};
use super::{JsonPath, Step};
use crate::{Invalid, JavaRegex, Scanner, json};

const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 128;

pub fn parse(source: &str) -> Result<JsonPath, Invalid> {
    let source = source.trim();
    let rooted = if source.starts_with(['$', '@']) { source.to_owned() } else { format!("$.{source}") };
    let mut parser = Parser { scanner: Scanner::new(&rooted), depth: 0, steps: 0 };
    let path = parser.path().and_then(|path| if parser.scanner.is_done() { Ok(path) } else { Err("unexpected text") });
    path.map_err(|what| {
        Invalid::new(format!("{source} is not a valid JSONPath: {what} at {}", parser.scanner.position()))
    })
}

type Parsed<T> = Result<T, &'static str>;

struct Parser<'a> {
    scanner: Scanner<'a>,
    depth: usize,
    steps: usize,
}

impl Parser<'_> {
    fn expect(&mut self, text: &str, complaint: &'static str) -> Parsed<()> {
        if self.scanner.token(text) { Ok(()) } else { Err(complaint) }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err("nested deeper than 16 levels");
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    fn list<T>(&mut self, separator: &str, read: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.scanner.token(separator) {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn path(&mut self) -> Parsed<JsonPath> {
        self.scanner.bump();
        let (mut steps, outer_steps) = (Vec::new(), self.steps);
        loop {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return Err("more than 128 steps");
            } else if self.scanner.eat("[") {
                steps.push(self.bracket()?);
                self.expect("]", "expected ']'")?;
            } else if self.scanner.eat(".") {
                steps.extend(self.scanner.eat(".").then_some(Step::Descend));
                if !self.scanner.sees("[") {
                    steps.push(self.name()?);
                }
            } else if self.depth == 0 && !steps.is_empty() && self.scanner.peek().is_some_and(char::is_alphabetic) {
                steps.push(self.name()?);
            } else {
                self.steps = outer_steps;
                return Ok(JsonPath { steps: hoist_function(steps) });
            }
        }
    }

    fn name(&mut self) -> Parsed<Step> {
        if self.scanner.eat("*") {
            return Ok(Step::Wildcard);
        }
        let ends = if self.depth == 0 { ".[( " } else { ".[( )],<>=!~&|" };
        let name = self.scanner.take_while(|c| !ends.contains(c)).to_owned();
        if name.is_empty() {
            return Err("expected a name");
        }
        if !self.scanner.eat("(") {
            return Ok(Step::Fields(vec![name]));
        }
        if self.scanner.token(")") {
            return Ok(Step::Function(name, Vec::new()));
        }
        let arguments = self.nested(|parser| parser.list(",", Self::operand))?;
        self.expect(")", "expected ')'")?;
        Ok(Step::Function(name, arguments))
    }

    fn bracket(&mut self) -> Parsed<Step> {
        if self.scanner.token("*") {
            return Ok(Step::Wildcard);
        }
        if self.scanner.eat("?") {
            self.expect("(", "expected '('")?;
            return self.parenthesised().map(Step::Filter);
        }
        if self.scanner.rest().starts_with(['\'', '"']) {
            return self.list(",", Self::string).map(Step::Fields);
        }
        let text = self.scanner.take_while(|c| c.is_ascii_digit() || "-,: ".contains(c));
        let index = |text: &str| text.trim().parse::<i64>().map_err(|_| "expected an index, a name, * or ?");
        if !text.contains(':') {
            return text.split(',').map(index).collect::<Parsed<_>>().map(Step::Indexes);
        }
        let mut bounds = text.split(':').map(|bound| (!bound.trim().is_empty()).then(|| index(bound)).transpose());
        match (bounds.next().unwrap_or(Ok(None))?, bounds.next().unwrap_or(Ok(None))?) {
            (None, None) => Err("a slice needs a bound"),
            (from, to) => Ok(Step::Slice(from, to)),
        }
    }

    fn string(&mut self) -> Parsed<String> {
        self.scanner.skip_space();
        let is_quoted = self.scanner.rest().starts_with(['\'', '"']);
        is_quoted.then(|| json::string(&mut self.scanner, true)).flatten().ok_or("expected a quoted string")
    }

    /// Reads what follows a `(`.
    fn parenthesised(&mut self) -> Parsed<Filter> {
        let any =
            self.nested(|parser| parser.list("||", |parser| parser.list("&&", Self::condition).map(Filter::All)))?;
        self.expect(")", "expected ')'")?;
        Ok(Filter::Any(any))
    }

    fn condition(&mut self) -> Parsed<Filter> {
        if self.scanner.token("!") {
            return Ok(Filter::Not(Box::new(self.nested(Self::condition)?)));
        }
        if self.scanner.eat("(") {
            return self.parenthesised();
        }
        let left = self.operand()?;
        self.scanner.skip_space();
        let mut name = self.scanner.take_while(|c| "<>=!~".contains(c));
        if name.is_empty() {
            name = self.scanner.take_while(char::is_alphabetic);
        }
        match (name, left) {
            ("", left @ Operand::Path { .. }) => Ok(Filter::Exists(left)),
            ("=~", left) => Ok(Filter::Matches(left, self.regex()?)),
            (name, left) => {
                let relation = RELATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
                Ok(Filter::Compare(left, relation.ok_or("expected an operator")?.1, self.operand()?))
            }
        }
    }

    fn regex(&mut self) -> Parsed<JavaRegex> {
        self.expect("/", "expected a /regex/")?;
        let mut escaped = false;
        let source = self.scanner.take_while(|c| {
            let keep = escaped || c != '/';
            escaped = !escaped && c == '\\';
            keep
        });
        self.expect("/", "the regex is not closed")?;
        let flags = self.scanner.take_while(|c| "dixmsuU".contains(c));
        JavaRegex::plain(&format!("(?{flags}){source}")).map_err(|_| "bad regex")
    }

    fn operand(&mut self) -> Parsed<Operand> {
        self.scanner.skip_space();
        let text = match self.scanner.peek() {
            Some(c @ ('$' | '@')) => return Ok(Operand::Path { from_root: c == '$', path: self.path()? }),
            Some('\'' | '"') => return self.string().map(|text| Operand::Literal(Value::String(text))),
            Some('[' | '{') => return self.container(),
            _ => self.scanner.take_while(|c| c.is_alphanumeric() || "+-.".contains(c)),
        };
        json::parse_exactly(text).map(Operand::Literal).map_err(|_| "expected a value")
    }

    fn container(&mut self) -> Parsed<Operand> {
        let (start, mut open) = (self.scanner, 0);
        loop {
            if self.scanner.rest().starts_with(['\'', '"']) {
                self.string()?;
                continue;
            }
            match self.scanner.bump().ok_or("a bracket is not closed")? {
                '[' | '{' => open += 1,
                ']' | '}' if open == 1 => break,
                ']' | '}' => open -= 1,
                _ => {}
            }
        }
        let text = &start.rest()[..self.scanner.position() - start.position()];
        json::parse_loosely_exactly(text).map(Operand::Literal).map_err(|_| "expected JSON")
    }
}

/// `$..price.sum()` is the sum of all prices, not a sum for each.
fn hoist_function(mut steps: Vec<Step>) -> Vec<Step> {
    if let [Step::Descend, .., Step::Function(name, _)] = &steps[..] {
        let name = name.clone();
        steps.pop();
        return vec![Step::Function(name, vec![Operand::Path { from_root: false, path: JsonPath { steps } }])];
    }
    steps
}
