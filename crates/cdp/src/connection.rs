//! Matching answers to commands, and events to whoever listens on their session.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use crate::Error;
use crate::message::{self, Event};

/// How long a command may take unless its caller says otherwise.
const DEADLINE: Duration = Duration::from_secs(15);

pub type SessionId = Arc<str>;

type Listener = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    outgoing: mpsc::UnboundedSender<String>,
    last_id: AtomicU64,
    pending: Mutex<HashMap<u64, Pending>>,
    listeners: Mutex<HashMap<SessionId, Listener>>,
    closed: watch::Sender<bool>,
}

struct Pending {
    session: SessionId,
    method: &'static str,
    answer: oneshot::Sender<Result<Box<RawValue>, Error>>,
}

/// The browser, or one page, frame or worker in it.
#[derive(Clone)]
pub struct Session {
    connection: Connection,
    id: SessionId,
}

impl Connection {
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<String>) {
        let (outgoing, receiver) = mpsc::unbounded_channel();
        let shared = Shared {
            outgoing,
            last_id: AtomicU64::new(0),
            pending: Mutex::default(),
            listeners: Mutex::default(),
            closed: watch::Sender::new(false),
        };
        (Self(Arc::new(shared)), receiver)
    }

    /// The browser's own session.
    pub fn root(&self) -> Session {
        self.session("".into())
    }

    pub fn session(&self, id: SessionId) -> Session {
        Session { connection: self.clone(), id }
    }

    /// Ends the connection and fails every call that is waiting.
    pub fn close(&self) {
        self.0.closed.send_replace(true);
        self.0.pending.lock().clear();
        let listeners = std::mem::take(&mut *self.0.listeners.lock());
        drop(listeners);
    }

    pub fn is_closed(&self) -> bool {
        *self.0.closed.borrow()
    }

    pub async fn closed(&self) {
        // The sender lives in `self`, so this cannot fail.
        let _ = self.0.closed.subscribe().wait_for(|closed| *closed).await;
    }

    pub(crate) fn receive(&self, bytes: Vec<u8>) {
        let incoming = match message::read(bytes) {
            Ok(incoming) => incoming,
            Err(error) => return tracing::warn!("unreadable DevTools message: {:?}", error.classify()),
        };
        if let Some(id) = incoming.id {
            let Some(Pending { method, answer, .. }) = self.0.pending.lock().remove(&id) else { return };
            let _ = answer.send(match incoming.error {
                Some(message::Refusal { tapline: Some(error), .. }) => Err(Error::Declined(error)),
                Some(refusal) => Err(Error::Refused { method, code: refusal.code, message: refusal.message }),
                None => Ok(incoming.result.unwrap_or_default()),
            });
        } else if let Some(method) = incoming.method {
            let session = incoming.session_id.unwrap_or_default();
            let event = Event { session, method, params: incoming.params.unwrap_or_default() };
            if event.method == "Target.detachedFromTarget" {
                self.forget(&event);
            }
            let listener = self.0.listeners.lock().get(&event.session).cloned();
            if let Some(listener) = listener {
                listener(event);
            }
        }
    }

    /// The browser never answers the commands of a session that has detached.
    fn forget(&self, detached: &Event) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Detached {
            session_id: SessionId,
        }
        let Some(Detached { session_id }) = detached.parse() else { return };
        let listener = self.0.listeners.lock().remove(&session_id);
        drop(listener);
        for (_, pending) in self.0.pending.lock().extract_if(|_, pending| pending.session == session_id) {
            let _ = pending.answer.send(Err(Error::Detached));
        }
    }
}

impl Session {
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Hands this session's events to `listener`, in order, on the task that reads them: it must not block.
    pub fn listen(&self, listener: impl Fn(Event) + Send + Sync + 'static) {
        self.connection.0.listeners.lock().insert(self.id.clone(), Arc::new(listener));
    }

    /// Sends a command whose answer, or failure, does not matter.
    pub fn send(&self, method: &'static str, params: Value) {
        self.write(self.next_id(), method, params);
    }

    /// Sends a command now, before the future is polled, so that several can be in flight in a known order.
    pub fn call<R: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<R, Error>> + Send + use<R> {
        self.call_within(DEADLINE, method, params)
    }

    /// [`call`](Self::call) with a deadline of the caller's choosing.
    pub fn call_within<R: DeserializeOwned>(
        &self,
        deadline: Duration,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<R, Error>> + Send + use<R> {
        self.exchange(deadline, method, method, params)
    }

    /// [`call`](Self::call) for a method that a user named. Its errors do not repeat the name.
    pub async fn call_named(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.exchange(DEADLINE, method, "the command", params).await
    }

    /// `method` is what errors call the command that is `sent`.
    fn exchange<R: DeserializeOwned>(
        &self,
        deadline: Duration,
        sent: &str,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<R, Error>> + Send + use<R> {
        let (answer, answered) = oneshot::channel();
        let waiting = Waiting { connection: self.connection.clone(), id: self.next_id() };
        self.connection.0.pending.lock().insert(waiting.id, Pending { session: self.id.clone(), method, answer });
        self.write(waiting.id, sent, params);
        async move {
            let waiting = waiting;
            if waiting.connection.is_closed() {
                return Err(Error::Closed);
            }
            let raw = tokio::time::timeout(deadline, answered)
                .await
                .map_err(|_| Error::Timeout { method, after: deadline })?
                .map_err(|_| Error::Closed)??;
            serde_json::from_str(raw.get()).map_err(|error| Error::Unreadable { method, cause: error.to_string() })
        }
    }

    fn next_id(&self) -> u64 {
        self.connection.0.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn write(&self, id: u64, method: &str, params: Value) {
        let mut message = json!({ "id": id, "method": method });
        message["params"] = params;
        if !self.id.is_empty() {
            message["sessionId"] = Value::from(&*self.id);
        }
        let _ = self.connection.0.outgoing.send(message.to_string());
    }
}

/// Withdraws a call whose caller has stopped waiting.
struct Waiting {
    connection: Connection,
    id: u64,
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.connection.0.pending.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncWriteExt, DuplexStream, duplex, split};

    use super::*;
    use crate::Ignored;

    fn connect() -> (Connection, DuplexStream) {
        let (ours, theirs) = duplex(1 << 16);
        let (read, write) = split(ours);
        (Connection::over_pipe(read, write), theirs)
    }

    #[tokio::test]
    async fn calls_fail_when_the_browser_goes() {
        let (connection, browser) = connect();
        let call = connection.root().call::<Ignored>("Browser.getVersion", json!({}));
        drop(browser);
        assert!(matches!(call.await, Err(Error::Closed)));
        assert!(matches!(connection.root().call::<Ignored>("Browser.close", json!({})).await, Err(Error::Closed)));
    }

    #[tokio::test]
    async fn a_detached_session_fails_its_calls_and_an_unreadable_answer_its_own() {
        let (connection, mut browser) = connect();
        let lost = connection.session("S".into()).call::<Ignored>("Runtime.evaluate", json!({}));
        let odd = connection.root().call::<u32>("Browser.getVersion", json!({}));
        let detach = r#"{"method":"Target.detachedFromTarget","params":{"sessionId":"S"}}"#;
        browser.write_all(format!("{detach}\0{{\"id\":2,\"result\":{{}}}}\0").as_bytes()).await.unwrap();
        assert!(matches!(lost.await, Err(Error::Detached)));
        assert!(matches!(odd.await, Err(Error::Unreadable { .. })));
    }
}
