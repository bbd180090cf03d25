//! Putting secrets back where their masks were sent in.

use std::collections::HashMap;

use serde_json::Value;

use super::Redactor;
use super::pass::MASK;

/// What each mask stood for in the documents that were learned, spelled as it was there.
#[derive(Default)]
pub struct Secrets {
    /// By the whole masked string, which also brings back a number and each secret's escapes.
    whole: HashMap<String, Value>,
    parts: HashMap<String, String>,
}

pub fn has_mask(text: &str) -> bool {
    text.contains("[masked") && MASK.is_match(text)
}

impl Secrets {
    pub fn learn(&mut self, redactor: &Redactor, stored: &Value) {
        let mut masked = stored.clone();
        redactor.json(&mut masked);
        self.pair(stored, &masked);
    }

    /// From a text that has been masked already.
    pub fn learn_text(&mut self, stored: &str, masked: &str) {
        self.parts.extend(align(stored, masked).into_iter().flatten());
    }

    fn pair(&mut self, stored: &Value, masked: &Value) {
        match (stored, masked) {
            (Value::Array(stored), Value::Array(masked)) => {
                stored.iter().zip(masked).for_each(|(stored, masked)| self.pair(stored, masked));
            }
            (Value::Object(stored), Value::Object(masked)) => {
                stored.values().zip(masked.values()).for_each(|(stored, masked)| self.pair(stored, masked));
            }
            (_, Value::String(text)) if stored != masked => {
                self.whole.insert(text.clone(), stored.clone());
                self.parts.extend(stored.as_str().and_then(|stored| align(stored, text)).into_iter().flatten());
            }
            _ => {}
        }
    }

    /// `text` with each mask replaced by what `with` makes of it, and of its secret if that is known.
    pub fn replace(&self, text: &str, mut with: impl FnMut(&str, Option<&str>) -> String) -> String {
        let part = |mask: &regex::Captures| with(&mask[0], self.parts.get(&mask[0]).map(String::as_str));
        MASK.replace_all(text, part).into_owned()
    }

    /// A mask that is not known stays.
    pub fn restore(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.restore(item)),
            Value::Object(object) => object.values_mut().for_each(|item| self.restore(item)),
            Value::String(text) if has_mask(text) => {
                let part = |mask: &regex::Captures| self.parts.get(&mask[0]).map_or(&mask[0], |part| part).to_owned();
                *value = self.whole.get(text).cloned().unwrap_or_else(|| MASK.replace_all(text, part).into());
            }
            _ => {}
        }
    }
}

/// Each mask with the text that stands in its place. `None` if the text between masks differs too.
pub(super) fn align(stored: &str, masked: &str) -> Option<Vec<(String, String)>> {
    let literals: Vec<&str> = MASK.split(masked).collect();
    let [first, between @ .., last] = &literals[..] else { return None };
    let mut rest = stored.strip_prefix(first)?.strip_suffix(last)?;
    let mut secrets = Vec::new();
    for literal in between {
        let secret;
        (secret, rest) = rest.split_once(literal)?;
        secrets.push(secret);
    }
    secrets.push(rest);
    Some(MASK.find_iter(masked).zip(secrets).map(|(mask, secret)| (mask.as_str().into(), secret.into())).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn masks_come_back_as_their_secrets_in_edited_text_too() {
        let redactor = Redactor::new([1; 32]);
        let stored = json!({ "pin": 123456, "body": r#"{"token":"a\"b9Xq7Lm2","n":1,"password":"pw-77-xy"}"# });
        let mut sent = stored.clone();
        redactor.json(&mut sent);
        assert!(!sent.to_string().contains("b9Xq7Lm2"));
        sent["body"] = sent["body"].as_str().unwrap().replace(":1,", ":2,").into();
        sent["other"] = "[masked:abcdef]".into();

        let mut secrets = Secrets::default();
        secrets.learn(&redactor, &stored);
        secrets.restore(&mut sent);
        let body = r#"{"token":"a\"b9Xq7Lm2","n":2,"password":"pw-77-xy"}"#;
        assert_eq!(sent, json!({ "pin": 123456, "body": body, "other": "[masked:abcdef]" }));
    }
}
