//! The run with no fault, and one run under a fault.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tapline_engine::{Pool, Query, RunLog};
use tapline_findings::{Ending, Ordeal, is_command, symptoms};
use tapline_formats::flow;
use tapline_model::{ConsoleEntry, Event, EventId, Exchange, Kind, Millis, Result, Seq, Shown, Source};
use tapline_rules::{Live, Rule};

use super::calls::Call;
use super::faults::{DELAY_MS, Trouble};
use crate::flows::{Play, Script, Stop};

const POLL: Duration = Duration::from_millis(100);
/// How long a spinner gets to go: with no timer running, and with one, which may be a retry's.
const PATIENCE: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(4500)];
const LONGEST_REST: Duration = Duration::from_secs(20);

pub(super) struct Healthy {
    /// What the page showed after each step.
    pages: Vec<Vec<Shown>>,
    /// When each step began.
    began: Vec<Millis>,
    /// Unmasked, each with the action that it follows.
    pub requests: Vec<(usize, Exchange)>,
    pub events: Vec<Event>,
    known: HashSet<String>,
}

/// An open dialog is all that a user sees.
async fn glance(play: &Play<'_>) -> Option<Vec<Shown>> {
    let Ok(tab) = play.cx.tab() else { return Some(Vec::new()) };
    if let Some(dialog) = tab.state().dialog {
        return Some(vec![Shown { role: "dialog".into(), text: dialog.message, loading: false }]);
    }
    let mut lines = tokio::time::timeout(LONGEST_REST, tab.guard(tab.page().glance())).await.ok()?.ok()?;
    let redactor = play.cx.namespace().ok()?.redactor();
    lines.iter_mut().for_each(|line| line.text = redactor.text(&line.text).into_owned());
    Some(lines)
}

impl Healthy {
    pub(super) async fn run(script: &Script, rules: Vec<Rule>, pool: &Pool) -> Result<Result<Self, Box<Stop>>> {
        let mut play = script.start(rules, Some(pool)).await?;
        let namespace = play.cx.namespace()?.clone();
        let (mut pages, mut began, mut starts) = (Vec::new(), Vec::new(), Vec::<(Seq, usize)>::new());
        for index in 0..script.flow.steps.len() {
            began.push(tapline_engine::now());
            starts.extend(script.is_action(index).then(|| (namespace.timeline.head(), index)));
            if let Some(stop) = play.step(None).await {
                return Ok(Err(stop.into()));
            }
            pages.push(glance(&play).await.unwrap_or_default());
        }
        let (course, tabs) = (play.trial.run_log().await?, play.trial.tabs());
        let query = Query { after: play.trial.began(), kind: Some(Kind::Request), bodies: true, ..Query::default() };
        let mut events = namespace.timeline.read_unmasked(query).await?.events;
        events.retain(|event| {
            event.tab.is_none_or(|tab| tabs.contains(&tab))
                && event.exchange().is_some_and(|call| call.source == Source::Tab)
        });
        play.trial.end().await;
        let placed =
            |event: &Event| Some((starts.iter().rfind(|(start, _)| *start < event.seq)?.1, event.exchange()?.clone()));
        let known = symptoms(&course.events, &[]).into_iter().map(|seen| seen.fingerprint).collect();
        Ok(Ok(Self { pages, began, requests: events.iter().filter_map(placed).collect(), events, known }))
    }

    /// What the page showed when the action at `step`, and the checks after it, were over.
    fn page_after(&self, script: &Script, step: usize) -> &[Shown] {
        &self.pages[script.next_action(step).unwrap_or(self.pages.len()) - 1]
    }

    /// Runs the flow as far as the call, brings the fault about, and sees what comes of it. While the page shows no
    /// sign of it the flow goes on, since a later step may be the one to use the data.
    pub(super) async fn under(
        &self,
        script: &Script,
        rules: Vec<Rule>,
        pool: &Pool,
        call: &Call,
        trouble: Trouble,
        fault: Rule,
    ) -> Result<(Ending, String)> {
        let unknown = |why: String| (Ending::Inconclusive, why);
        let mut play = script.start(rules, Some(pool)).await?;
        if let Some(stop) = play.until(call.step, |_| {}).await {
            return Ok(unknown(format!("{} failed before the fault", stop.place())));
        }
        let (namespace, mut before) = (play.cx.namespace()?.clone(), glance(&play).await.unwrap_or_default());
        let (from, began) = (namespace.timeline.head(), Instant::now());
        let fault = namespace.rules.add_for_trial(&play.cx.client, vec![fault]).await.unwrap_or_default().remove(0);

        let newer = call.newer.as_ref().filter(|_| trouble == Trouble::OutOfOrder);
        let (last, latest) = newer.map_or((call.step, &call.first), |(step, request)| (*step, request));
        // The call may have come long after its action, and a delayed reply outlasts the newer request's watch.
        let watch =
            (latest.started - self.began[last]).max(0) as u64 + if newer.is_some() { DELAY_MS + 200 } else { 100 };
        if let Some(stop) = act_until(script, &mut play, last, Some(watch)).await {
            return Ok(unknown(format!("{} failed", stop.place())));
        }
        let json = |request: &Exchange| request.response_body()?.json();
        let replies = newer.and_then(|(_, newer)| json(&call.first).zip(json(newer)));
        let (mut step, mut first) = (last, None);
        let judged = loop {
            let healthy = self.page_after(script, step);
            let Some(after) = rest(&play, healthy, &fault, began).await else {
                break unknown("the page does not answer".into());
            };
            let course = play.trial.run_log().await?;
            let missed = (fault.hits() == 0).then(|| "the page did not make the call this time".to_owned());
            if let Some(why) = missed.or(course.gaps.first().cloned()) {
                break unknown(why);
            }
            let ordeal = Ordeal {
                before: &before,
                healthy,
                after: &after,
                crash: None,
                write_failed: step == last && trouble.is_refusal() && is_command(&call.first),
                replies: replies.as_ref().map(|(stale, newest)| (stale, newest)),
            };
            let crash = self.crash(&course, from, &ordeal);
            let (ending, evidence) = Ordeal { crash: crash.as_deref(), ..ordeal }.ending();
            let goes_on = ending == Ending::Handled && after == healthy;
            let judged = match first.take() {
                Some(first) if goes_on => first,
                Some(_) => (ending, format!("at step {}, {evidence}", step + 1)),
                None => (ending, evidence),
            };
            let is_late_only = matches!(trouble, Trouble::Slow | Trouble::OutOfOrder);
            let Some(next) = script.next_action(step).filter(|_| goes_on && !is_late_only) else { break judged };
            if act_until(script, &mut play, next, None).await.is_some() {
                break judged;
            }
            (before, step, first) = (after, next, Some(judged));
        };
        play.trial.end().await;
        Ok(judged)
    }

    /// The first since `from` that the healthy run did not have. One that was caught counts if the page went with it,
    /// unless a page that still says something only logged the fault itself.
    fn crash(&self, course: &RunLog, from: Seq, ordeal: &Ordeal) -> Option<String> {
        let is_the_fault =
            |entry: &ConsoleEntry| ["Failed to fetch", "JSON"].iter().any(|sign| entry.text.contains(sign));
        let took_the_page = |entry: &ConsoleEntry| {
            entry.is_crash() && (ordeal.after.is_empty() || (ordeal.is_replaced() && !is_the_fault(entry)))
        };
        let counts = |event: &&Event| {
            event.seq > from && event.console().is_some_and(|entry| entry.is_uncaught() || took_the_page(entry))
        };
        let crashes: Vec<EventId> = course.events.iter().filter(counts).filter_map(|event| event.entry.id()).collect();
        let mut seen = symptoms(&course.events, &[]).into_iter();
        seen.find(|seen| crashes.contains(&seen.id) && !self.known.contains(&seen.fingerprint))
            .map(|seen| format!("{} {}", seen.id, seen.text))
    }
}

/// Runs the steps up to `last`, which is watched for `watch`, but for the checks: under a fault they need not hold.
async fn act_until(script: &Script, play: &mut Play<'_>, last: usize, watch: Option<u64>) -> Option<Stop> {
    while play.ran <= last {
        if matches!(flow::split(&script.flow.steps[play.ran]), Ok(("expect" | "wait", _))) {
            play.skip();
        } else if let Some(stop) = play.step(if play.ran == last { watch } else { Some(0) }).await {
            return Some(stop);
        }
    }
    None
}

/// The page, once the fault has struck and any spinner has had its time.
async fn rest(play: &Play<'_>, healthy: &[Shown], fault: &Live, since: Instant) -> Option<Vec<Shown>> {
    let acted = play.acted.as_ref().and_then(|acted| acted.output.as_ref());
    let patience = PATIENCE[usize::from(acted.is_none_or(|output| output["action"]["complete"] != true))];
    let (mut hits, mut quiet_since, began) = (0, Instant::now(), Instant::now());
    loop {
        let after = glance(play).await?;
        let pending = play.cx.tab().map(|tab| tab.pending(since)).unwrap_or_default();
        if std::mem::replace(&mut hits, fault.hits()) != hits
            || pending.iter().any(|request| request.resource.is_api() && !request.responded)
        {
            quiet_since = Instant::now();
        }
        let waits = hits == 0 || Ordeal { healthy, after: &after, ..Ordeal::default() }.spinner().is_some();
        if !waits || quiet_since.elapsed() > patience || began.elapsed() > LONGEST_REST {
            return Some(after);
        }
        tokio::time::sleep(POLL).await;
    }
}
