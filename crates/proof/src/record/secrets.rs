//! Putting variables in the place of secrets.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tapline_model::{Redactor, Secrets, has_mask, is_secret_name};

use crate::step::template::{literal, texts_in};

#[derive(Default)]
pub(crate) struct SecretNames {
    /// By mask, so that one secret is one variable wherever it shows.
    names: HashMap<String, String>,
    /// What each stood for, where that is known.
    pub values: BTreeMap<String, String>,
}

impl SecretNames {
    /// The mask to write for what was typed into a control. Its variable is named after the control.
    pub(crate) fn typed(&mut self, redactor: &Redactor, label: &str, value: Option<&str>) -> String {
        let mask = redactor.mask(value.unwrap_or(label));
        if !self.names.contains_key(&mask) {
            let words = label.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
            let plain = words.take(4).collect::<Vec<_>>().join("_").to_uppercase();
            let stem =
                if is_secret_name(&plain) { plain } else { format!("SECRET_{plain}").trim_end_matches('_').to_owned() };
            let mut free = [stem.clone()].into_iter().chain((2..).map(|nth| format!("SECRET_{nth}_{stem}")));
            let name = free.find(|name| self.names.values().all(|taken| taken != name)).expect("the names never end");
            self.values.extend(value.map(|value| (name.clone(), value.to_owned())));
            self.names.insert(mask.clone(), name);
        }
        mask
    }

    /// A step's arguments with no secret in them.
    pub(crate) fn hide(&mut self, redactor: &Redactor, mut args: Value) -> Value {
        let mut secrets = Secrets::default();
        secrets.learn(redactor, &args);
        redactor.json(&mut args);
        for text in texts_in(&mut args) {
            *text = literal(text);
            if has_mask(text) {
                *text = secrets.replace(text, |mask, secret| self.name(mask, secret));
            }
        }
        args
    }

    fn name(&mut self, mask: &str, secret: Option<&str>) -> String {
        let print: String = mask.trim_start_matches("[masked").chars().filter(char::is_ascii_hexdigit).collect();
        let name = self.names.entry(mask.to_owned()).or_insert_with(|| format!("SECRET_{}", print.to_uppercase()));
        if let Some(secret) = secret {
            self.values.entry(name.clone()).or_insert_with(|| secret.to_owned());
        }
        format!("${{{name}}}")
    }
}
