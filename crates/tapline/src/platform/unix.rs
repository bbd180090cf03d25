//! On Linux and macOS: a Unix socket in a folder that only its user can enter, and whose other end must be that user.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::process::{Pid, Resource, Rlimit, Signal, geteuid, getrlimit, kill_process, setrlimit, setsid};
use tapline_engine::{Home, fingerprint};
use tapline_model::{Code, Context, Error, Result};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::Command;
use tokio::signal::ctrl_c;
use tokio::signal::unix::{SignalKind, signal};

/// macOS takes 104 bytes in a socket's path, and Linux 108.
const LONGEST_PATH: usize = 100;
/// Enough for 4,096 proxied requests, and the most that macOS gives.
const DESCRIPTORS: u64 = 10_240;

pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

/// The folder that stands in for the home folder, when a socket in that would have too long a path.
fn socket_home(home: &Home) -> Home {
    match home.path().join("run/daemon.sock").as_os_str().len() {
        ..=LONGEST_PATH => home.clone(),
        _ => Home::at(format!("/tmp/tapline-{}-{}", geteuid().as_raw(), fingerprint(&home.path().to_string_lossy()))),
    }
}

impl Listener {
    /// The caller holds the daemon's lock, so a socket that is there is stale.
    pub fn bind(home: &Home) -> Result<Self> {
        let folder = socket_home(home).folder("run")?;
        if folder.metadata().is_ok_and(|folder| folder.uid() != geteuid().as_raw()) {
            return Err(Error::new(Code::Daemon, format!("{} belongs to another user", folder.display())));
        }
        let path = folder.join("daemon.sock");
        let _ = std::fs::remove_file(&path);
        let socket = UnixListener::bind(&path)
            .or_code(Code::Daemon, format_args!("cannot listen on the Unix socket {}", path.display()))?;
        Ok(Self { socket, path })
    }

    pub async fn accept(&mut self) -> io::Result<UnixStream> {
        let (stream, _) = self.socket.accept().await?;
        own_process(&stream).map(|_| stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// With the daemon's process id. `None` if nothing listens.
pub async fn connect(home: &Home) -> Result<Option<(UnixStream, Option<u32>)>> {
    let path = socket_home(home).path().join("run/daemon.sock");
    match UnixStream::connect(&path).await.and_then(|stream| Ok((own_process(&stream)?, stream))) {
        Ok((process_id, stream)) => Ok(Some((stream, process_id))),
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound
                    | ErrorKind::NotADirectory
                    | ErrorKind::ConnectionRefused
                    | ErrorKind::ConnectionReset
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error).or_code(Code::Daemon, format_args!("cannot open the Unix socket {}", path.display())),
    }
}

/// A client sends its whole environment, and a daemon obeys whoever connects.
fn own_process(stream: &UnixStream) -> io::Result<Option<u32>> {
    let peer = stream.peer_cred()?;
    if peer.uid() != geteuid().as_raw() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the other end is another user"));
    }
    Ok(peer.pid().and_then(|id| id.try_into().ok()))
}

/// Linux adds " (deleted)" to the path once an upgrade has replaced the file.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), PathBuf::from))
}

pub fn spawn_detached(command: &mut Command) -> std::io::Result<tokio::process::Child> {
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    command.spawn()
}

/// So that Ctrl-C in the terminal that started the daemon, or closing that terminal, does not reach it.
pub fn leave_terminal() {
    let _ = setsid();
}

pub fn kill(process_id: u32) -> Result<()> {
    let process = process_id.try_into().ok().and_then(Pid::from_raw).ok_or(rustix::io::Errno::SRCH);
    process
        .and_then(|process| kill_process(process, Signal::KILL))
        .or_code(Code::Daemon, format_args!("cannot end the daemon, process {process_id}"))
}

/// Shells give a process 256 or 1,024 descriptors, and leave it to ask for more.
pub fn allow_many_connections() {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(DESCRIPTORS, |most| most.min(DESCRIPTORS));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.map(|now| now.max(wanted)), ..limit });
}

/// Resolves when the user or the system asks the process to end.
pub async fn interrupted() {
    let Ok(mut terminate) = signal(SignalKind::terminate()) else { return drop(ctrl_c().await) };
    tokio::select! {
        _ = terminate.recv() => {}
        _ = ctrl_c() => {}
    }
}
