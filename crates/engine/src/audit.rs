//! Every call, while it runs and once it has ended. The user sees the project's, and an agent its namespace's.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapline_model::{Code, Millis, Result, is_default};
use tapline_store::{AuditLog, CallQuery, Scope};
use tokio::sync::watch;

use crate::recorder::next;
use crate::{Client, Progress};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Begun {
    pub at: Millis,
    pub client: String,
    /// An agent's id. Labels are given out again after a restart, and ids are not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub tool: String,
    /// Masked, with long texts cut.
    pub args: Value,
}

impl Begun {
    /// Its client's id, or for the user the label.
    pub fn identity(&self) -> &str {
        self.agent.as_deref().unwrap_or(&self.client)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RunningCall {
    #[serde(flatten)]
    pub begun: Begun,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Progress,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: u64,
    #[serde(flatten)]
    pub begun: Begun,
    pub outcome: CallEnd,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    pub ms: u64,
    /// Of the reply's text.
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallEnd {
    Done,
    Failed,
    Denied,
    Cancelled,
    /// In a log of format version 1: it went on as a job, whose end was not logged.
    Job,
}

pub struct Calls {
    log: AuditLog,
    last: AtomicU64,
    running: Mutex<BTreeMap<u64, Running>>,
}

type Running = (Scope, Begun, watch::Receiver<Progress>);

impl Calls {
    pub(crate) fn new(log: AuditLog) -> Self {
        Self { log, last: AtomicU64::new(0), running: Mutex::default() }
    }

    /// Gives the number to end it by.
    pub fn begin(&self, client: &Client, call: Begun, progress: watch::Receiver<Progress>) -> u64 {
        let number = next(&self.last);
        self.running.lock().insert(number, (own(client), call, progress));
        number
    }

    pub fn end(&self, number: u64, call: &Audited) {
        let Some((scope, ..)) = self.running.lock().remove(&number) else { return };
        if let Err(error) = self.log.add(&scope, &call.begun.client, &call.begun.tool, call) {
            tracing::error!("{error}");
        }
    }

    pub fn running(&self, client: &Client) -> Vec<RunningCall> {
        let seen = seen_by(client);
        let is_seen = |scope: &Scope| *scope == seen || (seen.namespace.is_none() && scope.project == seen.project);
        let running = self.running.lock();
        let seen = running.values().filter(|(scope, ..)| is_seen(scope));
        seen.map(|(_, begun, progress)| RunningCall { begun: begun.clone(), progress: progress.borrow().clone() })
            .collect()
    }

    /// Oldest first, with how many earlier ones the limit left out.
    pub fn ended(&self, client: &Client, query: &CallQuery) -> Result<(Vec<Audited>, usize)> {
        let (calls, more) = self.log.calls(&seen_by(client), query)?;
        Ok((calls.into_iter().map(|(id, call)| Audited { id, ..call }).collect(), more))
    }

    /// Those since the latest reset, and when that was.
    pub fn counted(&self, client: &Client) -> Result<(Vec<Audited>, Option<Millis>)> {
        let (after, at) = self.log.latest_reset(&seen_by(client))?;
        Ok((self.ended(client, &CallQuery { after, ..CallQuery::default() })?.0, at))
    }

    pub fn reset(&self, client: &Client) -> Result<()> {
        self.log.reset(&seen_by(client))
    }
}

fn own(client: &Client) -> Scope {
    let namespace = Some(client.settings.namespace.clone().unwrap_or_default());
    Scope { project: client.project.display().to_string(), namespace }
}

fn seen_by(client: &Client) -> Scope {
    let own = own(client);
    Scope { namespace: own.namespace.filter(|_| !client.is_user()), ..own }
}
