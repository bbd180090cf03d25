use super::*;

const BRIEF: Retention = Retention { max_age_ms: 60_000, ..ROOMY };

/// It is too old for [`BRIEF`], and not for [`ROOMY`].
fn record_aged(timeline: &Timeline) {
    timeline.record(None, now() - 120_000, request(1, "", Some(1)));
}

#[tokio::test]
async fn the_most_generous_limits_that_events_were_stored_under_hold() {
    for limits in [[ROOMY, BRIEF], [BRIEF, ROOMY]] {
        let folder = TempDir::new().unwrap();
        let mut timeline = open(&folder, "a", BRIEF).await;
        limits.into_iter().for_each(|limits| timeline.store_under(limits));
        record_aged(&timeline);
        for _ in 0..2 {
            timeline = restart(timeline, &folder, BRIEF).await;
            timeline.store_under(BRIEF);
            assert_eq!(all(&timeline).await.len(), 1);
        }
    }
}

#[tokio::test]
async fn events_from_before_any_limits_were_added_keep_the_timelines_own() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    record_aged(&timeline);
    let timeline = restart(timeline, &folder, BRIEF).await;
    timeline.store_under(BRIEF);
    assert_eq!(all(&restart(timeline, &folder, BRIEF).await).await.len(), 1);
}

#[tokio::test]
async fn tighter_limits_hold_once_the_older_events_have_gone() {
    for clears in [true, false] {
        let folder = TempDir::new().unwrap();
        let timeline = open(&folder, "a", ROOMY).await;
        timeline.store_under(ROOMY);
        timeline.record(None, now() - 2 * ROOMY.max_age_ms, request(1, "", Some(1)));
        let timeline = if clears {
            timeline.clear().await.unwrap();
            timeline
        } else {
            restart(timeline, &folder, ROOMY).await
        };
        timeline.store_under(BRIEF);
        record_aged(&timeline);
        let timeline = restart(timeline, &folder, ROOMY).await;
        assert_eq!(timeline.cut().await.unwrap(), Some(Cut { seq: 2, reason: CutReason::Age }));
    }
}
