//! A client's way to the engine: through the daemon, or in its own process.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tapline_engine::{Attachment, Client, Consent, Engine, Identity, Progress, Questions};
use tapline_model::{ApprovalId, Code, Context, Error, Result};
use tapline_ops::{Needs, Reply, Request, definition};
use tokio::sync::{Mutex, watch};

use crate::daemon::Link;
use crate::settings::Resolved;

const REPORT_WITHIN: Duration = Duration::from_secs(10);

pub struct Session {
    pub resolved: Resolved,
    program: OnceLock<String>,
    /// The calls that wait for the user.
    pub questions: Questions,
    /// In this process, and shared with its siblings.
    engine: Arc<OnceLock<Arc<Engine>>>,
    own: OnceLock<Arc<Client>>,
    /// Made on first use, and again if the daemon has gone since.
    link: Mutex<Option<Arc<Link>>>,
}

impl Session {
    pub fn new(resolved: Resolved) -> Self {
        Self::with(resolved, Arc::default())
    }

    /// Another client with the same settings.
    pub fn sibling(&self) -> Self {
        Self::with(self.resolved.clone(), self.engine.clone())
    }

    fn with(resolved: Resolved, engine: Arc<OnceLock<Arc<Engine>>>) -> Self {
        Self {
            resolved,
            program: Default::default(),
            questions: Default::default(),
            engine,
            own: Default::default(),
            link: Default::default(),
        }
    }

    /// An MCP client says what it is called only after the session has begun.
    pub fn introduce(&self, program: String) {
        self.program.get_or_init(|| program);
    }

    fn identity(&self) -> Identity {
        Identity { program: self.program.get().cloned(), ..self.resolved.identity.clone() }
    }

    /// Dropping the future cancels the call.
    pub async fn call(&self, mut request: Request, progress: watch::Sender<Progress>) -> Reply {
        if let Some(mut error) = self.resolved.refusal.clone() {
            error.message += "; mend that, and restart this MCP server";
            return self.refuse(error, request.json);
        }
        let needs = definition(&request.tool).map_or(Needs::Nothing, |definition| definition.spec.needs);
        // What needs no daemon starts none, but goes into the audit log of one that is there.
        if !self.resolved.no_daemon && (needs != Needs::Nothing || self.is_reached()) {
            match self.call_daemon(&request, needs, &progress).await {
                Ok(reply) => return reply,
                Err(error) if needs == Needs::Anything => request.unreachable = Some(error),
                Err(error) => return self.refuse(error, request.json),
            }
        }
        let (engine, client) = self.in_process();
        tapline_ops::call(engine.clone(), client.clone(), request, progress).await
    }

    fn in_process(&self) -> (&Arc<Engine>, &Arc<Client>) {
        let engine = self.engine.get_or_init(|| Engine::new(self.resolved.home.clone(), true));
        let client = self.own.get_or_init(|| {
            let mut client = Client::new(self.identity());
            client.questions = self.questions.clone();
            Arc::new(client)
        });
        (engine, client)
    }

    /// For `exec`. It starts no daemon, and gives `None` if there is none.
    pub async fn attach(&self) -> Result<Option<Attachment>> {
        if !self.resolved.no_daemon {
            return crate::daemon::attach(&self.resolved.home, &self.identity()).await;
        }
        let (engine, client) = self.in_process();
        engine.attach(client).await.map(Some)
    }

    async fn call_daemon(&self, request: &Request, needs: Needs, progress: &watch::Sender<Progress>) -> Result<Reply> {
        let link = self.link().await?;
        let call = link.call(request, progress);
        if needs != Needs::Anything {
            return call.await;
        }
        // The daemon may have hung since it greeted this client, and this call is the one that must say so.
        tokio::time::timeout(REPORT_WITHIN, call).await.unwrap_or_else(|_| Err(crate::daemon::not_answering()))
    }

    /// Whether a call would start no daemon.
    pub fn is_reached(&self) -> bool {
        self.resolved.no_daemon
            || self.link.try_lock().is_ok_and(|link| link.as_ref().is_some_and(|link| link.is_open()))
    }

    /// What the user said to one of its questions. It may have been settled since.
    pub async fn answer(&self, id: ApprovalId, consent: Consent) {
        match (self.link.lock().await.as_ref(), self.engine.get().zip(self.own.get())) {
            (Some(link), _) => link.answer(id, consent),
            (None, own) => {
                own.into_iter().for_each(|(engine, client)| drop(engine.approvals.answer(client, id, consent)))
            }
        }
    }

    /// An operation's output, for a command that is built on it.
    pub async fn ask<T: DeserializeOwned>(&self, tool: &str, args: Value) -> Result<T> {
        let reply = self.call(Request::new(tool, args, true), watch::channel(Progress::default()).0).await;
        let output: Value = serde_json::from_str(&reply.text).or_code(Code::Internal, tool)?;
        match Error::deserialize(&output["error"]) {
            Ok(error) => Err(error),
            Err(_) => T::deserialize(&output).or_code(Code::Internal, tool),
        }
    }

    fn refuse(&self, error: Error, json: bool) -> Reply {
        Reply::of_error(&self.resolved.identity.front, error, json)
    }

    async fn link(&self) -> Result<Arc<Link>> {
        let mut link = self.link.lock().await;
        match link.as_ref().filter(|link| link.is_open()) {
            Some(open) => Ok(open.clone()),
            None => Ok(link
                .insert(Link::open(&self.resolved.home, &self.identity(), self.questions.clone()).await?)
                .clone()),
        }
    }

    /// Ends what runs in this process.
    pub async fn close(&self) {
        if let Some(engine) = self.engine.get() {
            engine.shut_down().await;
        }
    }
}

/// The daemon learns the same from the end of the connection.
impl Drop for Session {
    fn drop(&mut self) {
        if let Some((engine, client)) = self.engine.get().cloned().zip(self.own.take())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async move { engine.leave(&client).await });
        }
    }
}
