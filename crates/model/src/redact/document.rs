//! Masking any JSON document, which must still read back as what it was. It is also the last pass over every output.
//!
//! The keys that are named here are those of the formats that users write: rules, steps and WireMock's mappings. What
//! is secret in an output of ours is known by its type, in `typed`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::Redactor;
use super::events::names_secret;
use super::json_text::holds_value;
use super::names::{Class, classify, is_id_name};
use crate::text::regex;
use crate::{Target, UrlPattern};

static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)(\\[nrt])?([A-Za-z0-9][\w.+-]*(?:@|%40)(?:[A-Za-z0-9-]+\.)+([A-Za-z]{2,}))\b"));
/// `logo@2x.png` is a file.
const FILE_ENDINGS: [&str; 10] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "js", "mjs", "css"];

impl Redactor {
    pub fn json(&self, value: &mut Value) {
        self.json_under(None, false, value);
    }

    pub(super) fn app_json(&self, value: &mut Value) {
        self.json_under(None, true, value);
    }

    /// An app's value that goes by this name.
    pub(super) fn named_json(&self, name: &str, value: &mut Value) {
        self.json_under(self.masking.classify(name), true, value);
    }

    /// The user's own secret names count as keys only in what is `foreign`, since one such as `id` is ours too.
    fn json_under(&self, class: Option<Class>, foreign: bool, value: &mut Value) {
        match value {
            Value::String(text) => self.in_place(class, text),
            Value::Number(number)
                if class.is_some_and(|class| self.masking.hides_number(class, &number.to_string())) =>
            {
                *value = self.mask(&number.to_string()).into();
            }
            Value::Array(items) => match &mut items[..] {
                // An entry of a list of headers.
                [Value::String(name), Value::String(text)] if foreign && class.is_none() && is_header_name(name) => {
                    self.in_place(self.masking.classify(name), text);
                    self.in_place(None, name);
                }
                items => items.iter_mut().for_each(|item| self.json_under(class, foreign, item)),
            },
            Value::Object(object) => self.object(class, foreign, object),
            _ => {}
        }
    }

    fn object(&self, class: Option<Class>, foreign: bool, object: &mut Map<String, Value>) {
        self.typed_text(object);
        // An element's name is a label, and the page has already said whether its value is sensitive.
        let name = object.get("name").or(object.get("key")).filter(|_| !object.contains_key("role"));
        let of_value = name.and_then(Value::as_str).and_then(|name| self.masking.classify(name)).or(class);
        // Cookies as a map from name to value, where a list of them would have a `value` in each.
        let of_any = (class == Some(Class::Cookie) && !object.contains_key("value")).then_some(Class::Doubtful);
        for (key, value) in object.iter_mut() {
            let named = if foreign { self.masking.classify(key) } else { classify(key) };
            let foreign = foreign || matches!(key.as_str(), "value" | "json" | "headers");
            match (key.as_str(), &mut *value) {
                ("url", Value::String(text)) if text.starts_with("re:") => self.keep_form::<UrlPattern>(text, "re:"),
                ("target" | "to", Value::String(text)) => self.keep_form::<Target>(text, "css="),
                (_, Value::String(text)) if named.is_none() && is_plain_id(key, text) => {}
                _ => self.json_under(if holds_value(key) { of_value } else { named.or(of_any) }, foreign, value),
            }
        }
        if object.keys().any(|key| matches!(self.text(key), Cow::Owned(_))) {
            let entries = std::mem::take(object).into_iter();
            *object = entries.map(|(key, value)| (self.text(&key).into_owned(), value)).collect();
        }
    }

    /// What a step would type into a target such as `textbox "Password"`.
    fn typed_text(&self, step: &mut Map<String, Value>) {
        if step.get("target").and_then(Value::as_str).is_some_and(names_secret)
            && let Some(Value::String(value)) = step.get_mut("value")
        {
            self.whole(value);
        }
    }

    fn keep_form<T: std::str::FromStr + ToString>(&self, text: &mut String, prefix: &str) {
        let masked = text.parse::<T>().ok().and_then(|_| self.parsed::<T>(text, prefix));
        match masked {
            Some(masked) => *text = masked.to_string(),
            None => self.in_place(None, text),
        }
    }
}

fn is_plain_id(key: &str, value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_digit()) && is_id_name(key)
}

/// The optional extra pass: masks the e-mail addresses in every string.
pub fn mask_emails(redactor: &Redactor, value: &mut Value) {
    match value {
        Value::String(text) => {
            let mask = |found: &Captures| {
                if FILE_ENDINGS.contains(&&found[3]) {
                    return found[0].to_owned();
                }
                let escape = found.get(1).map_or("", |escape| escape.as_str());
                escape.to_owned() + &redactor.mask(&found[2].replace("%40", "@"))
            };
            if let Cow::Owned(masked) = EMAIL.replace_all(text, mask) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| mask_emails(redactor, item)),
        Value::Object(object) => object.values_mut().for_each(|item| mask_emails(redactor, item)),
        _ => {}
    }
}

/// Any other pair is as likely to be two names, as in `["password", "email"]`.
fn is_header_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("x-")
        || ["authorization", "proxy-authorization", "cookie", "set-cookie", "api-key"].contains(&name.as_str())
}
