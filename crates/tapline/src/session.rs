//! A client's way to the engine: through the daemon, or in its own process.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tapline_engine::{Client, Engine, Identity, Progress};
use tapline_model::{Code, Context, Error, Result};
use tapline_ops::{Needs, Reply, Request, definition};
use tokio::sync::{Mutex, watch};

use crate::daemon::Link;
use crate::settings::Resolved;

pub struct Session {
    pub resolved: Resolved,
    program: OnceLock<String>,
    own: OnceLock<(Arc<Engine>, Arc<Client>)>,
    /// Made on first use, and again if the daemon has gone since.
    link: Mutex<Option<Arc<Link>>>,
}

impl Session {
    pub fn new(resolved: Resolved) -> Self {
        Self { resolved, program: OnceLock::new(), own: OnceLock::new(), link: Mutex::default() }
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
        let needs = definition(&request.tool).map_or(Needs::Nothing, |definition| definition.spec.needs);
        if !self.resolved.no_daemon && needs != Needs::Nothing {
            match async { self.link().await?.call(&request, &progress).await }.await {
                Ok(reply) => return reply,
                Err(error) if needs == Needs::Anything => request.unreachable = Some(error),
                Err(error) => return self.refuse(error, request.json),
            }
        }
        let home = &self.resolved.home;
        let (engine, client) =
            self.own.get_or_init(|| (Engine::new(home.clone(), true), Arc::new(Client::new(self.identity()))));
        tapline_ops::call(engine.clone(), client.clone(), request, progress).await
    }

    /// An operation's output, for a command that is built on it.
    pub async fn ask<T: DeserializeOwned>(&self, tool: &str, args: Value) -> Result<T> {
        let request = Request { tool: tool.to_owned(), args, json: true, unreachable: None };
        let reply = self.call(request, watch::channel(Progress::default()).0).await;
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
            None => Ok(link.insert(Link::open(&self.resolved.home, &self.identity()).await?).clone()),
        }
    }

    /// Ends what runs in this process.
    pub async fn close(&self) {
        if let Some((engine, _)) = self.own.get() {
            engine.shut_down().await;
        }
    }
}
