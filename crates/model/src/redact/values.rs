//! Judging a value by its look: which parts of it are secret, and whether it could be an ordinary word.

use percent_encoding::percent_decode_str;

use super::names::{Class, classify, is_secret_name};
use super::pass::Span;
use crate::CookiePair;

/// Values that show that a credential is absent, which is often the very bug.
const ABSENT: &[&str] = &[
    "null",
    "undefined",
    "true",
    "false",
    "none",
    "nan",
    "[object object]",
    "bearer",
    "required",
    "invalid",
    "missing",
];
/// Words that make a phrase a validation message or a label.
const MESSAGE_WORDS: &[&str] = &[
    "required",
    "invalid",
    "valid",
    "must",
    "should",
    "incorrect",
    "wrong",
    "missing",
    "blank",
    "empty",
    "short",
    "weak",
    "match",
    "expired",
    "characters",
    "enter",
    "please",
    "cannot",
    "failed",
    "common",
];
const SCHEMES: &[&str] = &["bearer", "basic", "token", "digest", "jwt", "dpop", "apikey"];

/// Whether a field's value is a secret, or is likely to be one the next time.
pub fn is_secret_field(name: &str, value: &str) -> bool {
    match classify(name) {
        Some(Class::Token) => !is_ordinary(value),
        Some(class @ (Class::Hinted | Class::Protocols)) => !parts(class, value).is_empty(),
        class => class.is_some(),
    }
}

/// The secret parts of a value that sits under a name of this class.
pub(super) fn secret_parts(class: Class, value: &str) -> Vec<Span> {
    parts(class, value).into_iter().map(|span| Span { kind: class.kind(), class: Some(class), ..span }).collect()
}

fn parts(class: Class, value: &str) -> Vec<Span> {
    if class == Class::Cookie && value.contains('=') {
        return cookie_values(CookiePair::sent(value));
    }
    if class == Class::SetCookie && value.contains('=') {
        return cookie_values(CookiePair::set(value));
    }
    if class == Class::Protocols {
        return protocol_credentials(value);
    }
    let is_scheme = |word: &str| match class {
        Class::Authorization => word.len() <= 24 && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-'),
        _ => SCHEMES.contains(&word.to_ascii_lowercase().as_str()),
    };
    let after_scheme = value.split_once(' ').filter(|(word, _)| is_scheme(word)).map(|(_, rest)| rest.trim_start());
    let secret = after_scheme.unwrap_or(value);
    let is_secret = match class {
        Class::Hinted => is_random(secret),
        _ if after_scheme.is_some() => true,
        Class::Secret | Class::Authorization => true,
        Class::Token => !is_ordinary(secret),
        _ => is_distinct(secret) && !secret.contains(' '),
    };
    // A language model's stream is a run of `{"token": " word"}`.
    let is_word = value.strip_prefix(' ').is_some_and(|word| word.chars().all(char::is_alphabetic));
    if !is_secret || is_word || is_absent(secret) || is_message(value) {
        return Vec::new();
    }
    vec![Span::new(value.len() - secret.len()..value.len(), secret)]
}

/// `bearer, TOKEN` and `access_token, TOKEN`, or a token as the last dotted part of a protocol's name.
fn protocol_credentials(header: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut is_announced = false;
    for piece in header.split(',') {
        let protocol = piece.trim();
        let end = start + piece.trim_end().len();
        let last_part = protocol.rsplit('.').next().unwrap_or_default();
        if is_announced && !is_ordinary(protocol) {
            spans.push(Span::new(end - protocol.len()..end, protocol));
        } else if is_random(last_part) {
            spans.push(Span::new(end - last_part.len()..end, last_part));
        }
        is_announced = is_secret_name(protocol) && !is_random(protocol);
        start += piece.len() + 1;
    }
    spans
}

fn cookie_values<'a>(cookies: impl Iterator<Item = CookiePair<'a>>) -> Vec<Span> {
    let mut spans = Vec::new();
    for cookie in cookies {
        // A header that was cut may have only the opening quote.
        let value = cookie.value.trim_matches([' ', '"']);
        if is_absent(value) {
            continue;
        }
        let start = cookie.value_start + cookie.value.find(value).unwrap_or(0);
        let secret = percent_decode_str(value).decode_utf8_lossy();
        // Cookies also hold user ids and settings, which a reader needs to recognise elsewhere.
        let is_opaque = secret.len() >= 20 && is_generated(&secret) && !is_identifier(&secret) && !is_slug(&secret);
        let span = Span::new(start..start + value.len(), secret.as_ref()).named(&format!("cookie {}", cookie.name));
        spans.push(Span { memorable: is_secret_name(cookie.name) || is_opaque, ..span });
    }
    spans
}

/// A UUID, an e-mail address or a URL.
fn is_identifier(value: &str) -> bool {
    let is_uuid = value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    is_uuid || value.contains('@') || value.starts_with('/') || value.contains("://")
}

fn is_absent(value: &str) -> bool {
    let value = value.trim();
    value.chars().all(|c| "*•…".contains(c)) || ABSENT.iter().any(|absent| absent.eq_ignore_ascii_case(value))
}

fn is_message(value: &str) -> bool {
    let is_telling = |word: &str| MESSAGE_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    value.contains(' ') && value.split([' ', '.', ',', '!']).any(is_telling)
}

/// Too odd to be a word, an identifier or a short number, so that wherever it shows it is the same thing.
pub(super) fn is_distinct(value: &str) -> bool {
    let count = |test: fn(&char) -> bool| value.chars().filter(test).count();
    let (length, letters, digits) = (count(|_| true), count(|c| c.is_alphabetic()), count(char::is_ascii_digit));
    let joints = count(|c| "-_ .".contains(*c));
    let humps = value.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase()).count();
    let is_timestamp = value.contains(':') && value.chars().all(|c| c.is_ascii_digit() || "-:.+TZ ".contains(c));
    match (letters, digits) {
        _ if length < 6 || is_timestamp => false,
        (0, _) => digits >= 9,
        (_, 1..) => true,
        _ if letters + joints < length => true,
        _ => length >= 18 || humps >= 3 || (length >= 10 && (joints >= 2 || value.contains('-'))),
    }
}

/// What a name such as `token` holds when it means no credential: a word, a small number or a contract's address.
fn is_ordinary(value: &str) -> bool {
    let is_address =
        value.strip_prefix("0x").is_some_and(|hex| hex.len() == 40 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
    let is_short = |word: &str| word.chars().count() <= 5 && !word.contains(|c: char| c.is_ascii_digit());
    let word = value.trim().trim_end_matches(['.', ',', '?', ':']);
    is_address || value.len() <= 2 || is_short(word) || is_word(word)
}

/// Letters that can be pronounced, in one case but for the first. Random ones seldom can.
fn is_word(text: &str) -> bool {
    let rest = || text.chars().skip(1);
    let is_one_case = !rest().any(char::is_uppercase) || !text.chars().any(char::is_lowercase);
    if text.is_empty() || text.chars().count() > 14 || !is_one_case || !text.chars().all(char::is_alphabetic) {
        return false;
    }
    let is_vowel = |c: char| "aeiouyAEIOUY".contains(c) || !c.is_ascii();
    text.len() <= 4
        || (text.split(is_vowel).all(|run| run.len() <= 4) && text.matches(is_vowel).count() * 6 >= text.len())
}

/// Words and small numbers with `-`, `_` or `.` between them, as people name things: `northwind-europe-2`.
pub fn is_slug(value: &str) -> bool {
    let is_plain = |part: &str| {
        let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let digits = part.len() - word.len();
        if word.is_empty() { digits <= 4 } else { digits <= 2 && is_word(word) }
    };
    value.contains(['-', '_', '.']) && value.split(['-', '_', '.']).all(is_plain)
}

/// A long run of hex or Base64, which no person wrote.
pub(super) fn is_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_encoded = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(byte));
    if bytes.len() < 20 || !is_encoded || is_identifier(value.trim_start_matches('/')) || is_slug(value) {
        return false;
    }
    let digit_runs = value.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).count();
    let humps = bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let capitals = bytes.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    digit_runs >= 3 || (humps >= 2 && capitals * 4 > bytes.len())
}

/// Made by a program, and so no label or translation.
pub(super) fn is_generated(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_graphic())
        && (value.len() >= 16 || value.bytes().any(|byte| byte.is_ascii_digit()))
}

/// A number under a secret's name: a PIN or a code has three digits or more, and a count mostly fewer.
pub(super) fn is_secret_number(class: Class, number: &str) -> bool {
    let least = match class {
        Class::Secret | Class::Token => 3,
        Class::Hinted | Class::Protocols => return false,
        _ => 9,
    };
    number.len() >= least && number.bytes().all(|byte| byte.is_ascii_digit())
}
