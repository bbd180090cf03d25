//! What an exploration has learnt so far, which its workers share.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tapline_engine::Counted;
use tapline_model::text::inline;
use tapline_model::{Unseen, UnseenKind};

use super::confirm::Replay;
use super::frontier::Frontier;
use super::sight::Sight;
use super::suspects::Suspect;
use super::{Found, MapState};
use crate::step::Step;

/// How often a failure that did not show in its replay gets another.
const MOST_CHANCES: usize = 2;

#[derive(Default)]
pub struct Notes {
    pub frontier: Frontier,
    pub found: Vec<Found>,
    /// The fingerprints that have been told of, or are being replayed.
    told: HashSet<String>,
    /// By fingerprint.
    pub unconfirmed: BTreeMap<String, Unconfirmed>,
    /// By control: the writes that it would have sent.
    pub withheld: BTreeMap<String, BTreeSet<String>>,
    pub avoided: BTreeSet<String>,
    pub routes: BTreeSet<String>,
    pub map: Vec<MapState>,
    /// By state: its index in the map.
    pub places: HashMap<u64, usize>,
    /// The routes that asked for a password.
    pub sign_ins: BTreeSet<String>,
    /// The controls that have had an effect, by their descriptions.
    pub working: HashSet<String>,
    /// The addresses of the pages that had an error as they loaded.
    pub broken: HashSet<String>,
    /// By control: a digest of each thing that its clicks have shown.
    pub shown: HashMap<u64, HashSet<u64>>,
    pub counted: Counted,
    pub unseen: Vec<Unseen>,
    pub actions: usize,
    /// How many workers are in a move, and may yet find more to try.
    pub busy: usize,
}

/// A failure that no replay has shown so far.
pub struct Unconfirmed {
    pub suspect: Suspect,
    pub best: Replay,
    chances_used: usize,
}

impl Unconfirmed {
    /// Why it keeps the exploration from passing. A sign that may have been misread is cleared by a replay that passes, but
    /// an error did happen.
    pub fn doubt(&self) -> Option<Unseen> {
        let text = inline(&self.suspect.text, 160);
        let why = match self.best {
            Replay::Untried => format!("there was no time to replay {text}"),
            Replay::Unfinished => format!("no replay got as far as {text}"),
            Replay::Passed if self.suspect.is_certain => format!("no replay showed {text} again"),
            _ => return None,
        };
        Some(Unseen::new(UnseenKind::Reproduction, why))
    }
}

impl Notes {
    pub fn new(seed: u64) -> Self {
        Self { frontier: Frontier::new(seed), ..Self::default() }
    }

    /// `step` led to it from the state `from`.
    pub fn put_on_map(&mut self, sight: &Sight, from: Option<u64>, step: Option<&Step>) {
        if self.places.contains_key(&sight.state) {
            return;
        }
        let is_direct = step.is_none_or(|step| step.operation == "navigate");
        let from = from.filter(|_| !is_direct).and_then(|state| self.places.get(&state).copied());
        let by = step.map(Step::in_words).unwrap_or_default();
        self.places.insert(sight.state, self.map.len());
        self.map.push(MapState { route: sight.route.clone(), from, by, controls: sight.controls.len() });
    }

    pub fn is_new(&self, suspect: &Suspect) -> bool {
        let is_spent =
            self.unconfirmed.get(&suspect.fingerprint).is_some_and(|known| known.chances_used >= MOST_CHANCES);
        !is_spent && !self.told.contains(&suspect.fingerprint)
    }

    /// Whether it is the caller's to replay.
    pub fn suspect(&mut self, suspect: &Suspect) -> bool {
        let is_new = self.is_new(suspect);
        if is_new {
            self.told.insert(suspect.fingerprint.clone());
            let untried = Unconfirmed { suspect: suspect.clone(), best: Replay::Untried, chances_used: 0 };
            self.unconfirmed.entry(suspect.fingerprint.clone()).or_insert(untried);
        }
        is_new
    }

    pub fn dismiss(&mut self, suspect: &Suspect, replay: Replay) {
        // Another worker may have found it meanwhile, among the signs of its own bug.
        if let Some(known) = self.unconfirmed.get_mut(&suspect.fingerprint) {
            known.chances_used += 1;
            known.best = known.best.max(replay);
            self.told.remove(&suspect.fingerprint);
        }
    }

    pub fn found(&mut self, found: Found) {
        let suspect = &found.suspect;
        for fingerprint in suspect.also.iter().map(|(fingerprint, _)| fingerprint).chain([&suspect.fingerprint]) {
            self.unconfirmed.remove(fingerprint);
            self.told.insert(fingerprint.clone());
        }
        self.found.push(found);
    }

    pub fn miss(&mut self, unseen: impl IntoIterator<Item = Unseen>) {
        for unseen in unseen {
            if self.unseen.iter().all(|known| known.kind != unseen.kind) {
                self.unseen.push(unseen);
            }
        }
    }
}
