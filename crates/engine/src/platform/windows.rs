//! Programs and files on Windows.

use std::ffi::OsStr;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use tokio::process::Child;
use win32job::{ExtendedLimitInfo, Job};

/// Dropping it ends the program and what that has started.
pub(crate) struct Tree {
    pub child: Child,
    _job: Job,
}

impl Tree {
    pub(crate) fn spawn(command: &mut tokio::process::Command) -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        let (job, child) = (job.map_err(io::Error::other)?, command.spawn()?);
        if let Some(handle) = child.raw_handle() {
            job.assign_process(handle as isize).map_err(io::Error::other)?;
        }
        Ok(Self { child, _job: job })
    }
}

/// The system's shell, given a line that the user typed.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

/// The program that a shell would take this name for. By itself, `Command` finds only an `.exe`, and npm is a `.cmd`.
/// The `npm` with no ending, which Node installs beside it, is for a POSIX shell.
pub fn typed_program(name: &OsStr) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [PathBuf::from(".")].into_iter().chain(std::env::split_paths(&path));
    let mut files = folders.flat_map(|folder| {
        [".com", ".exe", ".bat", ".cmd"].map(|ending| folder.join([name, OsStr::new(ending)].join(OsStr::new(""))))
    });
    files.find(|file| file.is_file()).map_or_else(|| Command::new(name), Command::new)
}

/// On Windows, files and folders take the rights of the folder that they are in.
pub(crate) mod owner_only {
    use std::fs::{DirBuilder, OpenOptions};

    pub(crate) fn folder() -> DirBuilder {
        DirBuilder::new()
    }

    pub(crate) fn temporary_folder<'a>() -> tempfile::Builder<'a, 'a> {
        tempfile::Builder::new()
    }

    pub(crate) fn file() -> OpenOptions {
        OpenOptions::new()
    }

    pub(crate) fn confined_file() -> cap_std::fs::OpenOptions {
        cap_std::fs::OpenOptions::new()
    }
}
