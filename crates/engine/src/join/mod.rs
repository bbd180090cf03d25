//! Which request a listener's request or a process's report belongs under, and whether it is that very request. It
//! reads no clock and no timeline: all that it knows, it was told.

mod calls;
mod recent;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use tapline_model::{
    EventCause, EventId, Exchange, Headers, Millis, RequestId, Resource, RuleId, Seq, Source, Trace, split_origin,
};
use tapline_rules::Request;

pub(crate) use self::calls::{Caller, Calls};
use self::recent::Recent;

/// How many traces are remembered, for work that a backend does after it has answered.
const TRACES_KEPT: usize = 512;
/// A request that has waited longer than this is a long poll, and coincides with everything.
const LONGEST_WAIT: Millis = 30_000;
const ORPHANS_KEPT: usize = 32;
const BROWSERS: [&str; 5] = ["chrom", "google", "msedge", "brave", "vivaldi"];

#[derive(Default)]
pub(crate) struct Join {
    /// The tabs' requests that have no response yet.
    waiting: BTreeMap<RequestId, Waiting>,
    /// The latest last.
    traces: VecDeque<(Trace, RequestId)>,
    pub recent: Recent,
    /// Requests with a browser's agent and a trace, which ended before any tab had told of that trace.
    orphans: VecDeque<(Seq, Exchange)>,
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

    /// The cause of a listener's request, as it begins.
    pub(crate) fn cause_at_start(&self, exchange: &Exchange) -> Option<EventCause> {
        self.by_trace(&exchange.request_headers).or_else(|| self.by_time(exchange.started, Millis::MIN))
    }

    /// Its cause in a later state. The tab may have told of its request only after the backend had acted on it.
    fn cause_by_now(&self, exchange: &Exchange) -> Option<EventCause> {
        let known = exchange.cause();
        if let Some(EventCause::Trace(_)) = known {
            return known;
        }
        let cause = self.by_trace(&exchange.request_headers).or(known);
        if cause.is_none() && exchange.source != Source::Replay {
            return self.by_time(exchange.started, 0);
        }
        cause
    }

    /// Gives a listener's request its cause in a later state, and tells by that whether it was only passed on.
    pub(crate) fn place(&mut self, seq: Seq, exchange: &mut Exchange) {
        exchange.set_cause(self.cause_by_now(exchange));
        exchange.passed_on |= exchange.source != Source::Replay && self.recent.is_repeated_by(exchange);
        let is_browsers = exchange.request_headers.get("user-agent").is_some_and(|agent| agent.starts_with("Mozilla/"));
        let awaits_tab = exchange.caused_by.is_none() && is_browsers && Trace::of(&exchange.request_headers).is_some();
        if awaits_tab && !exchange.is_open() && exchange.source != Source::Replay {
            let mut state = exchange.clone();
            state.bodies_mut().for_each(|body| body.bytes = Default::default());
            self.orphans.push_back((seq, state));
            if self.orphans.len() > ORPHANS_KEPT {
                self.orphans.pop_front();
            }
        }
    }

    /// Those whose trace a tab has told of by now, to be recorded again.
    pub(crate) fn take_adopted(&mut self) -> Vec<(Seq, Exchange)> {
        let orphans = std::mem::take(&mut self.orphans).into_iter();
        let (adopted, others): (Vec<_>, Vec<_>) =
            orphans.partition(|(_, orphan)| self.by_trace(&orphan.request_headers).is_some());
        self.orphans = others.into();
        adopted
    }

    /// It is a tab's own request once more, as a development server or a gateway passes it on.
    pub(crate) fn is_passed_on(&self, request: &Request) -> bool {
        self.originals(request).next().is_some()
    }

    /// The latest call that is still waiting, and had waited for at least `least` by then.
    fn by_time(&self, at: Millis, least: Millis) -> Option<EventCause> {
        let fits = |waiting: &Waiting| waiting.is_call && (least..LONGEST_WAIT).contains(&(at - waiting.started));
        self.waiting
            .iter()
            .rev()
            .find(|(_, waiting)| fits(waiting))
            .map(|(id, _)| EventCause::During(EventId::Request(*id)))
    }

    fn by_trace(&self, headers: &Headers) -> Option<EventCause> {
        self.with_trace(Trace::of(headers)?)
    }

    /// A page may give all its requests one trace. Then the span, or being the only one still waiting, must single one out.
    pub(crate) fn with_trace(&self, trace: Trace) -> Option<EventCause> {
        let only = |fits: &dyn Fn(&Trace, &RequestId) -> bool| {
            let mut found = self.traces.iter().filter(|(own, id)| own.id == trace.id && fits(own, id));
            found.next().filter(|_| found.next().is_none()).map(|(_, id)| EventCause::Trace(EventId::Request(*id)))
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
