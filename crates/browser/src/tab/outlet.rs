//! Getting bulk out of a tab without holding it in memory: as events, or as a stream of the browser's.

use std::io::Write;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tapline_cdp::{Event, Session};
use tapline_model::{Code, Context, Error, Result};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Tab;
use crate::stream;

/// For a command that makes the browser work through the whole page or heap.
pub(super) const LONG: Duration = Duration::from_secs(300);

/// Who wants which of the tab's own events.
#[derive(Default)]
pub(super) struct Taps(Mutex<Vec<(&'static str, UnboundedSender<Event>)>>);

impl Taps {
    /// The events of this name, until the receiver is dropped.
    pub(super) fn open(&self, method: &'static str) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        self.0.lock().push((method, sender));
        receiver
    }

    pub(super) fn offer(&self, event: &Event) {
        self.0.lock().retain(
            |(method, tap)| if *method == event.method { tap.send(event.clone()).is_ok() } else { !tap.is_closed() },
        );
    }
}

/// Sends its command when it is dropped, so that a job that is cancelled leaves nothing running in the page.
pub(super) struct Undo(pub Session, pub Vec<&'static str>);

impl Drop for Undo {
    fn drop(&mut self) {
        self.1.iter().for_each(|method| self.0.send(method, json!({})));
    }
}

impl Tab {
    /// Resolves, with the reason, when the tab closes or crashes.
    pub async fn gone(&self) -> Error {
        let mut states = self.state.subscribe();
        loop {
            let has_ended = states.borrow_and_update().end.is_some();
            if let Some(obstacle) = self.obstacle().filter(|_| has_ended) {
                return obstacle;
            }
            let _ = states.changed().await;
        }
    }

    /// `options` are those of `Page.printToPDF`.
    pub async fn print(&self, mut options: Value, into: &mut (impl Write + Send)) -> Result<()> {
        options["transferMode"] = "ReturnAsStream".into();
        let printed: Value = self.session.call_within(LONG, "Page.printToPDF", options).await?;
        stream::copy(&self.session, &printed["stream"], u64::MAX, into).await
    }

    /// The browser collects garbage first.
    pub async fn snapshot_heap(&self, into: &mut (impl Write + Send)) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Part {
            chunk: String,
        }
        let mut parts = self.taps.open("HeapProfiler.addHeapSnapshotChunk");
        // Whatever DevTools has been handed, such as a logged object, would look like a leak.
        self.session.send("Runtime.discardConsoleEntries", json!({}));
        let taken = self.session.call_within::<Value>(LONG, "HeapProfiler.takeHeapSnapshot", json!({}));
        let mut taken = std::pin::pin!(taken);
        let mut write = |event: Event| {
            let Part { chunk } =
                event.parse().ok_or_else(|| Error::new(Code::Browser, "a part of the heap is unreadable"))?;
            into.write_all(chunk.as_bytes()).or_code(Code::Storage, "cannot write the snapshot")
        };
        loop {
            tokio::select! {
                Some(part) = parts.recv() => write(part)?,
                taken = &mut taken => break drop(taken?),
            }
        }
        std::iter::from_fn(|| parts.try_recv().ok()).try_for_each(write)
    }
}
