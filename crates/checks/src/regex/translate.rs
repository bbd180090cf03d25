//! Rewrites a Java pattern for the Rust engines. Flags are applied here, atom by atom, because they mean other things
//! there: Java folds case and reads `\d` in ASCII only.

use super::class::{Atom, NOTHING};
use crate::{Invalid, Scanner};

const MAX_DEPTH: usize = 50;
const BEFORE_LAST_BREAK: &str = r"(?=(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])?\z)";

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Whole,
    Search,
}

#[derive(Default)]
pub struct Translation {
    pub pattern: String,
    pub prefix: String,
    pub backtracks: bool,
    /// Only compiling can tell whether the pattern fits the engine.
    pub may_not_compile: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub fold: bool,
    pub fold_unicode: bool,
    pub unicode: bool,
    pub comments: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
}

pub struct Translator<'a> {
    pub scanner: Scanner<'a>,
    pub flags: Flags,
    pub quoting: bool,
    pub out: Translation,
    source: &'a str,
    purpose: Use,
    groups: Vec<&'a str>,
}

pub fn translate(source: &str, dot_all: bool, purpose: Use) -> Result<Translation, Invalid> {
    let (scanner, flags) = (Scanner::new(source), Flags { dot_all, ..Flags::default() });
    let out = Translation::default();
    let mut translator = Translator { scanner, flags, quoting: false, out, source, purpose, groups: Vec::new() };
    let weight = translator.alternatives(0)?;
    if !translator.scanner.is_done() {
        return Err(translator.error("Unmatched closing ')'"));
    }
    let mut out = translator.out;
    if purpose == Use::Whole {
        out.pattern = format!(r"\A(?:{})\z", out.pattern);
    }
    out.may_not_compile |= out.backtracks || weight > 400;
    Ok(out)
}

impl Translator<'_> {
    pub fn error(&self, what: &str) -> Invalid {
        Invalid::new(format!("{what} near index {}\n{}", self.scanner.position(), self.source))
    }

    pub fn check_depth(&self, depth: usize) -> Result<(), Invalid> {
        if depth > MAX_DEPTH { Err(self.error(&format!("Nested deeper than {MAX_DEPTH} levels"))) } else { Ok(()) }
    }

    /// Steps over what matches nothing: the ends of a quotation, and space and comments under `(?x)`.
    pub fn skip_silent(&mut self) {
        loop {
            if self.scanner.eat(if self.quoting { r"\E" } else { r"\Q" }) {
                self.quoting = !self.quoting;
            } else if self.quoting || !self.flags.comments {
                return;
            } else if self.scanner.eat("#") {
                self.scanner.take_while(|c| c != '\n');
            } else if self.scanner.take_while(|c| c.is_ascii_whitespace()).is_empty() {
                return;
            }
        }
    }

    /// Returns how many atoms the alternatives have once their repetitions are written out.
    fn alternatives(&mut self, depth: usize) -> Result<u64, Invalid> {
        self.check_depth(depth)?;
        let (mut weight, mut in_prefix) = (0u64, depth == 0);
        loop {
            self.skip_silent();
            let mut size = 1;
            let at_start = self.scanner.position() == 0;
            if self.scanner.is_done() || !self.quoting && self.scanner.sees(")") {
                return Ok(weight);
            }
            let atom = match self.scanner.bump().unwrap_or_default() {
                c if self.quoting => Atom::Char(c),
                '|' => {
                    if depth == 0 {
                        self.out.prefix.clear();
                    }
                    in_prefix = false;
                    self.out.pattern.push('|');
                    continue;
                }
                '^' if at_start && self.purpose == Use::Whole && !self.scanner.rest().starts_with(['*', '+', '?']) => {
                    continue;
                }
                '(' => match self.group(depth)? {
                    Some(inside) => {
                        size = inside.max(1);
                        Atom::Set(String::new())
                    }
                    None => continue,
                },
                '[' => Atom::Set(self.class(depth + 1)?),
                '\\' => self.escape_outside_class()?,
                c @ ('.' | '^' | '$') => Atom::Set(self.dot_or_anchor(c, depth).into()),
                c @ ('*' | '+' | '?') => return Err(self.error(&format!("Dangling meta character '{c}'"))),
                '{' => {
                    // Java repeats the empty text here.
                    self.counts()?;
                    continue;
                }
                c => Atom::Char(c),
            };
            let text = self.render(&atom);
            self.out.pattern.push_str(&text);
            let times = self.quantifier()?;
            match atom {
                Atom::Char(c) if in_prefix && times.is_none() && !self.flags.fold => self.out.prefix.push(c),
                _ => in_prefix = false,
            }
            weight = weight.saturating_add(size.saturating_mul(times.unwrap_or(1)));
        }
    }

    fn dot_or_anchor(&mut self, c: char, depth: usize) -> &'static str {
        let is_last = self.scanner.is_done() || depth == 0 && self.scanner.sees("|");
        match c {
            '.' if self.flags.dot_all => "(?s:.)",
            '.' if self.flags.unix_lines => r"[^\n]",
            '.' => r"[^\n\r\x{85}\x{2028}\x{2029}]",
            '^' if self.flags.multiline => "(?mR:^)",
            '^' => r"\A",
            _ if self.flags.multiline => "(?mR:$)",
            _ if is_last && self.purpose == Use::Whole => r"\z",
            _ => self.backtracking(BEFORE_LAST_BREAK),
        }
    }

    fn backtracking<T>(&mut self, text: T) -> T {
        self.out.backtracks = true;
        text
    }

    fn quantifier(&mut self) -> Result<Option<u64>, Invalid> {
        self.skip_silent();
        let Some(c) = self.scanner.peek().filter(|c| !self.quoting && "*+?{".contains(*c)) else { return Ok(None) };
        self.scanner.bump();
        let (text, times) = if c == '{' { self.counts()? } else { (c.to_string(), 1) };
        self.out.pattern.push_str(&text);
        if self.scanner.eat("?") {
            self.out.pattern.push('?');
        } else if self.scanner.eat("+") {
            self.out.backtracks = true;
            self.out.pattern.push('+');
        }
        Ok(Some(times))
    }

    fn counts(&mut self) -> Result<(String, u64), Invalid> {
        let inside = self.scanner.until("}").unwrap_or_default();
        let (low, high) = inside.split_once(',').filter(|(_, high)| !high.is_empty()).unwrap_or_else(|| {
            let only = inside.strip_suffix(',').unwrap_or(inside);
            (only, only)
        });
        match (low.parse::<u32>(), high.parse::<u32>()) {
            (Ok(low), Ok(high)) if low <= high && !inside.contains('+') => Ok((format!("{{{inside}}}"), high.into())),
            _ => Err(self.error("Illegal repetition")),
        }
    }

    /// Writes a group and returns its weight, or only sets flags, as `(?i)` does.
    fn group(&mut self, depth: usize) -> Result<Option<u64>, Invalid> {
        let outer = self.flags;
        let opening = if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|k| self.scanner.eat(k)) {
            self.backtracking(kind)
        } else if self.scanner.eat("?<") {
            let name = self.scanner.take_while(|c| c.is_ascii_alphanumeric());
            if !name.starts_with(char::is_alphabetic) || !self.scanner.eat(">") || self.groups.contains(&name) {
                return Err(self.error("A group's name must be new, and of letters and digits"));
            }
            self.groups.push(name);
            ""
        } else if self.scanner.eat("?") {
            self.set_flags();
            match self.scanner.bump() {
                Some(')') => return Ok(None),
                Some(':') => "?:",
                _ => return Err(self.error("Unknown inline modifier")),
            }
        } else {
            self.groups.push("");
            ""
        };
        self.out.pattern.extend(["(", opening]);
        let weight = self.alternatives(depth + 1)?;
        if !self.scanner.eat(")") {
            return Err(self.error("Unclosed group"));
        }
        self.out.pattern.push(')');
        self.flags = outer;
        Ok(Some(weight))
    }

    fn set_flags(&mut self) {
        let mut on = true;
        for flag in self.scanner.take_while(|c| "imsduxU-".contains(c)).chars() {
            match flag {
                'i' => self.flags.fold = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                'd' => self.flags.unix_lines = on,
                'u' => self.flags.fold_unicode = on,
                'x' => self.flags.comments = on,
                'U' => (self.flags.unicode, self.flags.fold_unicode) = (on, on),
                _ => on = false,
            }
        }
    }

    fn escape_outside_class(&mut self) -> Result<Atom, Invalid> {
        let before = self.scanner;
        Ok(Atom::Set(match self.scanner.bump() {
            Some(c @ ('b' | 'B' | 'A' | 'z')) => format!(r"\{c}"),
            Some('G') => r"\A".into(),
            Some('Z') => self.backtracking(BEFORE_LAST_BREAK).into(),
            Some('R') => r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])".into(),
            Some('X') => r"(?:\r\n|\P{M}\p{M}*)".into(),
            Some('k') => {
                let name = self.scanner.eat("<").then(|| self.scanner.until(">")).flatten().filter(|n| !n.is_empty());
                let index = self.groups.iter().position(|group| Some(*group) == name);
                self.reference(index.ok_or_else(|| self.error("No group has that name"))? + 1)
            }
            Some(c @ '1'..='9') => {
                let mut number = c as usize - '0' as usize;
                while let Some(digit) = self.scanner.peek().and_then(|c| c.to_digit(10))
                    && number * 10 + digit as usize <= self.groups.len()
                {
                    number = number * 10 + digit as usize;
                    self.scanner.bump();
                }
                self.reference(number)
            }
            _ => {
                self.scanner = before;
                return self.escape();
            }
        }))
    }

    fn reference(&mut self, group: usize) -> String {
        if group > self.groups.len() {
            return NOTHING.into();
        }
        self.backtracking(format!(r"(?{}:\{group})", if self.flags.fold { "i" } else { "" }))
    }
}
