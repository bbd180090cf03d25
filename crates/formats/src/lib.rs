//! The files that users have, to rules and events and back.

pub mod document;
