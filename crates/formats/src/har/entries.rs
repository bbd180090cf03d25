//! A HAR's entries as text, to be read one at a time. All of them at once would take ten times the file's size.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::document;

pub(crate) struct Entries {
    text: String,
    places: Vec<Range<usize>>,
}

#[derive(Deserialize)]
struct Har<'a> {
    #[serde(borrow)]
    log: Log<'a>,
}

#[derive(Deserialize)]
struct Log<'a> {
    #[serde(borrow)]
    entries: Vec<&'a RawValue>,
}

impl Entries {
    /// Gives the text back unless it is a HAR in JSON.
    pub fn of(mut text: String) -> Result<Self, String> {
        if !document::is_json(&text) || text.trim_start().starts_with('[') || !text.contains("\"entries\"") {
            return Err(text);
        }
        let places = places(&text).or_else(|| {
            _ = json_strip_comments::strip(&mut text);
            places(&text)
        });
        match places {
            Some(places) => Ok(Self { text, places }),
            None => Err(text),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.places.iter().map(|place| &self.text[place.clone()])
    }
}

fn places(text: &str) -> Option<Vec<Range<usize>>> {
    let har: Har = serde_json::from_str(text).ok()?;
    let place = |entry: &&RawValue| {
        let start = entry.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + entry.get().len()
    };
    Some(har.log.entries.iter().map(place).collect())
}
