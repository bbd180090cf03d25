//! Filming a tab: as the browser's own MP4, or frame by frame.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_cdp::{Event, Ignored, Session};
use tapline_model::Result;
use tokio::sync::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;

use super::Tab;
use super::outlet::{LONG, Undo};
use crate::stream;

/// Without a bound of ours the browser films 800 px wide.
const LONGEST_SIDE: u32 = 1920;
const COPY_EVERY: Duration = Duration::from_millis(500);
/// A tab that is being closed waits this long for the end of its MP4.
const END_WITHIN: Duration = Duration::from_secs(10);

/// Dropping it ends the filming.
pub struct Filming {
    tab: Arc<Tab>,
    frames: UnboundedReceiver<Event>,
    mp4: Arc<Mutex<Mp4>>,
    undo: Undo,
}

/// The browser writes it in fragments of a few seconds, and drops it with the tab. So each is copied as it comes.
#[derive(Default)]
pub struct Mp4 {
    pub bytes: Vec<u8>,
    /// Its last fragment has been copied.
    pub is_whole: bool,
    stream: Value,
}

pub struct ScreenFrame {
    pub jpeg: Vec<u8>,
    /// In seconds, by the browser's clock. Frames may come out of order.
    pub at: f64,
}

impl Tab {
    /// With `by_frame` it gives [`Filming::frame`]s, and otherwise an [`Filming::mp4`].
    pub async fn film(self: &Arc<Self>, by_frame: bool) -> Result<Filming> {
        let frames = self.taps.open("Page.screencastFrame");
        // A tab in the background paints nothing.
        self.session.call::<Ignored>("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        let metrics: Value = self.session.call("Page.getLayoutMetrics", json!({})).await?;
        let side = |name: &str| {
            metrics["layoutViewport"][name].as_u64().map_or(LONGEST_SIDE, |side| (side as u32).min(LONGEST_SIDE))
        };
        let mut params = json!({ "maxWidth": side("clientWidth"), "maxHeight": side("clientHeight") });
        let (start, stop) = match by_frame {
            true => {
                (params["format"], params["quality"]) = ("jpeg".into(), 80.into());
                ("Page.startScreencast", "Page.stopScreencast")
            }
            false => ("Page.startScreenRecording", "Page.stopScreenRecording"),
        };
        let mut started: Value = self.session.call(start, params).await?;
        let mp4 = Arc::new(Mutex::new(Mp4 { stream: started["stream"].take(), ..Mp4::default() }));
        if !by_frame {
            *self.mp4.lock() = Arc::downgrade(&mp4);
            tokio::spawn(self.clone().follow_mp4(Arc::downgrade(&mp4)));
        }
        Ok(Filming { tab: self.clone(), frames, mp4, undo: Undo(self.session.clone(), vec![stop]) })
    }

    async fn follow_mp4(self: Arc<Self>, mp4: std::sync::Weak<Mutex<Mp4>>) {
        loop {
            tokio::time::sleep(COPY_EVERY).await;
            let Some(mp4) = mp4.upgrade() else { return };
            let Mp4 { bytes, is_whole: false, stream } = &mut *mp4.lock().await else { return };
            if stream::copy_so_far(&self.session, stream, u64::MAX, bytes).await.is_err() {
                return;
            }
        }
    }

    /// For a tab that is about to be closed.
    pub(crate) async fn end_mp4(&self) {
        let Some(mp4) = self.mp4.lock().upgrade() else { return };
        let _ = tokio::time::timeout(END_WITHIN, async { mp4.lock().await.end(&self.session).await }).await;
    }
}

impl Mp4 {
    async fn end(&mut self, session: &Session) -> Result<()> {
        if !self.is_whole {
            session.call_within::<Ignored>(LONG, "Page.stopScreenRecording", json!({})).await?;
            stream::copy(session, &self.stream, u64::MAX, &mut self.bytes).await?;
            self.is_whole = true;
        }
        Ok(())
    }
}

impl Filming {
    /// The page gives one only when it changes.
    pub async fn frame(&mut self) -> Option<ScreenFrame> {
        let frame: Value = self.frames.recv().await?.parse()?;
        self.tab.session.send("Page.screencastFrameAck", json!({ "sessionId": frame["sessionId"] }));
        Some(ScreenFrame {
            jpeg: BASE64_STANDARD.decode(frame["data"].as_str()?).ok()?,
            at: frame["metadata"]["timestamp"].as_f64()?,
        })
    }

    /// If the tab has gone by itself, it is the fragments that were copied before. It fails if there was none.
    pub async fn mp4(mut self) -> Result<Mp4> {
        self.undo.1.clear();
        let mut mp4 = self.mp4.lock().await;
        match mp4.end(&self.tab.session).await {
            Err(error) if !mp4.bytes.windows(4).any(|name| name == b"mdat") => Err(error),
            _ => Ok(std::mem::take(&mut *mp4)),
        }
    }
}
