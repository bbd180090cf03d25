//! The client's side: any number of calls at once over one connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use tapline_engine::{Attachment, Consent, Home, Identity, Progress, Questions};
use tapline_model::{ApprovalId, Code, Context, Error, Result};
use tapline_ops::{Reply, Request};
use tokio::sync::{mpsc, oneshot, watch};

use super::protocol::{Reader, ToClient, ToDaemon, Writer};
use super::start;

/// `None` once the connection has ended.
type Waiting = Mutex<Option<HashMap<u64, (oneshot::Sender<Reply>, watch::Sender<Progress>)>>>;

pub struct Link {
    writer: Writer,
    last_id: AtomicU64,
    waiting: Arc<Waiting>,
}

/// Cancels a call whose reply nobody waits for any more.
struct Pending<'a>(&'a Link, u64);

impl Link {
    /// Starts the daemon if need be.
    pub async fn open(home: &Home, identity: &Identity, questions: Questions) -> Result<Arc<Self>> {
        let (reader, writer) = start::reach(home).await?;
        writer
            .send(&ToDaemon::Hello(Box::new(identity.clone())))
            .or_code(Code::Daemon, "cannot send this client's folders and settings")?;
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        tokio::spawn(listen(reader, waiting.clone(), questions));
        Ok(Arc::new(Self { writer, last_id: AtomicU64::new(0), waiting }))
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_some()
    }

    pub fn answer(&self, id: ApprovalId, consent: Consent) {
        let _ = self.writer.send(&ToDaemon::Answer { id, consent });
    }

    pub async fn call(&self, request: &Request, progress: &watch::Sender<Progress>) -> Result<Reply> {
        let (id, (answer, reply)) = (self.last_id.fetch_add(1, Relaxed), oneshot::channel());
        self.waiting.lock().as_mut().map(|waiting| waiting.insert(id, (answer, progress.clone())));
        let _pending = Pending(self, id);
        self.writer
            .send(&ToDaemon::Call { id, request: request.clone() })
            .or_code(Code::Daemon, "cannot send the call")?;
        reply.await.map_err(|_| {
            Error::new(
                Code::Daemon,
                "the daemon stopped before it answered, so the call may or may not have taken effect",
            )
            .hint("the next call starts another, with the same rules and timeline but no tabs")
        })
    }
}

/// Has the daemon serve this client's dashboard, and gives its URL.
pub async fn dashboard(home: &Home, identity: &Identity) -> Result<String> {
    let (mut reader, writer) = start::reach(home).await?;
    writer.send(&ToDaemon::Dashboard(Box::new(identity.clone()))).or_code(Code::Daemon, "cannot ask the daemon")?;
    match reader.next().await {
        Ok(Some(ToClient::Dashboard(url))) => url,
        _ => Err(Error::new(Code::Daemon, "the daemon stopped before it answered").hint("try again")),
    }
}

/// For `exec`, over a connection of its own. `None` if no daemon of this build is running.
pub async fn attach(home: &Home, identity: &Identity) -> Result<Option<Attachment>> {
    let Some((mut reader, writer)) = start::running(home).await? else { return Ok(None) };
    for message in [ToDaemon::Hello(Box::new(identity.clone())), ToDaemon::Attach] {
        writer.send(&message).or_code(Code::Daemon, "cannot send this client's folders and settings")?;
    }
    let Ok(Some(ToClient::Attached(attached))) = reader.next().await else { return Ok(None) };
    let ((reports, mut batches), (ordering, orders)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    tokio::spawn(async move {
        while let Some(batch) = batches.recv().await {
            let _ = writer.send(&ToDaemon::Reports(batch));
        }
    });
    tokio::spawn(async move {
        while let Ok(Some(ToClient::Order(order))) = reader.next().await {
            let _ = ordering.send(order);
        }
    });
    attached.map(|(proxy, probes, checked)| Some(Attachment { proxy, probes, checked, reports, orders }))
}

async fn listen(mut reader: Reader, waiting: Arc<Waiting>, questions: Questions) {
    while let Ok(Some(message)) = reader.next().await {
        let mut waiting = waiting.lock();
        let waiting = waiting.as_mut().expect("only this task ends it");
        match message {
            ToClient::Progress { id, progress } => {
                waiting.get(&id).into_iter().for_each(|(_, heard)| drop(heard.send_replace(progress.clone())))
            }
            ToClient::Reply { id, reply } => drop(waiting.remove(&id).map(|(answer, _)| answer.send(reply))),
            ToClient::Asks(open) => drop(questions.send_replace(open)),
            ToClient::Dashboard(_)
            | ToClient::Proxies(_)
            | ToClient::Attached(_)
            | ToClient::Order(_)
            | ToClient::InUse => {}
        }
    }
    waiting.lock().take();
    questions.send_replace(Vec::new());
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let Self(link, id) = *self;
        if link.waiting.lock().as_mut().and_then(|waiting| waiting.remove(&id)).is_some() {
            let _ = link.writer.send(&ToDaemon::Cancel { id });
        }
    }
}
