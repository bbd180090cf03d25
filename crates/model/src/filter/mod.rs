//! The one language for choosing events: `POST /api/* status:5xx -is:mocked since:a4 "free text"`.
//!
//! Every term must hold. `-` negates a term, and a comma lists alternatives.

mod condition;
mod marks;
mod parse;
mod requests;

pub(crate) use parse::is_method;
#[cfg(test)]
mod tests;
mod text_marks;
mod values;
mod words;

use std::fmt;
use std::sync::Arc;

use self::condition::Condition;
pub use self::marks::{Marks, Sieve};
pub use self::requests::{RequestTerm, RequestTest};
pub use self::text_marks::TextMarks;
use crate::{Event, EventId, Millis, serde_as_string};

/// The default filter matches everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    source: String,
    terms: Vec<Term>,
    since: Option<EventId>,
    until: Option<EventId>,
    last: Option<Millis>,
}

#[derive(Clone, Debug)]
struct Term {
    negated: bool,
    any_of: Arc<[Condition]>,
}

impl Filter {
    /// The longest filter, in bytes.
    pub const MAX_LEN: usize = 4096;
    /// The most terms in a filter, counting each alternative.
    pub const MAX_TERMS: usize = 64;

    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    /// Ignores `since:` and `until:`, which only the timeline can turn into a range.
    pub fn matches(&self, event: &Event) -> bool {
        self.matches_in(event, None)
    }

    /// The same for a request whose server is in `country`.
    pub fn matches_in(&self, event: &Event, country: Option<&str>) -> bool {
        self.terms
            .iter()
            .all(|term| term.any_of.iter().any(|condition| condition.holds(event, country)) != term.negated)
    }

    pub fn needs_country(&self) -> bool {
        self.terms
            .iter()
            .flat_map(|term| term.any_of.iter())
            .any(|condition| matches!(condition, Condition::Country(_)))
    }

    /// The latest tab that it names.
    pub fn last_tab(&self) -> Option<crate::TabId> {
        let conditions = self.terms.iter().filter(|term| !term.negated).flat_map(|term| term.any_of.iter());
        conditions.filter_map(|condition| if let Condition::Tab(tab) = condition { Some(*tab) } else { None }).max()
    }

    pub fn since(&self) -> Option<EventId> {
        self.since
    }

    /// How far back a `since:30s` reaches.
    pub fn last(&self) -> Option<Millis> {
        self.last
    }

    pub fn until(&self) -> Option<EventId> {
        self.until
    }

    /// The answer for a request depends on its bodies, so they must be loaded first.
    pub fn needs_bodies(&self) -> bool {
        self.terms.iter().flat_map(|term| term.any_of.iter()).any(|condition| matches!(condition, Condition::Text(..)))
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_string!(Filter);
