//! Keeping secrets out of rules, which never expire and are often committed.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::Regex;
use tapline_model::{CookiePair, Entry, ReadAs, Redactor, STAND_IN, is_secret_field, is_secret_name, is_slug};

use crate::Captured;

/// A shorter value could be part of anything.
const SHORTEST: usize = 8;
const ECHO: &str = "a credential that was seen elsewhere";

static MASK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\[|%5B)masked(?::|%3A)[0-9a-f]{6}(?:\]|%5D)").expect("a valid regex"));
static JWT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)eyJ[\w-]{4,}\.eyJ[\w-]{4,}\.[\w-]+").expect("a valid regex"));

pub(super) struct Credentials<'a> {
    redactor: &'a Redactor,
    /// What this traffic used as a credential, which the redactor has not seen if it comes from a file.
    seen: AhoCorasick,
    /// The names of what has been replaced since [`Self::take_replaced`].
    replaced: RefCell<BTreeSet<String>>,
    stay_in_answers: bool,
}

impl<'a> Credentials<'a> {
    pub fn of(all: &[Captured], redactor: &'a Redactor, stay_in_answers: bool) -> Self {
        let (learner, mut seen) = (Redactor::new([0; 32]), BTreeSet::new());
        for Captured { exchange, messages } in all {
            seen.extend(learner.learn(&Entry::Request(exchange.clone().into())));
            messages.iter().for_each(|(_, message)| seen.extend(learner.learn(&Entry::Message(message.clone()))));
        }
        // A word in place of a number would break a script, and a JWT is dealt with by its shape.
        seen.retain(|secret| secret.len() >= SHORTEST && secret.parse::<f64>().is_err() && !JWT.is_match(secret));
        let seen = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(seen);
        Self {
            redactor,
            seen: seen.expect("far fewer secrets than an automaton takes"),
            replaced: RefCell::default(),
            stay_in_answers,
        }
    }

    pub fn take_replaced(&self) -> BTreeSet<String> {
        self.replaced.take()
    }

    /// Whether a value of a request must not be matched on.
    pub fn is_secret(&self, name: &str, value: &str) -> bool {
        is_secret_field(name, value) || self.wildcarded(value) != value
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.seen.is_match(bytes)
    }

    /// With `*` in place of each secret.
    pub fn wildcarded(&self, text: &str) -> String {
        MASK.replace_all(&self.redactor.text(&self.without_seen(text, "*")), "*").into_owned()
    }

    /// With a stand-in for each secret, and for each mask of an earlier export.
    pub fn text(&self, text: &str, read_as: ReadAs) -> String {
        if self.stay_in_answers {
            return text.to_owned();
        }
        let mut text = self.redactor.with_stand_ins(text, read_as, &mut self.replaced.borrow_mut());
        if self.is_in(text.as_bytes()) {
            self.note(ECHO);
            text = self.without_seen(&text, STAND_IN);
        }
        if MASK.is_match(&text) {
            self.note("a value that was already masked");
            text = MASK.replace_all(&text, STAND_IN).into_owned();
        }
        text
    }

    /// Each secret is overwritten at its own length, which a binary format may have noted.
    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut rest = bytes.to_vec();
        for found in self.seen.find_iter(bytes).filter(|_| !self.stay_in_answers) {
            self.note(ECHO);
            rest[found.range()].fill(b'x');
        }
        rest
    }

    pub fn header(&self, name: &str, value: &str) -> String {
        if self.stay_in_answers || !name.eq_ignore_ascii_case("set-cookie") {
            return self.text(value, ReadAs::Header(name));
        }
        value.lines().map(|line| self.set_cookie(line)).collect::<Vec<_>>().join("\n")
    }

    fn set_cookie(&self, line: &str) -> String {
        let Some(CookiePair { name, value, attributes, .. }) = CookiePair::set(line).next() else {
            // A browser takes a cookie with no equals sign for a value with no name.
            return self.set_cookie(&format!("={line}"));
        };
        let is_secret = is_secret_name(name)
            || (value.len() >= 16 && !is_slug(value))
            || attributes.to_ascii_lowercase().contains("httponly");
        if is_secret && !value.is_empty() && !JWT.is_match(value) {
            self.note(&format!("cookie {name}"));
            return format!("{name}={STAND_IN}{attributes}");
        }
        format!("{name}={}{attributes}", self.text(value, ReadAs::Data))
    }

    fn note(&self, name: &str) {
        self.replaced.borrow_mut().insert(name.to_owned());
    }

    pub fn without_seen(&self, text: &str, stand_in: &str) -> String {
        let mut rest = String::with_capacity(text.len());
        self.seen.replace_all_with(text, &mut rest, |_, _, rest| {
            rest.push_str(stand_in);
            true
        });
        rest
    }
}
