//! HAR 1.2: written strictly, and read as browsers, Playwright and proxies write it.

mod content;
mod entries;
mod messages;
mod read;
#[cfg(test)]
pub(crate) mod tests;
mod write;

pub(crate) use entries::Entries;
pub use read::read;
pub(crate) use read::{entry, link_redirects};
pub use write::{Writer, write, write_entry};
