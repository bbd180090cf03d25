//! What an exploration has learnt so far, which its workers share.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use tapline_engine::Counted;
use tapline_model::Unseen;

use super::Found;
use super::frontier::Frontier;
use super::suspects::Suspect;

/// How often a failure that did not show in its replay gets another.
const MOST_CHANCES: usize = 2;

#[derive(Default)]
pub struct Notes {
    pub frontier: Frontier,
    pub found: Vec<Found>,
    /// The fingerprints that have been told of, or are being replayed.
    told: HashSet<String>,
    /// By fingerprint: its text, and how many of its replays did not show it.
    pub unconfirmed: BTreeMap<String, (String, usize)>,
    /// By control: the writes that it would have sent.
    pub withheld: BTreeMap<String, BTreeSet<String>>,
    pub avoided: BTreeSet<String>,
    pub routes: BTreeSet<String>,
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

impl Notes {
    pub fn new(seed: u64) -> Self {
        Self { frontier: Frontier::new(seed), ..Self::default() }
    }

    pub fn is_new(&self, suspect: &Suspect) -> bool {
        let is_spent = self.unconfirmed.get(&suspect.fingerprint).is_some_and(|(_, replays)| *replays >= MOST_CHANCES);
        !is_spent && !self.told.contains(&suspect.fingerprint)
    }

    /// Whether it is the caller's to replay.
    pub fn suspect(&mut self, suspect: &Suspect) -> bool {
        let is_new = self.is_new(suspect);
        if is_new {
            self.told.insert(suspect.fingerprint.clone());
            self.unconfirmed.entry(suspect.fingerprint.clone()).or_insert((suspect.text.clone(), 0));
        }
        is_new
    }

    pub fn dismiss(&mut self, suspect: &Suspect) {
        self.told.remove(&suspect.fingerprint);
        self.unconfirmed.entry(suspect.fingerprint.clone()).or_default().1 += 1;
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
