//! On Windows: a named pipe that refuses other machines. By default only its creator and administrators may write to it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tapline_engine::{Home, fingerprint};
use tapline_model::{Code, Context, Error, Result};
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions};
use tokio::process::Command;

const ERROR_PIPE_BUSY: i32 = 231;
const DETACHED_PROCESS: u32 = 0x8;
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub struct Listener {
    name: String,
    next: NamedPipeServer,
}

fn pipe_name(home: &Home) -> String {
    format!(r"\\.\pipe\tapline-{}", fingerprint(&home.path().to_string_lossy().to_lowercase()))
}

impl Listener {
    pub fn bind(home: &Home) -> Result<Self> {
        let name = pipe_name(home);
        let next = ServerOptions::new()
            .first_pipe_instance(true)
            .create(&name)
            .or_code(Code::Daemon, format_args!("cannot listen on {name}"))?;
        Ok(Self { name, next })
    }

    pub async fn accept(&mut self) -> io::Result<NamedPipeServer> {
        self.next.connect().await?;
        Ok(std::mem::replace(&mut self.next, ServerOptions::new().create(&self.name)?))
    }
}

/// `None` if nothing listens. The daemon's process id comes only with its greeting.
pub async fn connect(home: &Home) -> Result<Option<(NamedPipeClient, Option<u32>)>> {
    let name = pipe_name(home);
    for _ in 0..500 {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                tokio::time::sleep(Duration::from_millis(10)).await
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => return Ok(Some((opened.or_code(Code::Daemon, format_args!("cannot open {name}"))?, None))),
        }
    }
    Err(Error::new(Code::Daemon, format!("the daemon takes no connection on {name}")))
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn detach(command: &mut Command) {
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// [`detach`] has done it.
pub fn leave_terminal() {}

pub fn kill(process_id: u32) -> Result<()> {
    let ended = std::process::Command::new("taskkill").args(["/F", "/PID", &process_id.to_string()]).output();
    let refused = || Error::new(Code::Daemon, format!("cannot end the daemon, process {process_id}"));
    ended.or_code(Code::Daemon, "cannot run taskkill")?.status.success().then_some(()).ok_or_else(refused)
}

/// Windows has no such limit to raise.
pub fn allow_many_connections() {}
