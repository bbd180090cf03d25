//! A namespace's rules: the set that requests are matched against, kept in step with the database.
//!
//! Every change is made on a [`Draft`], which is stored and takes effect whole, or is thrown away.

mod author;
mod draft;
mod history;
mod merge;
mod project;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use author::Author;
pub use draft::{Draft, RankedRule};
pub use history::RuleChange;
pub use merge::{ImportCounts, ImportMode};
use parking_lot::{Mutex, RwLock};
pub use project::{RULES_FILE, ServedFile};
use tapline_model::{Code, Context, Result};
use tapline_net::Machine;
use tapline_rules::{Plan, Request, RuleSet};
use tapline_store::{Commit, State};

use self::history::{Entry, Undo};
use self::project::ProjectFile;
use crate::{Browsing, Client, Recorder};

/// The rules as operations see them: a change also reaches the tabs, and the project's file is a source of them.
pub struct Rules {
    recorder: Arc<Recorder>,
    pub(crate) tabs: Arc<Browsing>,
    file: ProjectFile,
}

pub(crate) struct Rulebook {
    state: Arc<State>,
    namespace: String,
    current: RwLock<(Arc<Draft>, Arc<RuleSet>)>,
    /// Held across a change, so that the set and the database see changes in one order.
    changing: Mutex<()>,
    unsaved_progress: AtomicBool,
}

impl Rulebook {
    pub(crate) fn open(state: Arc<State>, namespace: String) -> Result<Arc<Self>> {
        let (layout, scenarios): (_, BTreeMap<String, String>) = state.layout(&namespace)?.unwrap_or_default();
        let draft = Draft::new(state.rules(&namespace)?, layout);
        let set = draft.set_after(&RuleSet::default());
        scenarios.iter().for_each(|(name, state)| set.set_state(name, state));
        set.restore_collections(state.collections(&namespace)?.unwrap_or_default());
        let current = RwLock::new((Arc::new(draft), Arc::new(set)));
        Ok(Arc::new(Self { state, namespace, current, changing: Mutex::default(), unsaved_progress: false.into() }))
    }

    pub(crate) fn set(&self) -> Arc<RuleSet> {
        self.current.read().1.clone()
    }

    pub(crate) fn plan(&self, request: &Request) -> Option<Plan> {
        self.set().plan(request, &Machine).inspect(|_| self.unsaved_progress.store(true, Relaxed))
    }

    fn commit<T>(&self, author: &Author, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let (before, set) = self.current.read().clone();
        let mut draft = Draft::clone(&before);
        let made = edit(&mut draft)?;
        let (undo, entry) = (Undo::between(&before, &draft), Entry::between(&before, &draft, author));
        if entry.what.is_empty() {
            return Ok(made);
        }
        author.check_change(&before, &draft)?;
        let undoes = draft.undoes.take();
        let stored = |id| draft.rules.get(id).map(|ranked| (ranked.borrowed(), ranked.live.hits()));
        let rules = draft.touched.iter().map(|id| (*id, stored(id)));
        let commit = Commit { rules, layout: &draft.layout, change: &entry, undo: &undo, undoes };
        self.state.commit(&self.namespace, commit)?;
        for id in std::mem::take(&mut draft.touched) {
            let [old, new] = [&*before, &draft].map(|side| side.rules.get(&id).map(|ranked| &ranked.live.rule));
            old.filter(|old| new.is_none_or(|new| new.then != old.then))
                .into_iter()
                .for_each(|old| set.forget_items(old));
        }
        let set = Arc::new(draft.set_after(&set));
        set.prune_states();
        self.unsaved_progress.store(true, Relaxed);
        *self.current.write() = (Arc::new(draft), set);
        Ok(made)
    }

    /// Hits, scenarios and collections move in memory, so that no request waits for the disk.
    pub(crate) async fn save_progress(self: &Arc<Self>) -> Result<()> {
        if !self.unsaved_progress.swap(false, Relaxed) {
            return Ok(());
        }
        self.alone(|book| {
            let set = book.set();
            let hits: Vec<_> = set.rules().iter().map(|live| (live.rule.id, live.hits())).collect();
            book.state.save_progress(&book.namespace, &hits, &set.states())?;
            match set.take_changed_collections() {
                Some(items) => book.state.save_collections(&book.namespace, &items),
                None => Ok(()),
            }
        })
        .await
    }

    /// On a thread of its own, where a cancelled call cannot stop it halfway.
    async fn alone<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let book = self.clone();
        let work = move || {
            let _changing = book.changing.lock();
            work(&book)
        };
        tokio::task::spawn_blocking(work).await.or_code(Code::Internal, "changing the rules")?
    }
}

impl Rules {
    pub(crate) fn new(recorder: Arc<Recorder>, tabs: Arc<Browsing>, client: &Client) -> Self {
        Self { recorder, tabs, file: ProjectFile::of(client) }
    }

    /// What requests are matched against.
    pub fn set(&self) -> Arc<RuleSet> {
        self.recorder.rules.set()
    }

    /// Tells this namespace's rule ids from another's, outside tapline.
    pub fn fingerprint(&self) -> String {
        self.recorder.redactor.mask(&self.recorder.rules.namespace).replace("[masked:", "").replace(']', "")
    }

    /// The rules with their groups and origins. A clone of it can be edited, to see what a change would do.
    pub fn book(&self) -> Arc<Draft> {
        self.recorder.rules.current.read().0.clone()
    }

    /// All of `edit` or none. Once it returns, the change is on disk and in force in every tab.
    pub async fn change<T: Send + 'static>(
        &self,
        author: Author,
        edit: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let made = self.recorder.rules.alone(move |book| book.commit(&author, edit)).await?;
        self.tabs.intercept_again().await;
        Ok(made)
    }

    /// For after hits or scenarios were set by hand.
    pub async fn progressed(&self) {
        self.recorder.rules.unsaved_progress.store(true, Relaxed);
        self.tabs.intercept_again().await;
    }

    pub(crate) async fn save_progress(&self) {
        if let Err(error) = self.recorder.rules.save_progress().await {
            tracing::error!("{error}");
        }
    }
}
