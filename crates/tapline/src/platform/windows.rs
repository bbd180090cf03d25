//! On Windows: a named pipe that refuses other machines. By default only its creator and administrators may write to it.

#![allow(unsafe_code, reason = "two calls that the standard library has no wrapper for")]

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;
use std::time::Duration;

use tapline_engine::{Home, fingerprint};
use tapline_model::{Code, Context, Error, Result};
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions};
use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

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

/// With the daemon's process id. `None` if nothing listens.
pub async fn connect(home: &Home) -> Result<Option<(NamedPipeClient, Option<u32>)>> {
    let name = pipe_name(home);
    for _ in 0..500 {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {
                tokio::time::sleep(Duration::from_millis(10)).await
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => {
                let (pipe, mut id) = (opened.or_code(Code::Daemon, format_args!("cannot open {name}"))?, 0);
                // SAFETY: the handle is open, and `id` outlives the call.
                let is_known = unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &raw mut id) } != 0;
                return Ok(Some((pipe, is_known.then_some(id))));
            }
        }
    }
    Err(Error::new(Code::Daemon, format!("the daemon takes no connection on {name}")))
}

pub fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// The daemon gets a console with no window, which its children share. With none at all, each would open one.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A child inherits every handle that allows it, and whoever reads our output would wait for the daemon's copy.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: it only changes a flag, and fails for a handle that is not valid.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    // An editor's job object would end the daemon with the editor, and may not let it go.
    command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn().or_else(|_| command.creation_flags(flags).spawn())
}

/// [`spawn_detached`] has done it.
pub fn leave_terminal() {}

pub fn kill(process_id: u32) -> Result<()> {
    let ended = std::process::Command::new("taskkill").args(["/F", "/PID", &process_id.to_string()]).output();
    let refused = || Error::new(Code::Daemon, format!("cannot end the daemon, process {process_id}"));
    ended.or_code(Code::Daemon, "cannot run taskkill")?.status.success().then_some(()).ok_or_else(refused)
}

/// Windows has no such limit to raise.
pub fn allow_many_connections() {}

/// Resolves when the user asks the process to end.
pub async fn interrupted() {
    let _ = tokio::signal::ctrl_c().await;
}

/// On Windows, nothing goes on serving the processes that a program left running.
pub mod linger {
    use std::net::TcpListener;

    pub fn start(_: TcpListener, _: &[u32]) {}

    pub fn taken_over() -> Option<(std::io::Result<TcpListener>, Vec<u32>)> {
        None
    }
}
