//! W3C Trace Context: the trace that a request carries.

use crate::Headers;

/// From `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub id: u128,
    /// The sender's span.
    pub span: u64,
}

impl Trace {
    pub fn of(headers: &Headers) -> Option<Self> {
        Self::parse(headers.get("traceparent")?)
    }

    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.trim().split('-').skip(1);
        let (id, span) =
            (u128::from_str_radix(fields.next()?, 16).ok()?, u64::from_str_radix(fields.next()?, 16).ok()?);
        (id != 0 && span != 0).then_some(Self { id, span })
    }
}

/// As a `traceparent` that asks to be sampled.
impl std::fmt::Display for Trace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "00-{:032x}-{:016x}-01", self.id, self.span)
    }
}
