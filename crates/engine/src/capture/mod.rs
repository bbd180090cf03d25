//! What gets onto a namespace's timeline, and how long it stays.

mod import;
mod resend;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tapline_browser::TabHost;
use tapline_model::{Category, Entry, Gap, Result, name_of};
use tapline_store::Retention;

use crate::{Recorder, Settings};

pub struct Capture {
    recorder: Arc<Recorder>,
    /// The settings last applied, so that only a change in them overrides what an operation has set since.
    applied: Mutex<(Retention, Vec<Category>)>,
}

impl Capture {
    pub(crate) fn new(recorder: Arc<Recorder>, settings: &Settings) -> Self {
        *recorder.capture_off.write() = settings.capture_off.iter().copied().collect();
        Self { recorder, applied: Mutex::new((settings.retention(), settings.capture_off.clone())) }
    }

    pub(crate) async fn apply(&self, settings: &Settings) -> Result<()> {
        let asked = (settings.retention(), settings.capture_off.clone());
        let (retention, capture_off) = std::mem::replace(&mut *self.applied.lock(), asked.clone());
        if asked.1 != capture_off {
            self.set_off(asked.1.into_iter().collect());
        }
        if asked.0 != retention {
            self.recorder.timeline.set_retention(asked.0).await?;
        }
        Ok(())
    }

    pub fn off(&self) -> BTreeSet<Category> {
        self.recorder.capture_off()
    }

    /// What is switched off leaves a gap on the timeline, so that its silence is not taken for calm.
    pub fn set_off(&self, off: BTreeSet<Category>) {
        let before = std::mem::replace(&mut *self.recorder.capture_off.write(), off.clone());
        let newly: Vec<String> = off.difference(&before).map(name_of).collect();
        if !newly.is_empty() {
            let gap = Gap { reason: format!("capture was switched off for {}", newly.join(", ")), dropped: None };
            self.recorder.record(None, crate::now(), Entry::Gap(gap));
        }
    }
}
