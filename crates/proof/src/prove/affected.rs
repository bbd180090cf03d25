//! Which flows a change may affect, by what each ran when it last passed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tapline_engine::Counted;

use super::change::ChangedFile;
use super::kind::Kind;

pub(super) const MEMO: &str = "ran";
const DOCUMENTS: [&str; 4] = [".md", ".txt", ".rst", ".gitignore"];

/// By a digest of the flow or the case, so that one that has been edited is new.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index(pub BTreeMap<String, Ran>);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ran {
    called: BTreeSet<String>,
    /// A page loads most of its app, whatever is done in it.
    loaded: BTreeSet<String>,
}

impl Ran {
    pub fn of(counted: &Counted) -> Self {
        let (called, loaded): (Vec<_>, Vec<_>) = counted.files.iter().partition(|(_, runs)| runs.was_called);
        let names = |files: Vec<(&String, _)>| files.into_iter().map(|(file, _)| file.clone()).collect();
        Self { called: names(called), loaded: names(loaded) }
    }
}

impl Index {
    /// For each file: those that called into it, or else those that loaded it, or else, as nothing is known of it, all.
    pub fn affects(&self, key: &str, changed: &[ChangedFile]) -> bool {
        let Some(own) = self.0.get(key) else { return true };
        let may_matter = |file: &&ChangedFile| match file.kind {
            Kind::Other => !DOCUMENTS.iter().any(|ending| file.path.ends_with(ending)),
            Kind::Test(_) => own.called.contains(&file.path) || own.loaded.contains(&file.path),
            _ => true,
        };
        changed.iter().filter(may_matter).any(|ChangedFile { path, .. }| {
            if self.0.values().any(|ran| ran.called.contains(path)) {
                own.called.contains(path)
            } else {
                own.loaded.contains(path) || self.0.values().all(|ran| !ran.loaded.contains(path))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flow_is_left_out_only_for_files_that_others_are_known_to_run() {
        let ran = |called: &str, loaded: &str| Ran { called: [called.into()].into(), loaded: [loaded.into()].into() };
        let index = Index([("a".into(), ran("a.js", "b.js")), ("b".into(), ran("b.js", "rates.js"))].into());
        let affected = |path: &str| {
            let changed = [ChangedFile { path: path.into(), kind: Kind::of(path), ..ChangedFile::default() }];
            ["a", "b", "new"].into_iter().filter(|key| index.affects(key, &changed)).collect::<Vec<_>>()
        };
        assert_eq!(affected("b.js"), ["b", "new"]);
        assert_eq!(affected("rates.js"), ["b", "new"]);
        assert_eq!(affected("style.css"), ["a", "b", "new"]);
        assert_eq!(affected("README.md"), ["new"]);
    }
}
