//! Keeping secrets out of rules, which never expire and are often committed.
//!
//! Masking as replies have it would break a script that says `token:` and a translation of "password". So code and
//! pages lose only the values that the traffic shows to be secrets.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::{Captures, Regex};
use serde_json::Value;
use tapline_model::{Entry, Redactor, is_secret_name};

use crate::Captured;

const STAND_IN: &str = "redacted";
/// A shorter value could be part of anything.
const SHORTEST: usize = 8;

static MASK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\[|%5B)masked(?::|%3A)[0-9a-f]{6}(?:\]|%5D)").expect("a valid regex"));
static JWT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(eyJ[\w-]{4,}\.eyJ[\w-]{4,}\.)[\w-]+").expect("a valid regex"));

pub(super) struct Credentials<'a> {
    redactor: &'a Redactor,
    seen: AhoCorasick,
}

impl<'a> Credentials<'a> {
    pub fn of(all: &[Captured], redactor: &'a Redactor) -> Self {
        let (learner, mut seen) = (Redactor::new([0; 32]), BTreeSet::new());
        for Captured { exchange, messages } in all {
            seen.extend(learner.learn(&Entry::Request(exchange.clone().into())));
            messages.iter().for_each(|(_, message)| seen.extend(learner.learn(&Entry::Message(message.clone()))));
        }
        // A word in place of a number would break a script, and a JWT is dealt with by its shape.
        seen.retain(|secret| secret.len() >= SHORTEST && secret.parse::<f64>().is_err() && !JWT.is_match(secret));
        let seen = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(seen);
        Self { redactor, seen: seen.expect("far fewer secrets than an automaton takes") }
    }

    /// Whether a value of a request must not be matched on.
    pub fn is_secret(&self, name: &str, value: &str) -> bool {
        is_secret_name(name) || self.wildcarded(value) != value
    }

    /// With `*` in place of each secret.
    pub fn wildcarded(&self, text: &str) -> String {
        MASK.replace_all(&self.redactor.text(&self.without_seen(text, "*")), "*").into_owned()
    }

    /// A JWT loses only its signature, which makes it worthless and leaves the claims that an app reads.
    pub fn code(&self, text: &str) -> String {
        let unsigned = JWT.replace_all(text, |jwt: &Captures| format!("{}{STAND_IN}", &jwt[1]));
        MASK.replace_all(&self.without_seen(&unsigned, STAND_IN), STAND_IN).into_owned()
    }

    /// For what is not code, and so may be judged by the names in it too.
    pub fn data(&self, text: &str) -> String {
        let text = self.code(text);
        let Cow::Owned(masked) = self.redactor.text(&text) else { return text };
        let (Ok(read), Ok(masked)) = (serde_json::from_str::<Value>(&text), serde_json::from_str(&masked)) else {
            return MASK.replace_all(&masked, STAND_IN).into_owned();
        };
        Some(standing_in(&read, masked)).filter(|value| *value != read).map_or(text, |value| value.to_string())
    }

    /// Each secret is overwritten at its own length, which a binary format may have noted.
    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut rest = bytes.to_vec();
        self.seen.find_iter(bytes).for_each(|found| rest[found.range()].fill(b'x'));
        rest
    }

    pub fn header(&self, name: &str, value: &str) -> String {
        if !name.eq_ignore_ascii_case("set-cookie") {
            return match name.to_ascii_lowercase().as_str() {
                "location" | "link" | "refresh" => self.data(value),
                _ if is_secret_name(name) => STAND_IN.to_owned(),
                _ => self.code(value),
            };
        }
        let (pair, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        let is_secret =
            is_secret_name(name) || value.len() >= 16 || attributes.to_ascii_lowercase().contains("httponly");
        let value =
            if is_secret && !value.is_empty() && !JWT.is_match(value) { STAND_IN.into() } else { self.code(value) };
        format!("{name}={value}{attributes}")
    }

    fn without_seen(&self, text: &str, stand_in: &str) -> String {
        let mut rest = String::with_capacity(text.len());
        self.seen.replace_all_with(text, &mut rest, |_, _, rest| {
            rest.push_str(stand_in);
            true
        });
        rest
    }
}

/// `masked`, with stand-ins of each value's own type. A label under a secret's name is kept.
fn standing_in(read: &Value, masked: Value) -> Value {
    let is_label = |text: &str| {
        let is_wording = text.chars().all(|c| c.is_alphabetic() || c.is_whitespace() || ".,:?!'…".contains(c));
        is_wording
            && !text.starts_with(|c: char| c.is_lowercase())
            && !text.chars().skip(1).take_while(|c| *c != ' ').any(char::is_uppercase)
    };
    match (read, masked) {
        (Value::Array(read), Value::Array(masked)) => {
            read.iter().zip(masked).map(|(read, masked)| standing_in(read, masked)).collect()
        }
        (Value::Object(read), Value::Object(masked)) => {
            let key = |key: String| MASK.replace_all(&key, STAND_IN).into_owned();
            read.values().zip(masked).map(|(read, (name, masked))| (key(name), standing_in(read, masked))).collect()
        }
        (Value::Number(_), Value::String(_)) => 0.into(),
        (Value::String(text), _) if is_label(text) || JWT.find(text).is_some_and(|jwt| jwt.len() == text.len()) => {
            read.clone()
        }
        (_, Value::String(masked)) => MASK.replace_all(&masked, STAND_IN).into(),
        (_, masked) => masked,
    }
}
