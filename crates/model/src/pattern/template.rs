//! One part of a pattern: literal text, `*` and `{name}`.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::address::is_plain;
use crate::{Error, Result};

/// The most memory that one compiled regex may take.
const REGEX_BYTES: usize = 1 << 20;

/// Wildcards and captures. `/**/` may also stand for a single slash, as it does in file globs.
static HOLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"/\*\*+/|\*+|\{([A-Za-z_][A-Za-z0-9_-]*)\}|/:([A-Za-z_][A-Za-z0-9_]*)").expect("a valid regex")
});

pub(super) type Captures = Vec<(String, String)>;

#[derive(Debug)]
pub(super) struct Template {
    /// With its literal text normalised.
    text: String,
    /// Absent when the text is all literal, which is the common case and far cheaper.
    regex: Option<Regex>,
    names: Vec<String>,
    glob: String,
}

impl Template {
    /// `normal` spells literal text the way that subjects will be spelled.
    pub fn new(source: &str, normal: fn(&str) -> Cow<'_, str>) -> Result<Self> {
        let mut template = Self { text: String::new(), regex: None, names: Vec::new(), glob: String::new() };
        let (mut expression, mut done) = (String::from("(?s)^"), 0);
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
            template.names.extend(name);
            done = whole.end();
        }
        expression += &template.push_literal(&normal(&source[done..]));
        if done > 0 {
            template.regex = Some(compile(&(expression + "$"))?);
        }
        Ok(template)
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
        self.regex.as_ref().map_or_else(|| self.text == subject, |regex| regex.is_match(subject))
    }

    pub fn capture(&self, subject: &str, found: &mut Captures) {
        let Some(groups) = self.regex.as_ref().and_then(|regex| regex.captures(subject)) else { return };
        let values = groups.iter().skip(1).flatten().map(|group| group.as_str().to_owned());
        found.extend(self.names.iter().cloned().zip(values));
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
        regex::Error::CompiledTooBig(_) => {
            Error::invalid("the pattern compiles to more than 1 MiB").hint("use fewer wildcards or smaller repeats")
        }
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
