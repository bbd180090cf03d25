//! Which of a tab's requests a listener's request belongs under, and whether it is that very request.

use std::collections::{BTreeMap, VecDeque};

use tapline_model::{Exchange, Headers, Millis, RequestId, Resource, RuleId, Source, Trace, split_origin};
use tapline_rules::Request;

/// How many traces are remembered, for work that a backend does after it has answered.
const TRACES_KEPT: usize = 512;
/// A request that has waited longer than this is a long poll, and coincides with everything.
const LONGEST_WAIT: Millis = 30_000;
const BROWSERS: [&str; 5] = ["chrom", "google", "msedge", "brave", "vivaldi"];

#[derive(Default)]
pub(crate) struct Join {
    /// The tabs' requests that have no response yet.
    waiting: BTreeMap<RequestId, Waiting>,
    /// The latest last.
    traces: VecDeque<(Trace, RequestId)>,
}

struct Waiting {
    method: String,
    url: String,
    agent: Option<String>,
    started: Millis,
    /// A backend may call out for it, as it would not for an image.
    is_call: bool,
    /// The rule that acted on it in the tab.
    rule: Option<RuleId>,
}

impl Join {
    /// Takes note of each state of a tab's request.
    pub(crate) fn follow(&mut self, exchange: &Exchange) {
        if !exchange.is_waiting() {
            self.waiting.remove(&exchange.id);
        } else {
            let waiting = self.waiting.entry(exchange.id).or_insert_with(|| Waiting {
                method: exchange.method.clone(),
                url: exchange.url.clone(),
                agent: exchange.request_headers.get("user-agent").map(str::to_owned),
                started: exchange.started,
                is_call: exchange.resource.is_api() || exchange.resource == Resource::Document,
                rule: None,
            });
            waiting.rule = exchange.rule.or(exchange.delayed_by).or(waiting.rule);
        }
        let traced = Trace::of(&exchange.request_headers).map(|trace| (trace, exchange.id));
        self.traces.extend(traced.filter(|traced| !self.traces.contains(traced)));
        if self.traces.len() > TRACES_KEPT {
            self.traces.pop_front();
        }
    }

    /// Gives a listener's request its place, as it begins.
    pub(crate) fn place(&self, exchange: &mut Exchange) {
        exchange.caused_by = self.cause(&exchange.request_headers);
        let passed_on = self.originals(&Request::of(exchange)).next().is_some();
        exchange.passed_on = passed_on;
        exchange.during = self.open_at(exchange.started, Millis::MIN).filter(|_| exchange.caused_by.is_none());
    }

    /// Gives it the place that it could not have as it began.
    pub(crate) fn place_again(&self, exchange: &mut Exchange) {
        if let Some(cause) = exchange.caused_by.or_else(|| self.cause(&exchange.request_headers)) {
            (exchange.caused_by, exchange.during) = (Some(cause), None);
        } else if exchange.during.is_none() && exchange.source != Source::Replay {
            exchange.during = self.open_at(exchange.started, 0);
        }
    }

    /// The latest call that is still waiting, and had waited for at least `least` by then.
    fn open_at(&self, at: Millis, least: Millis) -> Option<RequestId> {
        let fits = |waiting: &Waiting| waiting.is_call && (least..LONGEST_WAIT).contains(&(at - waiting.started));
        self.waiting.iter().rev().find(|(_, waiting)| fits(waiting)).map(|(id, _)| *id)
    }

    /// A page may give all its requests one trace. Then the span, or being the only one still waiting, must single one out.
    fn cause(&self, headers: &Headers) -> Option<RequestId> {
        let trace = Trace::of(headers)?;
        let only = |fits: &dyn Fn(&Trace, &RequestId) -> bool| {
            let mut found = self.traces.iter().filter(|(own, id)| own.id == trace.id && fits(own, id));
            found.next().filter(|_| found.next().is_none()).map(|(_, id)| *id)
        };
        only(&|_, _| true)
            .or_else(|| only(&|own, _| *own == trace))
            .or_else(|| only(&|_, id| self.waiting.contains_key(id)))
    }

    /// The tabs' requests that this may be, on its way from the server that they were sent to. A backend's own call has
    /// another user agent.
    fn originals(&self, request: &Request) -> impl Iterator<Item = &Waiting> {
        let (agent, target) = (request.headers.get("user-agent"), split_origin(request.url).1);
        self.waiting.values().filter(move |waiting| {
            let is_same = waiting.method == request.method && split_origin(&waiting.url).1 == target;
            is_same && agent.is_some() && waiting.agent.as_deref() == agent
        })
    }

    /// The rule that has acted on this request once already, in its tab.
    pub(crate) fn spent(&self, request: &Request) -> Option<RuleId> {
        self.originals(request).find_map(|waiting| waiting.rule)
    }

    /// A tab sent this to the listener itself, and has its own record of it.
    pub(crate) fn is_from_tab(&self, request: &Request, program: Option<&str>) -> bool {
        let is_browser = |name: &str| BROWSERS.iter().any(|browser| name.to_lowercase().starts_with(browser));
        let (origin, target) = split_origin(request.url);
        // A reverse proxy has changed the URL by now, but not what the client wrote.
        let host = request.headers.get("host").or(origin.split("://").nth(1));
        let is_same = |waiting: &Waiting| {
            let (own_origin, own_target) = split_origin(&waiting.url);
            waiting.method == request.method
                && target.ends_with(own_target)
                && own_origin.split("://").nth(1) == host
                && waiting.agent.as_deref().is_none_or(|agent| request.headers.get("user-agent") == Some(agent))
        };
        let looks_it = request.headers.get("user-agent").is_some_and(|agent| agent.starts_with("Mozilla/"));
        looks_it && program.is_none_or(is_browser) && self.waiting.values().any(is_same)
    }
}
