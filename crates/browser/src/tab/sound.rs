//! Recording what a tab plays. DevTools has no sound, so only the extension can, once its user has armed the tab.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::{Code, Context, Error, Result};

use super::Tab;
use super::outlet::{LONG, Undo};

const STOP: &str = "Tapline.stopAudio";

/// Dropping it ends the recording.
pub struct Sound(Undo);

impl Tab {
    pub async fn record_sound(&self) -> Result<Sound> {
        match self.session.call::<Ignored>("Tapline.startAudio", json!({})).await {
            Ok(_) => Ok(Sound(Undo(self.session.clone(), vec![STOP]))),
            Err(tapline_cdp::Error::Refused { .. }) => {
                Err(Error::new(Code::Browser, "only the extension can record a tab's audio")
                    .hint("leave out audio, or use --extension"))
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl Sound {
    /// Opus, in WebM.
    pub async fn stop(mut self) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Stopped {
            data: String,
        }
        self.0.1.clear();
        let Stopped { data } = self.0.0.call_within(LONG, STOP, json!({})).await?;
        BASE64_STANDARD.decode(data).or_code(Code::Browser, "reading the audio")
    }
}
