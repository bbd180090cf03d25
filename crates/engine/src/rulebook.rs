//! A namespace's rules: the set that requests are matched against, kept in step with the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use tapline_model::{Code, Context, Error, Result, RuleId};
use tapline_rules::{Plan, Request, Rule, RuleSet};
use tapline_store::State;

const RULE_LIMIT: usize = 100_000;

pub(crate) struct Rulebook {
    state: Arc<State>,
    namespace: String,
    set: RwLock<Arc<RuleSet>>,
    /// Held across a change, so that the set and the database see changes in one order.
    changing: Mutex<()>,
    unsaved_hits: AtomicBool,
}

impl Rulebook {
    pub(crate) fn open(state: Arc<State>, namespace: String) -> Result<Arc<Self>> {
        let set = RwLock::new(Arc::new(RuleSet::new(state.rules(&namespace)?)));
        Ok(Arc::new(Self { state, namespace, set, changing: Mutex::default(), unsaved_hits: AtomicBool::new(false) }))
    }

    pub(crate) fn set(&self) -> Arc<RuleSet> {
        self.set.read().clone()
    }

    pub(crate) fn plan(&self, request: &Request) -> Option<Plan> {
        self.set().plan(request).inspect(|_| self.unsaved_hits.store(true, Relaxed))
    }

    /// Stores `rule` under a new id, ahead of the others.
    pub(crate) async fn add(self: &Arc<Self>, rule: Rule) -> Result<Rule> {
        self.change(move |book| {
            if book.set().iter().count() >= RULE_LIMIT {
                return Err(Error::new(Code::TooLarge, format!("a namespace holds at most {RULE_LIMIT} rules")));
            }
            let rule = book.state.add_rule(&book.namespace, |id| Rule { id, ..rule })?;
            let set = book.set().with(rule.clone());
            *book.set.write() = Arc::new(set);
            Ok(rule)
        })
        .await
    }

    pub(crate) async fn delete(self: &Arc<Self>, ids: Vec<RuleId>) -> Result<()> {
        self.change(move |book| {
            book.state.delete_rules(&book.namespace, &ids)?;
            let set = book.set().without(&ids);
            *book.set.write() = Arc::new(set);
            Ok(())
        })
        .await
    }

    /// Hits are counted in memory, so that no request waits for the disk.
    pub(crate) async fn save_hits(self: &Arc<Self>) -> Result<()> {
        if !self.unsaved_hits.swap(false, Relaxed) {
            return Ok(());
        }
        self.change(|book| {
            let hits: Vec<_> =
                book.set().iter().filter(|(_, hits)| *hits > 0).map(|(rule, hits)| (rule.id, hits)).collect();
            book.state.save_hits(&book.namespace, &hits)
        })
        .await
    }

    /// On a thread of its own, where a cancelled call cannot stop it halfway.
    async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        apply: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let book = self.clone();
        let change = move || {
            let _changing = book.changing.lock();
            apply(&book)
        };
        tokio::task::spawn_blocking(change).await.or_code(Code::Internal, "changing the rules")?
    }
}
