//! Recordings whose requests differ only in what is not matched on. They share a rule, which is right as long as
//! that difference did not decide their answers.

use std::collections::{BTreeMap, BTreeSet};

use tapline_rules::{Outcome, Respond, Rule, When};

use crate::Note;

pub(super) struct Alike {
    pub when: Box<When>,
    pub recordings: Vec<Recording>,
}

pub(super) struct Recording {
    pub about: String,
    /// With the values that may be volatile, and may as well be what was asked for.
    /// Absent if it has none.
    pub narrow: Option<Box<When>>,
    /// The secrets in its request, by name.
    pub secrets: BTreeMap<String, String>,
    pub then: Outcome,
}

/// The last rule has all of the answers, for any value; those ahead of it answer the
/// recorded values, if these got different answers.
pub(super) fn rules(Alike { when, recordings }: Alike, warnings: &mut Vec<Note>) -> Vec<Rule> {
    let mut kinds: Vec<Vec<&Recording>> = Vec::new();
    if answers_differ(recordings.iter()) {
        let mut places = BTreeMap::new();
        for recording in &recordings {
            let place = *places.entry(recording.narrow.as_deref().map(super::identity)).or_insert(kinds.len());
            kinds.resize_with(kinds.len().max(place + 1), Vec::new);
            kinds[place].push(recording);
        }
    }
    let mut rules = Vec::new();
    for kind in &kinds {
        if answers_differ(kind.iter().copied()) {
            let what =
                "they are answered in recorded order, though their requests differ in a secret that no rule holds:";
            warnings.extend(Note::naming(&kind[0].about, what, differing_secrets(kind)));
        }
        if let Some(narrow) = kind[0].narrow.as_deref().filter(|_| kinds.len() > 1) {
            rules.push(in_turn(narrow.clone(), kind.iter().map(|recording| recording.then.clone()).collect()));
        }
    }
    rules.push(in_turn(*when, recordings.into_iter().map(|recording| recording.then).collect()));
    rules
}

/// Headers do not count, since many tell the time or name the request.
fn answers_differ<'a>(mut recordings: impl Iterator<Item = &'a Recording>) -> bool {
    let Some(first) = recordings.next() else { return false };
    recordings.any(|other| match (&first.then, &other.then) {
        (Outcome::Respond(Respond { status, body, base64, .. }), Outcome::Respond(other)) => {
            (status, body, base64) != (&other.status, &other.body, &other.base64)
        }
        (first, other) => first != other,
    })
}

fn differing_secrets(recordings: &[&Recording]) -> BTreeSet<String> {
    let names: BTreeSet<&String> = recordings.iter().flat_map(|recording| recording.secrets.keys()).collect();
    let differs =
        |name: &&String| recordings.iter().any(|one| one.secrets.get(*name) != recordings[0].secrets.get(*name));
    names.into_iter().filter(differs).cloned().collect()
}

fn in_turn(when: When, mut steps: Vec<Outcome>) -> Rule {
    // The last is repeated anyway.
    while matches!(&steps[..], [.., before, last] if before == last) {
        steps.pop();
    }
    Rule::new(when, if steps.len() == 1 { steps.remove(0) } else { Outcome::Sequence(steps) })
}
