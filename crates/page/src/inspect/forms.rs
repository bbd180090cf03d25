//! A form's live state, its accessibility faults, and its input events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{Element, HoldsSecrets, Redactor, Result, Target, masked_in_output};

use crate::Page;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FormState {
    /// How many controls there are, shown or not.
    pub total: usize,
    pub controls: Vec<ControlState>,
    /// How many frames it holds, whose controls are not among these.
    pub frames: usize,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "ControlState")]
pub struct ControlState {
    pub element: Element,
    /// Its name attribute.
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub value: Option<String>,
    /// It differs from its default.
    pub changed: bool,
    pub disabled: bool,
    pub constraints: Vec<String>,
    /// The start and end of the selection, in the control that has the focus.
    pub selection: Option<Vec<u32>>,
    /// Its `ValidityState` flags that are set, and `aria-invalid`.
    pub faults: Vec<String>,
    pub message: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FormAudit {
    /// How many visible controls there are.
    pub total: usize,
    pub checked: usize,
    pub faults: Vec<FormFault>,
    /// How many frames it holds, whose controls were not checked.
    pub frames: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FormFault {
    pub kind: String,
    pub element: Element,
    pub selector: String,
    pub detail: String,
}

#[derive(Serialize, Deserialize)]
pub struct InputTrace {
    pub events: Vec<TracedEvent>,
    /// Events past the limit.
    pub dropped: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "TracedEvent")]
pub struct TracedEvent {
    /// Since the first event.
    pub ms: u64,
    #[serde(rename = "type")]
    pub kind: String,
    pub element: Element,
    /// The key, or the kind of input.
    pub detail: Option<String>,
    /// As the event began.
    pub value: Option<String>,
    pub synthetic: bool,
    pub prevented: bool,
    pub stopped: bool,
}

impl HoldsSecrets for ControlState {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.control_value(&self.element, &mut self.value);
        if let (Some(name), Some(value)) = (&self.name, &mut self.value) {
            redactor.named_value(name, value);
        }
    }
}
masked_in_output!(ControlState);

impl HoldsSecrets for TracedEvent {
    fn mask(&mut self, redactor: &Redactor) {
        redactor.control_value(&self.element, &mut self.value);
    }
}
masked_in_output!(TracedEvent);

impl Page {
    pub async fn form_state(&self, target: Option<&Target>) -> Result<FormState> {
        self.consult(target, "formState", json!({})).await
    }

    pub async fn audit_form(&self, target: Option<&Target>) -> Result<FormAudit> {
        self.consult(target, "formAudit", json!({})).await
    }

    /// In place of any that is running.
    pub async fn start_input_trace(&self, target: Option<&Target>) -> Result<()> {
        self.stop_input_trace().await?;
        let (world, node) = self.enter(target).await?;
        self.attempt::<()>(&world, "startTrace", json!({ "id": node })).await?;
        *self.traced.lock() = Some(world);
        Ok(())
    }

    /// `None` if none was started, or its document has gone.
    pub async fn stop_input_trace(&self) -> Result<Option<InputTrace>> {
        let view = crate::despite_navigation(|| self.survey(crate::survey::Care::Fresh)).await?;
        let traced = self.traced.lock().take();
        match traced.filter(|world| view.index_of(world).is_some()) {
            Some(world) => self.attempt(&world, "stopTrace", json!({})).await,
            None => Ok(None),
        }
    }
}
