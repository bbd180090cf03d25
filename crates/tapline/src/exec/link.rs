//! `exec`'s line to the engine. The program does not depend on it: while the daemon is away or behind, reports wait
//! here, and when a daemon is back, the line is taken up again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tapline_engine::Attachment;
use tapline_model::text::{count, inline};
use tapline_model::{Entry, ProcessChange, ProcessName};
use tapline_net::proxy::Front;
use tapline_process::{Order, ProcessStatus, Report, Watcher};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::session::Session;

const TRY_EVERY: Duration = Duration::from_millis(100);
const MOST_WAITING: usize = 50_000;
const BATCH: usize = 1000;
/// How many batches may be on their way.
const WINDOW: usize = 8;
const LAST_REPORTS_WITHIN: Duration = Duration::from_secs(5);

pub(super) struct Link {
    session: Arc<Session>,
    front: Arc<Front>,
    watcher: Option<Watcher>,
    attachment: Option<Attachment>,
    waiting: VecDeque<Report>,
    on_their_way: usize,
    dropped: usize,
    /// What a new daemon must hear before anything else.
    secrets: Vec<String>,
    processes: Vec<ProcessStatus>,
}

impl Link {
    pub(super) fn new(session: Arc<Session>, front: Arc<Front>, watcher: Option<Watcher>) -> Self {
        Self {
            session,
            front,
            watcher,
            attachment: Default::default(),
            waiting: Default::default(),
            on_their_way: Default::default(),
            dropped: Default::default(),
            secrets: Default::default(),
            processes: Default::default(),
        }
    }

    pub(super) fn take_up(&mut self, mut attachment: Attachment) {
        self.front.relay_to(Some(attachment.proxy));
        self.obey(Order::Probes(std::mem::take(&mut attachment.probes)));
        self.waiting.retain(|report| !matches!(report, Report::Flushed(_) | Report::Processes(_)));
        self.waiting.push_front(Report::Processes(self.processes.clone()));
        self.waiting.push_front(Report::Secrets(self.secrets.clone()));
        (self.attachment, self.on_their_way) = (Some(attachment), 0);
    }

    /// Until `batches` ends, and the last of them has been recorded.
    pub(super) async fn run(mut self, mut batches: UnboundedReceiver<Vec<Report>>) {
        let mut tries = interval(TRY_EVERY);
        tries.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.send();
            let is_away = self.attachment.is_none();
            tokio::select! {
                batch = batches.recv() => match batch {
                    Some(batch) => self.keep(batch),
                    None => break,
                },
                () = self.hear(), if !is_away => {}
                _ = tries.tick(), if is_away => {
                    if let Ok(Some(attachment)) = self.session.attach().await {
                        self.take_up(attachment);
                    }
                }
            }
        }
        let finish = async {
            while self.attachment.is_some() && self.on_their_way > 0 {
                self.hear().await;
                self.send();
            }
        };
        let _ = timeout(LAST_REPORTS_WITHIN, finish).await;
    }

    async fn hear(&mut self) {
        let Some(attachment) = &mut self.attachment else { return };
        match attachment.orders.recv().await {
            Some(Order::Taken) => self.on_their_way = self.on_their_way.saturating_sub(1),
            Some(order) => self.obey(order),
            None => {
                self.front.relay_to(None);
                self.attachment = None;
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match (&self.watcher, order) {
            (Some(watcher), order) => watcher.obey(order),
            (None, Order::Flush { number, .. }) => self.waiting.push_back(Report::Flushed(number)),
            (None, _) => {}
        }
    }

    fn keep(&mut self, batch: Vec<Report>) {
        for report in &batch {
            match report {
                Report::Processes(processes) => self.processes.clone_from(processes),
                Report::Secrets(secrets) => {
                    let new: Vec<_> = secrets.iter().filter(|secret| !self.secrets.contains(secret)).cloned().collect();
                    self.secrets.extend(new);
                }
                Report::Entry { entry: Entry::Process(news), .. } => {
                    if let ProcessChange::Unrouted { to, why, .. } = &news.change {
                        let (to, why) = (inline(to, 120), inline(why, 160));
                        eprintln!("tapline: a call to {to} does not go through the proxy, and is not seen: {why}");
                    }
                }
                _ => {}
            }
        }
        self.waiting.extend(batch);
        let surplus = self.waiting.len().saturating_sub(MOST_WAITING);
        self.dropped += self.waiting.drain(..surplus).count();
    }

    fn send(&mut self) {
        let Some(attachment) = &self.attachment else { return };
        while !self.waiting.is_empty() && self.on_their_way < WINDOW {
            let mut batch = Vec::new();
            if self.dropped > 0 {
                let text = format!(
                    "left out, while the daemon was away or behind: {}",
                    count(std::mem::take(&mut self.dropped), "report")
                );
                batch.push(Report::Secrets(self.secrets.clone()));
                batch.push(Report::Processes(self.processes.clone()));
                batch.push(Report::limit(ProcessName { name: "exec".into(), pid: None }, text));
            }
            batch.extend(self.waiting.drain(..self.waiting.len().min(BATCH)));
            let _ = attachment.reports.send(batch);
            self.on_their_way += 1;
        }
    }
}
