//! Live state: namespaces and their browsers, what an action caused, waits, jobs and files.
//!
//! An [`Engine`] serves any number of [`Client`]s. It takes folder, settings and variables from the client of each
//! call, never from its own process.

mod approvals;
mod artifacts;
mod audit;
mod axe;
mod browsers;
mod capture;
mod cases;
mod client;
mod condition;
mod countries;
mod coverage;
mod dashboard;
mod edits;
mod extension;
mod files;
mod history;
mod home;
mod hosts;
mod jobs;
mod join;
mod lighthouse;
mod masked_file;
mod memos;
mod namespace;
pub mod otlp;
mod perform;
mod person;
mod platform;
mod pool;
mod probes;
mod processes;
mod program;
mod proxy;
mod recorder;
mod remote_wiremock;
pub mod rule_files;
mod rulebook;
mod run_log;
mod scratch;
mod server;
mod settings;
mod settle;
mod stores;
mod streams;
mod tabs;
mod takes;
mod test_run;
mod timeline;
mod trial;
mod wait;
mod webm;

use std::collections::HashMap;
use std::sync::Arc;

pub use approvals::{Approval, Approvals, Consent, Questions};
pub use artifacts::{Artifact, Artifacts, Unfinished};
pub use audit::{Audited, Begun, CallEnd, Calls, RunningCall};
pub use browsers::BrowserStatus;
pub use capture::Capture;
pub use cases::Cases;
pub use client::{Client, Front, Identity};
pub use condition::Condition;
pub use countries::Countries;
pub use coverage::{Counted, Coverage};
pub use dashboard::{Viewed, Viewer};
pub use extension::{EXTENSION_ID, ExtensionStatus, Operate, PopupCall};
pub use files::{Files, WriteOptions};
pub use history::{History, KeptCall, KeptEnd};
pub use home::{Home, fingerprint, sha256};
pub use jobs::{Job, JobState, JobStatus, Jobs, Progress};
pub use lighthouse::{Audit, Lighthouse};
pub use masked_file::MaskedFile;
pub use memos::Memos;
pub use namespace::Namespace;
pub use perform::{Actions, Performed};
pub use person::{Asked, Asking, Observation, Person, PersonNews, Response, without_query};
pub use platform::{release_free_memory, shell, typed_program};
pub use pool::Pool;
pub use probes::{ProbeStatus, Probes};
pub use processes::{Attachment, Backend, Processes, SqlSight};
pub use proxy::{Proxies, ProxySetup, ProxyStatus, host_pattern};
pub use recorder::Recorder;
pub use rulebook::{Author, Draft, ImportCounts, ImportMode, RULES_FILE, RankedRule, RuleChange, Rules, ServedFile};
pub use run_log::RunLog;
pub use server::{Server, ServerSetup, Servers};
pub use settings::{BrowserSettings, Settings, WiremockSettings};
pub use settle::Unsettled;
pub use tabs::Browsing;
pub use takes::{Cue, Take, Takes};
pub use tapline_browser::{End, Leash, Load, Passkey, Restrained, SessionSeed, Tab, TabInfo};
pub use tapline_browser::{Filming, Instrument, Measurement, Profiling, Sound};
use tapline_model::Result;
pub use tapline_store::{CallQuery, Cut, CutReason, Found, Query, now};
pub use test_run::{TestFile, TestOutput};
pub use timeline::{Observed, Span, Timeline, TrafficPages};
use tokio::sync::{Mutex, OnceCell};
pub use trial::Trial;
pub use wait::{Unmet, Waited, Waits};
pub use webm::{Reel, add_sound};

use crate::scratch::Scratch;
use crate::stores::{Losses, Stores};

pub struct Engine {
    pub approvals: Approvals,
    home: Home,
    /// Keeps nothing in the home folder's databases, and so can run beside a daemon.
    private: bool,
    /// Opened on first use, so that `status` can say what is wrong with them.
    stores: OnceCell<Stores>,
    losses: Losses,
    namespaces: Mutex<HashMap<String, Arc<Namespace>>>,
    browsers: Arc<browsers::Browsers>,
}

impl Engine {
    pub fn new(home: Home, private: bool) -> Arc<Self> {
        let browsers = Arc::new(browsers::Browsers::new(home.clone()));
        Arc::new(Self {
            approvals: Default::default(),
            home,
            private,
            stores: Default::default(),
            losses: Default::default(),
            namespaces: Default::default(),
            browsers,
        })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn is_private(&self) -> bool {
        self.private
    }

    /// The audit log, once a call has opened the stores.
    pub fn calls(&self) -> Option<&Arc<Calls>> {
        self.stores.get().map(|stores| &stores.calls)
    }

    /// The client's namespace, opened if need be, and masked as its settings say.
    pub async fn namespace(&self, client: &Client) -> Result<Arc<Namespace>> {
        let stores = self.stores.get_or_try_init(async || self.open_stores()).await?;
        let mut namespaces = self.namespaces.lock().await;
        let key = client.namespace_key();
        if let Some(namespace) = namespaces.get(&key) {
            return Ok(namespace.seen_by(client));
        }
        let namespace = Namespace::open(client, self, stores).await?;
        Ok(namespaces.entry(key).or_insert(namespace).seen_by(client))
    }

    /// Takes up the reports of a program that the client runs.
    pub async fn attach(&self, client: &Client) -> Result<Attachment> {
        self.namespace(client).await?.processes.attach(client, &self.home, !self.private).await
    }

    /// The client has disconnected.
    pub async fn leave(&self, client: &Client) {
        let namespace = self.namespaces.lock().await.get(&client.namespace_key()).cloned();
        if let Some(namespace) = namespace {
            namespace.tabs.leave(client).await;
        }
    }

    /// Those of every namespace.
    pub async fn proxies(&self) -> Vec<ProxyStatus> {
        self.namespaces.lock().await.values().flat_map(|namespace| namespace.proxies.list()).collect()
    }

    /// Whether any job, mock server or proxy is running.
    pub async fn is_busy(&self) -> bool {
        self.namespaces.lock().await.values().any(|namespace| {
            namespace.jobs.any_running() || !namespace.servers.list().is_empty() || !namespace.proxies.list().is_empty()
        })
    }

    /// Returns once all that has happened in programs under `exec` is on the timeline. Their lines must still be open.
    pub async fn catch_up(&self) {
        let namespaces: Vec<_> = self.namespaces.lock().await.values().cloned().collect();
        futures_util::future::join_all(namespaces.iter().map(|namespace| namespace.processes.catch_up())).await;
    }

    /// Ends launched browsers and mock servers, and writes what is still in memory.
    pub async fn shut_down(&self) {
        let namespaces = std::mem::take(&mut *self.namespaces.lock().await);
        self.browsers.close_all().await;
        for namespace in namespaces.values() {
            namespace.servers.stop(None).await;
            namespace.proxies.stop(None).await;
            namespace.tabs.close_browser().await;
            namespace.capture.end();
            namespace.save().await;
        }
        if let Some(stores) = self.stores.get() {
            if let Err(error) = stores.traffic.finish().await {
                tracing::error!("{error}");
            }
            stores.scratch.iter().for_each(Scratch::remove);
        }
    }
}
