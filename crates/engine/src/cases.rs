//! Where a namespace keeps its cases. What a case is, only the operations know.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tapline_model::{CaseId, Code, Context, Error, Result};
use tapline_store::State;
use tokio::sync::OwnedMutexGuard;

pub struct Cases {
    state: Arc<State>,
    namespace: String,
    turns: Mutex<HashMap<CaseId, Arc<tokio::sync::Mutex<()>>>>,
}

impl Cases {
    pub(crate) fn new(state: Arc<State>, namespace: String) -> Self {
        Self { state, namespace, turns: Mutex::default() }
    }

    pub async fn list<C: DeserializeOwned + Send + 'static>(&self) -> Result<Vec<(CaseId, C)>> {
        self.stored(|state, namespace| state.cases(namespace, None)).await
    }

    pub async fn get<C: DeserializeOwned + Send + 'static>(&self, id: CaseId) -> Result<C> {
        let found = self.stored(move |state, namespace| state.cases(namespace, Some(id))).await?.pop();
        found.map(|(_, case)| case).ok_or_else(|| missing(id))
    }

    pub async fn add(&self, case: &impl Serialize) -> Result<CaseId> {
        let case = json!(case);
        self.stored(move |state, namespace| state.add_case(namespace, &case)).await
    }

    /// `None` forgets it. Its id is not given out again.
    pub async fn replace(&self, id: CaseId, case: Option<&impl Serialize>) -> Result<()> {
        let case = case.map(|case| json!(case));
        let was_there = self.stored(move |state, namespace| state.replace_case(namespace, id, case.as_ref())).await?;
        was_there.then_some(()).ok_or_else(|| missing(id))
    }

    /// Attempts at one case take turns, so that a retry finds the attempt that it repeats.
    pub async fn turn(&self, id: CaseId) -> OwnedMutexGuard<()> {
        let turn = self.turns.lock().entry(id).or_default().clone();
        turn.lock_owned().await
    }

    async fn stored<T: Send + 'static>(
        &self,
        work: impl FnOnce(&State, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (state, namespace) = (self.state.clone(), self.namespace.clone());
        tokio::task::spawn_blocking(move || work(&state, &namespace)).await.or_code(Code::Internal, "keeping cases")?
    }
}

fn missing(id: CaseId) -> Error {
    Error::new(Code::NotFound, format!("there is no case {id}")).next("list them", "cases", json!({}))
}
