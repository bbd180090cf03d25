use super::*;

/// Has SQLite refuse every write, or take them again.
async fn refuse_writes(timeline: &Timeline, refuses: bool) {
    let set = timeline.traffic.run(move |writer| {
        writer.db.pragma_update(None, "query_only", refuses).unwrap();
        Ok(())
    });
    set.await.unwrap();
}

async fn places(timeline: &Timeline, query: Query) -> (Vec<Seq>, usize) {
    let found = timeline.read(query).await.unwrap();
    (found.events.iter().map(|event| event.seq).collect(), found.more)
}

#[tokio::test]
async fn every_read_gives_the_same_from_memory_as_it_later_does_from_the_disk() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    for id in 1..=3 {
        timeline.record(Some(TabId(id)), now(), request(id, "stored", None));
    }
    refuse_writes(&timeline, true).await;
    timeline.revise(Event::new(1, now(), Some(TabId(1)), request(1, "", Some(9))));
    timeline.forget(2);
    let late = timeline.record(Some(TabId(1)), now(), request(4, "refused", None));
    timeline.revise(Event::new(late, now(), Some(TabId(1)), request(4, "", Some(9))));
    timeline.record(None, now(), request(5, "", Some(9)));

    let from_memory = all(&timeline).await;
    let bodies: Vec<_> =
        from_memory.iter().map(|event| &event.exchange().unwrap().response_body().unwrap().bytes[..]).collect();
    assert_eq!(bodies, [&b"stored"[..], b"stored", b"refused", b""]);
    for refuses in [true, false] {
        refuse_writes(&timeline, refuses).await;
        assert_eq!(timeline.traffic.check().await.is_err(), refuses);
        assert_eq!(all(&timeline).await, from_memory);
        let latest = Query { latest: true, limit: Some(3), count: true, ..Query::default() };
        assert_eq!(places(&timeline, latest).await, (vec![3, 4, 5], 1));
        assert_eq!(places(&timeline, Query { tab: Some(TabId(1)), ..Query::default() }).await.0, [1, 4, 5]);
        assert_eq!(places(&timeline, Query { after: 1, until: Some(4), ..Query::default() }).await.0, [3, 4]);
        assert_eq!(places(&timeline, Query::id(EventId::Request(RequestId(4)))).await.0, [4]);
        let filter: tapline_model::Filter = "refused".parse().unwrap();
        let search = Query { sieve: filter.sieve(), bodies: true, ..Query::default() };
        let search = Query { keep: Some(Box::new(move |event| filter.matches(event))), ..search };
        assert_eq!(places(&timeline, search).await.0, [4]);
    }
    assert_eq!(timeline.waiting_bytes(), 0);
    assert_eq!(all(&restart(timeline, &folder, ROOMY).await).await.len(), 4);
}

#[tokio::test]
async fn every_stretch_that_lacks_a_dropped_event_has_a_gap_and_no_other_has() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    refuse_writes(&timeline, true).await;
    timeline.record(None, now(), request(1, "", None));
    timeline.traffic.waiting.refused.fetch_add(WAITING_LIMIT, Relaxed);
    for id in 2..=4 {
        timeline.record(None, now(), request(id, "", None));
    }
    timeline.revise(Event::new(1, now(), None, request(1, "too much", Some(9))));
    timeline.traffic.waiting.refused.fetch_sub(WAITING_LIMIT, Relaxed);
    timeline.revise(Event::new(2, now(), None, request(2, "", Some(9))));
    timeline.record(None, now(), request(5, "", Some(9)));

    for after in 0..5 {
        for until in after + 1..=5 {
            let gaps = Query { after, until: Some(until), kind: Some(Kind::Gap), ..Query::default() };
            let lacks_events = after < 4 && until >= 2;
            assert_eq!(places(&timeline, gaps).await.0.len(), usize::from(lacks_events), "{after} to {until}");
        }
    }
    let events = all(&timeline).await;
    let first = events[0].exchange().unwrap();
    assert!(!first.is_open() && first.response_body().unwrap().missing.is_some());
    assert!(matches!(events[1].entry, Entry::Gap(Gap { dropped: Some(3), .. })));
}

#[tokio::test]
async fn what_was_only_in_memory_is_a_gap_for_the_next_process() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    refuse_writes(&timeline, true).await;
    timeline.record(None, now(), request(1, "", Some(1)));
    assert!(timeline.traffic.finish().await.is_err());
    drop(timeline);

    let timeline = open(&folder, "a", ROOMY).await;
    assert!(matches!(&all(&timeline).await[..], [Event { entry: Entry::Gap(_), .. }]));
    assert_eq!(all(&restart(timeline, &folder, ROOMY).await).await.len(), 1);
}

#[tokio::test]
async fn clear_hides_at_once_what_it_cannot_delete_yet() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    timeline.record(None, now(), request(1, "", None));
    refuse_writes(&timeline, true).await;
    timeline.revise(Event::new(1, now(), None, request(1, "", Some(1))));
    timeline.record(None, now(), request(2, "", Some(1)));

    let cleared = timeline.clear().await.unwrap();
    assert!(cleared.events == 2 && cleared.still_stored.is_some());
    timeline.record(None, now(), request(3, "", Some(1)));
    assert_eq!(places(&timeline, Query::default()).await.0, [3]);
    refuse_writes(&timeline, false).await;
    let timeline = restart(timeline, &folder, ROOMY).await;
    assert_eq!(places(&timeline, Query::default()).await.0, [3]);
}
