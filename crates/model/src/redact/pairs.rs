//! Finding `name: value` and `name=value` in text that no parser would take: cut or escaped JSON, queries and
//! forms, header lines, console previews, source code.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use super::Masking;
use super::json_text::unescape;
use super::names::Class;
use super::pass::{Setting, Span};
use super::values::{is_distinct, is_generated, is_random, is_secret_number, secret_parts};
use crate::text::regex;

/// The start of `{"name": "password", "value": …` or of `{"value": …`, up to the value's own separator.
static TO_VALUE: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\s*[,{]\s*\\*["']?value\\*["']?\s*:"#));
/// A query value that holds another query or JSON.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z0-9%._~+*!-]*%3[ADad][A-Za-z0-9%._~+*!-]+"));

pub(super) fn find(text: &str, masking: &Masking) -> Vec<Span> {
    let mut spans = find_plain(text, masking);
    for run in text.contains("%3").then(|| ENCODED.find_iter(text)).into_iter().flatten() {
        let Ok(decoded) = percent_decode_str(run.as_str()).decode_utf8() else { continue };
        let offsets = encoded_offsets(run.as_str());
        let back = |span: Span| Span { range: offsets[span.range.start]..offsets[span.range.end], ..span };
        let inner = find_plain(&decoded, masking).into_iter().map(|span| Span { quote: String::new(), ..back(span) });
        spans.extend(inner.map(|span| span.shifted(run.start())));
    }
    spans
}

/// Where each decoded byte starts, and then the end.
fn encoded_offsets(encoded: &str) -> Vec<usize> {
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    let bytes = encoded.as_bytes();
    let width = |at: usize| if bytes[at] == b'%' && bytes.get(at + 1..at + 3).is_some_and(is_hex) { 3 } else { 1 };
    std::iter::successors(Some(0), |&at| (at < bytes.len()).then(|| at + width(at))).collect()
}

fn find_plain(text: &str, masking: &Masking) -> Vec<Span> {
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(found) = memchr::memchr2(b':', b'=', &text.as_bytes()[at..]) {
        let separator = at + found;
        let key = Key::before(text, separator);
        at = separator + 1;
        // What merely hints at a secret is read only if it is one, since its value may hold other pairs.
        let is_weak = |class: &Class| matches!(class, Class::Hinted | Class::Protocols);
        if let Some(class) = masking.classify(&key.name).filter(is_weak) {
            let before = spans.len();
            let end = read_value(text, at, class, &key, &mut spans);
            if spans.len() > before {
                at = end;
            }
        } else if let Some(class) = masking.classify(&key.name) {
            at = read_value(text, at, class, &key, &mut spans);
        } else if key.name == "name" {
            let Some((name, end)) = quoted(text, skip_spaces(text, at)) else { continue };
            if let (Some(class), Some(gap)) = (masking.classify(&text[name.clone()]), TO_VALUE.find(&text[end..])) {
                let key = Key { name: text[name].to_owned(), ..key };
                at = read_value(text, end + gap.end(), class, &key, &mut spans);
            }
        } else if key.in_query && matches!(key.name.as_str(), "key" | "code") {
            // An API key or an OAuth code, where the value is long enough not to be a name or a coupon.
            let value = &text[at..bare_end(text, at, &['&', '#'])];
            if value.len() >= 20 && is_generated(value) && value.contains(|c: char| c.is_ascii_digit()) {
                spans.push(
                    Span::new(at..at + value.len(), percent_decode_str(value).decode_utf8_lossy()).named(&key.name),
                );
            }
            at += value.len();
        }
    }
    spans
}

struct Key<'t> {
    name: String,
    /// The quote that closes it, with any backslashes.
    quote: &'t str,
    /// `name=value` with no spaces or quotes.
    assigns: bool,
    in_query: bool,
}

impl<'t> Key<'t> {
    fn before(text: &'t str, separator: usize) -> Self {
        let spaced = text[..separator].trim_end_matches(' ');
        let unquoted = spaced.strip_suffix(['"', '\'']).map_or(spaced, |rest| rest.trim_end_matches('\\'));
        let before = unquoted.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.[]%".contains(c));
        let mut name = &unquoted[before.len()..];
        if before.ends_with('\\') {
            name = name.strip_prefix(['n', 'r', 't']).or(name.strip_prefix("u0026")).unwrap_or(name);
        }
        let assigns = unquoted.len() == separator && text[separator..].starts_with('=');
        // Prose and code: `Unexpected token: …`, `signedIn ? token : …`.
        let is_prose = before.ends_with("nexpected ")
            || ["? ", "?\"", "?'", "? \"", "? '"].iter().any(|sign| before.ends_with(sign));
        // `http://auth:8080`, `GET /token: 401`, and a snapshot's `textbox "Search token" = "a"`.
        let is_place = before.ends_with('/') && !assigns;
        let is_label = unquoted.len() < spaced.len() && text[separator..].starts_with('=');
        Self {
            name: if is_prose || is_place || is_label {
                String::new()
            } else {
                percent_decode_str(name).decode_utf8_lossy().into_owned()
            },
            quote: &spaced[unquoted.len()..],
            assigns,
            in_query: assigns && (before.is_empty() || before.ends_with(['?', '&', '#'])),
        }
    }
}

/// Adds the secrets of the value that starts at `from`, and returns where to go on.
fn read_value(text: &str, from: usize, class: Class, key: &Key, spans: &mut Vec<Span>) -> usize {
    let mut at = if key.assigns { from } else { skip_spaces(text, from) };
    if let Some(gap) = TO_VALUE.find(&text[at..]).filter(|_| text[at..].starts_with('{')) {
        at = skip_spaces(text, at + gap.end());
    }
    let in_list = !key.assigns && text[at..].starts_with('[');
    let mut next = skip_spaces(text, at + usize::from(in_list));
    let mut done = None;
    while let Some((inside, end)) = quoted(text, next).filter(|_| !key.assigns || next == from) {
        // In `"label": "Password: ", …` the quote closes the string that holds the name.
        if key.quote.is_empty() && text[inside.clone()].starts_with([',', '}', ']', ':', '>', ')']) {
            return from;
        }
        let levels = (inside.start - next).ilog2() + 1;
        let decode = |raw: &str| (0..levels).fold(raw.to_owned(), |text, _| unescape(&text).into_owned());
        let parts = secret_parts(class, &text[inside.clone()]).into_iter();
        // In `"?token=" + t + "&"` it does too, and what follows is code.
        let is_expression = key.quote.is_empty() && is_expression(&text[inside.clone()]);
        let setting = if is_expression { Setting::MaybeCode } else { Setting::Text };
        spans.extend(parts.map(|span| Span {
            secret: decode(&span.secret),
            setting,
            ..span.shifted(inside.start).named(&key.name)
        }));
        done = Some(end);
        if !in_list || !text[end..].starts_with(',') {
            break;
        }
        next = skip_spaces(text, end + 1);
    }
    done.unwrap_or_else(|| if in_list { from } else { read_bare(text, at, class, key, spans) })
}

fn read_bare(text: &str, at: usize, class: Class, key: &Key, spans: &mut Vec<Span>) -> usize {
    if text[at..].starts_with(['{', '=', ':', '$']) && !key.in_query {
        return at;
    }
    let stops: &[char] = if key.in_query { &['&', '#'] } else { &['&', ',', ';', ')', '}', ']', '('] };
    let mut end = bare_end(text, at, stops);
    let is_header = !key.assigns && key.quote.is_empty() && text[..at].trim_end().ends_with(':');
    let has_scheme = ["bearer", "basic", "token"].iter().any(|scheme| scheme.eq_ignore_ascii_case(&text[at..end]));
    let is_cookies = matches!(class, Class::Cookie | Class::SetCookie) && text[at..end].contains('=');
    if is_header && (is_cookies || class == Class::Protocols) {
        end = text[at..].find(['\r', '\n', '\\', '\'', '"']).map_or(text.len(), |length| at + length);
    } else if has_scheme && class == Class::Authorization && text[end..].starts_with(' ') {
        end = bare_end(text, end + 1, stops);
    }
    let value = &text[at..end];
    if !key.quote.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
        let span = Span { quote: key.quote.to_owned(), ..Span::new(at..end, value).named(&key.name) };
        spans.extend(is_secret_number(class, value).then_some(span));
        return end;
    }
    let is_member = value.contains('.') && value.chars().all(|c| c.is_ascii_alphabetic() || "._$?!".contains(c));
    let is_code = is_member || text[end..].starts_with('(');
    let is_odd = has_scheme || is_distinct(value) || is_secret_number(class, value);
    let is_secret = key.in_query || (!is_code && if key.assigns { value.len() > 2 } else { is_header && is_odd });
    if is_secret {
        let decode = |raw: &str| percent_decode_str(&raw.replace('+', " ")).decode_utf8_lossy().into_owned();
        let spelled = |span: Span| if key.in_query { Span { secret: decode(&span.secret), ..span } } else { span };
        let is_literal =
            has_scheme || is_random(value) || (key.in_query && is_distinct(value) && !is_expression(value));
        let setting = if is_literal { Setting::Text } else { Setting::MaybeCode };
        let parts = secret_parts(class, value).into_iter();
        spans.extend(parts.map(|span| Span { setting, ..spelled(span).shifted(at).named(&key.name) }));
    }
    end
}

fn is_expression(value: &str) -> bool {
    value.trim().starts_with(['+', '.', ';', '|', '&', '?']) || value.contains(['(', ')', '{', '}', ';'])
}

fn skip_spaces(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches([' ', '\t']).len()
}

fn bare_end(text: &str, at: usize, stops: &[char]) -> usize {
    let is_end = |c: char| c.is_whitespace() || "\"'`<>\\".contains(c) || stops.contains(&c);
    text[at..].find(is_end).map_or(text.len(), |length| at + length)
}

/// The inside of the string that opens at `at`, and where it ends. A string within a string opens with `\"`, and
/// one that was cut ends with its line or with the string around it.
fn quoted(text: &str, at: usize) -> Option<(Range<usize>, usize)> {
    let bytes = text.as_bytes();
    let escapes = bytes[at..].iter().take_while(|&&byte| byte == b'\\').count();
    let quote = *bytes.get(at + escapes).filter(|byte| b"\"'".contains(byte))?;
    let (start, unit) = (at + escapes + 1, escapes + 1);
    let mut run = 0;
    for (index, &byte) in bytes.iter().enumerate().skip(start) {
        if byte == quote && run % (2 * unit) == escapes {
            return Some((start..index - escapes, index + 1));
        }
        if byte == b'\n' || (byte == quote && run % unit != escapes) {
            return Some((start..index - run, index));
        }
        run = if byte == b'\\' { run + 1 } else { 0 };
    }
    Some((start..bytes.len(), bytes.len()))
}
