//! The two lenient JSON readers: Jackson's as WireMock sets it up, and the looser one behind JSONPath.

use serde_json::{Map, Value};

use super::number::{exact, number};
use crate::{Invalid, Scanner};

const MAX_DEPTH: usize = 128;

/// Reads JSON that may have single quotes, comments, repeated keys and trailing text.
pub fn parse(text: &str) -> Result<Value, Invalid> {
    Reader { scanner: Scanner::new(text), loose: false, exact: false }.value(0)
}

/// Like [`parse`], with [`exact`] numbers.
pub fn parse_exactly(text: &str) -> Result<Value, Invalid> {
    Reader { scanner: Scanner::new(text), loose: false, exact: true }.value(0)
}

/// Like [`parse_exactly`], for JSON that may also have unquoted keys and values, and stray commas.
pub fn parse_loosely_exactly(text: &str) -> Result<Value, Invalid> {
    Reader { scanner: Scanner::new(text), loose: true, exact: true }.value(0)
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    loose: bool,
    exact: bool,
}

impl Reader<'_> {
    fn error(&self, what: &str) -> Invalid {
        Invalid::new(format!("Malformed JSON at byte {}: {what}", self.scanner.position()))
    }

    fn skip(&mut self) {
        loop {
            self.scanner.take_while(|c| matches!(c, ' ' | '\t' | '\n' | '\r'));
            if self.scanner.eat("//") {
                self.scanner.take_while(|c| c != '\n');
            } else if !self.scanner.eat("/*") || self.scanner.until("*/").is_none() {
                return;
            }
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        self.skip();
        self.scanner.eat(text)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Invalid> {
        if depth > MAX_DEPTH {
            return Err(self.error(&format!("nested deeper than {MAX_DEPTH} levels")));
        }
        if self.eat("[") {
            let mut items = Vec::new();
            while self.has_next("]", items.is_empty())? {
                items.push(self.value(depth + 1)?);
            }
            Ok(Value::Array(items))
        } else if self.scanner.eat("{") {
            let mut fields = Map::new();
            while self.has_next("}", fields.is_empty())? {
                let key = self.key()?;
                fields.insert(key, self.value(depth + 1)?);
            }
            Ok(Value::Object(fields))
        } else if self.sees_quote() {
            self.string().map(Value::String)
        } else {
            self.word()
        }
    }

    fn has_next(&mut self, close: &str, is_first: bool) -> Result<bool, Invalid> {
        while self.loose && self.eat(",") {}
        if self.eat(close) {
            Ok(false)
        } else if !self.scanner.is_done() && (is_first || self.loose || self.eat(",")) {
            Ok(true)
        } else {
            Err(self.error(&format!("expected ',' or '{close}'")))
        }
    }

    fn sees_quote(&mut self) -> bool {
        self.skip();
        matches!(self.scanner.peek(), Some('"' | '\''))
    }

    fn string(&mut self) -> Result<String, Invalid> {
        string(&mut self.scanner, self.loose).ok_or_else(|| self.error("bad string"))
    }

    fn key(&mut self) -> Result<String, Invalid> {
        let key = match self.sees_quote() {
            true => self.string()?,
            false if self.loose => self.scanner.take_while(|c| !":{}[],".contains(c)).trim().into(),
            false => return Err(self.error("expected a quoted key")),
        };
        if self.eat(":") { Ok(key) } else { Err(self.error("expected ':'")) }
    }

    fn word(&mut self) -> Result<Value, Invalid> {
        let loose = self.loose;
        let word = self
            .scanner
            .take_while(|c| if loose { !",]}".contains(c) } else { c.is_alphanumeric() || "+-.".contains(c) });
        match serde_json::from_str(word) {
            Ok(Value::Number(near)) if self.exact && near.is_f64() => {
                Ok(number(word.trim()).map_or(near.into(), exact))
            }
            Ok(value) => Ok(value),
            Err(_) if loose && !word.is_empty() => {
                Ok(word.trim().parse::<i64>().map_or_else(|_| word.trim().into(), Value::from))
            }
            Err(_) => Err(self.error("expected a value")),
        }
    }
}

/// Reads a string from its opening quote. A loose one may hold control characters and unknown escapes.
pub fn string(scanner: &mut Scanner, loose: bool) -> Option<String> {
    let quote = scanner.bump()?;
    let mut text = String::new();
    loop {
        text.push_str(scanner.take_while(|c| c != quote && c != '\\' && (loose || c >= ' ')));
        match scanner.bump()? {
            '\\' if scanner.sees("u") => {
                let mut units = Vec::new();
                while scanner.eat(if units.is_empty() { "u" } else { "\\u" }) {
                    units.push(u16::from_str_radix(scanner.take(4)?, 16).ok()?);
                }
                text.push_str(&String::from_utf16_lossy(&units));
            }
            '\\' => text.push(match scanner.bump()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'b' => '\x08',
                'f' => '\x0c',
                c if loose || "\"'\\/".contains(c) => c,
                _ => return None,
            }),
            c => return (c == quote).then_some(text),
        }
    }
}
