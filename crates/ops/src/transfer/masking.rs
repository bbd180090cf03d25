//! Masking the parts of an export of rules, with a note of each place where that changed one.

use serde_json::Value;
use tapline_engine::rule_files::wiremock::BODIES;
use tapline_engine::{Identity, Namespace};
use tapline_formats::Note;
use tapline_model::{Redactor, is_secret_name};
use tapline_rules::json::escape;

use super::mask_emails_if_set;

const MASKED: &str = "has a mask in place of";

pub(super) struct Masking<'a> {
    pub client: &'a Identity,
    pub namespace: &'a Namespace,
    pub is_on: bool,
    pub has_masked: bool,
    pub notes: Vec<Note>,
}

impl Masking<'_> {
    pub fn value(&mut self, pointer: &str, value: &mut Value) {
        if !self.is_on {
            return;
        }
        // As text, since a copy of a large body would take twenty times as much.
        let (before, redactor) = (value.to_string(), self.namespace.redactor());
        redactor.json(value);
        mask_emails_if_set(value, self.client, self.namespace);
        let after = value.to_string();
        if after != before {
            self.has_masked = true;
            note_masks(pointer, &serde_json::from_str(&before).unwrap_or_default(), value, redactor, &mut self.notes);
        }
    }

    /// One of WireMock's body files.
    pub fn body(&mut self, name: &str, bytes: &mut Vec<u8>) {
        let Some(text) = std::str::from_utf8(bytes).ok().filter(|_| self.is_on) else { return };
        let (masked, redactor) = (self.namespace.redactor().text(text), self.namespace.redactor());
        if masked != text {
            self.has_masked = true;
            self.notes.extend(Note::naming(format!("{BODIES}/{name}"), MASKED, redactor.secret_names("", text)));
            *bytes = masked.into_owned().into();
        }
    }
}

/// Adds a note for each value below `pointer` that masking changed.
fn note_masks(pointer: &str, was: &Value, is: &Value, redactor: &Redactor, notes: &mut Vec<Note>) {
    match (was, is) {
        _ if was == is => {}
        (Value::Array(was), Value::Array(is)) => {
            for (index, (was, is)) in was.iter().zip(is).enumerate() {
                note_masks(&format!("{pointer}/{index}"), was, is, redactor, notes);
            }
        }
        (Value::Object(was), Value::Object(is)) => {
            for (was, (key, is)) in was.values().zip(is) {
                note_masks(&format!("{pointer}/{}", escape(key)), was, is, redactor, notes);
            }
        }
        _ => {
            let key = pointer.rsplit('/').next().unwrap_or_default();
            let name = if is_secret_name(key) { key } else { "" };
            let mut names = redactor.secret_names(name, was.as_str().unwrap_or_default());
            if names.is_empty() {
                names.insert("its value".to_owned());
            }
            notes.extend(Note::naming(pointer, MASKED, names));
        }
    }
}
