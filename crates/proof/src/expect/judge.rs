//! Whether the requests and errors that were seen meet an expectation.

use tapline_findings::shape;
use tapline_model::text::{count, inline};
use tapline_model::{Event, Exchange, Redactor, Unseen, UnseenKind};

use super::Expect;
use crate::Verdict;
use crate::replay::{are_same, json_for};

#[derive(Debug, Default)]
pub struct Judged {
    pub verdict: Verdict,
    /// What met it, or what was there instead.
    pub seen: Vec<String>,
    /// The events that show it.
    pub events: Vec<Event>,
    pub unseen: Vec<Unseen>,
}

/// What the timeline has of the requests that an expectation is about.
#[derive(Clone, Default)]
pub struct Requests {
    /// The latest that match, in order. They are unmasked, so that a secret can be compared.
    pub matching: Vec<Event>,
    /// How many match in all.
    pub total: usize,
    /// Calls that have no response, and that the filter would match if they failed.
    pub undecided: Vec<Event>,
    /// Why there may have been more.
    pub unseen: Vec<Unseen>,
}

/// What the timeline has of a run's errors and crashes.
#[derive(Clone, Default)]
pub struct Errors {
    pub first: Vec<Event>,
    pub total: usize,
    /// Calls of the latest action whose response the page has yet to handle.
    pub undecided: Vec<Event>,
    pub unseen: Vec<Unseen>,
}

impl Judged {
    pub(super) fn passed(seen: Vec<String>, events: Vec<Event>) -> Self {
        Self { verdict: Verdict::Passed, seen, events, unseen: Vec::new() }
    }

    pub(super) fn failed(seen: impl Into<String>, events: Vec<Event>) -> Self {
        Self { verdict: Verdict::Failed, seen: vec![seen.into()], events, unseen: Vec::new() }
    }

    /// Nothing speaks against it, so it passes unless something was missed.
    pub(super) fn unless(unseen: Vec<Unseen>, events: Vec<Event>) -> Self {
        let verdict = Verdict::of(false, &unseen);
        let seen = if unseen.is_empty() { Vec::new() } else { vec![Unseen::list(&unseen)] };
        Self { verdict, seen, events, unseen }
    }
}

pub(super) fn may_yet_fail(calls: &[Event]) -> Option<Unseen> {
    let id = calls.first()?.entry.id()?;
    Some(Unseen::new(UnseenKind::Response, format!("{id} has no response, and may yet fail")))
}

impl Errors {
    pub fn judge(mut self) -> Judged {
        if self.total > 0 {
            return Judged::failed(count(self.total, "error") + ":", self.first);
        }
        self.unseen.extend(may_yet_fail(&self.undecided));
        self.undecided.truncate(1);
        Judged::unless(self.unseen, self.undecided)
    }
}

impl Requests {
    /// The events that it gives are masked.
    pub fn judge(mut self, expect: &Expect, redactor: &Redactor) -> Judged {
        let has_other_status =
            |event: &Event| expect.status.is_some() && event.exchange().and_then(Exchange::status) != expect.status;
        let odd = self.matching.iter().position(has_other_status).map(|index| self.matching.remove(index));
        let Some(event) = odd.or(self.matching.pop()) else {
            if expect.count != Some(0) && self.unseen.is_empty() {
                return Judged::failed("none matched", Vec::new());
            }
            self.undecided.truncate(usize::from(expect.count == Some(0)));
            self.unseen.extend(may_yet_fail(&self.undecided));
            return Judged::unless(self.unseen, self.undecided);
        };
        let mut masked = event.clone();
        redactor.event(&mut masked);
        // Too many stay too many, whatever else was missed.
        if expect.count.is_some_and(|wanted| self.total > wanted || (self.total < wanted && self.unseen.is_empty())) {
            return Judged::failed(format!("{} matched, such as:", self.total), vec![masked]);
        }
        if !self.unseen.is_empty() {
            return Judged::unless(self.unseen, Vec::new());
        }
        let objection = event.exchange().zip(masked.exchange()).map(|(call, masked)| objection(expect, call, masked));
        match objection.transpose().map(Option::flatten) {
            Ok(None) => Judged::passed(Vec::new(), vec![masked]),
            Ok(Some(why)) => Judged::failed(why, vec![masked]),
            Err(unseen) => Judged::unless(vec![unseen], vec![masked]),
        }
    }
}

/// What stands against the response, if anything.
fn objection(expect: &Expect, call: &Exchange, masked: &Exchange) -> Result<Option<String>, Unseen> {
    if expect.status.is_some() && call.status() != expect.status {
        return Ok(Some(call.status().map_or("it has no response".into(), |status| format!("its status is {status}"))));
    }
    if expect.json_at.is_empty() && expect.max_ms.is_none() {
        return Ok(None);
    }
    let (Some(took), Some(body)) = (call.duration_ms(), call.response_body()) else {
        return Ok(Some("it has no whole response".into()));
    };
    if expect.max_ms.is_some_and(|most| took as u64 > most) {
        return Ok(Some(format!("it took {took} ms")));
    }
    if !expect.json_at.is_empty() && (body.truncated || body.missing.is_some()) {
        let why = body.missing.as_deref().unwrap_or("only its beginning was kept");
        return Err(Unseen::new(UnseenKind::Body, format!("its body is not at hand: {why}")));
    }
    let json = json_for(body, &expect.json_at);
    let holds =
        |at: &str, wanted| json.as_ref().and_then(|json| json.pointer(at)).is_some_and(|is| are_same(is, wanted));
    let Some((at, _)) = expect.json_at.iter().find(|(at, wanted)| !holds(at, wanted)) else { return Ok(None) };
    let Some(json) = masked.response_body().and_then(|body| body.json()) else {
        return Ok(Some("its body is not JSON".into()));
    };
    Ok(Some(match json.pointer(at) {
        Some(is) => format!("{} is {}", inline(at, 80), inline(&is.to_string(), 200)),
        None => format!("nothing is at {}; the body's shape is {}", inline(at, 80), shape(&json, 300)),
    }))
}
