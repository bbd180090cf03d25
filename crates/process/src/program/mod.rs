//! Running the program as a child, with its output copied on the way to where it would have gone.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(unix)]
mod terminal;

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub use self::platform::end_like;
pub(crate) use self::platform::restorer;
use self::platform::{Copier, Signals};
use crate::Watcher;

/// How long output may still come after the program has ended. Its children may be ending too, if it was interrupted.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
const LAST_OUTPUT_AFTER_SIGNAL: Duration = Duration::from_secs(2);
const ENDS_WITHIN: Duration = Duration::from_secs(5);

pub struct Setup {
    pub command: Command,
    /// The output goes to the timeline alone.
    pub is_quiet: bool,
}

pub struct Program {
    child: tokio::process::Child,
    copiers: Vec<Copier>,
    signals: Signals,
    watcher: Watcher,
}

pub struct Ended {
    pub status: ExitStatus,
    /// The processes that it left running, and those that now copy their output.
    pub survivors: Vec<u32>,
}

impl Program {
    pub fn start(Setup { mut command, is_quiet }: Setup, watcher: &Watcher) -> io::Result<Self> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = words.map(|word| word.to_string_lossy().into_owned()).collect();
        let signals = Signals::listen()?;
        let outlets = platform::redirect(&mut command, is_quiet)?;
        // Dropping the command closes our copies of the ends that the program writes to.
        let child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        watcher.started(child.id().unwrap_or_default(), words);
        let copiers =
            outlets.into_iter().enumerate().map(|(stream, outlet)| Copier::start(outlet, stream, watcher.clone()));
        Ok(Self { child, copiers: copiers.collect::<io::Result<_>>()?, signals, watcher: watcher.clone() })
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    /// Passes signals on until it ends.
    pub async fn wait(mut self) -> io::Result<Ended> {
        let (pid, mut patience) = (self.child.id(), LAST_OUTPUT);
        let status = loop {
            tokio::select! {
                status = self.child.wait() => break status?,
                asks_to_end = self.signals.pass_one(pid, &self.copiers) => {
                    patience = if asks_to_end { LAST_OUTPUT_AFTER_SIGNAL } else { patience };
                }
            }
        };
        let deadline = tokio::time::Instant::now() + patience;
        let mut survivors = Vec::new();
        for copier in self.copiers {
            survivors.extend(copier.finish(deadline).await);
        }
        survivors.extend(self.watcher.finish(platform::exit_of(status)).await);
        Ok(Ended { status, survivors })
    }
}

/// sysinfo would keep a file open for every process of the machine, and it raises our limit on open files.
pub(crate) fn system() -> System {
    static PREPARED: std::sync::Once = std::sync::Once::new();
    PREPARED.call_once(|| {
        self::platform::remember_limits();
        sysinfo::set_open_files_limit(0);
    });
    System::new()
}

/// Whether any of them is.
pub fn are_running(pids: &[u32]) -> bool {
    let (mut system, pids): (_, Vec<_>) = (system(), pids.iter().copied().map(Pid::from_u32).collect());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&pids),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system.processes().values().any(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

/// Asks a process and all below it to end, and kills those that have not after a while.
pub async fn end_tree(root: u32) {
    let mut system = system();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let mut tree: Vec<_> = system.process(Pid::from_u32(root)).into_iter().collect();
    let mut next = 0;
    while let Some(parent) = tree.get(next).map(|process| process.pid()) {
        tree.extend(system.processes().values().filter(|process| process.parent() == Some(parent)));
        next += 1;
    }
    for process in &tree {
        // Windows has no way to ask.
        if process.kill_with(sysinfo::Signal::Term).is_none() {
            process.kill();
        }
    }
    let pids: Vec<_> = tree.iter().map(|process| process.pid().as_u32()).collect();
    let deadline = tokio::time::Instant::now() + ENDS_WITHIN;
    while are_running(&pids) && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    for process in tree.iter().filter(|process| are_running(&[process.pid().as_u32()])) {
        process.kill();
    }
}
