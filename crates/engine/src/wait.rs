//! Waiting until something holds, and saying what was there instead when it never does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_browser::{Load, QUIET, Tab};
use tapline_model::text::{inline, quote};
use tapline_model::{
    Category, Code, Entry, Error, Event, EventId, Exchange, Kind, Level, Result, Seq, Unseen, UnseenKind, name_of,
    short_url, split_origin,
};
use tapline_page::Check;
use tapline_store::Query;
use tokio::time::{sleep, timeout};

use crate::condition::{Condition, describe_load};
use crate::{Actions, Observed, Span, Timeline};

const POLL: Duration = Duration::from_millis(40);
/// How long one look at the page may take. It outlasts the wait for a stuck frame, so that the rest is still read.
const LOOK: Duration = Duration::from_secs(5);
/// How long the reply waits for the last bodies and source maps.
const GATHERING: Duration = Duration::from_secs(2);
/// How many of the listeners' events that met a wait are told.
const MOST_ADDED: usize = 100;
const IDLE_MS: i64 = 500;
/// How many of the latest requests must be quiet for the network to be idle.
const IDLE_AMONG: usize = 100;

/// Where a wait with no tab counts from, having no action to go by: the start of the latest proxy, or else what met the
/// same condition last time.
#[derive(Default)]
pub(crate) struct Marks {
    start: Seq,
    met: HashMap<String, Seq>,
}

impl From<Seq> for Marks {
    fn from(start: Seq) -> Self {
        Self { start, met: HashMap::new() }
    }
}

impl Marks {
    fn since(&self, condition: &Condition) -> Seq {
        self.met.get(&condition.key()).copied().unwrap_or(self.start)
    }
}

#[derive(Clone)]
pub struct Waits {
    timeline: Timeline,
    actions: Actions,
    pub(crate) marks: Arc<Mutex<Marks>>,
}

pub struct Waited {
    pub took: Duration,
    /// For each condition, what met it; empty where that would only repeat the condition.
    pub seen: Vec<String>,
    /// The events that met the conditions, and what else happened during the wait.
    pub observed: Observed,
}

/// The condition that did not hold when the time was up.
pub struct Unmet {
    condition: String,
    limit: Duration,
    seen: String,
    /// With any of these, it may have held all the same.
    pub unseen: Vec<Unseen>,
}

impl Unmet {
    pub fn message(&self) -> String {
        let mut parts = vec![format!("waited {} ms for {}", self.limit.as_millis(), self.condition)];
        parts.extend([Unseen::list(&self.unseen), self.seen.clone()].into_iter().filter(|part| !part.is_empty()));
        parts.join("; ")
    }

    pub fn error(&self) -> Error {
        if self.unseen.is_empty() {
            Error::new(Code::Timeout, self.message()).hint("if it only needs longer, raise timeout_ms")
        } else if self.unseen.iter().any(|unseen| unseen.kind == UnseenKind::Frame) {
            Error::new(Code::Inconclusive, self.message()).hint("to look for text outside that frame, give a target")
        } else {
            Error::new(Code::Inconclusive, self.message())
        }
    }
}

/// A body gets a moment to follow its headers, so that the reply can show it.
fn is_answered(exchange: &Exchange) -> bool {
    let had_time = |at| exchange.stream.is_some() || crate::now() - at >= QUIET.as_millis() as i64;
    !exchange.is_open() || exchange.response.as_ref().is_some_and(|response| had_time(response.at))
}

impl Waits {
    pub(crate) fn new(timeline: Timeline, actions: Actions) -> Self {
        let marks = Arc::new(Mutex::new(Marks::from(timeline.head())));
        Self { timeline, actions, marks }
    }

    /// The same waits, reading through another client's masks.
    pub(crate) fn reading(&self, timeline: Timeline) -> Self {
        Self { timeline, ..self.clone() }
    }

    /// Waits until all of `conditions` hold at once, or for `limit`. `progress` hears how long it has been.
    pub async fn until(
        &self,
        tab: Option<&Tab>,
        conditions: &[Condition],
        limit: Duration,
        progress: impl Fn(Duration),
    ) -> Result<Result<Waited, Unmet>> {
        let (began, head) = (Instant::now(), self.timeline.head());
        let since = |condition| match tab {
            Some(tab) => self.actions.latest(tab.id()),
            None => self.marks.lock().since(condition),
        };
        let starts: Vec<Seq> = conditions.iter().map(since).collect();
        loop {
            let (mut matched, mut marks, mut seen) = (Vec::new(), Vec::new(), Vec::new());
            let mut unmet = None;
            for (condition, &since) in conditions.iter().zip(&starts) {
                let check = self.check(tab, condition, since, &mut matched).await?;
                if !check.holds {
                    unmet = Some((condition, since, check));
                    break;
                }
                seen.push(check.seen);
                if let (Some(last), None) = (matched.last(), tab) {
                    marks.push((condition.key(), *last));
                }
            }
            let Some((condition, since, Check { seen, mut unseen, .. })) = unmet else {
                self.marks.lock().met.extend(marks);
                let took = began.elapsed();
                return Ok(Ok(Waited { took, seen, observed: self.observed(tab, head, matched).await? }));
            };
            if began.elapsed() >= limit {
                if unseen.is_empty() && !condition.needs().is_empty() {
                    let span = Span { after: since, until: None, tabs: tab.map(|tab| vec![tab.id()]) };
                    unseen = self.timeline.unseen(&span, condition.needs()).await?;
                }
                return Ok(Err(Unmet { condition: condition.to_string(), limit, seen, unseen }));
            }
            progress(began.elapsed());
            // Later looks are further apart, so that a long wait costs the page little.
            sleep(POLL.max(began.elapsed() / 50).min(POLL * 6)).await;
        }
    }

    async fn observed(&self, tab: Option<&Tab>, head: Seq, mut matched: Vec<Seq>) -> Result<Observed> {
        matched.sort_unstable();
        matched.dedup();
        let mut observed = Observed::default();
        if let Some(tab) = tab {
            let _ = timeout(GATHERING, tab.captured()).await;
            self.timeline.hear_from_backends().await;
            let after = matched.first().map_or(head, |first| head.min(first - 1));
            observed = self.timeline.observe(tab.id(), &tab.state().url, after, self.timeline.head()).await?;
        }
        let (told, earlier): (Vec<_>, Vec<_>) = observed
            .events
            .into_iter()
            .partition(|event| event.seq > head || matched.binary_search(&event.seq).is_ok());
        observed.events = told;
        observed.earlier.extend(earlier.into_iter().filter(|event| event.exchange().is_some()));
        self.add_matched(&mut observed, matched).await?;
        self.timeline.with_findings(observed, false, true).await
    }

    /// What a listener saw is told because it was waited for, though nothing ties it to a tab.
    async fn add_matched(&self, observed: &mut Observed, mut matched: Vec<Seq>) -> Result<()> {
        matched.retain(|seq| observed.events.binary_search_by_key(seq, |event| event.seq).is_err());
        let untold = matched.len().saturating_sub(MOST_ADDED);
        observed.more = observed.more.max(untold);
        for event in self.timeline.events_at(&matched[untold..]).await? {
            let mut known = observed.events.iter().chain(&observed.earlier).filter_map(Event::exchange);
            match event.message().map(|message| message.request) {
                Some(id) if !known.any(|exchange| exchange.id == id) => {
                    observed.earlier.extend(self.timeline.read(Query::id(EventId::Request(id))).await?.events);
                }
                Some(_) => {}
                None => observed.elsewhere = observed.elsewhere.saturating_sub(1),
            }
            observed.events.push(event);
        }
        observed.events.sort_by_key(|event| event.seq);
        observed.earlier.retain(|old| observed.events.binary_search_by_key(&old.seq, |event| event.seq).is_err());
        Ok(())
    }

    async fn check_idle(&self, tab: &Tab) -> Result<Check> {
        if self.timeline.capture_off().contains(&Category::Requests) {
            return Ok(Check::unknown(vec![Unseen::capture_off(Category::Requests)]));
        }
        let query = Query {
            kind: Some(Kind::Request),
            tab: Some(tab.id()),
            latest: true,
            limit: Some(IDLE_AMONG),
            ..Query::default()
        };
        // A stream never ends, so for one the response's head is the end.
        let quiet_since = |call: &Exchange| call.ended.or(call.response.as_ref().map(|response| response.at));
        let is_stirring = |event: &Event| {
            event.tab.is_some()
                && event.exchange().is_some_and(|call| quiet_since(call).is_none_or(|at| crate::now() - at < IDLE_MS))
        };
        let (latest, state) = (self.timeline.read(query).await?.events.into_iter().rfind(is_stirring), tab.state());
        let seen = latest.as_ref().map_or("the page is loading".into(), |event| {
            format!("the latest request:{}", line(event, split_origin(&state.url).0))
        });
        Ok(Check::new(latest.is_none() && !state.loading, seen))
    }

    async fn check(
        &self,
        tab: Option<&Tab>,
        condition: &Condition,
        since: Seq,
        matched: &mut Vec<Seq>,
    ) -> Result<Check> {
        let in_tab = || tab.ok_or_else(|| Error::new(Code::NoTab, format!("waiting for {condition} needs a tab")));
        let holds_text = |found: &str, text: &str| found.to_lowercase().contains(&text.to_lowercase());
        let query = |kind| Query { after: since, kind: Some(kind), tab: tab.map(Tab::id), ..Query::default() };
        if let Some(state) = tab.map(Tab::state).filter(|state| state.is_error_page && condition.needs_the_app()) {
            let text = format!("{} did not load", inline(&state.url, 200));
            return Ok(Check::unknown(vec![Unseen::new(UnseenKind::Unreachable, text)]));
        }
        let (query, wanted) = match condition {
            Condition::Text(phrase) => {
                let tab = in_tab()?;
                return look(tab, tab.page().check_text(phrase)).await;
            }
            Condition::Element { target, state, value } => {
                let tab = in_tab()?;
                return look(tab, tab.page().check_element(target, *state, value.as_deref())).await;
            }
            Condition::Url(pattern) => {
                let state = in_tab()?.state();
                return Ok(Check::new(pattern.matches(&state.url), format!("the URL is {}", inline(&state.url, 200))));
            }
            Condition::Load(load) => {
                let state = in_tab()?.state();
                let leaving = state.loading && state.load == Load::Loaded;
                let seen = if leaving {
                    "a navigation is under way".into()
                } else {
                    format!("it got as far as {}", describe_load(state.load))
                };
                return Ok(Check::new(state.load >= *load && !leaving, seen));
            }
            Condition::Idle => return self.check_idle(in_tab()?).await,
            Condition::Painted => {
                let tab = in_tab()?;
                let painted = async { Ok(Check::new(tab.page().vitals().await?.fcp.is_some(), "none has been")) };
                return look(tab, painted).await;
            }
            Condition::Requests { filter, count } => {
                let matching = |keep: fn(&Event) -> bool| {
                    self.timeline.narrow(Query { keep: Some(Box::new(keep)), ..query(Kind::Request) }, filter)
                };
                // A request that a development server passes on counts once, unless the filter means that very hop.
                let first_hops = matching(|event| event.exchange().is_some_and(|call| !call.passed_on)).await?;
                let query = match self
                    .timeline
                    .recorder
                    .timeline
                    .read(Query { limit: Some(1), ..first_hops })
                    .await?
                    .events[..]
                {
                    [] => matching(|event| event.exchange().is_some_and(is_answered)),
                    _ => matching(|event| event.exchange().is_some_and(|call| !call.passed_on && is_answered(call))),
                };
                (query.await?, *count)
            }
            Condition::Messages { text, count } => {
                let text = text.clone();
                let keep = move |event: &Event| {
                    event.message().is_some_and(|message| {
                        message.event.as_ref() == Some(&text) || holds_text(&message.data, &text)
                    })
                };
                (Query { keep: Some(Box::new(keep)), ..query(Kind::Message) }, *count)
            }
            Condition::Error { text } => {
                let text = text.clone();
                let keep = move |event: &Event| {
                    event.console().is_some_and(|entry| entry.level == Level::Error && holds_text(&entry.text, &text))
                };
                (Query { keep: Some(Box::new(keep)), ..query(Kind::Console) }, 1)
            }
        };

        let others = Query {
            after: query.after,
            kind: query.kind,
            tab: query.tab,
            limit: Some(3),
            latest: true,
            ..Query::default()
        };
        let found = self.timeline.recorder.timeline.read(Query { limit: Some(wanted), ..query }).await?.events;
        if found.len() == wanted {
            matched.extend(found.iter().map(|event| event.seq));
            return Ok(Check::new(true, ""));
        }
        if let Some(obstacle) = tab.and_then(Tab::obstacle) {
            return Err(obstacle);
        }
        let url = tab.map(|tab| tab.state().url).unwrap_or_default();
        let latest: String =
            self.timeline.read(others).await?.events.iter().map(|event| line(event, split_origin(&url).0)).collect();
        let seen = match (found.len(), latest.as_str()) {
            (_, "") if tab.is_none() => "no new one of its kind has come".to_owned(),
            (_, "") => "there was none of its kind since the last action".to_owned(),
            (matches, latest) => format!("{matches} matched; the latest of its kind:{latest}"),
        };
        Ok(Check::new(false, seen))
    }
}

/// A page does not answer while it navigates, or runs a long script.
async fn look(tab: &Tab, check: impl Future<Output = Result<Check>>) -> Result<Check> {
    let silent = || Ok(Check::unknown(vec![Unseen::new(UnseenKind::Page, "the page is not answering")]));
    match timeout(LOOK, tab.guard(check)).await {
        Ok(Err(error)) if error.code == Code::Browser => silent(),
        Ok(check) => check,
        Err(_) => silent(),
    }
}

fn line(event: &Event, origin: &str) -> String {
    match &event.entry {
        Entry::Request(exchange) => {
            let unanswered = if exchange.is_open() { "waiting" } else { "failed" };
            let status = exchange.status().map_or(unanswered.to_owned(), |status| status.to_string());
            let mocked = exchange.rule.map(|rule| format!(" mocked by {}", rule.label())).unwrap_or_default();
            format!(
                "\n{} {} {} {status}{mocked}",
                exchange.id,
                exchange.method,
                inline(short_url(&exchange.url, origin), 120)
            )
        }
        Entry::Message(message) => format!("\n{} {}", message.request, inline(&message.data, 120)),
        Entry::Console(entry) => format!("\n{} {} {}", entry.id, name_of(&entry.level), quote(&entry.text, 120)),
        _ => String::new(),
    }
}
