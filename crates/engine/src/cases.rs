//! Where a namespace keeps its cases. What a case is, only `proof` knows.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tapline_model::{CaseId, Code, Context, Error, Result};
use tapline_store::State;
use tokio::sync::OwnedMutexGuard;

use crate::{Home, fingerprint};

pub struct Cases {
    state: Arc<State>,
    namespace: String,
    home: Home,
    turns: Mutex<HashMap<CaseId, Arc<tokio::sync::Mutex<()>>>>,
}

impl Cases {
    pub(crate) fn new(state: Arc<State>, namespace: String, home: Home) -> Self {
        Self { state, namespace, home, turns: Mutex::default() }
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

    /// Keeps the cookies and storage that a case starts from. They are credentials, so they stay out of its record,
    /// which is shown and exported, in a file that only the user can read. Gives the name to ask for them by.
    pub fn keep_private(&self, data: &impl Serialize) -> Result<String> {
        let name = fingerprint(&format!("{}\n{}\n{}", self.namespace, crate::now(), fastrand::u64(..)));
        let path = self.private_path(&name)?;
        let write = || -> std::io::Result<()> {
            // A temporary file is its owner's alone from the start.
            let mut file = tempfile::NamedTempFile::new_in(self.home.path())?;
            file.write_all(json!(data).to_string().as_bytes())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
            Ok(())
        };
        write().or_code(Code::Storage, "cannot keep the case's cookies and storage")?;
        Ok(name)
    }

    pub fn private<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let doing = "cannot read the case's cookies and storage";
        let bytes = std::fs::read(self.private_path(name)?).or_code(Code::Storage, doing)?;
        serde_json::from_slice(&bytes).or_code(Code::Storage, doing)
    }

    pub fn delete_private(&self, name: &str) -> Result<()> {
        match std::fs::remove_file(self.private_path(name)?) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.or_code(Code::Storage, "cannot delete the case's cookies and storage"),
        }
    }

    fn private_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.home.folder("cases")?.join(name).with_extension("json"))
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
