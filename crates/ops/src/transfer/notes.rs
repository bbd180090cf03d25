//! What an import or an export left out or changed, folded by reason.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_formats::Note;
use tapline_model::text::inline;
use tapline_rules::Named;

use crate::text::Text;

const REASONS: usize = 12;
const NAMED: usize = 3;

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Notes {
    pub count: usize,
    /// The first reasons.
    reasons: Vec<Reason>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Reason {
    why: String,
    count: usize,
    /// The first that it is true of.
    about: Vec<String>,
}

impl Notes {
    pub fn of(notes: Vec<Note>) -> Self {
        let (count, mut by_reason) = (notes.len(), Named::<Vec<String>>::new());
        notes.into_iter().for_each(|Note { about, why }| by_reason.entry(why).or_default().push(about));
        let reason = |(why, about): (_, Vec<_>)| Reason {
            why,
            count: about.len(),
            about: about.into_iter().take(NAMED).collect(),
        };
        Self { count, reasons: by_reason.into_iter().take(REASONS).map(reason).collect() }
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |Reason { why, count, about }: &Reason| {
            let more = Some(count - about.len()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            format!("{}{}: {}", inline(&about.join(", "), 300), more.unwrap_or_default(), inline(why, 300))
        };
        let rest = self.count - self.reasons.iter().map(|reason| reason.count).sum::<usize>();
        self.reasons.iter().map(line).chain((rest > 0).then(|| format!("{rest} more, for other reasons"))).collect()
    }

    pub fn render(&self, out: &mut Text, prefix: &str) {
        self.lines().iter().for_each(|line| say!(out, "! {prefix}{line}"));
    }
}
