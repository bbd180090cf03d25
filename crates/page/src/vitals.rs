//! How fast and steady the page has been, and how much it holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_cdp::Ignored;
use tapline_model::{Element, Result};

use crate::Page;

/// Of the tab's own document. Times are in milliseconds.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Vitals {
    pub lcp: Option<Vital>,
    pub cls: Option<Vital>,
    /// Absent when it is under 104 ms: the browser keeps only slower interactions.
    pub inp: Option<Vital>,
    pub fcp: Option<Vital>,
    pub ttfb: Option<Vital>,
    pub interactions: u64,
    /// The browser has stopped keeping shifts or interactions, so a later one may be worse.
    pub overflowed: bool,
    pub elements: u64,
    /// In the tab's process, as are `listeners` and `heap_bytes`. Those that are garbage count until they are collected.
    pub nodes: u64,
    pub listeners: u64,
    pub heap_bytes: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Vital {
    pub value: f64,
    /// What was painted, moved or used, if it is still in the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<Element>,
    /// Its tag, with its id or first class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
}

impl Page {
    pub async fn vitals(&self) -> Result<Vitals> {
        let vitals: Vitals = self.consult(None, "vitals", json!({})).await?;
        self.session.call::<Ignored>("Performance.enable", json!({})).await?;
        let all: Value = self.session.call("Performance.getMetrics", json!({})).await?;
        self.session.send("Performance.disable", json!({}));
        let metric = |name: &str| {
            let found = all["metrics"].as_array().into_iter().flatten().find(|metric| metric["name"] == name);
            found.and_then(|metric| metric["value"].as_f64()).unwrap_or_default() as u64
        };
        Ok(Vitals {
            nodes: metric("Nodes"),
            listeners: metric("JSEventListeners"),
            heap_bytes: metric("JSHeapUsedSize"),
            ..vitals
        })
    }
}
