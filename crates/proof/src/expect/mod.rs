//! Expectations and waits: what they ask, and finding out whether it is so.

mod judge;
mod look;
mod queries;
mod reload;
mod signs;
mod wait;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tapline_engine::Condition;
use tapline_findings::FindingKind;
use tapline_model::text::{count, inline, quote};
use tapline_model::{ElementState, Error, Filter, Result, Target, UrlPattern};
use tapline_page::Phrase;

pub use self::judge::{Errors, Judged, Requests};
pub(crate) use self::reload::{lasting_texts, times_shown};
pub use self::wait::{LoadState, Wait};

/// Check the page, a request, or the absence of errors: passed, failed or inconclusive.
///
/// All that is given must hold. `status`, `json_at` and `max_ms` are about the latest request that matches; with
/// `count`, `status` is about each. `flow_save` keeps it, whether it passed or not.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Expect {
    /// Text that a person can read, as it is written or displayed; with `target`, inside that element.
    pub text: Option<String>,
    /// Take the text in any letter case.
    #[serde(default)]
    pub ignore_case: bool,
    /// An element.
    pub target: Option<Target>,
    /// The state of the target (visible). Text can be `gone` too.
    pub state: Option<ElementState>,
    /// The target's value.
    pub value: Option<String>,
    /// A URL pattern that the tab must be at.
    pub url: Option<UrlPattern>,
    /// A filter, e.g. POST /api/*, for the requests since the tab's latest action.
    pub request: Option<Filter>,
    /// The response's status.
    pub status: Option<u16>,
    /// Values in the response's body by JSON pointer, e.g. {"/items/0/id":7}.
    #[serde(default)]
    pub json_at: Map<String, Value>,
    /// Exactly this many requests match.
    pub count: Option<usize>,
    /// The longest that the request may have taken.
    pub max_ms: Option<u64>,
    /// The most SQL reads and writes that the backend may have run for the tab since its latest action.
    pub max_queries: Option<usize>,
    /// A filter, e.g. is:write orders, for those statements. Alone, it asks that one of them matches.
    pub query: Option<Filter>,
    /// Take requests and statements from the start of the flow or, outside one, from the latest `navigate`.
    #[serde(default)]
    pub whole: bool,
    /// Nothing was thrown or logged as an error, in the page or by a backend for it, since the start of the flow, or the latest `navigate`.
    #[serde(default)]
    pub no_errors: bool,
    /// No error with this text was thrown, logged or swallowed in that time.
    pub no_error: Option<String>,
    /// With `no_errors` or `no_error`: it is inconclusive unless the backend is under `exec`.
    #[serde(default)]
    pub backend: bool,
    /// No action in that time led to a finding of this kind.
    pub no_finding: Option<FindingKind>,
    /// Reload the page: it must show the same, apart from fields and passing messages. With `text`, that as often as before.
    #[serde(default)]
    pub same_after_reload: bool,
    /// How long it gets to come true (5000).
    pub timeout_ms: Option<u64>,
}

/// The arguments about the page, which `expect` and `wait` share.
pub(crate) struct OnPage<'a> {
    pub text: Option<&'a str>,
    pub ignore_case: bool,
    pub target: Option<&'a Target>,
    pub state: Option<ElementState>,
    pub value: Option<&'a str>,
}

impl OnPage<'_> {
    /// With a text, a target only says where to look, unless more than its presence is asked of it.
    fn is_about_text(&self) -> bool {
        let is_presence = matches!(self.state, None | Some(ElementState::Visible | ElementState::Gone));
        self.text.is_some() && self.value.is_none() && is_presence
    }

    fn check(&self) -> Result<()> {
        if self.target.is_none() && (self.value.is_some() || self.state.is_some()) && !self.is_about_text() {
            return Err(Error::invalid("state and value need a target"));
        }
        match self.text {
            Some(text) if text.trim().is_empty() => Err(Error::invalid("text is empty")),
            None if self.ignore_case => Err(Error::invalid("ignore_case needs text")),
            _ => Ok(()),
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        let (target, state) = (self.target.cloned(), self.state.unwrap_or_default());
        let mut conditions = Vec::new();
        if let Some(target) = target.clone().filter(|_| !self.is_about_text()) {
            // A value is also checked in a field that nobody can see, unless that is asked too.
            if self.state == Some(ElementState::Visible) && self.value.is_some() {
                conditions.push(Condition::Element { target: target.clone(), state, value: None });
            }
            conditions.push(Condition::Element { target, state, value: self.value.map(str::to_owned) });
        }
        if let Some(text) = self.text {
            let gone = state == ElementState::Gone;
            conditions.push(Condition::Text(Phrase {
                text: text.into(),
                within: target,
                ignore_case: self.ignore_case,
                gone,
            }));
        }
        conditions
    }
}

impl Expect {
    /// Refuses arguments that do not go together.
    pub fn check(&self) -> Result<()> {
        self.on_page().check()?;
        let about_response = self.status.is_some() || self.max_ms.is_some() || !self.json_at.is_empty();
        let problem = if self.request.is_none()
            && (about_response || self.count.is_some() || (self.whole && !self.is_about_queries()))
        {
            "status, json_at, count, max_ms and whole need request"
        } else if self.count == Some(0) && about_response {
            "with count 0 there is no response to check; narrow the filter instead"
        } else if self.json_at.keys().any(|at| !at.is_empty() && !at.starts_with('/')) {
            "json_at's keys are pointers, such as /items/0/id"
        } else if self.backend && !self.no_errors && self.no_error.is_none() {
            "backend needs no_errors or no_error"
        } else if self.no_error.as_ref().is_some_and(|text| text.trim().is_empty()) {
            "no_error is empty"
        } else if self.describe().is_empty() {
            "expect needs one of text, target, url, request, query, max_queries, no_errors, no_error, no_finding or same_after_reload"
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    pub(crate) fn is_about_queries(&self) -> bool {
        self.query.is_some() || self.max_queries.is_some()
    }

    fn on_page(&self) -> OnPage<'_> {
        OnPage {
            text: self.text.as_deref(),
            ignore_case: self.ignore_case,
            target: self.target.as_ref(),
            state: self.state,
            value: self.value.as_deref(),
        }
    }

    /// What it asks of the page and its address.
    pub(crate) fn conditions(&self) -> Vec<Condition> {
        self.url.clone().map(Condition::Url).into_iter().chain(self.on_page().conditions()).collect()
    }

    /// Each thing that it asks, in words.
    pub fn describe(&self) -> Vec<String> {
        let mut all: Vec<_> = self.conditions().iter().map(ToString::to_string).collect();
        if let Some(filter) = &self.request {
            let how_many = self.count.map_or("a request".into(), |n| count(n, "request"));
            let mut words = vec![how_many, inline(&filter.to_string(), 120)];
            words.extend(self.status.map(|status| format!("with status {status}")));
            for (at, value) in &self.json_at {
                words.push(format!("with {} = {}", inline(at, 80), inline(&value.to_string(), 80)));
            }
            words.extend(self.max_ms.map(|ms| format!("within {ms} ms")));
            all.push(words.join(" "));
        }
        if self.is_about_queries() {
            let how_many =
                self.max_queries.map_or("a query".into(), |most| format!("at most {}", count(most, "query")));
            let filter = self.query.as_ref().map(|filter| format!(" {}", inline(&filter.to_string(), 120)));
            all.push(how_many + &filter.unwrap_or_default());
        }
        if self.no_errors {
            all.push("no errors".into());
        }
        all.extend(self.no_error.iter().map(|text| format!("no error {}", quote(text, 120))));
        all.extend(self.no_finding.map(|kind| format!("no {kind} finding")));
        if self.same_after_reload {
            all.push("the same after a reload".into());
        }
        all
    }
}
