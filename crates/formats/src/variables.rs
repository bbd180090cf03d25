//! `{{name}}`, as API clients write a variable.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tapline_model::text::regex;

/// A variable's value may name others, this many deep.
const DEEPEST: usize = 8;
/// What filling in may add to one text, so that a few variables cannot multiply each other without end.
const MOST_ADDED: usize = 8 << 20;

/// Insomnia writes `{{ _.name }}` and `{{ _['name'] }}`.
pub(crate) static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\{\{\s*(?:_\.|_\[['"])?([^{}]*?)(?:['"]\])?\s*\}\}"#));

#[derive(Clone, Default)]
pub(crate) struct Variables(pub HashMap<String, String>);

impl Variables {
    /// One that has no value stays as it is written.
    pub fn fill(&self, text: &str) -> String {
        let mut filled = text.to_owned();
        let mut room = MOST_ADDED;
        for _ in 0..DEEPEST {
            let value = |found: &Captures| match self.0.get(&found[1]).filter(|value| value.len() <= room) {
                Some(value) => {
                    room -= value.len();
                    value.clone()
                }
                None => found[0].to_owned(),
            };
            let next = VARIABLE.replace_all(&filled, value);
            if next == filled {
                break;
            }
            filled = next.into_owned();
        }
        filled
    }
}

pub(crate) fn names_in(text: &str) -> impl Iterator<Item = String> {
    VARIABLE.captures_iter(text).map(|found| found[1].to_owned())
}
