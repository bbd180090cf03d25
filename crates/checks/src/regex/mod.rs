//! Regular expressions in Java's dialect, run on the linear engine unless they need backtracking.

mod class;
mod translate;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Invalid;
use translate::{Translation, Use, translate};

const MAX_PATTERN_BYTES: usize = 64 << 10;
const MAX_COMPILED_BYTES: usize = 32 << 20;
const MAX_BACKTRACKS: usize = 1_000_000;

#[derive(Clone, Debug)]
pub struct JavaRegex(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    source: String,
    dot_all: bool,
    prefix: String,
    // Compiled on first use, since most of a large set of stubs is never reached.
    whole: OnceLock<Option<Box<Engine>>>,
    search: OnceLock<Option<Box<Engine>>>,
}

#[derive(Debug)]
enum Engine {
    Linear(regex::Regex),
    Backtracking(fancy_regex::Regex),
}

/// Where each group matched, the whole match first.
type Spans = Vec<Option<Range<usize>>>;

impl JavaRegex {
    /// A regex as stubs use it, where `.` also matches a line break.
    pub fn new(source: &str) -> Result<Self, Invalid> {
        Self::build(source, true)
    }

    /// A regex with Java's default flags, where `.` stops at a line break.
    pub fn plain(source: &str) -> Result<Self, Invalid> {
        Self::build(source, false)
    }

    fn build(source: &str, dot_all: bool) -> Result<Self, Invalid> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(Invalid::new(format!("The regex is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let translation = translate(source, dot_all, Use::Whole)?;
        if translation.may_not_compile {
            Engine::compile(&translation)?;
        }
        Ok(Self(Arc::new(Inner {
            source: source.into(),
            dot_all,
            prefix: translation.prefix,
            whole: Default::default(),
            search: Default::default(),
        })))
    }

    pub fn as_str(&self) -> &str {
        &self.0.source
    }

    /// Text that every full match starts with. Empty if unsure.
    pub fn literal_prefix(&self) -> &str {
        &self.0.prefix
    }

    /// Whether the whole of `text` matches. Running out of backtracking steps counts as no.
    pub fn matches(&self, text: &str) -> bool {
        text.starts_with(&self.0.prefix)
            && self.engine(Use::Whole).is_some_and(|engine| match engine {
                Engine::Linear(regex) => regex.is_match(text),
                Engine::Backtracking(regex) => regex.is_match(text).unwrap_or(false),
            })
    }

    /// The groups of a full match, the whole text first.
    pub fn groups<'t>(&self, text: &'t str) -> Option<Vec<Option<&'t str>>> {
        text.starts_with(&self.0.prefix).then_some(())?;
        Some(slices(text, self.engine(Use::Whole)?.spans(text, 0)?))
    }

    /// The groups of each match inside `text`, the match itself first.
    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = Vec<Option<&'t str>>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            text.get(from..)?;
            let spans = self.engine(Use::Search)?.spans(text, from)?;
            let whole = spans.first()?.clone()?;
            let step = if whole.is_empty() { text[whole.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            from = whole.end + step;
            Some(slices(text, spans))
        })
    }

    fn engine(&self, purpose: Use) -> Option<&Engine> {
        let cell = if purpose == Use::Whole { &self.0.whole } else { &self.0.search };
        let compile = || Engine::compile(&translate(&self.0.source, self.0.dot_all, purpose)?);
        cell.get_or_init(|| compile().ok().map(Box::new)).as_deref()
    }
}

fn slices(text: &str, spans: Spans) -> Vec<Option<&str>> {
    spans.into_iter().map(|span| text.get(span?)).collect()
}

impl Engine {
    fn compile(translation: &Translation) -> Result<Self, Invalid> {
        let engine = if translation.backtracks {
            let mut builder = fancy_regex::RegexBuilder::new(&translation.pattern);
            builder.backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(MAX_COMPILED_BYTES);
            builder.build().map(Self::Backtracking).map_err(|error| error.to_string())
        } else {
            let mut builder = regex::RegexBuilder::new(&translation.pattern);
            builder.size_limit(MAX_COMPILED_BYTES).build().map(Self::Linear).map_err(|error| error.to_string())
        };
        engine.map_err(|error| Invalid::new(format!("The regex cannot be compiled: {error}")))
    }

    fn spans(&self, text: &str, from: usize) -> Option<Spans> {
        Some(match self {
            Self::Linear(regex) => regex.captures_at(text, from)?.iter().map(|group| Some(group?.range())).collect(),
            Self::Backtracking(regex) => {
                regex.captures_from_pos(text, from).ok()??.iter().map(|group| Some(group?.range())).collect()
            }
        })
    }
}
