//! Programs and files on Linux and macOS.

use std::ffi::OsStr;
use std::io;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;

/// Dropping it ends the program and what that has started.
pub(crate) struct Tree {
    pub child: Child,
}

impl Tree {
    pub(crate) fn spawn(command: &mut tokio::process::Command) -> io::Result<Self> {
        Ok(Self { child: command.process_group(0).spawn()? })
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// The system's shell, given a line that the user typed.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

/// The program that a shell would take this name for.
pub fn typed_program(name: &OsStr) -> Command {
    Command::new(name)
}

/// Files and folders that only their user may open.
pub(crate) mod owner_only {
    use std::fs::{DirBuilder, OpenOptions};
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};

    pub(crate) fn folder() -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(0o700);
        builder
    }

    pub(crate) fn temporary_folder<'a>() -> tempfile::Builder<'a, 'a> {
        let mut builder = tempfile::Builder::new();
        builder.permissions(PermissionsExt::from_mode(0o700));
        builder
    }

    pub(crate) fn file() -> OpenOptions {
        let mut options = OpenOptions::new();
        options.mode(0o600);
        options
    }

    pub(crate) fn confined_file() -> cap_std::fs::OpenOptions {
        let mut options = cap_std::fs::OpenOptions::new();
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
    }
}
