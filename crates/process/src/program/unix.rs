//! Output and signals on Unix.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};

use futures_util::future::select_all;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getpgrp, getrlimit, kill_current_process_group, kill_process, setrlimit,
};
use tapline_model::Exit;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, oneshot};

use super::terminal::{self, KeyModes};
use crate::Watcher;

const PASSED: [Signal; 7] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2, Signal::WINCH];

static OPEN_FILES: OnceLock<Rlimit> = OnceLock::new();

/// What the program writes to one stream, and where that would have gone.
pub(super) struct Outlet {
    from: File,
    to: File,
}

pub(super) struct Copier {
    /// Weak, so that the program's end breaks as soon as the copying stops.
    outlet: std::sync::Weak<Outlet>,
    /// Held from reading a piece until it is written.
    busy: Arc<Mutex<()>>,
    done: oneshot::Receiver<()>,
}

pub(super) struct Signals(Vec<(Signal, tokio::signal::unix::Signal)>);

/// Two streams that go to one place share an outlet, which keeps their order.
pub(super) fn redirect(command: &mut Command, is_quiet: bool) -> io::Result<Vec<Outlet>> {
    let own = |stream: &dyn AsFd| match is_quiet {
        true => File::options().write(true).open("/dev/null"),
        false => stream.as_fd().try_clone_to_owned().map(File::from),
    };
    let (stdout, stderr) = (own(&io::stdout())?, own(&io::stderr())?);
    let place = |file: &File| file.metadata().map(|about| (about.dev(), about.ino()));
    let are_one = place(&stdout)? == place(&stderr)?;
    let (first, theirs) = Outlet::to(stdout)?;
    let mut outlets = vec![first];
    if are_one {
        command.stderr(theirs.try_clone()?);
    } else {
        let (second, theirs) = Outlet::to(stderr)?;
        outlets.push(second);
        command.stderr(theirs);
    }
    command.stdout(theirs);
    prepare_child(command);
    Ok(outlets)
}

pub(super) fn remember_limits() {
    OPEN_FILES.get_or_init(|| getrlimit(Resource::Nofile));
}

/// The program gets the limit that we were given. It ends with us, since `SIGKILL` cannot be passed on.
#[allow(unsafe_code)]
fn prepare_child(command: &mut Command) {
    let open_files = OPEN_FILES.get().copied();
    let prepare = move || {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        Ok(open_files.map_or(Ok(()), |limit| setrlimit(Resource::Nofile, limit))?)
    };
    // SAFETY: the closure only makes system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

impl Outlet {
    /// With the end that the program is to write to.
    fn to(to: File) -> io::Result<(Self, OwnedFd)> {
        let (from, theirs) = if to.is_terminal() {
            terminal::open_like(&to)?
        } else {
            let (reader, writer) = io::pipe()?;
            (OwnedFd::from(reader).into(), writer.into())
        };
        Ok((Self { from, to }, theirs))
    }

    fn copy(&self, busy: &Mutex<()>, stream: usize, watcher: &Watcher) -> io::Result<()> {
        let (mut buffer, mut modes) = (vec![0; 64 << 10], KeyModes::of(&self.from));
        loop {
            wait_for(&self.from, PollFlags::IN)?;
            let _busy = busy.blocking_lock();
            let length = (&self.from).read(&mut buffer)?;
            if length == 0 {
                return Ok(());
            }
            watcher.output(stream, &buffer[..length]);
            modes.pass_on(&self.from, &self.to);
            let mut rest = &buffer[..length];
            while !rest.is_empty() {
                match (&self.to).write(rest) {
                    Ok(written) => rest = &rest[written..],
                    // Whoever shares the descriptor may have made it one that does not block.
                    Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                        wait_for(&self.to, PollFlags::OUT)?;
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }
}

fn wait_for(file: &File, readiness: PollFlags) -> io::Result<()> {
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(file, readiness)], None))?;
    Ok(())
}

impl Copier {
    pub(super) fn start(outlet: Outlet, stream: usize, watcher: Watcher) -> io::Result<Self> {
        let (outlet, busy, (ended, done)) = (Arc::new(outlet), Arc::new(Mutex::new(())), oneshot::channel());
        let copier = Self { outlet: Arc::downgrade(&outlet), busy: busy.clone(), done };
        std::thread::Builder::new().name("output".into()).spawn(move || {
            // A pseudo-terminal ends with an error, and so does a reader that has had enough.
            let _ = outlet.copy(&busy, stream, &watcher);
            let _ = ended.send(());
        })?;
        Ok(copier)
    }

    /// If something still holds the stream at the deadline, `cat` takes over. Gives its process.
    pub(super) async fn finish(mut self, mut deadline: tokio::time::Instant) -> Option<u32> {
        loop {
            if tokio::time::timeout_at(deadline, &mut self.done).await.is_ok() {
                return None;
            }
            let (busy, outlet) = (self.busy.lock().await, self.outlet.upgrade()?);
            let mut state = [PollFd::new(&outlet.from, PollFlags::IN)];
            // With every writer gone, what is left only waits for a slow reader.
            if poll(&mut state, Some(&Default::default())).is_ok() && state[0].revents().contains(PollFlags::HUP) {
                deadline += std::time::Duration::from_secs(1);
                continue;
            }
            std::mem::forget(busy);
            let (from, to) = (outlet.from.try_clone().ok()?, outlet.to.try_clone().ok()?);
            return Command::new("cat").stdin(from).stdout(to).stderr(Stdio::null()).spawn().ok().map(|cat| cat.id());
        }
    }
}

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let heard = PASSED.into_iter().filter(|kind| *kind == Signal::WINCH || !is_ignored(*kind));
        heard.map(|kind| Ok((kind, signal(SignalKind::from_raw(kind.as_raw()))?))).collect::<io::Result<_>>().map(Self)
    }

    /// Says whether the signal asks the program to end.
    pub(super) async fn pass_one(&mut self, pid: Option<u32>, copiers: &[Copier]) -> bool {
        let (_, index, _) = select_all(self.0.iter_mut().map(|(_, heard)| Box::pin(heard.recv()))).await;
        let kind = self.0[index].0;
        if kind == Signal::WINCH {
            let outlets = copiers.iter().filter_map(|copier| copier.outlet.upgrade());
            // The program may have asked for the size before we had copied it.
            if outlets.filter(|outlet| terminal::copy_size(&outlet.to, &outlet.from)).count() > 0 {
                let _ = kill_current_process_group(kind);
            }
            return false;
        }
        // The terminal sends these to the program too, and a second one often means "at once".
        let is_from_keyboard = matches!(kind, Signal::INT | Signal::QUIT) && is_in_foreground();
        if let Some(pid) = pid.and_then(|pid| Pid::from_raw(pid as i32)).filter(|_| !is_from_keyboard) {
            let _ = kill_process(pid, kind);
        }
        !matches!(kind, Signal::USR1 | Signal::USR2)
    }
}

/// As under `nohup`. The program inherits that only if we leave it so.
#[allow(unsafe_code)]
fn is_ignored(kind: Signal) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(kind.as_raw(), std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn is_in_foreground() -> bool {
    rustix::termios::tcgetpgrp(io::stdin()).or_else(|_| rustix::termios::tcgetpgrp(io::stderr())) == Ok(getpgrp())
}

pub(super) fn exit_of(status: ExitStatus) -> Exit {
    let name =
        |number| signal_hook::low_level::signal_name(number).map_or_else(|| format!("signal {number}"), str::to_owned);
    Exit { code: status.code(), signal: status.signal().map(name), crashed: false }
}

/// Ends this process with the same code, or by the same signal.
pub fn end_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // It is the program that failed, and a dump of this process would only mislead.
        let none = Rlimit { current: Some(0), maximum: Some(0) };
        let _ = setrlimit(Resource::Core, none);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    std::process::exit(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
}

/// The library that `restore.c` is built into on Linux, if the loader can take it from this folder. If it could not, it
/// would say so in every process.
#[cfg(target_os = "linux")]
pub(crate) fn restorer(folder: &Path) -> Option<String> {
    let may_execute = !rustix::fs::statvfs(folder).ok()?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC);
    let path = folder.join("restore.so").to_str()?.to_owned();
    (may_execute && !path.contains([' ', ':', '$'])).then_some(path)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn restorer(_: &Path) -> Option<String> {
    None
}
