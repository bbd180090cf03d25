//! Finding secrets that need no name: JWTs, private keys, webhooks, card numbers, and passwords in URLs.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::SecretKind;
use super::memory::starts_token;
use super::names::is_id_name;
use super::pass::{Setting, Span};
use super::values::is_distinct;
use crate::text::regex;

/// Base64 of any JSON starts with `eyJ`, so one without a dot counts only if it opens with `alg`, `typ` or `kid`.
static JWT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)eyJ[\w-]{8,}(?:\.[\w-]+){1,4}|eyJ(?:hbGci|0eXAi|raWQi)[\w-]*"));
/// An encrypted key has header lines before its Base64.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\[rn])+[A-Za-z-]+: [^\r\n\\]*)*((?:[A-Za-z0-9+/=\r\n]|\\[rn]){40,})")
});
static BEARER: LazyLock<Regex> = LazyLock::new(|| regex(r"[Bb]earer(?: |%20)([A-Za-z0-9._~+/-]*[A-Za-z0-9_]=*)"));
/// Whoever knows the path of one of these can post to a channel.
static WEBHOOK: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?-u)(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks",
        r"|webhook\.office\.com/webhookb2)/([\w/@+-]{30,})",
    ))
});
/// A password that was not escaped may hold `@`, and then the host follows the last one.
static USERINFO: LazyLock<Regex> = LazyLock::new(|| regex(r#"://[^\s/?#@:"'\\\[]*:([^\s/?#"\\]+)@"#));
/// It may also hold what would otherwise end the host.
static LOOSE_USERINFO: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"://[^\s/?#@:"'\\\[]*:([^\s/?#@"'\\<>]*[/?#][^\s@"'\\<>]*)@[A-Za-z0-9\[]"#));
static CARD: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)[2-6]\d{3}(?:\d{10,}|[ +-]\d{4}[ +-]\d{4}[ +-]\d{4,}|[ +-]\d{6}[ +-]\d{4,})"));

const SHORTEST_CARD: usize = 14;

pub(super) fn find(text: &str) -> Vec<Span> {
    let token = |found: regex::Match, name: &str| Span::shape(text, found.range(), SecretKind::Tokens, name);
    // Most texts lack even the `sign`, and looking for it is far cheaper than starting a search.
    let inner = |sign: &str, regex: &'static LazyLock<Regex>| {
        text.contains(sign).then(|| regex.captures_iter(text)).into_iter().flatten().filter_map(|groups| groups.get(1))
    };
    let jwts = JWT.find_iter(text).filter(|jwt| starts_token(text, jwt.start()));
    let mut spans: Vec<_> = jwts.map(|jwt| token(jwt, "a JWT")).collect();
    spans.extend(inner("PRIVATE", &PRIVATE_KEY).map(|key| token(key, "a private key")));
    spans.extend(inner("hook", &WEBHOOK).map(|path| token(path, "a webhook's path")));
    let bearers = inner("earer", &BEARER).filter(|bearer| is_distinct(bearer.as_str()));
    spans.extend(bearers.map(|bearer| token(bearer, "a bearer token")));
    let loose = inner("@", &LOOSE_USERINFO).filter(|password| is_loose_password(text, *password));
    for password in inner("@", &USERINFO).chain(loose) {
        let secret = percent_decode_str(password.as_str()).decode_utf8_lossy();
        // `postgres://${user}:${password}@db`
        let setting = if secret.starts_with(['$', '{', '\'']) { Setting::MaybeCode } else { Setting::Field };
        let span = Span::new(password.range(), secret).named("a URL's password");
        spans.push(Span { kind: SecretKind::Passwords, setting, ..span });
    }
    if text.bytes().filter(u8::is_ascii_digit).count() < SHORTEST_CARD {
        return spans;
    }
    for number in CARD.find_iter(text) {
        let digits = number.as_str().replace([' ', '+', '-'], "");
        if is_card(&digits) && starts_token(text, number.start()) && stands_alone(text, number) {
            let is_bare = digits.len() == number.len() && !text[..number.start()].ends_with(['"', '\'']);
            let setting = if is_bare { Setting::MaybeCode } else { Setting::Text };
            let span = Span::shape(text, number.range(), SecretKind::Cards, "a card number");
            spans.push(Span { secret: digits, setting, ..span });
        }
    }
    spans
}

/// Tells `postgres://app:ab/cd@db` from a port and a path, as in `http://localhost:3000/lib@2`.
fn is_loose_password(text: &str, password: regex::Match) -> bool {
    let start = password.as_str().split(['/', '?', '#']).next().unwrap_or_default();
    let is_port = !start.is_empty() && start.bytes().all(|byte| byte.is_ascii_digit());
    let scheme = text[..password.start()].rsplit_once("://").map_or("", |(before, _)| before);
    if !["http", "https", "ws", "wss", "file"].iter().any(|web| scheme.ends_with(web)) {
        return !is_port;
    }
    // The port may be a placeholder, and a package's scope follows a slash.
    let is_placeholder = start.contains(['$', '{', '*', '%']) || start.eq_ignore_ascii_case("port");
    !is_port && !is_placeholder && !start.is_empty() && !password.as_str().ends_with('/')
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
