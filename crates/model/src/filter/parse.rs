//! Deciding what each word of a filter is: a keyed term, a method, a URL pattern or free text.

use std::str::FromStr;

use super::condition::Condition;
use super::words::{Word, words};
use super::{Filter, Term, values};
use crate::text::quote;
use crate::{Code, Error, Millis, Result};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const KEYS: [&str; 14] = [
    "method", "url", "host", "status", "is", "type", "level", "tab", "source", "app", "country", "under", "since",
    "until",
];

pub(crate) fn is_method(word: &str) -> bool {
    METHODS.iter().any(|method| method.eq_ignore_ascii_case(word))
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let source = text.trim();
        if source.len() > Self::MAX_LEN {
            return Err(Error::new(Code::TooLarge, format!("the filter is longer than {} bytes", Self::MAX_LEN)));
        }
        let mut filter = Self { source: source.to_owned(), ..Self::default() };
        for word in words(source)? {
            filter.add(&word)?;
            if filter.terms.iter().map(|term| term.any_of.len()).sum::<usize>() > Self::MAX_TERMS {
                return Err(Error::new(Code::TooLarge, format!("the filter has more than {} terms", Self::MAX_TERMS)));
            }
        }
        Ok(filter)
    }
}

impl Filter {
    fn add(&mut self, word: &Word) -> Result<()> {
        let any_of = match (key_of(word)?, &word.quoted) {
            (Some((key, value)), _)
                if key == "since" && !word.negated && self.last.is_none() && duration(value).is_some() =>
            {
                self.last = duration(value);
                return Ok(());
            }
            (Some((key, value)), _) if key == "since" || key == "until" => {
                let bound = if key == "since" { &mut self.since } else { &mut self.until };
                if word.negated || bound.is_some() {
                    return Err(Error::invalid(format!("{key}: can be given once, and cannot be negated")));
                }
                *bound = Some(value.parse().map_err(|error: Error| error.within(key))?);
                return Ok(());
            }
            (Some((key, value)), Some(_)) => vec![values::condition(&key, value)?],
            (Some((key, value)), None) if key == "url" => patterns(value)?,
            (Some((key, value)), None) => each(&key, value)?,
            (None, Some(text)) => vec![values::text(text)?],
            (None, None) if word.bare.split(',').all(is_method) => each("method", word.bare)?,
            (None, None) if is_pattern(word.bare) => patterns(word.bare)?,
            (None, None) => vec![values::text(word.bare)?],
        };
        self.terms.push(Term { negated: word.negated, any_of: any_of.into() });
        Ok(())
    }
}

/// `30s`, `5m` or `2h`.
fn duration(text: &str) -> Option<Millis> {
    let in_unit = |(unit, ms): (char, Millis)| {
        Some(Millis::from(text.to_lowercase().strip_suffix(unit)?.parse::<u32>().ok()?) * ms)
    };
    [('s', 1000), ('m', 60_000), ('h', 3_600_000)].into_iter().find_map(in_unit)
}

/// The word's key in lower case, and its value.
fn key_of<'a>(word: &'a Word) -> Result<Option<(String, &'a str)>> {
    let is_key = |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphabetic());
    let Some((key, value)) = word.bare.split_once(':').filter(|(key, _)| is_key(key)) else { return Ok(None) };
    let (key, value) = (key.to_ascii_lowercase(), word.quoted.as_deref().unwrap_or(value));
    match (KEYS.contains(&key.as_str()), value.is_empty()) {
        (true, false) => Ok(Some((key, value))),
        (true, true) => Err(Error::invalid(format!("{key}: has no value")).hint("leave no space after the colon")),
        // `TypeError: x is undefined` and `net::ERR_FAILED` are pasted text.
        (false, empty) if word.quoted.is_none() && (empty || value.starts_with(':') || is_url(word.bare)) => Ok(None),
        (false, _) => Err(Error::invalid(format!("{} is not a filter key", quote(&key, 40)))
            .hint(format!("the keys are {}; put text that has a colon in quotes", KEYS.join(", ")))),
    }
}

fn is_url(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let has_port = |(host, rest): (&str, &str)| {
        let is_local = host == "localhost" || host.parse::<std::net::Ipv4Addr>().is_ok();
        rest.starts_with(|c: char| c.is_ascii_digit() || c == '*') && (is_local || rest.contains('/'))
    };
    word.starts_with("re:") || !crate::split_origin(&word).0.is_empty() || word.split_once(':').is_some_and(has_port)
}

fn is_pattern(word: &str) -> bool {
    word.starts_with(['/', '*']) || (word.contains('/') && word.contains('*')) || is_url(word)
}

/// A comma may belong to a URL or a regex, so it separates only where each side is a pattern by itself.
fn patterns(list: &str) -> Result<Vec<Condition>> {
    if list.split(',').all(is_pattern) { each("url", list) } else { Ok(vec![values::condition("url", list)?]) }
}

fn each(key: &str, list: &str) -> Result<Vec<Condition>> {
    list.split(',').take(Filter::MAX_TERMS + 1).map(|value| values::condition(key, value)).collect()
}
