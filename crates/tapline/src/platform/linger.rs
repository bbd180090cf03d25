//! For processes that the program left running, as `server &` or a build daemon does. They have `exec`'s port for their
//! proxy, so a copy of `exec` goes on serving it until they have ended.

use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// The ids of those processes. The copy has the same arguments, and the socket as its input.
const VARIABLE: &str = "TAPLINE_LINGER_FOR";

pub fn start(socket: TcpListener, survivors: &[u32]) {
    let (false, Ok(program)) = (survivors.is_empty(), std::env::current_exe()) else { return };
    let pids: Vec<_> = survivors.iter().map(u32::to_string).collect();
    let mut command = Command::new(program);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, pids.join(",")).process_group(0);
    let _ = command.stdin(OwnedFd::from(socket)).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

/// If this process is such a copy: the socket, and the processes to serve.
pub fn taken_over() -> Option<(std::io::Result<TcpListener>, Vec<u32>)> {
    let pids = std::env::var(VARIABLE).ok()?.split(',').filter_map(|pid| pid.parse().ok()).collect();
    Some((std::io::stdin().as_fd().try_clone_to_owned().map(TcpListener::from), pids))
}
