//! Output and signals on Windows, where the program writes to pipes.

use std::io::{self, IsTerminal, PipeReader, Read, Write};
use std::process::{Command, ExitStatus};

use tapline_model::Exit;
use tokio::sync::oneshot;

use crate::Watcher;

pub(super) struct Outlet {
    from: PipeReader,
    to: Box<dyn Write + Send>,
}

pub(super) struct Copier(oneshot::Receiver<()>);

pub(super) struct Signals(tokio::signal::windows::CtrlC);

pub(super) fn remember_limits() {}

pub(super) fn redirect(command: &mut Command, is_quiet: bool) -> io::Result<Vec<Outlet>> {
    let ((stdout, their_stdout), (stderr, their_stderr)) = (io::pipe()?, io::pipe()?);
    command.stdout(their_stdout).stderr(their_stderr);
    if io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        command.env("FORCE_COLOR", "1");
    }
    let outlet =
        |from, to: Box<dyn Write + Send>| Outlet { from, to: if is_quiet { Box::new(io::sink()) } else { to } };
    Ok(vec![outlet(stdout, Box::new(io::stdout())), outlet(stderr, Box::new(io::stderr()))])
}

impl Copier {
    pub(super) fn start(mut outlet: Outlet, stream: usize, watcher: Watcher) -> io::Result<Self> {
        let (ended, done) = oneshot::channel();
        std::thread::Builder::new().name("output".into()).spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = outlet.from.read(&mut buffer) {
                watcher.output(stream, &buffer[..length]);
                // A console refuses what is not UTF-8, which is no reason to stop.
                let written = outlet.to.write_all(&buffer[..length]).and_then(|()| outlet.to.flush());
                if written.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
                    break;
                }
            }
            let _ = ended.send(());
        })?;
        Ok(Self(done))
    }

    pub(super) async fn finish(self, deadline: tokio::time::Instant) -> Option<u32> {
        let _ = tokio::time::timeout_at(deadline, self.0).await;
        None
    }
}

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    /// The console sends Ctrl-C to the program too, so this process only has to outlast it.
    pub(super) async fn pass_one(&mut self, _: Option<u32>, _: &[Copier]) -> bool {
        self.0.recv().await;
        true
    }
}

pub(super) fn exit_of(status: ExitStatus) -> Exit {
    Exit { code: status.code(), ..Exit::default() }
}

/// Ends this process with the same code.
pub fn end_like(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}

/// Only Linux has the library that `restore.c` is built into.
pub(crate) fn restorer(_: &std::path::Path) -> Option<String> {
    None
}
