//! What differs between systems: the daemon's socket and start, signals, the allocator, and what `exec` leaves running.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;
#[cfg(unix)]
pub mod linger;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use tokio::runtime::{Builder, Runtime};

pub use self::system::*;

/// For a process that lives long, and has one thread so far.
pub fn lean_runtime(builder: &mut Builder) -> std::io::Result<Runtime> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    glibc::share_heaps();
    let runtime = builder.build()?;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    runtime.spawn(glibc::trim_heaps());
    Ok(runtime)
}
