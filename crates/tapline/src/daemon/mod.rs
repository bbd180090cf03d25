//! The daemon, which lets many clients and short-lived commands share one engine.
//!
//! The first client starts it. A lock on a file decides which process is the daemon, so a socket left by a killed one
//! is simply replaced. It greets each connection with its build, and a client of another build has it make way.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;
mod link;
mod protocol;
mod server;
mod start;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use link::{Link, attach, dashboard};
pub use server::serve;
pub use start::{is_running, not_answering, stop};
pub use system::allow_many_connections;

/// Spare threads take work in turns, so with tokio's 10 s an agent's calls would keep all that a burst had started.
const SPARE_THREAD: std::time::Duration = std::time::Duration::from_secs(1);

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    allow_many_connections();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::share_heaps();
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_keep_alive(SPARE_THREAD).enable_all().build()?;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    runtime.spawn(glibc::trim_heaps());
    Ok(runtime)
}
