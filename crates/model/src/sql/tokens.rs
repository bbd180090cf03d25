//! Cutting SQL into tokens. A parser would refuse each dialect's extras and the drivers' own placeholders, and showing
//! and masking a statement need none.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenKind {
    Comment,
    Text,
    /// A name in quotes.
    Quoted,
    Placeholder,
    Number,
    Word,
    Symbol,
}

const KINDS: [TokenKind; 7] = [
    TokenKind::Comment,
    TokenKind::Text,
    TokenKind::Quoted,
    TokenKind::Placeholder,
    TokenKind::Number,
    TokenKind::Word,
    TokenKind::Symbol,
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

static STANDARD: LazyLock<Regex> = LazyLock::new(|| {
    lexer(r"[eE]'(?:[^'\\]|\\.|'')*'?|'(?:[^']|'')*'?|\$\$.*?(?:\$\$|\z)", r#""(?:[^"]|"")*"?|`[^`]*`?"#)
});
static MYSQL: LazyLock<Regex> = LazyLock::new(|| lexer(r#"'(?:[^'\\]|\\.|'')*'?|"(?:[^"\\]|\\.|"")*"?"#, "`[^`]*`?"));

/// One group for each of [`KINDS`]. A text that was cut short has no closing quote.
fn lexer(text: &str, quoted: &str) -> Regex {
    let comment = r"--[^\n]*|/\*.*?(?:\*/|\z)";
    let placeholder = r"\?\d*|[$:@]\w+|%s|%\(\w+\)s";
    let (number, word, symbol) = (r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", r"\w[\w$]*", r"::|[<>!]=|<>|\|\||\S");
    Regex::new(&format!("(?s)({comment})|({text})|({quoted})|({placeholder})|({number})|({word})|({symbol})"))
        .expect("a valid regex")
}

pub(crate) fn tokens<'a>(sql: &'a str, system: &str) -> impl Iterator<Item = Token<'a>> + use<'a> {
    let lexer: &'static Regex = if matches!(system, "mysql" | "mariadb") { &MYSQL } else { &STANDARD };
    lexer.captures_iter(sql).filter_map(|found| {
        let (kind, part) = KINDS.into_iter().zip(1..).find_map(|(kind, group)| Some((kind, found.get(group)?)))?;
        Some(Token { kind, text: part.as_str(), start: part.start() })
    })
}

impl<'a> Token<'a> {
    pub(crate) fn is(&self, word: &str) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Symbol) && self.text.eq_ignore_ascii_case(word)
    }

    pub(crate) fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub(crate) fn is_value(&self) -> bool {
        matches!(self.kind, TokenKind::Text | TokenKind::Number | TokenKind::Placeholder)
    }

    /// Without its quotes.
    pub(crate) fn name(&self) -> Option<&'a str> {
        matches!(self.kind, TokenKind::Word | TokenKind::Quoted).then(|| self.text.trim_matches(['"', '`']))
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}
