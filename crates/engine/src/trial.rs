//! One run of a flow: a browser context that nothing has used, and rules that end with it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use tapline_model::text::count;
use tapline_model::{Code, Error, Result, RuleId, Seq, TabId};
use tapline_net::Machine;
use tapline_rules::{Live, Plan, Request, Rule, RuleSet};

use crate::pool::Guest;
use crate::{Client, Coverage, Namespace, Pool, Rules, RunLog};

/// Its tabs close when it is dropped, as when its call is cancelled.
pub struct Trial {
    /// Whose calls act in the trial.
    pub client: Arc<Client>,
    namespace: Arc<Namespace>,
    stage: Arc<Stage>,
    began: Seq,
}

/// What the rest of the engine knows of a trial.
pub(crate) struct Stage {
    pub context: String,
    /// Its browser, if that is not the namespace's own.
    guest: Option<Arc<Guest>>,
    /// In the order they were opened, popups included.
    tabs: Mutex<Vec<TabId>>,
    rules: RwLock<Arc<RuleSet>>,
    coverage: OnceLock<Coverage>,
}

/// The trials under way in a namespace.
#[derive(Default)]
pub(crate) struct Stages(RwLock<Vec<Arc<Stage>>>);

impl Trial {
    pub fn begin(namespace: &Arc<Namespace>, caller: &Client, base_url: Option<String>, pool: Option<&Pool>) -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let context = format!("flow-{}", LAST.fetch_add(1, Relaxed) + 1);
        let guest = pool.and_then(Pool::pick);
        let stage = Arc::new(Stage {
            context,
            guest,
            tabs: Mutex::default(),
            rules: RwLock::default(),
            coverage: OnceLock::new(),
        });
        namespace.recorder.stages.0.write().push(stage.clone());
        let client = Arc::new(caller.on_stage(stage.clone(), base_url));
        Self { client, namespace: namespace.clone(), stage, began: namespace.timeline.head() }
    }

    /// Before it has a tab.
    pub fn count_in(&self, coverage: Coverage) {
        self.stage.coverage.get_or_init(|| coverage);
    }

    /// Adds what has run so far to its coverage.
    pub async fn count(&self) {
        if let Some(coverage) = self.stage.coverage.get() {
            coverage.collect(&self.namespace, &self.tabs()).await;
        }
    }

    pub fn tabs(&self) -> Vec<TabId> {
        self.stage.tabs.lock().clone()
    }

    /// All that has happened in it.
    pub async fn run_log(&self) -> Result<RunLog> {
        self.namespace.timeline.hear_from_backends().await;
        self.namespace.timeline.run_log(&self.tabs(), self.began, self.namespace.timeline.head()).await
    }

    /// The latest to be added first.
    pub fn rules(&self) -> Vec<Arc<Live>> {
        self.stage.rules.read().rules().to_vec()
    }

    pub fn began(&self) -> Seq {
        self.began
    }

    /// Returns once its tabs have gone.
    pub async fn end(self) {
        self.count().await;
        close(self.namespace.clone(), self.tabs()).await;
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        let (namespace, stage) = (self.namespace.clone(), self.stage.clone());
        namespace.tabs.forget(&self.client);
        // The rules stay until the tabs have gone, so that a write that they hold back is not let through at the end.
        tokio::spawn(async move {
            let tabs = stage.tabs.lock().clone();
            close(namespace.clone(), tabs).await;
            namespace.recorder.stages.0.write().retain(|other| !Arc::ptr_eq(other, &stage));
            if !stage.rules.read().rules().is_empty() {
                namespace.tabs.intercept_again().await;
            }
        });
    }
}

async fn close(namespace: Arc<Namespace>, ids: Vec<TabId>) {
    for tabs in namespace.tabs.all() {
        for tab in ids.iter().filter_map(|id| tabs.get(*id)) {
            let _ = tabs.close(&tab).await;
        }
    }
}

impl Stage {
    pub(crate) fn adopt(&self, tab: TabId) {
        self.tabs.lock().push(tab);
    }

    /// In a flow, `t2` is the second tab of the run.
    pub(crate) fn tab(&self, written: TabId) -> Result<TabId> {
        let tabs = self.tabs.lock();
        tabs.get((written.0 as usize).wrapping_sub(1)).copied().ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("there is no {written}: this run has opened {}", count(tabs.len(), "tab")),
            )
        })
    }
}

impl Stages {
    pub(crate) fn follow_popup(&self, opener: TabId, popup: TabId) {
        let stages = self.0.read();
        stages.iter().filter(|stage| stage.tabs.lock().contains(&opener)).for_each(|stage| stage.adopt(popup));
    }

    pub(crate) fn coverage_of(&self, tab: TabId) -> Option<Coverage> {
        let stages = self.0.read();
        stages.iter().find_map(|stage| stage.coverage.get().filter(|_| stage.tabs.lock().contains(&tab)).cloned())
    }

    /// A request of no tab, such as a backend's or a service worker's, may be any trial's.
    pub(crate) fn plan(&self, tab: Option<TabId>, request: &Request) -> Option<Plan> {
        let stages = self.0.read();
        let mut own = stages.iter().rev().filter(|stage| tab.is_none_or(|tab| stage.tabs.lock().contains(&tab)));
        own.find_map(|stage| stage.rules.read().plan(request, &Machine))
    }

    pub(crate) fn passed_over(
        &self,
        tab: Option<TabId>,
        request: &Request,
        started: tapline_model::Millis,
    ) -> Option<RuleId> {
        let stages = self.0.read();
        let mut own = stages.iter().rev().filter(|stage| tab.is_some_and(|tab| stage.tabs.lock().contains(&tab)));
        own.find_map(|stage| stage.rules.read().passed_over(request, started))
    }

    pub(crate) fn sets(&self) -> Vec<Arc<RuleSet>> {
        self.0.read().iter().map(|stage| stage.rules.read().clone()).collect()
    }
}

impl Rules {
    /// Puts rules in front of the others of the client's trial, in their order. `None` if it is in none.
    pub async fn add_for_trial(&self, client: &Client, rules: Vec<Rule>) -> Option<Vec<Arc<Live>>> {
        let stage = client.stage.as_ref()?;
        let live = |rule| Live::new(Rule { id: RuleId::OF_FLOW, ..rule }, crate::now(), 0);
        let added: Vec<_> = rules.into_iter().map(live).collect();
        if !added.is_empty() {
            {
                let mut set = stage.rules.write();
                *set = Arc::new(set.replaced(added.iter().chain(set.rules()).cloned().collect(), false));
            }
            self.tabs.intercept_again().await;
        }
        Some(added)
    }
}

impl Client {
    pub(crate) fn guest(&self) -> Option<&Guest> {
        self.stage.as_ref()?.guest.as_deref()
    }

    /// The tabs of its trial, if it is in one.
    pub fn trial_tabs(&self) -> Option<Vec<TabId>> {
        Some(self.stage.as_ref()?.tabs.lock().clone())
    }
}
