//! Gathering the evidence for an expectation, again and again until it holds or its time is up.

use std::time::{Duration, Instant};

use tapline_engine::{Client, Namespace, Query, Span, Tab, Timeline};
use tapline_model::text::inline;
use tapline_model::{
    Body, Category, Cause, CodeEvent, ConsoleEntry, Entry, Event, Exchange, Filter, Kind, Level, RequestTest, Response,
    Result, Source, TabEvent, Unseen, UnseenKind,
};

use super::queries::{Queries, unseen_servers};
use super::{Errors, Expect, Judged, Requests};
use crate::Verdict;
use crate::record::opens_page;

pub(super) const TIMEOUT_MS: u64 = 5000;
const POLL: Duration = Duration::from_millis(50);
/// How long the page gets to show that it has reported all its errors.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_SHOWN: usize = 3;

pub(super) struct Look<'a> {
    pub expect: &'a Expect,
    pub namespace: &'a Namespace,
    pub tab: &'a Tab,
    /// All of a flow's run; outside one, the tab and its popups since its latest `navigate`.
    pub run: Span,
    last_action: Span,
}

impl Expect {
    pub async fn judge(&self, namespace: &Namespace, client: &Client, tab: &Tab) -> Result<Judged> {
        let problems = namespace.actions.code_problems(tab).await;
        let unseen: Vec<_> = problems.iter().filter_map(Unseen::of_code).collect();
        if problems.iter().any(CodeEvent::is_stale) {
            return Ok(Judged::unless(unseen, Vec::new()));
        }
        let judged = self.judge_what_runs(namespace, client, tab).await?;
        Ok(if judged.verdict == Verdict::Passed && !unseen.is_empty() {
            Judged::unless(unseen, Vec::new())
        } else {
            judged
        })
    }

    async fn judge_what_runs(&self, namespace: &Namespace, client: &Client, tab: &Tab) -> Result<Judged> {
        let (began, limit) = (Instant::now(), Duration::from_millis(self.timeout_ms.unwrap_or(TIMEOUT_MS)));
        let mut met = Judged::passed(Vec::new(), Vec::new());
        let conditions = self.conditions();
        if !conditions.is_empty() {
            match namespace.waits.until(Some(tab), &conditions, limit, |_| {}).await? {
                Ok(waited) => met.seen.extend(waited.seen.into_iter().filter(|seen| !seen.is_empty())),
                Err(unmet) => {
                    let verdict = Verdict::of(unmet.unseen.is_empty(), &unmet.unseen);
                    return Ok(Judged {
                        verdict,
                        seen: vec![unmet.message()],
                        events: Vec::new(),
                        unseen: unmet.unseen,
                    });
                }
            }
        }
        let is_about_errors = self.no_errors || self.no_error.is_some();
        if self.request.is_none() && !is_about_errors && self.no_finding.is_none() && !self.is_about_queries() {
            return Ok(met);
        }
        let last_action = Span { after: namespace.actions.latest(tab.id()), until: None, tabs: Some(vec![tab.id()]) };
        let look =
            Look { expect: self, namespace, tab, run: run_of(&namespace.timeline, client, tab).await?, last_action };
        let pause = || tokio::time::sleep(POLL.max(began.elapsed() / 20));
        // Only a response that is yet to come can mend what was missed.
        let may_change = |judged: &Judged| {
            began.elapsed() < limit && judged.unseen.iter().all(|unseen| unseen.kind == UnseenKind::Response)
        };
        if let Some(filter) = &self.request {
            loop {
                let requests = look.requests(filter).await?;
                let none_matched = requests.total == 0;
                let judged = requests.judge(self, namespace.redactor());
                match judged.verdict {
                    Verdict::Passed => break met.events = judged.events,
                    _ if may_change(&judged) => pause().await,
                    Verdict::Failed if none_matched => return look.explain_no_match(filter).await,
                    _ => return Ok(judged),
                }
            }
        }
        while self.is_about_queries() {
            let judged = look.queries().await?.judge(self.max_queries);
            match judged.verdict {
                Verdict::Passed => {
                    met.seen.extend(judged.seen);
                    met.events.extend(judged.events);
                    break;
                }
                // Too many stay too many.
                Verdict::Failed if self.max_queries.is_some() => return Ok(judged),
                _ if may_change(&judged) => pause().await,
                _ => return Ok(judged),
            }
        }
        if is_about_errors || self.no_finding.is_some() {
            loop {
                let judged = look.signs().await?;
                match judged.verdict {
                    Verdict::Passed => break,
                    Verdict::Inconclusive if may_change(&judged) => pause().await,
                    _ => return Ok(judged),
                }
            }
        }
        Ok(met)
    }
}

impl Look<'_> {
    fn span(&self) -> &Span {
        if self.expect.whole { &self.run } else { &self.last_action }
    }

    /// The browser's own error page makes no request and throws nothing.
    fn page_not_loaded(&self) -> Option<Unseen> {
        let state = self.tab.state();
        let text = format!("{} did not load", inline(&state.url, 200));
        state.is_error_page.then(|| Unseen::new(UnseenKind::Unreachable, text))
    }

    async fn requests(&self, filter: &Filter) -> Result<Requests> {
        let (timeline, span) = (&self.namespace.timeline, self.span());
        // These are read first, so that a call that fails between the two readings is in one of them.
        let undecided = if self.expect.count == Some(0) { self.may_yet_match(filter).await? } else { Vec::new() };
        let matching = async |keep| {
            let (limit, bodies) = (Some(self.expect.count.unwrap_or(1).max(1)), !self.expect.json_at.is_empty());
            let query = Query { count: true, latest: true, limit, bodies, ..span.query(Kind::Request, keep) };
            timeline.read_unmasked(timeline.narrow(query, filter).await?).await
        };
        // A request that a development server passes on counts once, unless the filter means that very hop.
        let mut found = matching(|event| event.exchange().is_some_and(|call| !call.passed_on)).await?;
        if found.events.is_empty() {
            found = matching(|_| true).await?;
        }
        let mut unseen = timeline.unseen(span, &[Category::Requests]).await?;
        unseen.extend(self.page_not_loaded().filter(|_| self.expect.count == Some(0)));
        if self.expect.count.is_some() || found.events.is_empty() {
            unseen.extend(self.unwatched_source(filter).filter(|_| found.events.is_empty()));
            unseen.extend(self.unsearched_body(filter).await?);
        }
        Ok(Requests { total: found.events.len() + found.more, matching: found.events, undecided, unseen })
    }

    async fn queries(&self) -> Result<Queries> {
        let (timeline, span) = (&self.namespace.timeline, self.span());
        let mut undecided = timeline.read(span.query(Kind::Request, is_unanswered)).await?.events;
        undecided.retain(|event| event.tab.is_some());
        timeline.hear_from_backends().await;
        let for_tab = || span.query(Kind::Statement, |event| event.tab.is_some());
        let filter = self.expect.query.clone().unwrap_or_default();
        let mut queries = Queries { undecided, ..Queries::default() };
        queries.matching = timeline.read(timeline.narrow(for_tab(), &filter).await?).await?.events;
        if !filter.is_empty() {
            let all = timeline.read_unmasked(for_tab()).await?.events;
            queries.uncertain = all.iter().filter_map(Event::statement).map(|statement| statement.more as usize).sum();
            for event in &mut queries.matching {
                if let Entry::Statement(statement) = &mut event.entry {
                    statement.more = 0;
                }
            }
        }
        queries.unseen = timeline.unseen(span, &[Category::Statements]).await?;
        queries.unseen.extend(self.page_not_loaded());
        let calls = timeline.read_unmasked(span.query(Kind::Request, |_| true)).await?.events;
        queries.unseen.extend(unseen_servers(&calls, |port| self.namespace.processes.sql_sight(port)));
        Ok(queries)
    }

    async fn may_yet_match(&self, filter: &Filter) -> Result<Vec<Event>> {
        let timeline = &self.namespace.timeline;
        let mut waiting = timeline.read(self.span().query(Kind::Request, is_unanswered)).await?.events;
        let matches = timeline.narrow(Query::default(), filter).await?.keep;
        waiting.retain(|event| {
            let mut failed = event.clone();
            if let Entry::Request(call) = &mut failed.entry {
                call.response = Some(Response { status: 500, ..Response::default() });
                (call.ended, call.failure) = (Some(call.started), None);
            }
            filter.needs_bodies() || matches.as_ref().is_none_or(|matches| matches(&failed))
        });
        Ok(waiting)
    }

    /// The filter is only about a backend's calls, and nothing is there to see them.
    fn unwatched_source(&self, filter: &Filter) -> Option<Unseen> {
        let is_unwatched = |test: &RequestTest| match test {
            RequestTest::Source(source @ (Source::Proxy | Source::Server | Source::Process)) => {
                !self.namespace.serves(*source)
            }
            _ => false,
        };
        let is_blind = filter.request_terms().iter().any(|term| !term.negated && term.any_of.iter().all(is_unwatched));
        is_blind.then(|| Unseen::new(UnseenKind::Backend, "no proxy or mock server is running that could have seen it"))
    }

    /// The filter looks for text, and a call's body is not all there to be searched.
    async fn unsearched_body(&self, filter: &Filter) -> Result<Option<Unseen>> {
        if !filter.needs_bodies() {
            return Ok(None);
        }
        let is_partial = |event: &Event| {
            let lacks = |body: &Body| body.truncated || body.missing.is_some();
            let calls = event.exchange().filter(|call| call.resource.is_api() && call.stream.is_none());
            calls.is_some_and(|call| lacks(&call.request_body) || call.response_body().is_some_and(lacks))
        };
        let query = Query { limit: Some(1), ..self.span().query(Kind::Request, is_partial) };
        let id = self.namespace.timeline.read(query).await?.events.first().and_then(|event| event.entry.id());
        Ok(id.map(|id| {
            Unseen::new(UnseenKind::Body, format!("{id}'s body was not kept whole, so it cannot be searched"))
        }))
    }

    async fn explain_no_match(&self, filter: &Filter) -> Result<Judged> {
        let timeline = &self.namespace.timeline;
        let latest =
            |span: &Span, limit| Query { limit: Some(limit), latest: true, ..span.query(Kind::Request, |_| true) };
        let earlier = timeline.read(timeline.narrow(latest(&self.run, 1), filter).await?).await?.events;
        if let Some(id) = earlier.first().and_then(|event| event.entry.id()) {
            let seen = format!("none matched since the last action; {id} did before it, which `whole` takes in");
            return Ok(Judged::failed(seen, Vec::new()));
        }
        let others = timeline.read(latest(self.span(), MOST_SHOWN)).await?.events;
        let seen =
            if others.is_empty() { "there was no request since the last action" } else { "none matched; the latest:" };
        Ok(Judged::failed(seen, others))
    }

    pub(super) async fn errors(&self) -> Result<Errors> {
        let timeline = &self.namespace.timeline;
        let undecided = timeline.read(Query { bodies: true, ..self.last_action.query(Kind::Request, is_unanswered) });
        let mut undecided = undecided.await?.events;
        undecided.retain(is_write);
        let mut unseen = Vec::from_iter(self.page_not_loaded());
        if self.tab.obstacle().is_none() {
            // A page reports in order, so once it has answered, what it threw before has arrived.
            let caught_up = async {
                let _ = self.tab.guard(self.tab.page().ping()).await;
                self.tab.captured().await;
            };
            if tokio::time::timeout(ANSWER_TIMEOUT, caught_up).await.is_err() {
                unseen.push(Unseen::new(UnseenKind::Page, "the page is not answering"));
            }
        }
        timeline.hear_from_backends().await;
        let is_error = |event: &Event| {
            // A backend also works for other clients, and by itself.
            let is_ours = |entry: &ConsoleEntry| entry.process.is_none() || event.tab.is_some() || entry.is_uncaught();
            event.console().is_some_and(|entry| entry.level == Level::Error && !entry.about_request && is_ours(entry))
        };
        let is_crash = |event: &Event| event.entry == Entry::Tab(TabEvent::Crashed);
        let (mut first, mut total) = (Vec::new(), 0);
        for query in [self.run.query(Kind::Tab, is_crash), self.run.query(Kind::Console, is_error)] {
            let found = timeline.read(Query { limit: Some(MOST_SHOWN), count: true, ..query }).await?;
            total += found.events.len() + found.more;
            first.extend(found.events);
        }
        unseen.extend(timeline.unseen(&self.run, &[Category::Console, Category::Errors]).await?);
        Ok(Errors { first, total, undecided, unseen })
    }
}

fn is_unanswered(event: &Event) -> bool {
    let was_cut_off =
        |call: &Exchange| call.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Interrupted);
    event.exchange().is_some_and(|call| {
        call.resource.is_api() && (call.is_waiting() || (was_cut_off(call) && call.response.is_none()))
    })
}

/// A page that polls always has a read open, so only a write counts.
fn is_write(event: &Event) -> bool {
    event.exchange().is_some_and(|call| call.source == Source::Tab && tapline_findings::is_command(call))
}

async fn run_of(timeline: &Timeline, client: &Client, tab: &Tab) -> Result<Span> {
    let (tabs, start) = match client.trial_tabs() {
        Some(tabs) => {
            let first = tabs.first().copied();
            let keep = Box::new(move |event: &Event| event.tab == first);
            (tabs, Query { kind: Some(Kind::Tab), keep: Some(keep), ..Query::default() })
        }
        None => {
            let own = Some(tab.id());
            let keep = Box::new(move |event: &Event| event.tab == own && event.action().is_some_and(opens_page));
            let start = Query { kind: Some(Kind::Action), keep: Some(keep), latest: true, ..Query::default() };
            (timeline.family(tab.id()).await?, start)
        }
    };
    let start = timeline.read(Query { limit: Some(1), ..start }).await?.events.pop();
    Ok(Span { after: start.map_or(0, |event| event.seq), until: None, tabs: Some(tabs) })
}
