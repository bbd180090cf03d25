//! The run with no fault, and one run under a fault.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tapline_engine::{Course, Query};
use tapline_findings::{Ending, Ordeal, is_command, symptoms};
use tapline_model::{Event, EventId, Exchange, Kind, Millis, Result, Seq, Shown, Source};
use tapline_rules::Rule;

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
    pub(super) async fn run(script: &Script, rules: Vec<Rule>) -> Result<Result<Self, Box<Stop>>> {
        let mut play = script.start(rules).await?;
        let namespace = play.cx.namespace()?.clone();
        let (mut pages, mut began, mut starts) = (Vec::new(), Vec::new(), Vec::<(Seq, usize)>::new());
        for index in 0..script.flow.steps.len() {
            began.push(tapline_engine::now());
            starts.extend(script.is_action(index).then(|| (namespace.head(), index)));
            if let Some(stop) = play.step(None).await {
                return Ok(Err(stop.into()));
            }
            pages.push(glance(&play).await.unwrap_or_default());
        }
        let (course, tabs) = (play.trial.course().await?, play.trial.tabs());
        let query = Query { after: play.trial.began(), kind: Some(Kind::Request), bodies: true, ..Query::default() };
        let mut events = namespace.read_unmasked(query).await?.events;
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

    /// Runs the flow as far as the call, brings the fault about, and sees what comes of it.
    pub(super) async fn under(
        &self,
        script: &Script,
        rules: Vec<Rule>,
        call: &Call,
        trouble: Trouble,
        fault: Rule,
    ) -> Result<(Ending, String)> {
        let unknown = |why: String| Ok((Ending::Inconclusive, why));
        let mut play = script.start(rules).await?;
        if let Some(stop) = play.until(call.step, |_| {}).await {
            return unknown(format!("{} failed before the fault", stop.place()));
        }
        let (namespace, before) = (play.cx.namespace()?.clone(), glance(&play).await.unwrap_or_default());
        let (from, began) = (namespace.head(), Instant::now());
        let fault = namespace.add_trial_rules(&play.cx.client, vec![fault]).await.unwrap_or_default().remove(0);

        let newer = call.newer.as_ref().filter(|_| trouble == Trouble::OutOfOrder);
        let (last, latest) = newer.map_or((call.step, &call.first), |(step, request)| (*step, request));
        // The call may have come long after its action, and a delayed reply outlasts the newer request's watch.
        let watch =
            (latest.started - self.began[last]).max(0) as u64 + if newer.is_some() { DELAY_MS + 200 } else { 100 };
        while play.ran <= last {
            if play.ran < last && !script.is_action(play.ran) {
                play.skip();
            } else if let Some(stop) = play.step(Some(if play.ran == last { watch } else { 0 })).await {
                return unknown(format!("{} failed", stop.place()));
            }
        }
        let healthy = &self.pages
            [(last + 1..self.pages.len()).find(|next| script.is_action(*next)).unwrap_or(self.pages.len()) - 1];
        let acted = play.acted.as_ref().and_then(|acted| acted.output.as_ref());
        let patience = PATIENCE[usize::from(acted.is_none_or(|output| output["action"]["complete"] != true))];
        let (mut hits, mut quiet_since) = (0, Instant::now());
        let after = loop {
            let Some(after) = glance(&play).await else { return unknown("the page does not answer".into()) };
            let pending = play.cx.tab().map(|tab| tab.pending(began)).unwrap_or_default();
            if std::mem::replace(&mut hits, fault.hits()) != hits
                || pending.iter().any(|request| request.resource.is_api() && !request.responded)
            {
                quiet_since = Instant::now();
            }
            let waits = hits == 0 || Ordeal { healthy, after: &after, ..Ordeal::default() }.spinner().is_some();
            if !waits || quiet_since.elapsed() > patience || began.elapsed() > LONGEST_REST {
                break after;
            }
            tokio::time::sleep(POLL).await;
        };
        let course = play.trial.course().await?;
        play.trial.end().await;
        if hits == 0 {
            return unknown("the page did not make the call this time".into());
        }
        if let Some(gap) = course.gaps.first() {
            return unknown(gap.clone());
        }
        let json = |request: &Exchange| request.response_body()?.json();
        let replies = newer.and_then(|(_, newer)| json(&call.first).zip(json(newer)));
        let crash = self.crash(&course, from, after.is_empty());
        let ordeal = Ordeal {
            before: &before,
            healthy,
            after: &after,
            crash: crash.as_deref(),
            write_failed: trouble.is_refusal() && is_command(&call.first),
            replies: replies.as_ref().map(|(stale, newest)| (stale, newest)),
        };
        Ok(ordeal.ending())
    }

    /// The first since `from` that the healthy run did not have. One that was caught counts if the page went with it.
    fn crash(&self, course: &Course, from: Seq, is_wiped: bool) -> Option<String> {
        let counts = |event: &&Event| {
            event.seq > from
                && event.console().is_some_and(|entry| entry.is_uncaught() || (is_wiped && entry.is_crash()))
        };
        let crashes: Vec<EventId> = course.events.iter().filter(counts).filter_map(|event| event.entry.id()).collect();
        let mut seen = symptoms(&course.events, &[]).into_iter();
        seen.find(|seen| crashes.contains(&seen.id) && !self.known.contains(&seen.fingerprint))
            .map(|seen| format!("{} {}", seen.id, seen.text))
    }
}
