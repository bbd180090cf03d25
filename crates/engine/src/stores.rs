//! The three databases, and the news of any that had to be set aside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tapline_model::{Code, Error, Result};
use tapline_store::{AuditLog, SetAside, State, Traffic, release_reserve, set_aside_if_damaged};

use crate::scratch::{self, Scratch};
use crate::{Calls, Engine, Home};

pub(crate) struct Stores {
    pub state: Arc<State>,
    pub traffic: Traffic,
    pub calls: Arc<Calls>,
    pub scratch: Option<Scratch>,
}

/// It outlasts a failure to open the stores, which may follow it.
#[derive(Default)]
pub(crate) struct Losses {
    errors: parking_lot::Mutex<Vec<Error>>,
    told: AtomicBool,
}

impl Engine {
    /// Opening takes a little room, and `clear` must work on a full disk.
    pub(crate) fn open_stores(&self) -> Result<Stores> {
        match self.open_databases() {
            Err(_) if !self.private && release_reserve(&self.home.path().join("store/traffic.db")) => {
                self.open_databases()
            }
            opened => opened,
        }
    }

    /// Fails unless all traffic so far is on the disk, and there is room for more.
    pub async fn check_disk(&self) -> Result<()> {
        match self.stores.get() {
            Some(stores) => stores.traffic.check().await,
            None => Ok(()),
        }
    }

    fn open_databases(&self) -> Result<Stores> {
        scratch::sweep();
        let scratch = self.private.then(Scratch::new).transpose()?;
        let home = scratch.as_ref().map_or_else(|| self.home.clone(), |scratch| Home::at(scratch.path()));
        let sound = |name, content| {
            let path = home.database(name)?;
            if let Some(SetAside { path: kept, damage }) = set_aside_if_damaged(&path)? {
                let error = Error::new(Code::Storage, format!("{name} was damaged ({damage}), so {content} afresh"));
                let error = error.hint(format!("it is kept as {}; sqlite3's .recover may read it", kept.display()));
                tracing::error!("{error}");
                self.losses.errors.lock().push(error);
            }
            Ok::<_, Error>(path)
        };
        let state = Arc::new(State::open(&sound("state.db", "rules and cases start")?)?);
        let calls = Arc::new(Calls::new(AuditLog::open(&sound("audit.db", "the audit log starts")?)?));
        Ok(Stores { state, calls, traffic: Traffic::open(&sound("traffic.db", "the timeline starts")?)?, scratch })
    }

    /// The databases that this process has set aside. With `only_new`, nothing once it has been asked.
    pub fn losses(&self, only_new: bool) -> Vec<Error> {
        let errors = self.losses.errors.lock();
        let is_old = !errors.is_empty() && self.losses.told.swap(true, Relaxed);
        if is_old && only_new { Vec::new() } else { errors.clone() }
    }
}
