//! What a frame's origin keeps in the browser.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{HoldsSecrets, Redactor, Result, Target, masked_in_output};

use crate::Page;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StorageArea {
    #[default]
    Local,
    Session,
    Indexeddb,
    Cache,
    Workers,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stored {
    pub origin: String,
    pub items: Vec<StorageItem>,
    /// How many there are, shown or not.
    pub total: usize,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "StorageItem")]
pub struct StorageItem {
    pub key: String,
    pub value: String,
}

impl HoldsSecrets for StorageItem {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.named_value(&self.key, &mut self.value);
    }
}
masked_in_output!(StorageItem);

/// A part of the storage of the frame that holds `frame`, or of the page.
#[derive(Serialize)]
pub struct StoragePlace<'a> {
    #[serde(skip)]
    pub frame: Option<&'a Target>,
    pub area: StorageArea,
    pub key: Option<&'a str>,
}

impl Page {
    pub async fn read_storage(&self, place: &StoragePlace<'_>, store: Option<&str>, limit: usize) -> Result<Stored> {
        let query = json!({ "area": place.area, "key": place.key, "store": store, "limit": limit });
        self.consult(place.frame, "readStorage", query).await
    }

    /// Returns the origin.
    pub async fn write_storage(&self, place: &StoragePlace<'_>, value: &str) -> Result<String> {
        self.consult(place.frame, "writeStorage", json!({ "area": place.area, "key": place.key, "value": value })).await
    }

    /// Returns how many keys, databases, caches or registrations went.
    pub async fn clear_storage(&self, place: &StoragePlace<'_>) -> Result<usize> {
        self.consult(place.frame, "clearStorage", json!(place)).await
    }
}
