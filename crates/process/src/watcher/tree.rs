//! The program's processes: which there are, their ports, and which of their ends and starts are news.
//!
//! A shell or a compiler that comes and goes is none. The end of a process is news if it was the program itself, had
//! listened on a port, or died of an exception.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tapline_model::{Entry, Exit, ProcessChange, ProcessEvent, ProcessName};
use tapline_net::now;

use super::budget::Reports;
use crate::places::Places;
use crate::{ProcessStatus, Report, Tie};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How long a parent's preload gets to tell the code of a child that has gone.
const CODE_WITHIN: Duration = Duration::from_millis(60);
/// An end this soon after an uncaught exception is a crash.
const CRASH_WITHIN: Duration = Duration::from_secs(2);
const FATAL_SIGNALS: [&str; 6] = ["SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"];
/// The ages, in seconds, at which a process with no preload has its ports looked up. That reads every socket there is.
const PORT_LOOKS: [u64; 6] = [0, 1, 3, 8, 20, 60];
const MOST_ENDED: usize = 20;

pub(super) struct Tree {
    system: System,
    root: Option<u32>,
    known: BTreeMap<u32, Known>,
    next_look: Instant,
    /// When the output last had an uncaught exception, of whichever process.
    printed_uncaught: Option<Instant>,
    has_changed: bool,
    found_ports: Arc<dyn Fn(Ports) + Send + Sync>,
}

struct Known {
    status: ProcessStatus,
    name: String,
    since: Instant,
    port_looks: usize,
    uncaught: Option<Instant>,
    /// It has ended, and that is yet to be reported.
    ending: Option<(Instant, Option<Exit>)>,
}

/// Each process that listens, with its port.
pub(super) type Ports = Vec<(u32, u16)>;

pub(super) fn listening() -> Ports {
    let sockets = listeners::get_all().unwrap_or_default().into_iter();
    let servers =
        sockets.filter(|it| it.protocol == listeners::Protocol::TCP && it.state == listeners::SocketState::Listen);
    servers.map(|server| (server.process.pid, server.socket.port())).collect()
}

impl Tree {
    /// `found_ports` is called from another thread, with what [`listening`] gave there.
    pub(super) fn new(found_ports: impl Fn(Ports) + Send + Sync + 'static) -> Self {
        Self {
            system: crate::program::system(),
            root: None,
            known: BTreeMap::new(),
            next_look: Instant::now() + LOOK_EVERY,
            printed_uncaught: None,
            has_changed: false,
            found_ports: Arc::new(found_ports),
        }
    }

    pub(super) fn has_root(&self) -> bool {
        self.root.is_some()
    }

    pub(super) fn name(&self, pid: u32) -> ProcessName {
        ProcessName { name: self.known.get(&pid).map(|known| known.name.clone()).unwrap_or_default(), pid: Some(pid) }
    }

    pub(super) fn root_name(&self) -> ProcessName {
        self.name(self.root.unwrap_or_default())
    }

    pub(super) fn running(&self) -> Vec<u32> {
        self.known.values().filter(|known| known.is_running()).map(|known| known.status.pid).collect()
    }

    pub(super) fn event(&self, pid: u32, change: ProcessChange) -> Entry {
        let command = self.known.get(&pid).map(|known| known.status.command.clone()).unwrap_or_default();
        Entry::Process(ProcessEvent { process: self.name(pid), command, change }.into())
    }

    pub(super) fn start(&mut self, pid: u32, command: &[String], places: &Places, reports: &mut Reports) {
        self.root = Some(pid);
        self.add(pid, None, command, places, reports);
        self.tell(pid, ProcessChange::Started, reports);
    }

    /// Some reloaders put the new server in the old one's process.
    pub(super) fn note_new_program(&mut self, pid: u32, reports: &mut Reports) {
        let was_serving =
            |known: &&mut Known| known.is_running() && known.status.preload.is_some() && !known.status.ports.is_empty();
        if let Some(known) = self.known.get_mut(&pid).filter(was_serving) {
            known.status.restarts += 1;
            self.has_changed = true;
            self.tell(pid, ProcessChange::Restarted, reports);
        }
    }

    /// A preload has begun in a process, or in another of its workers.
    pub(super) fn greet(
        &mut self,
        pid: u32,
        parent: Option<u32>,
        command: &[String],
        preload: String,
        places: &Places,
        reports: &mut Reports,
    ) {
        if !self.known.get(&pid).is_some_and(Known::is_running) {
            self.add(pid, parent, command, places, reports);
        }
        let known = self.known.get_mut(&pid).expect("it was just added");
        if known.status.preload.is_none() {
            // A script may have put another program in its own place.
            (known.name, known.status.command) = described(command, places);
            known.status.preload = Some(preload);
            self.has_changed = true;
        }
    }

    fn add(&mut self, pid: u32, parent: Option<u32>, words: &[String], places: &Places, reports: &mut Reports) {
        let (name, command) = described(words, places);
        let status = ProcessStatus { pid, parent, command, started: now(), ..ProcessStatus::default() };
        let known = Known { status, name, since: Instant::now(), port_looks: 0, uncaught: None, ending: None };
        let command = known.status.command.clone();
        self.known.insert(pid, known);
        self.has_changed = true;
        // A server is back when it listens again, which may be long after it has started.
        self.succeed(pid, |ended| ended.ports.is_empty() && ended.command == command, reports);
    }

    pub(super) fn take_ports(&mut self, ports: &[(u32, u16)], reports: &mut Reports) {
        for &(pid, port) in ports {
            let Some(known) = self.known.get_mut(&pid).filter(|known| !known.status.ports.contains(&port)) else {
                continue;
            };
            known.status.ports.push(port);
            self.has_changed = true;
            self.report_exits(true, reports);
            self.succeed(pid, |ended| ended.ports.contains(&port), reports);
        }
    }

    /// Tells of a restart, if the process takes the place of one whose end was news.
    fn succeed(&mut self, pid: u32, is_like: impl Fn(&ProcessStatus) -> bool, reports: &mut Reports) {
        let earlier = self.known.extract_if(.., |_, known| known.status.exit.is_some() && is_like(&known.status));
        let Some(restarts) = earlier.map(|(_, known)| known.status.restarts + 1).max() else { return };
        if let Some(known) = self.known.get_mut(&pid).filter(|known| known.status.restarts == 0) {
            known.status.restarts = restarts;
            self.tell(pid, ProcessChange::Restarted, reports);
        }
    }

    pub(super) fn note_uncaught(&mut self, pid: Option<u32>) {
        match pid.and_then(|pid| self.known.get_mut(&pid)) {
            Some(known) => known.uncaught = Some(Instant::now()),
            None => self.printed_uncaught = Some(Instant::now()),
        }
    }

    /// The program's own end is known from waiting for it.
    pub(super) fn note_exit(&mut self, pid: u32, exit: Exit) {
        if let Some(known) = self.known.get_mut(&pid).filter(|it| it.status.exit.is_none() && self.root != Some(pid)) {
            known.ending = Some((Instant::now(), Some(exit)));
        }
    }

    pub(super) fn has_ending(&self) -> bool {
        self.known.values().any(|known| known.ending.is_some())
    }

    /// The next look is at every process of the machine, which finds new children.
    pub(super) fn look_widely(&mut self) {
        self.next_look = Instant::now();
    }

    /// Finds which have gone, and now and then which are new.
    pub(super) fn look(&mut self, at_once: bool, places: &Places, reports: &mut Reports) {
        let (bare, is_due) = (ProcessRefreshKind::nothing().without_tasks(), Instant::now() >= self.next_look);
        if !self.has_root() || !(at_once || is_due) {
            return;
        }
        let own: Vec<_> = self.known.keys().copied().map(Pid::from_u32).collect();
        let which = if is_due { ProcessesToUpdate::All } else { ProcessesToUpdate::Some(&own) };
        self.system.refresh_processes_specifics(which, true, bare);
        if is_due {
            self.next_look = Instant::now() + LOOK_EVERY;
        }
        let is_alive = |process: &sysinfo::Process| process.status() != sysinfo::ProcessStatus::Zombie;
        for (pid, known) in self.known.iter_mut().filter(|(pid, _)| self.root != Some(**pid)) {
            if known.is_running() && !self.system.process(Pid::from_u32(*pid)).is_some_and(is_alive) {
                known.ending = Some((Instant::now(), None));
            }
        }
        if !is_due {
            return;
        }
        loop {
            let is_new_child = |(pid, process): &(&Pid, &sysinfo::Process)| {
                let parent = process.parent().and_then(|parent| self.known.get(&parent.as_u32()));
                is_alive(process) && !self.known.contains_key(&pid.as_u32()) && parent.is_some_and(Known::is_running)
            };
            let Some((&pid, process)) = self.system.processes().iter().find(is_new_child) else { break };
            let (parent, name) = (process.parent().map(Pid::as_u32), process.name().to_owned());
            self.system.refresh_processes_specifics(
                ProcessesToUpdate::Some(&[pid]),
                false,
                bare.with_cmd(UpdateKind::Always),
            );
            let words =
                self.system.process(pid).map(|process| process.cmd().to_vec()).filter(|words| !words.is_empty());
            let words: Vec<_> =
                words.unwrap_or(vec![name]).iter().map(|word| word.to_string_lossy().into_owned()).collect();
            self.add(pid.as_u32(), parent, &words, places, reports);
        }
        self.look_for_ports();
    }

    fn look_for_ports(&mut self) {
        let mut is_due = false;
        for known in self.known.values_mut().filter(|known| known.is_running() && known.status.preload.is_none()) {
            let due = PORT_LOOKS.iter().filter(|age| known.since.elapsed().as_secs() >= **age).count();
            is_due |= known.status.ports.is_empty() && due > std::mem::replace(&mut known.port_looks, due);
        }
        if is_due {
            let found = self.found_ports.clone();
            std::thread::spawn(move || found(listening()));
        }
    }

    /// Gives the processes that it has dealt with.
    pub(super) fn report_exits(&mut self, at_once: bool, reports: &mut Reports) -> Vec<u32> {
        let is_due =
            |(since, exit): &mut (Instant, Option<Exit>)| at_once || exit.is_some() || since.elapsed() >= CODE_WITHIN;
        let take = |(pid, known): (&u32, &mut Known)| Some((*pid, known.ending.take_if(is_due)?.1.unwrap_or_default()));
        let ended: Vec<_> = self.known.iter_mut().filter_map(take).collect();
        ended.into_iter().map(|(pid, exit)| self.end(pid, exit, reports)).collect()
    }

    pub(super) fn end_root(&mut self, exit: Exit, reports: &mut Reports) {
        if let Some(root) = self.root {
            self.end(root, exit, reports);
        }
    }

    fn end(&mut self, pid: u32, mut exit: Exit, reports: &mut Reports) -> u32 {
        let Some(known) = self.known.get_mut(&pid) else { return pid };
        let is_recent = |when: Option<Instant>| when.is_some_and(|when| when.elapsed() < CRASH_WITHIN);
        let matters = self.root == Some(pid) || !known.status.ports.is_empty();
        let threw = is_recent(known.uncaught)
            || (matters && known.status.preload.is_none() && is_recent(self.printed_uncaught));
        // A reloader asks for a restart with a code of its own, which is never 1, nor the 101 of Rust's panics.
        exit.crashed = match (&exit.signal, exit.code) {
            (Some(signal), _) => FATAL_SIGNALS.contains(&signal.as_str()),
            (None, Some(0)) => false,
            (None, code) => threw || matches!(code, Some(1 | 101)),
        };
        self.has_changed = true;
        let is_news = matters || (threw && exit.crashed);
        if !is_news {
            self.known.remove(&pid);
            return pid;
        }
        known.status.exit = Some(exit.clone());
        self.tell(pid, ProcessChange::Exited(exit), reports);
        let ended = self.known.values().filter(|known| known.status.exit.is_some());
        if let Some(oldest) = ended.clone().min_by_key(|known| known.since).filter(|_| ended.count() > MOST_ENDED) {
            self.known.remove(&oldest.status.pid.clone());
        }
        pid
    }

    pub(super) fn report_changes(&mut self, reports: &mut Reports) {
        if std::mem::take(&mut self.has_changed) {
            reports.push(Report::Processes(self.known.values().map(|known| known.status.clone()).collect()));
        }
    }

    fn tell(&self, pid: u32, change: ProcessChange, reports: &mut Reports) {
        reports.push(Report::Entry { at: now(), tie: Tie::None, entry: self.event(pid, change) });
    }
}

impl Known {
    fn is_running(&self) -> bool {
        self.status.exit.is_none() && self.ending.is_none()
    }
}

/// The program's name, and its command line without what would hide the script: folders, and Node's loaders.
fn described(words: &[String], places: &Places) -> (String, String) {
    let program = words.first().and_then(|program| Path::new(program).file_name()).unwrap_or_default();
    let name = program.to_string_lossy().trim_end_matches(".exe").to_owned();
    let (mut command, mut rest) = (vec![name.as_str()], words.iter().skip(1));
    while let Some(word) = rest.next() {
        if name == "node" && ["--require", "--import", "--loader"].contains(&word.as_str()) {
            rest.next();
        } else if word.starts_with("from multiprocessing.") {
            command = vec![&name, if word.contains("resource_tracker") { "(resource tracker)" } else { "(worker)" }];
            break;
        } else {
            command.push(word);
        }
    }
    let command = places.relative(command.join(" ").trim_end());
    (name, command)
}
