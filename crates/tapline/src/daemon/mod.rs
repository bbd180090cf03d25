//! The daemon, which lets many clients and short-lived commands share one engine.
//!
//! The first client starts it. A lock on a file decides which process is the daemon, so a socket left by a killed one
//! is simply replaced. It greets each connection with its build, and a client of another build has it make way.

mod link;
mod protocol;
mod server;
mod start;

pub use link::{Link, attach, dashboard};
pub use server::serve;
pub use start::{is_running, not_answering, stop};

use crate::platform;

/// Spare threads take work in turns, so with tokio's 10 s an agent's calls would keep all that a burst had started.
const SPARE_THREAD: std::time::Duration = std::time::Duration::from_secs(1);

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    platform::allow_many_connections();
    platform::lean_runtime(tokio::runtime::Builder::new_multi_thread().thread_keep_alive(SPARE_THREAD).enable_all())
}
