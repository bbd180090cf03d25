//! A thin DevTools protocol client. It knows messages, sessions and deadlines, and no domain.
//!
//! Callers declare the few fields they read. Generated bindings reject real events whenever the browser is newer
//! than they are.

mod connection;
mod error;
mod message;
mod transport;

pub use connection::{Connection, Session, SessionId};
pub use error::Error;
pub use message::Event;

/// The result of a command whose answer is not read.
pub type Ignored = serde::de::IgnoredAny;
