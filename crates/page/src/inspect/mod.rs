//! Looking at a page as its developer would. Nothing here changes it.

mod accessibility;
mod audit;
mod cascade;
mod elements;
mod forms;
mod listeners;

pub use audit::Audit;
pub(crate) use cascade::Sheets;
pub use cascade::StyleRule;
pub use elements::{Diagnosis, ElementFacts, ElementQuery, FrameFacts, Listed};
pub use forms::{ControlState, FormAudit, FormState, InputTrace, TracedEvent};
pub use listeners::Listener;
