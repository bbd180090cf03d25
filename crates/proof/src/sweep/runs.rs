//! The run with no fault, and one run under a fault.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tapline_engine::{Pool, Query, RunLog, Span};
use tapline_findings::{is_command, symptoms};
use tapline_model::{
    Code, ConsoleEntry, Event, EventId, Exchange, Kind, Millis, Result, Seq, Shown, Source, Unseen, UnseenKind,
};
use tapline_page::Glance;
use tapline_rules::{Live, Rule};

use super::calls::Call;
use super::faults::{DELAY_MS, FaultKind};
use super::rest::{Decision, Rest, Sample};
use super::sockets::has_new_message;
use super::{Comparison, Ending};
use crate::flow::{Run, Script, Stop, app_down};

const POLL: Duration = Duration::from_millis(100);
const GLANCE_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Healthy {
    /// What the page showed after each step.
    pages: Vec<Glance>,
    /// When each step began.
    began: Vec<Millis>,
    /// Unmasked, each with the action that it follows.
    pub requests: Vec<(usize, Exchange)>,
    /// Its requests, and then its sockets' messages.
    pub events: Vec<Event>,
    /// Why it may have made more calls.
    pub unseen: Vec<Unseen>,
    known: HashSet<String>,
}

impl Healthy {
    pub(super) async fn run(script: &Script<'_>, rules: Vec<Rule>, pool: &Pool) -> Result<Result<Self, Box<Stop>>> {
        let mut run = script.start(rules, Some(pool)).await?;
        let timeline = &script.operations.namespace().timeline;
        let (mut pages, mut began) = (Vec::new(), Vec::new());
        let mut actions: Vec<(Seq, usize)> = Vec::new();
        for index in 0..script.steps.len() {
            began.push(tapline_engine::now());
            if script.is_action(index) {
                actions.push((timeline.head(), index));
            }
            if let Some(stop) = run.step(None).await {
                return Ok(Err(stop.into()));
            }
            pages.push(glance(&run).await);
        }
        let log = run.trial.run_log().await?;
        let span = Span { after: run.trial.began(), until: None, tabs: Some(run.trial.tabs()) };
        let query = span.query(Kind::Request, |event| event.exchange().is_some_and(|call| call.source == Source::Tab));
        let mut events = timeline.read_unmasked(Query { bodies: true, ..query }).await?.events;
        events.extend(messages(&run).await?);
        run.trial.end().await;

        let with_step = |event: &Event| {
            let (_, step) = actions.iter().rfind(|(start, _)| *start < event.seq)?;
            Some((*step, event.exchange()?.clone()))
        };
        let requests = events.iter().filter_map(with_step).collect();
        let known = symptoms(&log.events, &[]).into_iter().map(|seen| seen.fingerprint).collect();
        let unseen = log.unseen.into_iter().chain(app_down(&log.events)).collect();
        Ok(Ok(Self { pages, began, requests, events, unseen, known }))
    }

    /// What the page showed when the action at `step`, and the checks after it, were over.
    fn page_after(&self, script: &Script, step: usize) -> &Glance {
        &self.pages[script.next_action(step).unwrap_or(self.pages.len()) - 1]
    }

    /// Runs the flow as far as the call, brings the fault about, and sees what comes of it. While the page shows no
    /// sign of it the flow goes on, since a later step may be the one to use the data.
    pub(super) async fn under(
        &self,
        script: &Script<'_>,
        rules: Vec<Rule>,
        pool: &Pool,
        call: &Call,
        kind: FaultKind,
        fault: Rule,
    ) -> Result<(Ending, String)> {
        let holds_sockets = rules.iter().any(Rule::is_for_sockets);
        let mut run = match script.start(rules, Some(pool)).await {
            Err(error) if error.code == Code::Inconclusive => return Ok((Ending::Inconclusive, error.message)),
            run => run?,
        };
        if let Some(stop) = run.until(call.step, |_| {}).await {
            return Ok((Ending::Inconclusive, format!("{} failed before the fault", stop.place())));
        }
        let namespace = script.operations.namespace();
        let mut before = glance(&run).await;
        let (from, began) = (namespace.timeline.head(), Instant::now());
        let fault = namespace.rules.add_for_trial(&run.trial.client, vec![fault]).await.unwrap_or_default().remove(0);

        let newer = call.newer.as_ref().filter(|_| kind == FaultKind::OutOfOrder);
        let (last, latest) = newer.map_or((call.step, &call.first), |(step, request)| (*step, request));
        // The call may have come long after its action, and a delayed reply outlasts the newer request's watch.
        let watch =
            (latest.started - self.began[last]).max(0) as u64 + if newer.is_some() { DELAY_MS + 200 } else { 100 };
        if let Some(stop) = act_until(script, &mut run, last, Some(watch)).await {
            return Ok((Ending::Inconclusive, format!("{} failed", stop.place())));
        }
        let json = |request: &Exchange| request.response_body()?.json();
        let replies = newer.and_then(|(_, newer)| json(&call.first).zip(json(newer)));

        let mut step = last;
        let mut first_judged = None;
        let judged = loop {
            let healthy = self.page_after(script, step);
            let pages = Comparison { before: &before.lines, healthy: &healthy.lines, ..Comparison::default() };
            let may_retry = kind.is_refusal() && step == last;
            let after = at_rest(&run, &pages, may_retry, &fault, began).await;
            let log = run.trial.run_log().await?;
            if fault.hits() == 0 {
                break (Ending::Inconclusive, "the page did not make the call this time".into());
            }
            let unseen = [&log.unseen[..], &before.unseen, &healthy.unseen, &after.unseen].concat();
            let comparison = Comparison {
                before: &before.lines,
                healthy: &healthy.lines,
                after: &after.lines,
                crash: None,
                write_failed: step == last && kind.is_refusal() && is_command(&call.first),
                replies: replies.as_ref().map(|(stale, newest)| (stale, newest)),
                unseen: &unseen,
            };
            let crash = self.crash(&log, from, &comparison);
            let (ending, evidence) = Comparison { crash: crash.as_deref(), ..comparison }.ending();
            if ending == Ending::EndlessSpinner
                && holds_sockets
                && has_new_message(&self.events, &messages(&run).await?)
            {
                let why = "the page sent a socket message that the first run did not, which only live_writes answers";
                break (Ending::Inconclusive, why.into());
            }
            let shows_no_sign = ending == Ending::Handled && after.lines == healthy.lines;
            let judged = match first_judged.take() {
                Some(first) if shows_no_sign => first,
                Some(_) => (ending, format!("at step {}, {evidence}", step + 1)),
                None => (ending, evidence),
            };
            let only_delays = matches!(kind, FaultKind::Slow | FaultKind::OutOfOrder);
            let Some(next) = script.next_action(step).filter(|_| shows_no_sign && !only_delays) else { break judged };
            if let Some(stop) = act_until(script, &mut run, next, None).await {
                break (
                    Ending::Inconclusive,
                    format!("the page showed no sign of it, and then {} failed", stop.place()),
                );
            }
            before = after;
            step = next;
            first_judged = Some(judged);
        };
        run.trial.end().await;
        Ok(judged)
    }

    /// The first since `from` that the healthy run did not have. One that was caught counts if the page went with it,
    /// unless a page that still says something only logged the fault itself.
    fn crash(&self, log: &RunLog, from: Seq, pages: &Comparison) -> Option<String> {
        let is_the_fault =
            |entry: &ConsoleEntry| ["Failed to fetch", "JSON"].iter().any(|sign| entry.text.contains(sign));
        let took_the_page = |entry: &ConsoleEntry| {
            entry.is_crash() && (pages.after.is_empty() || (pages.is_replaced() && !is_the_fault(entry)))
        };
        let counts = |event: &&Event| {
            event.seq > from && event.console().is_some_and(|entry| entry.is_uncaught() || took_the_page(entry))
        };
        let crashes: Vec<EventId> = log.events.iter().filter(counts).filter_map(|event| event.entry.id()).collect();
        let mut seen = symptoms(&log.events, &[]).into_iter();
        let crash = seen.find(|seen| crashes.contains(&seen.id) && !self.known.contains(&seen.fingerprint))?;
        Some(format!("{} {}", crash.id, crash.text))
    }
}

/// Unmasked.
async fn messages(run: &Run<'_>) -> Result<Vec<Event>> {
    let span = Span { after: run.trial.began(), until: None, tabs: Some(run.trial.tabs()) };
    Ok(run.namespace().timeline.read_unmasked(span.query(Kind::Message, |_| true)).await?.events)
}

/// An open dialog is all that a user sees.
async fn glance(run: &Run<'_>) -> Glance {
    let Ok(tab) = run.tab() else { return Glance::default() };
    if let Some(dialog) = tab.state().dialog {
        let lines = vec![Shown { role: "dialog".into(), text: dialog.message, loading: false }];
        return Glance { lines, unseen: Vec::new() };
    }
    let Ok(Ok(mut glance)) = tokio::time::timeout(GLANCE_TIMEOUT, tab.guard(tab.page().glance())).await else {
        return Glance { lines: Vec::new(), unseen: vec![Unseen::new(UnseenKind::Page, "the page does not answer")] };
    };
    for line in &mut glance.lines {
        line.text = run.namespace().redactor().text(&line.text).into_owned();
    }
    glance
}

/// Runs the steps up to `last`, which is watched for `watch`, but for the checks: under a fault they need not hold.
async fn act_until(script: &Script<'_>, run: &mut Run<'_>, last: usize, watch: Option<u64>) -> Option<Stop> {
    while run.done <= last {
        let settle_ms = if run.done == last { watch } else { Some(0) };
        if script.steps[run.done].1.meaning.is_check() {
            run.skip();
        } else if let Some(stop) = run.step(settle_ms).await {
            return Some(stop);
        }
    }
    None
}

/// The page, once the fault has struck and any spinner or retry has had its time.
async fn at_rest(run: &Run<'_>, pages: &Comparison<'_>, may_retry: bool, fault: &Live, since: Instant) -> Glance {
    let began = Instant::now();
    let mut rest = Rest::default();
    loop {
        let mut after = glance(run).await;
        let pending = run.tab().map(|tab| tab.pending(since)).unwrap_or_default();
        let pages = Comparison { after: &after.lines, ..*pages };
        let sample = Sample {
            at: began.elapsed(),
            hits: fault.hits(),
            is_pending: pending.iter().any(|request| request.resource.is_api() && !request.responded),
            is_undecided: pages.spinner().is_some() || (may_retry && pages.is_silent()),
        };
        match rest.decide(sample) {
            Decision::Wait => tokio::time::sleep(POLL).await,
            Decision::Judge => return after,
            Decision::StillPending => {
                after.unseen.push(Unseen::new(UnseenKind::Response, "the page is still waiting for a response"));
                return after;
            }
        }
    }
}
