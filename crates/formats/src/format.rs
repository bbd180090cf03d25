//! Telling a document's format from its content.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{Error, Result};

use crate::{Input, foreign};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Tapline,
    Har,
    OpenApi,
    WireMock,
    MockPro,
    Postman,
    Mockoon,
    Bruno,
    Insomnia,
    Trace,
}

impl Format {
    pub fn of(input: &Input) -> Result<Self> {
        if input.is_trace() {
            return Ok(Self::Trace);
        }
        if input.entries.is_some() {
            return Ok(Self::Har);
        }
        let document = &input.value;
        if document.is_null() {
            return Err(Error::invalid("it is empty"));
        }
        if let Some(format) = Self::declared(document) {
            return Ok(format);
        }
        if let Some(error) = foreign::of_document(document) {
            return Err(error);
        }
        Self::by_items(document).ok_or_else(|| {
            let known = "tapline's rules, HAR, OpenAPI, WireMock, MockPro, Postman, Mockoon, Bruno and Insomnia";
            Error::invalid(format!("it is none of {known}")).hint("give format to learn what it lacks")
        })
    }

    fn declared(document: &Value) -> Option<Self> {
        let has = |pointer: &str| document.pointer(pointer).is_some();
        let says = |key: &str, word: &str| document[key].as_str().is_some_and(|text| text.contains(word));
        let signs = [
            (Self::OpenApi, has("/openapi") || has("/swagger")),
            (Self::Har, has("/log")),
            (Self::MockPro, document["format"] == "mockpro-rules"),
            (Self::Postman, has("/item") || has("/collection/item")),
            (Self::Insomnia, has("/__export_format") || says("type", ".insomnia")),
            (Self::Mockoon, has("/lastMigration") || has("/endpointPrefix") || says("source", "mockoon")),
            (Self::Bruno, has("/opencollection") || has("/brunoConfig") || has("/http/url")),
            (Self::Bruno, has("/items/0/type") && has("/items/0/name")),
        ];
        signs.into_iter().find(|(_, holds)| *holds).map(|(format, _)| format)
    }

    fn by_items(document: &Value) -> Option<Self> {
        let has = |key: &str| document.get(key).is_some();
        let list = document.get("rules").unwrap_or(document);
        let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        let any_has = |key: &str| items.iter().any(|item| item.get(key).is_some());
        let signs = [
            (Self::MockPro, any_has("urlPattern")),
            (Self::Tapline, has("rules") || any_has("when") || any_has("then")),
            (Self::WireMock, has("mappings") || any_has("request") || any_has("response")),
        ];
        signs.into_iter().find(|(_, holds)| *holds).map(|(format, _)| format)
    }
}
