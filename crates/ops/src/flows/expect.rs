//! Checking the page, its requests and its console against what should be.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tapline_engine::{Condition, Namespace, Query, Tab};
use tapline_findings::shape;
use tapline_model::text::{count, inline};
use tapline_model::{
    Category, Code, ElementState, Error, Event, Exchange, Filter, Kind, Level, Result, Target, UrlPattern, is_default,
    name_of, split_origin,
};

use super::reach::{Reach, blind, may_yet_match};
use crate::arguments::check_ms;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::replay::are_same;
use crate::text::Text;
use crate::timeline::line;
use crate::verdict::Verdict;
use crate::{Group, Needs, Spec};

const TIMEOUT_MS: u64 = 5000;
const POLL: Duration = Duration::from_millis(50);

/// Check the page, a request, or the absence of errors: passed, failed or inconclusive.
///
/// All that is given must hold. `status`, `json_at` and `max_ms` are about the latest request that matches; with
/// `count`, `status` is about each. `flow_save` keeps the expectations that passed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Expect {
    /// Visible text; with `target`, inside that element.
    text: Option<String>,
    /// An element.
    target: Option<Target>,
    /// The state of the target (visible). Text can be `gone` too.
    state: Option<ElementState>,
    /// The target's value.
    value: Option<String>,
    /// A URL pattern that the tab must be at.
    url: Option<UrlPattern>,
    /// A filter, e.g. POST /api/*, for the requests since the tab's latest action.
    request: Option<Filter>,
    /// The response's status.
    status: Option<u16>,
    /// Values in the response's body by JSON pointer, e.g. {"/items/0/id":7}.
    #[serde(default)]
    json_at: Map<String, Value>,
    /// Exactly this many requests match.
    count: Option<usize>,
    /// The longest that the request may have taken.
    max_ms: Option<u64>,
    /// Take requests from the start of the flow or, outside one, from the latest `navigate`.
    #[serde(default)]
    whole: bool,
    /// Nothing was thrown or logged as an error since the start of the flow, or the latest `navigate`.
    #[serde(default)]
    no_errors: bool,
    /// How long it gets to come true (5000).
    timeout_ms: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Checked {
    verdict: Verdict,
    expected: Vec<String>,
    /// What was there instead, or why it cannot be told.
    #[serde(default, skip_serializing_if = "is_default")]
    seen: Option<String>,
}

/// Why an expectation did not pass.
type Unmet = Option<(Verdict, String)>;

impl Expect {
    fn on_page(&self) -> Vec<Condition> {
        let shown = Condition::on_page(&self.text, &self.target, self.state.unwrap_or_default(), &self.value);
        self.url.clone().map(Condition::Url).into_iter().chain(shown).collect()
    }

    fn describe(&self) -> Vec<String> {
        let request = self.request.as_ref().map(|filter| {
            let mut words =
                vec![self.count.map_or("a request".into(), |n| count(n, "request")), inline(&filter.to_string(), 120)];
            words.extend(self.status.map(|status| format!("with status {status}")));
            words.extend(
                self.json_at
                    .iter()
                    .map(|(at, value)| format!("with {} = {}", inline(at, 80), inline(&value.to_string(), 80))),
            );
            words.extend(self.max_ms.map(|ms| format!("within {ms} ms")));
            words.join(" ")
        });
        let page = self.on_page().into_iter().map(|condition| condition.to_string());
        page.chain(request).chain(self.no_errors.then(|| "no errors".into())).collect()
    }

    async fn judge(&self, cx: &Context, tab: &Tab) -> Result<Unmet> {
        let (namespace, began) = (cx.namespace()?, Instant::now());
        let (limit, on_page) = (Duration::from_millis(self.timeout_ms.unwrap_or(TIMEOUT_MS)), self.on_page());
        if !on_page.is_empty() {
            match namespace.waits.until(Some(tab), &on_page, limit, |_| {}).await {
                Err(error) if error.code == Code::Timeout => return Ok(Some((Verdict::Failed, error.message))),
                waited => drop(waited?),
            }
        }
        let run = Reach::of_run(cx, tab).await?;
        if let Some(filter) = &self.request {
            let own = Reach { tabs: vec![tab.id()], after: namespace.actions.latest(tab.id()) };
            let reach = if self.whole { &run } else { &own };
            if let Some(why) = blind(namespace, reach.after, &[Category::Requests]).await? {
                return Ok(Some((Verdict::Inconclusive, why)));
            }
            while let Some(unmet) = self.requests(namespace, tab, filter, reach, &run).await? {
                if began.elapsed() >= limit {
                    return Ok(Some(unmet));
                }
                tokio::time::sleep(POLL.max(began.elapsed() / 20)).await;
            }
        }
        if self.no_errors { errors(namespace, tab, &run).await } else { Ok(None) }
    }

    async fn requests(
        &self,
        namespace: &Namespace,
        tab: &Tab,
        filter: &Filter,
        reach: &Reach,
        run: &Reach,
    ) -> Result<Unmet> {
        let latest =
            |reach: &Reach, limit| Query { limit: Some(limit), latest: true, ..reach.query(Kind::Request, |_| true) };
        let matching = async |keep| {
            let (limit, bodies) = (Some(self.count.unwrap_or(1).max(1)), !self.json_at.is_empty());
            let query = Query { count: true, latest: true, limit, bodies, ..reach.query(Kind::Request, keep) };
            namespace.timeline.read_unmasked(namespace.timeline.narrow(query, filter).await?).await
        };
        // A request that a development server passes on counts once, unless the filter means that very hop.
        let mut found = matching(|event| event.exchange().is_some_and(|call| !call.passed_on)).await?;
        if found.events.is_empty() {
            found = matching(|_| true).await?;
        }
        let (matches, origin) = (found.events.len() + found.more, split_origin(&tab.state().url).0.to_owned());
        let failed = |seen| Ok(Some((Verdict::Failed, seen)));
        let has_other_status =
            |event: &Event| self.status.is_some() && event.exchange().and_then(Exchange::status) != self.status;
        let odd = found.events.iter().position(has_other_status).map(|index| found.events.remove(index));
        let Some(event) = odd.or(found.events.pop()) else {
            if self.count == Some(0) {
                let open = may_yet_match(namespace, filter, reach).await?;
                return Ok(
                    open.map(|open| (Verdict::Inconclusive, format!("this may yet fail:\n{}", line(&open, &origin))))
                );
            }
            let before =
                namespace.timeline.read(namespace.timeline.narrow(latest(run, 1), filter).await?).await?.events.pop();
            let others = namespace.timeline.read(latest(reach, 3)).await?.events;
            return failed(match before.and_then(|event| event.entry.id()) {
                Some(id) => format!("none matched since the last action; {id} did before it, which `whole` takes in"),
                None if others.is_empty() => "there was no request since the last action".into(),
                None => others
                    .iter()
                    .fold("none matched; the latest:".into(), |all, event| format!("{all}\n{}", line(event, &origin))),
            });
        };
        let mut masked = event.clone();
        namespace.redactor().event(&mut masked);
        let row = line(&masked, &origin);
        if self.count.is_some_and(|wanted| wanted != matches) {
            return failed(format!("{matches} matched, such as:\n{row}"));
        }
        let unmet = event.exchange().zip(masked.exchange()).and_then(|(call, masked)| self.response(call, masked));
        Ok(unmet.map(|(verdict, why)| (verdict, format!("{why}\n{row}"))))
    }

    fn response(&self, call: &Exchange, masked: &Exchange) -> Unmet {
        let failed = |why: String| Some((Verdict::Failed, why));
        if self.status.is_some() && call.status() != self.status {
            return failed(
                call.status().map_or("it has no response".into(), |status| format!("its status is {status}")),
            );
        }
        if self.json_at.is_empty() && self.max_ms.is_none() {
            return None;
        }
        let (Some(took), Some(body)) = (call.duration_ms(), call.response_body()) else {
            return failed("it has no whole response".into());
        };
        if self.max_ms.is_some_and(|most| took as u64 > most) {
            return failed(format!("it took {took} ms"));
        }
        if !self.json_at.is_empty() && (body.truncated || body.missing.is_some()) {
            let why = body.missing.as_deref().unwrap_or("only its beginning was kept");
            return Some((Verdict::Inconclusive, format!("its body is not at hand: {why}")));
        }
        let json = body.json();
        let differs = |(at, wanted): &(&String, &Value)| {
            !json.as_ref().and_then(|json| json.pointer(at)).is_some_and(|is| are_same(is, wanted))
        };
        let (at, _) = self.json_at.iter().find(differs)?;
        failed(match masked.response_body()?.json() {
            None => "its body is not JSON".into(),
            Some(json) => match json.pointer(at) {
                Some(is) => format!("{} is {}", inline(at, 80), inline(&is.to_string(), 200)),
                None => format!("nothing is at {}; the body's shape is {}", inline(at, 80), shape(&json, 300)),
            },
        })
    }
}

async fn errors(namespace: &Namespace, tab: &Tab, run: &Reach) -> Result<Unmet> {
    let _ = tokio::time::timeout(Duration::from_secs(2), tab.captured()).await;
    let keep = |event: &Event| event.console().is_some_and(|entry| entry.level == Level::Error && !entry.about_request);
    let found =
        namespace.timeline.read(Query { limit: Some(3), count: true, ..run.query(Kind::Console, keep) }).await?;
    if found.events.is_empty() {
        let why = blind(namespace, run.after, &[Category::Console, Category::Errors]).await?;
        return Ok(why.map(|why| (Verdict::Inconclusive, why)));
    }
    let (url, heading) = (tab.state().url, count(found.events.len() + found.more, "error") + ":");
    let seen = found.events.iter().fold(heading, |all, event| format!("{all}\n{}", line(event, split_origin(&url).0)));
    Ok(Some((Verdict::Failed, seen)))
}

impl Operation for Expect {
    const SPEC: Spec = Spec::reads("expect", Group::Flows)
        .needs(Needs::Tab)
        .kept()
        .example(r#"{"request":"POST /api/renew","status":200,"json_at":{"/plan":"team"}}"#);
    type Output = Checked;

    fn check(&self, _: &Context) -> Result<()> {
        check_ms("timeout_ms", self.timeout_ms)?;
        let about_text = self.text.is_some() && matches!(self.state, Some(ElementState::Visible | ElementState::Gone));
        let about_response = self.status.is_some() || self.max_ms.is_some() || !self.json_at.is_empty();
        let problem = match () {
            () if self.target.is_none() && (self.value.is_some() || (self.state.is_some() && !about_text)) => {
                "state and value need a target"
            }
            () if self.request.is_none() && (about_response || self.count.is_some() || self.whole) => {
                "status, json_at, count, max_ms and whole need request"
            }
            () if self.count == Some(0) && about_response => {
                "with count 0 there is no response to check; narrow the filter instead"
            }
            () if self.json_at.keys().any(|at| !at.is_empty() && !at.starts_with('/')) => {
                "json_at's keys are pointers, such as /items/0/id"
            }
            () if self.text.as_ref().is_some_and(|text| text.trim().is_empty()) => "text is empty",
            () if self.describe().is_empty() => "expect needs one of text, target, url, request or no_errors",
            () => return Ok(()),
        };
        Err(Error::invalid(problem))
    }

    async fn run(self, cx: &Context) -> Result<Checked> {
        let (verdict, seen) = self.judge(cx, &*cx.tab()?).await?.unzip();
        Ok(Checked { verdict: verdict.unwrap_or(Verdict::Passed), expected: self.describe(), seen })
    }
}

impl Output for Checked {
    fn render(&self, out: &mut Text) {
        match &self.seen {
            None => say!(out, "passed: {}", self.expected.join(" and ")),
            Some(seen) => {
                say!(out, "! {}: expected {}", name_of(&self.verdict), self.expected.join(" and "));
                out.block(seen);
            }
        }
    }

    fn is_failure(&self) -> bool {
        self.verdict != Verdict::Passed
    }
}
