//! Where a tab's time went: to its main thread, or to waiting for the network.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use schemars::JsonSchema;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tapline_model::Frame;

use crate::calls::{Hot, Node, SpentBy, Totals, owners, timed};
use crate::ms;
use crate::spans::Spans;

const LONG_TASK: i64 = 50_000;
const MOST: usize = 5;
/// What a task can be for.
const CAUSES: [&str; 7] =
    ["EventDispatch", "TimerFire", "FireAnimationFrame", "EvaluateScript", "ParseHTML", "RunMicrotasks", "Layout"];
const WORK: [&str; 5] = ["EvaluateScript", "ParseHTML", "UpdateLayoutTree", "Layout", "Paint"];
const RENDERING: [&str; 6] = ["UpdateLayoutTree", "Layout", "PrePaint", "Paint", "Layerize", "Commit"];
const OTHERS: [&str; 11] = [
    "RunTask",
    "thread_name",
    "TracingStartedInBrowser",
    "FrameCommittedInBrowser",
    "SetLayerTreeId",
    "CommitLoad",
    "ResourceSendRequest",
    "ResourceReceiveResponse",
    "ResourceFinish",
    "Profile",
    "ProfileChunk",
];

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TraceSummary {
    pub span_ms: f64,
    /// The main thread was working.
    pub busy_ms: f64,
    /// The part of that for style, layout and paint.
    pub rendering_ms: f64,
    /// The main thread was idle while a request was under way. One that never ended, such as a stream, does not count.
    pub network_ms: f64,
    /// How many tasks took over 50 ms.
    pub long_tasks: usize,
    pub longest: Vec<Task>,
    pub hottest: Vec<Hot>,
    pub slowest: Vec<SlowRequest>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub at_ms: f64,
    pub ms: f64,
    /// Such as `click`, `TimerFire` or `Layout`.
    pub cause: Option<String>,
    /// Its hottest function.
    pub frame: Option<Frame>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SlowRequest {
    pub url: String,
    pub ms: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    name: String,
    pid: i64,
    tid: i64,
    ts: f64,
    dur: f64,
    id: serde_json::Value,
    args: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    name: String,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    frames: Vec<Data>,
    frame: String,
    process_id: i64,
    url: String,
    request_id: String,
    /// In seconds. The event itself waits for the main thread.
    finish_time: f64,
    #[serde(rename = "type")]
    kind: String,
    start_time: i64,
    cpu_profile: Chunk,
    time_deltas: Vec<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    nodes: Vec<Node>,
    samples: Vec<u64>,
}

impl Event {
    fn args(&self) -> Args {
        self.args.as_ref().and_then(|args| serde_json::from_str(args.get()).ok()).unwrap_or_default()
    }

    fn span(&self) -> (i64, i64) {
        (self.ts as i64, (self.ts + self.dur) as i64)
    }
}

/// Most of a trace is of no use here, and is let go as it is read.
fn useful<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Event>, D::Error> {
    struct Sieve;
    impl<'de> Visitor<'de> for Sieve {
        type Value = Vec<Event>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("trace events")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<Vec<Event>, A::Error> {
            let mut kept = Vec::new();
            while let Some(event) = events.next_element::<Event>()? {
                let is_useful = CAUSES.iter().chain(&RENDERING).chain(&OTHERS).any(|name| *name == event.name);
                kept.extend(is_useful.then_some(event));
            }
            Ok(kept)
        }
    }
    from.deserialize_seq(Sieve)
}

fn named<'a>(events: &'a [Event], name: &'a str) -> impl Iterator<Item = &'a Event> + Clone {
    events.iter().filter(move |event| event.name == name)
}

/// `frame` is the tab's main frame. The trace covers the whole browser.
pub fn summarise(trace: impl Read, frame: &str) -> serde_json::Result<TraceSummary> {
    #[derive(Deserialize)]
    struct Trace {
        #[serde(rename = "traceEvents", deserialize_with = "useful")]
        events: Vec<Event>,
    }
    let Trace { mut events } = serde_json::from_reader(trace)?;
    events.sort_by(|a, b| a.ts.total_cmp(&b.ts));
    // A frame that is reported now may have begun long before.
    let began = named(&events, "TracingStartedInBrowser").chain(named(&events, "SetLayerTreeId")).next();
    let start = began.map_or(0, |event| event.ts as i64);
    let end = events.iter().map(|event| event.span().1).max().unwrap_or_default();

    let frames = named(&events, "TracingStartedInBrowser").flat_map(|event| event.args().data.frames);
    let frames = frames.chain(named(&events, "FrameCommittedInBrowser").map(|event| event.args().data));
    let mut processes: HashSet<_> = frames.filter(|known| known.frame == frame).map(|known| known.process_id).collect();
    // An extension's trace lacks the browser's own events, but a renderer names its frames too.
    if processes.is_empty() {
        let told = named(&events, "SetLayerTreeId").chain(named(&events, "CommitLoad"));
        processes.extend(told.filter(|event| event.args().data.frame == frame).map(|event| event.pid));
    }
    events.retain(|event| processes.contains(&event.pid));
    let threads = named(&events, "thread_name").filter(|event| event.args().name == "CrRendererMain");
    let threads: HashSet<_> = threads.map(|event| (event.pid, event.tid)).collect();
    events.retain(|event| event.name == "ProfileChunk" || threads.contains(&(event.pid, event.tid)));

    let profiles: Vec<_> = named(&events, "Profile").map(|head| profile(head, &events)).collect();
    let sampled =
        profiles.iter().flat_map(|(start, all, deltas)| timed(&owners(&all.nodes), *start, &all.samples, deltas));
    let mut samples: Vec<_> = sampled.collect();
    samples.sort_by_key(|sample| sample.0);
    let totals = |(from, to): (i64, i64)| -> Totals {
        let within = samples[samples.partition_point(|it| it.0 < from)..].iter().take_while(|it| it.0 < to);
        within.map(|(at, owner, micros)| (*owner, *micros.min(&(to - at)))).collect()
    };

    // Starting the profiler is a long task, and so can be a snapshot. Neither is the page's.
    let starts: Vec<_> = named(&events, "Profile").map(|event| event.ts as i64).collect();
    // Watching a page makes many short tasks too, so a short one must show some work of the page's.
    let works = events.iter().filter(|event| WORK.contains(&&*event.name)).map(|event| event.ts as i64);
    let mut works: Vec<_> =
        works.chain(samples.iter().filter(|it| matches!(it.1, SpentBy::Function(_))).map(|it| it.0)).collect();
    works.sort_unstable();
    let is_pages = |&(from, to): &(i64, i64)| {
        let shows_work = works.get(works.partition_point(|at| *at < from)).is_some_and(|at| *at < to);
        let is_ours =
            starts.iter().any(|at| (from..=to).contains(at)) || totals((from, to)).of(SpentBy::Tapline) * 2 > to - from;
        (shows_work || to - from > LONG_TASK) && !is_ours
    };
    let mut tasks: Vec<_> = named(&events, "RunTask").map(Event::span).filter(is_pages).collect();
    let busy: Spans = tasks.iter().copied().collect();
    tasks.retain(|(from, to)| to - from > LONG_TASK);
    tasks.sort_by_key(|(from, to)| from - to);
    let task = |&(from, to): &(i64, i64)| Task {
        at_ms: ms((from - start).max(0)),
        ms: ms(to - from),
        cause: cause(&events, from, to),
        frame: totals((from, to))
            .top(ms)
            .into_iter()
            .next()
            .filter(|hot| hot.amount * 10.0 > ms(to - from))
            .map(|hot| hot.frame),
    };

    let requests = requests(&events, end);
    let rendering = events.iter().filter(|event| RENDERING.contains(&&*event.name) && busy.holds(event.ts as i64));
    let slow = requests.iter().take(MOST).filter(|(_, (from, to))| to - from > LONG_TASK);
    Ok(TraceSummary {
        span_ms: ms(end - start),
        busy_ms: ms(busy.length()),
        rendering_ms: ms(rendering.map(Event::span).collect::<Spans>().length()),
        network_ms: ms(requests.iter().map(|(_, span)| *span).collect::<Spans>().length_outside(&busy)),
        long_tasks: tasks.len(),
        longest: tasks.iter().take(MOST).map(task).collect(),
        hottest: totals((start, end)).top(ms),
        slowest: slow.map(|(url, (from, to))| SlowRequest { url: url.clone(), ms: ms(to - from) }).collect(),
    })
}

/// Its start, and its chunks joined.
fn profile(head: &Event, events: &[Event]) -> (i64, Chunk, Vec<i64>) {
    let (mut all, mut deltas) = (Chunk::default(), Vec::new());
    for chunk in named(events, "ProfileChunk").filter(|chunk| (chunk.pid, &chunk.id) == (head.pid, &head.id)) {
        let Data { cpu_profile, time_deltas, .. } = chunk.args().data;
        all.nodes.extend(cpu_profile.nodes);
        all.samples.extend(cpu_profile.samples);
        deltas.extend(time_deltas);
    }
    (head.args().data.start_time, all, deltas)
}

fn cause(events: &[Event], from: i64, to: i64) -> Option<String> {
    let within = events[events.partition_point(|it| it.span().0 < from)..].iter().take_while(|it| it.span().0 < to);
    let longest = within.filter(|event| CAUSES.contains(&&*event.name)).max_by(|a, b| a.dur.total_cmp(&b.dur))?;
    let name = if longest.name == "EventDispatch" { longest.args().data.kind } else { longest.name.clone() };
    (longest.dur as i64 * 4 > to - from).then_some(name)
}

/// Those that ended, the slowest first.
fn requests(events: &[Event], end: i64) -> Vec<(String, (i64, i64))> {
    let (mut open, mut ended) = (HashMap::new(), Vec::new());
    for event in events.iter().filter(|event| event.name.starts_with("Resource")) {
        let (Data { request_id, url, finish_time, .. }, at) = (event.args().data, event.ts as i64);
        if event.name == "ResourceSendRequest" {
            open.entry(request_id).or_insert((url, (at, end)));
        } else if event.name == "ResourceReceiveResponse" {
            open.entry(request_id).and_modify(|(_, (_, to))| *to = at);
        } else if let Some((url, (from, _))) = open.remove(&request_id) {
            ended.push((url, (from, if finish_time > 0.0 { (finish_time * 1e6) as i64 } else { at })));
        }
    }
    // One that has not finished was waited for until its response, or else until the trace ended.
    ended.extend(open.into_values());
    ended.sort_by_key(|(_, (from, to))| from - to);
    ended
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn times_count_from_the_start_and_only_in_the_tabs_own_process() {
        let event = |name, pid, ms: i64, lasts: i64, args| json!({ "name": name, "pid": pid, "tid": pid, "ts": ms * 1000, "dur": lasts * 1000, "args": args });
        let events = [
            event("Commit", 9, 1, 0, json!({})),
            event(
                "TracingStartedInBrowser",
                1,
                5000,
                0,
                json!({ "data": { "frames": [{ "frame": "F", "processId": 2 }] } }),
            ),
            event("thread_name", 2, 0, 0, json!({ "name": "CrRendererMain" })),
            event("thread_name", 3, 0, 0, json!({ "name": "CrRendererMain" })),
            event("RunTask", 3, 5000, 500, json!({})),
            event("RunTask", 2, 5100, 80, json!({})),
            event("ResourceSendRequest", 2, 5150, 0, json!({ "data": { "requestId": "1", "url": "/a" } })),
            event("ResourceFinish", 2, 5600, 0, json!({ "data": { "requestId": "1" } })),
        ];
        let found = summarise(json!({ "traceEvents": events }).to_string().as_bytes(), "F").unwrap();
        assert_eq!(
            (found.span_ms, found.busy_ms, found.network_ms, found.longest[0].at_ms),
            (600.0, 80.0, 420.0, 100.0)
        );
    }
}
