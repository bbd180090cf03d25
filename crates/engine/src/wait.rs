//! Waiting until something holds, and saying what was there instead when it never does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_browser::{Load, QUIET, Tab};
use tapline_model::text::{inline, quote};
use tapline_model::{
    Code, Entry, Error, Event, EventId, Exchange, Kind, Level, Result, Seq, name_of, short_url, split_origin,
};
use tapline_page::Check;
use tapline_store::Query;
use tokio::time::{sleep, timeout};

use crate::condition::{Condition, describe_load};
use crate::{Actions, Observed, Timeline};

const POLL: Duration = Duration::from_millis(40);
/// How long one look at the page may take.
const LOOK: Duration = Duration::from_secs(2);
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
    /// The events that met the conditions, and what else happened during the wait.
    pub observed: Observed,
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

    /// Waits until all of `conditions` hold at once. `progress` hears how long it has been.
    pub async fn until(
        &self,
        tab: Option<&Tab>,
        conditions: &[Condition],
        limit: Duration,
        progress: impl Fn(Duration),
    ) -> Result<Waited> {
        let (began, head) = (Instant::now(), self.timeline.head());
        let since = |condition| match tab {
            Some(tab) => self.actions.latest(tab.id()),
            None => self.marks.lock().since(condition),
        };
        let starts: Vec<Seq> = conditions.iter().map(since).collect();
        loop {
            let (mut matched, mut marks, mut unmet) = (Vec::new(), Vec::new(), None);
            for (condition, &since) in conditions.iter().zip(&starts) {
                let check = self.check(tab, condition, since, &mut matched).await?;
                if !check.holds {
                    unmet = Some((condition, check.seen));
                    break;
                }
                marks.extend(matched.last().filter(|_| tab.is_none()).map(|last| (condition.key(), *last)));
            }
            match unmet {
                None => {
                    self.marks.lock().met.extend(marks);
                    return self.waited(tab, began.elapsed(), head, matched).await;
                }
                Some((condition, seen)) if began.elapsed() >= limit => {
                    let message = format!("waited {} ms for {condition}; {seen}", limit.as_millis());
                    return Err(Error::new(Code::Timeout, message).hint("if it only needs longer, raise timeout_ms"));
                }
                Some(_) => progress(began.elapsed()),
            }
            // Later looks are further apart, so that a long wait costs the page little.
            sleep(POLL.max(began.elapsed() / 50).min(POLL * 6)).await;
        }
    }

    async fn waited(&self, tab: Option<&Tab>, took: Duration, head: Seq, mut matched: Vec<Seq>) -> Result<Waited> {
        matched.sort_unstable();
        matched.dedup();
        let mut observed = Observed::default();
        if let Some(tab) = tab {
            let _ = timeout(LOOK, tab.captured()).await;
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
        Ok(Waited { took, observed: self.timeline.with_findings(observed, false, true).await? })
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
        Ok(Check { holds: latest.is_none() && !state.loading, seen })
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
        let (query, wanted) = match condition {
            Condition::Text { text, within, gone } => {
                let tab = in_tab()?;
                let check = look(tab, tab.page().check_text(text, within.as_ref())).await?;
                return Ok(match check {
                    Some(check) if *gone => Check { holds: !check.holds, seen: "it is still there".into() },
                    check => check.unwrap_or_else(unanswered),
                });
            }
            Condition::Element { target, state, value } => {
                let tab = in_tab()?;
                return Ok(look(tab, tab.page().check_element(target, *state, value.as_deref()))
                    .await?
                    .unwrap_or_else(unanswered));
            }
            Condition::Url(pattern) => {
                let state = in_tab()?.state();
                return Ok(Check {
                    holds: pattern.matches(&state.url),
                    seen: format!("the URL is {}", inline(&state.url, 200)),
                });
            }
            Condition::Load(load) => {
                let state = in_tab()?.state();
                let leaving = state.loading && state.load == Load::Loaded;
                let seen = if leaving {
                    "a navigation is under way".into()
                } else {
                    format!("it got as far as {}", describe_load(state.load))
                };
                return Ok(Check { holds: state.load >= *load && !leaving, seen });
            }
            Condition::Idle => return self.check_idle(in_tab()?).await,
            Condition::Painted => {
                let tab = in_tab()?;
                let painted = async {
                    Ok(Check { holds: tab.page().vitals().await?.fcp.is_some(), seen: "none has been".into() })
                };
                return Ok(look(tab, painted).await?.unwrap_or_else(unanswered));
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
            return Ok(Check { holds: true, seen: String::new() });
        }
        if let Some(obstacle) = tab.and_then(Tab::obstacle) {
            return Err(obstacle);
        }
        if let Some(off) = self.timeline.capture_off().into_iter().find(|off| condition.needs(*off)) {
            return Ok(Check { holds: false, seen: format!("capture is off for {}", name_of(&off)) });
        }
        let url = tab.map(|tab| tab.state().url).unwrap_or_default();
        let latest: String =
            self.timeline.read(others).await?.events.iter().map(|event| line(event, split_origin(&url).0)).collect();
        let seen = match (found.len(), latest.as_str()) {
            (_, "") if tab.is_none() => "no new one of its kind has come".to_owned(),
            (_, "") => "there was none of its kind since the last action".to_owned(),
            (matches, latest) => format!("{matches} matched; the latest of its kind:{latest}"),
        };
        Ok(Check { holds: false, seen })
    }
}

/// `None` when the page does not answer, as while it navigates.
async fn look(tab: &Tab, check: impl Future<Output = Result<Check>>) -> Result<Option<Check>> {
    match timeout(LOOK, tab.guard(check)).await {
        Ok(Err(error)) if error.code == Code::Browser => Ok(None),
        Ok(check) => check.map(Some),
        Err(_) => Ok(None),
    }
}

fn unanswered() -> Check {
    Check { holds: false, seen: "the page is not answering".into() }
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
