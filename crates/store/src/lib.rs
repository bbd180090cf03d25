//! What tapline keeps on disk, in three SQLite databases.
//!
//! [`Traffic`] is disposable: every namespace's [`Timeline`], written in batches by one thread and cut back by age
//! and size. [`State`] is durable: rules, written before they are acknowledged, and never expired. [`AuditLog`]
//! has the calls.

mod audit;
mod backlog;
mod batch;
mod damage;
mod database;
mod dropped;
mod erase;
mod item;
mod query;
mod retention;
mod room;
mod secrets;
mod shared_bodies;
mod state;
mod stretches;
mod text_index;
mod timeline;
mod traffic;
mod writer;

pub use audit::{AuditLog, CallQuery, Scope};
pub use damage::{SetAside, set_aside_if_damaged};
pub use query::{Found, Query};
pub use retention::{Cut, CutReason, Retention};
pub use room::release_reserve;
pub use secrets::Secret;
pub use state::{Commit, Logged, State};
pub use timeline::{Cleared, Counters, Timeline};
pub use traffic::Traffic;

/// The wall clock, as the timeline counts time.
pub fn now() -> tapline_model::Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}
