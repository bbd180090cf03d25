//! One walk over a text: gather what each finder calls secret, and replace it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use crate::text::regex;
use regex::Regex;

use super::memory::Memory;
use super::names::Class;
use super::{Masking, SecretKind, json_text, keys, markup, national, pairs, shapes, values};

/// How many times over JSON inside a JSON string is decoded. Deeper text is searched as it stands.
const DEPTH: u8 = 4;

/// Also a mask that was cut short.
pub(super) static MASK: LazyLock<Regex> = LazyLock::new(|| regex(r"\[masked(?::[0-9a-f]{0,6}\]?|…)"));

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
    pub kind: SecretKind,
    pub sign: Sign,
    /// The name that it sits under, or what its shape says that it is. Empty for an echo.
    pub name: String,
    /// What that name says of it.
    pub class: Option<Class>,
    pub setting: Setting,
}

/// What stands around a secret, for a caller that must not take code or a label for one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    Text,
    /// The value of a form's field, which is never a label.
    Field,
    /// In a script this could be an expression.
    MaybeCode,
}

/// How a secret was known. The later says more of what it is.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Sign {
    Echo,
    Shape,
    Name,
}

impl Span {
    pub fn new(range: Range<usize>, secret: impl Into<String>) -> Self {
        Self {
            range,
            secret: secret.into(),
            quote: String::new(),
            memorable: true,
            kind: SecretKind::Keys,
            sign: Sign::Name,
            name: String::new(),
            class: None,
            setting: Setting::Text,
        }
    }

    pub fn shape(text: &str, range: Range<usize>, kind: SecretKind, name: &str) -> Self {
        Self { memorable: false, kind, sign: Sign::Shape, ..Self::new(range.clone(), &text[range]).named(name) }
    }

    /// Gives it a name, unless it has one.
    pub fn named(mut self, name: &str) -> Self {
        if self.name.is_empty() {
            self.name = name.to_owned();
        }
        self
    }

    /// What to call it in a reply.
    pub fn described(&self) -> String {
        match self.name.as_str() {
            "" => "a credential that was seen elsewhere".to_owned(),
            name => crate::text::head(name, 80).to_owned(),
        }
    }

    pub fn shifted(self, by: usize) -> Self {
        Self { range: self.range.start + by..self.range.end + by, ..self }
    }
}

pub(super) struct Pass<'a> {
    memory: Option<&'a Memory>,
    pub masking: &'a Masking,
    /// What to write in a secret's place.
    pub mask: &'a mut dyn FnMut(&Span) -> String,
    /// What to leave as it is, though a finder calls it secret.
    pub keeps: fn(&Span) -> bool,
    depth: u8,
}

impl<'a> Pass<'a> {
    pub fn new(memory: Option<&'a Memory>, masking: &'a Masking, mask: &'a mut dyn FnMut(&Span) -> String) -> Self {
        Self { memory, masking, mask, keeps: |_| false, depth: 0 }
    }

    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        self.value(None, text)
    }

    pub fn value<'t>(&mut self, class: Option<Class>, text: &'t str) -> Cow<'t, str> {
        self.named("", class, text)
    }

    pub fn named<'t>(&mut self, name: &str, class: Option<Class>, text: &'t str) -> Cow<'t, str> {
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
            spans.extend(pairs::find(text, self.masking));
            spans.extend(markup::find(text, self.masking));
        }
        spans.extend(shapes::find(text));
        spans.extend(keys::find(text));
        if self.masking.national_ids {
            spans.extend(national::find(text));
        }
        let mut spans: Vec<_> = self.wanted(spans).into_iter().map(|span| span.named(name)).collect();
        spans.retain(|span| !(self.keeps)(span));
        self.replace(text, spans)
    }

    /// A cookie that is to show does so even if it looks like a token, or has been seen before.
    fn wanted(&self, spans: Vec<Span>) -> Vec<Span> {
        if self.masking.off.is_empty() {
            return spans;
        }
        let (mut hidden, mut shown): (Vec<_>, Vec<_>) =
            spans.into_iter().partition(|span| self.masking.hides(span.kind));
        shown.sort_by_key(|span| span.range.start);
        hidden.retain(|span| {
            let near =
                shown[..shown.partition_point(|other| other.range.start <= span.range.start)].iter().rev().take(3);
            !near.into_iter().any(|other| other.sign > span.sign && other.range.end >= span.range.end)
        });
        hidden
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
        // An echo has no name, and may have been found under one as well.
        for at in (1..spans.len()).rev() {
            if spans[at - 1].name.is_empty() && spans[at - 1].range.start == spans[at].range.start {
                spans[at - 1].name = spans[at].name.clone();
            }
        }
        let (mut out, mut done) = (String::with_capacity(text.len()), 0);
        for span in spans {
            if span.range.start >= done {
                out.extend([&text[done..span.range.start], &(self.mask)(&span)]);
            }
            done = done.max(span.range.end);
        }
        (out + &text[done..]).into()
    }
}
