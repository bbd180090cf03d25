//! Filming a tab: as the browser's own MP4, or frame by frame.

use std::io::Write;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tapline_cdp::{Event, Ignored};
use tapline_model::Result;
use tokio::sync::mpsc::UnboundedReceiver;

use super::Tab;
use super::outlet::{LONG, Undo};
use crate::stream;

/// Without a bound of ours the browser films 800 px wide.
const LONGEST_SIDE: u32 = 1920;

/// Dropping it ends the filming.
pub struct Filming {
    tab: Arc<Tab>,
    frames: UnboundedReceiver<Event>,
    undo: Undo,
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
        self.session.call::<Ignored>(start, params).await?;
        Ok(Filming { tab: self.clone(), frames, undo: Undo(self.session.clone(), vec![stop]) })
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

    pub async fn mp4(mut self, into: &mut (impl Write + Send)) -> Result<()> {
        self.undo.1.clear();
        let stopped: Value = self.tab.session.call_within(LONG, "Page.stopScreenRecording", json!({})).await?;
        stream::copy(&self.tab.session, &stopped["stream"], u64::MAX, into).await
    }
}
