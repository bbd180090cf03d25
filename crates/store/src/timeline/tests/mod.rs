use tapline_model::{Body, EventId, Exchange, Kind, RequestId, Response};
use tempfile::TempDir;

use super::*;
use crate::now;

mod erasing;
mod full_disk;
mod retention;

const ROOMY: Retention = Retention { max_age_ms: 3_600_000, max_bytes: 1 << 30 };

async fn open(folder: &TempDir, namespace: &str, retention: Retention) -> Timeline {
    Traffic::open(&folder.path().join("traffic.db")).unwrap().timeline(namespace, retention).await.unwrap()
}

fn request(id: u64, body: &str, ended: Option<Millis>) -> Entry {
    let response = Response { status: 200, body: Body::keep(body.to_owned()), ..Response::default() };
    Entry::Request(Box::new(Exchange { id: RequestId(id), response: Some(response), ended, ..Exchange::default() }))
}

fn secret(value: &str) -> Secret {
    Secret { value: value.into(), told: false }
}

/// Ends the timeline as a daemon does that stops, and opens it again.
async fn restart(timeline: Timeline, folder: &TempDir, retention: Retention) -> Timeline {
    timeline.traffic.finish().await.unwrap();
    drop(timeline);
    open(folder, "a", retention).await
}

async fn all(timeline: &Timeline) -> Vec<Event> {
    timeline.read(Query { bodies: true, ..Query::default() }).await.unwrap().events
}

#[tokio::test]
async fn a_revision_keeps_its_place_and_the_stored_body() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    let seq = timeline.record(None, now(), request(1, "kept", None));
    timeline.record(None, now(), request(2, "", Some(1)));
    timeline.revise(Event::new(seq, now(), None, request(1, "", Some(9))));

    let events = all(&timeline).await;
    let first = events[0].exchange().unwrap();
    assert_eq!((events.len(), first.ended, &first.response_body().unwrap().bytes[..]), (2, Some(9), &b"kept"[..]));
}

#[tokio::test]
async fn a_restart_goes_on_counting_and_ends_what_was_open() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    timeline.counters().refs.store(41, Relaxed);
    timeline.record(None, now(), request(1, "", None));
    timeline.keep_secret(secret("s3cret-value"));
    timeline.traffic.finish().await.unwrap();
    drop(timeline);

    let timeline = open(&folder, "a", ROOMY).await;
    assert_eq!((timeline.head(), timeline.counters().refs.load(Relaxed)), (1, 41));
    assert_eq!(all(&timeline).await[0].exchange().unwrap().failure.as_ref().unwrap().cause, Cause::Interrupted);
    assert_eq!(timeline.secrets(10).await.unwrap(), ["s3cret-value"]);
}

#[tokio::test]
async fn a_hundred_thousand_requests_stay_within_the_quota_and_spare_other_namespaces() {
    let folder = TempDir::new().unwrap();
    let busy = open(&folder, "busy", Retention { max_bytes: 500_000, ..ROOMY }).await;
    let quiet = busy.traffic.timeline("quiet", ROOMY).await.unwrap();
    quiet.record(None, now(), request(1, "mine", Some(1)));
    for id in 1..=100_000 {
        busy.record(None, now(), request(id, "", Some(1)));
    }

    let kept = all(&busy).await;
    assert_eq!(busy.cut().await.unwrap(), Some(Cut { seq: kept[0].seq - 1, reason: CutReason::Quota }));
    assert_eq!(kept.last().unwrap().exchange().unwrap().id, RequestId(100_000));
    assert!((400_000..=500_000).contains(&busy.bytes().await.unwrap()));
    assert_eq!(all(&quiet).await.len(), 1);
}

#[tokio::test]
async fn a_cleared_request_does_not_come_back_when_it_ends() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    let seq = timeline.record(None, now(), request(1, "", None));
    assert_eq!(timeline.clear().await.unwrap().events, 1);
    timeline.revise(Event::new(seq, now(), None, request(1, "late", Some(1))));
    assert_eq!((all(&timeline).await.len(), timeline.bytes().await.unwrap()), (0, 0));
}

#[tokio::test]
async fn a_limit_keeps_the_latest_matches_and_counts_the_rest() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    for id in 1..=10 {
        timeline.record(None, now(), request(id, "", Some(1)));
    }
    let keep = Box::new(|event: &Event| event.seq.is_multiple_of(2));
    let query = Query { kind: Some(Kind::Request), keep: Some(keep), limit: Some(2), ..Query::default() };
    let found = timeline.read(Query { latest: true, count: true, ..query }).await.unwrap();
    assert_eq!((found.events.iter().map(|event| event.seq).collect::<Vec<_>>(), found.more), (vec![8, 10], 3));
}

#[tokio::test]
async fn a_sieve_finds_what_was_stored_revised_or_added_since_its_first_use() {
    let folder = TempDir::new().unwrap();
    let missing = || {
        let response = Some(Response { status: 404, ..Response::default() });
        Entry::Request(Box::new(Exchange { response, ended: Some(1), ..Exchange::default() }))
    };
    let found = async |timeline: &Timeline| {
        let sieve = "status:404".parse::<tapline_model::Filter>().unwrap().sieve();
        let keep = Box::new(|event: &Event| event.exchange().and_then(Exchange::status) == Some(404));
        let query = Query { sieve, keep: Some(keep), latest: true, ..Query::default() };
        timeline.read(query).await.unwrap().events.iter().map(|event| event.seq).collect::<Vec<_>>()
    };
    let timeline = open(&folder, "a", ROOMY).await;
    for id in 1..=1000 {
        timeline.record(None, now(), if id == 3 { missing() } else { request(id, "", Some(1)) });
    }
    assert_eq!(found(&timeline).await, [3]);
    timeline.revise(Event::new(600, now(), None, missing()));
    timeline.record(None, now(), missing());
    assert_eq!(found(&timeline).await, [3, 600, 1001]);
    assert_eq!(found(&open(&folder, "a", ROOMY).await).await, [3, 600, 1001]);
    assert_eq!(found(&open(&folder, "b", ROOMY).await).await, [0; 0]);
}

#[tokio::test]
async fn a_search_reads_only_the_stretches_that_may_have_its_text() {
    /// The matches, and how many events were read to find them.
    async fn search(timeline: &Timeline, text: &str) -> (Vec<Seq>, u64) {
        let (filter, read) = (text.parse::<tapline_model::Filter>().unwrap(), Arc::new(AtomicU64::new(0)));
        let (sieve, counted) = (filter.sieve(), read.clone());
        let keep = Box::new(move |event: &Event| counted.fetch_add(1, Relaxed) < u64::MAX && filter.matches(event));
        let found = timeline.read(Query { sieve, keep: Some(keep), bodies: true, ..Query::default() }).await.unwrap();
        (found.events.iter().map(|event| event.seq).collect(), read.load(Relaxed))
    }
    let once_indexed = async |timeline: &Timeline, text: &str, matches: &[Seq], stretches: u64| {
        for _ in 0..2000 {
            let (found, read) = search(timeline, text).await;
            assert_eq!(found, matches);
            if read.div_ceil(256) == stretches {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        panic!("{text} never came to read {stretches} stretches");
    };
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    for id in 1..=2000 {
        let body = if id == 300 { "Out of stock" } else { "in stock" };
        timeline.record(None, now(), request(id, body, (id != 1100).then_some(1)));
    }
    // The last stretch and the one with an open request are still changing, and so always read.
    once_indexed(&timeline, "'out of stock'", &[300], 3).await;
    once_indexed(&timeline, "refunded", &[], 2).await;

    timeline.revise(Event::new(600, now(), None, request(600, "Refunded", Some(1))));
    once_indexed(&timeline, "refunded", &[600], 3).await;
    once_indexed(&timeline, "absent", &[], 2).await;
    drop(timeline);
    let timeline = open(&folder, "a", ROOMY).await;
    once_indexed(&timeline, "absent", &[], 1).await;
    once_indexed(&timeline, "'tapline stopped'", &[1100], 2).await;
}

#[tokio::test]
async fn a_script_that_loads_again_is_kept_once_and_goes_with_its_last_request() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    let script = "x".repeat(100_000);
    let load = |id| timeline.record(Some(TabId(1)), now(), request(id, &script, Some(1)));
    let places = [1, 2, 3].map(load);
    assert!((100_000..102_000).contains(&timeline.bytes().await.unwrap()));

    places[..2].iter().for_each(|seq| timeline.forget(*seq));
    let events = all(&timeline).await;
    assert_eq!(events[0].exchange().unwrap().response_body().unwrap().bytes, script.as_bytes());
    timeline.forget(places[2]);
    assert_eq!(timeline.bytes().await.unwrap(), 0);
}

#[tokio::test]
async fn shared_bodies_count_against_the_quota() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", Retention { max_bytes: 250_000, ..ROOMY }).await;
    for (id, letter) in [(1, "a"), (2, "b"), (3, "a"), (4, "c")] {
        timeline.record(Some(TabId(1)), now(), request(id, &letter.repeat(100_000), Some(1)));
    }
    let kept: Vec<_> = all(&timeline).await.iter().map(|event| event.exchange().unwrap().id.0).collect();
    assert_eq!(kept, [3, 4]);
}
