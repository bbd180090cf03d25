//! A client for WireMock servers that run elsewhere.

mod admin;
mod ownership;

pub use admin::{Admin, item_path};
pub use ownership::{OwnerTag, Ownership};
