//! Other programs, run for a client: from its `PATH`, with no shell unless the user typed the line, and never outliving their call.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tapline_model::{Code, Context, Error, Result};
use tokio::process::Command;

use crate::Identity;
use crate::platform::{Tree, shell};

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

const OUTPUT_KEPT: u64 = 4000;

impl Identity {
    /// It gets none of the client's variables but the system's own.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let is_system = |name: &String| SYSTEM.iter().any(|known| known.eq_ignore_ascii_case(name));
        command.env_clear().envs(self.variables.iter().filter(|(name, _)| is_system(name)));
        command.current_dir(&self.project).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// The program that a setting names, or else the one on the client's `PATH`.
    pub(crate) fn find_program(&self, name: &str, named: Option<&Path>) -> Option<PathBuf> {
        which::which_in(named.unwrap_or(name.as_ref()), self.search_path(), &self.project).ok()
    }

    pub(crate) fn search_path(&self) -> Option<&str> {
        self.variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path.as_str())
    }

    /// Runs a command line that the user typed, as their own shell would: in their folder, with all their variables.
    pub async fn run_typed(&self, line: &str, limit: Duration) -> Result<()> {
        let mut command = Command::from(shell(line));
        command.env_clear().envs(&self.variables).current_dir(&self.working_directory);
        command.stdin(Stdio::null()).kill_on_drop(true);
        let log = tempfile::NamedTempFile::new().or_code(Code::Storage, "cannot keep its output")?;
        match tokio::time::timeout(limit, run_logged(&mut command, log.path())).await {
            Ok(Ok((true, _))) => Ok(()),
            Ok(Ok((false, output))) => Err(Error::new(Code::ScriptFailed, format!("it failed\n{}", output.trim_end()))),
            Ok(Err(error)) => Err(error),
            Err(_) => Err(Error::new(Code::Timeout, format!("it did not end within {} s", limit.as_secs()))),
        }
    }

    /// The project's commit, with `-dirty` if tracked files differ from it.
    pub async fn revision(&self) -> Option<String> {
        let described = self.command("git").args(["describe", "--always", "--dirty", "--exclude=*"]).output();
        let output = tokio::time::timeout(Duration::from_secs(5), described).await.ok()?.ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// Runs it to its end, with its output in `log`. Gives whether it succeeded, and the end of that output.
pub(crate) async fn run_logged(command: &mut Command, log: &Path) -> Result<(bool, String)> {
    let program = command.as_std().get_program().display().to_string();
    let output = File::create(log).and_then(|file| Ok((file.try_clone()?, file)));
    let (stdout, stderr) = output.or_code(Code::Storage, format_args!("cannot keep the output of {program}"))?;
    let mut running = Tree::spawn(command.stdout(stdout).stderr(stderr))
        .or_code(Code::NotFound, format_args!("cannot start {program}"))?;
    let status = running.child.wait().await.or_code(Code::Internal, format_args!("running {program}"))?;
    Ok((status.success(), tail(log).unwrap_or_default()))
}

fn tail(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_KEPT)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
