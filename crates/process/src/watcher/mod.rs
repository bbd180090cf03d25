//! The thread that turns all that is seen of a program into reports.
//!
//! A preload writes a record before the bytes that it explains. So the spool is read before each piece of output is,
//! and a line or a stack that a record has told is not told again.

mod budget;
mod lines;
mod output;
mod records;
mod tree;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crate::{CheckedPaths, CoverageOrder};
use tapline_model::{Exit, Millis};
use tapline_net::now;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use self::budget::Reports;
use self::output::Output;
use self::records::Records;
use self::tree::Tree;
use crate::places::Places;
use crate::spool::Spool;
use crate::{Order, Report};

const TICK: Duration = Duration::from_millis(25);
/// Output that waits to be read. Past this it is only counted, so that the program never waits for us.
const MOST_WAITING_BYTES: usize = 16 << 20;

/// The way to that thread, which ends with the program.
#[derive(Clone)]
pub struct Watcher {
    inputs: mpsc::Sender<Input>,
    backlog: Arc<Backlog>,
    spool: PathBuf,
}

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    dropped_lines: AtomicU64,
}

enum Input {
    Started {
        pid: u32,
        command: Vec<String>,
    },
    /// From the program's first or second stream.
    Output {
        stream: usize,
        bytes: Vec<u8>,
        at: Millis,
    },
    Exported(Vec<Report>),
    Order(Order),
    Ports(tree::Ports),
    /// The answer is the processes that outlast it.
    Exited(Exit, oneshot::Sender<Vec<u32>>),
}

struct Watching {
    spool: Spool,
    places: Places,
    tree: Tree,
    output: Output,
    records: Records,
    reports: Reports,
    backlog: Arc<Backlog>,
    batches: UnboundedSender<Vec<Report>>,
}

impl Watcher {
    /// The spool is made in `run_folder`. Batches of reports come until the program has ended.
    pub fn start(
        run_folder: &Path,
        project: &Path,
        working_directory: &Path,
        checked: CheckedPaths,
    ) -> io::Result<(Self, UnboundedReceiver<Vec<Report>>)> {
        let (inputs, inbox) = mpsc::channel();
        let (batches, reports) = unbounded_channel();
        let spool = Spool::new(run_folder)?;
        if !checked.is_empty() {
            spool.publish("coverage", &CoverageOrder { lines: checked, ..CoverageOrder::default() })?;
        }
        let watcher = Self { inputs: inputs.clone(), backlog: Arc::default(), spool: spool.path().to_owned() };
        let watching = Watching {
            spool,
            places: Places::new(project, working_directory),
            tree: Tree::new(move |ports| drop(inputs.send(Input::Ports(ports)))),
            output: Output::default(),
            records: Records::default(),
            reports: Reports::default(),
            backlog: watcher.backlog.clone(),
            batches,
        };
        std::thread::Builder::new().name("watcher".into()).spawn(move || watching.run(&inbox))?;
        Ok((watcher, reports))
    }

    pub fn spool(&self) -> &Path {
        &self.spool
    }

    pub fn obey(&self, order: Order) {
        let _ = self.inputs.send(Input::Order(order));
    }

    pub(crate) fn started(&self, pid: u32, command: Vec<String>) {
        let _ = self.inputs.send(Input::Started { pid, command });
    }

    pub(crate) fn output(&self, stream: usize, bytes: &[u8]) {
        if self.backlog.bytes.load(Relaxed) > MOST_WAITING_BYTES {
            self.backlog.dropped_lines.fetch_add(bytes.iter().filter(|byte| **byte == b'\n').count() as u64, Relaxed);
            return;
        }
        self.backlog.bytes.fetch_add(bytes.len(), Relaxed);
        let _ = self.inputs.send(Input::Output { stream, bytes: bytes.to_vec(), at: now() });
    }

    pub(crate) fn exported(&self, reports: Vec<Report>) {
        let _ = self.inputs.send(Input::Exported(reports));
    }

    /// Gives the processes that outlast the program.
    pub(crate) async fn finish(&self, exit: Exit) -> Vec<u32> {
        let (answer, survivors) = oneshot::channel();
        let _ = self.inputs.send(Input::Exited(exit, answer));
        survivors.await.unwrap_or_default()
    }
}

impl Watching {
    fn run(mut self, inbox: &mpsc::Receiver<Input>) {
        let mut next_tick = Instant::now() + TICK;
        loop {
            let input = inbox.recv_timeout(next_tick.saturating_duration_since(Instant::now()));
            if !matches!(input, Ok(Input::Started { .. })) && self.tree.has_root() {
                self.read_spool();
            }
            match input {
                Ok(Input::Started { pid, command }) => self.tree.start(pid, &command, &self.places, &mut self.reports),
                Ok(Input::Output { stream, bytes, at }) => {
                    self.backlog.bytes.fetch_sub(bytes.len(), Relaxed);
                    self.output.copied(stream, &bytes, at, &mut self.reports);
                }
                Ok(Input::Exported(reports)) => self.take_exported(reports),
                Ok(Input::Ports(ports)) => self.tree.take_ports(&ports, &mut self.reports),
                Ok(Input::Order(order)) => self.obey(order),
                Ok(Input::Exited(exit, answer)) => {
                    self.catch_up(true);
                    self.tree.end_root(exit, &mut self.reports);
                    self.send();
                    let survivors = self.tree.running();
                    // The spool must have gone before `exec` does.
                    drop(self);
                    return drop(answer.send(survivors));
                }
                Err(_) => {}
            }
            if Instant::now() >= next_tick {
                self.catch_up(false);
                self.send();
                next_tick = Instant::now() + TICK;
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Flush { number, ports } => {
                if ports {
                    self.tree.look_widely();
                }
                self.catch_up(true);
                if ports {
                    self.tree.take_ports(&tree::listening(), &mut self.reports);
                }
                self.tree.report_changes(&mut self.reports);
                self.reports.push(Report::Flushed(number));
                self.send();
            }
            Order::Probes(probes) => {
                if let Err(error) = self.spool.publish("probes", &probes) {
                    self.reports.note(&self.tree.root_name(), format!("the probes could not be written: {error}"));
                }
                self.records.probes = probes;
            }
            Order::Cover(order) => {
                if let Err(error) = self.spool.publish("coverage", &order) {
                    self.reports.note(&self.tree.root_name(), format!("coverage could not be asked for: {error}"));
                }
            }
            Order::Taken => {}
        }
    }

    /// With `wholly`, it does not wait to see whether a trace goes on.
    fn catch_up(&mut self, wholly: bool) {
        self.reports.leave_out("line", self.backlog.dropped_lines.swap(0, Relaxed));
        self.tree.look(wholly, &self.places, &mut self.reports);
        let running = self.tree.running();
        let gone: Vec<_> =
            self.spool.writers().filter(|pid| !running.contains(pid) && !crate::are_running(&[*pid])).collect();
        if !gone.is_empty() {
            self.read_spool();
            self.spool.close(&gone);
        }
        self.output.flush(wholly || self.tree.has_ending(), &self.places, &mut self.tree, &mut self.reports);
        for pid in self.tree.report_exits(wholly, &mut self.reports) {
            self.records.end_requests_of(pid, &mut self.reports);
        }
        self.reports.tell_left_out(wholly, &self.tree.root_name());
    }

    fn take_exported(&mut self, reports: Vec<Report>) {
        for mut report in reports {
            if let Report::Entry { entry: tapline_model::Entry::Console(entry), .. } = &mut report {
                self.places.resolve(&mut entry.stack);
                entry.causes.iter_mut().for_each(|cause| self.places.resolve(&mut cause.stack));
            }
            if let Report::Statement { statement, .. } = &mut report {
                if self.records.has_told_statements(&statement.process) {
                    continue;
                }
                self.places.resolve(&mut statement.stack);
            }
            self.reports.push(report);
        }
    }

    fn send(&mut self) {
        self.tree.report_changes(&mut self.reports);
        let batch = self.reports.take();
        if !batch.is_empty() {
            let _ = self.batches.send(batch);
        }
    }
}
