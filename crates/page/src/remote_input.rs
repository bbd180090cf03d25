//! The page for a person who is not at its browser: a picture of it, and their pointer and keys as they are.

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tapline_model::{Button, Modifier, Result};

use crate::delivery::Command;
use crate::keys::mask;
use crate::{Page, person};

#[derive(Deserialize, JsonSchema)]
pub struct RemoteInput {
    #[serde(flatten)]
    event: RemoteEvent,
    #[serde(default)]
    modifiers: Vec<Modifier>,
}

/// Places are CSS pixels in the viewport. The other fields are as the DOM's events have them.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
enum RemoteEvent {
    Move { x: f64, y: f64, buttons: u8 },
    Down { x: f64, y: f64, button: Button, buttons: u8, count: u8 },
    Up { x: f64, y: f64, button: Button, buttons: u8, count: u8 },
    Wheel { x: f64, y: f64, dx: f64, dy: f64 },
    KeyDown { key: String, code: String, number: u32, text: String },
    KeyUp { key: String, code: String, number: u32 },
    Text { text: String },
}

pub struct Screen {
    /// In Base64.
    pub jpeg: String,
    /// The viewport's, in CSS pixels.
    pub width: f64,
    pub height: f64,
    /// The options of a `select` whose list is open, which the picture lacks.
    pub choices: Option<Vec<String>>,
}

impl RemoteInput {
    fn command(self) -> Command {
        const MOUSE: &str = "Input.dispatchMouseEvent";
        const KEY: &str = "Input.dispatchKeyEvent";
        let press = |kind: &str, (x, y): (f64, f64), button: Button, buttons: u8, count: u8| json!({ "type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "clickCount": count });
        let (method, mut event) = match self.event {
            RemoteEvent::Move { x, y, buttons } => {
                let button = if buttons & 1 == 1 { "left" } else { "none" };
                (MOUSE, json!({ "type": "mouseMoved", "x": x, "y": y, "button": button, "buttons": buttons }))
            }
            RemoteEvent::Down { x, y, button, buttons, count } => {
                (MOUSE, press("mousePressed", (x, y), button, buttons, count))
            }
            RemoteEvent::Up { x, y, button, buttons, count } => {
                (MOUSE, press("mouseReleased", (x, y), button, buttons, count))
            }
            RemoteEvent::Wheel { x, y, dx, dy } => {
                (MOUSE, json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": dx, "deltaY": dy }))
            }
            RemoteEvent::KeyDown { key, code, number, text } => {
                let kind = if text.is_empty() { "rawKeyDown" } else { "keyDown" };
                (KEY, json!({ "type": kind, "key": key, "code": code, "windowsVirtualKeyCode": number, "text": text }))
            }
            RemoteEvent::KeyUp { key, code, number } => {
                (KEY, json!({ "type": "keyUp", "key": key, "code": code, "windowsVirtualKeyCode": number }))
            }
            RemoteEvent::Text { text } => return ("Input.insertText", json!({ "text": text })),
        };
        // Someone at a Mac means by Command what another system's browser does for Control.
        let here = |modifier| {
            if modifier == Modifier::Meta && !cfg!(target_os = "macos") { Modifier::Control } else { modifier }
        };
        event["modifiers"] = mask(&self.modifiers.into_iter().map(here).collect::<Vec<_>>()).into();
        (method, event)
    }
}

impl Page {
    pub async fn pass_on(&self, inputs: Vec<RemoteInput>) -> Result<()> {
        crate::input::deliver_moves_at_once(self);
        self.dispatch(inputs.into_iter().map(RemoteInput::command).collect()).await
    }

    pub async fn screen(&self) -> Result<Screen> {
        if self.frames.lock().worlds.is_empty() {
            self.survey(crate::survey::Care::Recent).await?;
        }
        let picture = json!({ "format": "jpeg", "quality": 70, "optimizeForSpeed": true });
        let size = json!({ "expression": "[innerWidth, innerHeight]", "returnByValue": true });
        let (picture, size): (Value, Value) = tokio::try_join!(
            self.session.call("Page.captureScreenshot", picture),
            self.session.call("Runtime.evaluate", size)
        )?;
        let worlds: Vec<_> = self.frames.lock().worlds.values().cloned().collect();
        let choices = worlds.into_iter().map(|world| async move {
            let asked = async {
                person::load_script(&world).await?;
                world.call::<Option<Vec<String>>>("openChoices", json!({})).await
            };
            tokio::time::timeout(20 * crate::world::FRAME, asked).await.ok()?.ok()?
        });
        let side = |index: usize| size["result"]["value"][index].as_f64().unwrap_or_default();
        Ok(Screen {
            jpeg: picture["data"].as_str().unwrap_or_default().to_owned(),
            width: side(0),
            height: side(1),
            choices: join_all(choices.collect::<Vec<_>>()).await.into_iter().flatten().next(),
        })
    }
}
