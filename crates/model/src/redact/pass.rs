//! One walk over a text: gather what each finder calls secret, and replace it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::memory::Memory;
use super::names::Class;
use super::{json_text, markup, pairs, shapes, values};

/// How many times over JSON inside a JSON string is decoded. Deeper text is searched as it stands.
const DEPTH: u8 = 4;

/// Also a mask that was cut short.
pub(super) static MASK: LazyLock<Regex> = LazyLock::new(|| regex(r"\[masked(?::[0-9a-f]{0,6}\]?|…)"));

pub(super) fn regex(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid regex")
}

pub(super) fn is_mask(text: &str) -> bool {
    MASK.find(text).is_some_and(|mask| mask.len() == text.len())
}

/// Where a secret is written.
pub(super) struct Span {
    pub range: Range<usize>,
    /// With any escapes undone, so that every spelling has one fingerprint.
    pub secret: String,
    /// Put around the mask of a JSON number, which becomes a string.
    pub quote: String,
    /// Worth masking in other places too.
    pub memorable: bool,
}

impl Span {
    pub fn new(range: Range<usize>, secret: impl Into<String>) -> Self {
        Self { range, secret: secret.into(), quote: String::new(), memorable: true }
    }

    pub fn shifted(self, by: usize) -> Self {
        Self { range: self.range.start + by..self.range.end + by, ..self }
    }
}

pub(super) struct Pass<'a> {
    memory: Option<&'a Memory>,
    pub mask: &'a mut dyn FnMut(&Span) -> String,
    depth: u8,
}

impl<'a> Pass<'a> {
    pub fn new(memory: Option<&'a Memory>, mask: &'a mut dyn FnMut(&Span) -> String) -> Self {
        Self { memory, mask, depth: 0 }
    }

    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        self.value(None, text)
    }

    pub fn value<'t>(&mut self, class: Option<Class>, text: &'t str) -> Cow<'t, str> {
        let named = class.map(|class| values::secret_parts(class, text)).unwrap_or_default();
        if named.is_empty() && self.depth < DEPTH && json_text::is_json(text) {
            self.depth += 1;
            let masked = json_text::mask(self, text);
            self.depth -= 1;
            return masked;
        }
        let mut spans = self.memory.map(|memory| memory.echoes(text)).unwrap_or_default();
        spans.extend(named);
        if !matches!(class, Some(Class::Cookie | Class::SetCookie)) {
            spans.extend(pairs::find(text));
            spans.extend(markup::find(text));
        }
        spans.extend(shapes::find(text));
        self.replace(text, spans)
    }

    /// Spans that overlap become one mask, which takes the fingerprint of the one that starts first.
    pub fn replace<'t>(&mut self, text: &'t str, mut spans: Vec<Span>) -> Cow<'t, str> {
        if !spans.is_empty() {
            let masks: Vec<_> = MASK.find_iter(text).map(|mask| mask.range()).collect();
            let next_mask = |span: &Span| masks.get(masks.partition_point(|mask| mask.end <= span.range.start));
            spans.retain(|span| next_mask(span).is_none_or(|mask| mask.start >= span.range.end));
        }
        if spans.is_empty() {
            return text.into();
        }
        spans.sort_by_key(|span| (span.range.start, usize::MAX - span.range.end, span.quote.is_empty()));
        let (mut out, mut done) = (String::with_capacity(text.len()), 0);
        for span in spans {
            if span.range.start >= done {
                out.extend([&text[done..span.range.start], &span.quote, &(self.mask)(&span), &span.quote]);
            }
            done = done.max(span.range.end);
        }
        (out + &text[done..]).into()
    }
}
