//! Other programs, run for a client: with no shell, from its `PATH`, and never outliving their call.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::{Child, Command};

use crate::Identity;

/// What a program needs to find its own files and a display.
const SYSTEM: [&str; 14] = [
    "PATH",
    "HOME",
    "USERPROFILE",
    "LOCALAPPDATA",
    "SYSTEMROOT",
    "TMPDIR",
    "TEMP",
    "TMP",
    "LANG",
    "TZ",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "PLAYWRIGHT_BROWSERS_PATH",
];

/// Dropping it ends the program and what that has started.
pub struct Running(Child);

impl Identity {
    /// It gets none of the client's variables but the system's own.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_system = |name: &String| SYSTEM.iter().any(|known| known.eq_ignore_ascii_case(name));
        command.env_clear().envs(self.variables.iter().filter(|(name, _)| is_system(name)));
        command.current_dir(&self.project).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// The project's commit, with `-dirty` if tracked files differ from it.
    pub async fn revision(&self) -> Option<String> {
        let described = self.command("git").args(["describe", "--always", "--dirty", "--exclude=*"]).output();
        let output = tokio::time::timeout(Duration::from_secs(5), described).await.ok()?.ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

impl Running {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        command.process_group(0);
        command.spawn().map(Self)
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }
}

#[cfg(unix)]
impl Drop for Running {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
