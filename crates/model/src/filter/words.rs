//! Cutting a filter into its words.

use crate::{Error, Result};

/// `-key:"quoted"`, of which each part is optional.
pub(super) struct Word<'a> {
    pub negated: bool,
    /// All of the word up to any quoted part.
    pub bare: &'a str,
    pub quoted: Option<String>,
}

pub(super) fn words(filter: &str) -> Result<Vec<Word<'_>>> {
    let (mut words, mut rest) = (Vec::new(), filter.trim_start());
    while !rest.is_empty() {
        let negation = rest.strip_prefix('-').filter(|after| after.starts_with(|c: char| !c.is_whitespace()));
        rest = negation.unwrap_or(rest);
        // A quote opens only at the start of a word or of a key's value, so `don't` and `{"a":"b"}` need no escapes.
        let key = rest.find(|c: char| !c.is_ascii_alphabetic()).filter(|&end| end > 0 && rest[end..].starts_with(':'));
        let (bare, value) = rest.split_at(key.map_or(0, |end| end + 1));
        let (bare, quoted, after) = if value.starts_with(['"', '\'']) {
            let (quoted, after) = unquote(value)?;
            (bare, Some(quoted), after)
        } else {
            let (bare, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
            (bare, None, after)
        };
        words.push(Word { negated: negation.is_some(), bare, quoted });
        rest = after.trim_start();
    }
    Ok(words)
}

/// The text inside the quotes that `text` starts with, and what follows them.
fn unquote(text: &str) -> Result<(String, &str)> {
    let mut chars = text.chars();
    let (quote, mut inside) = (chars.next(), String::new());
    while let Some(c) = chars.next() {
        match c {
            c if Some(c) == quote => return Ok((inside, chars.as_str())),
            '\\' if chars.as_str().starts_with(['"', '\'', '\\']) => inside.extend(chars.next()),
            c => inside.push(c),
        }
    }
    Err(Error::invalid("a quote in the filter is never closed"))
}
