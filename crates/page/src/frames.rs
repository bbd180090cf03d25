//! What is known about a page's frames: which session reaches each, and the script contexts in it.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use tapline_cdp::{Event, Session, SessionId};
use tokio::task::JoinHandle;

use crate::world::World;

#[derive(Default)]
pub struct Frames {
    pub main: Option<String>,
    /// Out-of-process frames. Any other shares its parent's session.
    pub remote: HashMap<String, Session>,
    /// Opened on first use. An entry may be dead: events only spare the failed call that would show it.
    pub worlds: HashMap<String, Arc<World>>,
    /// Each frame's own context, where the page's scripts run.
    pub contexts: HashMap<(SessionId, String), i64>,
    /// Frames that did not answer in time when they were last asked, each with a call that ends once it is free again.
    pub stuck: HashMap<String, JoinHandle<()>>,
    /// The tab has been told to act as if it had the focus.
    pub focused: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameInfo {
    pub id: String,
    parent_id: Option<String>,
}

#[derive(Deserialize)]
pub struct WithFrame {
    pub frame: FrameInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Detached {
    frame_id: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
struct Created {
    context: Context,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    id: i64,
    #[serde(default)]
    aux_data: Place,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Place {
    frame_id: String,
    is_default: bool,
}

impl Frames {
    pub fn attach(&mut self, frame: &str, session: Session) {
        self.worlds.remove(frame);
        self.remote.insert(frame.to_owned(), session);
    }

    pub fn detach(&mut self, session: &SessionId) {
        self.remote.retain(|_, remote| remote.id() != session);
        self.clear(session);
    }

    fn clear(&mut self, session: &SessionId) {
        self.worlds.retain(|_, world| world.session.id() != session);
        self.contexts.retain(|(owner, _), _| owner != session);
    }

    /// Returns the frame that the event removed for good, if it did.
    pub fn handle(&mut self, event: &Event, tab: &SessionId) -> Option<String> {
        match event.method.as_str() {
            "Page.frameNavigated" => {
                let WithFrame { frame } = event.parse()?;
                self.worlds.remove(&frame.id);
                self.stuck.remove(&frame.id);
                if frame.parent_id.is_none() && event.session == *tab {
                    self.main = Some(frame.id);
                }
            }
            "Page.frameDetached" => {
                let Detached { frame_id, reason } = event.parse()?;
                self.worlds.remove(&frame_id);
                self.stuck.remove(&frame_id);
                self.contexts.remove(&(event.session.clone(), frame_id.clone()));
                return (reason != "swap").then_some(frame_id);
            }
            "Runtime.executionContextCreated" => {
                let Created { context } = event.parse()?;
                if context.aux_data.is_default {
                    self.contexts.insert((event.session.clone(), context.aux_data.frame_id), context.id);
                }
            }
            "Runtime.executionContextsCleared" => self.clear(&event.session),
            _ => {}
        }
        None
    }
}
