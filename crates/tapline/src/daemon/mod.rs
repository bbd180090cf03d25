//! The daemon, which lets many clients and short-lived commands share one engine.
//!
//! The first client starts it. A lock on a file decides which process is the daemon, so a socket left by a killed one
//! is simply replaced. It greets each connection with its build, and a client of another build has it make way.

mod link;
mod protocol;
mod server;
mod start;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use link::{Link, dashboard};
pub use server::serve;
pub use start::stop;
