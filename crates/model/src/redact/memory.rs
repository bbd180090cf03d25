//! The secrets seen so far, and their echoes in text that gives no other sign of them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::SecretKind;
use super::pass::{Sign, Span, is_mask};
use super::values::is_distinct;

/// How many secrets each shelf holds before it forgets the oldest.
pub(super) const SHELF: usize = 1024;
const LONGEST: usize = 4096;
/// Spellings are indexed by their first bytes. No distinct value is shorter.
const PREFIX: usize = 6;
/// Each takes a pass over the text. A password has up to six.
const MOST_IN_BASE64: usize = 96;

/// What `encodeURIComponent` escapes.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// Kept apart, so that a stream of one-time tokens cannot push out a typed password.
#[derive(Clone, Copy)]
pub(super) enum Shelf {
    Told,
    Seen,
}

#[derive(Default)]
pub(super) struct Memory {
    known: HashSet<Arc<str>>,
    shelves: [VecDeque<Arc<str>>; 2],
    by_prefix: HashMap<Box<[u8]>, Vec<Spelling>>,
    /// What Base64 makes of the latest passwords, wherever in its input they stand.
    in_base64: VecDeque<String>,
}

struct Spelling {
    text: String,
    secret: Arc<str>,
    kind: SecretKind,
}

impl Memory {
    pub fn wants(&self, secret: &str) -> bool {
        secret.len() <= LONGEST && !self.known.contains(secret) && is_distinct(secret) && !is_mask(secret)
    }

    pub fn add(&mut self, secret: &str, shelf: Shelf) -> bool {
        if !self.wants(secret) {
            return false;
        }
        let secret: Arc<str> = secret.into();
        let kind = if matches!(shelf, Shelf::Told) { SecretKind::Passwords } else { SecretKind::Echoes };
        for text in spellings(&secret) {
            let prefix = text.as_bytes()[..PREFIX].into();
            self.by_prefix.entry(prefix).or_default().push(Spelling { text, secret: secret.clone(), kind });
        }
        if matches!(shelf, Shelf::Told) {
            self.in_base64.extend(base64_cores(&secret));
            self.in_base64.drain(..self.in_base64.len().saturating_sub(MOST_IN_BASE64));
        }
        self.known.insert(secret.clone());
        let shelf = &mut self.shelves[shelf as usize];
        shelf.push_back(secret);
        if let Some(oldest) = (shelf.len() > SHELF).then(|| shelf.pop_front()).flatten() {
            self.forget(&oldest);
        }
        true
    }

    fn forget(&mut self, secret: &str) {
        self.known.remove(secret);
        for text in spellings(secret) {
            let prefix = &text.as_bytes()[..PREFIX];
            let Some(bucket) = self.by_prefix.get_mut(prefix) else { continue };
            bucket.retain(|spelling| &*spelling.secret != secret);
            if bucket.is_empty() {
                self.by_prefix.remove(prefix);
            }
        }
    }

    /// Where a known secret shows as a word of its own, or a password within a word of Base64.
    pub fn echoes(&self, text: &str) -> Vec<Span> {
        let mut spans = self.find(text, true);
        let is_other = |character: char| !character.is_ascii_alphanumeric() && !"+/-_".contains(character);
        for core in self.in_base64.iter().filter(|core| core.len() <= text.len()) {
            let mut done = 0;
            while let Some(at) = text[done..].find(core).map(|at| done + at) {
                let start = text[..at].trim_end_matches(|character| !is_other(character)).len();
                let end = text[at..].find(is_other).map_or(text.len(), |length| at + length);
                done = text.len() - text[end..].trim_start_matches('=').len();
                let word = Span::new(start..done, &text[start..done]);
                spans.push(Span { kind: SecretKind::Passwords, sign: Sign::Echo, ..word });
            }
        }
        spans
    }

    /// For binary content, where the byte before or after a secret may be a length that reads as a letter.
    pub fn echoes_within_words(&self, text: &str) -> Vec<Span> {
        self.find(text, false)
    }

    fn find(&self, text: &str, whole_words: bool) -> Vec<Span> {
        let (bytes, mut spans, mut done) = (text.as_bytes(), Vec::new(), 0);
        if self.known.is_empty() {
            return spans;
        }
        for (at, prefix) in bytes.windows(PREFIX).enumerate() {
            if at < done || (whole_words && !starts_token(text, at)) {
                continue;
            }
            let fits = |spelling: &&Spelling| {
                bytes[at..].starts_with(spelling.text.as_bytes())
                    && !(whole_words && splits_word(bytes, at + spelling.text.len()))
            };
            let candidates = self.by_prefix.get(prefix).into_iter().flatten();
            if let Some(spelling) = candidates.filter(fits).max_by_key(|spelling| spelling.text.len()) {
                done = at + spelling.text.len();
                spans.push(Span { kind: spelling.kind, sign: Sign::Echo, ..Span::new(at..done, &*spelling.secret) });
            }
        }
        spans
    }
}

/// As it is, in a URL, in a form, in a JSON string (as several encoders write one), in a string in that, and in HTML.
pub fn spellings(secret: &str) -> HashSet<String> {
    let escape = |text: &str| {
        let json = serde_json::Value::from(text).to_string();
        json[1..json.len() - 1].to_owned()
    };
    let json = escape(secret);
    HashSet::from([
        secret.to_owned(),
        utf8_percent_encode(secret, COMPONENT).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        json.replace('/', "\\/"),
        escape(&json),
        json,
    ])
}

/// For each of the three places that it may have in a group of bytes: the characters that depend on it alone.
fn base64_cores(secret: &str) -> HashSet<String> {
    let cores = (0..3).flat_map(|before| {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..before], secret.as_bytes()].concat());
        let core = encoded[(before * 8_usize).div_ceil(6)..(before + secret.len()) * 8 / 6].to_owned();
        [core.replace('+', "-").replace('/', "_"), core]
    });
    cores.collect()
}

fn splits_word(bytes: &[u8], at: usize) -> bool {
    at > 0 && bytes[at - 1].is_ascii_alphanumeric() && bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)
}

/// `at` is not inside a word. The letters and digits of an escape, as in `%20`, `\n` and `\u003d`, make no word.
pub(super) fn starts_token(text: &str, at: usize) -> bool {
    let bytes = text.as_bytes();
    !splits_word(bytes, at)
        || matches!(bytes[..at], [.., b'%', _, _] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _])
}
