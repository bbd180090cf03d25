//! The files that users have, to rules and events and back.
//!
//! Traffic from a HAR and traffic from the timeline meet in [`Captured`], which [`replay`] makes rules of, and
//! [`har`] and [`curl`] write out. Every reader of rules gives an [`Imported`].

mod captured;
pub mod collections;
pub mod curl;
pub mod document;
pub mod flow;
mod foreign;
mod format;
pub mod har;
mod imported;
mod input;
pub mod junit;
pub mod mockoon;
pub mod mockpro;
pub mod native;
pub mod openapi;
mod origin;
pub mod otlp;
pub mod replay;
pub mod report;
mod stack;
#[cfg(test)]
mod testing;
pub mod trace;
mod variables;
pub mod written;

pub use captured::Captured;
pub use format::Format;
pub use imported::{Imported, Note};
pub use input::{Allow, Input};
pub use origin::Origin;

/// Takes the items of a document's list as they are made.
pub type Put<'a> = &'a mut dyn FnMut(serde_json::Value) -> tapline_model::Result<()>;
