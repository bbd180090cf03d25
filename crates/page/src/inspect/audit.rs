//! Running axe-core on a document as it is now.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{Element, Result, Target};

use crate::Page;
use crate::world::ours;

const LOADING: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AccessibilityAudit")]
pub struct Audit {
    /// Of axe-core.
    pub version: String,
    /// The worst first.
    pub violations: Vec<Violation>,
    /// How many rules held.
    pub passes: usize,
    /// The rules that axe-core could not decide, and leaves to a person.
    pub undecided: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    pub rule: String,
    pub impact: String,
    pub help: String,
    /// How many elements break it.
    pub count: usize,
    /// The first few.
    pub elements: Vec<Offender>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Offender {
    pub element: Element,
    pub selector: String,
    pub why: String,
}

impl Page {
    /// `axe` is the text of its script, which runs beside ours, out of the page's reach.
    pub async fn audit(&self, target: Option<&Target>, axe: &str) -> Result<Audit> {
        let (world, node) = self.enter(target).await?;
        let source = format!("if (!globalThis.axe?.run) {{ {axe}\n}}\n//# sourceURL=tapline://axe.js");
        let script = json!({ "expression": source, "contextId": world.context, "silent": true });
        ours(world.session.call_within(LOADING, "Runtime.evaluate", script).await?)?;
        self.attempt(&world, "audit", json!({ "id": node })).await
    }
}
