//! A value under test. It is parsed at most once per dialect, however many checks look at it.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;

use crate::{json, xml::Document};

#[derive(Debug, Default)]
pub struct Subject<'a> {
    bytes: &'a [u8],
    text: OnceLock<Cow<'a, str>>,
    json: OnceLock<Option<Value>>,
    exact_json: OnceLock<Option<Value>>,
    loose_json: OnceLock<Option<Value>>,
    xml: OnceLock<Option<Document>>,
}

impl<'a> Subject<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// For bytes in another charset than UTF-8.
    pub fn with_text(bytes: &'a [u8], text: Cow<'a, str>) -> Self {
        Self { bytes, text: text.into(), ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// The bytes as UTF-8, with U+FFFD for any that are not.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| String::from_utf8_lossy(self.bytes))
    }

    /// The value as [`json::parse`] reads it.
    pub fn json(&self) -> Option<&Value> {
        self.json.get_or_init(|| json::parse(self.text()).ok()).as_ref()
    }

    /// For comparing, as [`json::parse_exactly`] reads it.
    pub fn exact_json(&self) -> Option<&Value> {
        self.exact_json.get_or_init(|| json::parse_exactly(self.text()).ok()).as_ref()
    }

    pub(crate) fn loose_json(&self) -> Option<&Value> {
        self.exact_json()
            .or_else(|| self.loose_json.get_or_init(|| json::parse_loosely_exactly(self.text()).ok()).as_ref())
    }

    pub(crate) fn xml(&self) -> Option<&Document> {
        self.xml.get_or_init(|| Document::parse(self.text()).ok()).as_ref()
    }
}
