//! The timeline as OpenTelemetry spans, and OTLP's protobuf messages that carry them.

mod describe;
mod spans;
#[cfg(test)]
mod tests;
mod wire;

pub use spans::Spans;
pub use wire::{Refused, Span, read_failure, read_success, request};
