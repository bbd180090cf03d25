//! What each of a preload's records comes to.

use std::collections::{HashMap, HashSet};

use tapline_model::{
    CallKey, ConsoleEntry, Entry, Exit, Frame, Level, LogOrigin, Millis, ProbeHit, ProcessChange, ProcessName,
    Statement, Thrown,
};

use super::Watching;
use super::budget::Reports;
use super::output::Stream;
use crate::spool::Writer;
use crate::spool::record::{self, Content, Exception, Fate, RawFrame, Record};
use crate::{Probe, Report, Served, Tie, environment};

#[derive(Default)]
pub(super) struct Records {
    pub probes: Vec<Probe>,
    /// The requests that have no response yet, with their processes.
    open: HashMap<String, u32>,
    /// The processes whose preloads have told a statement.
    with_statements: HashSet<u32>,
}

impl Records {
    /// Then its spans would tell the same again, and with no values.
    pub(super) fn has_told_statements(&self, process: &ProcessName) -> bool {
        process.pid.map_or(!self.with_statements.is_empty(), |pid| self.with_statements.contains(&pid))
    }

    pub(super) fn end_requests_of(&mut self, ended: u32, reports: &mut Reports) {
        for (request, _) in self.open.extract_if(|_, pid| *pid == ended) {
            reports.push(Report::Answered { request, status: None, at: tapline_net::now() });
        }
    }
}

impl Watching {
    pub(super) fn read_spool(&mut self) {
        for (writer, record) in self.spool.read() {
            self.take_record(&writer, record);
        }
    }

    fn take_record(&mut self, writer: &Writer, Record { at, request, content }: Record) {
        let (pid, at) = (writer.pid, at.map_or_else(tapline_net::now, |at| at as Millis));
        let name = |number: u64| format!("{pid}-{}-{number}", writer.thread);
        let request = request.map(name);
        let tie = request.clone().map_or(Tie::None, Tie::Request);
        let report = match content {
            Content::Hello { runtime, version, parent, command } => {
                let preload = format!("{runtime} {}", version.unwrap_or_default().trim_start_matches('v'));
                let command = command.unwrap_or_else(|| vec![runtime]);
                if writer.thread == "0" {
                    self.tree.note_new_program(pid, &mut self.reports);
                }
                return self.tree.greet(pid, parent, &command, preload, &self.places, &mut self.reports);
            }
            Content::Listening { port } => {
                // The last holder of the port may have been killed with nobody to tell of it.
                self.tree.look(true, &self.places, &mut self.reports);
                return self.tree.take_ports(&[(pid, port)], &mut self.reports);
            }
            Content::Exit { code, signal, pid: child } => {
                return self.tree.note_exit(child.unwrap_or(pid), Exit { code, signal, crashed: false });
            }
            Content::Output { text, level, stderr } => {
                return self.output.told(Stream::Told { pid, request, is_printed: stderr.is_some() }, &text, at, level);
            }
            Content::Dropped { why: Some(text), .. } | Content::Fault { text } => {
                let text = format!("tapline's preload failed, and may miss things: {text}");
                return self.reports.note(&self.tree.name(pid), text);
            }
            // Most are thrown by design, and one that mattered is still told, with no variables.
            Content::Dropped { what, .. } if what.starts_with("throw") => return,
            Content::Dropped { what, count, .. } => {
                return self.reports.leave_out(what.trim_end_matches('s'), count.unwrap_or(1));
            }
            Content::End => return,
            Content::Loaded { files } => {
                // The engine must know the process's parent by then.
                self.tree.report_changes(&mut self.reports);
                Report::Loaded { pid, files: files.into_iter().map(|(file, at)| (file, at as Millis)).collect() }
            }
            Content::Environment { variables } => Report::Secrets(environment::secrets(&variables)),
            Content::Request { method, url, host, traceparent, agent } => {
                let name = request.unwrap_or_default();
                self.records.open.insert(name.clone(), pid);
                let process = self.tree.name(pid);
                Report::Serving(Served { name, at, process, method, target: url, host, traceparent, agent }.into())
            }
            Content::Response { status } => {
                let request = request.unwrap_or_default();
                self.records.open.remove(&request);
                Report::Answered { request, status, at }
            }
            Content::Exception(exception) => Report::Entry { at, tie, entry: self.exception(pid, exception) },
            // A pool's ping.
            Content::Statement(told) if told.text.trim_matches([' ', ';']).is_empty() && told.more.is_none() => return,
            Content::Statement(told) => {
                self.records.with_statements.insert(pid);
                let (connection, open) = (told.connection.map(name), told.open);
                Report::Statement { at, tie, statement: self.statement(pid, *told).into(), connection, open }
            }
            Content::Call { connection, nth, frames } => {
                Report::Call { tie, key: CallKey { connection, nth }, stack: self.stack(frames) }
            }
            Content::Unrouted { to, why, frames } => {
                let change = ProcessChange::Unrouted { to, why: why.unwrap_or_default(), stack: self.stack(frames) };
                Report::Entry { at, tie, entry: self.tree.event(pid, change) }
            }
            Content::Probe { id, variables, more } => {
                let Some(probe) = self.records.probes.iter().find(|probe| probe.id == id) else { return };
                let variables = record::variables(variables.unwrap_or_default());
                let url = probe.file.to_string_lossy().into_owned();
                let mut frame = Frame { url, line: probe.line, variables, ..Frame::default() };
                self.places.shorten(&mut frame);
                let hit = ProbeHit { probe: id, frame, process: Some(self.tree.name(pid)), more: more.unwrap_or(0) };
                Report::Entry { at, tie, entry: Entry::Probe(hit.into()) }
            }
            Content::Coverage(runs) => Report::Covered { pid, is_main: writer.thread == "0", runs },
            Content::ProbeState { id, state } => Report::ProbeState { pid, probe: id, state },
        };
        self.reports.push(report);
    }

    fn exception(&mut self, pid: u32, exception: Exception) -> Entry {
        let text = exception.text();
        for each in [&exception].into_iter().chain(&exception.causes) {
            let (name, message) =
                (each.name.as_deref().unwrap_or_default(), each.message.as_deref().unwrap_or_default());
            self.output.expect_trace(name, message, each.frames.first().and_then(|frame| frame.line));
        }
        let is_uncaught = exception.fate == Fate::Uncaught;
        if is_uncaught {
            self.tree.note_uncaught(Some(pid));
        }
        let cause = |cause: Exception| Thrown { text: cause.text(), stack: self.stack(Some(cause.frames)) };
        Entry::Console(ConsoleEntry {
            level: exception.level.unwrap_or(Level::Error),
            origin: if is_uncaught { LogOrigin::Exception } else { LogOrigin::Caught },
            text,
            causes: exception.causes.into_iter().map(cause).collect(),
            stack: self.stack(Some(exception.frames)),
            process: Some(self.tree.name(pid)),
            ..ConsoleEntry::default()
        })
    }

    fn statement(&self, pid: u32, told: record::Statement) -> Statement {
        Statement {
            process: self.tree.name(pid),
            system: told.system,
            text: told.text,
            values: record::with_bytes_as_text(told.values),
            rows: told.rows.and_then(|rows| rows.try_into().ok()),
            ms: told.ms,
            error: told.error,
            stack: self.stack(told.frames),
            more: told.more.unwrap_or(0),
            ..Statement::default()
        }
    }

    fn stack(&self, frames: Option<Vec<RawFrame>>) -> Vec<Frame> {
        let mut stack: Vec<Frame> = frames.into_iter().flatten().map(Frame::from).collect();
        stack.iter_mut().for_each(|frame| self.places.shorten(frame));
        stack
    }
}
