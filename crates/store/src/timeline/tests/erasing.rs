use super::*;

fn is_on_disk(folder: &TempDir, text: &str) -> bool {
    let mut files =
        folder.path().read_dir().unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap_or_default());
    files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[tokio::test]
async fn clear_leaves_nothing_in_any_file_and_spares_other_namespaces() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    let other = timeline.traffic.timeline("b", ROOMY).await.unwrap();
    timeline.keep_secret(secret("s3cret-value"));
    for id in 1..=300 {
        let seq = timeline.record(None, now(), request(id, "PRIVATE", None));
        other.record(None, now(), request(id, "theirs", Some(1)));
        timeline.traffic.finish().await.unwrap();
        timeline.revise(Event::new(seq, now(), None, request(id, &"PRIVATE ".repeat(id as usize * 7), Some(1))));
    }
    timeline.traffic.finish().await.unwrap();
    assert!(is_on_disk(&folder, "PRIVATE") && is_on_disk(&folder, "s3cret-value"));

    assert!(timeline.clear().await.unwrap().still_stored.is_none());
    assert!(!is_on_disk(&folder, "PRIVATE") && !is_on_disk(&folder, "s3cret-value"));
    assert_eq!(all(&other).await.len(), 300);
}

#[tokio::test]
async fn a_secret_is_stored_for_as_long_as_an_event_holds_it() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    timeline.keep_secret(secret("first/s3cret"));
    timeline.keep_secret(secret("second/s3cret"));
    let forgotten = timeline.record(None, now(), request(1, "first/s3cret second/s3cret", Some(1)));
    timeline.record(None, now(), request(2, "echo=second%2Fs3cret", Some(1)));
    timeline.forget(forgotten);
    timeline.erase_forgotten().await.unwrap();
    assert_eq!(timeline.secrets(10).await.unwrap(), ["second/s3cret"]);
    assert!(!is_on_disk(&folder, "first/s3cret"));

    timeline.clear().await.unwrap();
    timeline.record(None, now(), request(3, "again first%2Fs3cret", Some(1)));
    assert_eq!(timeline.secrets(10).await.unwrap(), ["first/s3cret"]);
}

#[tokio::test]
async fn expiry_takes_bodies_and_secrets_off_the_disk_while_newer_events_stay() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    timeline.keep_secret(secret("old-s3cret"));
    timeline.keep_secret(secret("live-s3cret"));
    timeline.record(None, now() - 2 * ROOMY.max_age_ms, request(1, &"PRIVATE old-s3cret ".repeat(2000), Some(1)));
    timeline.record(None, now(), request(2, "live-s3cret", Some(1)));
    timeline.traffic.run(|writer| writer.transact(|db| db.execute("UPDATE secrets SET at = 0", []))).await.unwrap();

    let timeline = restart(timeline, &folder, ROOMY).await;
    assert_eq!(timeline.cut().await.unwrap(), Some(Cut { seq: 1, reason: CutReason::Age }));
    assert_eq!(timeline.secrets(10).await.unwrap(), ["live-s3cret"]);
    assert!(!is_on_disk(&folder, "PRIVATE") && !is_on_disk(&folder, "old-s3cret"));
}

#[tokio::test]
async fn a_password_is_recalled_before_any_number_of_later_tokens() {
    let folder = TempDir::new().unwrap();
    let timeline = open(&folder, "a", ROOMY).await;
    timeline.keep_secret(Secret { told: true, ..secret("Tr0ub4dor") });
    (0..5).for_each(|number| timeline.keep_secret(secret(&format!("token-{number}"))));
    assert_eq!(timeline.secrets(2).await.unwrap()[1], "Tr0ub4dor");
}
