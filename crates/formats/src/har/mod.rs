//! HAR 1.2: written strictly, and read as browsers, Playwright and proxies write it.

mod content;
mod messages;
mod read;
#[cfg(test)]
pub(crate) mod tests;
mod write;

pub use read::read;
pub use write::write;
