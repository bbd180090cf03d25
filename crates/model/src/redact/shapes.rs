//! Finding secrets that need no name: JWTs, card numbers, well-known kinds of key, and passwords in URLs.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::SecretKind;
use super::memory::starts_token;
use super::names::is_id_name;
use super::pass::{Span, regex};
use super::values::is_distinct;

/// Base64 of any JSON starts with `eyJ`, so one without a dot counts only if it opens with `alg`, `typ` or `kid`.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?-u)eyJ[\w-]{8,}(?:\.[\w-]+){1,4}|eyJ(?:hbGci|0eXAi|raWQi)[\w-]*",
        r"|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{30,}|xox[abp]-[\w-]{20,}|AKIA[A-Z0-9]{16}",
    ))
});
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| regex(r"PRIVATE KEY-----((?:[A-Za-z0-9+/=\r\n]|\\[rn]){40,})"));
static BEARER: LazyLock<Regex> = LazyLock::new(|| regex(r"[Bb]earer(?: |%20)([A-Za-z0-9._~+/-]*[A-Za-z0-9_]=*)"));
static USERINFO: LazyLock<Regex> = LazyLock::new(|| regex(r#"://[^\s/?#@:"'\\]*:([^\s/?#"\\]+)@"#));
static CARD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)[2-6]\d{3}(?:\d{10,}|[ +-]\d{4}[ +-]\d{4}[ +-]\d{4,}|[ +-]\d{6}[ +-]\d{4,})"));

const SHORTEST_CARD: usize = 14;

pub(super) fn find(text: &str) -> Vec<Span> {
    let whole = |found: regex::Match| Span::shape(found, SecretKind::Tokens);
    // Most texts lack even the `sign`, and looking for it is far cheaper than starting a search.
    let inner = |sign: &str, regex: &'static LazyLock<Regex>| {
        text.contains(sign).then(|| regex.captures_iter(text)).into_iter().flatten().filter_map(|groups| groups.get(1))
    };
    let mut spans: Vec<_> =
        TOKEN.find_iter(text).filter(|token| starts_token(text, token.start())).map(whole).collect();
    spans.extend(inner("PRIVATE", &PRIVATE_KEY).map(whole));
    spans.extend(inner("earer", &BEARER).filter(|token| is_distinct(token.as_str())).map(whole));
    spans.extend(inner("@", &USERINFO).map(|at| Span {
        kind: SecretKind::Passwords,
        ..Span::new(at.range(), percent_decode_str(at.as_str()).decode_utf8_lossy())
    }));
    if text.bytes().filter(u8::is_ascii_digit).count() < SHORTEST_CARD {
        return spans;
    }
    for number in CARD.find_iter(text) {
        let digits = number.as_str().replace([' ', '+', '-'], "");
        if is_card(&digits) && starts_token(text, number.start()) && stands_alone(text, number) {
            spans.push(Span { secret: digits, ..Span::shape(number, SecretKind::Cards) });
        }
    }
    spans
}

/// Not a piece of a decimal, a path, a longer code or an id.
fn stands_alone(text: &str, number: regex::Match) -> bool {
    let (before, after) = (&text[..number.start()], &text[number.end()..]);
    let continues = after.strip_prefix(['.', '-']).unwrap_or(after).starts_with(|c: char| c.is_ascii_alphanumeric());
    let key = before.trim_end_matches(['"', '\'', '\\', ':', '=', ' ']);
    let name = &key[key.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len()..];
    !continues && !before.ends_with(['.', '-', '_', '/']) && !is_id_name(name)
}

/// The digits have a large issuer's prefix and length, and pass the Luhn check.
pub(super) fn is_card(digits: &str) -> bool {
    let prefix = digits.get(..4).and_then(|prefix| prefix.parse::<u16>().ok());
    let length = match prefix.unwrap_or(0) {
        2221..=2720 | 3528..=3589 | 4000..=4999 | 5100..=5599 | 6011 | 6200..=6299 | 6440..=6599 => 16,
        3400..=3499 | 3700..=3799 => 15,
        3000..=3059 | 3600..=3699 | 3800..=3899 => 14,
        _ => return false,
    };
    digits.len() == length && passes_luhn(digits)
}

pub(super) fn passes_luhn(digits: &str) -> bool {
    let weigh = |(place, c): (usize, char)| c.to_digit(10).map(|d| if place % 2 == 1 { d * 2 % 10 + d / 5 } else { d });
    digits.chars().rev().enumerate().map(weigh).sum::<Option<u32>>().is_some_and(|sum| sum % 10 == 0)
}
