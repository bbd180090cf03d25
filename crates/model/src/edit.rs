//! A change to the document of a code editor in a page. Offsets count UTF-16 units, and every line ends in `\n`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PatchId, Target};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Edit {
    /// The page's only editor when absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The hash of the document that it applies to.
    pub hash: String,
    /// In the document's order.
    pub edits: Vec<Splice>,
    /// The hash of the document that it makes.
    pub result: String,
    /// The patch that it takes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts: Option<PatchId>,
}

/// At `start`, `text` takes the place of `was`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Splice {
    pub start: usize,
    pub was: String,
    pub text: String,
}

impl Splice {
    pub fn end(&self) -> usize {
        self.start + self.was.encode_utf16().count()
    }

    /// `None` if they do not fit the document.
    pub fn apply(all: &[Self], document: &str) -> Option<String> {
        let (units, mut edited, mut from): (Vec<_>, _, _) = (document.encode_utf16().collect(), Vec::new(), 0);
        for splice in all {
            edited.extend(units.get(from..splice.start)?.iter().copied().chain(splice.text.encode_utf16()));
            from = splice.end();
        }
        edited.extend(units.get(from..)?);
        String::from_utf16(&edited).ok()
    }

    /// The splices that turn the edited document back. Those that touch are joined, so no two start at one place.
    pub fn undoing(all: &[Self]) -> Vec<Self> {
        let (mut undoing, mut added, mut removed) = (Vec::<Self>::new(), 0, 0);
        for splice in all {
            let start = splice.start + added - removed;
            match undoing.last_mut().filter(|last| last.end() == start) {
                Some(last) => {
                    (last.was, last.text) = (last.was.clone() + &splice.text, last.text.clone() + &splice.was)
                }
                None => undoing.push(Self { start, was: splice.text.clone(), text: splice.was.clone() }),
            }
            added += splice.text.encode_utf16().count();
            removed += splice.end() - splice.start;
        }
        undoing
    }
}
