//! One part of a pattern: literal text, `*` and `{name}`.

use std::borrow::Cow;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexBuilder};

use super::Piece;
use super::address::is_plain;
use crate::{Error, Result};

/// The most memory that one compiled regex may take.
const REGEX_BYTES: usize = 1 << 20;
/// An expression of up to this many bytes has too few holes to pass that.
const SURELY_COMPILES: usize = 200;

/// Wildcards and captures. `/**/` may also stand for a single slash, as it does in file globs.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"/\*\*+/|\*+|\{([A-Za-z_][A-Za-z0-9_-]*)\}|/:([A-Za-z_][A-Za-z0-9_]*)").expect("a valid regex")
});

pub(super) type Captures = Vec<(String, String)>;

#[derive(Debug, Default)]
pub(super) struct Template {
    /// With its literal text normalised.
    text: String,
    /// Absent when the text is all literal, which is the common case and far cheaper.
    holes: Option<Box<Holes>>,
    glob: String,
}

#[derive(Debug)]
struct Holes {
    expression: String,
    /// Compiled on first use, since an index keeps most rules of a large set from ever being tried.
    compiled: OnceLock<Regex>,
    names: Vec<String>,
}

impl Template {
    /// `normal` spells literal text the way that subjects will be spelled.
    pub fn new(source: &str, normal: fn(&str) -> Cow<'_, str>) -> Result<Self> {
        let mut template = Self::default();
        let (mut expression, mut names, mut done) = (String::from("(?s)^"), Vec::new(), 0);
        for hole in HOLE.captures_iter(source) {
            let whole = hole.get(0).expect("group 0 is the match");
            expression += &template.push_literal(&normal(&source[done..whole.start()]));
            let name = hole.get(1).or(hole.get(2)).map(|name| name.as_str().to_owned());
            let (matcher, glob) = match (whole.as_str().starts_with('/'), &name) {
                (true, Some(_)) => ("/([^/]+)", "/*"),
                (false, Some(_)) => ("([^/]+)", "*"),
                (true, None) => ("/(?:.*/)?", "/*"),
                (false, None) => (".*", "*"),
            };
            expression += matcher;
            template.glob += glob;
            template.text += whole.as_str();
            names.extend(name);
            done = whole.end();
        }
        expression += &template.push_literal(&normal(&source[done..]));
        if done > 0 {
            expression.push('$');
            let compiled =
                if expression.len() > SURELY_COMPILES { compile(&expression)?.into() } else { OnceLock::new() };
            template.holes = Some(Box::new(Holes { expression, compiled, names }));
        }
        Ok(template)
    }

    fn regex(&self) -> Option<&Regex> {
        let Holes { expression, compiled, .. } = self.holes.as_deref()?;
        Some(compiled.get_or_init(|| compile(expression).expect("a short expression of our own making")))
    }

    /// The literal text before the first hole.
    pub fn start(text: &str) -> &str {
        HOLE.find(text).map_or(text, |hole| &text[..hole.start() + usize::from(hole.as_str().starts_with('/'))])
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn piece(&self) -> Piece<'_> {
        Piece { text: &self.text, regex: self.holes.as_ref().map(|holes| &*holes.expression) }
    }

    /// Whether this matches all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        // Each hole stands as the widest thing it can match, in a character that no literal holds.
        let widest = |hole: &regex::Captures| match (hole[0].starts_with('/'), hole[0].contains('*')) {
            (true, true) => "/\u{1}/\u{1}",
            (false, true) => "\u{1}/\u{1}",
            (true, false) => "/\u{1}",
            (false, false) => "\u{1}",
        };
        self.text == other.text || self.matches(&HOLE.replace_all(&other.text, widest))
    }

    /// Returns the literal as a regex.
    fn push_literal(&mut self, literal: &str) -> String {
        self.text += literal;
        let mut bytes = literal.bytes();
        while let Some(byte) = bytes.next() {
            self.glob.push(if is_plain(byte) { char::from(byte) } else { '*' });
            if byte == b'%' {
                // The two hex digits may come in either letter case.
                bytes.nth(1);
            }
        }
        regex::escape(literal)
    }

    pub fn matches(&self, subject: &str) -> bool {
        self.regex().map_or_else(|| self.text == subject, |regex| regex.is_match(subject))
    }

    pub fn capture(&self, subject: &str, found: &mut Captures) {
        let Some(groups) = self.regex().and_then(|regex| regex.captures(subject)) else { return };
        let values = groups.iter().skip(1).flatten().map(|group| group.as_str().to_owned());
        found.extend(self.holes.iter().flat_map(|holes| &holes.names).cloned().zip(values));
    }

    /// With `*` for each hole, and for each character that a URL might spell another way.
    pub fn glob(&self) -> &str {
        &self.glob
    }

    pub fn has_words(&self) -> bool {
        self.glob.contains(char::is_alphanumeric)
    }
}

pub(super) fn compile(expression: &str) -> Result<Regex> {
    RegexBuilder::new(expression).size_limit(REGEX_BYTES).build().map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => Error::new(crate::Code::TooLarge, "the pattern compiles to more than 1 MiB")
            .hint("use fewer wildcards or smaller repeats"),
        error => {
            let text = error.to_string();
            let reason = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid(format!("the regex is not valid: {reason}"))
        }
    })
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
