//! Masking valid JSON token by token, so that it stays valid and keeps its layout and its exact numbers.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::names::{Class, is_id_name};
use super::pass::{Pass, Span};
use super::{Masking, SecretKind, shapes};

pub(super) fn is_json(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.starts_with(['{', '[', '"']) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// What the keys so far say of the next value in an object or array.
#[derive(Clone, Copy, Default)]
struct Scope<'t> {
    /// The last key, as it is written.
    key: &'t str,
    class: Option<Class>,
    /// What a `value` here is: the object sits under a secret's name, or has one as its `name`.
    of_value: Option<Class>,
    is_name: bool,
    is_id: bool,
    is_card: bool,
}

impl Scope<'_> {
    fn enter_key(&mut self, key: &str, masking: &Masking) {
        self.class = if holds_value(key) { self.of_value } else { masking.classify(key) };
        self.is_name = key == "name" || key == "key";
        self.is_id = is_id_name(key);
        self.is_card = matches!(key, "number" | "card" | "pan" | "cc");
    }
}

/// Keys that take their meaning from around them, as in `{"password": {"new": …}}` and in a rule's conditions.
pub(super) fn holds_value(key: &str) -> bool {
    matches!(key, "value" | "new" | "old" | "current")
        || matches!(key, "equalTo" | "binaryEqualTo" | "contains" | "doesNotContain" | "matches" | "doesNotMatch")
        || matches!(key, "and" | "or" | "not" | "includes" | "hasExactly")
}

/// `json` must be valid.
pub(super) fn mask<'t>(pass: &mut Pass, json: &'t str) -> Cow<'t, str> {
    let (mut scope, mut outer) = (Scope::default(), Vec::new());
    let (mut out, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(&byte) = json.as_bytes().get(at) {
        let end = at + token_len(&json.as_bytes()[at..]);
        let mut masked = None;
        match byte {
            b'{' => outer.push(std::mem::take(&mut scope)),
            b'[' => outer.push(scope),
            b'}' | b']' => scope = outer.pop().unwrap_or_default(),
            b'"' => masked = string(pass, &mut scope, &json[at..end], json[end..].trim_start().starts_with(':')),
            b'0'..=b'9' | b'-' => masked = number(pass, scope, &json[at..end]),
            _ => {}
        }
        if byte == b'{' {
            scope.of_value = outer.last().and_then(|parent| parent.class);
        }
        if let Some(masked) = masked {
            out.extend([&json[copied..at], &masked]);
            copied = end;
        }
        at = end;
    }
    if copied == 0 { json.into() } else { (out + &json[copied..]).into() }
}

fn token_len(rest: &[u8]) -> usize {
    match rest[0] {
        b'"' => {
            let mut end = 1;
            loop {
                end += memchr::memchr2(b'"', b'\\', &rest[end..]).expect("a valid string ends");
                if rest[end] == b'"' {
                    return end + 1;
                }
                end += 2;
            }
        }
        b'0'..=b'9' | b'-' => rest.iter().take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count(),
        _ => 1,
    }
}

fn string<'t>(pass: &mut Pass, scope: &mut Scope<'t>, token: &'t str, is_key: bool) -> Option<String> {
    let text = unescape(&token[1..token.len() - 1]);
    if is_key {
        scope.key = &token[1..token.len() - 1];
        scope.enter_key(&text, pass.masking);
    } else if scope.is_name {
        scope.of_value = pass.masking.classify(&text).or(scope.of_value);
    }
    let class = scope.class.filter(|_| !is_key);
    if class.is_none() && scope.is_id && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match pass.named(if is_key { "" } else { scope.key }, class, &text) {
        Cow::Owned(masked) => Some(serde_json::Value::String(masked).to_string()),
        Cow::Borrowed(_) => None,
    }
}

fn number(pass: &mut Pass, scope: Scope, number: &str) -> Option<String> {
    let is_secret = scope.class.is_some_and(|class| pass.masking.hides_number(class, number))
        || (scope.is_card && shapes::is_card(number) && pass.masking.hides(SecretKind::Cards));
    is_secret
        .then(|| (pass.mask)(&Span { quote: "\"".to_owned(), ..Span::new(0..number.len(), number).named(scope.key) }))
}

/// What the inside of a JSON string stands for, or the text itself if it is not one.
pub(super) fn unescape(inside: &str) -> Cow<'_, str> {
    if !inside.contains('\\') {
        return inside.into();
    }
    serde_json::from_str::<String>(&format!("\"{inside}\"")).map_or(inside.into(), Cow::Owned)
}
