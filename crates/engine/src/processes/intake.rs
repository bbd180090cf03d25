//! Putting one `exec`'s reports on the timeline, each under the request that it belongs to.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tapline_browser::TabHost;
use tapline_model::{
    Body, Cause, Entry, Event, EventCause, EventId, Exchange, Exit, Failure, Millis, ProcessChange, Resource, Response,
    Seq, Source, Statement, StatementId, StatementKind, Trace,
};
use tapline_process::{Report, Served, Tie};

use super::repeats::Repeats;
use super::runs::Run;
use crate::Recorder;
use crate::join::Caller;
use crate::recorder::next;

const REQUESTS_KEPT: usize = 4096;
/// A busy browser may tell of its request this long after the server has.
const TAB_LAG: Millis = 250;
/// How long a reply waits for a commit after a write, and for an exit after an uncaught exception.
const FOLLOWS_WITHIN: Millis = 400;
const EXIT: &str = "exit";
const UNKEPT: &str = "only the process that served it told of it";

pub(super) struct Intake {
    recorder: Arc<Recorder>,
    run: Arc<Run>,
    requests: HashMap<String, Request>,
    /// Their names, the oldest first.
    names: VecDeque<String>,
    /// The first statement of each connection's open transaction.
    transactions: HashMap<String, StatementId>,
    repeats: Repeats,
}

struct Request {
    served: Served,
    cause: Option<EventCause>,
    answer: Option<(Option<u16>, Millis)>,
    /// For one that no tab and no proxy saw, once something is to be shown under it.
    row: Option<(Seq, tapline_model::RequestId)>,
}

impl Intake {
    pub(super) fn new(recorder: Arc<Recorder>, run: Arc<Run>) -> Self {
        Self {
            recorder,
            run,
            requests: Default::default(),
            names: Default::default(),
            transactions: Default::default(),
            repeats: Default::default(),
        }
    }

    pub(super) async fn take(&mut self, batch: Vec<Report>) {
        for report in batch {
            match report {
                Report::Serving(served) => self.begin_request(*served).await,
                Report::Answered { request, status, at } => self.answer(&request, status, at),
                Report::Entry { at, tie, entry } => self.add_entry(at, &tie, entry),
                Report::Statement { at, tie, mut statement, connection, open } => {
                    statement.id = StatementId(next(&self.recorder.timeline.counters().statements));
                    self.run.state.lock().has_statements = true;
                    if let Some(connection) = connection {
                        self.follow_transaction(&mut statement, connection, open, &tie);
                    }
                    let event = self.event(at, &tie, Entry::Statement(statement));
                    self.recorder.add(event);
                }
                Report::Call { tie, key, stack } => {
                    // A request gets no row for its calls alone, or a development server's would each have three.
                    let cause =
                        if let Tie::Request(name) = &tie { self.requests.get(name).map(|it| it.cause) } else { None };
                    self.recorder.place_call(key, Caller { stack, cause });
                }
                Report::ClientSpan { tie, exchange } => self.add_client_span(&tie, *exchange),
                Report::ServerSpan { traceparent } => {
                    let join = self.recorder.join.lock();
                    let cause = Trace::parse(&traceparent).and_then(|trace| join.with_trace(trace));
                    if let Some(known) = cause.and_then(|cause| join.recent.get(cause.traced_request()?)) {
                        self.run.state.lock().note_exported(known.id, &known.url);
                    }
                }
                Report::Secrets(secrets) => secrets.iter().for_each(|secret| self.recorder.remember(secret)),
                Report::Processes(mut processes) => {
                    processes.sort_by_key(|process| (process.parent.is_some(), process.started));
                    let mut state = self.run.state.lock();
                    let has_ended = |pid: &u32| {
                        state.processes.iter().any(|it| it.pid == *pid) && processes.iter().all(|it| it.pid != *pid)
                    };
                    let ended: Vec<_> = state.loaded.keys().copied().filter(has_ended).collect();
                    state.loaded.retain(|pid, _| !ended.contains(pid));
                    state.processes = processes;
                }
                Report::Loaded { pid, files } => {
                    let project = self.recorder.project.clone();
                    let files = tokio::task::spawn_blocking(move || super::loaded::read_loaded(&project, files)).await;
                    self.run.state.lock().note_loaded(pid, files.unwrap_or_default());
                }
                Report::ProbeState { pid, probe, state } => {
                    self.run.state.lock().probes.insert((probe, pid), state);
                }
                Report::Covered { pid, is_main, runs } => {
                    self.run.state.lock().counts.push(super::counts::Answer { pid, is_main, runs: *runs });
                }
                Report::Flushed(number) => {
                    self.run.flushed.send_replace(number);
                }
            }
        }
    }

    /// `exec` has left, and may have been killed.
    pub(super) fn end(mut self) {
        for name in std::mem::take(&mut self.names) {
            self.answer(&name, None, crate::now());
        }
        let mut state = self.run.state.lock();
        state.processes.retain(|process| process.parent.is_none() || process.exit.is_some());
        for process in &mut state.processes {
            process.exit.get_or_insert_with(Exit::default);
        }
        state.orders = None;
        self.run.flushed.send_replace(u64::MAX);
    }

    async fn begin_request(&mut self, served: Served) {
        // Also says whether a tab has yet to tell of the trace.
        let find = || {
            let (mut join, trace) = (self.recorder.join.lock(), served.traceparent.as_deref().and_then(Trace::parse));
            let traced = trace.and_then(|trace| join.with_trace(trace));
            let cause = join.recent.served(&served, traced);
            (cause, cause.is_none() || (trace.is_some() && traced.is_none()))
        };
        let is_browsers = served.agent.as_ref().is_some_and(|agent| agent.starts_with("Mozilla/"));
        let (mut cause, mut is_early) = find();
        while is_early && is_browsers && (served.at..served.at + TAB_LAG).contains(&crate::now()) {
            tokio::time::sleep(Duration::from_millis(10)).await;
            (cause, is_early) = find();
        }
        self.names.push_back(served.name.clone());
        self.requests.insert(served.name.clone(), Request { served, cause, answer: None, row: None });
        if self.names.len() > REQUESTS_KEPT
            && let Some(oldest) = self.names.pop_front()
        {
            self.answer(&oldest, None, crate::now());
            self.requests.remove(&oldest);
        }
    }

    fn answer(&mut self, name: &str, status: Option<u16>, at: Millis) {
        let Some(request) = self.requests.get_mut(name).filter(|request| request.answer.is_none()) else { return };
        request.answer = Some((status, at));
        if let Some((seq, id)) = request.row {
            let entry = Entry::Request(Exchange { id, ..request.exchange() }.into());
            self.recorder.timeline.revise(Event::new(seq, request.served.at, None, entry));
        }
    }

    fn cause(&mut self, tie: &Tie, at: Millis) -> Option<EventCause> {
        match tie {
            Tie::None => None,
            Tie::Time => self.recorder.join.lock().recent.during(at),
            Tie::Trace(traceparent) => {
                let join = self.recorder.join.lock();
                Trace::parse(traceparent).and_then(|trace| join.with_trace(trace)).or_else(|| join.recent.during(at))
            }
            Tie::Request(name) => {
                let request = self.requests.get_mut(name)?;
                if request.cause.is_none() {
                    let id = self.recorder.next_request();
                    let entry = Entry::Request(Exchange { id, ..request.exchange() }.into());
                    request.row = self.recorder.record(None, request.served.at, entry).map(|seq| (seq, id));
                    request.cause = Some(EventCause::Trace(EventId::Request(id)));
                }
                request.cause
            }
        }
    }

    fn event(&mut self, at: Millis, tie: &Tie, entry: Entry) -> Event {
        let mut event = Event { cause: self.cause(tie, at), ..Event::new(0, at, None, entry) };
        event.tab = event.parent().and_then(|parent| self.recorder.join.lock().recent.tab_of(parent));
        event
    }

    fn add_entry(&mut self, at: Millis, tie: &Tie, entry: Entry) {
        let mut event = self.event(at, tie, entry);
        if event.console().is_some_and(|entry| entry.is_uncaught()) {
            self.run.state.lock().expected.insert(EXIT.into(), crate::now() + FOLLOWS_WITHIN);
        }
        if let Some(merged) = self.repeats.merge(&event, tie) {
            return self.recorder.revise(merged);
        }
        match &mut event.entry {
            Entry::Console(entry) => entry.id = self.recorder.next_console(),
            Entry::Process(news) if matches!(news.change, ProcessChange::Exited(_)) => {
                self.run.state.lock().expected.remove(EXIT);
            }
            _ => {}
        }
        if let Some(seq) = self.recorder.add(event.clone()) {
            self.repeats.keep(Event { seq, ..event }, tie);
        }
    }

    fn add_client_span(&mut self, tie: &Tie, mut exchange: Exchange) {
        if !self.recorder.join.lock().recent.has_proxied(&exchange) {
            exchange.set_cause(self.cause(tie, exchange.started));
            exchange.id = self.recorder.next_request();
            self.recorder.record(None, exchange.started, Entry::Request(exchange.into()));
        }
    }

    /// `open` is the driver's word, which outranks the statement's.
    fn follow_transaction(&mut self, statement: &mut Statement, connection: String, open: Option<bool>, tie: &Tie) {
        let (kind, before) = (statement.kind(), self.transactions.get(&connection).copied());
        statement.open = open.unwrap_or(match kind {
            StatementKind::Begin if statement.error.is_none() => true,
            StatementKind::Commit | StatementKind::Rollback => false,
            _ => before.is_some(),
        });
        statement.transaction = before.or(statement.open.then_some(statement.id));
        let mut state = self.run.state.lock();
        match statement.transaction.filter(|_| statement.open) {
            Some(first) => {
                if kind == StatementKind::Write && *tie != Tie::None {
                    state.expected.insert(connection.clone(), crate::now() + FOLLOWS_WITHIN);
                }
                self.transactions.insert(connection, first);
            }
            None => {
                state.expected.remove(&connection);
                self.transactions.remove(&connection);
            }
        }
    }
}

impl Request {
    fn exchange(&self) -> Exchange {
        let Served { at, process, method, target, host, .. } = &self.served;
        let response = |status, at| Response { status, at, body: Body::missing(UNKEPT), ..Response::default() };
        let unanswered = || Failure { cause: Cause::Interrupted, text: "its process told no response".into() };
        Exchange {
            source: Source::Process,
            resource: Resource::Fetch,
            method: method.clone(),
            url: format!("http://{}{target}", host.as_deref().unwrap_or("localhost")),
            started: *at,
            program: Some(process.name.clone()),
            response: self.answer.and_then(|(status, at)| Some(response(status?, at))),
            failure: matches!(self.answer, Some((None, _))).then(unanswered),
            ended: self.answer.map(|(_, at)| at),
            ..Exchange::default()
        }
    }
}
