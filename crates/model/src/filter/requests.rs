//! A filter as those read it who must say the same in another language, such as an exported test.

use std::ops::RangeInclusive;

use super::Filter;
use super::condition::{Condition, State};
use crate::{Source, UrlPattern};

/// It holds if any of its tests does, or with `negated` if none does.
pub struct RequestTerm<'a> {
    pub negated: bool,
    pub any_of: Vec<RequestTest<'a>>,
}

pub enum RequestTest<'a> {
    Method(&'a str),
    Url(&'a UrlPattern),
    Status(RangeInclusive<u16>),
    Failed,
    Source(Source),
    Other,
}

impl Filter {
    /// All but `since:` and `until:`.
    pub fn request_terms<'a>(&'a self) -> Vec<RequestTerm<'a>> {
        let test = |condition: &'a Condition| match condition {
            Condition::Method(method) => RequestTest::Method(method),
            Condition::Url(pattern) => RequestTest::Url(pattern),
            Condition::Status(range) => RequestTest::Status(range.clone()),
            Condition::Is(State::Failed) => RequestTest::Failed,
            Condition::Source(source) => RequestTest::Source(*source),
            Condition::App(_) => RequestTest::Source(Source::Proxy),
            _ => RequestTest::Other,
        };
        let terms = self.terms.iter();
        terms
            .map(|term| RequestTerm { negated: term.negated, any_of: term.any_of.iter().map(test).collect() })
            .collect()
    }
}
