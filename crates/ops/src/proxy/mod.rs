//! The proxy: running it, getting programs' traffic into it, and answering what its rules hold.

mod env;
mod holds;
mod listen;

pub(crate) use env::ProxyEnv;
pub(crate) use holds::{HoldAnswer, Holds};
pub use listen::stranded;
pub(crate) use listen::{ProxyExclude, ProxyStart, ProxyStop, describe};
