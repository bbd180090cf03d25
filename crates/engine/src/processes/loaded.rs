//! Which of the project's files the servers under `exec` run, and whether one is between an old process and a new.

use std::collections::HashMap;
use std::path::PathBuf;

use tapline_model::Millis;
use tapline_process::ProcessStatus;
use tapline_sources::Project;
use tapline_sources::project::Digest;

use super::Runs;
use super::runs::RunState;

/// By process, and then by file.
pub(super) type Loaded = HashMap<u32, HashMap<String, Load>>;

/// Of the file when it was loaded. Absent if it had been edited again when that was heard of.
type Load = Option<Digest>;

pub(crate) struct ServedFile {
    pub file: String,
    pub command: String,
    pub runs: Load,
}

/// What has become of the servers since some time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Restart {
    /// One has ended, and none has taken its place.
    pub is_down: bool,
    /// A process has started, and has neither ended nor begun to listen.
    pub is_starting: bool,
    pub has_crashed: bool,
    /// One with no preload, which cannot tell its files, runs under something that may restart it.
    pub may_be_watched: bool,
    /// Such a one has been started again.
    pub has_restarted_unseen: bool,
    /// Any that is older runs under something that may restart it.
    pub has_parent: bool,
    /// Any has been started again.
    pub has_restarted: bool,
}

/// This reads the files.
pub(super) fn read_loaded(project: &Project, files: Vec<(PathBuf, Millis)>) -> Vec<(String, Load)> {
    let read = |(path, at): (PathBuf, Millis)| {
        let file = project.file_at(&path)?;
        let version = project.read(&file)?;
        Some((file, (version.changed_at <= at).then_some(version.digest)))
    };
    files.into_iter().filter_map(read).collect()
}

impl RunState {
    /// A reloader's own process imports the app too, and then serves nothing.
    pub(super) fn note_loaded(&mut self, pid: u32, files: Vec<(String, Load)>) {
        let parent_of = |pid: &u32| self.processes.iter().find(|process| process.pid == *pid)?.parent;
        for ancestor in std::iter::successors(parent_of(&pid), parent_of).take(8).collect::<Vec<_>>() {
            if let Some(loaded) = self.loaded.get_mut(&ancestor) {
                loaded.retain(|file, _| files.iter().all(|(own, _)| own != file));
            }
        }
        self.loaded.entry(pid).or_default().extend(files);
    }
}

impl Runs {
    pub(crate) fn served_files(&self) -> Vec<ServedFile> {
        let mut served = Vec::new();
        for run in self.running() {
            let state = run.state.lock();
            for process in state.processes.iter().filter(|process| process.exit.is_none()) {
                for (file, load) in state.loaded.get(&process.pid).into_iter().flatten() {
                    served.push(ServedFile { file: file.clone(), command: process.command.clone(), runs: *load });
                }
            }
        }
        served.sort_by(|a, b| (&a.command, &a.file).cmp(&(&b.command, &b.file)));
        served
    }

    pub(crate) fn restart_since(&self, since: Millis) -> Restart {
        let mut restart = Restart::default();
        for run in self.running() {
            let state = run.state.lock();
            let (running, ended): (Vec<_>, Vec<_>) = state.processes.iter().partition(|process| process.exit.is_none());
            let servers = || running.iter().filter(|process| !process.ports.is_empty());
            let is_replaced =
                |old: &&&ProcessStatus| servers().any(|new| new.command == old.command && new.started > old.started);
            restart.is_down |= ended.iter().any(|old| !old.ports.is_empty() && !is_replaced(&old));
            restart.is_starting |= running.iter().any(|new| new.started >= since && new.ports.is_empty());
            restart.has_crashed |=
                ended.iter().any(|it| it.started >= since && it.exit.as_ref().is_some_and(|exit| exit.crashed));
            restart.has_parent |= servers().any(|server| server.parent.is_some() && server.started < since);
            restart.has_restarted |= servers().any(|server| server.started >= since && server.restarts > 0);
            for server in servers().filter(|server| server.preload.is_none() && server.parent.is_some()) {
                restart.may_be_watched |= server.started < since;
                restart.has_restarted_unseen |= server.started >= since && server.restarts > 0;
            }
        }
        restart
    }
}
