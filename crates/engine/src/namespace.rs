//! A namespace: one project's, or one agent's, timeline, rules, tabs, jobs and artifacts.

use std::sync::Arc;
use std::time::Duration;

use tapline_model::{Masking, Redactor, Result, Source};
use tapline_net::hold::Holds;

use crate::edits::Edits;
use crate::recorder::Recorder;
use crate::rulebook::Rulebook;
use crate::{
    Actions, Artifacts, Browsing, Capture, Cases, Client, Engine, History, Jobs, Probes, Processes, Proxies, Rules,
    Servers, Stores, Takes, Timeline, Viewer, Waits,
};

/// How many stored secrets are masked again after a restart.
const SECRETS_RECALLED: usize = 2000;
/// How often the rules file is looked at, and hit counts are stored, between calls.
const UPKEEP_EVERY: Duration = Duration::from_millis(500);

/// As one client sees it. The first three parts read the timeline, and so mask by that client's settings. All clients
/// share the others.
#[derive(Clone)]
pub struct Namespace {
    pub timeline: Timeline,
    pub actions: Actions,
    pub waits: Waits,

    pub capture: Arc<Capture>,
    pub tabs: Arc<Browsing>,
    pub rules: Arc<Rules>,
    pub proxies: Arc<Proxies>,
    pub processes: Arc<Processes>,
    pub probes: Arc<Probes>,
    pub servers: Arc<Servers>,
    pub jobs: Arc<Jobs>,
    pub takes: Arc<Takes>,
    pub artifacts: Arc<Artifacts>,
    pub cases: Arc<Cases>,
    pub history: Arc<History>,
    pub memos: Arc<crate::Memos>,
    pub viewer: Arc<Viewer>,
    pub person: Arc<crate::Person>,
    pub(crate) recorder: Arc<Recorder>,
}

impl Namespace {
    pub(crate) async fn open(client: &Client, engine: &Engine, stores: &Stores) -> Result<Arc<Self>> {
        let key = client.namespace_key();
        let stored = stores.traffic.timeline(&key, client.settings.retention()).await?;
        let redactor = Redactor::new(stores.state.mask_key()?);
        for secret in stored.secrets(SECRETS_RECALLED).await? {
            redactor.remember(&secret);
        }
        let rulebook = Rulebook::open(stores.state.clone(), key.clone())?;
        let artifacts = Arc::new(Artifacts::of(client, &engine.home));
        let recorder = Arc::new(Recorder::new(stored, redactor, rulebook, artifacts.clone(), &client.project));

        let tabs = Arc::new(Browsing::new(recorder.clone(), engine.browsers.clone()));
        let timeline = Timeline::new(recorder.clone(), tabs.clone(), &client.settings);
        let actions = Actions::new(timeline.clone(), Edits::new(recorder.clone(), tabs.clone()));
        let waits = Waits::new(timeline.clone(), actions.clone());
        let proxies = Arc::new(Proxies::new(recorder.clone(), tabs.clone(), waits.marks.clone()));
        let servers = Arc::new(Servers::new(recorder.clone()));
        let capture = Capture::new(recorder.clone(), tabs.clone(), proxies.clone(), servers.clone(), &client.settings);
        let capture = Arc::new(capture);
        let namespace = Arc::new(Self {
            processes: Arc::new(Processes::new(recorder.clone(), proxies.clone(), capture.clone())),
            probes: Arc::new(Probes::new(recorder.clone(), tabs.clone())),
            capture,
            rules: Arc::new(Rules::new(recorder.clone(), tabs.clone(), client)),
            proxies,
            servers,
            jobs: Arc::new(Jobs::new(recorder.clone())),
            takes: Arc::default(),
            memos: Arc::new(crate::Memos::new(engine.home.clone(), &key)),
            cases: Arc::new(Cases::new(stores.state.clone(), key, engine.home.clone())),
            history: Arc::new(History::new(timeline.head())),
            viewer: Arc::default(),
            person: Arc::new(crate::Person::new(recorder.clone(), tabs.clone())),
            timeline,
            actions,
            waits,
            tabs,
            artifacts,
            recorder,
        });
        namespace.start_upkeep();
        Ok(namespace)
    }

    /// Runs until the engine lets go of the namespace.
    fn start_upkeep(self: &Arc<Self>) {
        let namespace = Arc::downgrade(self);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP_EVERY).await;
                let Some(namespace) = namespace.upgrade() else { return };
                namespace.rules.read_file(None).await;
                namespace.rules.save_progress().await;
            }
        });
    }

    pub fn masked_by(&self, masking: Masking) -> Arc<Self> {
        self.reading(self.timeline.masked_by(masking), self.actions.clone())
    }

    pub(crate) fn seen_by(&self, client: &Client) -> Arc<Self> {
        let actions = self.actions.clone().looking_inside(!client.settings.no_inside);
        self.reading(self.timeline.seen_under(&client.settings), actions)
    }

    fn reading(&self, timeline: Timeline, actions: Actions) -> Arc<Self> {
        let actions = actions.reading(timeline.clone());
        let waits = self.waits.reading(timeline.clone());
        Arc::new(Self { timeline, actions, waits, ..self.clone() })
    }

    /// Comes before each call: takes up the rules file if it has changed, what processes have yet to report, and a build
    /// that has failed.
    pub async fn begin_call(&self, client: &Client) {
        self.processes.catch_up().await;
        for tab in self.tabs.in_use() {
            self.actions.record_new_build_error(&tab).await;
        }
        self.rules.read_file(Some(client)).await;
        if client.settings.browser.attaches() && !matches!(client.front, crate::Front::Dashboard) {
            self.capture.admit_if_first(client);
        }
    }

    pub fn redactor(&self) -> &Redactor {
        self.timeline.redactor()
    }

    /// Masks this text wherever it shows from now on.
    pub fn remember_secret(&self, secret: &str) {
        self.recorder.remember(secret);
    }

    /// The project's file that a script or a source of this name stands for.
    pub fn source_named(&self, name: &str) -> Option<std::path::PathBuf> {
        let project = &self.recorder.project;
        Some(project.path_of(&project.find(name.trim_start_matches('/'), None)?))
    }

    pub fn holds(&self) -> &Holds {
        &self.recorder.holds
    }

    /// Whether requests can be arriving that way.
    pub fn serves(&self, source: Source) -> bool {
        match source {
            Source::Tab => !self.tabs.in_use().is_empty(),
            Source::Server => !self.servers.list().is_empty(),
            Source::Proxy => !self.proxies.list().is_empty(),
            Source::Process => self.processes.any_running(),
            Source::Har | Source::Replay => false,
        }
    }

    /// Writes what is otherwise only counted in memory: hits, and ids given out with no event.
    pub async fn save(&self) {
        self.recorder.timeline.save_counters();
        self.rules.save_progress().await;
    }
}
