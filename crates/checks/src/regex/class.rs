//! The parts of a Java pattern that stand for one character: literals, escapes, properties and classes.

use super::translate::Translator;
use crate::Invalid;

pub const NOTHING: &str = r"[^\x{0}-\x{10FFFF}]";

pub enum Atom {
    Char(char),
    /// Already in the Rust engines' syntax.
    Set(String),
}

/// A name, its members in ASCII, and its members under `(?U)`.
const POSIX: &[(&str, &str, &str)] = &[
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x{0}-\x{7F}", r"\x{0}-\x{7F}"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\d"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\d"),
    ("Punct", r"!-/:-@\x{5B}-`\x{7B}-\x{7E}", r"\p{P}"),
    ("Graph", r"!-\x{7E}", r"[^\s\p{C}]"),
    ("Print", r"\x{20}-\x{7E}", r"\P{C}"),
    ("Blank", r"\x{20}\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x{0}-\x{1F}\x{7F}", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\d\p{Hex_Digit}"),
    ("Space", r"\x{20}\t-\r", r"\s"),
];

fn literal(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.into() } else { format!(r"\x{{{:X}}}", c as u32) }
}

impl Translator<'_> {
    pub fn render(&self, atom: &Atom) -> String {
        let folds_unicode = self.flags.fold && self.flags.fold_unicode;
        match atom {
            Atom::Char(c) if folds_unicode => format!("(?i:{})", literal(*c)),
            Atom::Char(c) if self.flags.fold => format!("[{}]", self.range(*c, *c)),
            Atom::Char(c) => literal(*c),
            Atom::Set(set) if folds_unicode && set.starts_with('[') => format!("(?i:{set})"),
            Atom::Set(set) => set.clone(),
        }
    }

    fn range(&self, low: char, high: char) -> String {
        let mut members = format!("{}-{}", literal(low), literal(high));
        for (first, last) in [('a', 'z'), ('A', 'Z')] {
            let (from, to) = (low.max(first), high.min(last));
            if self.flags.fold && from <= to {
                members.extend([(from as u8 ^ 0x20) as char, '-', (to as u8 ^ 0x20) as char]);
            }
        }
        members
    }

    /// Reads what follows a `[`.
    pub fn class(&mut self, depth: usize) -> Result<String, Invalid> {
        self.check_depth(depth)?;
        let opening = if self.scanner.eat("^") { "[^" } else { "[" };
        let (mut operands, mut members) = (Vec::new(), String::new());
        loop {
            self.skip_silent();
            let is_first = operands.is_empty() && members.is_empty();
            let closes = !self.quoting && !is_first && self.scanner.eat("]");
            if closes || !self.quoting && self.scanner.eat("&&") {
                operands.extend((!members.is_empty()).then(|| std::mem::take(&mut members)));
                if closes {
                    return Ok(format!("{opening}{}]", operands.join("&&")));
                }
                continue;
            }
            match self.member(depth)? {
                Atom::Set(set) => members.push_str(&set),
                Atom::Char(low) => {
                    self.skip_silent();
                    let is_range =
                        !self.quoting && !self.scanner.sees("-]") && !self.scanner.sees("-[") && self.scanner.eat("-");
                    match if is_range { self.member(depth)? } else { Atom::Char(low) } {
                        Atom::Char(high) if low <= high => members.push_str(&self.range(low, high)),
                        _ => return Err(self.error("Illegal character range")),
                    }
                }
            }
        }
    }

    fn member(&mut self, depth: usize) -> Result<Atom, Invalid> {
        match self.scanner.bump() {
            None => Err(self.error("Unclosed character class")),
            Some('[') if !self.quoting => self.class(depth + 1).map(Atom::Set),
            Some('\\') if !self.quoting => self.escape(),
            Some(c) => Ok(Atom::Char(c)),
        }
    }

    /// Reads what follows a backslash.
    pub fn escape(&mut self) -> Result<Atom, Invalid> {
        let atom = self.scanner.bump().and_then(|c| match c {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' | 'h' | 'H' | 'v' | 'V' | 'p' | 'P' => {
                let members = self.members(c.to_ascii_lowercase())?;
                Some(Atom::Set(format!("[{}{members}]", if c.is_uppercase() { "^" } else { "" })))
            }
            _ => self.code(c).and_then(char::from_u32).map(Atom::Char),
        });
        atom.ok_or_else(|| self.error("Illegal or unsupported escape sequence"))
    }

    fn members(&mut self, letter: char) -> Option<String> {
        self.out.may_not_compile |= self.flags.unicode;
        Some(match letter {
            'd' | 'w' | 's' if self.flags.unicode => format!(r"\{letter}"),
            'd' => "0-9".into(),
            'w' => "0-9a-zA-Z_".into(),
            's' => r"\x{20}\t-\r".into(),
            'h' => r"\t\p{Zs}\x{180E}".into(),
            'v' => r"\n-\r\x{85}\x{2028}\x{2029}".into(),
            _ => {
                let name = if self.scanner.eat("{") { self.scanner.until("}")? } else { self.scanner.take(1)? };
                self.property(name)?
            }
        })
    }

    fn property(&self, name: &str) -> Option<String> {
        let name = match name {
            "Lower" | "Upper" if self.flags.fold => "Alpha",
            "javaLowerCase" => "Lowercase",
            "javaUpperCase" => "Uppercase",
            "javaLetter" => "L",
            "javaDigit" => "Nd",
            "javaWhitespace" => "White_Space",
            "javaLetterOrDigit" | "LD" => return Some(r"\p{L}\d".into()),
            "InBasicLatin" => "ASCII",
            name => name,
        };
        let bare = name.strip_prefix("Is").unwrap_or(name);
        if let Some((_, ascii, unicode)) = POSIX.iter().find(|(posix, ..)| *posix == bare) {
            return Some(if self.flags.unicode || bare != name { unicode } else { ascii }.to_string());
        }
        let set = format!(r"\p{{{bare}}}");
        regex_syntax::parse(&set).is_ok().then_some(set)
    }

    fn code(&mut self, c: char) -> Option<u32> {
        let hex = |digits: &str| u32::from_str_radix(digits, 16).ok();
        match c {
            't' => Some(9),
            'n' => Some(10),
            'f' => Some(12),
            'r' => Some(13),
            'a' => Some(7),
            'e' => Some(27),
            'c' => self.scanner.bump().map(|c| c as u32 ^ 64),
            'x' if self.scanner.eat("{") => hex(self.scanner.until("}")?),
            'x' => hex(self.scanner.take(2)?),
            'u' => match hex(self.scanner.take(4)?)? {
                high @ 0xD800..0xDC00 if self.scanner.eat(r"\u") => {
                    Some(0x10000 + ((high - 0xD800) << 10) + hex(self.scanner.take(4)?)?.checked_sub(0xDC00)?)
                }
                code => Some(code),
            },
            '0' => {
                let most = if self.scanner.peek()? <= '3' { 3 } else { 2 };
                let length = self.scanner.rest().chars().take(most).take_while(|c| c.is_digit(8)).count();
                u32::from_str_radix(self.scanner.take(length)?, 8).ok()
            }
            c => (!c.is_ascii_alphanumeric()).then_some(c as u32),
        }
    }
}
