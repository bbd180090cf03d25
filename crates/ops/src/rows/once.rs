//! One fault is one entry, however many ways it was reported. This leaves the repeats out of a reply; the timeline has them.

use std::collections::HashSet;

use tapline_engine::Query;
use tapline_findings::{Finding, FindingKind};
use tapline_model::{
    Cause, CodeEvent, ConsoleEntry, Event, Exchange, Kind, Level, LogOrigin, Millis, RequestId, Resource, Result, Seq,
    Source,
};
use tapline_sources::framework::{gist, is_render_loop, only_points_at_error};

use crate::context::Context;

/// StrictMode mounts again at once.
const TWIN_WITHIN: Millis = 100;
/// A server goes on printing a build's error for this long after it was told.
const BUILD_ECHOES_FOR: Millis = 5000;

/// The places of the events that others already tell.
pub(super) fn repeats(events: &[Event], findings: &[Finding]) -> HashSet<Seq> {
    let mut repeats: HashSet<Seq> = cancelled_twins(events).chain(of_broken_build(events)).collect();
    let errors: Vec<_> = events
        .iter()
        .filter_map(|event| Some((event.seq, event.console()?)))
        .filter(|(_, it)| it.level >= Level::Warn && !it.about_request)
        .take(200)
        .collect();
    let is_looping = findings.iter().any(|finding| finding.kind == FindingKind::RenderLoop);
    let gists: Vec<_> = errors.iter().map(|(_, entry)| gist(&entry.text)).collect();
    let has_error = errors.iter().any(|(_, entry)| entry.level == Level::Error && !only_points_at_error(&entry.text));
    for (index, (seq, entry)) in errors.iter().enumerate().filter(|(_, (_, entry))| entry.process.is_none()) {
        let is_outranked = errors.iter().enumerate().any(|(other, (_, better))| {
            rank(better) > rank(entry) && is_thrown(better) && is_same_error(&gists[index], &gists[other])
        });
        if is_outranked || (has_error && only_points_at_error(&entry.text)) {
            repeats.insert(*seq);
        }
    }
    let loops =
        events.iter().filter(|event| is_looping && event.page_console().is_some_and(|it| is_render_loop(&it.text)));
    repeats.extend(loops.map(|event| event.seq));
    repeats
}

/// For what came between calls. A build's error is told once, by the latest event of it, and without the server's own words.
pub(crate) async fn drop_told_of_build(cx: &Context, events: &mut Vec<Event>) -> Result<()> {
    let is_error = |event: &Event| matches!(event.code(), Some(CodeEvent::BuildError(_)));
    let query = Query {
        kind: Some(Kind::Code),
        keep: Some(Box::new(is_error)),
        limit: Some(1),
        latest: true,
        ..Query::default()
    };
    let Some(latest) = cx.namespace()?.timeline.read(query).await?.events.pop() else { return Ok(()) };
    events.retain(|event| !is_error(event) || event.seq == latest.seq);
    let near: Vec<_> =
        events.iter().filter(|event| event.at < latest.at + BUILD_ECHOES_FOR).chain([&latest]).cloned().collect();
    let repeats: HashSet<_> = of_broken_build(&near).collect();
    events.retain(|event| !repeats.contains(&event.seq));
    Ok(())
}

fn is_thrown(entry: &ConsoleEntry) -> bool {
    entry.is_crash() || entry.origin == LogOrigin::Caught
}

/// A server's own telling has the variables, and an uncaught error says more than its log line.
fn rank(entry: &ConsoleEntry) -> u8 {
    match entry.process {
        Some(_) => 3,
        None if entry.is_uncaught() => 2,
        None => u8::from(entry.origin != LogOrigin::Caught),
    }
}

fn is_same_error(text: &str, thrown: &str) -> bool {
    let first = thrown.lines().next().unwrap_or_default();
    let first = first.split(", in <").next().unwrap_or(first);
    first.len() > 12 && text.contains(first)
}

/// A read that the page gave up and at once made again, with all that a backend did for it.
fn cancelled_twins(events: &[Event]) -> impl Iterator<Item = Seq> {
    let calls = || {
        events.iter().filter_map(Event::exchange).filter(|call| call.source == Source::Tab && call.resource.is_api())
    };
    let is_twin = |call: &&Exchange| {
        let was_cancelled = call.failure.as_ref().is_some_and(|failure| failure.cause == Cause::Cancelled);
        let is_repeated = || {
            calls().any(|later| {
                later.id > call.id
                    && later.started - call.ended.unwrap_or(call.started) < TWIN_WITHIN
                    && (&later.method, &later.url) == (&call.method, &call.url)
            })
        };
        was_cancelled && !call.is_failed() && !tapline_findings::is_command(call) && is_repeated()
    };
    with_all_under(events, calls().filter(is_twin).map(|call| call.id).collect())
}

/// What a development server answers, prints and logs for the file that it cannot build.
fn of_broken_build(events: &[Event]) -> impl Iterator<Item = Seq> {
    let error = events
        .iter()
        .filter_map(Event::code)
        .find_map(|news| if let CodeEvent::BuildError(it) = news { Some(it) } else { None });
    let is_refused = |call: &&Exchange| {
        error.is_some() && call.status() == Some(500) && matches!(call.resource, Resource::Script | Resource::Document)
    };
    let name = error.and_then(|error| error.file.as_deref()?.rsplit('/').next());
    let repeats = move |event: &&Event| {
        let Some((entry, error)) = event.console().zip(error) else { return false };
        let is_of_file = name.is_some_and(|name| entry.text.contains(name));
        let is_of_builder = entry.process.is_some() && event.cause.is_none_or(|cause| cause.traced_request().is_none());
        entry.level >= Level::Warn
            && (is_of_file || entry.text.contains(&error.message) || (is_of_builder && !entry.is_uncaught()))
    };
    let refused = events.iter().filter_map(Event::exchange).filter(is_refused).map(|call| call.id).collect();
    with_all_under(events, refused).chain(events.iter().filter(repeats).map(|event| event.seq))
}

fn with_all_under(events: &[Event], mut ids: HashSet<RequestId>) -> impl Iterator<Item = Seq> {
    events.iter().filter_map(move |event| {
        let own = event.exchange().map(|call| call.id);
        let is_in = own
            .or(event.message().map(|message| message.request))
            .into_iter()
            .chain(event.parent())
            .any(|id| ids.contains(&id));
        ids.extend(own.filter(|_| is_in));
        is_in.then_some(event.seq)
    })
}
