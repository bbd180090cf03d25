//! Exporting the timeline to an OpenTelemetry collector.

mod collector;
mod events;
mod settings;

pub use collector::Collector;
pub use events::{events_to_export, mask_for_export};
