//! Telling a document's format from its content.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Tapline,
    Har,
    OpenApi,
    WireMock,
    MockPro,
}

impl Format {
    pub fn of(document: &Value) -> Result<Self> {
        let has = |key: &str| document.get(key).is_some();
        let list = document.get("rules").unwrap_or(document);
        let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        let any_has = |key: &str| items.iter().any(|item| item.get(key).is_some());
        Ok(match () {
            () if has("openapi") || has("swagger") => Self::OpenApi,
            () if has("log") => Self::Har,
            () if document["format"] == "mockpro-rules" || any_has("urlPattern") => Self::MockPro,
            () if has("rules") || any_has("when") || any_has("then") => Self::Tapline,
            () if has("mappings") || any_has("request") || any_has("response") => Self::WireMock,
            () if document.is_null() => return Err(Error::invalid("it is empty")),
            () => {
                let message = "it is none of tapline's rules, HAR, OpenAPI, WireMock's mappings and MockPro's rules";
                return Err(Error::invalid(message).hint("give format to learn what it lacks"));
            }
        })
    }
}
