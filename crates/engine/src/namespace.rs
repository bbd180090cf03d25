//! A namespace: one project's, or one agent's, timeline, rules, tabs, jobs and artifacts.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use parking_lot::{Mutex, RwLock};
use tapline_browser::Owner;
use tapline_model::{Category, Entry, Gap, JobId, Masking, Redactor, Result, Seq, Source, TabId, name_of};
use tapline_net::hold::Holds;
use tapline_store::Retention;
use tokio::sync::watch;

use crate::browsers::Browsers;
use crate::course::KeptSteps;
use crate::parties::Parties;
use crate::pool::Guest;
use crate::proxy::Proxies;
use crate::recorder::{Recorder, next};
use crate::rulebook::{ProjectFile, Rulebook};
use crate::tabs::{Lease, Seat};
use crate::wait::Marks;
use crate::{Artifacts, Cases, Client, Countries, Engine, Job, Jobs, Progress, Server, Stores};

/// How many stored secrets are masked again after a restart.
const SECRETS_RECALLED: usize = 2000;

/// As one client sees it: what is read through it is masked by that client's settings.
pub struct Namespace {
    shared: Arc<Shared>,
    redactor: Redactor,
}

impl std::ops::Deref for Namespace {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// What all of a namespace's clients have in common.
pub struct Shared {
    pub jobs: Jobs,
    pub takes: crate::Takes,
    pub artifacts: Artifacts,
    pub cases: Cases,
    pub viewer: crate::Viewer,
    pub(crate) kept_steps: KeptSteps,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) rules_file: ProjectFile,
    pub(crate) proxies: Proxies,
    pub(crate) servers: Mutex<Vec<Arc<Server>>>,
    pub(crate) browsers: Arc<Browsers>,
    pub(crate) lease: Mutex<Option<Lease>>,
    pub(crate) guests: Mutex<Vec<Weak<Guest>>>,
    /// Held while the browser is being got or given up. Nothing that only reads waits for it.
    pub(crate) leasing: tokio::sync::Mutex<()>,
    pub(crate) seats: Mutex<HashMap<u64, Seat>>,
    /// Where each tab's latest action is on the timeline.
    pub(crate) last_actions: Mutex<HashMap<TabId, Seq>>,
    pub(crate) marks: Mutex<Marks>,
    pub(crate) parties: Mutex<Parties>,
    /// The database that was read last.
    pub(crate) countries: Mutex<Option<Arc<Countries>>>,
    /// The settings last applied, so that only a change in them overrides what an operation has set since.
    applied: Mutex<(Retention, Vec<Category>)>,
}

impl Namespace {
    pub(crate) async fn open(client: &Client, engine: &Engine, stores: &Stores) -> Result<Self> {
        let (key, settings) = (client.namespace_key(), &client.settings);
        let timeline = stores.traffic.timeline(&key, settings.retention()).await?;
        let redactor = Redactor::new(stores.state.mask_key()?);
        for secret in timeline.secrets(SECRETS_RECALLED).await? {
            redactor.remember(&secret);
        }
        let marks = Marks::from(timeline.head());
        let recorder = Recorder {
            timeline,
            redactor,
            rules: Rulebook::open(stores.state.clone(), key.clone())?,
            stages: Default::default(),
            capture_off: RwLock::new(settings.capture_off.iter().copied().collect()),
            confined: RwLock::default(),
            hosts: RwLock::default(),
            notices: Mutex::default(),
            join: Mutex::default(),
            tracing: false.into(),
            holds: Holds::default(),
            streams: Default::default(),
            relay: OnceLock::new(),
        };
        let redactor = recorder.redactor.with(Masking::default());
        let shared = Arc::new(Shared {
            jobs: Jobs::default(),
            takes: Default::default(),
            artifacts: Artifacts::of(client, &engine.home),
            cases: Cases::new(stores.state.clone(), key),
            viewer: Default::default(),
            kept_steps: KeptSteps::default(),
            recorder: Arc::new(recorder),
            rules_file: ProjectFile::of(client),
            proxies: Proxies::default(),
            servers: Mutex::default(),
            browsers: engine.browsers.clone(),
            lease: Mutex::default(),
            guests: Mutex::default(),
            leasing: Default::default(),
            seats: Mutex::default(),
            last_actions: Mutex::default(),
            marks: Mutex::new(marks),
            parties: Mutex::new(Parties::of(settings)),
            countries: Mutex::default(),
            applied: Mutex::new((settings.retention(), settings.capture_off.clone())),
        });
        Ok(Self { shared, redactor })
    }

    pub fn masked_by(&self, masking: Masking) -> Arc<Self> {
        Arc::new(Self { shared: self.shared.clone(), redactor: self.redactor.with(masking) })
    }

    /// Takes up the rules file, and the retention and capture settings, if they have changed.
    pub async fn apply_settings(&self, client: &Client) -> Result<()> {
        self.read_rules_file(Some(client)).await;
        // It asks all the time, and would undo the settings of those whom it watches.
        if matches!(client.front, crate::Front::Dashboard) {
            return Ok(());
        }
        *self.parties.lock() = Parties::of(&client.settings);
        let asked = (client.settings.retention(), client.settings.capture_off.clone());
        let (retention, capture_off) = std::mem::replace(&mut *self.applied.lock(), asked.clone());
        if asked.1 != capture_off {
            self.set_capture_off(asked.1.into_iter().collect());
        }
        if asked.0 != retention {
            self.recorder.timeline.set_retention(asked.0).await?;
        }
        Ok(())
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Masks this text wherever it shows from now on.
    pub fn remember_secret(&self, secret: &str) {
        self.recorder.remember(secret);
    }

    pub fn capture_off(&self) -> BTreeSet<Category> {
        self.recorder.capture_off.read().clone()
    }

    /// What is switched off leaves a gap on the timeline, so that its silence is not taken for calm.
    pub fn set_capture_off(&self, off: BTreeSet<Category>) {
        let before = std::mem::replace(&mut *self.recorder.capture_off.write(), off.clone());
        let newly: Vec<String> = off.difference(&before).map(name_of).collect();
        if !newly.is_empty() {
            let gap = Gap { reason: format!("capture was switched off for {}", newly.join(", ")), dropped: None };
            self.recorder.record(None, crate::now(), Entry::Gap(gap));
        }
    }

    /// Where listeners write what they see, and ask for rules.
    pub fn traffic(&self) -> Arc<Recorder> {
        self.recorder.clone()
    }

    pub fn holds(&self) -> &Holds {
        &self.recorder.holds
    }

    /// Whether requests can be arriving that way.
    pub fn serves(&self, source: Source) -> bool {
        match source {
            Source::Tab => !self.tabs_in_use().is_empty(),
            Source::Server => !self.servers().is_empty(),
            Source::Proxy => !self.proxies().is_empty(),
            Source::Har | Source::Replay => false,
        }
    }

    /// Lets `work`, which began at `started`, go on as a job.
    pub fn start_job<R: Send + Sync + 'static>(
        &self,
        tool: &str,
        started: Instant,
        progress: watch::Receiver<Progress>,
        work: impl Future<Output = (R, bool)> + Send + 'static,
    ) -> Arc<Job> {
        self.jobs.add(JobId(next(&self.recorder.timeline.counters().jobs)), tool, started, progress, work)
    }

    /// Writes what is otherwise only counted in memory: hits, and ids given out with no event.
    pub async fn save(&self) {
        self.recorder.timeline.save_counters();
        self.save_progress().await;
    }

    pub(crate) async fn save_progress(&self) {
        if let Err(error) = self.recorder.rules.save_progress().await {
            tracing::error!("{error}");
        }
    }
}
