//! On Linux and macOS the browser speaks over two inherited pipes. It opens no port that another user could reach,
//! and it exits when the pipes close, however tapline ends.

use std::io;
use std::path::Path;

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tapline_cdp::Connection;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

/// The browser's process group.
pub(super) struct Tether(Option<Pid>);

impl Tether {
    pub(super) fn cut(&mut self) {
        if let Some(group) = self.0.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        self.cut();
    }
}

/// The browser refuses to start as root with its sandbox on.
pub(super) fn is_root() -> bool {
    geteuid().is_root()
}

pub(super) async fn spawn(mut command: Command, _profile: &Path) -> io::Result<(Child, Tether, Option<Connection>)> {
    let (to_browser, its_input) = pipe::pipe()?;
    let (its_output, from_browser) = pipe::pipe()?;
    let pipes = vec![
        FdMapping { parent_fd: its_input.into_blocking_fd()?, child_fd: 3 },
        FdMapping { parent_fd: its_output.into_blocking_fd()?, child_fd: 4 },
    ];
    command.arg("--remote-debugging-pipe").process_group(0).fd_mappings(pipes).map_err(io::Error::other)?;
    let child = command.spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    Ok((child, Tether(group), Some(Connection::over_pipe(from_browser, to_browser))))
}
